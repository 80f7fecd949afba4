"""Defines the commands that pip installs. Each execs the program of the same name in bin/."""

import os
import signal
import sys
from typing import NoReturn

from ._libraries import ROOT


def _become(name: str) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(ROOT / "bin" / name, [name, *sys.argv[1:]])


def run() -> NoReturn:
    _become("gantry-run")


def info() -> NoReturn:
    _become("gantry-info")


def inspect() -> NoReturn:
    _become("gantry-inspect")


def execute() -> NoReturn:
    _become("gantry-exec")
