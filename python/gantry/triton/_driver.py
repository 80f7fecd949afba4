"""Implements Triton's interface for drivers, over the CUDA wrapper."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from ctypes import byref, c_int, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import ty_to_cpp

from .._launch import LoadedModule, cuda
from .._profile import cpu_device, with_global
from ._launcher import Function, Launcher, loading

# These are cuda.h's numbers for the attributes of a function and of a device.
_MOST_THREADS, _LOCAL_BYTES, _REGISTERS = 0, 3, 4
_PROPERTIES = {
    "max_shared_mem": 97,
    "max_num_regs": 12,
    "multiprocessor_count": 16,
    "warpSize": 10,
    "sm_clock_rate": 13,
    "mem_clock_rate": 36,
    "mem_bus_width": 37,
}
# Triton keeps compiled kernels by the device's number, so each driver has one that no GPU has.
_numbers = itertools.count(1000)


def note_files(module: object, function: object, name: str, files: dict[str, str], _: str) -> None:
    """Triton calls this hook before each `load_binary`, with the files that it has compiled."""
    loading.files = files


def _attribute(function: str, *arguments: Any) -> int:
    value = c_int()
    cuda().call(function, byref(value), *arguments)
    return value.value


def _run_once(kernel_call: Callable[[], None], quantiles: Sequence[float], **_: Any) -> list[float]:
    """Times here say nothing of a GPU's, so all configurations tie and the first that fits wins."""
    kernel_call()
    return [0.0] * len(quantiles)


class Driver(DriverBase):  # type: ignore[misc]
    launcher_cls = Launcher

    @staticmethod
    @functools.cache
    def get(check: bool, chip: str | None, profile: str | None) -> "Driver":
        return Driver(check, chip, profile)

    def __init__(self, check: bool, chip: str | None, profile: str | None) -> None:
        facts = cuda().facts
        cuda().require_means(check, profile)
        self._profile = profile
        name = re.fullmatch(r"sm_(\d+)a?", (chip or facts["chip"]).strip().lower())
        if not name:
            raise ValueError(f"the chip is a name such as 'sm_90', not {chip!r}")
        self._check, self._chip, self._number = check, int(name[1]), next(_numbers)
        self._properties = {
            key: _attribute("cuDeviceGetAttribute", number, 0)
            for key, number in _PROPERTIES.items()
        }
        if cuda().is_cpu:
            self._take_limits_of_chip()
        elif self._chip != int(re.sub(r"\D", "", facts["chip"])):
            raise ValueError(f"the GPU is {facts['chip']}; for {chip}, set GANTRY_DEVICE=cpu")
        self.utils = self

    def _take_limits_of_chip(self) -> None:
        shared_bytes, multiprocessors = c_int(), c_int()
        describe = cpu_device().gantryCpuDescribeChip
        if not describe(self._chip, byref(shared_bytes), byref(multiprocessors)):
            raise ValueError(f"the CPU device cannot be sm_{self._chip}; it has sm_70 to sm_90")
        self._properties["max_shared_mem"] = shared_bytes.value
        self._properties["multiprocessor_count"] = multiprocessors.value

    @classmethod
    def is_active(cls) -> bool:
        """Triton asks this only of the drivers that it finds by itself."""
        return False

    def map_python_to_cpp_type(self, spelling: str) -> str:
        return str(ty_to_cpp(spelling))

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", self._chip, 32)

    def get_current_device(self) -> int:
        return self._number

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        return divmod(self._chip, 10)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> Any:
        raise RuntimeError(
            "Gantry cannot time Triton's kernels; that takes a GPU and its own driver"
        )

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _run_once

    # Triton calls the rest through `utils`.

    def get_device_properties(self, device: int | None = None) -> dict[str, int]:
        return dict(self._properties)

    def load_binary(
        self, name: str, cubin: bytes, shared_bytes: int, device: int
    ) -> tuple[Any, ...]:
        """The CPU device gets the PTX, since a cubin's copy has lost its exact source lines."""
        ptx, image = loading.files[f"{name}.ptx"] if cuda().is_cpu else None, cubin
        if ptx:
            names = "\t".join([name, *loading.parameters]) + "\n"
            image = with_global(Path(ptx).read_bytes(), "__gantry_parameter_names", names)
        module = LoadedModule(image, self._check, self._profile)
        handle = module.find(name)
        registers, local_bytes, most_threads = (
            c_int(_attribute("cuFuncGetAttribute", number, c_void_p(handle)))
            for number in (_REGISTERS, _LOCAL_BYTES, _MOST_THREADS)
        )
        if ptx:
            cpu_device().gantryCpuProfileWithCubin(c_void_p(handle), cubin, c_uint64(len(cubin)))
            cpu_device().gantryCpuDescribeCubin(
                cubin, c_uint64(len(cubin)), name.encode(), byref(registers), byref(local_bytes)
            )
        spills = local_bytes.value // 4
        return module, Function(module, handle), registers.value, spills, most_threads.value

    def unload_module(self, module: object) -> None:
        """A LoadedModule unloads itself, once Triton has dropped it."""

    def set_printf_fifo_size(self, size: int) -> None:
        """The CPU device loses no output, however much there is."""
