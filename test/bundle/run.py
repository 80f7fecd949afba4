#!/usr/bin/env python3
"""Run Gantry's GPU tests, hardware questions and benchmark from this folder."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "test/common"))
from gantry_testing.bundle import nvidia
from gantry_testing.bundle.results import NO_LIBRARY, PASSED
from gantry_testing.bundle.runner import (
    CannotRunError,
    Runner,
    Skip,
    Step,
    Steps,
    argument_parser,
    facts_of,
    main,
)

ROOT = Path(__file__).resolve().parent
PYTHON = [sys.executable, "-B"]
Device = dict[str, str]


def add_library_folders(runner: Runner, *folders: str | Path) -> None:
    path = [runner.environment.get("LD_LIBRARY_PATH"), *map(str, folders)]
    runner.environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, path))


def lit(
    vendor: str, form: str, chip: str, device: Device, scratch: Path, suite: str, **more: int
) -> Step | Skip:
    if form not in device["formats"].split(","):
        return Skip(f"{device['name']} does not take it")
    lowered = ROOT / "lowered" / f"{form}-{chip}"
    if not lowered.is_dir():
        return Skip(f"the bundle has nothing for {device['chip']}")
    params = {"build": ROOT, "llvm": ROOT / "bin", "format": form, "lowered": lowered}
    params |= {"target": vendor, "output": scratch / lowered.name, **more}
    # Each test is listed as it ends, so the one that hangs is the one that is missing.
    options = ["-v", f"-j{min(8, os.cpu_count() or 1)}", ROOT / "test" / suite]
    options += [f"--param={name}={value}" for name, value in params.items()]
    return Step([*PYTHON, "-c", "import lit.main; lit.main.main()", *options])


def gtest(name: str, tests: str = "*") -> list[str | Path]:
    """Each test is named as it starts, so the output ends with the one that hangs."""
    return [ROOT / "libexec" / name, f"--gtest_filter={tests}"]


def python_tests(folder: str, *names: str) -> list[str | Path]:
    return [*PYTHON, ROOT / "test/run.py", ROOT / "test" / folder, *names]


def questions(*command: str | Path) -> Step:
    """The program prints each question, and then its answer indented."""

    def answers(output: str) -> dict[str, str]:
        pairs = re.findall(r"^(\S.*)\n((?: {4}.*\n?)+)", output, re.MULTILINE)
        return {question: " ".join(answer.split()) for question, answer in pairs}

    # hardware-questions itself gives up on a question after 60 s, and goes on to the next.
    return Step(list(command), 120, show="", read=answers)


def benchmark(runner: Runner, *flags: str) -> Step:
    report = runner.scratch / f"benchmark{''.join(flags)}.json"
    command = [ROOT / "libexec/gpu-bench", f"--benchmark_out={report}", *flags]
    if runner.args.quick:
        command += ["--benchmark_min_time=0.001", "--benchmark_repetitions=2"]

    def figures(_: str) -> dict[str, dict[str, float]]:
        runs = json.loads(report.read_text())["benchmarks"]
        medians = [run for run in runs if run.get("aggregate_name") == "median"]
        times = {run["run_name"].removesuffix("/real_time"): run["real_time"] for run in medians}
        return {"median nanoseconds": dict(sorted(times.items()))}

    return Step(command, show="", read=figures)


def sparse_steps(runner: Runner, name: str, library: str, suite: str, *programs: str) -> Steps:
    names = (f"test_sparsifier.Sparsifier.test_{program}" for program in programs)
    sparsifier = ["env", f"TEST_LOWERED={ROOT}/lowered/sparse"]
    sparsifier += python_tests("cuda/sparse", *names)
    steps: Steps = {
        name: Step(gtest("cusparse-test", f"{suite}.*")),
        f"{name} from the sparsifier": Step(sparsifier),
    }
    if runner.args.device == "cpu":  # The CPU device needs no library.
        return steps
    load = [*PYTHON, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library]
    if runner.set_up(f"loading {library}", load, may_fail=True).status == PASSED:
        return steps
    why = f"{library} does not load from the library path or the packages of {sys.executable}"
    return dict.fromkeys(steps, Skip(why, NO_LIBRARY))


def shared_steps(runner: Runner, vendor: str, device: Device, title: str, prefix: str) -> Steps:
    """Returns the steps for the timeline and for two devices. The CPU device is told to be two."""
    env = ["env", f"TEST_VENDOR={vendor}"]
    env += ["GANTRY_CPU_DEVICES=2", *([] if runner.args.quick else ["GANTRY_TEST_FULL=1"])]
    trace = [*env, *python_tests("runtime/trace")]
    devices_test = f"{prefix}devices-test"
    on_two: Steps = {
        f"{title}two devices": Step([*env, *gtest(devices_test, "TwoDevices.*")]),
        f"{title}two devices under load": Step([*env, *gtest(devices_test, "Load.*")], 90),
        f"{title}timeline of two devices": Step([*trace, "test_device.TwoDevices"]),
    }
    if (device["kind"], device["devices"]) == ("gpu", "1"):
        on_two = dict.fromkeys(on_two, Skip("the machine has one GPU"))
    timeline = Step([*trace, "test_device.Operations", "test_device.Errors"])
    return {f"{title}timeline": timeline, **on_two}


def hopper_steps(device: Device, scratch: Path) -> Steps:
    """Code for sm_90a runs on that chip alone."""
    names = sorted(file.stem for file in ROOT.glob("test/cuda/hopper/test_*.py"))
    steps = {
        f"Hopper programs as {form}": lit("cuda", form, "sm_90a", device, scratch, "cuda/hopper")
        for form in ("llvm", "isa")
    }
    steps["Hopper launches and instructions"] = Step(python_tests("cuda/hopper", *names))
    if device["kind"] == "cpu" or device["chip"] == "sm_90":
        return steps
    return dict.fromkeys(steps, Skip(f"it needs sm_90, and {device['name']} is {device['chip']}"))


def counters_step(device: Device) -> Step | Skip:
    if device["kind"] == "cpu" or not shutil.which("ncu"):
        return Skip("it needs a card, and ncu on the path")
    command = python_tests("cpu/profile", "test_beside_ncu.OnACard")
    return Step(command, 90, is_skip=lambda status: status == 77)


def cuda_steps(runner: Runner, device: Device) -> Steps:
    if tuple(map(int, device["driver"].split("."))) < (12, 4):
        runner.environment.setdefault("CUDA_MODULE_LOADING", "EAGER")
    if int(device["chip"].removeprefix("sm_")) < 80 and not runner.args.only:
        raise CannotRunError(
            f"the programs need sm_80 or later, not {device['chip']}; --only runs the rest"
        )
    nvidia.describe_card(runner)
    add_library_folders(runner, *nvidia.library_folders(device["driver"]).values())
    chips = {"llvm": "sm_80", "isa": "sm_80", "bin": f"{device['chip'][:-1]}0", "fatbin": "sm_80"}
    programs = {
        f"programs as {form}": lit("cuda", form, chip, device, runner.scratch, "programs")
        for form, chip in chips.items()
    }
    replay = [*PYTHON, ROOT / "ptx/replay.py", ROOT / "ptx/record"]
    driver = "libcuda.so.1" if runner.args.device == "gpu" else ROOT / "lib/libgantry_cpu.so"
    return {
        **programs,
        "conformance": Step(gtest("conformance-test")),
        "benchmark": benchmark(runner),
        "questions": questions(ROOT / "libexec/hardware-questions"),
        "wrapper": Step(gtest("wrapper-test"), 90),
        **hopper_steps(device, runner.scratch),
        **sparse_steps(runner, "cuSPARSE", "libcusparse.so.12", "Cusparse", "runtime", "codegen"),
        **sparse_steps(runner, "cuSPARSELt", "libcusparseLt.so.0", "CusparseLt", "two_of_four"),
        **shared_steps(runner, "cuda", device, "", ""),
        "PTX beside the CPU device": Step([*replay, driver], 120, show="results compared"),
        "counters beside Nsight Compute": counters_step(device),
        "questions about Python's packages": questions(*PYTHON, ROOT / "questions.py"),
        "benchmark on the null driver": benchmark(runner, "--null-driver"),
    }


def rocm_steps(runner: Runner, device: Device) -> Steps:
    chip = device["chip"]
    if not chip or not (ROOT / "share/kernels" / chip).is_dir():
        return {"HIP": Skip(f"the bundle has nothing for the chip '{chip}'; name it to gpu-bundle")}
    first = [ROOT / "libexec/hip-hardware-questions", "1"]
    more, left_out = {}, {}
    if runner.set_up("HIP's host addresses", first, may_fail=True).output.split()[-1:] == ["no"]:
        more = {"registered_memory_moves": 1}
        why = Skip("registered memory has another here")
        left_out = {"HIP programs that use host addresses": why}
    programs = {
        f"HIP programs as {form}": lit(
            "rocm", form, chip, device, runner.scratch, "programs", **more
        )
        for form in ("llvm", "bin")
    }
    return {
        **programs,
        **left_out,
        "HIP conformance": Step(gtest("hip-conformance-test")),
        "HIP questions": questions(ROOT / "libexec/hip-hardware-questions"),
        "HIP wrapper": Step(gtest("hip-wrapper-test"), 90),
        "AMDGPU instructions": Step(gtest("amdgpu-test")),
        **shared_steps(runner, "rocm", device, "HIP ", "hip-"),
    }


def plan(runner: Runner) -> Steps:
    runner.environment["PYTHONPATH"] = f"{ROOT}/python{os.pathsep}{ROOT}/test/common"
    runner.environment |= {"TEST_BUILD": str(ROOT), "TEST_LLVM": str(ROOT / "bin")}
    theirs = runner.environment.pop("LD_LIBRARY_PATH", "")
    add_library_folders(runner, ROOT / "lib", theirs)
    steps: Steps = {}
    for vendor, steps_for in (("cuda", cuda_steps), ("rocm", rocm_steps)):
        probe = [ROOT / f"libexec/{vendor}-probe"]
        if (found := runner.set_up(f"{vendor} device", probe, may_fail=True)).status == PASSED:
            runner.results.devices[vendor] = facts_of(found.output)
            steps |= steps_for(runner, runner.results.devices[vendor])
    if not steps:
        raise CannotRunError("with no GPU, --device cpu runs what the CPU device takes")
    return steps


main(argument_parser(__doc__, ROOT).parse_args(), plan)
