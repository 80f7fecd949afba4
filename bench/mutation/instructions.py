"""Finds the instructions of a kernel in the text of its PTX."""

import re
from dataclasses import dataclass

_INSTRUCTION = re.compile(
    r"(?:^|(?<=[;{]))[ \t]*(?P<whole>(?P<guard>@!?%?\w+\s+)?"
    r"(?P<opcode>[a-z][\w.:]*\w)(?P<operands>\s[^;]*)?;)",
    re.M,
)


@dataclass(frozen=True)
class Instruction:
    # These are offsets in the module's text.
    start: int
    end: int
    # This is empty, or a predicate with a space after it, such as "@!%p1 ".
    guard: str
    opcode: str
    operands: tuple[str, ...]

    def text(self, opcode: str | None = None, operands: tuple[str, ...] | None = None) -> str:
        """Returns the instruction, with another opcode or other operands if they are given."""
        listed = ", ".join(operands or self.operands)
        return f"{self.guard}{opcode or self.opcode} {listed}".rstrip() + ";"


def instructions_of(ptx: str) -> list[Instruction]:
    """Returns the instructions of the module's one kernel, and not those of its functions."""
    start = ptx.index(".entry ")
    next_function = re.compile(r"^(\.\w+ )?\.func\b|\Z", re.M).search(ptx, start)
    assert next_function
    result = []
    for found in _INSTRUCTION.finditer(ptx, start, next_function.start()):
        listed = " ".join((found["operands"] or "").split())
        operands = tuple(map(str.strip, re.findall(r"(?:\[.*?\]|\{.*?\}|[^,])+", listed)))
        guard = f"{found['guard'].strip()} " if found["guard"] else ""
        result.append(Instruction(*found.span("whole"), guard, found["opcode"], operands))
    return result
