"""A kernel in which one lane waits for an mbarrier is vectorised only where that is safe."""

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
