"""Uses Numba as its manual does. The argument is the module that has `cuda`."""

import importlib
import sys
import warnings

import numpy as np

cuda = importlib.import_module(f"{sys.argv[1]}.cuda")
warnings.simplefilter("ignore")


@cuda.jit(lineinfo=True)
def add(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


@cuda.jit(lineinfo=True)
def histogram(values, counts):
    own = cuda.shared.array(16, np.int32)
    if cuda.threadIdx.x < 16:
        own[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(own, values[i] % 16, 1)
    cuda.syncthreads()
    if cuda.threadIdx.x < 16:
        cuda.atomic.add(counts, cuda.threadIdx.x, own[cuda.threadIdx.x])


@cuda.jit(lineinfo=True)
def overrun(out):
    out[cuda.grid(1)] = 1  # The report names this line.


if "overrun" in sys.argv:
    overrun[1, 32](cuda.device_array(31, np.int32))
    cuda.synchronize()

assert cuda.is_available()
assert cuda.get_current_device().compute_capability == (8, 0)
a = np.arange(1000, dtype=np.float32)
out = np.zeros_like(a)
add[8, 128](a, a, out)
assert (out == 2 * a).all()
add.forall(1000)(a, out, out)
assert (out == 3 * a).all()

stream, start, end = cuda.stream(), cuda.event(), cuda.event()
values = cuda.pinned_array(5000, np.int32)
values[:] = np.arange(5000) ** 2
counts = cuda.to_device(np.zeros(16, np.int32), stream=stream)
start.record(stream)
histogram[4, 64, stream](cuda.to_device(values, stream=stream), counts)
end.record(stream)
result = counts.copy_to_host(stream=stream)
stream.synchronize()
assert (result == np.bincount(values % 16, minlength=16)).all()
assert cuda.event_elapsed_time(start, end) > 0

mapped, managed = cuda.mapped_array(1000, np.float32), cuda.managed_array(1000, np.float32)
mapped[:] = a
add[8, 128](mapped, mapped, managed)
cuda.synchronize()
assert (np.asarray(managed) == 2 * a).all()
print("passed")
