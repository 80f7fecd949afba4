"""The counters are those that others measured on cards. docs/internals/tests.md has the sources."""

import unittest

from gantry_testing.places import FULL
from samples import (
    Launch,
    add_constant,
    matrix_load,
    module,
    one_access,
    profile,
    shared_load,
    sobel,
    transpose,
)

ALL = range(32)
COLUMN = "mov.u32 %r5, tile; mad.lo.u32 %r6, %r0, 128, %r5; ld.shared.b32 %r7, [%r6];\n"
# The bytes for each lane, the active lanes, the index of each, the wavefronts and the conflicts.
ON_A_V100 = [
    (4, ALL, lambda t: t, 1, 0),
    (4, ALL, lambda t: t + 1, 1, 0),
    (4, ALL, lambda t: t // 2, 1, 0),
    (4, ALL, lambda t: 2 * t, 2, 1),
    (4, ALL, lambda t: 4 * t, 4, 3),
    (4, ALL, lambda t: t if t < 16 else t + 32, 1, 0),
    (4, ALL, lambda t: 2 * t + 1 if t < 16 else 2 * t, 1, 0),
    (8, range(16), lambda t: t, 1, 0),
    (8, ALL, lambda t: t, 2, 0),
    (8, ALL, lambda t: t % 16, 2, 0),
    (8, [*range(15), 16], lambda t: min(t, 15), 2, 0),
    (8, ALL, lambda t: t // 2, 1, 0),
    (8, ALL, lambda t: t // 2 if t < 16 else 4 * (t // 4) + t % 2, 2, 0),
    (16, [15, 16], lambda t: 4, 2, 0),
    (16, [0, 15], lambda t: 4, 1, 0),
    (16, ALL, lambda t: 2 * (t // 8) + t // 2 % 2, 2, 0),
    (16, ALL, lambda t: 2 * (t // 8) + (t // 2 if t < 16 else t) % 2, 4, 0),
    (16, ALL, lambda t: 4 * (t // 16) + t // 8 % 2 + 8 * (t // 4 % 2), 4, 2),
    (
        16,
        ALL,
        lambda t: 4 * (t // 16) + 8 * (t // 8 % 2) + 2 * ((t // 2 if t < 16 else t) % 2),
        4,
        0,
    ),
    (16, ALL, lambda t: t, 4, 0),
]


class Case(unittest.TestCase):
    def check(self, kernel, **expected):
        self.assertEqual({name: kernel[name] for name in expected}, expected)


class NvidiaSamples(Case):
    """These were measured on an RTX A4500, which is an sm_86."""

    def test_transpose(self):
        size = 8192 if FULL else 1024
        scale = (8192 // size) ** 2
        for pitch, wavefronts, conflicts in ((32, 69_206_016, 65_011_712), (33, 4_194_304, 0)):
            self.check(
                profile(transpose(size, pitch)),
                **{
                    f"{space}_{kind}_requests": 2_097_152 // scale
                    for space in ("global", "shared")
                    for kind in ("load", "store")
                },
                global_load_sectors=8_388_608 // scale,
                global_store_sectors=8_388_608 // scale,
                global_sectors=2 * 8_388_608 // scale,
                global_load_bytes=4 * size * size,
                shared_wavefronts=wavefronts // scale,
                shared_ideal_wavefronts=4_194_304 // scale,
                shared_bank_conflicts=conflicts // scale,
            )

    def test_adding_a_constant(self):
        for each, sectors in ((1, 786_432), (3, 2_359_296)):
            self.check(
                profile(add_constant(3 << 20, each)),
                global_load_requests=98_304,
                global_store_requests=98_304,
                global_load_sectors=sectors,
                global_store_sectors=sectors,
                global_load_ideal_sectors=786_432,
                global_store_ideal_sectors=786_432,
                f64_operations=3 << 20,
            )

    def test_sobel(self):
        self.check(
            profile(sobel(1024)),
            global_load_requests=294_912,
            global_load_sectors=1_565_700,
            global_load_ideal_sectors=294_912,
        )


class OneWarp(Case):
    def test_shared_loads(self):
        for row, (width, lanes, index, wavefronts, conflicts) in enumerate(ON_A_V100):
            with self.subTest(row=row):
                kernel = profile(shared_load(width, index, lanes))
                self.check(kernel, shared_wavefronts=wavefronts, shared_bank_conflicts=conflicts)

    def test_wide_loads_in_a_bad_layout(self):
        """A user saw 32 wavefronts and 28 conflicts for each such load."""
        kernel = profile(shared_load(16, lambda t: 8 * t))
        self.check(kernel, shared_wavefronts=283_023_360 // 8_844_480, shared_bank_conflicts=28)

    def test_stores_are_not_paired(self):
        store = one_access("st.shared.v2.b32 [%r6], {%r10, %r11}", [t // 2 * 8 for t in ALL])
        self.check(profile(store), shared_store_wavefronts=2, shared_load_wavefronts=0)

    def test_ldmatrix(self):
        self.check(profile(matrix_load(2, 32, ".trans")), shared_bank_conflicts=2)
        for count in (1, 2, 4):
            for pitch, passes in ((16, 1), (32, 2), (64, 4), (128, 8), (144, 1)):
                self.check(
                    profile(matrix_load(count, pitch)),
                    shared_wavefronts=count * passes,
                    shared_ideal_wavefronts=count,
                    shared_load_bytes=128 * count,
                )

    def test_stmatrix(self):
        instruction = "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%r6], {%r10, %r11}"
        kernel = profile(one_access(instruction, [64 * t for t in ALL]))
        self.check(kernel, shared_store_wavefronts=8, shared_store_ideal_wavefronts=2)


def needing_registers(count, chip, threads, shared_bytes=0):
    """ptxas gives this kernel `count` registers, and spills the rest of its 200 values."""
    loads = "".join(f"ld.volatile.global.b32 %v{i}, [%a0+{4 * i}];" for i in range(200))
    stores = "".join(f"st.volatile.global.b32 [%a2+{4 * i}], %v{i};" for i in range(200))
    body = ".reg .b32 %v<200>; mad.wide.u32 %a2, %r0, 4, %a1; mad.wide.u32 %a0, %r0, 4, %a0;"
    ptx = module(body + loads + stores, chip=chip, directives=f".maxnreg {count}")
    return Launch(ptx, block=(threads, 1, 1), size=1 << 13, shared_bytes=shared_bytes)


class Occupancy(Case):
    def test_limits_that_nsight_gave_for_the_samples(self):
        """It chose 64 KiB of shared memory for the transpose; the most, 100 KiB, is taken here."""
        kernel = profile(needing_registers(24, "sm_86", 256, 4096))
        limits = kernel["occupancy"]["block_limits"]
        self.check(limits, warps=6, registers=10, blocks=16, shared_memory=100 * 1024 // 5120)
        self.assertEqual(kernel["occupancy"]["limited_by"], ["warps"])
        kernel = profile(needing_registers(34, "sm_86", 256))
        self.check(kernel["occupancy"]["block_limits"], registers=6)

    def test_percentages(self):
        for chip, threads, count, shared_bytes, percent, limit in (
            ("sm_80", 256, 32, 0, 100, "registers"),
            ("sm_80", 256, 33, 0, 75, "registers"),
            ("sm_90", 128, 168, 0, 18.75, "registers"),
            ("sm_80", 32, 24, 0, 50, "blocks"),
            ("sm_80", 128, 64, 49152, 18.75, "shared_memory"),
            ("sm_90", 128, 64, 49152, 25, "shared_memory"),
            ("sm_80", 1024, 65, 0, 0, "registers"),
        ):
            with self.subTest(chip=chip, threads=threads, registers=count):
                kernel = profile(needing_registers(count, chip, threads, shared_bytes))
                self.check(kernel, chip=chip, registers=count, registers_from="ptxas")
                self.assertEqual(kernel["occupancy"]["percent"], percent)
                self.assertIn(limit, kernel["occupancy"]["limited_by"])
                self.assertGreater(kernel["spill_store_bytes"], 4 * (190 - count))
                self.assertTrue(any("ptxas spills" in each for each in kernel["findings"]))
                self.assertEqual(percent == 0, "cannot launch" in kernel["findings"][0])


class Instructions(Case):
    def test_arithmetic(self):
        body = """.reg .f32 %f; mov.f32 %f, 0f3F800000; mov.u32 %r9, 0;
        fma.rn.f32 %f, %f, %f, %f; setp.lt.u32 %p0, %r0, 8; @%p0 mul.f32 %f, %f, %f;
        fma.rn.f16x2 %r9, %r9, %r9, %r9; mad.lo.u32 %r9, %r9, %r9, %r9;
        mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16
            {%r10, %r11}, {%r9, %r9, %r9, %r9}, {%r9, %r9}, {%r9, %r9};"""
        self.check(
            profile(Launch(module(body))),
            f32_operations=2 * 32 + 8,
            f16_operations=4 * 32,
            integer_operations=2 * 32,
            tensor_operations=2 * 16 * 8 * 16,
            branches=0,
        )

    def test_what_is_not_modelled_is_named_and_not_counted(self):
        body = """.local .align 4 .b8 own[16]; mov.u32 %r5, tile; mad.lo.u32 %r6, %r0, 128, %r5;
        cp.async.ca.shared.global [%r6], [%a0], 16; cp.async.wait_all;
        atom.shared.add.u32 %r7, [%r6], 1; red.global.add.u32 [%a1], %r7;
        st.local.u32 [own], %r7; ld.const.u32 %r7, [table];"""
        before = ".shared .align 16 .b8 tile[4096]; .const .u32 table = 1;"
        kernel = profile(Launch(module(body, before)))
        self.check(kernel, global_sectors=0, shared_wavefronts=0, global_atomic_bytes=128)
        names = ["cp.async", "constant memory", "local memory"]
        names += ["the banks of atomics", "the sectors of atomics"]
        self.assertEqual(kernel["not_modelled"], dict.fromkeys(names, 1))

    def test_generic_address_counts_for_the_memory_that_it_reaches(self):
        body = """mov.u64 %a2, tile; cvta.shared.u64 %a2, %a2; setp.lt.u32 %p0, %r0, 4;
        selp.b64 %a2, %a2, %a0, %p0; mad.wide.u32 %a2, %r0, 128, %a2; st.u32 [%a2], %r0;"""
        kernel = profile(Launch(module(body, ".shared .align 4 .b8 tile[4096];")))
        self.check(kernel, shared_store_wavefronts=4, global_store_sectors=28)

    def test_generic_address_of_memory_that_is_not_modelled(self):
        body = """mov.u64 %a2, table; cvta.const.u64 %a2, %a2; ld.u32 %r4, [%a2];
        mov.u64 %a2, tile; cvta.shared.u64 %a2, %a2; xor.b32 %r5, %r2, 1; mapa.u64 %a2, %a2, %r5;
        barrier.cluster.arrive; barrier.cluster.wait; st.u32 [%a2], 1;
        barrier.cluster.arrive; barrier.cluster.wait;"""
        before = ".shared .u32 tile; .const .u32 table = 1;"
        kernel = profile(Launch(module(body, before, "sm_90", ".reqnctapercluster 2"), (2, 1, 1)))
        leaves_out = {"constant memory": 2, "a cluster's shared memory": 2}
        self.check(kernel, global_requests=0, shared_requests=0, not_modelled=leaves_out)

    def test_a_lock_is_named(self):
        body = """Take: atom.global.cas.b32 %r4, [%a1], 0, 1; setp.ne.u32 %p0, %r4, 0;
        @%p0 bra Take;
        atom.global.exch.b32 %r4, [%a1], 0;"""
        self.assertIn("as for a lock", " ".join(profile(Launch(module(body)))["not_modelled"]))


class Advice(Case):
    def test_padding_is_advised_and_helps(self):
        (finding,) = profile(transpose(64, 32))["findings"]
        self.assertEqual(
            finding,
            "each load of tile takes 32 passes where 1 would do; pad each 128 bytes of it to 132",
        )
        self.assertEqual(profile(transpose(64, 33))["findings"], [])

    def test_padding_keeps_wide_accesses_aligned(self):
        (finding,) = (each for each in profile(matrix_load(4, 128))["findings"] if "tile" in each)
        self.assertIn("pad each 128 bytes of it to 144", finding)

    def test_no_padding_is_advised_that_would_cost_more_elsewhere(self):
        """Each odd padding makes a column of one of the diagonals, which are read twice."""
        body = COLUMN
        for padding in range(1, 32, 2):
            body += f"""\nmul.lo.u32 %r8, %r0, {32 - padding}; and.b32 %r8, %r8, 31;
            mad.lo.u32 %r8, %r8, 4, %r6;{"ld.shared.b32 %r7, [%r8];" * 2}"""
        kernel = profile(Launch(module(body, ".shared .align 4 .b8 tile[4096];")))
        (finding,) = kernel["findings"]
        self.assertIn("128 bytes of it to 136, which makes it 2", finding)

    def test_no_padding_is_advised_that_would_not_fit(self):
        kernel = profile(Launch(module(COLUMN, ".shared .align 4 .b8 tile[49152];")))
        self.assertEqual(kernel["findings"], ["each load of tile takes 32 passes where 1 would do"])

    def test_padding_keeps_atomics_aligned(self):
        body = f"{COLUMN} red.shared.add.u64 [%r6 + 8], 1;"
        (finding,) = profile(Launch(module(body, ".shared .align 8 .b8 tile[4096];")))["findings"]
        self.assertIn("to 136", finding)

    def test_paddings_fit_together(self):
        before = ".shared .align 4 .b8 tile[24064]; .shared .align 4 .b8 other[24064];"
        kernel = profile(Launch(module(COLUMN + COLUMN.replace("tile", "other"), before)))
        self.assertEqual(sorted("pad" in each for each in kernel["findings"]), [False, True])

    def test_advice_names_its_cost_in_occupancy(self):
        launch = Launch(module(COLUMN, ".shared .align 4 .b8 tile[40960];"))
        self.assertIn("then holds 3 blocks and not 4", profile(launch)["findings"][0])
        launch = Launch(module(COLUMN, f".shared .align 4 .b8 tile[{40960 // 128 * 132}];"))
        self.assertEqual(profile(launch)["occupancy"]["blocks"], 3)

    def test_strides_and_misalignment_are_named(self):
        for stride, offset, words in (
            (128, 0, "32 sectors where 4 would do; its lanes are 128 bytes apart"),
            (4, 4, "5 sectors where 4 would do; it begins 4 bytes into a sector"),
        ):
            body = f"mad.wide.u32 %a2, %r0, {stride}, %a1; st.global.b32 [%a2+{offset}], %r0;"
            expected = f"each store to global memory takes {words}"
            self.assertEqual(profile(Launch(module(body)))["findings"], [expected])
