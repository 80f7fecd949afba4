"""Launches a kernel of saxpy.ptx on NumPy arrays, on a GPU or on the CPU device."""

from pathlib import Path

import gantry
import numpy as np

module = gantry.load(Path(__file__).with_name("saxpy.ptx"))
x = np.arange(1000, dtype=np.float32)
y = np.ones(1000, dtype=np.float32)
module.saxpy[4, 256](1000, 2.0, x, y)
print(y[:4])
