#!/usr/bin/env python3
"""Lower an MLIR program with gpu and async operations to what mlir-runner takes."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

FORMATS = ("llvm", "isa", "bin", "fatbin")
TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_ROOT", "CUDA_PATH")

# These lower only in their asynchronous form, which gpu-async-region gives them.
SYNCHRONOUS_OPERATION = re.compile(
    r"\bgpu\.(alloc|dealloc|memcpy|memset)\b(?!\s*async|\s*host_shared)"
)
ASYNC_OPERATION = re.compile(r"\basync\.(execute|func|runtime)\b")


def passes_for(source: str, binary_format: str, chip: str) -> list[str]:
    """The flags of mlir-opt. The stock pipeline has no place for the async passes."""
    code = re.sub(r"//.*", "", source)
    has_async = ASYNC_OPERATION.search(code)
    passes = []
    if has_async or SYNCHRONOUS_OPERATION.search(code):
        passes += ["gpu-kernel-outlining", "func.func(gpu-async-region)"]
    # With no features, LLVM picks the oldest PTX version that the chip allows.
    if not has_async:
        options = f"cubin-format={binary_format} cubin-chip={chip} cubin-features="
        passes.append(f"gpu-lower-to-nvvm-pipeline{{{options}}}")
    else:
        passes += [
            "convert-vector-to-scf",
            "convert-scf-to-cf",
            "expand-strided-metadata",
            "lower-affine",
            f"nvvm-attach-target{{chip={chip} features=}}",
            "gpu.module(convert-gpu-to-nvvm,reconcile-unrealized-casts)",
            "gpu-to-llvm",
            f"gpu-module-to-binary{{format={binary_format}}}",
            "async-to-async-runtime",
            "async-runtime-ref-counting",
            "async-runtime-ref-counting-opt",
            "convert-async-to-llvm",
            "convert-to-llvm",
            "reconcile-unrealized-casts",
        ]
    return [f"-pass-pipeline=builtin.module({','.join(passes)})"]


def environment_for(binary_format: str, toolkit: Path | None) -> dict[str, str]:
    """With a toolkit mlir-opt links libdevice. A GPU needs that, and the CPU device refuses it."""
    environment = dict(os.environ)
    if binary_format == "llvm" or toolkit:
        for name in TOOLKIT_VARIABLES:
            environment.pop(name, None)
    if binary_format != "llvm" and toolkit:
        environment["CUDA_ROOT"] = str(toolkit)
    return environment


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--format", choices=FORMATS, required=True)
    parser.add_argument("--chip", default="sm_80")
    parser.add_argument("--toolkit", type=Path, help="the CUDA toolkit (default: CUDA_HOME)")
    parser.add_argument("--mlir-opt", default="mlir-opt-22")
    args = parser.parse_args()
    try:
        source = args.file.read_text(encoding="utf-8-sig", errors="replace")
        command = [args.mlir_opt, *passes_for(source, args.format, args.chip), "--", str(args.file)]
        environment = environment_for(args.format, args.toolkit)
        return subprocess.run(command, env=environment, check=False).returncode
    except OSError as error:
        print(f"gantry: {error.filename}: {error.strerror}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
