"""Asynchronous instructions that lack a wait or a fence, and warps that break a rule."""

import ctypes
from ctypes import c_uint32, c_uint64, c_void_p

import planted

SIGNAL = "mbarrier::complete_tx::bytes"
WAIT = "{{ again: mbarrier.try_wait.parity.shared.b64 %p, [{}], {}; @!%p bra again; }}"
INIT = """@%first mbarrier.init.shared.b64 [full], 1; @%first mbarrier.init.shared.b64 [empty], 32;
    bar.sync 0;"""


def put_map(address):
    """Puts a map of 3 words at cell 256, for boxes of 4, in the first cells."""
    room = ctypes.create_string_buffer(256)
    place = ctypes.addressof(room) + -ctypes.addressof(room) % 128
    shape = [(c_uint64 * 1)(3), (c_uint64 * 1)(), (c_uint32 * 1)(4), (c_uint32 * 1)(1)]
    planted.driver.call(
        "cuTensorMapEncodeTiled",
        c_void_p(place),
        2,
        1,
        c_void_p(address + 1024),
        *shape,
        0,
        0,
        0,
        0,
    )
    ctypes.memmove(address, place, 128)


class Products(planted.TestCase):
    def test_waits_and_fences(self):
        wait, fence = "wgmma.wait_group.sync.aligned 0;", "fence.proxy.async;"
        body = f"""st.shared.u32 [%s], 0x3c003c00; {fence} bar.sync 0;
            mov.u32 %r4, tile; bfe.u32 %r4, %r4, 4, 14; cvt.u64.u32 %w0, %r4;
            wgmma.fence.sync.aligned; mov.b32 %r0, 0; mov.b32 %r1, 0;
            wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {{%r0, %r1}}, %w0, %w0, 1, 1, 1, 0, 0;
            wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {{%r0, %r1}}, %w0, %w0, 1, 1, 1, 0, 0;
            wgmma.commit_group.sync.aligned; mov.b32 %r2, %r0; {wait}
            st.shared.u32 [%s], %t;
            st.u32 [%own], %r2;"""
        overwrite = "bar.sync 0; st.shared.u32 [%s], 0;"
        use = r"k:8:0: missing wait: use of the accumulator of .* \(k:5:0\); it needs "
        bugs = [
            (f"{wait}\n            st.shared.u32 [%s], %t;", "\n", use + "wgmma.wait_group"),
            ("0;\n            st.shared.u32 [%s], %t;", "1;\n", use + "wgmma.wait_group"),
            ("wgmma.commit_group.sync.aligned;", "", "wgmma.commit_group and|race"),
            ("mov.b32 %r2, %r0", "add.u32 %r2, %r0, 1", "k:6:0: missing wait: use"),
            (wait, overwrite + wait, r"k:6:0: missing wait: write .* pending wgmma .*\(k:4:0\)"),
            ("wgmma.fence.sync.aligned;", "", "k:4:0: missing fence: no wgmma.fence"),
            (wait, f"@%first {wait} {wait}", "partial warp: .* is elsewhere"),
            ("%w0, %r4;", "%w0, %r4; @%first add.u64 %w0, %w0, 1;", "partial warp: .* has another"),
            (fence, "", r"k:4:0: missing fence: .* no fence.proxy.async .*\(k:1:0\)"),
        ]
        self.check(body, bugs, threads=128)

    def test_an_accumulator_that_is_scaled_between_products_needs_a_fence(self):
        product = (
            "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r0, %r1}, %w0, %w0, 1, 1, 1, 0, 0;"
            "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
        )
        body = f"""st.shared.u32 [%s], 0x3c003c00; fence.proxy.async; bar.sync 0;
            mov.u32 %r4, tile; bfe.u32 %r4, %r4, 4, 14; cvt.u64.u32 %w0, %r4;
            mov.b32 %r0, 0; mov.b32 %r1, 0; wgmma.fence.sync.aligned; {product}
            st.u32 [%own], %r0; {product}
            add.f16x2 %r0, %r0, %r0; add.f16x2 %r1, %r1, %r1; wgmma.fence.sync.aligned; {product}"""
        bugs = [("%r1; wgmma.fence.sync.aligned;", "%r1;", "k:5:0: missing fence: no wgmma.fence")]
        self.check(body, bugs, threads=128)


