"""Loads a compiled module through the CUDA wrapper, and launches its kernels on host arrays.

`gantry.load` and `gantry.triton` share this. A launch returns when its kernel has ended.
"""

import ctypes
import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from typing import Any, NamedTuple

import numpy as np

from ._cache import destroy_dropped_programs, dropped_programs
from ._call import Call
from ._device import Wrapper, open_wrapper
from ._libraries import declare, path_of
from ._profile import with_global, write_profiles
from ._relay import Error, errors, unwatch, wait_for_delivery, watch
from ._types import Array, address_of, array_at, extent_of

Dim3 = tuple[int, int, int]
# A copy of an array is aligned as the array is, up to this.
_ALIGNMENT = 256

_relay = ctypes.PyDLL(path_of("gantry_relay"))


class Cuda:
    """The CUDA wrapper's functions for modules and launches, and the driver's beside them."""

    def __init__(self) -> None:
        path = path_of("mlir_cuda_runtime")
        self.wrapper: Wrapper = open_wrapper(path)
        function = functools.partial(declare, ctypes.CDLL(path))
        self.load = function("mgpuModuleLoad", c_void_p, c_char_p, c_size_t)
        self.unload = function("mgpuModuleUnload", None, c_void_p)
        self.find = function("mgpuModuleGetFunction", c_void_p, c_void_p, c_char_p)
        self.create_stream = function("mgpuStreamCreate", c_void_p)
        self.destroy_stream = function("mgpuStreamDestroy", None, c_void_p)
        rest = c_int32, c_void_p, c_void_p, c_void_p
        six, nine = [c_int64] * 6, [c_int64] * 9
        self.launch = function("mgpuLaunchKernel", None, c_void_p, *six, *rest, c_int64)
        self.launch_clusters = function("mgpuLaunchClusterKernel", None, c_void_p, *nine, *rest)
        self.launch_together = function("mgpuLaunchKernelCooperative", None, c_void_p, *nine, *rest)
        lines = function("gantryCudaDescribe", c_char_p)().decode().splitlines()
        self.facts: dict[str, str] = dict(line.split("=", 1) for line in lines)
        if "error" in self.facts:
            raise Error(self.facts["error"])
        self.is_cpu = self.facts["kind"] == "cpu"

    def require_means(self, check: bool, profile: str | None) -> None:
        if (check or profile) and not self.is_cpu:
            verb = "check" if check else "profile"
            raise Error(f"a GPU cannot {verb} kernels; set GANTRY_DEVICE=cpu")

    def call(self, name: str, *arguments: Any) -> None:
        """Calls a function of the driver that the wrapper uses, as CUDA 12 declares it."""
        driver = ctypes.CDLL(path_of("gantry_cpu") if self.is_cpu else "libcuda.so.1")

        def attempt(function: str, *values: Any, version: int = 12000) -> int:
            address = c_void_p()
            driver.cuGetProcAddress_v2(function.encode(), byref(address), version, c_int64(), None)
            return int(ctypes.CFUNCTYPE(c_int32)(address.value)(*values)) if address.value else -1

        if status := attempt(name, *arguments):
            log = ctypes.create_string_buffer(25600)
            attempt("cuLogsDumpToMemory", None, log, byref(c_size_t(len(log))), 0, version=12090)
            reason = log.value.decode(errors="replace").splitlines()[-1:]
            raise Error(": ".join([f"{name} returned {status}", *reason]))

    @contextmanager
    def in_context(self) -> Iterator[None]:
        """The wrapper leaves no context current, and some functions of the driver need one."""
        context = c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(context), max(self.wrapper.device_of(None), 0))
        self.call("cuCtxPushCurrent", context)
        try:
            yield
        finally:
            self.call("cuCtxPopCurrent", None)


cuda = functools.cache(Cuda)


@contextmanager
def _checking(check: bool) -> Iterator[None]:
    _relay.gantryRelayAddCheckedCalls(int(check))
    try:
        yield
    finally:
        _relay.gantryRelayAddCheckedCalls(-int(check))


class Shape(NamedTuple):
    grid: Dim3
    block: Dim3
    shared_bytes: int = 0
    cluster: Dim3 | None = None
    is_cooperative: bool = False


