"""After gantry.triton.enable(), unchanged launches run on NumPy's arrays and PyTorch's tensors."""

import contextlib
import importlib
import io
import json
import sys
import tempfile
import unittest
from pathlib import Path

import kernels
import numpy as np
import triton
import triton.language as tl
from gantry_testing.commands import run
from gantry_testing.gdb import debug
from gantry_testing.package import stage_package
from gantry_testing.places import FULL, SOURCE
from triton.tools.tensor_descriptor import TensorDescriptor

scratch = tempfile.TemporaryDirectory()
unittest.addModuleCleanup(scratch.cleanup)
FOLDER = stage_package(Path(scratch.name))
sys.path.insert(0, str(FOLDER))
gantry = importlib.import_module("gantry")
HAS_TORCH = importlib.util.find_spec("torch")
DEBUGGED = """import gantry.triton, numpy, triton, triton.language as tl
gantry.triton.enable()
@triton.jit
def double(x, BLOCK: tl.constexpr, count, factor):
    lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + lanes, lanes < count)
    tl.store(x + lanes, values, lanes < count * factor)
double[(2,)](numpy.arange(70, dtype=numpy.float32) / 2, 64, 70, 0.5)
"""


@triton.jit
def scale(x, out, factor, count, stride, BLOCK: tl.constexpr = 64):
    lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + lanes * stride, lanes < count)  # The report names this line.
    tl.store(out + lanes, values * factor, lanes < count)


@triton.jit
def add_tile(pair, out, absent, flag):
    source, offset = pair
    if flag:
        out.store([0, 16], source.load([8, 0]) + offset)


@triton.jit
def say(x):
    tl.device_print("x", tl.load(x + tl.arange(0, 2)))


@triton.jit
def dot(x, out, BLOCK: tl.constexpr):
    values = tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.store(out + tl.program_id(0), tl.sum(values * values))


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


