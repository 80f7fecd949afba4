"""Runs a right kernel in a checked run, and then the same kernel with one bug planted."""

import ctypes
import unittest

from gantry_testing.driver import CudaApi, DriverError

driver = CudaApi()
CELLS = 1024


def kernel_text(body, cluster):
    """Each line of `body` is a line of a source file `k`, from 1 on."""
    lines = "".join(f".loc 1 {n} 0\n{line}\n" for n, line in enumerate(body.splitlines(), 1))
    return f""".version 8.7\n.target sm_90a\n.address_size 64\n.file 1 "k"
        .entry kernel(.param .u64 cells) {f".reqnctapercluster {cluster}" if cluster else ""} {{
          .shared .align 1024 .b32 tile[{CELLS}]; .shared .align 8 .b64 full, empty;
          .reg .b64 %g, %own, %w<4>; .reg .b32 %t, %block, %s, %r<8>; .reg .pred %p, %first;
          ld.param.u64 %g, [cells]; mov.u32 %t, %tid.x; mov.u32 %block, %ctaid.x;
          mad.wide.u32 %own, %t, 4, %g; mov.u32 %s, tile; mad.lo.u32 %s, %t, 4, %s;
          setp.eq.u32 %first, %t, 0;
          {lines}
        }}"""


def run(body, blocks=1, threads=1, prepare=None, cluster=None):
    return run_text(kernel_text(body, cluster), blocks, threads, prepare)


def run_text(text, blocks=1, threads=1, prepare=None):
    """Returns the report, which may be empty, and the cells of global memory at %g."""
    module, cells = driver.load(text), driver.allocate(bytes(4 * CELLS))
    if prepare:
        prepare(cells.value)
    report = ""
    try:
        driver.run(driver.function(module, "kernel"), (blocks, 1, 1), (threads, 1, 1), [cells])
    except DriverError as error:
        report = str(error).splitlines()[-1]
        driver.library.gantryCpuClearFaults()
    values = list((ctypes.c_uint32 * CELLS).from_address(cells.value))
    driver.call("cuMemFree", cells)
    driver.unload(module)
    return report, values


class TestCase(unittest.TestCase):
    def check(self, body, bugs, **launch):
        """Each bug is a text, what replaces it, and a pattern for the report."""
        self.assertEqual(run(body, **launch)[0], "")
        for old, new, report in bugs:
            with self.subTest(old=old, new=new):
                self.assertIn(old, body)
                self.assertRegex(run(body.replace(old, new), **launch)[0], report)
