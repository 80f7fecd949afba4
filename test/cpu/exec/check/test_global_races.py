"""Threads and blocks that share global memory, in the ways that the PTX memory model allows."""

import os
import subprocess
import sys

import planted

# Block 0 passes a value to block 1.
MESSAGE = """setp.ne.u32 %p, %block, 0; @%p bra wait;
    st.u32 [%g], 7;
    {release} [%g + 128], 1; ret;
    wait: {acquire} %r0, [%g + 128]; setp.eq.u32 %p, %r0, 0; @%p bra wait; {after}
    ld.u32 %r0, [%g]; st.u32 [%g + 4], %r0;"""
BOTH_LINES = (
    r"k:5:0: race: read .* after the write by thread \[0,0,0\] of block \[0,0,0\] \(k:2:0\)"
)
# Prints the order in which the first lanes of warps take their tickets.
TICKETS = """and.b32 %r0, %t, 31; setp.ne.u32 %p, %r0, 0; @%p ret; atom.add.u32 %r0, [%g], 1;
    mad.lo.u32 %r1, %block, 100, %t; mad.wide.u32 %w0, %r0, 4, %g; st.u32 [%w0 + 4], %r1;"""


class GlobalRaces(planted.TestCase):
    def test_release_and_acquire(self):
        body = MESSAGE.format(release="st.release.gpu.u32", acquire="ld.acquire.gpu.u32", after="")
        bugs = [
            ("st.release", "st.relaxed", BOTH_LINES + ".*a release and an acquire"),
            ("ld.acquire", "ld.relaxed", BOTH_LINES + ".*no acquire or fence"),
            ("release.gpu", "release.cta", "race: atomic .* the scope of each atomic"),
            ("st.release.gpu", "st", "race"),
        ]
        self.check(body, bugs, blocks=2)

    def test_fences(self):
        release, after = "membar.gl; st.volatile.u32", "fence.acq_rel.gpu;"
        body = MESSAGE.format(release=release, acquire="ld.volatile.u32", after=after)
        bugs = [("membar.gl;", ""), ("membar.gl", "membar.cta"), (after, ""), (".gpu", ".cluster")]
        self.check(body, [(*bug, BOTH_LINES) for bug in bugs], blocks=2)

    def test_any_word_of_a_vector_can_be_the_flag(self):
        body = MESSAGE.format(release="st.release.gpu.u32", acquire="ld.acquire.gpu.u32", after="")
        body = body.replace("%r0, [%g + 128]", "%r0, [%g + 132]")
        stored = body.replace("u32 [%g + 128], 1", "v2.u32 [%g + 128], {1, 1}")
        loaded = body.replace("[%g + 128]", "[%g + 132]").replace(
            "u32 %r0, [%g + 132]", "v2.u32 {%r1, %r0}, [%g + 128]"
        )
        for each in (stored, loaded):
            self.check(each, [("st.release", "st.relaxed", BOTH_LINES)], blocks=2)

    def test_a_byte_or_a_half_of_a_vector_can_be_the_flag(self):
        body = MESSAGE.format(release="st.release.gpu.u32", acquire="ld.acquire.gpu.u32", after="")
        for vector, element, offset in [
            ("v2.u16 [%g + 128], {1, 1}", "u16", 130),
            ("v4.u8 [%g + 128], {1, 1, 1, 1}", "u8", 131),
        ]:
            stored = body.replace("u32 [%g + 128], 1", vector)
            stored = stored.replace("u32 %r0, [%g + 128]", f"{element} %r0, [%g + {offset}]")
            self.check(stored, [("st.release", "st.relaxed", BOTH_LINES)], blocks=2)

    def test_an_element_that_only_pads_a_vector_load_does_not_race(self):
        body = """mad.wide.u32 %w0, %t, 16, %g; xor.b64 %w1, %w0, 16;
            ld.v2.u32 {%r0, %r1}, [%w1]; st.u32 [%w0 + 4], %r0;"""
        self.check(body, [("{%r0, %r1}", "{%r1, %r0}", "race")], threads=64)

    def test_the_last_block_reads_all_and_resets_the_count(self):
        body = """mad.wide.u32 %w0, %block, 256, %own; st.u32 [%w0 + 4], %t; membar.gl; bar.sync 1;
            @%first atom.add.u32 %r0, [%g], 1; setp.eq.and.u32 %p, %r0, 3, %first;
            bar.red.or.pred %p, 0, %p; @!%p ret; fence.acq_rel.gpu;
            ld.u32 %r1, [%own + 4]; ld.u32 %r2, [%own + 772]; add.u32 %r1, %r1, %r2;
            st.u32 [%own + 2048], %r1; @%first st.u32 [%g], 0;"""
        bugs = [(old, "", "race") for old in ("membar.gl;", "bar.sync 1;", "fence.acq_rel.gpu;")]
        self.check(body, bugs, blocks=4, threads=64)

    def test_only_an_update_passes_on_another_threads_release(self):
        """The last block waits at another flag first, so it never reads the release itself."""
        body = """setp.ne.u32 %p, %block, 0; @%p bra others;
            st.u32 [%g], 7; st.release.gpu.u32 [%g + 128], 1; st.relaxed.gpu.u32 [%g + 128], 2; ret;
            others: setp.eq.u32 %p, %block, 2; @%p bra last;
            wait: ld.relaxed.gpu.u32 %r0, [%g + 128]; setp.ne.u32 %p, %r0, 2; @%p bra wait;
            atom.relaxed.gpu.exch.b32 %r0, [%g + 128], 3; st.relaxed.gpu.u32 [%g + 256], 1; ret;
            last: ld.relaxed.gpu.u32 %r0, [%g + 256]; setp.eq.u32 %p, %r0, 0; @%p bra last;
            again: ld.relaxed.gpu.u32 %r0, [%g + 128]; setp.ne.u32 %p, %r0, 3; @%p bra again;
            fence.acq_rel.gpu; ld.u32 %r0, [%g]; st.u32 [%g + 4], %r0;"""
        bug = "atom.relaxed.gpu.exch.b32 %r0,", "st.relaxed.gpu.u32", "k:8:0: race: read"
        self.check(body, [bug], blocks=3)

    def test_a_read_only_load_must_not_follow_a_write(self):
        body = """ld.global.nc.u32 %r0, [%own]; st.u32 [%own], %t; bar.sync 0;
            xor.b64 %w0, %own, 4; ld.global.u32 %r1, [%w0]; st.u32 [%own + 512], %r1;"""
        bug = "ld.global.u32", "ld.global.nc.u32", r"k:2:0: stale read: .* \(k:1:0\)"
        for write in ("st.u32", "st.volatile.u32", "st.release.gpu.u32", "red.add.u32"):
            self.check(body.replace("st.u32 [%own],", f"{write} [%own],"), [bug], threads=64)

    def test_a_read_only_load_must_not_follow_a_write_that_the_thread_has_seen(self):
        body = MESSAGE.format(release="st.volatile.u32", acquire="ld.volatile.u32", after="")
        body = body.replace("ld.u32 %r0, [%g];", "ld.global.u32 %r0, [%g + 128];")
        bug = "ld.global.u32", "ld.global.nc.u32", r"k:5:0: stale read: .* \(k:3:0\)"
        self.check(body, [bug], blocks=2)

    def test_a_lock(self):
        body = """take: atom.acquire.gpu.cas.b32 %r0, [%g], 0, 1; setp.ne.u32 %p, %r0, 0;
            @%p bra take; ld.u32 %r1, [%g + 4]; add.u32 %r1, %r1, 1; st.u32 [%g + 4], %r1;
            atom.release.gpu.exch.b32 %r0, [%g], 0;"""
        bugs = [(old, new, "race") for old, new in [(".acquire", ""), (".release", "")]]
        self.check(body, [*bugs, (".gpu", ".cta", "race")], blocks=3, threads=8)

    def test_neighbours_need_a_barrier(self):
        body = """st.u32 [%own], %t; bar.sync 0;
            xor.b64 %w0, %own, 4; ld.u32 %r0, [%w0]; st.u32 [%own + 512], %r0;"""
        self.check(body, [("bar.sync 0;", "", "race")], threads=64)
        by_warps = body.replace("bar.sync 0", "bar.warp.sync -1")
        self.check(by_warps, [("%own, 4", "%own, 128", "race")], threads=64)

    def test_bytes_of_one_word_and_equal_values_do_not_race(self):
        body = "mad.wide.u32 %w0, %block, 1, %g; st.u8 [%w0], %block; st.u32 [%g + 512], 9;"
        self.check(body, [("512], 9", "512], %block", "race: write")], blocks=200, threads=3)

    def test_a_reader_must_follow_one_of_the_writers_of_a_value(self):
        body = """setp.lt.u32 %p, %t, 2; @%p st.shared.u32 [tile], 7; bar.sync 0;
            ld.shared.u32 %r0, [tile]; st.u32 [%own], %r0;"""
        self.check(body, [("bar.sync 0", "bar.warp.sync -1", "race")], threads=64)
        body = """setp.lt.u32 %p, %block, 2; @%p st.u32 [%g], 7;
            ld.u32 %r0, [%g]; mad.wide.u32 %w0, %block, 8, %own; st.u32 [%w0 + 4], %r0;"""
        self.check(body, [("%block, 2", "%block, 1", "race")], blocks=2, threads=2)

    def test_a_write_must_follow_all_the_writers_of_a_value(self):
        body = """@%first st.u32 [%g], 0; bar.sync 0;
            setp.eq.u32 %p, %block, 3; @%p st.u32 [%g], 0;"""
        bugs = [("%p st.u32 [%g], 0", "%p st.u32 [%g], 1", "race: write")]
        self.check(body, bugs, blocks=4, threads=2)
        body = """st.shared.u32 [tile], 0; bar.sync 0;
            setp.eq.u32 %p, %t, 63; @%p st.shared.u32 [tile], 5;"""
        self.check(body, [("bar.sync 0", "bar.warp.sync -1", "k:2:0: race: write")], threads=64)

    def test_a_loop_that_polls_with_plain_loads(self):
        body = """@!%first st.volatile.u32 [%g], 1;
            wait: ld.volatile.u32 %r0, [%g]; setp.eq.u32 %p, %r0, 0; @%p bra wait;"""
        self.check(body, [("ld.volatile", "ld", "race")], threads=2)
        plain = "ld.u32 %r0, [%g]; st.u32 [%g], %r0"
        self.check(body, [("ld.volatile.u32 %r0, [%g]", plain, "race")], threads=2)

    def test_a_plain_write_races_with_an_earlier_atomic_read(self):
        body = """@%first ld.relaxed.gpu.u32 %r0, [%g]; @%first st.u32 [%g + 4], %r0;
            @!%first st.relaxed.gpu.u32 [%g], 1;"""
        self.check(body, [("st.relaxed.gpu", "st", "k:2:0: race: write")], threads=2)
        body = f"setp.eq.u32 %first, %block, 0; {body}"
        self.check(body, [("ld.relaxed.gpu", "ld.relaxed.cta", "the scope of each")], blocks=2)

    def test_a_write_after_many_blocks_have_read(self):
        body = """ld.u32 %r0, [%g]; mad.wide.u32 %w0, %block, 4, %g; st.u32 [%w0 + 4], %r0;
            setp.eq.u32 %p, %block, 99; @%p st.u32 [%g], 1;"""
        self.check(body, [("99", "19", "race")], blocks=20)