class Enabled(unittest.TestCase):
    def setUp(self):
        gantry.triton.enable(check=True)
        self.addCleanup(gantry.triton.disable)

    def test_views_scalars_and_keywords(self):
        x, out = floats(20, 10), np.zeros(30, np.float32)
        scale[(1,)](x[::-1, 3], out[5:], np.float32(0.5), count=np.int64(20), stride=-10)
        self.assertEqual(out.tolist(), [0] * 5 + (x[::-1, 3] / 2).tolist() + [0] * 5)
        scale[(0,)](x, out, 0.5, 20, -10)

    def test_a_finding_has_the_python_line_and_the_device_goes_on(self):
        lines = enumerate(Path(__file__).read_text().splitlines(), 1)
        number = next(n for n, line in lines if "names this line" in line)
        out = np.zeros(64, np.float32)
        with self.assertRaisesRegex(
            gantry.Error, f"test_enable.py:{number}:.* out of bounds: read"
        ):
            scale[(1,)](floats(30), out, 2.0, 31, 3)
        with self.assertRaisesRegex(gantry.Error, f"test_enable.py:{number}:"):
            scale[(1,)](floats(1020), floats(1024), 2.0, 1024, 1, 1024)
        scale[(1,)](floats(93), out, 2.0, 31, 3)
        self.assertEqual(out[30], 180)
        gantry.triton.enable()
        scale[(1,)](floats(30)[:5], out, 2.0, 10, 3)
        self.assertEqual(out[9], 54)

    def test_a_sum_of_fused_products_is_no_race(self):
        for dtype, tolerance in ((np.float16, 1e-2), (np.float32, 1e-5), (np.float64, 1e-13)):
            for block in (64, 128):  # With 64, two warps have the same terms.
                x, out = np.sin(floats(32, block).astype(float)).astype(dtype), np.zeros(32, dtype)
                dot[(32,)](x, out, block)
                np.testing.assert_allclose(out, (x.astype(float) ** 2).sum(1), rtol=tolerance)

    def test_profile(self):
        path = Path(scratch.name, "profile.json")
        gantry.triton.enable(profile=path)
        compiled = scale[(2,)](floats(256 * 8), floats(256), 2.0, 256, 8, 128)
        report = json.loads(path.read_text())
        (kernel,), (finding,) = report["kernels"], report["findings"]
        self.assertEqual((kernel["global_load_sectors"], kernel["global_store_sectors"]), (256, 32))
        self.assertEqual((kernel["registers"], kernel["f32_operations"]), (compiled.n_regs, 256))
        line = Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]
        self.assertIn("The report names this line", line)

    def test_gdb_stops_at_a_line_of_python(self):
        script = Path(scratch.name, "debugged.py")
        script.write_text(DEBUGGED)
        commands = "break debugged.py:6", "gantry focus block 1 thread 2", "run", "bt 1"
        commands += "print x[3]", "print count", "next"
        # Triton's cache would keep the path of an earlier run's file.
        settings = {"PYTHONPATH": str(FOLDER), "TRITON_CACHE_DIR": f"{scratch.name}/debugged"}
        printed = debug(commands, sys.executable, script, env=settings)
        self.assertRegex(printed, r"#0 +double \(x=\w+, count=70, factor=0.5.*debugged.py:6\n")
        self.assertRegex(printed, r"\$1 = 1.5\n\$2 = 70\n7\s+tl.store")
        self.assertIn("In block: [1,0,0], thread: [2,0,0]", printed)

    def test_descriptors_from_the_host(self):
        for chip in ("sm_80", "sm_90"):
            gantry.triton.enable(check=True, chip=chip)
            x, out = floats(16, 32), np.zeros((8, 32), np.float32)
            source, target = (
                TensorDescriptor.from_tensor(gantry.triton.tensor(each), [8, 16])
                for each in (x, out)
            )
            compiled = add_tile[(1,)]((source, 0.5), target, None, True)
            self.assertEqual("cp.async.bulk.tensor" in compiled.asm["ptx"], chip == "sm_90")
            self.assertTrue((out[:, 16:] == x[8:, :16] + 0.5).all() and not out[:, :16].any())

    def test_descriptors_from_the_kernel(self):
        gantry.triton.enable(check=True, chip="sm_90")
        a, c = (floats(64, 64) % 5).astype(np.float16), np.ones((64, 64), np.float32)
        with self.assertRaisesRegex(RuntimeError, "no allocator was set"):
            kernels.product_by_tma[(1, 1)](a, a, c, 64, 64, 64, 64, False)
        triton.set_allocator(lambda *_: self.fail("it would allocate on a GPU"))
        compiled = kernels.product_by_tma[(1, 1)](a, a, c, 64, 64, 64, 64, False)
        self.assertTrue((c == 1 + a.astype(np.float32) @ a.T).all())
        self.assertGreater(compiled.n_regs, 16)

    def test_autotuning_restores_what_it_is_asked_to(self):
        configs = [triton.Config({"BLOCK": size}) for size in (64, 128)]
        tuned = triton.autotune(configs, key=["count"], restore_value=["out"])(scale)
        x = floats(100)
        tuned[lambda meta: (triton.cdiv(100, meta["BLOCK"]),)](x, x, 2.0, 100, 1)
        self.assertTrue((x == 2 * floats(100)).all())
        self.assertIs(tuned.best_config, configs[0])

    def test_printing(self):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            say[(1,)](np.array([4, 9], np.int32), num_warps=1)
        self.assertRegex(printed.getvalue(), r"idx \(1\) x: 9")

    def test_refusals(self):
        with self.assertRaisesRegex(ValueError, "cannot be sm_100"):
            gantry.triton.enable(chip="sm_100")
        with self.assertRaisesRegex(TypeError, "no type for the dtype complex64"):
            scale[(1,)](floats(4).astype(np.complex64), floats(4), 2.0, 4, 1)
        gantry.triton.disable()
        self.assertFalse(hasattr(type(scale).__getitem__, "__wrapped__"))

    @unittest.skipUnless(HAS_TORCH, "this environment has no PyTorch")
    def test_pytorch(self):
        torch = importlib.import_module("torch")
        device = triton.runtime.driver.active.get_active_torch_device()
        x = torch.arange(200, dtype=torch.bfloat16, device=device, requires_grad=True).reshape(
            20, 10
        )
        out = torch.zeros(20, dtype=torch.bfloat16)
        scale[(1,)](x[:, 3], out, 0.5, 20, x.stride(0))
        self.assertTrue(torch.equal(out, x[:, 3] / 2))
        with self.assertRaisesRegex(gantry.Error, "out of bounds"):
            scale[(1,)](x[:, 3], torch.zeros(21, dtype=torch.bfloat16), 0.5, 21, x.stride(0))


class Processes(unittest.TestCase):
    def python(self, *arguments, **options):
        return run(sys.executable, "-B", *arguments, env={"PYTHONPATH": str(FOLDER)}, **options)

    def test_the_pytest_options(self):
        (FOLDER / "test_suite.py").write_text(
            "import triton\n"
            "TARGET = triton.runtime.driver.active.get_current_target()\n"
            "def test_chip(): assert TARGET.arch == 89\n"
        )
        pytest = ["-m", "pytest", "-p", "pytest_gantry", "-p", "no:cacheprovider"]
        self.assertIn(
            "1 passed", self.python(*pytest, "--gantry-chip=sm_89", FOLDER / "test_suite.py")
        )
        (FOLDER / "test_launch.py").write_text(
            DEBUGGED.replace("gantry.triton.enable()", "")
            + "def test_ran(): assert double.device_caches\n"
        )
        self.python(*pytest, f"--gantry-profile={FOLDER}/suite.json", FOLDER / "test_launch.py")
        (kernel,) = json.loads((FOLDER / "suite.json").read_text())["kernels"]
        self.assertEqual(kernel["name"], "double")

    @unittest.skipUnless(FULL, "only under GANTRY_TEST_FULL")
    def test_the_examples(self):
        examples = SOURCE / "examples/other-compilers"
        self.assertEqual(self.python(examples / "triton_softmax.py"), "100.00\n")
        self.assertEqual(self.python(examples / "load_saxpy.py"), "[1. 3. 5. 7.]\n")
