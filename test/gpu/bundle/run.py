#!/usr/bin/env python3
"""Run Gantry's GPU tests, hardware questions and benchmark from this folder."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
STEP_SECONDS = 240

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
parser.add_argument("--quick", action="store_true", help="run the benchmark only as a check")
parser.add_argument(
    "--only", metavar="TEXT", default="", help="run the steps with this in the name"
)
args = parser.parse_args()

environment = {name: value for name, value in os.environ.items() if not name.startswith("GANTRY_")}
environment["GANTRY_DEVICE"] = args.device
environment["PYTHONPATH"] = str(ROOT / "python")
environment["LD_LIBRARY_PATH"] = os.pathsep.join(
    filter(None, [str(ROOT / "lib"), os.environ.get("LD_LIBRARY_PATH")])
)
environment.setdefault("PATH", os.defpath)


def probe(vendor):
    """What the vendor's wrapper would run on, or None."""
    done = subprocess.run(
        [ROOT / f"libexec/{vendor}-probe"], env=environment, capture_output=True, text=True
    )
    if done.returncode != 0:
        print(f"{vendor}: {done.stderr}", end="", flush=True)
        return None
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def lit_step(vendor, binary_format, chip, device, scratch, suite="programs", **more):
    """The command, or why there is none."""
    if binary_format not in device["formats"].split(","):
        return f"{device['name']} does not take it"
    lowered = ROOT / "lowered" / f"{binary_format}-{chip}"
    if not lowered.is_dir():
        return f"the bundle has nothing for {device['chip']}"
    params = {"build": ROOT, "llvm": ROOT / "bin", "format": binary_format, "lowered": lowered}
    params |= {"target": vendor, "output": Path(scratch, lowered.name), **more}
    return [
        *(sys.executable, "-B", "-c", "import lit.main; lit.main.main()"),
        *("-sv", "--no-progress-bar", f"-j{min(4, os.cpu_count())}", ROOT / "test/gpu" / suite),
        *(f"--param={name}={value}" for name, value in params.items()),
    ]


def gtest(name):
    return [ROOT / "libexec" / name, "--gtest_brief=1"]


def sparse_steps(name, library, suite, programs):
    """The CPU device needs no library."""
    load = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library]
    if (
        args.device == "gpu"
        and subprocess.run(load, env=environment, capture_output=True).returncode
    ):
        return {name: f"{library} is not on the library path"}
    sparsifier = [sys.executable, "-B", ROOT / "test/gpu/sparsifier.py", ROOT / "lowered/sparse"]
    sparsifier += [*programs, "--runner", ROOT / "bin/mlir-runner", "--lib", ROOT / "lib"]
    return {
        name: [*gtest("cusparse-test"), f"--gtest_filter={suite}.*"],
        f"{name} from the sparsifier": sparsifier,
    }


def shared_steps(vendor, device, title, prefix):
    """The timeline, and what needs two devices. The CPU device is told to be two."""
    env = ["env", "-C", ROOT / "test/trace", f"TEST_BUILD={ROOT}", f"TEST_VENDOR={vendor}"]
    env += ["GANTRY_CPU_DEVICES=2", *([] if args.quick else ["GANTRY_TEST_FULL=1"])]
    unittest = [*env, sys.executable, "-B", "-m", "unittest", "-q"]
    devices_test = [*env, *gtest(f"{prefix}devices-test")]
    on_two = {
        f"{title}two devices": [*devices_test, "--gtest_filter=TwoDevices.*"],
        f"{title}two devices under load": [*devices_test, "--gtest_filter=Load.*"],
        f"{title}timeline of two devices": [*unittest, "test_device.TwoDevices"],
    }
    if (device["kind"], device["devices"]) == ("gpu", "1"):
        on_two = dict.fromkeys(on_two, "the machine has one GPU")
    return {
        f"{title}timeline": [*unittest, "test_device.Operations", "test_device.Errors"]
    } | on_two


def hopper_steps(device, scratch):
    """Code for sm_90a runs on that chip alone."""
    tests = [sys.executable, "-B", "-m", "unittest", "discover", "-qs", ROOT / "test/gpu/hopper"]
    steps = {
        f"Hopper programs as {name}": lit_step("cuda", name, "sm_90a", device, scratch, "hopper")
        for name in ("llvm", "isa")
    }
    steps["Hopper launches and instructions"] = ["env", f"TEST_BUILD={ROOT}", *tests]
    if device["kind"] == "cpu" or device["chip"] == "sm_90":
        return steps
    return dict.fromkeys(steps, f"it needs sm_90, and {device['name']} is {device['chip']}")


