"""Checks a function's arguments, and lays them out for gantryProgramCall.

Each argument of the lowered function takes one cell of 16 bytes, so a memref takes several.
"""

import cmath
import numbers
import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from . import _dlpack
from ._call import Call
from ._device import Allocation, DeviceArray
from ._dlpack import CPU
from ._types import (
    DATA_FIELD,
    Array,
    Form,
    Type,
    address_of,
    contiguous_strides,
    dtype_named,
    extent_of,
    owner_of,
    word_at,
)
from ._vendors import DEVICE_MEMORY, MANAGED_MEMORY

CELL = 16
Encoder = Callable[[Any, Call], bytes]

# The cells after the two pointers, and the array's extent as `extent_of` gives it.
_Layout = tuple[bytes, int, int]

_MOST_LAYOUTS = 256
_two_cells = struct.Struct("q8xq8x").pack


def writable(array: Any) -> object:
    """Lets a function write to an array whose library has only DLPack's unversioned capsules.

    An array that says that it is read-only is still refused.
    """
    if isinstance(array, ndarray | DeviceArray):
        return array
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"writable() takes an array with __dlpack__, not {type(array).__name__}")
    return _dlpack.Writable(array)


def cell_count(of: Type) -> int:
    if of.kind == "scalar":
        return 1
    return 2 if of.shape is None else 3 + 2 * len(of.shape)


def encoder_for(of: Type, only_queues_work: bool) -> Encoder:
    if of.kind != "scalar":
        return _Buffer(of, only_queues_work).encode
    if of.element == "i1":
        return _encode_truth
    return _integer_encoder(of) if "int" in of.dtypes[0] else _number_encoder(of)


def _refusal(value: object, wanted: str) -> TypeError:
    return TypeError(f"it must be {wanted}, not {type(value).__name__}")


def _refusal_to_write(cause: str) -> ValueError:
    return ValueError(f"{cause}, and the function may write to it")


def _encode_truth(value: Any, call: Call) -> bytes:
    if not isinstance(value, bool | np.bool_):
        raise _refusal(value, "a bool")
    return bytes([bool(value)]) * CELL


def _integer_encoder(of: Type) -> Encoder:
    low, high = np.iinfo(of.dtypes[0]).min, np.iinfo(of.dtypes[-1]).max

    def encode(value: Any, call: Call) -> bytes:
        try:
            number = operator.index(value)
        except TypeError:
            raise _refusal(value, "an integer") from None
        if not low <= number <= high:
            raise OverflowError(f"{number} is outside {low} to {high}")
        return number.to_bytes(CELL, "little", signed=True)

    return encode


def _number_encoder(of: Type) -> Encoder:
    dtype = dtype_named(of.dtypes[0])
    is_complex = dtype.kind == "c"
    # The abstract class is slow to check, so it comes last.
    kinds = (float, int, dtype.type, numbers.Complex if is_complex else numbers.Real)

    def encode(value: Any, call: Call) -> bytes:
        if not isinstance(value, kinds):
            raise _refusal(value, "a number" if is_complex else "a real number")
        with np.errstate(over="ignore"):
            number = np.array(value, dtype)
        rounded = number.item()
        if not cmath.isfinite(rounded) and rounded != value and not cmath.isnan(value):
            raise OverflowError(f"{value} is outside the range of {dtype}")
        return number.tobytes().ljust(CELL, b"\0")

    return encode


