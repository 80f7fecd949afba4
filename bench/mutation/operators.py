"""The mutation operators. Each returns the text that replaces an instruction, if it applies."""

import re
from collections.abc import Callable, Sequence

from instructions import Instruction

_BLOCK_BARRIER = r"(bar|barrier)\.sync"
_GROUP_WAIT = r"(cp\.async|cp\.async\.bulk|wgmma)\.wait_group"
_ORDER = r"\.(acquire|release|acq_rel)\b"
_QUALIFIERS = r"\.(volatile|relaxed|acquire|release|acq_rel|cta|cluster|gpu|sys)\b"
# Each sets `next` from `old`, and from the atomic's operands.
_UPDATES = {
    "add": "add.{type} next, old, {0};",
    "min": "min.{type} next, old, {0};",
    "max": "max.{type} next, old, {0};",
    "and": "and.{type} next, old, {0};",
    "or": "or.{type} next, old, {0};",
    "xor": "xor.{type} next, old, {0};",
    "exch": "mov.{type} next, {0};",
    "inc": "setp.ge.u32 holds, old, {0}; add.u32 next, old, 1; @holds mov.u32 next, 0;",
    "cas": "setp.eq.{type} holds, old, {0}; mov.{type} next, {1};",
}


def _deleting(pattern: str) -> Callable[[Instruction], str | None]:
    return lambda each: "" if re.match(pattern, each.opcode) else None


def _narrow_barrier(each: Instruction) -> str | None:
    """Makes a block's barrier a warp's, as writing __syncwarp for __syncthreads does."""
    applies = re.match(_BLOCK_BARRIER, each.opcode) and len(each.operands) == 1
    return each.text("bar.warp.sync", ("-1",)) if applies else None


def _delete_wait(each: Instruction) -> str | None:
    if re.match(r"mbarrier\.(try|test)_wait", each.opcode):
        return each.text("setp.eq.u32", (each.operands[0], "0", "0"))
    return "" if re.match(rf"{_GROUP_WAIT}|cp\.async\.wait_all", each.opcode) else None


def _shorten_wait(each: Instruction) -> str | None:
    """Leaves one more group pending."""
    if not re.match(_GROUP_WAIT, each.opcode):
        return None
    return each.text(operands=(str(int(each.operands[0]) + 1),))


def _make_plain(each: Instruction) -> str | None:
    """Turns an atomic or volatile access into weak ones."""
    name, *qualifiers = re.sub(_QUALIFIERS, "", each.opcode).split(".")
    if name in ("ld", "st") and re.search(_QUALIFIERS, each.opcode):
        return each.text(".".join([name, *qualifiers]))
    if name not in ("atom", "red"):
        return None
    (operation,) = _UPDATES.keys() & qualifiers
    space = "".join(f".{x}" for x in qualifiers if x.startswith(("global", "shared")))
    address, *values = each.operands[name == "atom" :]
    bits = "b64" if qualifiers[-1].endswith("64") else "b32"
    steps = [
        f".reg .{bits} old, next; .reg .pred holds;",
        f"{each.guard.replace('@', '@!').replace('!!', '')}bra skipped;" if each.guard else "",
        f"ld{space}.{bits} old, {address};",
        _UPDATES[operation].format(*values, type=qualifiers[-1]),
        f"{'@holds ' * (operation == 'cas')}st{space}.{bits} {address}, next;",
        f"mov.{bits} {each.operands[0]}, old;" if name == "atom" else "",
        "skipped:" if each.guard else "",
    ]
    return "{ " + " ".join(filter(None, steps)) + " }"


def _relax(each: Instruction) -> str | None:
    if each.opcode == "barrier.cluster.arrive":
        return each.text("barrier.cluster.arrive.relaxed")
    if re.match(rf"(ld|st|atom|red)\b.*{_ORDER}", each.opcode):
        return each.text(re.sub(_ORDER, ".relaxed", each.opcode))
    return None


def _narrow_scope(each: Instruction) -> str | None:
    """Narrows the scope to the block. An atomic that names no scope has the GPU's."""
    opcode = re.sub(r"\.(gpu|sys|gl)\b", ".cta", each.opcode)
    if re.match(r"(atom|red)\.", opcode) and ".cta" not in opcode:
        opcode = opcode.replace(".", ".cta.", 1)
    return each.text(opcode) if opcode != each.opcode and ".shared." not in opcode else None


def _depends_on_inequality(register: str, before: Sequence[Instruction]) -> bool:
    """Says whether a comparison of integers by size decides the register, through logic alone."""
    for index in reversed(range(len(before))):
        each = before[index]
        if each.operands[:1] != (register,):
            continue
        if re.match(r"(and|or|not|mov)\.pred|selp", each.opcode):
            return any(_depends_on_inequality(x, before[:index]) for x in each.operands[1:])
        return bool(re.match(r"setp\.(lt|le|gt|ge|lo|ls|hi|hs)\.[su]", each.opcode))
    return False


def delete_bounds_test(each: Instruction, kernel: Sequence[Instruction], ptx: str) -> str | None:
    """Drops an access's predicate, a copy's source size, or a branch forward over an access."""
    before = kernel[: kernel.index(each)]
    if re.match(r"cp\.async\.c[ag]", each.opcode) and len(each.operands) == 4:
        is_tested = _depends_on_inequality(each.operands[3], before)
        return each.text(operands=each.operands[:3]) if is_tested else None
    if not each.guard or not _depends_on_inequality(each.guard.strip("@! "), before):
        return None
    if re.match(r"(ld|st)\.global", each.opcode):
        return each.text().removeprefix(each.guard)
    if each.opcode.startswith("bra"):
        skipped = ptx[each.end : ptx.find(f"{each.operands[0]}:", each.end) + 1]
        return "" if re.search(r"\b(ld|st)\.(volatile\.)?(global|shared)", skipped) else None
    return None


BOUNDS = "delete-bounds-test"
# These need no more than the instruction itself.
OPERATORS: dict[str, Callable[[Instruction], str | None]] = {
    "delete-barrier": _deleting(r"(bar|barrier)\.(?!red)"),
    "narrow-barrier": _narrow_barrier,
    "delete-arrival": _deleting(r"(cp\.async\.)?mbarrier\.(arrive|expect_tx)"),
    "delete-wait": _delete_wait,
    "shorten-wait": _shorten_wait,
    "delete-commit": _deleting(r".*\.commit_group"),
    "delete-fence": _deleting(r"fence|membar|wgmma\.fence"),
    "plain-atomic": _make_plain,
    "relax-order": _relax,
    "narrow-scope": _narrow_scope,
}
