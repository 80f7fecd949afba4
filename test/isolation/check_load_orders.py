"""check_load_orders.py BUILD RUNNER LEAKY HOST...: every order and scope, beside another LLVM."""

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
ENVIRONMENT = {**os.environ, "GANTRY_DEVICE": "cpu", "LLVM_DISABLE_SYMBOLIZATION": "1"}


def run(command, text=""):
    return subprocess.run(
        command, input=text, env=ENVIRONMENT, capture_output=True, text=True, timeout=120
    )


def in_host(host, scope, libraries):
    return run([host, scope, f"{build}/share/kernels/kernels.bc", *libraries])


def in_runner(libraries):
    command = [runner, "-entry-point-result=void", "--shared-libs=" + ",".join(libraries)]
    return run(command, "llvm.func @main() { llvm.return }")


def expect(done, output):
    assert (done.returncode, done.stdout, done.stderr) == (0, output, ""), done


def expect_clash(done):
    assert done.returncode < 0 and "registered more than once" in done.stderr, done


orders = list(itertools.permutations(LIBRARIES))
cases = list(itertools.product(hosts, ["local", "global"], orders))
with ThreadPoolExecutor(os.cpu_count()) as pool:
    for done in pool.map(lambda case: in_host(*case), cases):
        expect(done, "42 4200 7 own\n")
    for done in pool.map(in_runner, orders):
        expect(done, "")

for host, scope in itertools.product(hosts, ["local", "global"]):
    expect_clash(in_host(host, scope, [*LIBRARIES, leaky]))
expect_clash(in_runner([*LIBRARIES, leaky]))
print(f"{len(cases) + len(orders)} loads were clean, and the control died in every host")
