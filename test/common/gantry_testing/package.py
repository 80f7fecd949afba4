"""Makes the Python package importable from a build, in an environment that has no wheel of it."""

import shutil
from pathlib import Path

from .places import BUILD, SOURCE


def stage_package(folder: Path) -> Path:
    """Puts the package in `folder`, and returns that folder, which goes on Python's path."""
    for name in ("gantry", "pytest_gantry"):
        shutil.copytree(SOURCE / "python" / name, folder / name)
    (folder / "gantry/lib").symlink_to(BUILD / "lib")
    return folder
