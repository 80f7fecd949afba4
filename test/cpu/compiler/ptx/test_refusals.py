"""Wrong, unsupported, oversized and damaged input gets a message that names the cause."""

import random
import re
import struct

import fixture
from gantry_testing.commands import assemble
from gantry_testing.driver import DriverError
from gantry_testing.places import FULL, SOURCE
from test_language import TEXT, fatbin

REGISTERS = ".reg .b32 %r<9>; .reg .b64 %w; .reg .pred %p;"
STATEMENTS = {
    "frobnicate.b32 %r1, %r2;": 'does not know the instruction "frobnicate"',
    "add.up.s32 %r1, %r2, 1;": "this form of add, with .up",
    "add.s32.s32 %r1, %r2, 1;": "this form of add, with .s32",
    "and.f32 %r1, %r2, %r2;": "has no and for .f32",
    "add.s32 %r1, %r2;": "too few operands",
    "add.s32 %r1, %r2, 1, 2;": "4 operands, but takes 3",
    "add.s64 %w, %r2, 1;": '"%r2" has 32 bits, but 64 are needed',
    "mul.wide.s32 %r1, %r2, 1;": '"%r1" has 32 bits, but the result has 64',
    "mul.s32 %r1, %r2, 1;": "it needs .lo or .hi or .wide",
    "mov.b32 %r9, 0;": '"%r9" is not declared as a register',
    "mov.u32 %r1, %absent;": '"%absent" is neither defined nor a special register',
    "mov.u32 %r1, %envreg3;": "has no special register %envreg3",
    "mov.u32 %r1, %reserved_smem_offset_0;": "has no special register %reserved_smem_offset_0",
    "isspacep.param %p, %w;": "has no isspacep for parameters",
    "add.rn.f32.f16 %r1, %r2, %r3;": "has no arithmetic of mixed precision",
    "st.async.release.gpu.global.u32 [%w], %r1;": "has no st.async to global memory",
    "@%r1 ret;": '"%r1" has 32 bits, but 1 are needed',
    "bar.red.and.f32 %r1, 0, %p;": ".popc gives a .u32, and the others a .pred",
    "bra nowhere;": '"nowhere" is not declared as a label',
    "ld.global.u32 %r1, [%r2];": "an address needs 64 bits",
    "ld.v4.u32 {%r1, %r2}, [%w];": "has 2 elements, but needs 4",
    "mov.b32 %r1, 1 / 0;": "divided by zero",
    "mov.b64 %w, 18446744073709551616;": "not a number of at most 64 bits",
    "mov.b32 %r1 %r2;": 'expected ";", but found "%r2"',
    "/* mov.b32 %r1, 0;": "the comment never ends",
    "mbarrier.init.global.b64 [%w], 1;": "only .shared and generic addresses",
    "cvt.rn.satfinite.e2m1x2.f32 %r1, %r2, %r3;": "has no conversions of 4- and 6-bit floats",
    "ldmatrix.sync.aligned.m16n16.x1.trans.b8 {%r1, %r2}, [%w];": "no loads and stores of 8-bit",
    "add.s32 %r1, -%r2, 1;": 'it cannot negate "%r2"',
    "vadd.u32.u32.u32 %r1, %r2.h2, %r3;": "selects a part that its registers do not have",
    "cp.async.bulk.tensor.3d.shared::cluster.global.im2col [%w];": "has no im2col copies",
    "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%w, {%r1}];": "and 2 coordinates",
    "wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16 {%r1};": "has no sparse wgmma",
    "wgmma.mma_async.sync.aligned.m64n8k8.f32.f16.f16 {%r1};": "its shape must be m64nNk16",
    "wgmma.mma_async.sync.aligned.m64n8k16.f16.bf16.bf16 {%r1};": "types do not go together",
    "setmaxnreg.inc.sync.aligned.u32 100;": "a multiple of 8 from 24 to 256",
    "tensormap.replace.tile.box_dim.b1024.b32 [%w], 5, 1;": "must be a number below 5",
    "tex.1d.v4.s32.s32 {%r1, %r2, %r3, %r4}, [%w, {%r5}];": "has no textures",
    "mma.sync.aligned.m16n8k8.row.col.s32.s8.s8.s32 {%r1};": "has no m16n8k8 of this type",
}
MODULES = {
    ".entry k() .blocksareclusters { }": "cannot run a routine with .blocksareclusters",
    ".entry k() { } .entry k() { }": '"k" is defined twice',
    ".entry k() { a: a: ret; }": 'the label "a" is defined twice',
    ".entry k() {": "found the end of the text",
    ".global .u8 x[2] = {1, 2, 3};": "more values than x holds",
    ".global .u64 x = y;": 'does not define "y"',
    ".global .align 3 .u8 x;": "not a power of two",
    ".extern .func f(); .entry k() { call f; }": "'k' calls f, which the module does not define",
    ".extern .func free(.param .b32 p); .entry k() { call free, (0); }": "has another type",
    # Limits.
    ".entry k() " + "{" * 100_000: "nested too deeply; the limit is 64",
    ".global .u32 x = " + "(" * 100_000: "nested too deeply; the limit is 64",
    ".global .u32 x = " + "-" * 100_000: "nested too deeply; the limit is 64",
    ".entry k() { ld.u8 " + "[" * 100_000: "nested too deeply; the limit is 64",
    ".global .u64 x[1000000][1000000];": "bytes; the limit is 1073741824",
    ".global .u8 x[1000000000], y[1000000000];": "more than 1073741824 bytes",
    ".entry k(.param .b8 p[40000]) { }": "40000 bytes of parameters; the limit is 32764",
}


