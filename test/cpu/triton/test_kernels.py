"""What Triton compiles gives NumPy's results on the CPU device, whichever executor runs it."""

import ctypes
import os
import re
import tempfile
import unittest

import kernels
import ml_dtypes
import numpy as np
from gantry_testing.cpu_device import CpuDevice, Executor
from gantry_testing.driver import CudaApi
from gantry_testing.places import FULL
from gantry_testing.triton_kernels import Kernel, managed

IS_CHECKED = os.environ.get("GANTRY_CHECK") == "1"
STAYS_ON_FIBERS = IS_CHECKED or bool({"GANTRY_DEBUG", "GANTRY_PROFILE"} & os.environ.keys())
CHIPS = (80, 90)
driver, device = CudaApi(), CpuDevice()
only_in_full = unittest.skipUnless(FULL, "it is slow")


def random(shape, dtype, scale=1):
    return (scale * np.random.default_rng(shape).standard_normal(shape)).astype(dtype)


def wide(array):
    return array.astype(np.float64)


class TestCase(unittest.TestCase):
    def launch(self, function, chip, grid, arguments, vectorized="^(loops|warps), 32", **keywords):
        """Returns the arguments as a launch leaves them, which must not depend on the executor."""
        kernel, results = None, []
        for executor in [Executor.FIBERS] + [Executor.LOOPS] * (not STAYS_ON_FIBERS):
            own = [managed(driver, x) if isinstance(x, np.ndarray) else x for x in arguments]
            kernel = kernel or Kernel(driver, function, chip, own, **keywords)
            device.use(executor)
            kernel.run(grid, own)
            results.append(own)
        if not STAYS_ON_FIBERS:
            self.assertRegex(device.executor_of(kernel.function, kernel.block), vectorized)
        for first, second in zip(results[0], results[-1], strict=True):
            np.testing.assert_allclose(wide(np.asarray(first)), wide(np.asarray(second)), 1e-6)
        self.ptx = kernel.ptx
        return results[0]


