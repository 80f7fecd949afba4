"""Uses Triton's own driver and launcher, which need no PyTorch from Triton 3.9 on."""

import ctypes

import numpy as np
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

cuda = ctypes.CDLL("libcuda.so.1")


class Managed:
    def __init__(self, values):
        address = ctypes.c_void_p()
        size = ctypes.c_size_t(values.nbytes)
        assert cuda.cuMemAllocManaged(ctypes.byref(address), size, 1) == 0
        room = (ctypes.c_char * values.nbytes).from_address(address.value)
        self.array = np.frombuffer(room, values.dtype).reshape(values.shape)
        self.array[...], self.dtype = values, values.dtype

    def data_ptr(self):
        return self.array.ctypes.data


@triton.jit
def square(source, out):
    tile = source.load([0, 0])
    places = tl.arange(0, 128)
    tl.store(out + places[:, None] * 128 + places[None, :], tl.dot(tile, tile))


triton.runtime.driver.active.get_current_device()  # This makes a context current.
a = (np.arange(128 * 128).reshape(128, 128) % 7).astype(np.float16)
# A map's address has a bit that Triton clears in NVIDIA's layout, so one of these would break.
room = Managed(np.zeros((2, 1 << 20), np.float16))
for row in room.array:
    row[: a.size] = a.ravel()
    source = Managed.__new__(Managed)
    source.array, source.dtype = row, row.dtype
    out = Managed(np.zeros((128, 128), np.float32))
    kernel = square[(1,)](TensorDescriptor(source, [128, 128], [128, 1], [128, 128]), out)
    assert cuda.cuCtxSynchronize() == 0
    assert (out.array == a.astype(np.float32) @ a).all()
    row[: a.size] = 0
assert "wgmma" in kernel.asm["ptx"] and kernel.n_regs > 32
print("passed")
