"""Provides what the PTX tests share: kernels' frames, compilers, and the base test case.

With TEST_RECORD the tests write their runs to that file, for the GPU bundle to replay. With
TEST_CORPUS they write their modules to that folder, for the fuzzer to start from.
"""

import base64
import dataclasses
import hashlib
import json
import os
import re
import unittest
from pathlib import Path

from formats import differences
from gantry_testing.commands import run_binary
from gantry_testing.driver import CudaApi
from gantry_testing.places import LLVM

HERE = Path(__file__).resolve().parent
HEADER = ".version 8.4\n.target sm_{}\n.address_size 64\n"
TRIPLE = 'target triple = "nvptx64-nvidia-cuda"\n'

cpu = CudaApi()


def ptx_of(ir, chip, *flags, llc=LLVM / "llc"):
    options = ["-mtriple=nvptx64-nvidia-cuda", f"-mcpu=sm_{chip}", "-mattr=+ptx84"]
    return run_binary(llc, *options, *flags, stdin=ir).decode()


def bitcode_of(ir):
    return run_binary(LLVM / "llvm-as", stdin=ir)


def ir_kernel(body, inputs, outputs):
    """Returns a kernel in LLVM IR. In `body`, %in and %out point at the thread's 64-bit words."""
    return f"""
        define ptx_kernel void @kernel(ptr %inputs, ptr %outputs) {{
          %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          %in = getelementptr [{inputs} x i64], ptr %inputs, i32 %thread
          %out = getelementptr [{outputs} x i64], ptr %outputs, i32 %thread
          {body}
          ret void
        }}
        """


def ptx_kernel(body, inputs, outputs, chip=80, head=""):
    """Returns a kernel in PTX. In `body`, %in and %out point at the thread's 64-bit words."""
    header = HEADER.format(chip).replace("8.4", "8.8" if str(chip).startswith("10") else "8.4")
    return f"""{header}{head}
        .visible .entry kernel(.param .u64 inputs, .param .u64 outputs) {{
          .reg .b64 %in, %out;
          .reg .b32 %thread;
          mov.u32 %thread, %tid.x;
          ld.param.u64 %in, [inputs];
          ld.param.u64 %out, [outputs];
          mad.wide.u32 %in, %thread, {8 * inputs}, %in;
          mad.wide.u32 %out, %thread, {8 * outputs}, %out;
          {body}
        }}
        """


def add_to_corpus(image):
    """Gives the fuzzer small pieces of what the tests load: kernels, and blocks on their own."""
    pieces = [image]
    if isinstance(image, str):
        kernels = re.findall(r"^\.visible \.entry.*?^}", image, re.DOTALL | re.MULTILINE)
        blocks = re.findall(r"^{ \.reg .*? }$", image, re.DOTALL | re.MULTILINE)
        pieces += [HEADER.format(90) + kernel for kernel in kernels]
        pieces += [ptx_kernel(block, 1, 1) for block in blocks]
    for piece in pieces:
        contents = piece.encode() if isinstance(piece, str) else piece
        Path(os.environ["TEST_CORPUS"], hashlib.sha1(contents).hexdigest()).write_bytes(contents)


class TestCase(unittest.TestCase):
    image = recorded = None
    # The newest chip on which a module must give the same results, if later ones differ.
    newest_chip = None

    def run_kernel(self, image, inputs, columns, threads, kernel="kernel", **launch):
        """Runs a kernel on the CPU device, and returns the columns of each thread in turn."""
        if image is not self.image:
            self.image, self.module = image, cpu.load(image)
            self.addCleanup(cpu.unload, self.module)
            if "TEST_CORPUS" in os.environ:
                add_to_corpus(image)
        count = len(columns) * threads * launch.get("blocks", 1)
        launch |= {"kernel": kernel, "count": count, "threads": threads}
        self.latest = {
            "launch": launch,
            "inputs": base64.b64encode(inputs).decode(),
            "columns": list(map(dataclasses.astuple, columns)),
        }
        return cpu.compute(self.module, inputs=inputs, **launch)

    def record(self, outputs):
        """Writes down the latest run for replay.py: a line for a module, then one for each run."""
        if "TEST_RECORD" not in os.environ:
            return
        with open(os.environ["TEST_RECORD"], "a") as file:
            if self.recorded is not self.image:
                self.recorded = self.image
                module = {"name": self.id(), "ptx": self.image, "newest_chip": self.newest_chip}
                print(json.dumps(module), file=file)
            print(json.dumps(self.latest | {"outputs": outputs}), file=file)

    def check(self, image, inputs, columns, wanted, describe=None, **launch):
        """Runs as many threads as `wanted` has results for, and compares."""
        if "TEST_RECORD" in os.environ and not isinstance(image, str):
            return
        threads = len(wanted) // len(columns) // launch.get("blocks", 1)
        got = self.run_kernel(image, inputs, columns, threads, **launch)
        wrong = differences(columns, got, wanted, *filter(None, [describe]))
        if wrong:
            self.fail(f"{len(wrong)} of {len(columns)} differ:\n" + "\n".join(wrong[:40]))
        self.record([None if y is None else x for x, y in zip(got, wanted, strict=True)])
