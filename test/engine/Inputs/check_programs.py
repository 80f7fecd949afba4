"""check_programs.py run|assemble [NAME] [FLAG...]: sends GPU test programs through gantry-run.

A NAME, such as host/concurrent-kernels, selects one. The default is all of them.

`run` applies each program's own CHECK lines. `assemble` gives the PTX of the programs and the
examples to ptxas, for the chip that the engine has chosen, and compiles those that are for ROCm to
code objects. A program is left out only if --chip names a chip that it cannot run on.
"""

import os
import re
import subprocess
import sys

from gantry_testing.commands import assemble
from gantry_testing.places import SOURCE

MODE, *FLAGS = sys.argv[1:]
NAME = FLAGS.pop(0) if FLAGS and not FLAGS[0].startswith("-") else None
CHIP = next((flag.removeprefix("--chip=") for flag in FLAGS if flag.startswith("--chip=")), "")

# The programs that do not just print their CHECK lines: flags, the lines' prefix, and the status.
SPECIAL = {
    "amdgpu-unsupported": ([], "INTRINSIC", 1),
    "assert": ([], "CHECK,FAULT", 1),
    "bad-address": ([], "FAULT", 1),
    "fault-in-task": ([], "CHECK", 1),
    "faults": (["-e", "trap"], "TRAP-FAULT", 1),
    "limits": (["-e", "block"], "CHECK,BLOCK", 1),
    "real-hip": ([], "NEWEST", 0),
    "unsupported": ([], "INTRINSIC", 1),
}


def chip_for(program, text):
    """An empty name leaves the choice to the engine. None means that CHIP cannot run it."""
    needs = " ".join(re.findall(r"REQUIRES:(.*)", text))
    chips = re.findall(r"gfx\w+", needs)
    is_rocm = program.parent.name == "rocm" or re.search(r"^ *rocm", needs)
    is_cuda = re.search(r"cuda(?! \|\|)", needs) or re.search(r"nvvm\.|nvgpu\.", text)
    if not CHIP:
        return (chips or ["gfx90a"])[0] if is_rocm else ""
    fits = not is_cuda and CHIP in (chips or [CHIP]) if CHIP.startswith("gfx") else not is_rocm
    return CHIP if fits else None


def run(program, source, chip, command):
    if program.stem == "unsupported" and "--format=isa" in FLAGS:
        return  # Its lines are the messages for bitcode.
    flags, prefix, status = SPECIAL.get(program.stem, ([], "CHECK", 0))
    held = {"GANTRY_CPU_HOLD": "1"} if b"GANTRY_CPU_HOLD=1" in source else {}
    done = subprocess.run(
        [*command, *flags],
        input=source,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if status else None,
        env={**os.environ, "GANTRY_CPU_DEVICES": "2", **held},
        timeout=60,
    )
    assert done.returncode == status, f"{program} gave status {done.returncode}: {done.stdout}"
    if program.stem == "waves":
        prefix += ",WIDE" if chip.startswith("gfx9") else ",NARROW"
    # With the variables that the programs' own RUN lines define for CUDA and MLIR 22.
    check = ["FileCheck", program, f"--check-prefixes={prefix}", "-DBELOW=-1", "-DSECOND=6"]
    whole = ["--match-full-lines"] * (status == 0)
    subprocess.run([*check, *whole], input=done.stdout.replace(b"\0", b"@"), check=True)


def check_assembles(program, source, chip, command):
    if not re.search(rb"gpu\.(launch|func)\b", source):
        return
    if chip.startswith("gfx"):
        command = [*command, "--format=bin", "--emit=mlir"]
        done = subprocess.run(command, input=source, capture_output=True)
        assert b"\\7FELF" in done.stdout and not done.stderr, f"{program}: {done.stderr}"
        return
    text = subprocess.check_output([*command, "--emit=ptx"], input=source).decode()
    modules = re.split(r"^(?=\.version)", text, flags=re.M)[1:]
    assert modules, f"{program} has no PTX"
    for module in modules:
        try:
            assemble(module, re.search(r"\.target (\w+)", module)[1])
        except AssertionError as error:
            sys.exit(f"ptxas refuses a kernel of {program}: {error}")


programs = sorted(SOURCE.glob("test/programs/*/*.mlir"))
assert len(programs) > 50, "the programs have moved"
programs += SOURCE.glob("test/cuda/hopper/*.mlir") if CHIP in ("", "sm_90") else []
if MODE == "assemble":
    programs += SOURCE.glob("examples/*.mlir")
    programs += (
        p for p in SOURCE.glob("test/engine/lowering/kernels/*.mlir") if p.stem != "refusals"
    )
if NAME:
    programs = [SOURCE / f"test/programs/{NAME}.mlir"]
for program in programs:
    text = program.read_text()
    if (chip := chip_for(program, text)) is not None:
        # Of a file that has several programs, this takes the first.
        parts = re.split(r"^//--- .*", text, flags=re.M)
        command = ["gantry-run", "-" if parts[1:] else program, *FLAGS]
        command += [f"--chip={chip}"] * (chip != CHIP)
        {"run": run, "assemble": check_assembles}[MODE](
            program, parts[:2][-1].encode(), chip, command
        )
