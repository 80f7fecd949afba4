"""Runs small suites under the lit configuration of an installed tree that has been moved."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from gantry_testing.commands import run
from gantry_testing.places import BUILD, LLVM, SOURCE, TOOLKIT

HERE = Path(__file__).resolve().parent
EXAMPLES = SOURCE / "examples/lit-suite"
CONFIG = "share/gantry/lit/lit.cfg.py"
ALL_PASS = dict.fromkeys(
    ["assertion", "attributes", "libraries", "powers", "squares", "unchecked"], "PASS"
)


def install(prefix, *components):
    for component in components:
        run("cmake", "--install", BUILD, "--component", component, "--prefix", prefix)


class LitConfig(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(tempfile.mkdtemp()).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.scratch)
        install(cls.scratch / "first", "runtime", "tools")
        cls.prefix = (cls.scratch / "first").rename(cls.scratch / "moved tree")

    def setUp(self):
        self.suite = Path(tempfile.mkdtemp(dir=self.scratch))

    def add_passing_tests(self):
        for folder in (HERE / "Inputs/suite", EXAMPLES):
            shutil.copytree(folder, self.suite, dirs_exist_ok=True)

    def add_variant(self, name, example, old, new):
        """Adds one of the example tests, with a change."""
        text = (EXAMPLES / example).read_text()
        self.assertIn(old, text)
        (self.suite / f"{name}.mlir").write_text(text.replace(old, new))

    def lit(self, *arguments, **settings):
        """Returns each test's result by its name, and keeps lit's output and status."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GANTRY_")}
        environment["PATH"] = str(LLVM) + os.pathsep + os.environ["PATH"]
        environment["CUDA_ROOT"] = str(TOOLKIT)
        done = subprocess.run(
            ["lit", "-v", *arguments], env=environment | settings, capture_output=True, text=True
        )
        self.output, self.status = done.stdout + done.stderr, done.returncode
        results = re.findall(r"^([A-Z]+): \S+ :: (?:\w+/)?([\w-]+)\.mlir", self.output, re.M)
        return {name: result for result, name in results}

    def whole(self, *arguments, prefix=None, **settings):
        folder = ((prefix or self.prefix) / CONFIG).parent
        return self.lit(folder, "--param", f"suite={self.suite}", *arguments, **settings)

    def expect(self, results, expected):
        self.assertEqual(results, expected, self.output)
        self.assertEqual(self.status, int("FAIL" in expected.values()), self.output)

    def test_as_the_whole_configuration(self):
        self.add_passing_tests()
        self.add_variant("wrong", "powers.mlir", "[1, 2, 4, 8]", "[1, 2, 4, 9]")
        (self.suite / "lit.cfg.py").write_text("raise RuntimeError('It must not be read.')")
        self.expect(self.whole(GANTRY_DEVICE="gpu"), ALL_PASS | {"wrong": "FAIL"})
        self.assertIn("[1, 2, 4, 8]", self.output)
        self.assertEqual(os.listdir((self.prefix / CONFIG).parent), ["lit.cfg.py"])

    def test_loaded_from_another_configuration(self):
        self.add_passing_tests()
        (self.suite / "own.mlir").write_text("// REQUIRES: own\n// RUN: test %own = kept\n")
        (self.suite / "lit.cfg.py").write_text(
            "import lit.formats\n"
            "config.name = 'theirs'\n"
            "config.test_format = lit.formats.ShTest(execute_external=True)\n"
            "config.suffixes = ['.mlir']\n"
            "config.available_features.add('own')\n"
            "config.substitutions += [('%own', 'kept'), ('%mlir_cuda_runtime', '/missing.so')]\n"
            "config.enable_cuda_runner = False\n"
            f"lit_config.load_config(config, {str(self.prefix / CONFIG)!r})\n"
        )
        self.expect(self.lit(self.suite), ALL_PASS | {"own": "PASS"})
        self.assertIn("theirs :: own.mlir", self.output)

    def test_through_a_link_with_other_settings(self):
        self.add_passing_tests()
        (self.suite / "lit.cfg.py").symlink_to(self.prefix / CONFIG)
        (self.suite / "settings.mlir").write_text(
            "// RUN: test %chip,%gpu_compilation_format = gfx1100,llvm\n"
        )
        results = self.lit(
            *(self.suite, "--param", "gpu_compilation_format=llvm"),
            GANTRY_CPU_AMD_CHIP="gfx1100",
            GANTRY_CHECK="on",
        )
        self.expect(results, ALL_PASS | {"settings": "PASS", "unchecked": "UNSUPPORTED"})

    def test_a_checked_run_fails_a_test_whose_output_is_right(self):
        shutil.copy(HERE / "Inputs/overrun.mlir", self.suite)
        self.expect(self.whole(), {"overrun": "PASS"})
        self.expect(self.whole(GANTRY_CHECK="1"), {"overrun": "FAIL"})
        self.assertRegex(self.output, r"gantry: out of bounds: write.*\n.*thread: \[3,0,0\]")

        both = {"GANTRY_CHECK": "1", "GANTRY_COMPAT": "1"}
        self.expect(self.whole(**both), {"overrun": "PASS"})
        self.expect(self.whole(**both, GANTRY_ON_ERROR="exit"), {"overrun": "FAIL"})

    def test_old_run_lines_fail_as_the_manual_says(self):
        old = "cubin-format=%gpu_compilation_format"
        self.add_variant("no-ptx", "powers.mlir", old, "cubin-chip=sm_80")
        sm_80 = "cubin-chip=sm_80 cubin-features=+ptx71"
        self.add_variant("cubin", "powers.mlir", old, f"{sm_80} cubin-format=bin")
        self.add_variant("fatbin", "powers.mlir", old, "cubin-chip=sm_75 cubin-features=+ptx71")
        self.add_variant("sm_90", "powers.mlir", old, "cubin-chip=sm_90 cubin-features=+ptx80")
        self.add_variant("code-object", "squares.mlir", "=format=%rocm_compilation_format", "")
        failing = dict.fromkeys(["no-ptx", "cubin", "code-object"], "FAIL")
        results = self.whole(ROCM_PATH=os.environ["TEST_ROCM_PATH"])
        self.expect(results, failing | {"fatbin": "PASS", "sm_90": "PASS"})
        manual = (SOURCE / "docs/lit-in-ci.md").read_text()
        for message in (
            "PTX version 6.0 does not support target 'sm_80'",
            "the CPU device cannot run a GPU's machine code",
            "the CPU device runs only AMDGPU bitcode",
        ):
            self.assertIn(message, self.output)
            self.assertIn(message, manual)

    def test_with_the_files_of_the_wheel(self):
        prefix = self.scratch / "wheel"
        install(prefix, "runtime", "python")
        (prefix / "lib/libmlir_rocm_runtime.so").unlink()
        shutil.copytree(EXAMPLES, self.suite, dirs_exist_ok=True)
        self.expect(self.whole(prefix=prefix), {"powers": "PASS", "squares": "UNSUPPORTED"})

    def test_misuse_is_explained(self):
        self.whole("--param", "gpu_compilation_format=bin")
        self.assertIn("'bin' is not one of isa, llvm, fatbin", self.output)
        self.lit((self.prefix / CONFIG).parent, "--param", f"suite={self.suite}/missing")
        self.assertIn("missing is not a folder", self.output)
        for parameter in ("suit=tests", "suite="):
            self.lit((self.prefix / CONFIG).parent, "--param", parameter)
            self.assertIn("with --param suite=FOLDER", self.output)
        shutil.copy(self.prefix / CONFIG, self.suite)
        self.lit(self.suite)
        self.assertIn("do not copy it", self.output)
        self.assertNotEqual(self.status, 0)