class HostMemory:
    """Lends the host's memory to the kernel of one launch."""

    def __init__(self, call: Call) -> None:
        self.call = call
        # Each has a subject for a message, the bytes of a read-only array, and their copy.
        self._copies: list[tuple[str, Array, Array]] = []

    def lend_range(self, start: int, length: int) -> None:
        if length and (start, length) not in self.call.ranges:
            self.call.ranges += ((start, length),)

    def lend_array(self, array: Array, subject: str) -> int:
        """Returns the address to pass. As on a GPU, a view lends all of the array that it is of."""
        if array.dtype.hasobject or not array.dtype.isnative:
            raise TypeError(f"a kernel cannot read the dtype {array.dtype}")
        if not array.flags.aligned:
            raise ValueError("its elements are not aligned")
        if not array.flags.writeable:
            return self._lend_copy(array, subject)
        whole = array
        # np.lib.stride_tricks puts an object of its own between the two.
        base: object = array.base
        while base is not None:
            whole = base if isinstance(base, np.ndarray) else whole
            base = getattr(base, "base", None)
        self.lend_range(*_range_of(whole))
        return address_of(array)

    def _lend_copy(self, array: Array, subject: str) -> int:
        """Nothing says which arrays a kernel writes, so it must not get a read-only one."""
        start, length = _range_of(array)
        room = np.empty(length + _ALIGNMENT, np.uint8)
        copy = room[(start - address_of(room)) % _ALIGNMENT :][:length]
        if length:
            original = array_at(start, (length,), (1,), copy.dtype, array)
            copy[:] = original
            self._copies.append((subject, original, copy))
        self.lend_range(address_of(copy), length)
        return address_of(copy) + address_of(array) - start

    def require_unwritten(self) -> None:
        for subject, original, copy in self._copies:
            if not np.array_equal(original, copy):
                raise Error(f"the kernel wrote to {subject}, which is read-only and is unchanged")


def _range_of(array: Array) -> tuple[int, int]:
    if array.size == 0:
        return address_of(array), 0
    start, length = extent_of(array.shape, array.strides, array.itemsize)
    return address_of(array) + start, length


class LoadedModule:
    """A module in the driver. It is unloaded some time after its last reference has gone."""

    def __init__(self, image: bytes, check: bool, profile: str | None = None) -> None:
        """`image` is PTX, or with no profile it may be a cubin."""
        self._cuda, self._check, self._profile = cuda(), check, profile
        self._cuda.require_means(check, profile)
        image = with_global(image, "__gantry_profile", profile) + b"\0"
        wrapper = self._cuda.wrapper
        destroy_dropped_programs()
        with _checking(check), errors(), wrapper.on_device(max(wrapper.device_of(None), 0)):
            self._handle = self._cuda.load(image, len(image))
        unload = functools.partial(self._cuda.unload, self._handle)
        weakref.finalize(self, dropped_programs.append, unload).atexit = False

    def find(self, name: str) -> int:
        """Returns the driver's handle of a kernel."""
        with _checking(self._check), errors():
            handle: int = self._cuda.find(self._handle, name.encode())
        return handle

    def launch(
        self, kernel: int, shape: Shape, encode: Callable[[HostMemory], list[bytes]]
    ) -> None:
        """`encode` returns the bytes of each of the kernel's parameters."""
        call = Call()
        wrapper = call.wrapper = self._cuda.wrapper
        memory, has_begun = HostMemory(call), False
        found: list[str] = []
        with _checking(self._check):
            watch(found)
            try:
                cells = encode(memory)
                call.settle_device(wrapper)
                has_begun = True
                call.begin(wrapper)
                wait_for_delivery()
                if not found and 0 not in shape.grid:
                    self._run(kernel, shape, cells)
            finally:
                try:
                    if has_begun:
                        call.end(wrapper, found)
                finally:  # Ctrl-C may have ended a wait.
                    if call.move:
                        call.leave_device(wrapper, *call.move)
                    unwatch(found)
        if found:
            raise Error(*found)
        memory.require_unwritten()
        if self._profile:
            write_profiles()

    def _run(self, kernel: int, shape: Shape, cells: Sequence[bytes]) -> None:
        api, (grid, block, shared_bytes, cluster, is_cooperative) = self._cuda, shape
        stream = api.create_stream()
        rest = shared_bytes, stream, (c_char_p * len(cells))(*cells), None
        try:
            if is_cooperative:
                api.launch_together(kernel, *grid, *(cluster or (0, 0, 0)), *block, *rest)
            elif cluster:
                api.launch_clusters(kernel, *cluster, *grid, *block, *rest)
            else:
                api.launch(kernel, *grid, *block, *rest, len(cells))
        finally:
            api.wrapper.synchronize(stream)
            api.destroy_stream(stream)
