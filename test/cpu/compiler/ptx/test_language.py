"""PTX as people write it: by itself, in fatbins, and inline."""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import fixture
from formats import Column, words
from gantry_testing.commands import assemble, run_binary
from gantry_testing.places import TOOLKIT

TEXT = (fixture.HERE / "language.ptx").read_text()
RESULTS = re.findall(r"/\* gives: (.*) \*/", TEXT)
COLUMNS = [*map(Column, RESULTS)]
WANTED = [eval(result, {"t": t}) % 2**64 for t in range(32) for result in RESULTS]


def fatbin(*flags, **images):
    """The keywords are such as ptx_80."""
    with tempfile.TemporaryDirectory() as folder:
        for name, image in images.items():
            Path(folder, name).write_bytes(image)
            flags += (
                "--image3=kind={},sm={},file={}".format(*name.split("_"), Path(folder, name)),
            )
        run_binary(TOOLKIT / "bin/fatbinary", "-64", f"--create={folder}/all", *flags)
        return Path(folder, "all").read_bytes()


def storing(number, chip):
    return fixture.ptx_kernel(f"st.u64 [%out], {number};", 1, 1, chip)


class Language(fixture.TestCase):
    def test_handwritten(self):
        assemble(TEXT)
        self.check(TEXT, b"", COLUMNS, WANTED)

    def test_vector_registers(self):
        body = """.reg .v2 .u32 %pair; .reg .v4 .b16 %four<3>; .reg .b64 %whole;
            ld.v2.u32 %pair, [%in]; add.u32 %pair.x, %pair.x, %pair.g; st.v2.u32 [%out], %pair;
            mov.b64 %whole, %pair; mov.b64 %four1, %whole; mov.v4.b16 %four2, %four1;
            mov.b16 %four2.w, 9; st.v4.b16 [%out + 8], %four2;"""
        columns, wanted = [Column("pair"), Column("four")], [2 << 32 | 3, 9 << 48 | 2 << 32 | 3]
        self.check(fixture.ptx_kernel(body, 1, 2), words([2 << 32 | 1]), columns, wanted)

    def test_several_results(self):
        head = """.func (.reg .u32 %quotient, .reg .f32 %rest) divide(.reg .u32 %x) {
            .reg .u32 %r; div.u32 %quotient, %x, 7; rem.u32 %r, %x, 7; cvt.rn.f32.u32 %rest, %r;
            ret;
        }"""
        body = """.reg .b32 %a, %b; ld.u32 %a, [%in]; call (%a, %b), divide, (%a);
            st.v2.b32 [%out], {%a, %b};"""
        module = fixture.cpu.load(fixture.ptx_kernel(body, 1, 1, head=head))
        got = fixture.cpu.compute(module, "kernel", words([30]), 1, 1)
        self.assertEqual(got, [0x40000000 << 32 | 4])

    def test_short_local_and_constant_addresses(self):
        """The xor hides from the translator where each address comes from."""
        body = """.local .align 8 .b32 stack[4]; .reg .b32 %zero, %a, %v; .reg .b64 %wide;
            ld.u32 %zero, [%in]; mov.b32 %a, table; xor.b32 %a, %a, %zero;
            ld.const.u32 %v, [%a + 4]; add.u32 %v, %v, %thread;
            mov.b32 %a, stack; xor.b32 %a, %a, %zero; st.local.u32 [%a + 8], %v;
            cvt.u64.u32 %wide, %a; cvta.local.u64 %wide, %wide;
            ld.u32 %v, [%wide + 8]; st.u32 [%out], %v;"""
        ptx = fixture.ptx_kernel(body, 1, 1, head=".const .align 4 .u32 table[2] = {1, 500};")
        self.check(ptx, words([0] * 40), [Column("short")], list(range(500, 540)))

    def test_bitcode_keeps_subnormal_numbers_in_bf16(self):
        body = """%x = load float, ptr %in
            %narrow = fptrunc float %x to bfloat
            %twice = fadd bfloat %narrow, %narrow
            store bfloat %twice, ptr %out"""
        image = fixture.bitcode_of(fixture.TRIPLE + fixture.ir_kernel(body, 1, 1))
        self.check(image, words([0x00100000]), [Column("twice")], [0x20])

    def test_as_editors_save_it(self):
        for text in (
            "\ufeff" + TEXT,
            TEXT.replace("\n", "\r\n"),
            TEXT.rstrip(),
            TEXT.replace("\n", " \n\n"),
        ):
            self.check(text.encode(), b"", COLUMNS, WANTED)

    def test_fatbins_in_each_compression(self):
        images = {"elf_90": assemble(TEXT), "ptx_90": TEXT.encode()}
        made = [
            fatbin(flag, **images)
            for flag in ("--compress=false", "--compress-mode=speed", "--compress-mode=size")
        ]
        self.assertEqual(len({*map(len, made)}), 3)
        for image in made:
            self.check(image, b"", COLUMNS, WANTED)

    def test_fatbin_gives_the_nearest_chip(self):
        for chips, chosen in [([75, 80, 90], 80), ([90, 75], 75), ([90, 86], 86)]:
            image = fatbin(**{f"ptx_{chip}": storing(chip, chip).encode() for chip in chips})
            self.check(image, b"", [Column("chip")], [chosen])

    def test_the_host_can_set_a_constant(self):
        body = "ld.const.u64 %in, [limit + 8]; st.u64 [%out], %in;"
        module = fixture.cpu.load(
            fixture.ptx_kernel(body, 1, 1, head=".const .u64 limit[2] = {1, 2};")
        )
        address, size = ctypes.c_void_p(), ctypes.c_size_t()
        fixture.cpu.call(
            "cuModuleGetGlobal", ctypes.byref(address), ctypes.byref(size), module, b"limit"
        )
        self.assertEqual(ctypes.string_at(address, size.value), words([1, 2]))
        ctypes.memmove(address, words([3, 4]), 16)
        self.assertEqual(fixture.cpu.compute(module, "kernel", b"", 1, threads=1), [4])

    def test_asking_for_a_space_takes_no_room(self):
        head = """.shared .b8 mine[40000], others[40000];
            .entry other() { st.shared.u8 [others], 1; }"""
        body = """.reg .b64 places<3>; .reg .b32 x; .reg .pred p; .local .b32 own;
            cvta.shared.u64 places0, mine + 39999; cvta.local.u64 places1, own;
            mov.b64 places2, %out;"""
        for index, (place, space) in enumerate(product(range(3), ["shared", "local", "global"])):
            body += f"isspacep.{space} p, places{place}; selp.b32 x, 1, 0, p;"
            body += f"st.u32 [%out + {8 * index}], x;"
        ptx = fixture.ptx_kernel(body, 1, 9, head=head)
        self.check(ptx, b"", [Column("isspacep")] * 9, [1, 0, 0, 0, 1, 0, 0, 0, 1])

    def test_a_checked_run_gives_the_source_line_and_the_variable(self):
        head = '.file 2 "dir/a b.mlir"\n.shared .b32 first[4], second[4];'
        body = ".loc 2 7 1\nst.shared.u32 [second], 1;\n.loc 2 8 5\nst.shared.u32 [first + 16], 1;"
        ptx = fixture.ptx_kernel(body, 1, 1, head=head)
        script = f"""if True:
            import contextlib, fixture
            with contextlib.suppress(Exception):
                fixture.cpu.compute(fixture.cpu.load({ptx!r}), "kernel", b"", 1, 1)
            print(fixture.cpu.log())"""
        done = subprocess.run(
            [sys.executable, "-B", "-c", script],
            env=os.environ | {"GANTRY_CHECK": "1"},
            capture_output=True,
            text=True,
        )
        self.assertRegex(done.stdout, "dir/a b.mlir:8:5: out of bounds: .*first")

    def test_chips_before_sync(self):
        body = """.reg .b32 x; .reg .pred p;
            shfl.bfly.b32 x, %thread, 1, 31; st.u32 [%out], x;
            setp.lt.u32 p, %thread, 3; vote.ballot.b32 x, p; st.u32 [%out + 8], x;"""
        ptx = fixture.ptx_kernel(body, 1, 2, chip=50).replace(".version 8.4", ".version 6.0")
        self.check(ptx.encode(), b"", COLUMNS[:2], [x for t in range(8) for x in (t ^ 1, 7)])

    def test_inline(self):
        body = r"""
            %x = load i32, ptr %in
            call void asm sideeffect ".reg .b32 kept; mul.lo.u32 kept, $0, $1;",
                "r,n"(i32 %x, i32 -3)
            %low = call i32 asm sideeffect "add.cc.u32 $0, $0, kept;", "=r,0"(i32 -1)
            %carry = call i32 asm sideeffect "addc.u32 ${0}, 0, 0;", "=r,~{memory}"()
            %cell = getelementptr i32, ptr addrspace(3) @cells, i32 %thread
            %odd = trunc i32 %x to i1
            %both = call {i32, float} asm sideeffect "{ .reg .pred more; mov.u32 $0, 0;
                $$again${:uid}: add.u32 $0, $0, 2; setp.lt.u32 more, $0, $2;
                @more bra $$again${:uid};
                st.shared.f32 [$3], 1.0; @$4 st.shared.f32 [$3], $5; ld.shared.f32 $1, [$3]; }",
                "=r,=f,r,r,b,f"(i32 %x, ptr addrspace(3) %cell, i1 %odd, float 2.0)
            %count = extractvalue {i32, float} %both, 0
            %stored = extractvalue {i32, float} %both, 1
            call void asm sideeffect "st.v4.b32 [$0], {$1, $2, $3, $4};", "l,r,r,r,f"(
                ptr %out, i32 %low, i32 %carry, i32 %count, float %stored)"""
        ir = (
            fixture.TRIPLE
            + "@cells = internal addrspace(3) global [8 x i32] undef"
            + fixture.ir_kernel(body, 1, 2)
        )
        wanted = []
        for x in range(8):
            wanted.append((-1 - 3 * x) % 2**32 + ((x > 0) << 32))
            wanted.append(max(x + x % 2, 2) + ((0x40000000 if x % 2 else 0x3F800000) << 32))
        self.check(fixture.bitcode_of(ir), words(range(8)), COLUMNS[:2], wanted)
