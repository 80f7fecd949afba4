"""Reads the parameters of the kernels in PTX, and converts Python's values to them."""

import ctypes
import numbers
import re
import struct
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _dlpack
from ._device import DeviceArray
from ._launch import HostMemory
from ._types import DLPACK_TYPES, array_at, dtype_named

Kind = Literal["pointer", "integer", "float", "bits", "bytes"]

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.S)
_ENTRY = re.compile(r"\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?[^{;]*\{")
_PARAMETER = re.compile(
    r"\.(?P<letter>[busf])(?P<bits>8|16|32|64|128)\b(?P<rest>.*?)"
    r"(?P<name>[\w$%]+)\s*(?:\[\s*(?P<count>\w+)\s*\])?\s*",
    re.S,
)
_FLOAT_FORMATS = {2: "e", 4: "f", 8: "d"}
_TYPE = re.compile(r"\.(?:[busf]|bf)\d+")


class Parameter(NamedTuple):
    name: str
    # As the PTX has it, such as ".u32".
    type: str
    kind: Kind
    size: int

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def encode(self, value: Any, memory: HostMemory, subject: str) -> bytes:
        if self.kind == "bytes":
            return self._encode_record(value)
        if isinstance(value, np.generic) and value.itemsize != self.size and _is_float(value):
            value = float(value)
        if isinstance(value, np.generic) and _is_float(value):
            self._require("a float", "float", "bits")
            return value.tobytes()
        if isinstance(value, numbers.Integral | np.bool_):
            self._require("an integer", "integer", "float", "bits")
            return (
                self._encode_float(value) if self.kind == "float" else self._encode_integer(value)
            )
        if isinstance(value, float):
            self._require("a float", "float", "bits")
            return self._encode_float(value)
        if value is None or isinstance(value, ctypes.c_void_p) or hasattr(value, "__dlpack__"):
            if self.size != 8 or self.kind == "float":
                raise TypeError(f"it takes a number, not {type(value).__name__}")
            return struct.pack("Q", _address_of(value, memory, subject))
        raise TypeError(f"it takes an array or a number, not {type(value).__name__}")

    def _require(self, given: str, *kinds: Kind) -> None:
        if self.kind not in kinds:
            wanted = {"pointer": "an array", "integer": "an integer"}[self.kind]
            raise TypeError(f"it takes {wanted}, not {given}")

    def _encode_integer(self, value: Any) -> bytes:
        """Compilers declare signed parameters as unsigned, so either range is allowed."""
        bits = 8 * self.size
        if not -(2 ** (bits - 1)) <= int(value) < 2**bits:
            raise OverflowError(f"{value} does not fit in {bits} bits")
        return (int(value) % (1 << bits)).to_bytes(self.size, "little")

    def _encode_float(self, value: Any) -> bytes:
        if self.size not in _FLOAT_FORMATS:
            raise TypeError("it takes an integer, not a float")
        if self.size == 2 and self.kind == "bits":
            raise TypeError("it may be f16 or bf16, so a float needs one of NumPy's types")
        return struct.pack("=" + _FLOAT_FORMATS[self.size], float(value))

    def _encode_record(self, value: Any) -> bytes:
        if not isinstance(value, bytes | np.generic | ctypes.Structure | ctypes.Array):
            raise TypeError(
                f"it takes bytes, a NumPy scalar or a ctypes structure, not {type(value).__name__}"
            )
        data = value.tobytes() if isinstance(value, np.generic) else bytes(value)
        if len(data) != self.size:
            raise ValueError(f"it has {self.size} bytes, not {len(data)}")
        return data


def _is_float(value: np.generic) -> bool:
    return "float" in value.dtype.name


def _address_of(value: Any, memory: HostMemory, subject: str) -> int:
    if value is None or isinstance(value, ctypes.c_void_p):
        return (value and value.value) or 0
    if isinstance(value, np.ndarray):
        return memory.lend_array(value, subject)
    if isinstance(value, DeviceArray):
        return memory.call.use_array(value, is_written=True).address
    view = memory.call.borrow(value)
    if view.memory != _dlpack.CPU:
        return view.address
    dtype = dtype_named(f"uint{min(DLPACK_TYPES[view.dtype][1], 64)}")
    shape, strides = (*view.shape, 1 + (view.dtype == "complex128")), (*view.strides, 8)
    array = array_at(view.address, shape, strides, dtype, view, bool(view.read_only))
    return memory.lend_array(array, subject)


def _kind_of_use(name: str, body: str) -> Kind:
    """LLVM declares every parameter as bits, so the first instruction to use one tells its kind."""
    load = re.search(rf"ld\.param\S*\s+([\w$%]+)\s*,\s*\[\s*{re.escape(name)}\s*\]", body)
    if not load:
        return "bits"
    register = rf"(?<![\w$%]){re.escape(load[1])}(?![\w$])"
    for opcode, operands in re.findall(r"(?<![\w$%.])([a-z][\w.:]*)\s([^;]*);", body[load.end() :]):
        if re.search(rf"\[\s*{register}", operands):
            return "bits" if ".shared" in opcode else "pointer"
        if not re.search(register, operands.partition(",")[2]):
            if re.search(register, operands):
                break  # It is overwritten.
            continue
        if opcode.startswith("cvta"):
            return "pointer"
        last = (_TYPE.findall(opcode) or [".b"])[-1]
        # These have operands of another type than their own.
        if not opcode.startswith(("mov", "slct", "shfl", "call")) and last[1] != "b":
            return "float" if last[1] == "f" else "integer"
    return "bits"


def _parse(declaration: str, body: str) -> Parameter:
    start = re.search(r"\.[busf]\d", declaration)
    found = start and _PARAMETER.fullmatch(declaration, start.start())
    if not found:
        raise ValueError(f"the parameter {declaration.strip()!r} is not supported")
    letter, name, size = found["letter"], found["name"], int(found["bits"]) // 8
    spelling = f".{letter}{found['bits']}"
    if found["count"]:
        count = int(found["count"], 0)
        return Parameter(name, f"{spelling}[{count}]", "bytes", size * count)
    kind: Kind = "float" if letter == "f" else _kind_of_use(name, body)
    if ".ptr" in found["rest"]:
        kind = "pointer"
    elif kind == "bits" and letter != "b" and size < 8:
        kind = "bits" if size == 2 else "integer"  # nvcc declares a half as .u16.
    return Parameter(name, spelling, kind, size)


def kernels_in(text: str) -> dict[str, list[Parameter]]:
    """The text must be PTX that a driver has accepted."""
    code = _NOT_CODE.sub(" ", text)
    entries = list(_ENTRY.finditer(code))
    ends = [entry.start() for entry in entries[1:]] + [len(code)]
    return {
        entry[1]: [
            _parse(each, code[entry.end() : end])
            for each in (entry[2] or "").split(",")
            if each.strip()
        ]
        for entry, end in zip(entries, ends, strict=False)
    }
