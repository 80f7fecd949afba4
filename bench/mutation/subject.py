"""Describes a right kernel together with one launch of it and the results that it must give."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class TensorMap:
    """An argument that points to a tiled tensor map of a matrix."""

    matrix: Array
    box: tuple[int, int]
    is_swizzled: bool = False


# An array is passed as a pointer to a copy on the device, and a NumPy scalar by value.
Argument = Array | TensorMap | np.generic


@dataclass(frozen=True)
class Subject:
    name: str
    # The module has one kernel.
    ptx: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: Sequence[Argument]
    # This maps the positions of arguments to what they must hold after the launch.
    wanted: Mapping[int, Any]
    shared_bytes: int = 0
    tolerance: float = 0
    cluster_blocks: int = 1

    @property
    def fingerprint(self) -> str:
        """Identifies the code and the launch, which are what a label is true of."""
        launch = (self.grid, self.block, self.shared_bytes, self.cluster_blocks)
        # From one run to the next, Triton may swap the operands of two instructions.
        opcodes = [line.split()[:1] for line in self.ptx.splitlines()]
        digest = hashlib.sha256(f"{opcodes}{sorted(self.ptx.split())}{launch}".encode())
        for argument in self.arguments:
            digest.update(contents_of(argument).tobytes())
        return digest.hexdigest()[:12]


def contents_of(argument: Argument) -> Array:
    return np.asarray(argument.matrix if isinstance(argument, TensorMap) else argument)


def integers(shape: int | tuple[int, ...], dtype: Any, limit: int = 50) -> Array:
    """Returns repeatable whole numbers below the limit in size, whose sums are exact."""
    source = np.random.RandomState(np.array(shape, np.int64, ndmin=1))
    return np.asarray(source.randint(1 - limit, limit, shape)).astype(dtype)