class BulkCopies(planted.TestCase):
    def test_a_store(self):
        wait = "cp.async.bulk.wait_group 0;"
        body = f"""st.shared.u32 [%s], %t; fence.proxy.async; bar.sync 0;
            @%first cp.async.bulk.global.shared.bulk_group [%g], [tile], 256;
            cp.async.bulk.commit_group; {wait} bar.sync 1;
            st.shared.u32 [%s], 0;
            ld.u32 %r0, [%own]; st.u32 [%own + 512], %r0;"""
        source = r"k:4:0: missing wait: write .* pending bulk store .*\(k:2:0\) reads"
        bugs = [
            ("wait_group", "wait_group.read", r"k:5:0: missing wait: read .* pending bulk store"),
            ("bar.sync 1;", "", "race|missing wait"),
            ("fence.proxy.async;", "", "k:2:0: missing fence"),
            ("fence.proxy.async;", "fence.proxy.async.global;", "k:2:0: missing fence"),
        ]
        self.check(body, bugs, threads=64)
        bugs = [(wait, "", source), ("group 0", "group 1", source)]
        self.check(body.rsplit("\n", 1)[0], bugs, threads=64)
        bugs = [(wait, "", "k:2:0: missing wait: the block ends")]
        self.check(body.rsplit("\n", 2)[0], bugs, threads=64)

    def test_a_pipeline_of_loads(self):
        def load(offset):
            return (
                "@%first mbarrier.arrive.expect_tx.shared.b64 _, [full], 128; "
                f"@%first cp.async.bulk.shared.global.{SIGNAL} [tile], [%g+{offset}], 128, [full];"
            )

        use = "ld.shared.u32 %r0, [%s]; st.u32 [%own + 512], %r0;"
        release = "mbarrier.arrive.shared.b64 _, [empty];"
        body = f"""{INIT} {load(0)}
            {WAIT.format("full", 0)} {use} {release}
            {WAIT.format("empty", 0)} {load(128)}
            {WAIT.format("full", 1)} {use}"""
        bugs = [
            (WAIT.format("full", 1), "", r"k:5:0: missing wait: .* pending bulk copy .*\(k:4:0\)"),
            (WAIT.format("empty", 0), "", "race|missing wait"),
            (f"{use} {release}", f"{release} {use}", "race|missing wait"),
            ("bar.sync 0;", "", r"race: atomic .* after the write by .*\(k:1:0\)"),
            ("[full], 128", "[full], 256", "deadlock: .* 128 bytes; the count of bytes"),
        ]
        self.check(body, bugs, threads=32)

    def test_the_source_of_a_load_and_the_end_of_its_block(self):
        wait, overwrite = WAIT.format("full", 0), "st.u32 [%own], 5;"
        body = f"""{INIT} @%first mbarrier.arrive.expect_tx.shared.b64 _, [full], 128;
            @%first cp.async.bulk.shared.global.{SIGNAL} [tile], [%g], 128, [full]; bar.sync 1;
            {wait} {overwrite}"""
        test = "mbarrier.test_wait.parity.shared.b64 %p, [full], 0;"
        bugs = [
            (
                f"{wait} {overwrite}",
                f"{overwrite} bar.sync 0; {wait}",
                "k:4:0: missing wait: write to",
            ),
            (f"{wait} {overwrite}", "", "k:3:0: missing wait: the block ends"),
            (wait, test, "race"),
        ]
        self.check(body, bugs, threads=32)
        wait = "cp.async.wait_all;"
        body = f"cp.async.ca.shared.global [%s], [%own], 4; {wait} {overwrite}"
        bugs = [(f"{wait} {overwrite}", f"{overwrite} {wait}", "source of the pending cp.async")]
        self.check(body, bugs, threads=32)

    def test_tensor_maps(self):
        fence = "fence.proxy.tensormap::generic.acquire.gpu [%g], 128;"
        body = f"""st.shared.v4.u32 [tile], {{1, 2, 3, 0}}; fence.proxy.async;
            add.u64 %w0, %g, 2048; tensormap.replace.tile.global_address.global.b1024.b64 [%g], %w0;
            fence.proxy.tensormap::generic.release.gpu; {fence} mov.u32 %r0, 0;
            cp.async.bulk.tensor.1d.global.shared.bulk_group [%g, {{%r0}}], [tile];
            cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"""
        bugs = [
            (fence, "", "k:4:0: missing fence: the tensor map"),
            ("fence.proxy.tensormap::generic.release.gpu;", "", "generic.release since"),
            (
                "mov.u32 %r0, 0;",
                "ld.u32 %r0, [%g]; st.u32 [%g], %r0; mov.u32 %r0, 0;",
                "generic.acquire on it since",
            ),
            ("3, 0}", "3, 4}", "k:4:0: ragged store: write of 4 bytes .* offset 2060"),
        ]
        self.check(body, bugs, prepare=put_map)


class Waits(planted.TestCase):
    def test_sleeping_does_not_hide_a_deadlock(self):
        body = """mbarrier.init.shared.b64 [full], 1; mbarrier.arrive.shared.b64 _, [full];
            again: nanosleep.u32 9; mbarrier.test_wait.parity.shared.b64 %p, [full], 0;
            @!%p bra again;"""
        self.check(body, [("[full], 1", "[full], 2", "deadlock: it waits for an mbarrier")])


