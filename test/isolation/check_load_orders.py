"""check_load_orders.py BUILD RUNNER LEAKY HOST...: every order and scope, beside another LLVM."""

import glob
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

build, runner, leaky, *hosts = sys.argv[1:]
NAMES = ["mlir_cuda_runtime", "mlir_async_runtime", "mlir_c_runner_utils", "gantry_cpu"]
if os.environ.get("GANTRY_TEST_FULL"):
    NAMES.append("mlir_runner_utils")
LIBRARIES = [f"{build}/lib/lib{name}.so" for name in NAMES]
ROCM = f"{build}/lib/libmlir_rocm_runtime.so"
ENVIRONMENT = {**os.environ, "GANTRY_DEVICE": "cpu", "LLVM_DISABLE_SYMBOLIZATION": "1"}


def run(command, text="", **settings):
    return subprocess.run(
        command, input=text, env=ENVIRONMENT | settings, capture_output=True, text=True, timeout=120
    )


def in_host(host, scope, libraries):
    """The first GPU wrapper serves the kernel."""
    first = next(path for path in libraries if path in (LIBRARIES[0], ROCM))
    kernels = "gfx90a/kernels.bc" if first == ROCM else "kernels.bc"
    return run([host, scope, f"{build}/share/kernels/{kernels}", *libraries])


def in_runner(libraries):
    command = [runner, "-entry-point-result=void", "--shared-libs=" + ",".join(libraries)]
    return run(command, "llvm.func @main() { llvm.return }")


def expect(done, output):
    assert (done.returncode, done.stdout, done.stderr) == (0, output, ""), done


def expect_clash(done):
    assert done.returncode < 0 and "registered more than once" in done.stderr, done


orders = list(itertools.permutations([*LIBRARIES, ROCM]))
if not os.environ.get("GANTRY_TEST_FULL"):
    # Every order of the others, with the ROCm wrapper somewhere in it.
    orders = [
        (*order[: index % 5], ROCM, *order[index % 5 :])
        for index, order in enumerate(itertools.permutations(LIBRARIES))
    ]
cases = list(itertools.product(hosts, ["local", "global"], orders))
with ThreadPoolExecutor(os.cpu_count()) as pool:
    for done in pool.map(lambda case: in_host(*case), cases):
        expect(done, "42 4200 7 own\n")
    for done in pool.map(in_runner, orders):
        expect(done, "")

for host, scope in itertools.product(hosts, ["local", "global"]):
    expect_clash(in_host(host, scope, [*LIBRARIES, leaky]))
expect_clash(in_runner([*LIBRARIES, leaky]))


def beside_real_hip(host, scope, folder):
    """HIP brings an LLVM of its own. With no AMD GPU, the kernel then runs on the CPU device."""
    kernels = f"{build}/share/kernels/gfx90a/kernels.bc"
    done = run(
        [host, scope, kernels, ROCM, *LIBRARIES], GANTRY_DEVICE="auto", LD_LIBRARY_PATH=folder
    )
    assert (done.returncode, done.stdout) == (0, "42 4200 7 own\n"), done
    assert "found no device" in done.stderr, done


if not os.path.exists("/dev/kfd"):
    folders = ["", *glob.glob(f"{build}/deps/hip6/lib")]
    for case in itertools.product(hosts, ["local", "global"], folders):
        beside_real_hip(*case)
print(f"{len(cases) + len(orders)} loads were clean, and the control died in every host")
