"""Gives a NumPy array the few methods of a PyTorch tensor that Triton calls."""

from typing import Any

import numpy as np

from .._types import Array, address_of


class Tensor(np.ndarray[Any, Any]):
    """A view of a NumPy array that Triton takes for a tensor."""

    def data_ptr(self) -> int:
        return address_of(self)

    def stride(self, axis: int | None = None) -> Any:
        """The strides, or one of them, in elements."""
        strides = tuple(stride // self.itemsize for stride in self.strides)
        return strides if axis is None else strides[axis]

    def element_size(self) -> int:
        return self.itemsize

    def numel(self) -> int:
        return self.size

    # The autotuner calls these three, for reset_to_zero and restore_value.

    def zero_(self) -> None:
        self[...] = 0

    def clone(self) -> "Tensor":
        return self.copy()

    def copy_(self, source: Array) -> None:
        self[...] = source


def tensor(array: Array) -> Tensor:
    """Returns such a view, for where an array is not itself an argument, as in a descriptor."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"it takes a NumPy array, not {type(array).__name__}")
    if not array.dtype.isnative or array.dtype.kind in "cmMOSU" or array.dtype.names:
        raise TypeError(f"Triton has no type for the dtype {array.dtype}")
    return array.view(Tensor)


def adapt(value: Any) -> Any:
    """Makes an argument one that Triton knows."""
    if isinstance(value, np.ndarray):
        return tensor(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        parts = [adapt(each) for each in value]
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    return value