def refusal(image):
    """Empty if it loads."""
    try:
        fixture.cpu.unload(fixture.cpu.load(image))
    except DriverError as error:
        return str(error)
    return ""


TYPES = [f"{kind}{bits}" for kind in "bsuf" for bits in (16, 32, 64)] * 2
TYPES += [
    "pred",
    "b1",
    "s4",
    "u8",
    "s8",
    "b128",
    "s16x2",
    "f16x2",
    "bf16",
    "bf16x2",
    "tf32",
    "e5m2x2",
]
OPERANDS = ["%w", "%w", "%w", "%r1", "%p", "!%p", "%q", "%w|%p", "%p|%p", "4", "1.5", "_", "big"]
OPERANDS += ["[%w]", "[%w]", "[big+4]", "{%w, %w}", "{%w, %w, %w, %w}", "%tid.x", "k"]
# Refused for its size only once it has been translated, so no time goes into compiling it.
TRANSLATED = "bytes of static workgroup memory"
FRAME = (
    fixture.HEADER.format(90)
    + f".shared .b8 big[60000]; .entry k() {{ {REGISTERS} .reg .b128 %q; mov.b64 %w, big; @; }}"
)


def invented(source, name, modifiers):
    """Makes up an instruction, and mends it as the messages suggest. Gives the last message."""
    words = source.choices([*modifiers, "global", "shared", "rz"], k=source.randrange(3))
    words += source.choices(TYPES, k=source.choice([0, 1, 1, 1, 2, 2, 4]))
    operands = []
    for _ in range(16):
        text = f"{'.'.join([name, *words])} {', '.join(operands)}"
        message = refusal(FRAME.replace("@", text))
        if found := re.search(r"it needs (\.[^,]*)$", message):
            words.insert(0, source.choice(re.findall(r"\.(\w+)", found[1])))
        elif found := re.search(r"this form of \w+, with \.([^;]*)", message):
            words.remove(found[1])
        elif "too few operands" in message:
            operands.append(source.choice(OPERANDS if source.random() < 0.3 else ["%w"]))
        elif operands and re.search("bits|register|expected|elements", message):
            operands[source.randrange(len(operands))] = source.choice(OPERANDS)
        else:
            break
    return f"{text}: {message}"


