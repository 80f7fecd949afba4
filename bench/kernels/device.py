"""The CPU device's driver calls, through ctypes."""

import ctypes
import enum
from collections.abc import Sequence
from pathlib import Path
from typing import Any

API_VERSION = 12090

Shape = tuple[int, int, int]


class Executor(enum.IntEnum):
    AUTO = 0
    FIBERS = 1
    LOOPS = 2


class DriverError(Exception):
    pass


class Device:
    def __init__(self, build: Path) -> None:
        self.library = ctypes.CDLL(str(build / "lib/libgantry_cpu.so"))
        self.library.gantryCpuExecutorOf.restype = ctypes.c_char_p
        self.library.cuInit(0)
        context = ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def address(self, name: str) -> ctypes.c_void_p:
        found = ctypes.c_void_p()
        flags = ctypes.c_uint64(0)
        self.library.cuGetProcAddress_v2(
            name.encode(), ctypes.byref(found), API_VERSION, flags, None
        )
        return found

    def call(self, name: str, *arguments: Any) -> None:
        function = ctypes.cast(self.address(name), ctypes.CFUNCTYPE(ctypes.c_int))
        if result := function(*arguments):
            raise DriverError(f"{name} returned {result}: {self.log()}")

    def log(self) -> str:
        text = ctypes.create_string_buffer(25600)
        size = ctypes.c_size_t(len(text))
        self.call("cuLogsDumpToMemory", None, text, ctypes.byref(size), 0)
        return text.value.decode()

    def load(self, image: bytes) -> ctypes.c_void_p:
        module = ctypes.c_void_p()
        self.call("cuModuleLoadDataEx", ctypes.byref(module), image, 0, None, None)
        return module

    def function(self, module: ctypes.c_void_p, name: str) -> ctypes.c_void_p:
        function = ctypes.c_void_p()
        self.call("cuModuleGetFunction", ctypes.byref(function), module, name.encode())
        return function

    def run(
        self, function: ctypes.c_void_p, grid: Shape, block: Shape, arguments: Sequence[Any]
    ) -> None:
        """Launches and waits. An array is passed by its address."""
        values = [
            ctypes.c_void_p(ctypes.addressof(each)) if isinstance(each, ctypes.Array) else each
            for each in arguments
        ]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuLaunchKernel", function, *grid, *block, 0, None, pointers, None)
        self.call("cuStreamSynchronize", None)

    def use(self, executor: Executor) -> None:
        self.library.gantryCpuUseExecutor(int(executor))

    def executor_of(self, function: ctypes.c_void_p, block: Shape) -> str:
        return bytes(self.library.gantryCpuExecutorOf(function, *block)).decode()
