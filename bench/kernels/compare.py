#!/usr/bin/env python3
"""Time the CPU device beside PoCL and OpenMP, and check each result. See docs/performance.md."""

import argparse
import ctypes
import functools
import itertools
import mmap
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "test/common"))
from gantry_testing.cpu_device import CpuDevice, Executor
from gantry_testing.driver import CudaApi, Shape, entry_point
from gantry_testing.places import BUILD
from pocl import Pocl

HERE = Path(__file__).resolve().parent
FORMATS = {"bitcode": ["-emit-llvm", "-c"], "PTX": ["-S"]}
Run = Callable[[], None]
clock = time.perf_counter


@dataclass
class Workload:
    name: str
    n: int
    # How many numbers it writes and reads.
    sizes: tuple[int, int]
    # The blocks that each side chooses from, and the grid for each.
    blocks: list[tuple[int, int]]
    grid: Callable[[int, int, int], tuple[int, int]]
    tolerance: float = 1e-5
    has_barriers: bool = True


LINES = [(64, 1), (256, 1), (1024, 1)]
M = 1 << 20
WORKLOADS = [
    Workload("saxpy", 16 * M, (16 * M, 16 * M), LINES, lambda n, x, y: (n // x, 1), 1e-6, False),
    Workload(
        "stencil",
        4096,
        (16 * M, 4098**2),
        [(32, 8), (256, 1), (1024, 1)],
        lambda n, x, y: (n // x, n // y),
        1e-6,
        False,
    ),
    Workload(
        "transpose",
        2048,
        (4 * M, 4 * M),
        [(16, 16), (32, 8), (32, 32)],
        lambda n, x, y: (n // x, n // x),
        0,
    ),
    Workload(
        "matmul",
        512,
        (M // 4, M // 2),
        [(8, 8), (16, 16), (32, 32)],
        lambda n, x, y: (n // x, n // y),
    ),
    Workload(
        "reduction", 16 * M, (8192, 16 * M), [(32, 1), *LINES[:2]], lambda n, x, y: (n // 2048, 1)
    ),
    Workload(
        "histogram", 16 * M, (256, 16 * M), [(128, 1), (256, 1)], lambda n, x, y: (n // 8192, 1), 0
    ),
    Workload(
        "nbody", 4096, (3 * 4096, 4 * 4096), LINES[:2], lambda n, x, y: (n // x, 1), 1e-4, False
    ),
    Workload(
        "stride", 16 * M, (16 * M, 16 * M), LINES, lambda n, x, y: (65536 // x, 1), 1e-6, False
    ),
]


def seconds(run: Run) -> float:
    start = clock()
    run()
    return clock() - start


def floats(count: int) -> Any:
    pages = mmap.mmap(-1, 4 * count, flags=mmap.MAP_PRIVATE)
    return (ctypes.c_float * count).from_buffer(pages)


def image_of(flags: list[str], form: str) -> bytes:
    cuda = ["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-nogpuinc", "-nogpulib"]
    source = ["-include", str(HERE / "as_cuda.inc"), str(HERE / "kernels.cl")]
    return subprocess.check_output(
        ["clang-22", "-O3", "-w", *cuda, *flags, *FORMATS[form], *source, "-o", "-"]
    )


def flags_for(name: str, x: int, y: int, tuned: int, index: str = "int") -> list[str]:
    return [f"-D{name.upper()}", f"-DX={x}", f"-DY={y}", f"-DTUNED={tuned}", f"-DINDEX={index}"]


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        # Threads that spin when idle would slow whoever runs next.
        os.environ["OMP_WAIT_POLICY"] = "passive"
        flags = ["-O3", "-march=native", "-fno-math-errno", "-fopenmp", "-shared", "-fPIC"]
        subprocess.check_call(["gcc", *flags, HERE / "host.c", "-o", scratch / "host.so", "-lm"])
        self.host = ctypes.CDLL(str(scratch / "host.so"))
        library = options.build / "lib/libgantry_cpu.so"
        self.driver, self.device = CudaApi(library), CpuDevice(library)
        self.pocl = Pocl(options.pocl, scratch) if options.pocl else None

    def gantry(
        self, image: bytes, name: str, shapes: tuple[Shape, Shape], arguments: list[Any]
    ) -> Run:
        function = self.driver.function(self.driver.load(image), name)
        return functools.partial(self.driver.run, function, *shapes, arguments)

    def candidates(self, work: Workload, arguments: list[Any]) -> Iterator[tuple[str, str, Run]]:
        """Yields each side's ways to run the workload."""
        source = (HERE / "kernels.cl").read_bytes()
        for (x, y), tuned in itertools.product(work.blocks, (0, 1)):
            label = f"{x}x{y}" + ", tuned" * tuned
            shapes = (*work.grid(work.n, x, y), 1), (x, y, 1)
            for form in self.options.formats if work.has_barriers or not tuned else ():
                image = image_of(flags_for(work.name, x, y, tuned), form)
                yield form, label, self.gantry(image, work.name, shapes, arguments)
            if self.pocl:
                for index in ("int", "long"):
                    flags = flags_for(work.name, x, y, tuned, index)
                    run = self.pocl.prepare(source, flags, work.name, shapes, arguments)
                    yield "PoCL", f"{label}, {index}", run
        if not work.has_barriers:
            yield "OpenMP", "-O3", functools.partial(getattr(self.host, work.name), *arguments)

    def measure(self, work: Workload) -> dict[str, float]:
        """Returns the least time of each side, in its best configuration."""
        out, right, inputs = floats(work.sizes[0]), floats(work.sizes[0]), floats(work.sizes[1])
        self.host.fill(inputs, len(inputs))
        getattr(self.host, work.name)(right, inputs, work.n)

        def checked(side: str, label: str, run: Run) -> float:
            ctypes.memset(out, 0, ctypes.sizeof(out))
            taken = seconds(run)
            if wrong := self.host.countWrong(out, right, len(out), ctypes.c_float(work.tolerance)):
                sys.exit(f"{work.name}, {side}, {label}: {wrong} wrong values")
            return taken

        best: dict[str, tuple[float, str, Run]] = {}
        for side, label, run in self.candidates(work, [out, inputs, ctypes.c_int(work.n)]):
            first = checked(side, label, run)
            taken = seconds(run)
            if side not in best or taken < 2 * best[side][0]:
                taken = min(taken, *(seconds(run) for _ in range(4)))
            if self.options.verbose:
                print(f"  {side:8}{label:26}{taken * 1e3:8.2f} ms, at first {first * 1e3:.0f}")
            if side not in best or taken < best[side][0]:
                best[side] = taken, label, run

        times = {side: taken for side, (taken, _, _) in best.items()}
        for _, (side, (_, _, run)) in itertools.product(range(self.options.rounds), best.items()):
            times[side] = min(times[side], seconds(run))
        self.device.use(Executor.FIBERS)
        times["fibers"] = checked("fibers", *best[self.options.formats[0]][1:])
        self.device.use(Executor.AUTO)
        print(f"{work.name:10}", end="")
        print(
            "; ".join(f"{side} {times[side] * 1e3:.2f} ({best[side][1]})" for side in best), end=""
        )
        print(f"; fibers {times['fibers'] * 1e3:.0f}", flush=True)
        return times

    def compare(self) -> None:
        print("Milliseconds" + (f", beside {self.pocl.name}" if self.pocl else ""))
        times = {
            work.name: self.measure(work) for work in WORKLOADS if self.options.only in work.name
        }
        for peer, form in itertools.product(("PoCL", "OpenMP"), self.options.formats):
            ratios = {name: row[peer] / row[form] for name, row in times.items() if peer in row}
            if ratios:
                each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
                # It is a second form of saxpy, and would count that twice.
                counted = [ratio for name, ratio in ratios.items() if name != "stride"]
                mean = statistics.geometric_mean(counted or ratios.values())
                print(f"Speed from {form} over {peer}'s: {each}; geometric mean {mean:.2f}")

    def loading(self, name: str, block: Shape, form: str) -> None:
        image = image_of(flags_for(name, *block[:2], 1), form)
        arguments = [floats(4096), floats(4096), ctypes.c_int(block[0])]
        loads, compiles = [], []
        self.device.use(Executor.LOOPS)
        for _ in range(5):
            start = clock()
            run = self.gantry(image, name, ((1, 1, 1), block), arguments)
            loads.append(clock() - start)
            compiles.append(seconds(run))
        self.device.use(Executor.AUTO)
        print(
            f"{name} from {form}: loads in {statistics.median(loads) * 1e3:.0f} ms, "
            f"and compiles as loops in {statistics.median(compiles) * 1e3:.0f} ms"
        )

    def overheads(self) -> None:
        for form in self.options.formats:
            self.loading("saxpy", (256, 1, 1), form)
            self.loading("matmul", (16, 16, 1), form)

        module = self.driver.load(image_of(flags_for("empty", 1, 1, 0), self.options.formats[0]))
        calls = [
            entry_point(self.driver.library, name)
            for name in ("cuLaunchKernel", "cuStreamSynchronize")
        ]

        def launches() -> None:
            if self.host.launchAndWait(*calls, self.driver.function(module, "empty"), 1000):
                sys.exit("an empty launch failed")

        each = statistics.median(seconds(launches) for _ in range(101)) * 1e3
        print(f"An empty launch and wait: {each:.2f} microseconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--pocl", type=Path, help="a conda environment with pocl-cpu and ocl-icd")
    parser.add_argument("--only", default="", help="the workloads with this in their names")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--verbose", action="store_true", help="show every configuration")
    parser.add_argument(
        "--busy", action="store_true", help="for a busy machine: one thread each, and CPU time"
    )
    options = parser.parse_args()
    os.environ["GANTRY_KERNEL_CACHE_MIB"] = "0"  # The loads that are timed must compile.
    if options.busy:
        global clock
        clock = time.process_time
        for name in ("GANTRY_THREADS", "POCL_CPU_MAX_CU_COUNT", "OMP_NUM_THREADS"):
            os.environ[name] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        bench.compare()
        if options.only in "overheads":
            bench.overheads()


if __name__ == "__main__":
    main()
