"""Compiles Triton kernels with no GPU, and launches their PTX through the driver API."""

import ctypes
import weakref
from ctypes import c_float, c_int32, c_void_p
from typing import Any

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from .driver import CudaApi

MAX_DYNAMIC_SHARED_BYTES = 8
# Triton's names for NumPy's types and those of ml_dtypes.
_TYPES = {
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
}


def managed(driver: CudaApi, values: Any) -> Any:
    """Returns a copy of an array in managed memory."""
    address = driver.allocate(values.tobytes())
    memory = (ctypes.c_char * values.nbytes).from_address(address.value or 0)
    weakref.finalize(memory, driver.call, "cuMemFree", address).atexit = False
    return np.frombuffer(memory, values.dtype).reshape(values.shape)


def _type_of(argument: Any) -> str:
    if isinstance(argument, np.ndarray):
        return "*" + _TYPES[argument.dtype.name]
    return "fp32" if isinstance(argument, float) else "i32"


def _value_of(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return c_void_p(argument.ctypes.data)
    return c_float(argument) if isinstance(argument, float) else c_int32(argument)


class Kernel:
    """A kernel that is compiled for the types of its arguments, which come before its constants.

    As in Triton's own launcher, it is specialised on the arguments that are multiples of 16.
    """

    def __init__(
        self, driver: CudaApi, function: Any, chip: int, arguments: Any, **keywords: Any
    ) -> None:
        constants = {name: keywords.pop(name) for name in function.arg_names[len(arguments) :]}
        signature = dict(zip(function.arg_names, map(_type_of, arguments), strict=False))
        multiples = {
            (index,): [["tt.divisibility", 16]]
            for index, argument in enumerate(arguments)
            if not isinstance(argument, float) and _value_of(argument).value % 16 == 0
        }
        signature |= dict.fromkeys(constants, "constexpr")
        source = ASTSource(function, signature, constants, multiples)
        compiled = triton.compile(source, target=GPUTarget("cuda", chip, 32), options=keywords)
        self._driver, self._facts, self.ptx = driver, compiled.metadata, compiled.asm["ptx"]
        self.function = driver.function(driver.load(self.ptx), self._facts.name)
        self.block = (32 * self._facts.num_warps, 1, 1)
        shared = self._facts.shared
        driver.call("cuFuncSetAttribute", self.function, MAX_DYNAMIC_SHARED_BYTES, shared)

    def run(self, grid: tuple[int, ...], arguments: Any) -> None:
        x, y, z = (*grid, 1, 1)[:3]
        # Each block has room of its own here for the tensor maps that it makes.
        room = np.zeros(x * y * z * self._facts.global_scratch_size + 1, np.uint8)
        scratch = managed(self._driver, room)
        values = [*map(_value_of, (*arguments, scratch)), c_void_p()]
        self._driver.run(self.function, (x, y, z), self.block, values, self._facts.shared)
