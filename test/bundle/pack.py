"""Packs the built programs and the lowered tests into <build>/gantry-gpu-bundle.tar.xz."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "common"))
from gantry_testing.commands import run

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent
NAME = "gantry-gpu-bundle"
LIMIT_MIB = 50
# PTX and the fatbin run on any later chip too. A cubin runs only within its major version.
CUDA_TARGETS = [("llvm", "sm_80"), ("isa", "sm_80"), ("fatbin", "sm_80")] + [
    ("bin", chip) for chip in ("sm_80", "sm_90", "sm_100", "sm_120")
]
SAMPLE = re.compile("ahead-of-time|all-reduce.mlir|two-modules.mlir|vecadd")
PROGRAMS = [
    "amdgpu-test",
    "conformance-test",
    "cuda-probe",
    "cusparse-test",
    "devices-test",
    "gpu-bench",
    "hardware-questions",
    "hip-conformance-test",
    "hip-devices-test",
    "hip-hardware-questions",
    "hip-wrapper-test",
    "libgantry_baseline.so",
    "libgantry_null_driver.so",
    "libgantry_nvtx_recorder.so",
    "rocm-probe",
    "wrapper-test",
]
RUN_TIMES = re.compile(r"lib(c|m|stdc\+\+|gcc_s)\.so")

parser = argparse.ArgumentParser(description=__doc__)
for flag in ("--build", "--llvm", "--toolkit", "--rocm"):
    parser.add_argument(flag, type=Path, required=True)
parser.add_argument("--amd-chips", nargs="+", required=True)
parser.add_argument("--sample", action="store_true", help="a few programs, in a plain .tar")
args = parser.parse_args()
sys.path.append(str(args.llvm.parent / "utils/lit"))
from lit.BooleanExpression import BooleanExpression  # noqa: E402

TARGETS = [*CUDA_TARGETS, ("llvm", "gfx90a"), *(("bin", chip) for chip in args.amd_chips)]
root = args.build / NAME


def add_binary(source, target):
    """Copies a binary stripped, with the libraries that it needs beyond the C and C++ run-times."""
    (root / target).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([args.llvm / "llvm-strip", source, "-o", root / target], check=True)
    listing = subprocess.check_output(["ldd", source], text=True)
    for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing):
        if not RUN_TIMES.match(name) and not Path(path).resolve().is_relative_to(
            args.build.resolve()
        ):
            shutil.copy(path, root / "lib" / name)


def lower(test, binary_format, chip):
    vendor, toolkit = ("rocm", args.rocm) if chip.startswith("gfx") else ("cuda", args.toolkit)
    needs = re.findall(r"^// REQUIRES: (.*)", test.read_text(), re.MULTILINE)
    if test.parent.name == "rocm":
        needs.append("rocm")
    features = {vendor, chip, f"format-{binary_format}"}
    features |= {f"mlir-{version}-or-later" for version in (20, 21, 22)}
    if not all(BooleanExpression.evaluate(need, features) for need in needs):
        return
    # The name that lit's %basename_t gives.
    output = root / "lowered" / f"{binary_format}-{chip}" / test.name
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("xb") as file:
        command = [sys.executable, "-S", TESTS / "programs/cached_lower.py", args.build / "lowered"]
        command += [test, "--format", binary_format]
        command += ["--target", vendor, "--chip", chip, "--toolkit", toolkit]
        command += ["--mlir-opt", args.llvm / "mlir-opt"]
        subprocess.run(command, stdout=file, check=True)
    if "%{link}" in test.read_text():
        link = [
            TESTS / "programs/link",
            args.llvm,
            args.build / "lib",
            vendor,
            f"{output}.exe",
        ]
        subprocess.run(link, input=output.read_bytes(), check=True)


def add_hopper_tests():
    """Copies the Hopper tests, and returns the programs that are to be lowered."""
    tests, folder = TESTS / "cuda/hopper", root / "test/cuda/hopper"
    folder.mkdir(parents=True)
    programs = [tests / "clusters.mlir"] if args.sample else list(tests.glob("*.mlir"))
    suites = ["launches"] if args.sample else ["copies", "launches", "maps", "products"]
    for name in ["lit.local.cfg", "fixture.py", *(f"test_{suite}.py" for suite in suites)]:
        shutil.copy(tests / name, folder)
    for program in programs:
        shutil.copy(program, folder)
    return programs


def run_tests(folder, *names, **settings):
    places = {"TEST_BUILD": args.build, "TEST_LLVM": args.llvm, "TEST_TOOLKIT": args.toolkit}
    command = [sys.executable, TESTS / "run.py", folder, *names]
    run(*command, env=places | settings)


def record_ptx():
    """Has the PTX tests write down their programs, and what the CPU device made of them."""
    tests, folder = TESTS / "cpu/compiler/ptx", root / "ptx"
    folder.mkdir()
    for name in ("formats.py", "replay.py"):
        shutil.copy(tests / name, folder)
    suites = ["cuda", "floats", "integers", "language", "libdevice", "matrices", "round_trip"]
    suites = ["cuda"] if args.sample else [*suites, "blackwell", "tensor_cores", "video"]
    names = [f"test_{name}" for name in suites]
    run_tests(tests, *names, TEST_RECORD=folder / "record", GANTRY_TEST_FULL="")


def lower_sparse():
    """Lowers the sparsifier's programs for cuSPARSE, and records what its CPU code prints."""
    tests, folder = TESTS / "cuda/sparse", root / "test/cuda/sparse"
    folder.mkdir(parents=True)
    shutil.copy(tests / "test_sparsifier.py", folder)
    settings = {"GANTRY_DEVICE": "cpu", "GANTRY_TEST_FULL": "" if args.sample else "1"}
    run_tests(tests, "test_sparsifier", TEST_LOWERED=root / "lowered/sparse", **settings)


