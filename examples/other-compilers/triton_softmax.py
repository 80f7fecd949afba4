"""Runs a Triton kernel's compiled code on NumPy arrays, and checks it."""

import gantry.triton
import numpy as np
import triton
import triton.language as tl


@triton.jit
def softmax(out, x, stride, columns, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    row = tl.program_id(0) * stride + lanes
    values = tl.load(x + row, mask=lanes < columns, other=-float("inf"))
    powers = tl.exp(values - tl.max(values))
    tl.store(out + row, powers / tl.sum(powers), mask=lanes < columns)


gantry.triton.enable(check=True, chip="sm_90")
x = np.log(np.arange(1, 301, dtype=np.float32)).reshape(3, 100)
out = np.empty_like(x)
softmax[(3,)](out, x, 100, 100, BLOCK=128)
print(f"{out[0, 99] * 5050:.2f}")
