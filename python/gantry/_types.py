"""Maps MLIR's types, as the engine describes them, to their counterparts in NumPy and DLPack."""

import ctypes
import functools
import importlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# An array's dtype, its shape, and its strides in bytes.
Form = tuple[object, tuple[int, ...], tuple[int, ...]]

# By NumPy's name, DLPack's type code and the width in bits.
DLPACK_TYPES = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "bool": (6, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e5m2": (12, 8),
}

# NumPy's names of what may be passed for each element type. Results have the first.
_ELEMENTS = {
    **{f"i{bits}": (f"int{bits}", f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"si{bits}": (f"int{bits}",) for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": (f"uint{bits}",) for bits in (8, 16, 32, 64)},
    **{f"f{bits}": (f"float{bits}",) for bits in (16, 32, 64)},
    "i1": ("bool",),
    "index": ("int64", "uint64"),
    "bf16": ("bfloat16",),
    "f8E4M3FN": ("float8_e4m3fn",),
    "f8E5M2": ("float8_e5m2",),
    "complex<f32>": ("complex64",),
    "complex<f64>": ("complex128",),
}


@functools.cache
def dtype_named(name: str) -> np.dtype[Any]:
    if not name.startswith(("bfloat", "float8")):
        return np.dtype(name)
    try:
        dtype: np.dtype[Any] = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except ImportError as error:
        raise TypeError(f"NumPy has no {name} without the package ml_dtypes") from error
    return dtype


@dataclass
class Type:
    """An argument or a result. None in a list stands for MLIR's '?'."""

    type: str
    kind: Literal["scalar", "memref", "tensor", "other"]
    element: str = ""
    # None if it has no rank.
    shape: list[int | None] | None = None
    # None for the identity layout.
    strides: list[int | None] | None = None
    offset: int | None = 0
    uses: tuple[str, ...] = ()

    @functools.cached_property
    def dtypes(self) -> tuple[str, ...]:
        """Empty if the type has no counterpart."""
        return () if self.kind == "other" else _ELEMENTS.get(self.element, ())

    @functools.cached_property
    def element_bytes(self) -> int:
        return DLPACK_TYPES[self.dtypes[0]][1] // 8

    @functools.cached_property
    def opaque_dtype(self) -> np.dtype[Any]:
        """One of the same size, for an array that NumPy only describes."""
        return np.dtype("c16" if self.element_bytes == 16 else f"u{self.element_bytes}")

    @functools.cached_property
    def alignment(self) -> int:
        return self.element_bytes // (2 if self.element.startswith("complex") else 1)


def contiguous_strides(shape: tuple[int, ...], element: int = 1) -> tuple[int, ...]:
    strides = []
    for size in reversed(shape):
        strides.append(element)
        element *= size
    return tuple(reversed(strides))


def extent_of(shape: tuple[int, ...], strides: tuple[int, ...], element: int) -> tuple[int, int]:
    """Where an array's bytes start, counted from its first element, and how many they span."""
    spans = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(span for span in spans if span < 0), sum(map(abs, spans)) + element


word_at = ctypes.c_int64.from_address
# NumPy's C ABI has the address of an array's data as the object's first field.
DATA_FIELD = object.__basicsize__


def address_of(array: Array) -> int:
    """array.ctypes.data, ten times as fast."""
    return word_at(id(array) + DATA_FIELD).value


class _Memory:
    def __init__(self, interface: dict[str, object], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


@functools.cache
def _typestr_of(dtype: np.dtype[Any]) -> str:
    """The types of ml_dtypes have none."""
    return dtype.str if dtype.isbuiltin == 1 else f"|V{dtype.itemsize}"


def array_at(
    address: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: np.dtype[Any],
    owner: object,
    read_only: bool = False,
) -> Array:
    """A view, with strides in bytes, that keeps `owner` alive. It reads nothing."""
    interface: dict[str, object] = {
        "version": 3,
        "data": (address, read_only),
        "shape": shape,
        "strides": strides,
        "typestr": _typestr_of(dtype),
    }
    array = np.asarray(_Memory(interface, owner))
    return array if array.dtype is dtype else array.view(dtype)


def owner_of(array: Array) -> object:
    """What `array_at` was given, for the array that it made or a view of that. Otherwise None."""
    base: object = array
    while isinstance(base, np.ndarray):
        base = base.base
    return base.owner if isinstance(base, _Memory) else None
