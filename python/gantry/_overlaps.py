"""Keeps arguments that share memory from changing each other, where the code assumes they cannot.

That is so for a tensor, which is a value, and for a memref that the function calls `restrict`.
"""

import ctypes
import functools
import itertools
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _dlpack
from ._arguments import CELL, cell_count
from ._libraries import path_of
from ._types import Array, Type, address_of, array_at, dtype_named, extent_of

# It is too quick to be worth releasing the GIL.
_may_overlap = ctypes.PyDLL(path_of("gantry_relay")).gantryRelayMayOverlap
_buffer = struct.Struct("3q").pack


def _is_alone(of: Type) -> bool:
    return of.kind == "tensor" or "restrict" in of.uses


class Overlaps:
    """Knows which of one function's arguments must not overlap, and copies those that do."""

    def __init__(self, types: Sequence[Type]) -> None:
        self._types = types
        self.first_cells = list(itertools.accumulate(map(cell_count, types), initial=0))
        buffers = [(position, of) for position, of in enumerate(types) if of.kind != "scalar"]
        self._pairs = [
            (i, j)
            for (i, first), (j, second) in itertools.combinations(buffers, 2)
            if "written" in (*first.uses, *second.uses) and (_is_alone(first) or _is_alone(second))
        ]
        self._positions = sorted({position for pair in self._pairs for position in pair})
        table = b"".join(map(self._describe, self._positions)) + _buffer(0, 0, 0)
        # Whether a call with the given cells needs `to_copy`. Most functions need no such test.
        self.may_overlap = functools.partial(_may_overlap, table) if self._pairs else None

    def _describe(self, position: int) -> bytes:
        """Makes a `Buffer` of relay/Overlaps.cpp."""
        of = self._types[position]
        rank = -1 if of.shape is None else len(of.shape)
        return _buffer(self.first_cells[position], rank, of.element_bytes)

    def to_copy(self, arguments: Sequence[Any], cells: bytes) -> dict[int, Array]:
        """One of each pair that overlaps. Raises ValueError if a copy of neither would serve."""
        left = {position: self._view(position, cells) for position in self._positions}
        chosen = {}
        for i, j in self._pairs:
            if i in left and j in left and np.shares_memory(left[i], left[j]):
                alone = {k: self._types[k] for k in (j, i) if _is_alone(self._types[k])}
                choices = [k for k, of in alone.items() if "written" not in of.uses]
                choices += [k for k, of in alone.items() if of.kind == "tensor"]
                if not choices or not _is_on_host(arguments[choices[0]]):
                    raise ValueError(
                        f"arguments {i + 1} and {j + 1} overlap, but the function may write one of "
                        "them, and one is restrict or is a tensor on a device"
                    )
                chosen[choices[0]] = left.pop(choices[0])
        return chosen

    def _view(self, position: int, cells: bytes) -> Array:
        """Makes an array of what an argument's cells describe."""
        of = self._types[position]
        words = np.frombuffer(cells, np.int64, offset=CELL * self.first_cells[position])[::2]
        rank = int(words[0]) if of.shape is None else len(of.shape)
        if of.shape is None:
            words = array_at(int(words[1]), (3 + 2 * rank,), (8,), words.dtype, None)
        address, _, _, *rest = map(int, words[: 3 + 2 * rank])
        strides = tuple(step * of.element_bytes for step in rest[rank:])
        return array_at(address, tuple(rest[:rank]), strides, of.opaque_dtype, None)

    def copy(self, position: int, view: Array) -> Array:
        """Copies an argument, with the same strides and, up to a cache line, alignment."""
        start, length = extent_of(view.shape, view.strides, view.itemsize)
        first = address_of(view) + start
        room = np.empty(length + 64, np.uint8)
        copy = room[(first - address_of(room)) % 64 :][:length]
        copy[:] = array_at(first, copy.shape, (1,), copy.dtype, None)
        dtype = dtype_named(self._types[position].dtypes[0])
        return array_at(address_of(copy) - start, view.shape, view.strides, dtype, room)


def _is_on_host(array: Any) -> bool:
    return array.__dlpack_device__()[0] in _dlpack.HOST_MEMORY
