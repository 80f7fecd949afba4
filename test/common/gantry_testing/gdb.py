"""Runs a command under gdb."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from .places import SOURCE


def debug(
    commands: Iterable[str],
    *command: str | Path,
    script: bool = True,
    env: Mapping[str, str] | None = None,
) -> str:
    """Gives gdb the commands, after Gantry's script, and returns all that is printed."""
    options = ["-iex", "set debuginfod enabled off", "-iex", "set print thread-events off"]
    if script:
        options += ["-x", str(SOURCE / "tools/gdb/gantry.py")]
    for each in commands:
        options += ["-ex", each]
    return subprocess.run(
        ["gdb", "-nx", "-q", "-batch", *options, "--args", *map(str, command)],
        env={**os.environ, **(env or {})},
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=300,
    ).stdout
