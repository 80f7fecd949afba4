"""Runs Triton's kernels, as its compiler makes them, on NumPy arrays and PyTorch's CPU tensors."""

import functools
import os
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

if not find_spec("triton"):
    raise ImportError("gantry.triton needs Triton: pip install 'gantry-mlir[triton]'")

import triton
from triton.runtime.jit import KernelInterface

from .._profile import ProfilePath, whole_path
from ._driver import Driver, note_files
from ._tensors import Tensor, adapt, tensor

__all__ = ["Tensor", "disable", "enable", "tensor"]

_OLDEST = (3, 6)
_undo = ExitStack()


def _set(owner: object, name: str, value: object) -> None:
    _undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _taking_arrays(index: Callable[..., Any]) -> Callable[..., Any]:
    """Triton refuses a NumPy array before any driver sees it, and has no hook there."""

    @functools.wraps(index)
    def with_grid(kernel: Any, grid: Any) -> Callable[..., Any]:
        launch = index(kernel, grid)
        return lambda *arguments, **named: launch(
            *map(adapt, arguments), **{name: adapt(value) for name, value in named.items()}
        )

    return with_grid


def enable(*, check: bool = False, chip: str | None = None, profile: ProfilePath = None) -> None:
    """Makes Gantry Triton's active driver. `chip` is what kernels are compiled for, as "sm_90"."""
    if tuple(map(int, triton.__version__.split(".")[:2])) < _OLDEST:
        raise RuntimeError(f"Gantry needs Triton 3.6 or later, and this is {triton.__version__}")
    if triton.knobs.runtime.interpret:
        raise RuntimeError("TRITON_INTERPRET is set, so Triton would compile no kernel; unset it")
    driver = Driver.get(check, chip, whole_path(profile))
    disable()
    # Reading `active` would make Triton look for a GPU.
    _undo.callback(triton.runtime.driver.set_active, triton.runtime.driver._active)
    triton.runtime.driver.set_active(driver)
    triton.knobs.runtime.kernel_load_start_hook.add(note_files)
    _undo.callback(triton.knobs.runtime.kernel_load_start_hook.remove, note_files)
    _set(KernelInterface, "__getitem__", _taking_arrays(KernelInterface.__getitem__))
    # The autotuner may keep its choices there, and a GPU must not get those that were made here.
    folder = triton.knobs.cache.dir
    if os.path.basename(folder) != "gantry":
        _set(triton.knobs.cache, "dir", os.path.join(folder, "gantry"))


def disable() -> None:
    """Gives Triton back the driver that it had."""
    _undo.close()
