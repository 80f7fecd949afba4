"""Compiles kernels to PTX with no comments or debug information, and caches that in the build."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from gantry_testing.commands import run
from gantry_testing.places import BUILD

CACHE = BUILD / "bench/mutation"
_ENTRY = re.compile(r"^(?:\.visible )?\.entry (\w+)\(.*?^\}\n(?=\.[a-z]|\Z)", re.M | re.S)


def cached_output(command: Sequence[str | Path], source: Path) -> str:
    """Returns what a compiler prints. It runs again if it, its flags or the source change."""
    key = f"{command}{Path(command[0]).stat().st_mtime}{source.read_text()}"
    file = CACHE / f"{source.stem}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.txt"
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        file.write_text(run(*command, source))
    return file.read_text()


def bare(ptx: str) -> str:
    """Drops comments, blank lines and debug information, which names this machine's paths."""
    ptx = re.sub(r"//.*|^\s*\.(loc|file)\s.*|^\$L__(tmp|func_\w+?)\d+:", "", ptx, flags=re.M)
    # nvcc puts hashes of the source's path in the names of private variables.
    ptx = re.sub(r"[0-9a-f]{8}(_\d+_[a-z]+_cu_)[0-9a-f]{8}", r"00000000\g<1>00000000", ptx)
    ptx = re.split(r"^\s*\.section\s", ptx, maxsplit=1, flags=re.M)[0]
    return "".join(f"{line.rstrip()}\n" for line in ptx.splitlines() if line.strip())


def only_kernel(ptx: str, name: str) -> str:
    """Drops the module's other kernels."""
    return _ENTRY.sub(lambda entry: entry[0] if entry[1] == name else "", bare(ptx))