class Products(TestCase):
    def check(self, chip, factor, total, instruction, error, precision=None, scale=1):
        m, n, k = 80, 96, 144
        a, b = random((m, k), factor, scale), random((k, n), factor, scale)
        arguments = [a, b, np.zeros((m, n), total), m, n, k]
        shape = {"tile": 64, "depth": 32, "precision": precision}
        c = self.launch(kernels.product, chip, (2, 2), arguments, **shape)[2]
        self.assertRegex(self.ptx, instruction)
        np.testing.assert_allclose(wide(c), wide(a) @ wide(b), rtol=0, atol=error)

    def test_f16(self):
        self.check(80, np.float16, np.float32, r"\tmma\.sync", 1e-4)
        self.check(90, np.float16, np.float32, "wgmma", 1e-4)

    @only_in_full
    def test_other_types(self):
        for chip in CHIPS:
            for factor, total, instruction, error, *more in [
                (np.float16, np.float16, r"mma.*\.f16\.f16\.f16", 0.3),
                (ml_dtypes.bfloat16, np.float32, r"mma.*\.bf16", 1e-4),
                (np.float32, np.float32, r"mma.*\.tf32", 0.1, "tf32"),
                (np.float32, np.float32, r"mma.*\.tf32", 1e-4, "tf32x3"),
                (np.float32, np.float32, r"fma\.rn\.f32", 1e-4, "ieee"),
                (np.float64, np.float64, r"mma.*\.f64", 1e-12),
                (np.int8, np.int32, r"mma.*\.s8", 0, None, 30),
            ]:
                with self.subTest(chip=chip, factor=factor, total=total, more=more):
                    self.check(chip, factor, total, instruction, error, *more)

    @only_in_full
    def test_fp8_and_other_chips(self):
        self.check(86, np.float16, np.float32, r"\tmma\.sync", 1e-4)
        for chip in (89, 90):
            self.check(chip, ml_dtypes.float8_e4m3fn, np.float32, r"mma.*\.e4m3", 0.1)
            self.check(chip, ml_dtypes.float8_e5m2, np.float32, r"mma.*\.e5m2", 0.1)

    def check_tma(self, start, **options):
        m, n, k = 200, 136, 192
        a, b = random((m, k), np.float16), random((n, k), np.float16)
        arguments, tiles = [a, b, np.full((m, n), start, np.float32), m, n, k], options["tile"]
        grid = (-(-m // tiles), -(-n // tiles))
        c = self.launch(kernels.product_by_tma, 90, grid, arguments, "^warps", **options)[2]
        np.testing.assert_allclose(c, wide(a) @ wide(b).T + start, rtol=0, atol=2e-4)

    def test_descriptors_and_a_reducing_store(self):
        self.check_tma(5, tile=64, specializes=False)
        self.assertRegex(self.ptx, r"(?s)tensormap\.replace.*cp\.reduce\.async\.bulk\.tensor")

    @only_in_full
    def test_specialized_warps(self):
        self.check_tma(0, tile=128, specializes=True, num_stages=2)
        self.assertIn("setmaxnreg", self.ptx)

    @only_in_full
    def test_attention(self):
        q, k, v = random((3, 2, 128, 32), np.float16)
        scores = np.where(np.tri(128), wide(q) @ wide(k).transpose(0, 2, 1) / 4, -np.inf)
        shares = np.exp(scores)
        wanted = shares / shares.sum(2, keepdims=True) @ wide(v)
        for chip in CHIPS:
            arguments = [q, k, v, np.zeros(q.shape, np.float32), 128, 0.25]
            out = self.launch(kernels.attention, chip, (2, 2), arguments, tile=64, width=32)[3]
            np.testing.assert_allclose(out, wanted, rtol=0, atol=2e-3)


class Others(TestCase):
    def test_softmax(self):
        x = random((3, 1000), np.float32)
        wanted = np.exp(wide(x)) / np.exp(wide(x)).sum(1, keepdims=True)
        for chip in (80, 100) if FULL else (100,):
            out = self.launch(kernels.softmax, chip, (3,), [x, 0 * x, 1000], room=1024)[1]
            np.testing.assert_allclose(out, wanted, rtol=1e-5)

    def test_scan_sort_and_histogram(self):
        x = random(256, np.int32, 1000)
        for chip in CHIPS if FULL else (90,):
            arguments = [x, 0 * x, 0 * x, 0 * x[:1], 0 * x[:32]]
            _, sums, ordered, places, counts = self.launch(
                kernels.scans, chip, (1,), arguments, size=256
            )
            np.testing.assert_array_equal(sums, x[::-1].cumsum()[::-1])
            np.testing.assert_array_equal(ordered, np.sort(x))
            np.testing.assert_array_equal(places, x.argmax())
            np.testing.assert_array_equal(counts, np.bincount(x & 31, minlength=32))

    @only_in_full
    def test_transposes_and_conversions(self):
        types = [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
        pairs = [pair for each in types for pair in [(np.float32, each), (each, np.float32)]]
        for source, target in [*pairs, (np.float64, np.int64), (np.int8, np.int16)]:
            with self.subTest(source=source, target=target):
                x = random((32, 32), source, 20)
                arguments = [x, np.zeros(x.shape, target)]
                out = self.launch(kernels.transpose, 90, (1,), arguments, size=32)[1]
                np.testing.assert_array_equal(wide(out), wide(x.T.astype(target)))

    @only_in_full
    def test_atomics_and_a_lock(self):
        for chip, dtype in [(80, np.float32), (90, np.float32), (90, np.float16), (80, np.int32)]:
            x = random((9, 256), np.int32, 9).astype(dtype)
            arguments = [x, 0 * x[0], np.full(256, -99, "f4"), np.zeros(1, "i4"), np.zeros(1, "f4")]
            _, sums, largest, _, total = self.launch(
                kernels.atomics, chip, (9,), arguments, "^warps", size=256
            )
            np.testing.assert_array_equal(sums, wide(x).sum(0))
            np.testing.assert_array_equal(largest, x.max(0))
            np.testing.assert_array_equal(total, wide(x).sum())

    def test_libdevice(self):
        for dtype, error in [(np.float32, 1e-6), (np.float64, 1e-14)][: 1 + FULL]:
            x = random(128, dtype, 30)
            x[0] = -3e7  # This takes the slow reduction, which has an array on the stack.
            arguments = [x, np.zeros((4, 128), dtype)]
            out = self.launch(kernels.mathematics, 80, (1,), arguments, size=128)[1]
            y = wide(x)
            wanted = [np.sin(y), abs(y) ** (y / 64), np.arctan(y), np.log1p(abs(y))]
            np.testing.assert_allclose(out, wanted, rtol=error, atol=error)

    def test_printing(self):
        with tempfile.TemporaryFile("w+") as file:
            stdout = os.dup(1)
            os.dup2(file.fileno(), 1)
            try:
                x = np.arange(64, dtype=np.int32)
                self.launch(kernels.report, 80, (1,), [x], size=64, num_warps=2)
                ctypes.CDLL(None).fflush(None)
            finally:
                os.dup2(stdout, 1)
                os.close(stdout)
            file.seek(0)
            printed = re.findall(r"idx \( ?(\d+)\) twice: (\d+)", file.read())
        wanted = [(str(i), str(2 * i)) for i in range(64)]
        self.assertEqual(printed, wanted * (2 - STAYS_ON_FIBERS))