class WorkgroupRaces(planted.TestCase):
    FLAG = """st.shared.u32 [tile + 128], 0; bar.sync 0; @%first bra wait;
        setp.ne.u32 %p, %t, 32; @%p ret; st.shared.u32 [tile], 7; {release} [tile + 128], 1; ret;
        wait: {acquire} %r0, [tile + 128]; setp.eq.u32 %p, %r0, 0; @%p bra wait;
        ld.shared.u32 %r0, [tile]; st.u32 [%g], %r0;"""
    PAIR = """mov.u32 %r1, tile; xor.b32 %r2, %block, 1; mapa.shared::cluster.u32 %r1, %r1, %r2;
        st.shared.u32 [tile], 7; barrier.cluster.arrive; barrier.cluster.wait;
        {use} barrier.cluster.arrive.release; barrier.cluster.wait;"""

    def test_a_flag_orders_unless_it_says_that_it_is_relaxed(self):
        body = self.FLAG.format(
            release="st.release.cta.shared.u32", acquire="ld.acquire.cta.shared.u32"
        )
        bugs = [(order, "relaxed", "k:4:0: race") for order in ("release", "acquire")]
        self.check(body, bugs, threads=64)
        body = self.FLAG.format(release="red.shared.add.u32", acquire="ld.volatile.shared.u32")
        self.check(body, [("add.u32", "add.relaxed.cta.u32", "k:4:0: race")], threads=64)

    def test_a_relaxed_arrival_needs_a_fence(self):
        body = self.PAIR.format(use="ld.shared::cluster.u32 %r0, [%r1]; st.u32 [%g], %r0;")
        self.check(
            body, [("arrive;", "arrive.relaxed;", "race|never written")], blocks=2, cluster=2
        )
        body = body.replace("barrier.cluster.arrive;", "membar.gl; barrier.cluster.arrive.relaxed;")
        self.check(body, [("membar.gl;", "", "race|never written")], blocks=2, cluster=2)

    def test_a_relaxed_mbarrier_needs_fences(self):
        body = """@%first mbarrier.init.shared.b64 [full], 64; bar.sync 0; st.shared.u32 [%s], %t;
            fence.acq_rel.cta; mbarrier.arrive.relaxed.cta.shared.b64 _, [full];
            again: mbarrier.try_wait.parity.relaxed.cta.shared.b64 %p, [full], 0; @!%p bra again;
            membar.cta; ld.shared.u32 %r0, [tile]; st.u32 [%own], %r0;"""
        bugs = [(fence, "", "k:4:0: race") for fence in ("fence.acq_rel.cta;", "membar.cta;")]
        self.check(body, bugs, threads=64)

    def test_atomics_of_two_blocks_need_the_scope_of_the_cluster(self):
        use = "red.cluster.shared::cluster.add.u32 [%r1], 1; red.cluster.shared.add.u32 [tile], 1;"
        bugs = [("red.cluster", "red.cta", "race: atomic .* the scope of each atomic")]
        self.check(self.PAIR.format(use=use), bugs, blocks=2, cluster=2)


