"""CUDA C++ kernels, compiled by nvcc -ptx."""

import functools
import math
import operator
import random
from ctypes import c_int64

import fixture
from fixture import cpu
from formats import Column, words
from gantry_testing.commands import run_binary
from gantry_testing.cpu_device import CpuDevice, Executor
from gantry_testing.places import FULL, TOOLKIT

source = random.Random(1)
DATA = [source.randint(-50, 50) for _ in range(2048)]
# -G keeps every variable in local memory and every function a call.
BUILDS = [["-lineinfo"]] + [["-G"], ["--use_fast_math", "-arch=sm_90"]] * FULL


@functools.cache
def compiled(*flags):
    nvcc = [TOOLKIT / "bin/nvcc", "-ptx", "-std=c++17", "-arch=sm_80", *flags]
    return run_binary(*nvcc, fixture.HERE / "kernels.cu", "-o", "-").decode()


def product(size):
    a, b = DATA, DATA[size * size :]
    cells = [(row, column) for row in range(size) for column in range(size)]
    return [sum(a[i * size + k] * b[k * size + j] for k in range(size)) for i, j in cells]


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Cuda(fixture.TestCase):
    def expect(self, kernel, rows, **launch):
        """`rows` has the results of each thread."""
        columns = [Column(f"{kernel} {index}") for index in range(len(rows[0]))]
        wanted = [word % 2**64 for row in rows for word in row]
        for flags in BUILDS:
            with self.subTest(flags=flags):
                self.check(compiled(*flags), words(DATA), columns, wanted, kernel=kernel, **launch)

    def test_tiled_product(self):
        self.expect("tiled_product", [[x] for x in product(32)], blocks=4)

    def test_bitonic_sort(self):
        self.expect("bitonic_sort", [[x] for x in sorted(DATA[:256])], shared_bytes=1024)

    def test_warps(self):
        def row(thread):
            value, warp = DATA[thread], DATA[thread // 32 * 32 :][:32]
            return [
                sum(DATA[thread // 8 * 8 : thread + 1]),
                sum((x % 4 == value % 4) << lane for lane, x in enumerate(warp)),
                (2**32 - 1) * (thread < 32),
                thread < 32,
                min(warp),
                sum(x > 0 for x in DATA[:64]),
                sum(x % 2 << lane for lane, x in enumerate(warp)),
                value % 2 * sum(x for x in warp if x % 2),
            ]

        self.expect("warps", [*map(row, range(64))])

    def test_atomics(self):
        values = DATA[:128]
        counts = [sum(x % 4 == rest for x in values) % 10 for rest in range(4)]
        results = [min(values), functools.reduce(operator.xor, values), 3 * 128, *counts]
        results += [sum(values), 128_000 - 256]
        self.expect("atomics", [[x] for x in results + [0] * (128 - len(results))])

    def test_calls(self):
        def row(thread):
            value, index = DATA[thread], thread % 3
            return [
                value * (value if value % 2 else 2),
                [-4, 5, 6][index] * 10000 - 3000 + 2 * value + 1,
                fibonacci(thread % 12),
                [[2, 3, 5], [7, 11, 0]][value % 2][index] * [b"zero", b"one"][value % 2][index],
                1 << index,
            ]

        self.expect("calls", [*map(row, range(48))])

    def test_named_barriers(self):
        sums = [sum((n + 1) * DATA[32 * n + 31 - lane] for n in range(4)) for lane in range(32)]
        self.expect("named_barriers", [[x] for x in [0] * 32 + sums + [0] * 32])

    def test_pipeline(self):
        self.expect(
            "pipeline", [[DATA[2 * i], DATA[2 * i + 1] * (1 - i % 2)] for i in range(64)][::-1]
        )

    def expect_of_warps(self, kernel, values, blocks=1):
        device, block = CpuDevice(), (len(values) // blocks, 1, 1)
        function = cpu.function(cpu.load(compiled(*BUILDS[0])), kernel)
        self.addCleanup(device.use, Executor.AUTO)
        for executor, name in [(Executor.FIBERS, "fibers"), (Executor.LOOPS, "warps")]:
            data, out = (c_int64 * len(DATA))(*DATA), (c_int64 * len(values))()
            device.use(executor)
            cpu.run(function, (blocks, 1, 1), block, [data, out])
            self.assertRegex(device.executor_of(function, block), f"^{name}")
            self.assertEqual(list(out), values)

    def test_a_barrier_with_tokens(self):
        self.expect_of_warps("tokens", [sum(DATA[63 - i : 192 : 64]) for i in range(64)])

    def test_blocks_that_spin(self):
        self.expect_of_warps("chain", [i // 64 * 63 + i % 64 for i in range(256)], blocks=4)

    def test_tiles_of_several_warps(self):
        self.expect("wide_tiles", [[sum(DATA[i // 64 * 64 :][:64])] for i in range(128)])

    def test_small_floats(self):
        values = [int(math.fmod(x, 8)) for x in DATA[:32]]
        rows = [
            [max(x * x + x, 3) * 100 + max(x * x - x, 3), (x * x - x) * 100 + 2] for x in values
        ]
        self.expect("small_floats", rows)

    def test_tensor_product(self):
        results = [2 * (x + 1) for x in product(16)]
        self.expect("tensor_product", [results[start:][:8] for start in range(0, 256, 8)])
