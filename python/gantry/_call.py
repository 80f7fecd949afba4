"""What one call must do on the device, before and after the function runs."""

from typing import Any

from . import _dlpack
from ._device import DeviceMemory, Wrapper
from ._types import Array


class Call:
    """Its fields start as the class's, since most calls change none."""

    wrapper: Wrapper | None = None
    # The caller's, if it gave one.
    stream: int | None = None
    # That of the device arrays, if there are any.
    device: int | None = None
    # The start and length of each range of host memory that kernels use.
    ranges: tuple[tuple[int, int], ...] = ()
    # Whether the host can read a result that the stream may still be writing.
    must_wait = False
    # Copies and descriptors that were made for the arguments.
    held: tuple[Array, ...] = ()
    # The arguments that came through DLPack.
    borrowed: tuple[_dlpack.Borrowed, ...] = ()
    # That of the DeviceArrays that the function may write to.
    written: tuple[DeviceMemory, ...] = ()

    def borrow(self, array: Any) -> _dlpack.Borrowed:
        memory, device = array.__dlpack_device__()
        stream = None
        if memory not in _dlpack.HOST_MEMORY:
            default_stream = self._use_device(int(memory), device)
            stream = self.stream or default_stream
        view = _dlpack.borrow(array, stream)
        self.borrowed += (view,)
        return view

    def _use_device(self, memory: int, device: int) -> int:
        vendors = {_dlpack.CUDA: "cuda", _dlpack.CUDA_MANAGED: "cuda", _dlpack.ROCM: "rocm"}
        if memory not in vendors:
            raise TypeError(f"it is on DLPack's device type {memory}, not the host, CUDA or ROCm")
        if not self.wrapper:
            raise TypeError("it is on a device, but the program has no GPU code")
        if vendors[memory] != self.wrapper.name:
            raise TypeError(
                f"it is on a {vendors[memory]} device, but the target is {self.wrapper.name}"
            )
        if self.device not in (None, device):
            raise ValueError(f"it is on device {device}, and an earlier one is on {self.device}")
        self.device = device
        return self.wrapper.default_stream

    def begin(self, wrapper: Wrapper) -> None:
        if self.device is not None:
            wrapper.set_device(self.device)
            if self.stream is None:  # The producers have ordered their work before this one.
                wrapper.synchronize(None)
        for start, length in self.ranges:
            wrapper.register(start, length)

    def end(self, wrapper: Wrapper) -> None:
        if self.stream is not None:
            for memory in self.written:
                memory.written_on(self.stream)
            if self.ranges or self.must_wait:
                wrapper.synchronize(self.stream)
        for start, _ in self.ranges:
            wrapper.unregister(start)
