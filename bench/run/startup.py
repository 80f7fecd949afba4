#!/usr/bin/env python3
"""Time small programs from source to exit: gantry-run beside mlir-opt and mlir-runner."""

import os
import resource
import shlex
import statistics
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "test/common"))
from gantry_testing.commands import run
from gantry_testing.places import SOURCE

ROUNDS = 15


def output_of(command: str) -> str:
    return run("bash", "-eo", "pipefail", "-c", command, cwd=SOURCE)


def cpu_milliseconds(command: str, expected: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if output_of(command) != expected:
        sys.exit(f"wrong output from {command}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def compare(title: str, ours: str, theirs: str) -> None:
    expected = output_of(ours)
    rounds = [[cpu_milliseconds(way, expected) for way in (ours, theirs)] for _ in range(ROUNDS)]
    medians = (f"{statistics.median(times):.0f}" for times in zip(*rounds, strict=True))
    print(f"| {title} | {' | '.join(medians)} |")


def main() -> None:
    os.environ.update(GANTRY_DEVICE="cpu", GANTRY_KERNEL_CACHE_MIB="0")
    libraries = shlex.quote(output_of("build/bin/gantry-info --shared-libs cuda,async").strip())
    runner = "mlir-runner-22 -O2 -entry-point-result=void"
    empty = "<<< 'llvm.func @main() { llvm.return }'"
    example = "examples/vector_add.mlir"
    lower = f"{shlex.quote(sys.executable)} scripts/lower.py --format llvm"
    print("| Program | `gantry-run`, ms | MLIR's tools, ms |\n|---|--:|--:|")
    compare("An empty `main`, lowered", f"build/bin/gantry-run {empty}", f"{runner} {empty}")
    compare(
        f"`{example}`",
        f"build/bin/gantry-run {example}",
        f"{lower} {example} | {runner} --shared-libs={libraries}",
    )


if __name__ == "__main__":
    main()
