"""Reverses an array through shared memory, with Numba. Run it with gantry-exec."""

import numpy as np
from numba import cuda


# With lineinfo, the cubin keeps the PTX that the CPU device runs.
@cuda.jit(lineinfo=True)
def reverse(data):
    tile = cuda.shared.array(64, np.int32)
    tile[cuda.threadIdx.x] = data[cuda.threadIdx.x]
    cuda.syncthreads()
    data[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]


data = cuda.to_device(np.arange(64, dtype=np.int32))
reverse[1, 64](data)
print(data.copy_to_host()[:4])
