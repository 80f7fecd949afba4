"""Uses cuda-python's bindings and cuda.core, with kernels that NVRTC compiles."""

import ctypes

import numpy as np
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

SOURCE = """__device__ int step = 3;
extern "C" __global__ void count(int *out) { out[threadIdx.x] = step * threadIdx.x; }"""


def call(function, *arguments):
    status, *results = function(*arguments)
    assert status == 0, (function.__name__, status)
    return results[0] if len(results) == 1 else results


def download(address):
    out = np.zeros(32, np.int32)
    call(driver.cuMemcpyDtoH, out, address, out.nbytes)
    return out


device = Device()
device.set_current()
stream = device.create_stream()
for kind in ("ptx", "cubin"):
    options = ProgramOptions(arch=f"sm_{device.arch}", lineinfo=True)
    code = Program(SOURCE, "c++", options).compile(kind)
    buffer = device.allocate(128, stream=stream)
    launch(stream, LaunchConfig(grid=1, block=32), code.get_kernel("count"), buffer)
    stream.sync()
    assert (download(buffer.handle) == 3 * np.arange(32)).all()

context = call(driver.cuCtxCreate, None, 0, call(driver.cuDeviceGet, 0))
module = call(driver.cuModuleLoadData, code.code)
step, size = call(driver.cuModuleGetGlobal, module, b"step")
call(driver.cuMemcpyHtoD, step, np.array([5], np.int32), size)
out = call(driver.cuMemAlloc, 128)
kernel = call(driver.cuModuleGetFunction, module, b"count")
call(driver.cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, 0, ((int(out),), (ctypes.c_void_p,)), 0)
assert (download(out) == 5 * np.arange(32)).all()
call(driver.cuCtxDestroy, context)
print("passed")
