"""Binds the C interface of the engine, gantry/engine.h, with ctypes."""

import ctypes
import os
import warnings
import weakref
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from functools import cached_property, partial
from threading import Lock
from typing import Any

from ._cache import dropped_programs
from ._interrupts import on_interrupt
from ._libraries import declare, path_of
from ._relay import Error, errors

_library = ctypes.CDLL(path_of("gantry_mlir_engine"))
_Handler = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)
_create = declare(_library, "gantryProgramCreate", c_void_p, _Handler, c_void_p)
_destroy = declare(_library, "gantryProgramDestroy", None, c_void_p)
_set_option = declare(_library, "gantryProgramSetOption", c_int, c_void_p, c_char_p, c_char_p)
_parse = declare(_library, "gantryProgramParse", c_int, c_void_p, c_char_p, c_size_t, c_char_p)
_get_text = declare(_library, "gantryProgramGetText", c_char_p, c_void_p, c_char_p)
_link = declare(_library, "gantryProgramLink", c_int, c_void_p)
_look_up = declare(_library, "gantryProgramLookUp", c_void_p, c_void_p, c_char_p)
# These get ctypes objects, since declared types would double their cost.
call = _library.gantryProgramCall
call_on_stream = _library.gantryProgramCallOnStream
capture = _library.gantryProgramCapture
on_interrupt(_library, "gantryInterruptCalls")


class CompileError(Error):
    """A program could not be parsed, lowered or linked. The text has MLIR's diagnostics."""


def _destroy_later(handle: c_void_p, handler: object) -> None:
    """The handler is an argument so that it lives as long as the program does."""
    _destroy(handle)


class Engine:
    """One GantryProgram, destroyed with this. Only `look_up` and `target` are thread-safe."""

    def __init__(self, source: bytes, name: str, options: Sequence[tuple[str, str]]) -> None:
        self.is_profiled = "profile" in dict(options)
        self._messages = messages = list[bytes]()
        self._handler = _Handler(lambda text, _: messages.append(text))
        self.handle = c_void_p(_create(self._handler, None))
        self._lock = Lock()
        self._start_errors: tuple[str, ...] = ()
        self._finalizer = weakref.finalize(self, _destroy, self.handle)
        self._finalizer.atexit = False  # At exit a daemon thread may be in the program's code.
        for option, value in options:
            if "\0" in value:
                raise ValueError(f"the option {option} has a null character")
            if _set_option(self.handle, option.encode(), os.fsencode(value)):
                raise ValueError(self._take_messages())
        self._check(not _parse(self.handle, source, len(source), os.fsencode(name)))

    def text(self, kind: str) -> str:
        return os.fsdecode(self._check(_get_text(self.handle, kind.encode())))

    @cached_property
    def target(self) -> str:
        with self._lock:
            return self.text("target")

    def link(self) -> None:
        self._check(not _link(self.handle))

    def look_up(self, name: str, uses_gpu: bool = False) -> c_void_p:
        """The first look-up runs the global constructors. If they fail, so does every later one."""
        with self._lock:
            if self._start_errors:
                raise Error(*self._start_errors)
            if uses_gpu and self._finalizer.detach():
                destroy = partial(_destroy_later, self.handle, self._handler)
                weakref.finalize(self, dropped_programs.append, destroy).atexit = False
            try:
                with errors():
                    address = _look_up(self.handle, name.encode())
            except Error as error:
                self._start_errors = error.messages
                raise
            return c_void_p(self._check(address))

    def _take_messages(self) -> str:
        texts = [text.decode(errors="replace").removeprefix("gantry: ") for text in self._messages]
        self._messages.clear()
        return "".join(texts).rstrip()

    def _check(self, result: Any) -> Any:
        said = self._take_messages()
        if result is None or result is False:
            raise CompileError(said)
        if said:
            warnings.warn(said.removeprefix("warning: "), RuntimeWarning, stacklevel=5)
        return result
