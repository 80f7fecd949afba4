"""What the tests share: the CPU device, the compilers, and the record for the GPU bundle."""

import base64
import dataclasses
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from device import Device
from formats import differences

HERE = Path(__file__).resolve().parent
BUILD, LLVM, TOOLKIT = (Path(os.environ[f"TEST_{name}"]) for name in ("BUILD", "LLVM", "TOOLKIT"))
FULL = bool(os.environ.get("GANTRY_TEST_FULL"))
HEADER = ".version 8.4\n.target sm_{}\n.address_size 64\n"
TRIPLE = 'target triple = "nvptx64-nvidia-cuda"\n'

cpu = Device(BUILD / "lib/libgantry_cpu.so")


def tool(*command, stdin=b""):
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(command, input=stdin, capture_output=True)
    if done.returncode:
        raise AssertionError(f"{command}: {done.stderr.decode()[:3000]}")
    return done.stdout


def ptx_of(ir, chip, *flags, llc=LLVM / "llc"):
    options = ["-mtriple=nvptx64-nvidia-cuda", f"-mcpu=sm_{chip}", "-mattr=+ptx84"]
    return tool(llc, *options, *flags, stdin=ir).decode()


def bitcode_of(ir):
    return tool(LLVM / "llvm-as", stdin=ir)


def assemble(ptx, chip=90):
    """NVIDIA's assembler, which fails if the PTX is not valid."""
    with tempfile.NamedTemporaryFile() as cubin:
        flags = ["-O0", f"-arch=sm_{chip}", "-o", cubin.name]
        tool(TOOLKIT / "bin/ptxas", *flags, "/dev/stdin", stdin=ptx)
        return Path(cubin.name).read_bytes()


def ir_kernel(body, inputs, outputs):
    """In `body`, %in and %out are the thread's own 64-bit words."""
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
    """The same in PTX."""
    return f"""{HEADER.format(chip)}{head}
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


class TestCase(unittest.TestCase):
    def run_kernel(self, image, inputs, columns, threads, kernel="kernel", **launch):
        """Each thread's columns."""
        if getattr(self, "loaded", (None,))[0] is not image:
            self.loaded = (image, cpu.load(image))
            self.addCleanup(cpu.unload, self.loaded[1])
        count = len(columns) * threads * launch.get("blocks", 1)
        launch |= {"kernel": kernel, "count": count, "threads": threads}
        outputs = cpu.launch(self.loaded[1], inputs=inputs, **launch)
        self.latest = {
            "name": self.id(),
            "ptx": image,
            "launch": launch,
            "inputs": base64.b64encode(inputs).decode(),
            "columns": list(map(dataclasses.astuple, columns)),
        }
        return outputs

    def record(self, outputs):
        """Adds the latest run to the file that replay.py reads, if one is being made."""
        if "TEST_RECORD" in os.environ and isinstance(self.latest["ptx"], str):
            with open(os.environ["TEST_RECORD"], "a") as file:
                print(json.dumps(self.latest | {"outputs": outputs}), file=file)

    def check(self, image, inputs, columns, wanted, describe=None, **launch):
        """Runs as many threads as `wanted` has results for, and compares."""
        threads = len(wanted) // len(columns) // launch.get("blocks", 1)
        got = self.run_kernel(image, inputs, columns, threads, **launch)
        wrong = differences(columns, got, wanted, *filter(None, [describe]))
        if wrong:
            self.fail(f"{len(wrong)} of {len(columns)} differ:\n" + "\n".join(wrong[:40]))
        self.record([None if y is None else x for x, y in zip(got, wanted, strict=True)])
