#!/usr/bin/env python3
"""Installs the wheel in a temporary folder, and runs its tests and benchmark.

Use the Python that has NumPy, and PyTorch or CuPy. Other arguments go to pytest.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
parser.add_argument("--quick", action="store_true", help="run the benchmark only as a check")
args, for_pytest = parser.parse_known_args()
if not importlib.util.find_spec("numpy"):
    sys.exit(f"{sys.executable} has no NumPy")

environment = {name: value for name, value in os.environ.items() if not name.startswith("GANTRY_")}
environment["GANTRY_DEVICE"] = args.device
DESCRIBE = """
import ctypes, gantry, sys
library = ctypes.CDLL(gantry.shared_libs(sys.argv[1])[0])
describe = library[f"gantry{sys.argv[1].title()}Describe"]
describe.restype = ctypes.c_char_p
print(describe().decode(), end="")
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], env=environment, cwd=scratch, **options)


def device_of(vendor):
    text = python("-c", DESCRIBE, vendor, check=True, stdout=subprocess.PIPE, text=True).stdout
    facts = dict(line.split("=", 1) for line in text.splitlines())
    print(f"{vendor}: {facts.get('error') or facts['name']}", flush=True)
    return "error" not in facts


with tempfile.TemporaryDirectory() as scratch:
    site = Path(scratch, "site")
    paths = [site, ROOT / "tools", os.environ.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(str(path) for path in paths if path)
    pip = ["-m", "pip", "install", "-q", "--no-index", "--no-deps", "--root-user-action=ignore"]
    python(*pip, "--target", site, *ROOT.glob("*.whl"), check=True)
    environment["TEST_TARGETS"] = ",".join(filter(device_of, ["cuda", "rocm"]))
    if not environment["TEST_TARGETS"]:
        sys.exit("with no GPU, --device cpu runs what the CPU device takes")
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    pytest = ["-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", ROOT / "tests"]
    failed = python(*pytest, *for_pytest).returncode
    failed |= python(ROOT / "calls.py", *["--quick"] * args.quick).returncode
sys.exit(failed)
