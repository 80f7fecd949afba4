"""Runs programs of other compilers under gantry-exec."""

import unittest
from pathlib import Path

from gantry_testing.commands import run
from gantry_testing.places import BUILD, SOURCE

CLIENTS = Path(__file__).with_name("clients")
EXEC = BUILD / "bin/gantry-exec"
NUMBA, TRITON = (SOURCE / f"build/deps/{name}/bin/python" for name in ("numba", "triton"))


class Clients(unittest.TestCase):
    def test_both_of_numbas_compilers(self):
        script = CLIENTS / "with_numba.py"
        lines = enumerate(script.read_text().splitlines(), 1)
        (number,) = (n for n, line in lines if "names this line" in line)
        for name in ("numba", "numba_cuda_mlir"):
            with self.subTest(name):
                self.assertEqual(run(EXEC, NUMBA, script, name), "passed\n")
                self.assertEqual(run(EXEC, "--check", NUMBA, script, name), "passed\n")
                report = run(EXEC, "--check", NUMBA, script, name, "overrun", fails=True)
                self.assertIn(f"with_numba.py:{number}: out of bounds: write", report)

    def test_the_example(self):
        example = SOURCE / "examples/other-compilers/numba_reverse.py"
        self.assertEqual(run(EXEC, "--check", NUMBA, example), "[63 62 61 60]\n")

    def test_cuda_python(self):
        self.assertEqual(run(EXEC, NUMBA, CLIENTS / "with_cuda_python.py"), "passed\n")

    def test_tritons_own_launcher(self):
        self.assertEqual(run(EXEC, "--chip=sm_90", TRITON, CLIENTS / "with_triton.py"), "passed\n")
