"""Defines gantry.compile, the Program that it returns, and that program's Functions."""

import ctypes
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Literal, Protocol

from . import _engine
from ._arguments import CELL, cell_count, encoder_for
from ._cache import destroy_dropped_programs
from ._call import Call
from ._device import Wrapper, handle_of, open_wrapper
from ._libraries import path_of
from ._overlaps import Overlaps
from ._profile import ProfilePath, name_source, whole_path, write_profiles
from ._relay import Error, errors, unwatch, watch
from ._results import Layout, Reader
from ._types import Type
from ._vendors import Target

_REFUSALS = (TypeError, ValueError, OverflowError)
# One line with no comment in it, which MLIR text never is with this ending.
_FILE_NAME = re.compile(r"(?!.*//).*\.mlir(bc)?", re.IGNORECASE)


class _Module(Protocol):
    """A module or an operation of MLIR's Python bindings, under whatever name they are packaged."""

    @property
    def operation(self) -> Any: ...


class Function:
    """One of a program's public functions. It keeps the program alive."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[Type],
        results: Sequence[Type],
        uncapturable: str | None,
        engine: _engine.Engine,
        wrapper: Wrapper | None,
    ) -> None:
        self.__name__ = name
        self._types, self._engine, self._wrapper = arguments, engine, wrapper
        for of in (*arguments, *results):
            if not of.dtypes:
                raise TypeError(f"{name}() cannot be called from Python: it has the type {of.type}")
            if "freed" in of.uses:
                raise TypeError(f"{name}() cannot be called from Python: it frees an argument")
        # The first operation of the host code that does more than compute scalars and queue work.
        self._uncapturable = uncapturable
        self._overlaps = Overlaps(arguments)
        self._encoders = [encoder_for(of, not uncapturable) for of in arguments]
        self._count = ctypes.c_size_t(sum(map(cell_count, arguments)))
        self._results = Layout(results) if results else None
        self._address: ctypes.c_void_p | None = None
        inputs, outputs = (", ".join(of.type for of in types) for types in (arguments, results))
        self._signature = f"{name}({inputs})" + (f" -> ({outputs})" if results else "")

    def __repr__(self) -> str:
        return f"<gantry.Function {self._signature}>"

    def __call__(self, *arguments: Any, stream: Any = None) -> Any:
        """Returns None, the result or a tuple of them. With a `stream`, GPU work goes on that."""
        call = Call()
        wrapper = call.wrapper = self._wrapper
        result, has_begun = None, False
        found: list[str] = []
        watch(found)
        try:
            if stream is not None:
                if not wrapper:
                    # It has no GPU code, but the stream may still be writing its arguments.
                    wrapper = open_wrapper(path_of(f"mlir_{self._engine.target}_runtime"))
                    call.waits_before = True
                call.use_stream(wrapper, handle_of(stream))
            has_arguments = arguments or self._types
            cells = self._encode(arguments, call) if has_arguments and not found else b""
            if wrapper and not found:
                call.settle_device(wrapper)
                if call.capture:
                    self._check_capture(call)
            if self._address is None and not found:
                self._address = self._engine.look_up(self.__name__, uses_gpu=bool(self._wrapper))
            if wrapper and not found:
                has_begun = True
                call.begin(wrapper)
            program, room = self._engine.handle, self._results and self._results.room()
            if found:
                stopped = True
            elif stream is None:
                stopped = _engine.call(program, self._address, cells, self._count, room)
            else:
                stopped = (_engine.capture if call.capture else _engine.call_on_stream)(
                    program, self._address, cells, self._count, room, ctypes.c_void_p(call.stream)
                )
            if self._results and not stopped:
                result = self._results.read(room, Reader(call, arguments))
        except MemoryError:
            if not found:  # Otherwise that has the cause.
                raise
        finally:
            try:
                if wrapper and has_begun:
                    call.end(wrapper, found)
            finally:  # Ctrl-C may have ended a wait.
                if wrapper and call.move:
                    call.leave_device(wrapper, *call.move)
                unwatch(found)
        if found or stopped:
            raise Error(*found or [f"{self.__name__}() stopped at an error"])
        if self._engine.is_profiled:
            write_profiles()
        return result

    def _check_capture(self, call: Call) -> None:
        cause = call.uncapturable
        if self._uncapturable:
            cause = f"its host code has '{self._uncapturable}', which a replay would not repeat"
        if cause:
            raise Error(f"{self.__name__}() cannot be captured into a graph: {cause}")

    def _encode(self, arguments: tuple[Any, ...], call: Call) -> bytes:
        if len(arguments) != len(self._encoders):
            raise TypeError(
                f"{self._signature} takes {len(self._encoders)} arguments, not {len(arguments)}"
            )
        cells, position = b"", 0
        try:
            for encode in self._encoders:
                cells += encode(arguments[position], call)
                position += 1
        except _REFUSALS as error:
            kind = next(kind for kind in _REFUSALS if isinstance(error, kind))
            subject = f"argument {position + 1} of {self.__name__}()"
            raise kind(f"{subject}, for {self._types[position].type}: {error}") from None
        if (may_overlap := self._overlaps.may_overlap) and may_overlap(cells):
            return self._encode_copies(arguments, cells, call)
        return cells

    def _encode_copies(self, arguments: tuple[Any, ...], cells: bytes, call: Call) -> bytes:
        """Replaces by copies the arguments that share memory with others and must not."""
        for position, view in self._overlaps.to_copy(arguments, cells).items():
            call.wait_for_stream()  # It may be writing pinned memory.
            copy = self._overlaps.copy(position, view)
            call.held += (copy,)
            own = self._encoders[position](copy, call)
            start = CELL * self._overlaps.first_cells[position]
            cells = cells[:start] + own + cells[start + len(own) :]
        return cells


class Program:
    """Compiled code. Its public functions are its attributes and, by name, its items."""

    def __init__(self, engine: _engine.Engine) -> None:
        self._engine = engine
        self._signatures = {row["name"]: row for row in json.loads(engine.text("signatures"))}
        path = engine.text("wrapper")
        self._wrapper = open_wrapper(path) if path else None
        self._lock = Lock()
        self._functions: dict[str, Function] = {}
        if not self._signatures:
            return
        engine.link()
        if self._can_start_now():  # Then the errors of loading its kernels come now.
            engine.look_up(next(iter(self._signatures)), uses_gpu=bool(self._wrapper))

    def _can_start_now(self) -> bool:
        """Whether the global constructors can run without opening a device that no call uses."""
        if not self._wrapper:
            return True
        has_kernels = "mgpuModuleLoad" in self._engine.text("imports")
        return has_kernels and self._wrapper.device_of(None) >= 0

    def __getitem__(self, name: str) -> Function:
        if name not in self._signatures:
            raise KeyError(f"the program has no public function {name!r}; it has {list(self)}")
        with self._lock:
            if name not in self._functions:
                row = self._signatures[name]
                arguments, results = (
                    [Type(**of) for of in row[k]] for k in ("arguments", "results")
                )
                self._functions[name] = Function(
                    name, arguments, results, row.get("uncapturable"), self._engine, self._wrapper
                )
            return self._functions[name]

    def __getattr__(self, name: str) -> Function:
        if "_signatures" not in vars(self):  # As when `copy` looks at an empty object.
            raise AttributeError(name)
        try:
            function = vars(self)[name] = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(self._signatures)

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *self}

    def __repr__(self) -> str:
        return f"<gantry.Program with {', '.join(self) or 'no public function'}>"


def compile(
    source: str | bytes | os.PathLike[str] | _Module,
    *,
    target: Target | None = None,
    chip: str | None = None,
    features: str | None = None,
    format: Literal["llvm", "isa", "bin", "fatbin"] | None = None,
    toolkit: str | os.PathLike[str] | None = None,
    opt_level: int = 2,
    line_tables: bool = False,
    check: bool = False,
    profile: ProfilePath = None,
    pass_pipeline: str | None = None,
    shared_libs: Iterable[str | os.PathLike[str]] = (),
) -> Program:
    """Lowers MLIR text, bytecode, a file or a module object for the device that is there.

    A file is named by a Path. The options are gantry-run's flags of the same names.
    """
    if isinstance(source, os.PathLike):
        name, data = os.fspath(source), Path(source).read_bytes()
    elif isinstance(source, str | bytes):
        name, data = "<source>", source.encode() if isinstance(source, str) else source
    elif hasattr(getattr(source, "operation", None), "get_asm"):
        # The bindings have an MLIR of their own. The generic form changes least between versions.
        text = source.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
        name, data = "<module>", text.encode()
    else:
        kind = type(source).__name__
        raise TypeError(f"the source must be an MLIR module, a str, bytes or a Path, not {kind}")
    if isinstance(source, str) and _FILE_NAME.fullmatch(source):
        raise ValueError(f"a str is MLIR text; to compile a file, pass Path({source!r})")
    if isinstance(shared_libs, str | os.PathLike):
        raise TypeError("shared_libs must be a list of paths")
    if profile is not None and isinstance(source, str | bytes):
        name = name_source(data)
    options = [
        ("callable", 1),
        ("target", target),
        ("chip", chip),
        ("features", features),
        ("format", format),
        ("toolkit", None if toolkit is None else os.fspath(toolkit)),
        ("opt-level", opt_level),
        ("line-tables", int(line_tables)),
        ("check", int(check)),
        ("profile", whole_path(profile)),
        ("pass-pipeline", pass_pipeline),
        *(("shared-libs", os.fspath(path)) for path in shared_libs),
    ]
    given = [(option, str(value)) for option, value in options if value is not None]
    destroy_dropped_programs()
    with errors():
        return Program(_engine.Engine(data, name, given))
