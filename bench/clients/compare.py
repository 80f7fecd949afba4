"""Time a kernel's load and first launch in a new process, beside Triton's and Numba's simulators.

It needs the Pythons that `scripts/test --full` sets up. See docs/performance.md.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "test/common"))
from gantry_testing.commands import run
from gantry_testing.driver import CudaApi
from gantry_testing.package import stage_package
from gantry_testing.places import BUILD, SOURCE

NAMES = ("add", "softmax", "layer_norm", "product", "attention")
SIMULATORS = {"triton": "TRITON_INTERPRET", "numba": "NUMBA_ENABLE_CUDASIM"}


def milliseconds(*command: str | Path, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Returns the whole time, and the part of it that follows the compiler's own start-up."""
    whole, rest = run(*command, env=env).split()
    return float(whole) * 1e3, float(rest) * 1e3


def compare(client: str, rounds: int) -> None:
    script = [
        SOURCE / f"build/deps/{client}/bin/python",
        SOURCE / f"bench/clients/with_{client}.py",
    ]
    ours = [BUILD / "bin/gantry-exec", *script] if client == "numba" else script
    ratios = []
    print(f"| {client} | Cold, ms | Warm | After start-up | Simulator | Ratios |")
    for name in NAMES:
        cold, _ = milliseconds(*ours, name)
        warm, theirs = (math.inf, math.inf), math.inf
        for _ in range(rounds):
            warm = min(warm, milliseconds(*ours, name))
            theirs = min(theirs, milliseconds(*script, name, env={SIMULATORS[client]: "1"})[0])
        ratios.append([theirs / each for each in warm])
        times = " | ".join(f"{each:.0f}" for each in (cold, *warm, theirs))
        print(f"| {name} | {times} | {ratios[-1][0]:.1f}, {ratios[-1][1]:.1f} |", flush=True)
    whole, rest = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"| Geometric mean | | | | | {whole:.1f}, {rest:.1f} |\n", flush=True)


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
