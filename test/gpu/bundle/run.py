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


def probe():
    done = subprocess.run(
        [ROOT / "libexec/cuda-probe"], env=environment, stdout=subprocess.PIPE, text=True
    )
    if done.returncode != 0:
        sys.exit("with no GPU, --device cpu runs what the CPU device takes")
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def lit_step(binary_format, device, scratch):
    """The command, or why there is none."""
    if binary_format not in device["formats"].split(","):
        return f"{device['name']} does not take it"
    chip = f"{device['chip'][:-1]}0" if binary_format == "bin" else "sm_80"
    lowered = ROOT / "lowered" / f"{binary_format}-{chip}"
    if not lowered.is_dir():
        return f"the bundle has nothing for {device['chip']}"
    params = {"build": ROOT, "llvm": ROOT / "bin", "format": binary_format, "lowered": lowered}
    params["output"] = Path(scratch, binary_format)
    return [
        *(sys.executable, "-B", "-c", "import lit.main; lit.main.main()"),
        *("-sv", "--no-progress-bar", f"-j{min(4, os.cpu_count())}", ROOT / "test/gpu/programs"),
        *(f"--param={name}={value}" for name, value in params.items()),
    ]


def outcome_of(step):
    if isinstance(step, str):
        return f"skipped: {step}"
    try:
        status = subprocess.run(step, env=environment, timeout=STEP_SECONDS).returncode
    except subprocess.TimeoutExpired:
        return f"failed: still running after {STEP_SECONDS} s"
    return f"failed: exit status {status}" if status else "passed"


device = probe()
if tuple(map(int, device["driver"].split("."))) < (12, 4):
    environment.setdefault("CUDA_MODULE_LOADING", "EAGER")
if int(device["chip"].removeprefix("sm_")) < 80 and not args.only:
    sys.exit(f"the programs need sm_80 or later, not {device['chip']}; --only runs the other steps")
title = f"{device['name']} ({device['chip']}), driver API {device['driver']}"
bench = [ROOT / "libexec/gpu-bench"]
bench += ["--benchmark_min_time=0.001", "--benchmark_repetitions=2"] if args.quick else []
replay = [sys.executable, "-B", ROOT / "ptx/replay.py", ROOT / "ptx/record"]
driver = "libcuda.so.1" if args.device == "gpu" else ROOT / "lib/libgantry_cpu.so"
with tempfile.TemporaryDirectory() as scratch:
    steps = {
        "conformance": [ROOT / "libexec/conformance-test", "--gtest_brief=1"],
        "wrapper": [ROOT / "libexec/wrapper-test", "--gtest_brief=1"],
        **{
            f"programs as {name}": lit_step(name, device, scratch)
            for name in ("llvm", "isa", "bin", "fatbin")
        },
        "PTX beside the CPU device": [*replay, driver],
        "questions": [ROOT / "libexec/hardware-questions"],
        "benchmark": bench,
        "benchmark on the null driver": [*bench, "--null-driver"],
    }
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
sys.exit(any(outcome.startswith("failed") for outcome in outcomes.values()))
