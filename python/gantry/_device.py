"""Binds a GPU wrapper's functions, and defines the arrays that programs leave on its devices."""

import ctypes
import functools
import operator
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int32, c_size_t, c_uint64, c_void_p
from typing import Any, NoReturn

import numpy as np

from . import _cache, _dlpack
from ._interrupts import catch_interrupts, watch_cpu_device
from ._libraries import declare
from ._relay import errors
from ._types import Array, address_of, array_at, dtype_named, extent_of
from ._uses import Event, Uses
from ._vendors import VENDORS, Vendor

# The last of the handles that stand for a default stream.
PER_THREAD_STREAM = 2


class Wrapper:
    def __init__(self, path: str) -> None:
        library = ctypes.CDLL(path)
        _cache.wrapper_paths.add(path)
        function = functools.partial(declare, library)
        vendor = next((each for each in VENDORS if hasattr(library, each.describe_function)), None)
        if not vendor:
            raise AttributeError(f"{path} is not one of Gantry's GPU wrappers")
        self.vendor: Vendor = vendor
        self.swap_device = function("gantryGpuSwapDevice", c_int32, c_int32)
        self.synchronize = function("mgpuStreamSynchronize", None, c_void_p)
        self.wait_for_event = function("mgpuStreamWaitEvent", None, c_void_p, c_void_p)
        self.create_event = function("mgpuEventCreate", c_void_p)
        self.record_event = function("mgpuEventRecord", None, c_void_p, c_void_p)
        self.destroy_event = function("mgpuEventDestroy", None, c_void_p)
        self.release = function("gantryGpuRelease", None, c_void_p, c_int32)
        self.copy = function("mgpuMemcpy", None, c_void_p, c_void_p, c_size_t, c_void_p)
        self.register = function("mgpuMemHostRegister", None, c_void_p, c_uint64)
        self.unregister = function("mgpuMemHostUnregister", None, c_void_p)
        self.find_allocation = function("gantryGpuFindAllocation", c_int32, c_void_p, c_void_p)
        self.capture_of = function("gantryGpuFindCapture", c_uint64, c_void_p)
        self.hand_over = function("gantryGpuHandOver", None, c_void_p, c_void_p)
        self.synchronize_devices = function("gantryGpuSynchronizeDevices", None)
        # Every call asks this, and declared types would double its cost.
        self._find_device = library.gantryGpuFindDevice

    def device_of(self, stream: int | None) -> int:
        """Where the host means work on `stream`, or on none, to go. It is -1 if nothing says."""
        pointer = None if stream is None else ctypes.byref(c_void_p(stream))
        device: int = self._find_device(pointer)
        return device

    @functools.cached_property
    def cpu_recoveries(self) -> c_uint64 | None:
        """How often the CPU device has dropped its work after a fault, or None on a GPU.

        Ask only after a call that has opened the driver.
        """
        return watch_cpu_device()

    @contextmanager
    def on_device(self, device: int) -> Iterator[None]:
        earlier = self.swap_device(device)
        try:
            yield
        finally:
            if earlier != device:
                self.swap_device(earlier)

    def mark(self, stream: int) -> Event:
        """An event after the stream's work so far."""
        event = Event(self.create_event())
        weakref.finalize(event, self.destroy_event, event.handle).atexit = False
        self.record_event(event.handle, stream)
        return event


open_wrapper = functools.cache(Wrapper)


def handle_of(stream: Any) -> int:
    """The driver's handle for a number, or for a stream of PyTorch, CuPy or cuda.core."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not hasattr(handle, "__index__"):
        raise TypeError(f"a stream is a handle or a library's stream, not {type(stream).__name__}")
    if not 0 <= operator.index(handle) < 2**64:
        raise ValueError(f"{handle} is not a stream's handle")
    return operator.index(handle)


class Allocation:
    """Memory of gpu.alloc's, which is released when nothing refers to this.

    A release neither waits nor calls the driver, so the garbage collector may do it at any time.
    """

    def __init__(self, wrapper: Wrapper, address: int) -> None:
        self.wrapper, self._is_lent = wrapper, c_int32()
        weakref.finalize(self, wrapper.release, address, self._is_lent).atexit = False

    def lend(self) -> None:
        """Other libraries' work may use it, so it is not reused until that has finished too."""
        self._is_lent.value = True


class DeviceMemory:
    """What all the views of one buffer share: its owner, and the calls that may still use it."""

    def __init__(self, owner: object) -> None:
        self.owner, self.uses = owner, Uses()
        # Whether work that Gantry does not see may write it.
        self.is_shared = not isinstance(owner, Allocation)


class DeviceArray:
    """A memref that a function returned in device memory.

    Pass it to another function, to `torch.from_dlpack` or `cupy.from_dlpack`, or call `numpy()`.
    """

    def __init__(
        self, layout: Array, dtype: str, wrapper: Wrapper, device: int, memory: DeviceMemory
    ) -> None:
        # Unsigned or complex numbers at a device's address: never to be read.
        self._layout = layout
        self._dtype, self._wrapper, self._device, self._memory = dtype, wrapper, device, memory

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self._dtype)

    def _describe(self) -> _dlpack.Borrowed:
        """What a capsule would say. A view of another library's array keeps that one's limits."""
        owner, layout = self._memory.owner, self._layout
        memory, read_only = self._wrapper.vendor.device_memory, ""
        if isinstance(owner, _dlpack.Borrowed):
            memory, read_only = owner.memory, owner.read_only
        return _dlpack.Borrowed(
            self, memory, address_of(layout), self._dtype, layout.shape, layout.strides, read_only
        )

    def __repr__(self) -> str:
        device = f"{self._wrapper.vendor.name}:{self._device}"
        return f"gantry.DeviceArray(shape={self.shape}, dtype={self._dtype}, device={device})"

    def numpy(self) -> Array:
        """Waits for the contents, and returns a copy of them in host memory."""
        if self._layout.size == 0:
            return np.empty(self.shape, self.dtype)
        start, length = extent_of(self.shape, self._layout.strides, self._layout.itemsize)
        copy = np.empty(length, np.uint8)
        with errors(), self._wrapper.on_device(self._device):
            if self._wrapper.cpu_recoveries is not None:
                catch_interrupts()
            if self._memory.is_shared:
                self._wrapper.synchronize_devices()
            for event in self._memory.uses.conflicts(is_write=False):
                self._wrapper.wait_for_event(None, event.handle)
            self._wrapper.copy(address_of(copy), address_of(self._layout) + start, length, None)
            self._wrapper.synchronize(None)
        return array_at(
            address_of(copy) - start, self.shape, self._layout.strides, self.dtype, copy
        )

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        raise TypeError("a DeviceArray is in device memory; its numpy() copies it to the host")

    def __reduce__(self) -> NoReturn:
        """The default would read device memory from the host."""
        raise TypeError("a DeviceArray cannot be pickled or copied; its numpy() copies it")

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._wrapper.vendor.device_memory, self._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is not copied through DLPack; its numpy() copies it")
        if stream != _dlpack.NO_ORDER:
            with errors(), self._wrapper.on_device(self._device):
                capture = self._wrapper.capture_of(stream) if stream else 0
                for event in self._memory.uses.conflicts(is_write=True, capture=capture):
                    self._wrapper.hand_over(stream, event.handle)
        self._memory.is_shared = True
        if isinstance(self._memory.owner, Allocation):
            self._memory.owner.lend()
        return _dlpack.export(self._layout, self.__dlpack_device__(), self._dtype, max_version)
