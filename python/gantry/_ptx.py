"""Loads PTX as a module whose kernels launch as `module.name[grid, block](arguments)`."""

import functools
import operator
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ._launch import Dim3, HostMemory, LoadedModule, Shape
from ._parameters import Parameter, kernels_in
from ._profile import ProfilePath, whole_path

_MOST_BYTES = 256 << 20
_BINARIES = {b"\x7fELF": "a cubin", b"P\xedU\xba": "a fatbin", b"BC\xc0\xde": "LLVM bitcode"}


def _dim3(value: Any, what: str, least: int) -> Dim3:
    try:
        sizes = [*map(operator.index, value if isinstance(value, tuple | list) else [value])]
    except TypeError:
        raise TypeError(f"the {what} is an integer or a tuple of them, not {value!r}") from None
    if not 1 <= len(sizes) <= 3 or not all(least <= size < 2**32 for size in sizes):
        raise ValueError(
            f"the {what} must be 1 to 3 sizes from {least} to 2**32 - 1, not {value!r}"
        )
    x, y, z, *_ = *sizes, 1, 1
    return x, y, z


class Kernel:
    """Index it with a grid, a block and, if it has any, the bytes of dynamic shared memory."""

    def __init__(self, module: LoadedModule, name: str, parameters: list[Parameter]) -> None:
        self.__name__, self._module, self._parameters = name, module, parameters
        self._handle = module.find(name)
        self._signature = f"{name}({', '.join(map(str, parameters))})"

    def __repr__(self) -> str:
        return f"<gantry.Kernel {self._signature}>"

    def __call__(self, *arguments: Any) -> None:
        raise TypeError(f"a launch needs a shape: {self.__name__}[grid, block](...)")

    def __getitem__(self, shape: tuple[Any, ...]) -> Callable[..., None]:
        if not isinstance(shape, tuple) or len(shape) not in (2, 3):
            raise TypeError("a launch's shape is [grid, block] or [grid, block, shared_bytes]")
        shared_bytes = operator.index(shape[2]) if len(shape) == 3 else 0
        if not 0 <= shared_bytes < 2**31:
            raise ValueError(f"a block cannot have {shared_bytes} bytes of shared memory")
        grid, block = _dim3(shape[0], "grid", 0), _dim3(shape[1], "block", 1)
        return functools.partial(self._launch, Shape(grid, block, shared_bytes))

    def _launch(
        self, shape: Shape, *arguments: Any, cluster: Any = None, cooperative: bool = False
    ) -> None:
        if len(arguments) != len(self._parameters):
            raise TypeError(
                f"{self._signature} takes {len(self._parameters)} arguments, not {len(arguments)}"
            )
        clusters = None if cluster is None else _dim3(cluster, "cluster", 1)
        shape = shape._replace(cluster=clusters, is_cooperative=cooperative)
        self._module.launch(self._handle, shape, functools.partial(self._encode, arguments))

    def _encode(self, arguments: tuple[Any, ...], memory: HostMemory) -> list[bytes]:
        cells: list[bytes] = []
        for parameter, value in zip(self._parameters, arguments, strict=True):
            subject = f"argument {len(cells) + 1} of {self.__name__}()"
            try:
                cells.append(parameter.encode(value, memory, subject))
            except (TypeError, ValueError, OverflowError) as error:
                raise type(error)(f"{subject}, for {parameter}: {error}") from None
        return cells


class Module:
    """Loaded PTX. Its kernels are its attributes and, by name, its items."""

    def __init__(self, text: bytes, check: bool, profile: str | None) -> None:
        module = LoadedModule(text, check, profile)
        self._kernels = {
            name: Kernel(module, name, parameters)
            for name, parameters in kernels_in(text.decode("latin-1")).items()
        }

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            raise KeyError(f"the module has no kernel {name!r}; it has {list(self)}")
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        if name == "_kernels":  # It is being copied, or has failed to load.
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return f"<gantry.Module {list(self)}>"


def load(
    source: str | bytes | os.PathLike[str], *, check: bool = False, profile: ProfilePath = None
) -> Module:
    """Loads PTX on the device that is there. A str of one line with no `.version` is a path."""
    name = "the source"
    is_path = isinstance(source, str) and not re.search(r"\n|\.version\s", source)
    if isinstance(source, os.PathLike) or (isinstance(source, str) and is_path):
        name = os.fspath(source)
        with Path(source).open("rb") as file:
            source = file.read(_MOST_BYTES + 1)
    if not isinstance(source, str | bytes):
        raise TypeError(f"the source must be a str, bytes or a Path, not {type(source).__name__}")
    text = (source.encode() if isinstance(source, str) else source).removeprefix(b"\xef\xbb\xbf")
    text = text.rstrip(b"\0")
    if len(text) > _MOST_BYTES:
        raise ValueError(f"{name} has over {_MOST_BYTES >> 20} MiB, which is the limit")
    if text[:4] in _BINARIES:
        raise ValueError(f"{name} is {_BINARIES[text[:4]]}, and gantry.load takes PTX")
    if b"\0" in text:
        raise ValueError(f"{name} has zero bytes, as UTF-16 does; save the PTX as UTF-8")
    if not re.search(rb"\.version\s", text):
        raise ValueError(f"{name} has no .version, so it is not PTX; gantry.compile takes MLIR")
    return Module(b"\n".join(text.splitlines()), check, whole_path(profile))
