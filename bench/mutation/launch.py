"""Makes one checked launch on the CPU device, and says how it ended."""

import ctypes
import functools
import re
import threading
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from gantry_testing.driver import CudaApi, DriverError
from subject import Array, Subject, TensorMap, contents_of

# The device takes 10 s to call a spin on global memory a deadlock.
TIMEOUT_SECONDS = 15
_MAX_DYNAMIC_SHARED_BYTES, _CLUSTER_DIMENSION, _SWIZZLE_128 = 8, 4, 3
_MAP_TYPES = {"int32": 3, "float16": 6}


class Outcome(NamedTuple):
    # This is "right", "wrong result", "hang", "crash" or "reported".
    verdict: str
    report: str = ""


class _Attribute(ctypes.Structure):
    _fields_ = (("id", c_uint64), ("value", c_uint * 16))


class _Configuration(ctypes.Structure):
    _fields_ = (
        ("shape", c_uint * 6),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(_Attribute)),
        ("count", c_uint),
    )


@functools.cache
def _driver() -> CudaApi:
    return CudaApi()


def _copy(target: c_void_p, source: c_void_p | bytes, size: int) -> None:
    _driver().call("cuMemcpyAsync", target, source, c_size_t(size), None)
    _driver().call("cuStreamSynchronize", None)


def _upload(array: Array, allocations: list[c_void_p]) -> c_void_p:
    """Allocates exactly the array's size, so that any access beyond it is out of bounds."""
    address = c_void_p()
    _driver().call("cuMemAlloc", byref(address), c_size_t(array.nbytes))
    allocations.append(address)
    _copy(address, array.tobytes(), array.nbytes)
    return address


def _download(address: c_void_p, like: Array) -> Array:
    array = np.empty(like.shape, like.dtype)
    _copy(c_void_p(array.ctypes.data), address, array.nbytes)
    return array


def _encode(tensor: TensorMap, address: c_void_p) -> Array:
    room, matrix = np.zeros(192, np.uint8), tensor.matrix
    encoded = room[-room.ctypes.data % 64 :][:128]
    sizes, strides = (c_uint64 * 2)(*matrix.shape[::-1]), (c_uint64 * 1)(matrix.strides[0])
    layout = [sizes, strides, (c_uint * 2)(*tensor.box[::-1]), (c_uint * 2)(1, 1)]
    modes = [0, _SWIZZLE_128 * tensor.is_swizzled, 0, 0]
    target, element = c_void_p(encoded.ctypes.data), _MAP_TYPES[matrix.dtype.name]
    _driver().call("cuTensorMapEncodeTiled", target, element, 2, address, *layout, *modes)
    return encoded


def _start(subject: Subject, function: c_void_p, values: list[Any]) -> None:
    shape = (c_uint * 6)(*(*subject.grid, 1, 1)[:3], *(*subject.block, 1, 1)[:3])
    cluster = _Attribute(_CLUSTER_DIMENSION, (c_uint * 16)(subject.cluster_blocks, 1, 1))
    attributes = ctypes.pointer(cluster), subject.cluster_blocks > 1
    configuration = _Configuration(shape, subject.shared_bytes, None, *attributes)
    pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
    _driver().call("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED_BYTES, subject.shared_bytes)
    _driver().call("cuLaunchKernelEx", byref(configuration), function, pointers, None)


def _wait(earlier_log: str) -> Outcome | None:
    """Waits for the kernel, and returns nothing if it ends with no fault."""
    driver, is_late = _driver(), threading.Event()

    def interrupt() -> None:
        is_late.set()
        driver.library.gantryCpuInterrupt()

    timer = threading.Timer(TIMEOUT_SECONDS, interrupt)
    timer.start()
    try:
        driver.call("cuStreamSynchronize", None)
    except DriverError:
        # The log keeps the reports of earlier launches, one of which this may repeat.
        lines = driver.log().splitlines()
        report = "\n".join([line for line in lines if line not in earlier_log] or lines[-1:])
        driver.library.gantryCpuClearFaults()
        return Outcome("hang") if is_late.is_set() else Outcome("reported", report)
    finally:
        timer.cancel()
    return None


def launch(subject: Subject, ptx: str) -> Outcome:
    """Runs `ptx` in place of the subject's code. Code that does not load raises DriverError."""
    driver, module = _driver(), _driver().load(ptx)
    (name,) = re.findall(r"\.entry (\w+)", ptx)
    allocations: list[c_void_p] = []
    values: list[Any] = []
    addresses = {}
    for index, argument in enumerate(subject.arguments):
        if isinstance(argument, np.generic):
            values.append(ctypes.create_string_buffer(argument.tobytes()))
            continue
        address = addresses[index] = _upload(contents_of(argument), allocations)
        if isinstance(argument, TensorMap):
            address = _upload(_encode(argument, address), allocations)
        values.append(address)

    def is_right(index: int) -> bool:
        got = _download(addresses[index], contents_of(subject.arguments[index]))
        return np.allclose(got, subject.wanted[index], rtol=0, atol=subject.tolerance)

    earlier_log = driver.log()
    _start(subject, driver.function(module, name), values)
    outcome = _wait(earlier_log)
    if not outcome:
        outcome = Outcome("right" if all(map(is_right, subject.wanted)) else "wrong result")
    for address in allocations:
        driver.call("cuMemFree", address)
    driver.unload(module)
    return outcome
