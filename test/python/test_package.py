"""The installed files: libraries, commands and types."""

import importlib.metadata
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import gantry
import pytest
from support import EXAMPLE, EXAMPLE_OUTPUT, python

ROOT = Path(gantry.__file__).parent


def command(name, *arguments, status=0):
    """Runs what pip made of the entry point."""
    path = shutil.which(name, path=f"{ROOT.parent}/bin:{sysconfig.get_path('scripts')}")
    done = subprocess.run([path, *arguments], capture_output=True, text=True)
    assert done.returncode == status, done
    return done.stdout + done.stderr


@pytest.mark.parametrize("names", [(), ("cuda", "async"), ("Async_Runtime", " rocm", "async")])
def test_shared_libs_agrees_with_gantry_info(names):
    listed = command("gantry-info", "--shared-libs", ",".join(names) or ",")
    assert gantry.shared_libs(*names) == listed.strip().split(",")
    assert "libmlir_c_runner_utils.so" in listed


def test_shared_libs_refuses():
    with pytest.raises(ValueError, match=r"'metal' is not a library.*cuda, rocm, async"):
        gantry.shared_libs("metal")
    with pytest.raises(ValueError, match="choose one"):
        gantry.shared_libs("cuda", "rocm")
    with pytest.raises(TypeError, match="an argument of its own"):
        gantry.shared_libs(["cuda"])


def test_gantry_run():
    assert command("gantry-run", EXAMPLE) == EXAMPLE_OUTPUT
    assert ".entry" in command("gantry-run", EXAMPLE, "--emit=ptx", "--chip=sm_90")
    assert "private MLIR" in command("gantry-run", EXAMPLE, "--load-pass-plugin=x.so", status=1)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_gantry_run_links(tmp_path):
    command("gantry-run", EXAMPLE, "-o", tmp_path / "add")
    assert subprocess.check_output([tmp_path / "add"], text=True) == EXAMPLE_OUTPUT


def test_nothing_needs_llvm_or_python():
    files = [*ROOT.glob("lib/*.so"), *ROOT.glob("bin/*")]
    assert len(files) > 10
    listing = subprocess.check_output(["ldd", *files], text=True)
    needs = [line.split() for line in listing.splitlines() if "=>" in line]
    foreign = {name.split(".")[0] for name, _, path, *_ in needs if not path.startswith(str(ROOT))}
    assert foreign <= {
        "libc",
        "libm",
        "libstdc++",
        "libgcc_s",
        "libz",
        "libpthread",
        "libdl",
        "librt",
    }
    command("gantry-inspect", *gantry.shared_libs("cuda"))


def test_one_wheel_serves_every_python():
    wheel = importlib.metadata.distribution("gantry-mlir").read_text("WHEEL")
    assert re.search("Tag: py3-none-(many)?linux_", wheel)
    assert (ROOT / "py.typed").exists()


def test_the_licences_are_there():
    metadata = importlib.metadata.metadata("gantry-mlir")
    assert metadata["License-Expression"] == "Apache-2.0 WITH LLVM-exception"
    for name, words in {
        "Gantry": metadata["License-Expression"],
        "Apache-2.0": "END OF TERMS AND CONDITIONS",
        "LLVM": "LLVM Exceptions to the Apache 2.0 License",
        "Boost": "Boost Software License",
        "GCC": "GCC RUNTIME LIBRARY EXCEPTION",
        "GPL-3": "GNU GENERAL PUBLIC LICENSE",
        "Highway": "Google",
        "LZ4": "Yann Collet",
        "NVTX": "NVIDIA CORPORATION",
        "Unicode": "Unicode, Inc. All rights reserved",
        "xxHash": "Redistributions in binary form",
        "Zstandard": "Redistributions in binary form",
    }.items():
        assert words in (ROOT / f"share/gantry/licenses/{name}.txt").read_text("utf-8"), name


@pytest.mark.parametrize("name", ["gantry-exec", "gantry-info", "gantry-inspect", "gantry-run"])
def test_each_command_has_the_version(name):
    version = importlib.metadata.version("gantry-mlir")
    assert command(name, "--version").startswith(f"{name} {version}")


def test_importing_is_light():
    done = python("""
        import gantry, os, sys
        print("numpy" in sys.modules, len(os.listdir("/proc/self/task")),
              "engine" in open("/proc/self/maps").read())
    """)
    assert done.stdout == "False 1 False\n"
    assert all(hasattr(gantry, name) for name in gantry.__all__)


@pytest.mark.skipif(not (ROOT / "../nvidia/cu13/nvvm").exists(), reason="no nvidia-nvvm beside it")
def test_the_cuda_extra_supplies_libdevice(monkeypatch):
    for name in ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"):
        monkeypatch.delenv(name, raising=False)
    flags = ["--print-pipeline", "--chip=sm_80", "--format=isa"]
    assert "nvidia/cu13" in command("gantry-run", EXAMPLE, *flags)
