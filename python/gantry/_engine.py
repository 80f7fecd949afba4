"""The C interface of the engine, gantry/engine.h."""

import ctypes
import os
import warnings
import weakref
from collections.abc import Iterable
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from ._libraries import declare, path_of
from ._relay import Error

_library = ctypes.CDLL(path_of("gantry_mlir_engine"))
_Handler = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)
_create = declare(_library, "gantryProgramCreate", c_void_p, _Handler, c_void_p)
_destroy = declare(_library, "gantryProgramDestroy", None, c_void_p)
_set_option = declare(_library, "gantryProgramSetOption", c_int, c_void_p, c_char_p, c_char_p)
_parse = declare(_library, "gantryProgramParse", c_int, c_void_p, c_char_p, c_size_t, c_char_p)
_get_text = declare(_library, "gantryProgramGetText", c_char_p, c_void_p, c_char_p)
_look_up = declare(_library, "gantryProgramLookUp", c_void_p, c_void_p, c_char_p)
# These get ctypes objects, since declared types would double their cost.
call = _library.gantryProgramCall
call_on_stream = _library.gantryProgramCallOnStream


class CompileError(Error):
    """A program could not be parsed, lowered or linked. The text has MLIR's diagnostics."""


class Engine:
    """One GantryProgram, destroyed when nothing refers to this. It is not thread-safe."""

    def __init__(self, source: bytes, name: str, options: Iterable[tuple[str, str]]) -> None:
        self._messages = messages = list[bytes]()
        self._handler = _Handler(lambda text, _: messages.append(text))
        self.handle = c_void_p(_create(self._handler, None))
        # At exit a daemon thread may still be in the program's code.
        weakref.finalize(self, _destroy, self.handle).atexit = False
        for option, value in options:
            if "\0" in value:
                raise ValueError(f"the option {option} has a null character")
            if _set_option(self.handle, option.encode(), os.fsencode(value)):
                raise ValueError(self._take_messages())
        self._check(not _parse(self.handle, source, len(source), os.fsencode(name)))

    def text(self, kind: str) -> str:
        return os.fsdecode(self._check(_get_text(self.handle, kind.encode())))

    def look_up(self, name: str) -> c_void_p:
        return c_void_p(self._check(_look_up(self.handle, name.encode())))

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
