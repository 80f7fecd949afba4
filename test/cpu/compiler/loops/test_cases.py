"""Which executor kernels get, and what loops must keep of the fibers' behaviour."""

import ctypes
import mmap
import os
import random
import subprocess
import sys
import unittest
from pathlib import Path

from gantry_testing.commands import run_binary
from gantry_testing.cpu_device import CpuDevice, Executor
from gantry_testing.driver import CudaApi, DriverError
from gantry_testing.places import LLVM

IMAGE = run_binary(LLVM / "llvm-as", Path(__file__).with_name("kernels.ll"), "-o", "-")
driver, device = CudaApi(), CpuDevice()


def words(values):
    return (ctypes.c_int32 * len(values))(*values)


class Kernel:
    def __init__(self, name, module=None):
        self.function = driver.function(module or driver.load(IMAGE), name)

    def run(self, data, threads, grid=(1, 1, 1), executor=Executor.LOOPS):
        """Returns the executor that it got."""
        device.use(executor)
        driver.run(self.function, grid, (threads, 1, 1), [data])
        return device.executor_of(self.function, (threads, 1, 1))


class Choice(unittest.TestCase):
    module = driver.load(IMAGE)

    def check(self, name, threads, before, after, executor):
        data = words(before)
        self.assertRegex(Kernel(name, self.module).run(data, threads), executor)
        self.assertEqual(list(data), after)

    def test_host_functions_run_for_each_lane(self):
        roots = list(range(-9, 10))
        self.check("cube_roots", 19, [n**3 for n in roots], roots, r"^loops, \d+ wide$")

    def test_a_retried_swap_is_no_wait(self):
        self.check("retry", 19, [0], [(3**19 - 1) // 2], r"^loops, \d+ wide$")

    def test_a_lock_stays_on_fibers(self):
        self.check("lock", 64, [0, 0], [0, 64], "^fibers: some lanes of a warp may wait")

    def test_divergent_barriers_get_single_threads(self):
        self.check("two_barriers", 40, [0] * 40, [7, 8] * 20, "^loops, 1 wide: .* barrier together")

    def test_printf_gives_each_warp_a_fiber(self):
        self.check("prints", 2, [0], [0], "^warps, 32 wide$")

    def test_recursion_stays_on_fibers(self):
        self.check("recurses", 1, [10], [55], "^fibers: it is recursive")

    def test_a_small_launch_is_not_compiled_and_a_large_one_is(self):
        kernel, data = Kernel("increment"), words([0] * (1 << 18))
        self.assertRegex(kernel.run(data, 64, executor=Executor.AUTO), "too little work")
        self.assertRegex(kernel.run(data, 64, (4096, 1, 1), Executor.AUTO), "^loops")
        self.assertRegex(kernel.run(data, 64, executor=Executor.FIBERS), "GANTRY_CPU_EXECUTOR")
        self.assertEqual(list(data), [3] * 64 + [1] * ((1 << 18) - 64))

    def test_a_slow_launch_changes_executor_on_the_way(self):
        data = words([0] * 64 * 300)
        self.assertRegex(Kernel("slow").run(data, 64, (300, 1, 1), Executor.AUTO), "^loops")
        self.assertEqual(set(data), {1000})

    def test_both_executors_have_the_same_globals(self):
        kernel, data = Kernel("count_launches"), words([0])
        for count, executor in enumerate([Executor.FIBERS, Executor.LOOPS] * 2, 1):
            self.assertRegex(kernel.run(data, 1, executor=executor), f"^{executor.name.lower()}")
            self.assertEqual(data[0], count)


class Polls(unittest.TestCase):
    """Fibers, loops and checked runs all start from simt::findPolls."""

    def run_kernel(self, name, before, executor):
        data = words(before)
        return Kernel(name, Choice.module).run(data, 40, executor=executor), list(data)

    def test_each_kind_of_wait_gets_fibers_and_ends(self):
        for name in ("wait_in_call", "wait_with_fence", "wait_with_sleep", "wait_with_unused_load"):
            with self.subTest(name):
                executor, data = self.run_kernel(name, [0], Executor.LOOPS)
                self.assertRegex(executor, "^(warps|fibers: some lanes of a warp may wait)")
                self.assertEqual(data, [1])

    def test_a_poll_that_decides_no_branch_runs_on_either_executor(self):
        for name, before, after in [
            ("count_with_unused_load", [0] * 40, [100] * 40),
            ("count_with_barrier", [0] * 40, [100] * 40),
            ("sum_polls", [3, 0], [3, 3 * 100 * 40]),
        ]:
            for asked in (Executor.FIBERS, Executor.LOOPS):
                with self.subTest(name, executor=asked):
                    executor, data = self.run_kernel(name, before, asked)
                    self.assertRegex(executor, f"^{asked.name.lower()}")
                    self.assertEqual(data, after)

    def test_a_checked_run_reports_a_loop_that_ignores_what_it_polls(self):
        environment = {**os.environ, "GANTRY_CHECK": "1"}
        text = subprocess.check_output(
            [sys.executable, __file__, "deadlock"], env=environment, text=True, timeout=120
        )
        self.assertRegex(text, "'poll_for_ever'.*deadlock: the thread spins on")


def deadlock():
    try:
        Kernel("poll_for_ever").run(words([0]), 1)
    except DriverError as error:
        print(error)


class Grids(unittest.TestCase):
    kernel = Kernel("increment", Choice.module)

    def test_each_block_runs_once(self):
        for grid in [(1, 1, 1), (7, 5, 3), (1, 61, 2), (1000, 1, 1), (3, 1, 100)]:
            count = grid[0] * grid[1] * grid[2] * 21
            data = words([0] * (count + 32))
            self.kernel.run(data, 21, grid)
            self.assertEqual(list(data), [1] * count + [0] * 32, grid)

    def test_blocks_that_take_turns_in_a_grid_stride_loop_keep_their_own_state(self):
        kernel, seeded = Kernel("strides", Choice.module), random.Random(1)
        for threads in (1, 21, 96, 1024):
            for _ in range(6):
                blocks, count = seeded.randint(1, 20000 // threads + 150), seeded.randint(0, 90000)
                data = words([count] + [0] * (count + 1))
                self.assertRegex(kernel.run(data, threads, (blocks, 1, 1)), "^loops")
                rounds = [i // (blocks * threads) + 1 for i in range(count)]
                self.assertTrue(data[1:] == [*rounds, blocks * threads], (threads, blocks, count))

    def test_idle_lanes_touch_no_memory(self):
        pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
        data = (ctypes.c_int32 * 21).from_buffer(pages, mmap.PAGESIZE - 4 * 21)
        end = ctypes.c_void_p(ctypes.addressof(data) + 4 * 21)
        self.assertEqual(ctypes.CDLL(None).mprotect(end, mmap.PAGESIZE, 0), 0)
        self.kernel.run(data, 21)
        self.assertEqual(set(data), {1})

    def test_memory_does_not_grow_with_the_grid(self):
        def peak_kib(blocks, executor):
            data = words([0])
            kernel.run(data, 32, (blocks, 1, 1), executor)
            self.assertEqual(data[0], blocks)
            status = Path("/proc/self/status").read_text()
            return int(status.split("VmHWM:")[1].split()[0])

        kernel = Kernel("count_blocks")
        for executor, blocks in [(Executor.LOOPS, 1 << 22), (Executor.FIBERS, 1 << 17)]:
            peak_kib(1 << 12, executor)
            Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak.
            before = peak_kib(1 << 12, executor)
            self.assertLess(peak_kib(blocks, executor) - before, 1024)


def fail(how):
    """Thread 37 of block [1,1,0] fails. That ends the device, so it has a process of its own."""
    data = words([0] * 4 * 50)
    data[3 * 50 + 37] = how
    try:
        Kernel("fails").run(data, 50, (2, 2, 1))
    except DriverError as error:
        print(error)


class Faults(unittest.TestCase):
    WHERE = r"'fails', block: \[1,1,0\], thread: \[37,0,0\]"

    def output(self, how):
        environment = {**os.environ, "GANTRY_CPU_EXPLAIN": "1"}
        text = subprocess.check_output(
            [sys.executable, __file__, how], stderr=subprocess.STDOUT, env=environment, text=True
        )
        self.assertRegex(text, r"gantry: 'fails' in blocks of 50 x 1 x 1 runs on loops, \d+ wide")
        return text

    def test_bad_address(self):
        self.assertRegex(self.output("1"), f"{self.WHERE}: access to 0x40")

    def test_trap(self):
        self.assertRegex(self.output("2"), f"{self.WHERE}: a trap")

    def test_assertion(self):
        text = self.output("3")
        self.assertRegex(text, f"{self.WHERE}: text:7: text")
        self.assertEqual(text.count("thread: [37,0,0] Assertion `text` failed."), 1)

    def test_a_fault_that_does_not_repeat_names_the_gang(self):
        self.assertRegex(self.output("4"), r"\[32,0,0\] or one of the next \d+: access to 0x40")


if __name__ == "__main__":
    if sys.argv[1] == "deadlock":
        deadlock()
    else:
        fail(int(sys.argv[1]))
