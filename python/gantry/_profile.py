"""Asks the CPU device for profiles, and gives it what a module's code does not say."""

import ctypes
import functools
import itertools
import os

from ._libraries import path_of
from ._relay import errors

ProfilePath = str | os.PathLike[str] | None

_source_numbers = itertools.count(1)


@functools.cache
def cpu_device() -> ctypes.CDLL:
    return ctypes.CDLL(path_of("gantry_cpu"))


def whole_path(profile: ProfilePath) -> str | None:
    if profile is None:
        return None
    if not isinstance(profile, str | os.PathLike):
        raise TypeError(f"profile is the path of a file, not {profile!r}")
    if not os.fspath(profile).strip():
        raise ValueError("profile needs the name of a file")
    return os.path.abspath(profile)


def write_profiles() -> None:
    with errors():
        cpu_device().gantryCpuWriteProfiles()


def name_source(text: bytes) -> str:
    """Returns a name under which a page can show MLIR that is in no file."""
    name = f"<source {next(_source_numbers)}>"
    cpu_device().gantryCpuNameSource(name.encode(), text, ctypes.c_uint64(len(text)))
    return name


def with_global(ptx: bytes, name: str, text: str | None) -> bytes:
    """Adds one of the globals of runtime/trace/EngineChecks.h, and keeps the lines' numbers."""
    if not text:
        return ptx
    data = os.fsencode(text)
    values = ",".join(map(str, data))
    return ptx + f"\n.visible .global .b8 {name}[{len(data)}] = {{{values}}};\n".encode()
