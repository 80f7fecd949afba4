"""check_full.py BUILD [STEP...]: the slow tests of the Python package. They download and build."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[2]
DEPS = SOURCE / "build/deps"
EXAMPLE = SOURCE / "examples/vector_add.mlir"
MAIN_JOB = "import gantry, pathlib, sys; gantry.compile(pathlib.Path(sys.argv[1])).main()"
SKIPPED = 77

build, *chosen = sys.argv[1:]
build = Path(build).resolve()


def run(*command, **settings):
    subprocess.run(command, check=True, cwd=scratch, env=os.environ | settings)


def run_bundle(python, *arguments, folder=build, **settings):
    script = folder / "gantry-wheel-bundle/run.py"
    run(python, script, "--device=cpu", "--quick", "--deadline=3000", *arguments, **settings)


def new_environment(name, *packages, base=sys.executable):
    run(base, "-m", "venv", name)
    run(scratch / name / "bin/pip", "install", "-q", *packages)
    return scratch / name / "bin"


def main_job(folder):
    for command in ([folder / "gantry-run"], [folder / "python", "-c", MAIN_JOB]):
        environment = {"GANTRY_DEVICE": "cpu"}
        output = subprocess.check_output([*command, EXAMPLE], cwd=scratch, env=environment)
        assert output.split() == b"0 2997 1498500 1498500".split(), output


def mlir19():
    python = DEPS / "mlir19-python/bin/python"
    if not python.exists():
        return print("left out: scripts/setup needs micromamba to fetch MLIR 19's bindings")
    run_bundle(python, "-k", "test_bindings", TEST_PACKAGES="mlir,jaxlib,triton")


def mlir22():
    run_bundle(DEPS / "mlir22-python/bin/python", "-k", "test_bindings", TEST_PACKAGES="mlir")


def archive():
    """In a debug build of Python, which has NumPy and nothing of ours."""
    run(sys.executable, HERE / "pack.py", build, "--archive")
    run("tar", "-xf", build / "gantry-wheel-bundle.tar.xz")
    run_bundle(new_environment("debug", "numpy", base="python3-dbg") / "python", folder=scratch)


def git_url():
    """pip builds the last commit in a folder that it then removes, and caches the wheel."""
    commit = subprocess.check_output(["git", "-C", SOURCE, "rev-parse", "HEAD"], text=True).strip()
    url = f"git+{SOURCE.as_uri()}@{commit}"
    main_job(new_environment("from-git", "--cache-dir", scratch / "cache", url))
    (wheel,) = scratch.glob("cache/wheels/**/gantry-*.whl")
    print(f"{wheel.name}: {wheel.stat().st_size / 2**20:.1f} MiB", flush=True)
    folder = new_environment("from-wheel", f"{wheel}[cuda]", "pytest")
    main_job(folder)
    run(folder / "python", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE.parent)


if not os.environ.get("GANTRY_TEST_FULL"):
    sys.exit(SKIPPED)
steps = {step.__name__: step for step in (mlir19, mlir22, archive, git_url)}
for name in chosen or steps:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        steps[name]()