class Refusals(fixture.TestCase):
    def test_statements(self):
        for statement, cause in STATEMENTS.items():
            with self.subTest(statement):
                message = refusal(
                    f"{fixture.HEADER.format(90)}.entry k() {{ {REGISTERS}\n\n{statement}\n}}"
                )
                self.assertIn(f'line 6 of the PTX, "{statement}": ', message)
                self.assertIn(cause, message)

    def test_valid_ptx_that_it_lacks_is_not_called_invalid(self):
        for statement, status in [("tcgen05.fence::before_thread_sync;", 801), ("add.s32;", 218)]:
            text = f"{fixture.HEADER.format('100a')}.entry k() {{ {statement} }}"
            self.assertIn(f"returned {status}", refusal(text))

    def test_modules(self):
        for text, cause in MODULES.items():
            with self.subTest(text[:60]):
                message = refusal(fixture.HEADER.format(90) + text)
                self.assertIn("line 4 of the PTX", message)
                self.assertIn(cause, message)

    def test_headers_and_size(self):
        self.assertIn('expected ".version", but found "int"', refusal("int main() {}"))
        self.assertIn("needs .address_size 64", refusal(".version 6.0 .target sm_50 .entry k() {}"))
        self.assertIn("bytes; the limit is 67108864", refusal(TEXT + " " * 2**26))

    def test_fatbins(self):
        cubin_only = fatbin(elf_90=assemble(TEXT))
        self.assertRegex(refusal(cubin_only), "has no PTX.*lower with cubin-format=isa")
        for flag in ("--compress-mode=speed", "--compress-mode=size"):
            image = fatbin(flag, ptx_90=TEXT.encode())
            for offset, value, cause in [
                (24, 2**40, "cut short or corrupt"),
                (72, 2**40, "has 1099511627776 bytes; the limit is 67108864"),
                (72, 100, "compressed PTX is corrupt"),
            ]:
                self.assertIn(
                    cause, refusal(image[:offset] + struct.pack("Q", value) + image[offset + 8 :])
                )

    def survive(self, images):
        """Each loads, or is refused by a check that was made on purpose."""
        messages = [*map(refusal, images)]
        for message in filter(None, messages):
            self.assertRegex(message, "of the PTX|fatbin|the PTX makes")
        self.assertGreater(len({*messages}), 20)

    def test_invented_instructions(self):
        source, translated = random.Random(2), 0
        for family in sorted((SOURCE / "cpu/compiler/ptx/instructions").glob("*.cpp")):
            code = family.read_text()
            names = re.findall(r'{"(\w+)",', code.partition("Rows[] =")[2])
            modifiers = re.findall(r'"([\w:]+)"', code.partition("Rows[] =")[0])
            for _ in range(1000 if FULL else 30):
                message = invented(source, source.choice(names), modifiers)
                self.assertRegex(message, f"line 4 of the PTX|{TRANSLATED}")
                translated += TRANSLATED in message
        self.assertGreater(translated, 20)

    def test_damaged_text(self):
        source = random.Random(3)
        tokens = re.findall(r"\s+|[.%]?\w+|.", re.sub(r"/\*.*\*/|//.*", "", TEXT))
        places = [index for index, token in enumerate(tokens) if token.strip()]
        others = [tokens[place] for place in places] + re.findall(r"\.\w+", "".join(STATEMENTS))

        def damaged():
            place = source.choice(places)
            alike = [token for token in others if token[0] == tokens[place][0]]
            new = source.choice(["", source.choice(others), source.choice(alike) + tokens[place]])
            return "".join([*tokens[:place], new, *tokens[place + 1 :]])

        self.survive(damaged() for _ in range(3000 if FULL else 250))

    def test_damaged_fatbins(self):
        source = random.Random(4)
        whole = [
            fatbin(f"--compress-mode={mode}", ptx_90=TEXT.encode()) for mode in ("speed", "size")
        ]

        def damaged():
            image = bytearray(source.choice(whole))
            # The driver is given no size, so what the outer header claims has to be there.
            image[source.choice([source.randrange(16, 96), source.randrange(16, len(image))])] ^= (
                1 << source.randrange(8)
            )
            return bytes(image)

        self.survive(damaged() for _ in range(1500 if FULL else 120))
