"""The CPU device keeps to the limits of a kernel, and of the chip that it is told to be."""

import ctypes
import os
import subprocess
import sys
from ctypes import byref, c_int

import fixture
from fixture import cpu
from formats import Column, words
from gantry_testing.driver import DriverError
from test_refusals import refusal

SHARED_BYTES_OPT_IN, CLUSTER_LAUNCH = 97, 120
# By the oldest chip that has it.
INSTRUCTIONS = {
    70: "match.any.sync.b32 %r, %r, -1;",
    75: "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [%r];",
    80: "redux.sync.add.u32 %r, %r, -1;",
    86: "max.xorsign.abs.f32 %r, %r, %r;",
    89: "cvt.rn.satfinite.e4m3x2.f32 %h, %r, %r;",
    90: "elect.sync %r|%p, -1;",
}
# 1 + 2^-24 + 2^-25 + 2^-25 is 1 + 2^-23 only where each term keeps 25 bits.
ROUNDING = """.reg .b32 %a, %b, %d<4>; .reg .b32 %c;
    setp.eq.u32 %p, %thread, 0; selp.b32 %a, 0x0c000c00, 0, %p; selp.b32 %c, 0x3f800000, 0, %p;
    selp.b32 %b, 0x08000c00, 0, %p; setp.eq.u32 %p, %thread, 1;
    selp.b32 %a, 0x0c00, %a, %p; selp.b32 %b, 0x0800, %b, %p; mov.b32 %d1, 0;
    mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%d0, %d1, %d2, %d3}, {%a, %d1}, {%b},
        {%c, %d1, %d1, %d1};
    st.b32 [%out], %d0;"""


def module_of(body, chip):
    return fixture.ptx_kernel(f".reg .b32 %r; .reg .b16 %h; .reg .pred %p; {body}", 1, 1, chip)


def attribute(number):
    value = c_int()
    cpu.call("cuDeviceGetAttribute", byref(value), number, 0)
    return value.value


def rounded(target):
    return cpu.compute(cpu.load(module_of(ROUNDING, target)), "kernel", b"", 32, 32)[0]


def as_chip(chip, expression):
    """Evaluates an expression of this module in a process whose CPU device is that chip."""
    text = subprocess.check_output(
        [sys.executable, "-c", f"from test_chips import *; print(repr({expression}))"],
        env=os.environ | {"GANTRY_CPU_NVIDIA_CHIP": chip, "PYTHONPATH": os.pathsep.join(sys.path)},
        text=True,
    )
    return eval(text)


class Chips(fixture.TestCase):
    def test_attributes(self):
        question = "(cpu.chip, attribute(SHARED_BYTES_OPT_IN) >> 10, attribute(CLUSTER_LAUNCH))"
        self.assertEqual(eval(question), (80, 227, 1))
        for chip, wanted in {
            "sm_75": (75, 64, 0),
            "SM_86": (86, 99, 0),
            "sm_90a": (90, 227, 1),
        }.items():
            self.assertEqual(as_chip(chip, question), wanted)

    def test_a_chip_has_only_its_own_instructions(self):
        for chip in INSTRUCTIONS:
            question = f"[refusal(module_of(text, {chip})) for text in INSTRUCTIONS.values()]"
            for first, message in zip(INSTRUCTIONS, as_chip(f"sm_{chip}", question), strict=True):
                wanted = f"it needs sm_{first}, but the code is for sm_{chip}$"
                self.assertRegex(message, wanted if first > chip else "^$")

    def test_a_target_must_suit_the_chip(self):
        messages = as_chip(
            "sm_86", "[refusal(module_of('', each)) for each in (50, 86, 89, '90a')]"
        )
        self.assertEqual(messages[:2], ["", ""])
        for message in messages[2:]:
            self.assertRegex(message, "target is sm_.*cannot run as sm_86")
        self.assertEqual(refusal(module_of(INSTRUCTIONS[90], 70)), "")

    def test_some_instructions_need_sm_90a(self):
        question = "[refusal(module_of('wgmma.fence.sync.aligned;', each)) for each in (90, '90a')]"
        plain, specific = as_chip("sm_90", question)
        self.assertRegex(plain, "it needs sm_90a, but the code is for sm_90$")
        self.assertEqual(specific, "")

    def test_the_chip_rounds_or_else_the_target_does(self):
        self.assertEqual([rounded(80), rounded(90)], [0x3F800000, 0x3F800001])
        self.assertEqual(as_chip("sm_90", "rounded(80)"), 0x3F800001)


class Limits(fixture.TestCase):
    def test_a_required_block_has_that_very_shape(self):
        ir = fixture.TRIPLE + 'define ptx_kernel void @k() "nvvm.reqntid"="8,4" { ret void }'
        for image in (fixture.ptx_of(ir, 80), fixture.bitcode_of(ir)):
            kernel = cpu.function(cpu.load(image), "k")
            cpu.run(kernel, (1, 1, 1), (8, 4, 1), [])
            for block in [(4, 8, 1), (8, 2, 1), (32, 1, 1)]:
                with self.assertRaisesRegex(DriverError, "the kernel requires 8 x 4 x 1"):
                    cpu.run(kernel, (1, 1, 1), block, [])

    def test_a_kernel_needs_stack_only_for_what_it_calls(self):
        each = """define i64 @helper{0}(i64 %i) noinline {{
              %array = alloca [16384 x i64]
              %cell = getelementptr i64, ptr %array, i64 %i
              store volatile i64 {0}, ptr %cell
              %value = load volatile i64, ptr %cell
              ret i64 %value
            }}"""
        body = "%i = load i64, ptr %in\n%v = call i64 @helper{0}(i64 %i)\nstore i64 %v, ptr %out"
        ir = fixture.TRIPLE
        for i in range(6):
            ir += each.format(i) + fixture.ir_kernel(body.format(i), 1, 1).replace(
                "@kernel", f"@k{i}"
            )
        self.check(fixture.bitcode_of(ir), words([16383]), [Column("k5")], [5], kernel="k5")

    def test_as_many_blocks_wait_for_each_other_as_the_chip_holds(self):
        text = (
            fixture.HEADER.format(80)
            + """.entry meet(.param .u64 p) {
              .reg .b32 %seen, %all; .reg .b64 %count; .reg .pred %more;
              ld.param.u64 %count, [p]; mov.u32 %all, %nctaid.x; red.add.u32 [%count], 1;
            again: ld.volatile.u32 %seen, [%count]; setp.lt.u32 %more, %seen, %all;
              @%more bra again;
            }"""
        )
        blocks, count = 1000, (ctypes.c_int32 * 1)()
        cpu.run(cpu.function(cpu.load(text), "meet"), (blocks, 1, 1), (1, 1, 1), [count])
        self.assertEqual(count[0], blocks)
