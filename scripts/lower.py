#!/usr/bin/env python3
"""Lower an MLIR program with gpu and async operations to what mlir-runner takes."""

import argparse
import codecs
import os
import re
import subprocess
import sys
from pathlib import Path

FORMATS = ("llvm", "isa", "bin", "fatbin")
DEFAULT_CHIPS = {"cuda": "sm_80", "rocm": "gfx90a"}
SET_UP_ROCM = Path(__file__).resolve().parents[1] / "build/deps/rocm"
TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_ROOT", "CUDA_PATH")

ASYNC_PASSES = [
    "async-func-to-async-runtime",
    "async-to-async-runtime",
    "async-runtime-ref-counting",
    "async-runtime-ref-counting-opt",
    "convert-async-to-llvm",
]
# As mlir-opt prints them. MLIR lowers these only in their asynchronous form.
SYNCHRONOUS_OPERATION = re.compile(
    r"^ *(?:(?P<result>%\S+) = )?(?P<name>gpu\.(?:alloc|dealloc|memcpy|memset)) +"
    r"(?! |async|host_shared)(?P<rest>.*)$",
    re.MULTILINE,
)


def with_tokens(code: str) -> str:
    """Give each synchronous memory operation a stream of its own, and wait for it.

    The gpu-async-region pass would also rewrite the operations that are right as they are.
    """

    def rewrite(match: re.Match[str]) -> str:
        start, done = f"%start_{match.start()}", f"%done_{match.start()}"
        results = f"{match['result']}, {done}" if match["result"] else done
        return (
            f"{start} = gpu.wait async\n"
            f"{results} = {match['name']} async [{start}] {match['rest']}\n"
            f"gpu.wait [{done}]"
        )

    return SYNCHRONOUS_OPERATION.sub(rewrite, code)


def device_passes(target: str, chip: str) -> list[str]:
    if target == "cuda":
        attach = f"nvvm-attach-target{{chip={chip} features=}}"
        convert = "convert-gpu-to-nvvm"
    else:
        # MLIR asks for waves of 64 unless told, but HIP's have 32 from gfx10 on. Its default
        # version of the code object, 6, is newer than most versions of HIP load.
        wave64 = int(not chip.startswith("gfx1"))
        attach = f"rocdl-attach-target{{chip={chip} wave64={wave64} abi=500}}"
        convert = f"convert-gpu-to-rocdl{{chipset={chip} runtime=HIP}}"
    before = "convert-scf-to-cf,convert-vector-to-llvm"
    return [attach, f"gpu.module({before},{convert},reconcile-unrealized-casts)"]


def passes_for(code: str, target: str, binary_format: str, chip: str) -> list[str]:
    has_async = re.search(r"(?<!\S)async\.(?!token\b)\w|!async\.", code)
    tasks = [*ASYNC_PASSES[:2], "convert-scf-to-cf", *ASYNC_PASSES[2:]]
    # A GPU token that leaves a task must become a handle before the task is lowered.
    tasks_last = "!async.value<!gpu.async.token>" in code
    first = ["gpu-kernel-outlining", *(tasks if has_async and not tasks_last else [])]
    if target == "cuda" and not tasks_last:
        # With no features, LLVM picks the oldest PTX version that the chip allows. That of
        # sm_80 has no sparse products.
        features = "+ptx71" if chip == "sm_80" and "mma.sp" in code else ""
        options = f"cubin-format={binary_format} cubin-chip={chip} cubin-features={features}"
        return [*(first if has_async else []), f"gpu-lower-to-nvvm-pipeline{{{options}}}"]
    return [
        *first,
        "convert-vector-to-scf",
        *([] if tasks_last else ["convert-scf-to-cf"]),
        "expand-strided-metadata",
        "lower-affine",
        *device_passes(target, chip),
        "gpu-to-llvm",
        f"gpu-module-to-binary{{format={binary_format}}}",
        *(tasks if tasks_last else []),
        "convert-to-llvm",
        "reconcile-unrealized-casts",
    ]


def with_lines(pipeline: str, mlir_opt: str) -> str:
    """Give the kernels line tables. That needs a pass in the middle of MLIR's own pipeline."""
    command = [mlir_opt, f"--pass-pipeline={pipeline}", "--dump-pass-pipeline"]
    dump = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    spelled_out = re.sub(r"\n *| [\w-]+=(?=[ }])", "", dump[dump.index("builtin.module") :])
    serialize = "gpu-module-to-binary"
    return spelled_out.replace(serialize, f"ensure-debug-info-scope-on-llvm-func,{serialize}")


def environment_for(target: str, binary_format: str, toolkit: Path | None) -> dict[str, str]:
    """With a toolkit mlir-opt links libdevice, which only PTX needs. ROCDL always links."""
    environment = dict(os.environ)
    if target == "rocm":
        if toolkit or "ROCM_PATH" not in environment:
            environment["ROCM_PATH"] = str(toolkit or SET_UP_ROCM)
        return environment
    if binary_format == "llvm" or toolkit:
        for name in TOOLKIT_VARIABLES:
            environment.pop(name, None)
    if binary_format != "llvm" and toolkit:
        environment["CUDA_ROOT"] = str(toolkit)
    return environment


def lower(args: argparse.Namespace) -> str:
    def opt(*flags: str, text: bytes) -> str:
        environment = environment_for(args.target, args.format, args.toolkit)
        return subprocess.check_output(
            [args.mlir_opt, *flags], input=text, env=environment
        ).decode()

    # mlir-opt takes no byte order mark, and keeps the file's name only if it reads the file.
    source = args.file.read_bytes()
    name = "-" if source.startswith(codecs.BOM_UTF8) else str(args.file)
    flags = ["--mlir-print-debuginfo", "--mlir-print-local-scope", "--", name]
    source = source.removeprefix(codecs.BOM_UTF8)
    code = opt(*flags, text=source)
    if "(<block argument> of type" in code:  # MLIR 21 misprints the memories of a gpu.launch.
        code = opt("--gpu-kernel-outlining", *flags, text=source)
    code = with_tokens(code)
    chip = args.chip or DEFAULT_CHIPS[args.target]
    passes = ",".join(passes_for(code, args.target, args.format, chip))
    pipeline = f"builtin.module({passes})"
    if args.lines:
        pipeline = with_lines(pipeline, args.mlir_opt)
    lowered = opt(f"--pass-pipeline={pipeline}", text=code.encode())
    if left := re.search(r"^ *(?:%.* = )?(gpu\.(?!launch_func|binary)\w+)", lowered, re.MULTILINE):
        sys.exit(f"gantry: {args.file}: MLIR does not lower this use of {left[1]}")
    return lowered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--format", choices=FORMATS, required=True)
    parser.add_argument("--target", choices=DEFAULT_CHIPS, default="cuda")
    parser.add_argument("--chip", help="default: sm_80 or gfx90a")
    parser.add_argument("--toolkit", type=Path, help="default: CUDA_HOME or ROCM_PATH")
    parser.add_argument("--lines", action="store_true", help="keep source lines, for checked runs")
    parser.add_argument("--mlir-opt", default="mlir-opt-22")
    try:
        sys.stdout.write(lower(parser.parse_args()))
    except OSError as error:
        sys.exit(f"gantry: {error.filename}: {error.strerror}")
    except subprocess.CalledProcessError:
        sys.exit(1)  # mlir-opt has said why.


if __name__ == "__main__":
    main()
