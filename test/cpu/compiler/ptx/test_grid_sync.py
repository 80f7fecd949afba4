"""The grid barrier of CUDA's cooperative groups, as nvcc compiles it."""

import ctypes
import unittest

from gantry_testing.commands import run_binary
from gantry_testing.driver import CudaApi, DriverError
from gantry_testing.places import TOOLKIT

SOURCE = """#include <cooperative_groups.h>
extern "C" __global__ void rotate(int *cells) {
  auto grid = cooperative_groups::this_grid();
  int own = grid.thread_rank(), value = own;
  for (int round = 0; round < 3; ++round) {
    cells[own] = value;
    grid.sync();
    value = cells[(own + 50) % grid.size()];
    grid.sync();
  }
  cells[own] = value;
}"""


class GridSync(unittest.TestCase):
    def test_it_needs_a_cooperative_launch(self):
        nvcc = TOOLKIT / "bin/nvcc", "-ptx", "-arch=sm_80", "-x", "cu", "-o", "/dev/stdout"
        driver = CudaApi()
        kernel = driver.function(driver.load(run_binary(*nvcc, "-", stdin=SOURCE)), "rotate")
        cells = driver.allocate(bytes(4 * 192))
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(cells))
        for _ in range(2):
            driver.call("cuLaunchCooperativeKernel", kernel, 3, 1, 1, 64, 1, 1, 0, None, arguments)
            driver.call("cuStreamSynchronize", None)
            found = list((ctypes.c_int * 192).from_address(cells.value))
            self.assertEqual(found, [(each + 150) % 192 for each in range(192)])
        with self.assertRaisesRegex(DriverError, "trap"):
            driver.run(kernel, (3, 1, 1), (64, 1, 1), [cells])