shutil.rmtree(root, ignore_errors=True)
skip = shutil.ignore_patterns("__pycache__", "CMakeLists.txt", "cpu-device", "link", "*_lower.py")
shutil.copytree(TESTS / "programs", root / "test/programs", ignore=skip)
(root / "test/cpu/profile").mkdir(parents=True)
for name in ("samples.py", "test_beside_ncu.py"):
    shutil.copy(TESTS / "cpu/profile" / name, root / "test/cpu/profile")
shutil.copytree(args.build / "share/kernels", root / "share/kernels")
shutil.copytree(args.llvm.parent / "utils/lit/lit", root / "python/lit", ignore=skip)
shutil.copy(TESTS / "lit.cfg.py", root / "test")
shutil.copy(HERE / "run.py", root)
shutil.copy(HERE / "questions.py", root)
shutil.copy(TESTS / "run.py", root / "test")
shutil.copytree(TESTS / "common/gantry_testing", root / "test/common/gantry_testing", ignore=skip)
(root / "test/runtime/trace").mkdir(parents=True)
for name in ("fixture.py", "programs.py", "test_device.py"):
    shutil.copy(TESTS / "runtime/trace" / name, root / "test/runtime/trace")

for library in [*args.build.glob("lib/libmlir_*.so"), args.build / "lib/libgantry_cpu.so"]:
    add_binary(library, f"lib/{library.name}")
for program in PROGRAMS:
    add_binary(args.build / "libexec" / program, f"libexec/{program}")
add_binary(args.build / "libexec/static-mlir-runner", "bin/mlir-runner")
add_binary(args.llvm / "FileCheck", "bin/FileCheck")

for test in root.glob("test/programs/*/*.mlir"):
    if args.sample and not SAMPLE.search(test.name):
        test.unlink()
tests = [
    TESTS / "programs" / test.relative_to(root / "test/programs")
    for test in root.glob("test/programs/*/*.mlir")
]
with ThreadPoolExecutor(os.cpu_count()) as pool:
    jobs = [pool.submit(record_ptx), pool.submit(lower_sparse)]
    for program in add_hopper_tests():
        jobs += [pool.submit(lower, program, name, "sm_90a") for name in ("llvm", "isa")]
    for job in jobs + [pool.submit(lower, test, *target) for test in tests for target in TARGETS]:
        job.result()

archive = args.build / (f"{NAME}-sample.tar" if args.sample else f"{NAME}.tar.xz")
tar = ["tar", "-C", args.build, "--owner=0", "--group=0"]
tar += [] if args.sample else ["-I", "xz -T0 --x86 --lzma2=preset=1"]
subprocess.run([*tar, "-cf", archive, NAME], check=True)
shutil.rmtree(root)
size = archive.stat().st_size / 2**20
print(f"{archive}: {size:.1f} MiB")
if size >= LIMIT_MIB and not args.sample:
    sys.exit(f"the bundle must stay under {LIMIT_MIB} MiB")