class Warps(planted.TestCase):
    FILL = "st.shared.v4.u32 [%r7], {0, 0, 0, 0}; bar.warp.sync -1;"
    ROWS = f"mov.u32 %r7, tile; mad.lo.u32 %r7, %t, 16, %r7; {FILL}"

    def test_ldmatrix(self):
        body = f"""{self.ROWS} add.u32 %r7, %r7, 0;
            ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{%r0}}, [%r7]; st.u32 [%own], %r0;"""
        bugs = [
            ("%r7, 0;", "%r7, 8;", "k:2:0: misaligned: a row of the matrix begins 8 bytes past"),
            ("%r7, 0;", "%r7, 0; setp.gt.u32 %p, %t, 23; @%p ret;", "partial warp: only 24"),
            ("bar.warp.sync -1;", "", "k:2:0: race: read"),
        ]
        self.check(body, bugs, threads=32)

    def test_wmma(self):
        body = """wmma.load.c.sync.aligned.row.m16n16k16.f16 {%r0, %r1, %r2, %r3}, [%g + 0], 24;"""
        bugs = [("24", "20", "rows are 40 bytes apart"), ("+ 0", "+ 4", "begins 4 bytes past")]
        self.check(body, bugs, threads=32)
        body = f"mul.wide.u32 %w0, %t, 0; add.u64 %g, %g, %w0; {body}"
        self.check(body, [("%t, 0", "%t, 16", "partial warp: .* has another")], threads=32)

    def test_wmma_does_not_order_its_lanes(self):
        shape = "sync.aligned.row.m16n16k16.f16"
        body = f"""st.u32 [%own], %t; bar.warp.sync -1;
            wmma.load.c.{shape} {{%r0, %r1, %r2, %r3}}, [%g], 16;
            wmma.store.d.{shape} [%g + 1024], {{%r0, %r1, %r2, %r3}}, 16; bar.warp.sync 0xffffffff;
            ld.u32 %r0, [%own + 1024]; st.u32 [%own + 2048], %r0;"""
        bugs = [
            ("bar.warp.sync -1;", "", "k:2:0: race"),
            ("bar.warp.sync 0xffffffff;", "", "k:4:0: race"),
        ]
        self.check(body, bugs, threads=32)

    def test_a_mask_must_have_the_lane(self):
        body = "vote.sync.ballot.b32 %r0, %first, 0xffffffff;"
        self.check(body, [("0xffffffff", "0xffff", "absent lane: the mask")], threads=32)

    def test_a_value_from_an_absent_lane_counts_once_it_is_used(self):
        steps = "".join(
            f"shfl.sync.down.b32 %r1, %r0, {n}, 31, -1; add.u32 %r0, %r0, %r1;"
            for n in (8, 4, 2, 1)
        )
        body = f"mov.u32 %r0, %t; {steps}\n@%first st.u32 [%g], %r0;"
        self.check(body, [("%r0, 8,", "%r0, 16,", "k:1:0: absent lane: .* lane [123]")], threads=16)

    def test_lanes_may_all_store_a_butterfly_sum_whose_rounding_differs(self):
        steps = "".join(
            f"shfl.sync.bfly.b32 %r1, %r0, {n}, 31, -1; add.f32 %r0, %r0, %r1;"
            for n in (8, 4, 2, 1)
        )
        body = f"""cvt.rn.f32.u32 %r2, %t; sin.approx.f32 %r2, %r2; mul.f32 %r3, %r2, %r2;
            shfl.sync.bfly.b32 %r1, %r3, 16, 31, -1; fma.rn.f32 %r0, %r2, %r2, %r1; {steps}
            shr.u32 %r4, %t, 5; mov.u32 %r5, tile; mad.lo.u32 %r5, %r4, 4, %r5;
            st.shared.f32 [%r5], %r0;"""
        race = "k:4:0: race: write"
        bugs = [
            ("%r3, 16", "%r2, 16", race),
            ("%r0, 4,", "%r0, 8,", race),
            ("%t, 5", "%t, 6", race),
        ]
        self.check(body, bugs, threads=512)

    def test_only_a_whole_warp_may_end_before_a_barrier(self):
        body = "setp.ge.u32 %p, %t, 32; @%p ret; bar.sync 0;"
        self.check(body, [("%t, 32", "%t, 33", "divergent barrier")], threads=72)


class Values(planted.TestCase):
    def test_a_bit_field_may_be_set_beside_uninitialised_ones(self):
        body = """ld.shared.u32 %r0, [%s]; and.b32 %r0, %r0, -4096; or.b32 %r0, %r0, %t;
            st.shared.u32 [%s], %r0; ld.shared.u32 %r1, [%s + 128];
            bfi.b32 %r1, %t, %r1, 12, 20; st.shared.u32 [%s + 128], %r1;"""
        bugs = [("and.b32 %r0, %r0, -4096;", ""), ("st.shared.u32 [%s],", "st.u32 [%own],")]
        self.check(body, [(*bug, "k:1:0: never written") for bug in bugs], threads=32)

    def test_a_report_has_the_users_line_for_code_from_nvidias_headers(self):
        inlined = ".loc 2 {} 0, function_name $L__info_string0+4, inlined_at {} 0\n"
        body = inlined.format(90, "1 7") + inlined.format(91, "2 90") + "st.u32 [%g + 8192], 0;"
        text = planted.kernel_text("bar.sync 0;", None).replace("bar.sync 0;", body)
        for header, line in [
            ("/opt/cuda-13/include/a.h", "k:7:0"),
            ("/src/include/a.h", "a.h:91:0"),
        ]:
            report, _ = planted.run_text(f'{text}\n.file 2 "{header}"')
            self.assertIn(f"{line}: out of bounds", report)
