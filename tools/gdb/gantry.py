"""Helps gdb with kernels on Gantry's CPU device. Load it with `gdb -x`, or with `source`.

It says which block and thread have stopped, selects the kernel's frame after a finding, and adds
the commands `gantry thread` and `gantry focus`.
"""

import re
from typing import Any

import gdb

Ids = tuple[int, ...]
_VARIABLES = {"block": "blockIdx", "thread": "threadIdx"}
_SI_KERNEL = 128
_TEST = "$_gantry_in_focus()"
# The blocks and the threads that may stop. With no entry for a kind, all of them may.
_focus: dict[str, set[Ids]] = {}
# The thread that was last named to the user.
_shown: list[str] = []
# Between two runs, these are the breakpoints that the user has left enabled.
_enabled: list[Any] = []


def _ids_in(frame: Any, kind: str) -> Ids | None:
    try:
        ids = frame.read_var(_VARIABLES[kind])
        return tuple(int(ids[axis]) for axis in "xyz")
    except (ValueError, RuntimeError):
        return None


def _kernel_frame() -> Any:
    """Returns the innermost frame of a kernel's own code, or None."""
    frame = gdb.newest_frame()
    while frame and (not _ids_in(frame, "thread") or frame.name().startswith("__gantry_")):
        frame = frame.older()
    return frame


def _spell(ids: Ids | None) -> str:
    return "[" + ",".join(map(str, ids or ())) + "]"


def _describe(frame: Any) -> str:
    return ", ".join(f"{kind}: {_spell(_ids_in(frame, kind))}" for kind in _VARIABLES)


def _is_after_trap() -> bool:
    """Gantry stops a debugger with the instruction int3, which gdb does not report as a signal."""
    last = gdb.selected_inferior().read_memory(gdb.newest_frame().pc() - 1, 1)
    return bytes(last) == b"\xcc" and int(gdb.parse_and_eval("$_siginfo.si_code")) == _SI_KERNEL


def _on_stop(event: Any) -> None:
    frame = _kernel_frame()
    if not frame:
        return
    is_at_breakpoint = isinstance(event, gdb.BreakpointEvent)
    is_fault = not is_at_breakpoint and (isinstance(event, gdb.SignalEvent) or _is_after_trap())
    if is_fault and frame != gdb.newest_frame():
        frame.select()
        gdb.execute("frame")
    if is_at_breakpoint or is_fault or _shown != [_describe(frame)]:
        _shown[:] = [_describe(frame)]
        print(f"In {_shown[0]}")


def _note_enabled(_: Any) -> None:
    _enabled[:] = [point for point in gdb.breakpoints() if point.enabled]


def _on_change(point: Any) -> None:
    if not gdb.selected_thread():
        _note_enabled(point)
    _limit_breakpoints()


def _on_new_code(event: Any) -> None:
    """When a program is run again, gdb disables the breakpoints to which a condition was added."""
    if event.new_objfile.filename.startswith("<in-memory"):
        while _enabled:
            if (point := _enabled.pop()).is_valid():
                point.enabled = True


def _limit_breakpoints() -> None:
    """Makes the focus a part of each breakpoint's condition, or takes it out again."""
    for point in gdb.breakpoints():
        # gdb disables a breakpoint that is given a condition while it is pending.
        if point.type != gdb.BP_BREAKPOINT or not point.visible or point.pending:
            continue
        own = point.condition or ""
        if own.startswith(_TEST):
            own = own[len(_TEST + " && (") : -1]
        wanted = own if not _focus else f"{_TEST} && ({own})" if own else _TEST
        if wanted != (point.condition or ""):
            point.condition = wanted or None


def _parse_focus(text: str) -> dict[str, set[Ids]]:
    focus: dict[str, set[Ids]] = {}
    kind = ""
    for word in re.sub(r"[][():]", " ", re.sub(r"\s*,\s*", ",", text)).lower().split():
        word = word.strip(",")
        if word in _VARIABLES:
            kind = word
            focus.setdefault(kind, set())
        elif kind and re.fullmatch(r"\d+(,\d+){0,2}", word):
            focus[kind].add((*map(int, word.split(",")), 0, 0)[:3])
        else:
            raise gdb.GdbError(f"'{word}' is not understood; try: gantry focus block 1,0 thread 5")
    if not all(focus.values()):
        raise gdb.GdbError("'block' and 'thread' each need an id, such as 5 or 1,2,0")
    return focus


class InFocus(gdb.Function):  # type: ignore[misc]
    """Whether the running thread is one that `gantry focus` has named. It is true in host code."""

    def invoke(self) -> bool:
        frame = gdb.newest_frame()
        return all(_ids_in(frame, kind) in (None, *named) for kind, named in _focus.items())


class Commands(gdb.Command):  # type: ignore[misc]
    """Commands for kernels on Gantry's CPU device."""


class Thread(gdb.Command):  # type: ignore[misc]
    """Show the block and the thread that have stopped."""

    def invoke(self, text: str, from_tty: bool) -> None:
        frame = _kernel_frame() if gdb.selected_thread() else None
        if not frame:
            raise gdb.GdbError("No kernel with debug information has stopped here.")
        print(_describe(frame))


class Focus(gdb.Command):  # type: ignore[misc]
    """Make breakpoints in kernels stop only in some blocks and threads.

    Usage: gantry focus [block X[,Y[,Z]]...] [thread X[,Y[,Z]]...]
    "gantry focus all" lets them stop in every thread again. With no argument, show the focus."""

    def invoke(self, text: str, from_tty: bool) -> None:
        if text.strip():
            focus = {} if text.strip().lower() == "all" else _parse_focus(text)
            _focus.clear()
            _focus.update(focus)
            _limit_breakpoints()
        parts = [f"{kind} {' or '.join(map(_spell, sorted(ids)))}" for kind, ids in _focus.items()]
        print(f"Kernels stop in {', '.join(parts) or 'every thread'}.")


InFocus("_gantry_in_focus")
Commands("gantry", gdb.COMMAND_USER, prefix=True)
Thread("gantry thread", gdb.COMMAND_STATUS)
Focus("gantry focus", gdb.COMMAND_BREAKPOINTS)
gdb.events.stop.connect(_on_stop)
gdb.events.new_objfile.connect(_on_new_code)
gdb.events.exited.connect(_note_enabled)
gdb.events.breakpoint_created.connect(_on_change)
gdb.events.breakpoint_modified.connect(_on_change)
# A kernel's code does not exist until its module is loaded.
gdb.execute("set breakpoint pending on")
