"""Time a kernel's load and first launch in a new process, beside Triton's and Numba's simulators.

It needs the Pythons that `scripts/test --full` sets up. See docs/performance.md.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "test/common"))

from gantry_testing.commands import run
from gantry_testing.driver import CudaApi
from gantry_testing.package import stage_package
from gantry_testing.places import BUILD, SOURCE

NAMES = ("add", "softmax", "layer_norm", "product", "attention")
SIMULATORS = {"triton": "TRITON_INTERPRET", "numba": "NUMBA_ENABLE_CUDASIM"}


def compare(client: str, rounds: int) -> None:
    script: list[str | Path] = [
        SOURCE / f"build/deps/{client}/bin/python",
        HERE / f"with_{client}.py",
    ]
    ours = [BUILD / "bin/gantry-exec", *script] if client == "numba" else script
    ratios = []
    print(f"{client:12}{'cold, ms':>10}{'warm, ms':>10}{'simulator':>11}{'ratio':>8}")
    for name in NAMES:
        cold = float(run(*ours, name))
        warm, theirs = float("inf"), float("inf")
        for _ in range(rounds):
            warm = min(warm, float(run(*ours, name)))
            theirs = min(theirs, float(run(*script, name, env={SIMULATORS[client]: "1"})))
        ratios.append(theirs / warm)
        print(f"{name:12}{cold * 1e3:10.0f}{warm * 1e3:10.0f}{theirs * 1e3:11.0f}{ratios[-1]:8.1f}")
    print(f"The geometric mean is {statistics.geometric_mean(ratios):.1f}.\n", flush=True)


def time_load(path: Path) -> None:
    driver, text = CudaApi(), path.read_text()
    start = time.perf_counter()
    driver.load(text)
    print(time.perf_counter() - start)


def compare_loads(scratch: Path, rounds: int) -> None:
    (ptx,) = scratch.glob("triton/**/product.ptx")
    command = [sys.executable, __file__, f"--load={ptx}"]
    cold = min(float(run(*command, env={"GANTRY_KERNEL_CACHE_MIB": "0"})) for _ in range(rounds))
    warm = min(float(run(*command)) for _ in range(rounds + 1))
    print(f"The product's PTX loads in {cold * 1e3:.0f} ms cold, and {warm * 1e3:.1f} ms warm.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=SIMULATORS)
    parser.add_argument("--load", type=Path, help="only time the load of this PTX")
    options = parser.parse_args()
    if options.load:
        return time_load(options.load)
    with tempfile.TemporaryDirectory() as name:
        scratch = stage_package(Path(name))
        os.environ.update(
            GANTRY_DEVICE="cpu",
            GANTRY_KERNEL_CACHE=name,
            NUMBA_CACHE_DIR=f"{name}/numba",
            PYTHONDONTWRITEBYTECODE="1",
            PYTHONPATH=f"{name}:{SOURCE}/test/cpu/triton",
            TRITON_CACHE_DIR=f"{name}/triton",
            TRITON_DEFAULT_FP_FUSION="1",
        )
        if options.only != "numba":
            compare("triton", options.rounds)
            compare_loads(scratch, options.rounds)
        if options.only != "triton":
            compare("numba", options.rounds)


if __name__ == "__main__":
    main()
