"""Libraries that own device arrays and streams, behind one interface.

PyTorch and CuPy need a GPU. `Bare` calls the driver itself, so it runs on the CPU device too.
"""

import ctypes
import importlib
from ctypes import byref, c_int, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from pathlib import Path

import gantry
import numpy as np
from support import ON_CPU

CPU_DEVICE = str(Path(gantry.shared_libs()[0]).with_name("libgantry_cpu.so"))
TYPE_CODES = {"i": 0, "u": 1, "f": 2}
ABI_VERSIONS = {"cuMemAlloc": 3020, "cuStreamWaitEvent": 3020, "cuMemcpyAsync": 4000}
ABI_VERSIONS |= {"cuCtxSetCurrent": 4000, "cuDevicePrimaryCtxRetain": 7000}


class Managed(ctypes.Structure):
    """DLManagedTensor."""

    _fields_ = (
        ("data", c_void_p),
        ("device", c_int * 2),
        ("ndim", c_int),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("context", c_void_p),
        ("deleter", c_void_p),
    )


def python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


new_capsule = python_api("PyCapsule_New", ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
open_capsule = python_api("PyCapsule_GetPointer", c_void_p, ctypes.py_object, ctypes.c_char_p)


class BareArray:
    """One-dimensional. Its last work is on `stream`, which it makes each consumer wait for."""

    def __init__(self, library, address, size, dtype, stream, owner=None):
        self.library, self.address, self.stream, self.owner = library, address, stream, owner
        self.size, self.dtype = size, np.dtype(dtype)
        self.device = (library.device_type, 0)
        self.streams_asked = []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None):
        self.streams_asked.append(stream)
        self.library.order(stream, after=self.stream)
        code, bits = TYPE_CODES[self.dtype.kind], 8 * self.dtype.itemsize
        shape = (c_int64 * 1)(self.size)
        self.managed = Managed(self.address - 64, self.device, 1, code, bits, 1, shape, None, 64)
        return new_capsule(ctypes.addressof(self.managed), b"dltensor", None)


class Bare:
    """Its arrays and streams are never freed."""

    def __init__(self, target):
        self.target = target
        self.device_type = 2 if target == "cuda" else 10
        if target == "cuda":
            self.driver = ctypes.CDLL(CPU_DEVICE if ON_CPU else "libcuda.so.1")
            context = c_void_p()
            assert self.driver.cuInit(0) == 0
            self.call("cuDevicePrimaryCtxRetain", None, byref(context), 0)
            self.call("cuCtxSetCurrent", None, context)
        else:
            self.driver = ctypes.CDLL(CPU_DEVICE if ON_CPU else "libamdhip64.so")
            self.call(None, "hipInit", 0)
        self.own_stream = self.stream()

    def attempt(self, cuda, hip, *arguments):
        if self.target == "rocm":
            return self.driver[hip](*arguments)
        function = c_void_p()
        version = ABI_VERSIONS.get(cuda, 2000)
        self.driver.cuGetProcAddress_v2(cuda.encode(), byref(function), version, c_uint64(), None)
        return ctypes.CFUNCTYPE(c_int)(function.value)(*arguments)

    def call(self, cuda, hip, *arguments):
        assert self.attempt(cuda, hip, *arguments) == 0, (cuda, hip)

    def make(self, cuda, hip, argument):
        made = c_void_p()
        self.call(cuda, hip, byref(made), argument)
        return made.value

    def stream(self):
        return self.make("cuStreamCreate", "hipStreamCreateWithFlags", 1)  # Non-blocking.

    def order(self, stream, after):
        event = c_void_p(self.make("cuEventCreate", "hipEventCreateWithFlags", 2))
        self.call("cuEventRecord", "hipEventRecord", event, c_void_p(after))
        self.call("cuStreamWaitEvent", "hipStreamWaitEvent", c_void_p(stream), event, 0)

    def copy(self, target, source, size, stream):
        any_direction = [4] if self.target == "rocm" else []
        arguments = [c_void_p(target), c_void_p(source), c_size_t(size), *any_direction]
        self.call("cuMemcpyAsync", "hipMemcpyAsync", *arguments, c_void_p(stream))

    def is_busy(self, stream):
        return self.attempt("cuStreamQuery", "hipStreamQuery", c_void_p(stream)) == 600

    def upload(self, values, stream=None):
        stream = stream or self.own_stream
        address = self.make("cuMemAlloc", "hipMalloc", c_size_t(values.nbytes))
        self.copy(address, values.ctypes.data, values.nbytes, stream)
        return BareArray(self, address, values.size, values.dtype, stream)

    def download(self, array, stream=None):
        values, stream = np.empty(array.size, array.dtype), stream or array.stream
        self.copy(values.ctypes.data, array.address, values.nbytes, stream)
        self.call("cuStreamSynchronize", "hipStreamSynchronize", c_void_p(stream))
        return values

    def from_dlpack(self, array):
        capsule = array.__dlpack__(stream=self.own_stream)
        tensor = Managed.from_address(open_capsule(capsule, b"dltensor"))
        assert tuple(tensor.device) == array.__dlpack_device__() == (self.device_type, 0)
        dtype = f"{'iuf'[tensor.code]}{tensor.bits // 8}"
        address = tensor.data + tensor.byte_offset
        return BareArray(self, address, tensor.shape[0], dtype, self.own_stream, capsule)

    def address_of(self, array):
        return array.address


class Torch:
    def __init__(self, target):
        self.torch = torch = importlib.import_module("torch")
        if not torch.cuda.is_available() or bool(torch.version.hip) != (target == "rocm"):
            raise ImportError(f"this PyTorch has no {target} device")
        self.stream, self.from_dlpack = torch.cuda.Stream, torch.from_dlpack

    def upload(self, values, stream=None):
        with self.torch.cuda.stream(stream):
            return self.torch.from_numpy(values).cuda()

    def download(self, array, stream=None):
        with self.torch.cuda.stream(stream):
            return array.cpu().numpy()

    def address_of(self, array):
        return array.data_ptr()


class CuPy:
    def __init__(self, target):
        self.cupy = cupy = importlib.import_module("cupy")
        if cupy.cuda.runtime.is_hip != (target == "rocm"):
            raise ImportError(f"this CuPy is not for {target}")
        self.from_dlpack = cupy.from_dlpack

    def stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def upload(self, values, stream=None):
        with stream or self.cupy.cuda.Stream.null:
            return self.cupy.asarray(values)

    def download(self, array, stream=None):
        return array.get(stream=stream)

    def address_of(self, array):
        return array.data.ptr
