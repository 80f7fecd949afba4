"""Runs launches in a child process, since the device reads its seed once and a mutant may crash."""

import multiprocessing
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from launch import Outcome, launch
from subject import Subject


def _configure(seed: int | None) -> None:
    # With one thread, the order of blocks is repeatable.
    os.environ.update(GANTRY_CHECK="1", GANTRY_THREADS="1")
    os.environ.pop("GANTRY_CPU_SEED", None)
    if seed is not None:
        os.environ["GANTRY_CPU_SEED"] = str(seed)


def outcomes(launches: Iterable[tuple[Subject, str]], seed: int | None) -> Iterator[Outcome]:
    """Runs the launches one at a time. With no seed, they get the default schedule."""

    def start() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _configure, (seed,))

    pool = start()
    try:
        for subject, ptx in launches:
            try:
                yield pool.submit(launch, subject, ptx).result()
            except BrokenProcessPool:
                pool = start()
                yield Outcome("crash")
    finally:
        pool.shutdown()
