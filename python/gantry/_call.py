"""Does the work on the device that surrounds one call of a function.

Before the call it chooses the device, waits for earlier uses of the arguments and registers host
memory. Afterwards it records the new uses, and undoes the rest.
"""

from typing import Any

from . import _dlpack
from ._device import PER_THREAD_STREAM, DeviceArray, DeviceMemory, Wrapper
from ._interrupts import catch_interrupts
from ._relay import wait_for_delivery
from ._types import Array
from ._vendors import DEVICE_MEMORY, MANAGED_MEMORY, VENDORS


class Call:
    """The state of one call. Its fields default to the class's, since most calls change none."""

    wrapper: Wrapper | None = None
    # The caller's stream, if it gave one.
    stream: int | None = None
    # The stream's wrapper, which a program with no GPU code has too.
    stream_wrapper: Wrapper | None = None
    # The number of the stream's capture into a graph, or zero. It is known once the device is.
    capture = 0
    # The device of the stream and of the device arrays, if there are any.
    device: int | None = None
    # The device that the thread was moved to for the call, and what moves it back.
    move: tuple[int, int] | None = None
    # How often the CPU device had dropped its work after a fault, when the call began.
    recoveries = 0
    # The start and length of each range of pageable host memory that kernels use.
    ranges: tuple[tuple[int, int], ...] = ()
    # Whether the function's host code may use memory that the stream is still writing.
    waits_before = False
    # Whether the host can reach memory that the function's work on the stream uses.
    waits_after = False
    # Why a graph could not use the arguments, if it could not.
    uncapturable = ""
    # Copies and descriptors that were made for the arguments.
    held: tuple[Array, ...] = ()
    # The arguments that came through DLPack.
    borrowed: tuple[_dlpack.Borrowed, ...] = ()
    # The memory of the DeviceArrays among the arguments and results, and whether it is written.
    used: tuple[tuple[DeviceMemory, bool], ...] = ()

    def use_stream(self, wrapper: Wrapper, stream: int) -> None:
        self.stream, self.stream_wrapper = stream, wrapper
        if stream > PER_THREAD_STREAM:  # Each device has the default streams.
            self._move_to(wrapper, wrapper.device_of(stream))

    def use_array(self, array: DeviceArray, is_written: bool) -> _dlpack.Borrowed:
        """Describes the array with no capsule, which would count as lending it to a library."""
        self._use_device(*array.__dlpack_device__())
        self.used += ((array._memory, is_written),)
        return array._describe()

    def borrow(self, array: Any) -> _dlpack.Borrowed:
        memory, device = array.__dlpack_device__()
        stream = None  # PyTorch takes no other for pinned memory.
        if memory not in _dlpack.HOST_MEMORY:
            default_stream = self._use_device(int(memory), device).vendor.default_stream
            # A graph cannot wait for the producer's work outside it.
            stream = _dlpack.NO_ORDER if self.capture else self.stream or default_stream
        view = _dlpack.borrow(array, memory, stream)
        self.borrowed += (view,)
        return view

    def _use_device(self, memory: int, device: int) -> Wrapper:
        vendor = DEVICE_MEMORY.get(memory) or MANAGED_MEMORY.get(memory)
        if not vendor:
            known = " or ".join(each.title for each in VENDORS)
            raise TypeError(f"it is on DLPack's device type {memory}, not the host, {known}")
        if not self.wrapper:
            raise TypeError("it is on a device, but the program has no GPU code")
        if vendor is not self.wrapper.vendor:
            raise TypeError(
                f"it is on a {vendor.name} device, but the target is {self.wrapper.vendor.name}"
            )
        if self.device is None:
            self._move_to(self.wrapper, device)
        elif self.device != device:
            other = "the stream" if (self.stream or 0) > PER_THREAD_STREAM else "an earlier one"
            raise ValueError(f"it is on device {device}, and {other} is on {self.device}")
        return self.wrapper

    def _move_to(self, wrapper: Wrapper, device: int) -> None:
        self.device = device
        self._enter(wrapper, device)
        if self.stream is not None and self.stream >= PER_THREAD_STREAM:
            self.capture = wrapper.capture_of(self.stream)

    def settle_device(self, wrapper: Wrapper) -> None:
        """With no device array and no stream of its own, the call goes where the host works."""
        if self.device is not None:
            return
        if self.stream is not None:
            self._move_to(wrapper, max(wrapper.device_of(self.stream), 0))
        elif (device := wrapper.device_of(None)) > 0:
            self._enter(wrapper, device)

    def _enter(self, wrapper: Wrapper, device: int) -> None:
        if (earlier := wrapper.swap_device(device)) != device:
            self.move = device, earlier

    def leave_device(self, wrapper: Wrapper, device: int, earlier: int) -> None:
        """Moves the thread back, unless the function has itself chosen another device."""
        if (chosen := wrapper.swap_device(earlier)) != device:
            wrapper.swap_device(chosen)

    def wait_for_stream(self) -> None:
        """Lets the host read what the caller's stream was writing."""
        if wrapper := self.stream_wrapper:
            self.settle_device(wrapper)
            if not self.capture:
                wrapper.synchronize(self.stream)

    def begin(self, wrapper: Wrapper) -> None:
        if (recoveries := wrapper.cpu_recoveries) is not None:
            self.recoveries = recoveries.value
            catch_interrupts()
        for memory, is_written in self.used:
            for event in memory.uses.conflicts(is_written, self.capture, self.stream):
                wrapper.wait_for_event(self.stream, event.handle)
        if self.stream is None:
            if self.device is not None:  # The producers have ordered their work before this one.
                wrapper.synchronize(None)
        elif self.waits_before and not self.capture:
            wrapper.synchronize(self.stream)
        for start, length in self.ranges:
            wrapper.register(start, length)

    def end(self, wrapper: Wrapper, errors: list[str]) -> None:
        if self.stream is not None:
            if self.used:
                end = wrapper.mark(self.stream)
                for memory, is_written in self.used:
                    memory.uses.add(is_written, self.capture, self.stream, end)
                    memory.is_shared |= is_written and bool(self.capture)  # Replays are not seen.
            if self.waits_after and not self.capture:
                wrapper.synchronize(self.stream)
        for start, _ in self.ranges:
            wrapper.unregister(start)
        recoveries = wrapper.cpu_recoveries
        if recoveries is not None and recoveries.value != self.recoveries:
            wait_for_delivery()
            if not errors:
                errors.append("another thread's kernel failed or was interrupted during the call")
