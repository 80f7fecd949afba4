#!/usr/bin/env python3
"""Time checked and profiled runs beside unchecked ones on fibers. See docs/performance.md."""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
import zlib
from array import array
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "test/common"))
from compare import FORMATS, WORKLOADS, flags_for, image_of
from gantry_testing.places import BUILD
from gantry_testing.wrapper import Wrapper

COPIED_BYTES = 1 << 20
MODES = {"plain": {}, "checked": {"GANTRY_CHECK": "1"}, "profiled": {"GANTRY_PROFILE": os.devnull}}


def open_wrapper(build: Path, mode: str) -> Wrapper:
    """Opens the CUDA wrapper. Settings are read once, so this needs a process of its own."""
    os.environ.update(GANTRY_DEVICE="cpu", GANTRY_CPU_EXECUTOR="fibers", **MODES[mode])
    if mode == "profiled":  # It prints its findings at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    return Wrapper("cuda", build)


def measure_copies(build: Path, is_fresh: bool, mode: str) -> tuple[float, int]:
    """Returns the mean CPU time to upload and download, with an allocation each time or once."""
    gpu = open_wrapper(build, mode)
    stream = gpu.StreamCreate()
    sent, received = array("i", range(COPIED_BYTES // 4)), array("b", bytes(COPIED_BYTES))
    rounds = 200
    address = gpu.MemAlloc(COPIED_BYTES, stream, 0)
    start = time.process_time()
    for _ in range(rounds):
        if is_fresh:
            gpu.MemFree(address, stream)
            address = gpu.MemAlloc(COPIED_BYTES, stream, 0)
        gpu.Memcpy(address, sent.buffer_info()[0], COPIED_BYTES, stream)
        gpu.Memcpy(received.buffer_info()[0], address, COPIED_BYTES, stream)
    elapsed = time.process_time() - start
    gpu.MemFree(address, stream)
    return elapsed / rounds, zlib.crc32(received)


def measure(build: Path, index: int, image: bytes, mode: str) -> tuple[float, int]:
    """Returns the mean CPU time of a launch and wait, and a checksum."""
    work = WORKLOADS[index]
    gpu = open_wrapper(build, mode)

    def upload(values: "array[float]") -> int:
        start, count = values.buffer_info()
        address: int = gpu.MemAlloc(4 * count, None, 0)
        gpu.Memcpy(address, start, 4 * count, stream)
        return address

    stream = gpu.StreamCreate()
    results = array("f", bytes(4 * work.sizes[0]))
    pattern = array("f", (i * 389 % 1009 / 1009 for i in range(1009)))
    buffers = [upload(results), upload((pattern * (work.sizes[1] // 1009 + 1))[: work.sizes[1]])]
    kernel = gpu.function(gpu.ModuleLoad(image, len(image)), work.name)
    block = work.blocks[1]
    times = []
    for _ in range(2):
        start = time.process_time()
        gpu.start(kernel, stream, [*buffers, work.n], work.grid(work.n, *block), block)
        gpu.StreamSynchronize(stream)
        times.append(time.process_time() - start)
    gpu.Memcpy(results.buffer_info()[0], buffers[0], 4 * len(results), stream)
    for address in buffers:
        gpu.MemFree(address, stream)
    return statistics.mean(times), zlib.crc32(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--only", default="", help="the workloads with this in their names")
    parser.add_argument("--format", choices=FORMATS, default="bitcode")
    options = parser.parse_args()

    def apart(function: Callable[..., tuple[float, int]], *arguments: Any) -> tuple[float, int]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(function, *arguments).result()

    def compare(name: str, *call: Any) -> None:
        (plain, *others), sums = zip(*(apart(*call, mode) for mode in MODES), strict=True)
        if len(set(sums)) != 1:
            sys.exit(f"{name}: the results differ")
        cells = (f"{each * 1e3:14.2f}{each / plain:7.1f}" for each in others)
        print(f"{name:10}{plain * 1e3:12.2f}{''.join(cells)}")

    print(
        f"{'':10}{'Fibers, ms':>12}{'Checked, ms':>14}{'Ratio':>7}{'Profiled, ms':>14}{'Ratio':>7}"
    )
    for index, work in enumerate(WORKLOADS):
        if options.only in work.name:
            image = image_of(flags_for(work.name, *work.blocks[1], 1), options.format)
            compare(work.name, measure, options.build, index, image)
    for name, is_fresh in (("copy", False), ("copy_new", True)):
        if options.only in name:
            compare(name, measure_copies, options.build, is_fresh)


if __name__ == "__main__":
    main()
