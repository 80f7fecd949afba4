"""Makes a seeded sample of a kernel's mutants, each of which differs from it in one place."""

import collections
import random
from dataclasses import dataclass

from instructions import Instruction, instructions_of
from operators import BOUNDS, OPERATORS, delete_bounds_test
from subject import Subject

# Of a kernel's instructions with the same opcode, an operator changes this many, or else one.
_COPIES = {"delete-barrier": 2, "delete-wait": 2}
KINDS = [*OPERATORS, BOUNDS]


@dataclass(frozen=True)
class Mutant:
    subject: Subject
    kind: str
    instruction: Instruction
    replacement: str

    @property
    def place(self) -> str:
        """Names the mutant within its kernel, by its kind and its line of the PTX."""
        before = self.subject.ptx[: self.instruction.start]
        # A plus sign stands for each earlier instruction on the same line.
        line, earlier = before.count("\n") + 1, before.rpartition("\n")[2].count(";")
        return f"{self.kind}:{line}" + "+" * earlier

    @property
    def name(self) -> str:
        return f"{self.subject.name}:{self.place}"

    @property
    def ptx(self) -> str:
        text = self.subject.ptx
        return text[: self.instruction.start] + self.replacement + text[self.instruction.end :]


def all_mutants(subject: Subject) -> list[Mutant]:
    kernel, result = instructions_of(subject.ptx), []
    for each in kernel:
        changes = {kind: operator(each) for kind, operator in OPERATORS.items()}
        changes[BOUNDS] = delete_bounds_test(each, kernel, subject.ptx)
        result += [Mutant(subject, kind, each, x) for kind, x in changes.items() if x is not None]
    return result


def sample(mutants: list[Mutant]) -> list[Mutant]:
    """Thins out the copies of an instruction. The choice does not depend on other kernels."""
    copies = collections.defaultdict(list)
    for each in mutants:
        copies[each.subject.name, each.kind, each.instruction.opcode].append(each)
    result = []
    for key, group in copies.items():
        count = _COPIES.get(key[1], 1)
        result += random.Random(str(key)).sample(group, min(count, len(group)))
    return sorted(result, key=lambda x: (x.subject.name, x.instruction.start, x.kind))