class _Buffer:
    """A memref or a tensor."""

    def __init__(self, of: Type, only_queues_work: bool) -> None:
        self._type, self._only_queues_work = of, only_queues_work
        self._shift = (of.offset or 0) * of.element_bytes
        self._alignment, self._is_ranked = of.alignment, of.shape is not None
        self._is_written = "written" in of.uses
        self._in_kernel, self._on_host = "kernel" in of.uses, "host" in of.uses
        self._may_copy = of.kind == "tensor" and not self._is_written
        # The layouts of the forms that have passed the checks.
        self._layouts: dict[Form, _Layout] = {}

    def encode(self, value: Any, call: Call) -> bytes:
        """Every call runs this for every buffer, so a NumPy array takes the fewest steps."""
        form: Form
        if isinstance(value, ndarray):
            address, memory = word_at(id(value) + DATA_FIELD).value, CPU
            form = value.dtype, value.shape, value.strides
            layout = self._layouts.get(form)
            if not layout or address % self._alignment:
                if self._may_copy and not (value.flags.c_contiguous and value.flags.aligned):
                    return self._encode_packed(value, call)
                layout = self._check(form, address)
            if self._is_written and not value.flags.writeable:
                raise _refusal_to_write(_dlpack.READ_ONLY)
            if call.wrapper:
                owner = owner_of(value)
                if isinstance(owner, Allocation) and owner.wrapper is call.wrapper:
                    # A host_shared result is used as if it were pinned.
                    memory = call.wrapper.vendor.pinned_memory
                self._share_with_stream(call, memory)
        else:
            memory, address, form, layout = self._borrow(value, call)

        rest, start, length = layout
        # A GPU's kernels reach host memory only if it is registered.
        if self._in_kernel and memory == CPU and length:
            call.ranges += ((address + start, length),)
        cells = _two_cells(address, address - self._shift if self._shift else address) + rest
        if self._is_ranked:
            return cells
        descriptor = np.frombuffer(cells, np.int64)[::2].copy()
        call.held += (descriptor,)
        return _two_cells(len(form[1]), address_of(descriptor))

    def _encode_packed(self, value: Array, call: Call) -> bytes:
        call.wait_for_stream()  # It may be writing pinned memory.
        copy = value.copy()
        call.held += (copy,)
        return self.encode(copy, call)

    def _borrow(self, value: Any, call: Call) -> tuple[int, int, Form, _Layout]:
        """Takes an array through DLPack. The first two results are its memory type and address."""
        if not hasattr(value, "__dlpack__"):
            raise _refusal(value, "a NumPy array, or one that has __dlpack__")
        _, memory, address, dtype, shape, strides, read_only = (
            call.use_array(value, self._is_written)
            if isinstance(value, DeviceArray)
            else call.borrow(value)
        )
        if memory in DEVICE_MEMORY:
            if self._on_host:
                raise TypeError("it is in device memory, but the function's host code uses it")
        elif call.wrapper:
            self._share_with_stream(call, memory)
        form = dtype, shape, strides
        layout = self._layouts.get(form)
        if not layout or address % self._alignment:
            layout = self._check(form, address)
        if read_only and self._is_written:
            raise _refusal_to_write(read_only)
        return memory, address, form, layout

    def _check(self, form: Form, address: int) -> _Layout:
        layout = self._layouts.get(form) or self._learn(*form)
        if address % self._alignment:
            raise ValueError(f"its address is not a multiple of {self._alignment} bytes")
        return layout

    def _share_with_stream(self, call: Call, memory: int) -> None:
        """Orders the host's use of pageable, pinned or managed memory with the stream's use."""
        # A NumPy array may be a view of pinned memory.
        call.waits_before |= not self._only_queues_work
        if memory == CPU:
            call.uncapturable = "an argument is in pageable host memory; use a device or pinned one"
        # A managed array that is only read is like any other device array.
        call.waits_after |= self._is_written or (self._in_kernel and memory not in MANAGED_MEMORY)

    def _learn(self, dtype: object, shape: tuple[int, ...], strides: tuple[int, ...]) -> _Layout:
        of = self._type
        if str(dtype) not in of.dtypes:
            raise TypeError(f"its elements must be {' or '.join(of.dtypes)}, not {dtype}")
        if of.shape is not None and not _fits(shape, of.shape):
            raise ValueError(f"its shape is {shape}")
        words = (of.offset or 0, *shape, *self._steps(shape, strides))
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        start, length = extent_of(shape, strides, of.element_bytes) if all(shape) else (0, 0)
        layout = struct.pack("q8x" * len(words), *words), start, length
        self._layouts[dtype, shape, strides] = layout
        return layout

    def _steps(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> list[int]:
        """The strides in elements. One that is never taken may be anything."""
        of, element = self._type, self._type.element_bytes
        needs_contiguous = of.strides is None and (of.shape is not None or of.kind == "tensor")
        usual = contiguous_strides(shape)
        wanted = usual if needs_contiguous else of.strides or [None] * len(shape)
        steps = []
        for size, stride, step, otherwise in zip(shape, strides, wanted, usual, strict=True):
            if size == 1 or not all(shape):
                steps.append(otherwise if step is None else step)
            elif stride % element == 0 and step in (None, stride // element):
                steps.append(stride // element)
            else:
                advice = "; it must be contiguous, in row-major order" if needs_contiguous else ""
                raise ValueError(f"its strides are {strides} bytes{advice}")
        return steps


def _fits(shape: tuple[int, ...], pattern: list[int | None]) -> bool:
    return len(shape) == len(pattern) and all(
        wanted in (None, size) for size, wanted in zip(shape, pattern, strict=True)
    )
