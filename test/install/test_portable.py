"""Makes the wheel and the tarball, and uses them in a bare root that has glibc 2.28.

The root holds glibc, zlib, Python and the run-time libraries of GCC 7, all from conda-forge. It has
no compiler, LLVM or zstd.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from gantry_testing.cases import only_in_full
from gantry_testing.commands import run
from gantry_testing.places import SOURCE
from trees import check_find_package

GLIBC = SOURCE / "build/deps/manylinux/x86_64-conda-linux-gnu/sysroot/lib64"
MAIN_JOB = ["0", "2997", "1498500", "1498500"]
HELPED = ["2.25", "2.25", "1", "3.375"]
PACKAGE_TESTS = ["arguments", "device", "interrupts", "order", "results"]
ENTER = """
root=$1 && shift
mount --rbind /proc "$root/proc" && mount --rbind /dev "$root/dev" && mount --rbind /sys "$root/sys"
exec chroot "$root" /python/bin/env -i PATH=/python/bin GANTRY_DEVICE=cpu "$@"
"""


def fetch(folder, *packages):
    run(
        "micromamba", "create", "-qy", "-c", "conda-forge", "--always-copy", "-p", folder, *packages
    )


def make_root(root):
    for name in ("dev", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copytree(GLIBC, root / "lib64", symlinks=True)
    old = root.parent / "old"
    fetch(old, "--no-deps", "libgcc-ng=7.5", "libstdcxx-ng=7.5", "libzlib=1.2")
    for name in ("libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"):
        shutil.copy(old / "lib" / name, root / "lib64")
    fetch(root / "python", "--relocate-prefix=/python", "python=3.10", "pip", "coreutils")
    # The wheel must not borrow these from Python's folder.
    for name in ("gcc_s", "stdc++", "zstd"):
        for library in root.glob(f"python/lib/lib{name}.*"):
            library.unlink()


@only_in_full
@unittest.skipUnless(shutil.which("micromamba"), "it needs micromamba")
class Portable(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        made = run(SOURCE / "scripts/wheel").split()
        cls.wheel, cls.tarball = (SOURCE / name for name in made)
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name).resolve()
        cls.root = cls.folder / "root"
        make_root(cls.root)

    def inside(self, *command, fails=False):
        enter = ["unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, "sh", self.root]
        return run(*enter, *command, env={"PATH": f"{os.environ['PATH']}:/usr/sbin"}, fails=fails)

    def test_the_root_is_old(self):
        version = self.inside("python", "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))")
        self.assertEqual(version, "glibc 2.28\n")

    def test_the_wheel(self):
        self.assertRegex(self.wheel.name, r"^gantry_mlir-.*-py3-none-manylinux_2_28_x86_64\.whl$")
        self.assertLess(self.wheel.stat().st_size, 100e6)
        download = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:"]
        download += ["--python-version=3.10", "--platform=manylinux2014_x86_64"]
        tools = ["numpy", "ml_dtypes", "pytest", "exceptiongroup", "tomli"]
        run(*download, "--dest", self.root / "wheels", *tools)
        shutil.copy(self.wheel, self.root / "wheels")
        pip = ["python", "-m", "pip", "install", "--no-index", "--find-links=/wheels"]
        self.inside(*pip, "gantry-mlir")
        shutil.copy(SOURCE / "examples/vector_add.mlir", self.root)
        self.assertEqual(self.inside("gantry-run", "vector_add.mlir").split(), MAIN_JOB)
        script = "import gantry; gantry.compile(open('vector_add.mlir').read()).main()"
        self.assertEqual(self.inside("python", "-c", script).split(), MAIN_JOB)
        script = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"
        self.assertEqual(self.inside("gantry-exec", "python", "-c", script), "0\n")

        # The package's own tests, less those that need other programs.
        self.inside(*pip, *tools)
        for folder in ("examples", "test/python", "test/common/gantry_testing"):
            shutil.copytree(SOURCE / folder, self.root / folder)
        tests = [f"test/python/test_{name}.py" for name in PACKAGE_TESTS]
        settings = ["env", "PYTHONPATH=/test/common", "TEST_TARGETS=cuda"]
        self.inside(*settings, "python", "-m", "pytest", "-q", *tests)

    def test_the_tarball(self):
        subprocess.run(["tar", "-C", self.root, "-xf", self.tarball], check=True)
        tree = Path("/", self.tarball.name.removesuffix(".tar.gz"))
        runner, examples = tree / "bin/gantry-run", tree / "share/gantry/examples"
        self.assertEqual(self.inside(runner, examples / "vector_add.mlir").split(), MAIN_JOB)
        self.assertIn("the CPU device", self.inside(tree / "bin/gantry-info"))
        shutil.copy(SOURCE / "test/install/helpers.mlir", self.root)
        for flags in ([], ["--mcpu=x86-64"]):
            self.assertEqual(self.inside(runner, "helpers.mlir", *flags).split(), 2 * HELPED)
        rocm = [runner, examples / "vector_add.mlir", "--target=rocm"]
        self.assertRegex(self.inside(*rocm, fails=True), "install rocm-device-libs, or .*--toolkit")
        self.inside(tree / "bin/gantry-inspect", tree / "lib/libgantry_cpu.so")

        # Its static components link on this newer system too.
        outside = self.root / tree.name
        passed = check_find_package(self.folder / "user", f"-DCMAKE_PREFIX_PATH={outside}")
        self.assertLessEqual({"apfloat-static", "async-static", "engine"}, passed)
        self.assertIn("Apache", (outside / "share/gantry/licenses/LLVM.txt").read_text())
