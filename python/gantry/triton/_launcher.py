"""Turns the arguments of a Triton kernel into the parameters of its PTX, and launches it."""

import ctypes
import math
import struct
import threading
from collections.abc import Iterator, Sequence
from ctypes import c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from triton.runtime import _allocation

from .._launch import HostMemory, LoadedModule, Shape, cuda
from .._types import Array, address_of

_FORMATS = {"fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
_MAP_BYTES = 128
# Triton numbers a tensor map's element types as PTX does. Three of cuda.h's numbers differ.
_DRIVER_TYPES = {8: 10, 9: 8, 10: 9}
_TF32, _L2_128_BYTES = 11, 2
# What Triton has said of the kernel that this thread is loading: `files` and `parameters`.
loading = threading.local()


class Function(NamedTuple):
    """What Triton holds as the handle of a loaded kernel."""

    module: LoadedModule
    handle: int


def _lend(value: Any, memory: HostMemory, subject: str) -> int:
    if value is None or isinstance(value, int):
        return value or 0
    if isinstance(value, np.ndarray):
        return memory.lend_array(value, subject)
    if hasattr(value, "untyped_storage"):
        if value.device.type != "cpu":
            raise TypeError(f"it is on {value.device}, and gantry.triton takes the CPU's tensors")
        storage = value.untyped_storage()
        memory.lend_range(storage.data_ptr(), storage.nbytes())
    elif hasattr(value, "base"):  # triton.reinterpret makes these.
        return _lend(value.base, memory, subject)
    return int(value.data_ptr())


def _scalar(spelling: str, value: Any) -> bytes:
    if spelling == "bf16":  # Triton's own launcher truncates too.
        return _scalar("fp32", value)[2:]
    if spelling in _FORMATS:
        with np.errstate(over="ignore"):
            return np.array(value, _FORMATS[spelling]).tobytes()
    size = max(int(spelling[1:]) // 8, 1)
    return (int(value) % (1 << 8 * size)).to_bytes(size, "little")


def _tensor_map(descriptor: Any, address: int, layout: dict[str, Any]) -> bytes:
    if layout.get("is_im2col") or layout["fp4_padded"]:
        raise TypeError("descriptors for im2col and for padded fp4 are not supported")
    rank = len(descriptor.shape)
    element = _DRIVER_TYPES.get(layout["elem_type"], layout["elem_type"])
    strides = [stride * layout["elem_size"] for stride in descriptor.strides[:-1]]
    room = ctypes.create_string_buffer(2 * _MAP_BYTES)
    start = ctypes.addressof(room) + -ctypes.addressof(room) % _MAP_BYTES
    with cuda().in_context():
        cuda().call(
            "cuTensorMapEncodeTiled",
            c_void_p(start),
            _TF32 if getattr(descriptor, "round_f32_to_tf32", False) else element,
            rank,
            c_void_p(address),
            (c_uint64 * rank)(*reversed(descriptor.shape)),
            (c_uint64 * rank)(*reversed(strides)),
            (c_uint32 * rank)(*reversed(layout["block_size"])),
            (c_uint32 * rank)(*[1] * rank),
            0,
            layout["swizzle"],
            _L2_128_BYTES,
            int(descriptor.padding == "nan"),
        )
    return ctypes.string_at(start, _MAP_BYTES)


def _descriptor_cells(descriptor: Any, address: int, layout: dict[str, Any] | None) -> list[bytes]:
    """Before sm_90 there is no tensor map, and Triton passes its fields one by one."""
    shape, strides = descriptor.shape, descriptor.strides
    if layout:
        cells = [_tensor_map(descriptor, address, layout)]
    else:
        cells = [_scalar("i64", each) for each in (address, *shape, *strides)]
        cells.append(_scalar("i1", descriptor.padding == "nan"))
        if hasattr(descriptor, "round_f32_to_tf32"):
            cells.append(_scalar("i1", descriptor.round_f32_to_tf32))
    return cells + [_scalar("i32", x) for x in shape] + [_scalar("i64", x) for x in strides]


def _scratch(size: int, alignment: int) -> Array | None:
    """A program's allocator usually asks for a GPU's memory, so it only has to be there."""
    if not size:
        return None
    if isinstance(allocator := _allocation._allocator.get(), _allocation.NullAllocator):
        allocator(size, alignment, None)  # This raises Triton's own error.
    room = np.empty(size + alignment, np.uint8)
    return room[-address_of(room) % alignment :][:size]


def _flatten(name: str, spelling: Any, value: Any) -> Iterator[tuple[str, str, Any]]:
    if isinstance(spelling, tuple):
        for index, (inner, part) in enumerate(zip(spelling, value, strict=True)):
            yield from _flatten(f"{name}[{index}]", inner, part)
    elif spelling != "constexpr":
        yield name, spelling, value


def _describe_parameters(signature: dict[str, Any]) -> Iterator[str]:
    """Names them for a debugger, up to the first that is more than one parameter of the PTX."""
    for name, spelling in signature.items():
        if not isinstance(spelling, str) or spelling.startswith("tensordesc"):
            return
        if spelling != "constexpr":
            element = spelling.lstrip("*k").replace("fp", "f")
            yield f"{name} {element} {'pointer' if spelling[0] == '*' else 'scalar'}"


class Launcher:
    """Triton makes one for each compiled kernel, and calls it for each launch."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature, self._metadata = dict(source.signature), metadata
        loading.parameters = list(_describe_parameters(self._signature))

    def __call__(
        self,
        grid_x: int,
        grid_y: int,
        grid_z: int,
        stream: int,
        function: Function,
        packed_metadata: object,
        launch_metadata: object,
        on_enter: Any,
        on_exit: Any,
        *arguments: Any,
    ) -> None:
        metadata = self._metadata
        grid = (grid_x * metadata.num_ctas, grid_y, grid_z)
        cluster = (metadata.num_ctas, 1, 1) if metadata.num_ctas > 1 else None
        block = (32 * metadata.num_warps, 1, 1)
        shape = Shape(grid, block, metadata.shared, cluster, metadata.launch_cooperative_grid)
        blocks = math.prod(grid)
        if metadata.profile_scratch_size:
            raise RuntimeError("gantry.triton cannot run a kernel that a profiler has instrumented")
        scratch = _scratch(blocks * metadata.global_scratch_size, metadata.global_scratch_align)
        if on_enter:
            on_enter(launch_metadata)
        function.module.launch(
            function.handle, shape, lambda memory: self._encode(arguments, scratch, memory)
        )
        if on_exit:
            on_exit(launch_metadata)

    def _encode(
        self, arguments: Sequence[Any], scratch: Array | None, memory: HostMemory
    ) -> list[bytes]:
        layouts = iter(getattr(self._metadata, "tensordesc_meta", None) or ())
        cells = []
        for (whole, spellings), argument in zip(self._signature.items(), arguments, strict=True):
            for name, spelling, value in _flatten(whole, spellings, argument):
                subject = f"argument {name} of {self._metadata.name}()"
                try:
                    if spelling.startswith("tensordesc"):
                        address = _lend(value.base, memory, subject)
                        cells += _descriptor_cells(value, address, next(layouts, None))
                    elif spelling.startswith("*"):
                        cells.append(struct.pack("Q", _lend(value, memory, subject)))
                    else:
                        cells.append(_scalar(spelling, value))
                except (TypeError, ValueError) as error:
                    raise type(error)(f"{subject}: {error}") from None
        # The last parameter is for a profiler's memory.
        return [*cells, struct.pack("Q", _lend(scratch, memory, "scratch memory")), bytes(8)]
