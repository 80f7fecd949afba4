"""DLPack's capsules."""

import ctypes
import functools
import struct
from ctypes import c_char_p, c_void_p, py_object
from typing import Any, NamedTuple

from ._types import DLPACK_TYPES, contiguous_strides

CPU, CUDA, CUDA_HOST, ROCM, ROCM_HOST, CUDA_MANAGED = 1, 2, 3, 10, 11, 13
HOST_MEMORY = (CPU, CUDA_HOST, ROCM_HOST)
_READ_ONLY, _IS_COPIED = 1, 2
_NAMES = {(code, bits, 1): name for name, (code, bits) in DLPACK_TYPES.items()}

# DLTensor: data, device type and number, rank, type code, bits, lanes, shape, strides, byte offset.
_TENSOR = struct.Struct("QiiiBBHQQQ")
_TensorBytes = ctypes.c_char * _TENSOR.size
# What a DLManagedTensorVersioned has before that, of which these are the major version and flags.
_PREFIX = struct.Struct("I20xQ")
_PrefixBytes = ctypes.c_char * _PREFIX.size

_name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_open = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class Borrowed(NamedTuple):
    """Another library's array, which its capsule still owns. Strides are in bytes."""

    capsule: object
    memory: int
    address: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    read_only: bool


def borrow(array: Any, stream: int | None) -> Borrowed:
    """The producer makes `stream` wait for the array's contents."""
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:  # A producer from before DLPack 1.0.
        capsule = array.__dlpack__(stream=stream)
    name = _name_of(capsule)
    start, flags = _open(capsule, name), 0
    if name == b"dltensor_versioned":
        version, flags = _PREFIX.unpack(_PrefixBytes.from_address(start))
        if version != 1:
            raise TypeError(f"it has DLPack version {version}, and Gantry takes 1")
        start += _PREFIX.size
    elif name != b"dltensor":
        raise TypeError(f"its __dlpack__ gave a capsule named {name!r}")
    fields = _TENSOR.unpack(_TensorBytes.from_address(start))
    data, memory, _, rank, _, _, _, sizes, steps, offset = fields
    words = (ctypes.c_int64 * rank).from_address
    layout = _layout(fields[4:7], bytes(words(sizes)), steps and bytes(words(steps)))
    # Writing to a copy would be lost.
    return Borrowed(capsule, memory, data + offset, *layout, flags & (_READ_ONLY | _IS_COPIED) > 0)


@functools.lru_cache(maxsize=256)
def _layout(
    element: tuple[int, int, int], sizes: bytes, steps: bytes
) -> tuple[str, tuple[int, ...], tuple[int, ...]]:
    code, bits, lanes = element
    shape = tuple(memoryview(sizes).cast("q"))
    strides = memoryview(steps).cast("q") if steps else contiguous_strides(shape)
    dtype = _NAMES.get(element, f"DLPack's type {code} of {lanes} x {bits} bits")
    return dtype, shape, tuple(stride * bits // 8 for stride in strides)


def relabel(capsule: object, device: tuple[int, int], dtype: str) -> None:
    """Changes where a capsule says that its array is, and what that holds."""
    tensor = _TensorBytes.from_address(_open(capsule, b"dltensor"))
    data, _, _, rank, _, _, *rest = _TENSOR.unpack(tensor)
    _TENSOR.pack_into(tensor, 0, data, *device, rank, *DLPACK_TYPES[dtype], *rest)
