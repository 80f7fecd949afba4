"""The runtime libraries of MLIR programs, and a way to compile and call such programs.

Importing this sends what programs print to `sys.stdout`, and their errors to `errors()`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._cache import trim_cache
from ._libraries import shared_libs
from ._relay import Error, clear_last_error, counters, errors, last_error

if TYPE_CHECKING:
    from ._arguments import writable
    from ._device import DeviceArray
    from ._engine import CompileError
    from ._program import Function, Program, compile
    from ._ptx import Kernel, Module, load
else:
    _HOMES = {
        "CompileError": "._engine",
        "DeviceArray": "._device",
        "Function": "._program",
        "Kernel": "._ptx",
        "Module": "._ptx",
        "Program": "._program",
        "compile": "._program",
        "load": "._ptx",
        "writable": "._arguments",
    }

    def __getattr__(name):
        """Most of these need NumPy, which would double the time that a command takes."""
        if name == "triton":
            return import_module(".triton", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'gantry' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__():
        return [*globals(), *_HOMES]


__all__ = [
    "CompileError",
    "DeviceArray",
    "Error",
    "Function",
    "Kernel",
    "Module",
    "Program",
    "clear_last_error",
    "compile",
    "counters",
    "errors",
    "last_error",
    "load",
    "shared_libs",
    "trim_cache",
    "writable",
]