def cuda_steps(device, scratch):
    if tuple(map(int, device["driver"].split("."))) < (12, 4):
        environment.setdefault("CUDA_MODULE_LOADING", "EAGER")
    if int(device["chip"].removeprefix("sm_")) < 80 and not args.only:
        sys.exit(f"the programs need sm_80 or later, not {device['chip']}; --only runs the rest")
    chips = {"llvm": "sm_80", "isa": "sm_80", "bin": f"{device['chip'][:-1]}0", "fatbin": "sm_80"}
    bench = [ROOT / "libexec/gpu-bench"]
    bench += ["--benchmark_min_time=0.001", "--benchmark_repetitions=2"] if args.quick else []
    replay = [sys.executable, "-B", ROOT / "ptx/replay.py", ROOT / "ptx/record"]
    driver = "libcuda.so.1" if args.device == "gpu" else ROOT / "lib/libgantry_cpu.so"
    return {
        "conformance": gtest("conformance-test"),
        "wrapper": gtest("wrapper-test"),
        **{
            f"programs as {name}": lit_step("cuda", name, chip, device, scratch)
            for name, chip in chips.items()
        },
        **hopper_steps(device, scratch),
        "PTX beside the CPU device": [*replay, driver],
        **sparse_steps("cuSPARSE", "libcusparse.so.12", "Cusparse", ["runtime", "codegen"]),
        **sparse_steps("cuSPARSELt", "libcusparseLt.so.0", "CusparseLt", ["two-of-four"]),
        **shared_steps("cuda", device, "", ""),
        "questions": [ROOT / "libexec/hardware-questions"],
        "benchmark": bench,
        "benchmark on the null driver": [*bench, "--null-driver"],
    }


def rocm_steps(device, scratch):
    chip = device["chip"]
    if not chip or not (ROOT / "share/kernels" / chip).is_dir():
        return {"HIP": f"the bundle has nothing for the chip '{chip}'; name it to gpu-bundle"}
    questions = [ROOT / "libexec/hip-hardware-questions"]
    answers = subprocess.run([*questions, "1"], env=environment, capture_output=True, text=True)
    more, left_out = {}, {}
    if answers.stdout.split()[-1:] == ["no"]:
        more = {"registered_memory_moves": 1}
        left_out = {"HIP programs that use host addresses": "registered memory has another here"}
    return {
        **left_out,
        "HIP conformance": gtest("hip-conformance-test"),
        "HIP wrapper": gtest("hip-wrapper-test"),
        "AMDGPU instructions": gtest("amdgpu-test"),
        **{
            f"HIP programs as {name}": lit_step("rocm", name, chip, device, scratch, **more)
            for name in ("llvm", "bin")
        },
        **shared_steps("rocm", device, "HIP ", "hip-"),
        "HIP questions": questions,
    }


def outcome_of(step):
    if isinstance(step, str):
        return f"skipped: {step}"
    try:
        status = subprocess.run(step, env=environment, timeout=STEP_SECONDS).returncode
    except subprocess.TimeoutExpired:
        return f"failed: still running after {STEP_SECONDS} s"
    return f"failed: exit status {status}" if status else "passed"


devices = {vendor: device for vendor in ("cuda", "rocm") if (device := probe(vendor))}
if not devices:
    sys.exit("with no GPU, --device cpu runs what the CPU device takes")
title = " and ".join(
    f"{device['name']} ({device['chip']}), driver API {device['driver']}"
    for device in devices.values()
)
with tempfile.TemporaryDirectory() as scratch:
    steps = {}
    for vendor, device in devices.items():
        steps |= (cuda_steps if vendor == "cuda" else rocm_steps)(device, scratch)
    outcomes = {}
    for name, step in steps.items():
        if args.only in name:
            print(f"== {name}", flush=True)
            outcomes[name] = outcome_of(step)

if not outcomes:
    sys.exit(f"no step has {args.only!r} in its name; the steps are: {', '.join(steps)}")
print(f"== summary for {title}")
for name, outcome in outcomes.items():
    print(f"{name}: {outcome}")
failed = any(outcome.startswith("failed") for outcome in outcomes.values())
sys.exit(failed or "passed" not in outcomes.values())
