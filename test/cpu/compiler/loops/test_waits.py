"""Threads that wait for each other are vectorised only where that is safe. They see no tearing."""

import ctypes
import unittest

from gantry_testing.cpu_device import CpuDevice, Executor
from gantry_testing.driver import CudaApi

driver, device = CudaApi(), CpuDevice()
# Thread 0 waits for the value that the thread `producer` stores, and passes it on.
KERNEL = """.version 8.0\n.target sm_90\n.address_size 64
    .entry kernel(.param .u64 p) {{
      .shared .b64 full; .shared .b32 cell; .reg .b32 %t, %x; .reg .b64 %out; .reg .pred %p, %first;
      mov.u32 %t, %tid.x; setp.eq.u32 %first, %t, 0;
      @%first mbarrier.init.shared.b64 [full], 1; bar.sync 0; {guard}
      @!%first bra others;
    wait: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra wait;
      ld.shared.u32 %x, [cell]; ld.param.u64 %out, [p]; st.global.u32 [%out], %x;
    others: {meeting}
    produce: setp.eq.u32 %p, %t, {producer};
      @%p st.shared.u32 [cell], 7; @%p mbarrier.arrive.shared.b64 _, [full];
    }}"""


class Waits(unittest.TestCase):
    def check(self, executor, producer, guard="", meeting=""):
        text = KERNEL.format(producer=producer, guard=guard, meeting=meeting)
        kernel, out = driver.function(driver.load(text), "kernel"), (ctypes.c_uint32 * 1)()
        device.use(Executor.LOOPS)
        driver.run(kernel, (1, 1, 1), (64, 1, 1), [out])
        self.assertEqual(out[0], 7)
        self.assertRegex(device.executor_of(kernel, (64, 1, 1)), executor)

    def test_the_others_meet_it_first(self):
        self.check("^warps", 32, meeting="bar.warp.sync -1;")
        early = """setp.eq.u32 %p, %t, 32;
            @%p st.shared.u32 [cell], 7; @%p mbarrier.arrive.shared.b64 _, [full];"""
        self.check("^warps", 64, guard=early, meeting="bar.sync 0;")

    def test_a_lane_of_its_own_warp_produces(self):
        self.check("^fibers: some lanes", 1)

    def test_the_others_wait_for_it_and_then_meet(self):
        early = """setp.eq.u32 %p, %t, 32;
            @%p st.shared.u32 [cell], 7; @%p mbarrier.arrive.shared.b64 _, [full];"""
        meeting = """again: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra again;
            movmatrix.sync.aligned.m8n8.trans.b16 %x, %t;"""
        self.check("^warps", 64, guard=early, meeting=meeting)


# Block 1 counts up in every element of a vector. Block 0 watches it, and counts the times at which
# the first element and the last differ.
VECTORS = """.version 8.0\n.target sm_90\n.address_size 64
    .entry kernel(.param .u64 p) {{
      .reg .b64 %p; .reg .b32 %block, %torn; .reg .{type} %first, %last, %x; .reg .pred %q;
      ld.param.u64 %p, [p]; mov.u32 %block, %ctaid.x; mov.u32 %torn, 0; mov.{type} %x, 0;
      setp.eq.u32 %q, %block, 0; @%q bra watch;
    count: add.{type} %x, %x, 1; st.{form}.{type} [%p], {{{middle}%x, %x}};
      setp.lt.{type} %q, %x, 2000000; @%q bra count; ret;
    watch: ld.{form}.{type} {{%first, {middle}%last}}, [%p];
      setp.ne.{type} %q, %first, %last; @%q add.u32 %torn, %torn, 1;
      setp.lt.{type} %q, %last, 2000000; @%q bra watch;
      add.u32 %torn, %torn, 1; st.u32 [%p + 16], %torn;
    }}"""


class StrongVectors(unittest.TestCase):
    def test_they_do_not_tear(self):
        """CUB's scans rely on it."""
        forms = ("relaxed.gpu.v2", "u32"), ("volatile.global.v2", "u64"), ("volatile.v4", "u32")
        for executor in (Executor.FIBERS, Executor.LOOPS):
            for form, kind in forms:
                middle = "%x, %x, " * form.endswith("v4")
                module = driver.load(VECTORS.format(form=form, type=kind, middle=middle))
                cells = driver.allocate(bytes(32))
                device.use(executor)
                driver.run(driver.function(module, "kernel"), (2, 1, 1), (1, 1, 1), [cells])
                self.assertEqual(ctypes.c_uint32.from_address(cells.value + 16).value, 1, form)
                driver.call("cuMemFree", cells)