class Schedules(planted.TestCase):
    def evaluate(self, expression, seed):
        script = f"from test_global_races import *; print(repr({expression}))"
        settings = {"GANTRY_CPU_SEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        return eval(
            subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
        )

    def order(self, seed):
        return self.evaluate("planted.run(TICKETS, 6, 72)[1][1:19]", seed)

    def test_a_seed_makes_a_block_find_a_lock_taken(self):
        body = """atom.acquire.gpu.cas.b32 %r0, [%g], 0, 1; setp.eq.u32 %p, %r0, 0; @%p bra held;
            slow: atom.{}.gpu.cas.b32 %r0, [%g], 0, 1; setp.ne.u32 %p, %r0, 0; @%p bra slow;
            held: ld.u32 %r1, [%g + 4]; add.u32 %r1, %r1, 1; st.u32 [%g + 4], %r1;
            st.release.gpu.u32 [%g], 0;"""
        report, cells = self.evaluate(f"planted.run({body.format('acquire')!r}, 4)", "1")
        self.assertEqual((report, cells[1]), ("", 4))
        report, _ = self.evaluate(f"planted.run({body.format('relaxed')!r}, 4)", "1")
        self.assertIn("k:3:0: race", report)

    def test_a_seed_shuffles_blocks_and_warps_repeatably(self):
        first = self.order("1")
        self.assertEqual(sorted(first), [100 * b + t for b in range(6) for t in (0, 32, 64)])
        self.assertNotEqual([x // 100 for x in first], sorted(x // 100 for x in first))
        self.assertNotEqual([x % 100 for x in first], [0, 32, 64] * 6)
        self.assertEqual(self.order("1"), first)
        self.assertNotEqual(self.order("2"), first)
