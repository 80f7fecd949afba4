"""Cluster and cooperative launches, and large shared memory."""

import itertools
import unittest

import fixture
from fixture import kernel_text, launch, wait_text, words
from gantry_testing.cpu_device import CpuDevice

REGISTERS = [
    f"%{name}.{axis}"
    for name in ("clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid")
    for axis in "xyz"
] + ["%cluster_ctarank", "%cluster_nctarank", "%dynamic_smem_size"]
BLOCK = """mov.u32 %r1, %ctaid.z; mov.u32 %r2, %nctaid.y; mov.u32 %r3, %ctaid.y;
    mad.lo.u32 %r1, %r1, %r2, %r3; mov.u32 %r2, %nctaid.x; mov.u32 %r3, %ctaid.x;
    mad.lo.u32 %r1, %r1, %r2, %r3;"""
IDS = f"""{BLOCK} mad.wide.u32 %out, %r1, 64, %out;
    {"".join(f"mov.u32 %r2, {r}; st.u32 [%out + {4 * i}], %r2;" for i, r in enumerate(REGISTERS))}
    mov.pred %p, %is_explicit_cluster; selp.u32 %r2, 1, 0, %p; st.u32 [%out + 60], %r2;"""
SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
# Each thread stores to the next block, adds to the first, and loads from the one before.
NEIGHBOURS = f"""
    .shared .align 4 .b32 sum; .shared .align 4 .b32 cells[96];
    mov.u32 %r1, %cluster_ctarank; mov.u32 %r2, %cluster_nctarank; mov.u32 %r3, %ctaid.x;
    mad.lo.u32 %r4, %r3, 96, %t; mad.wide.u32 %out, %r4, 16, %out;
    mov.u32 %r5, cells; mad.lo.u32 %r5, %t, 4, %r5;
    @%first st.shared.u32 [sum], 0; {SYNC}
    add.u32 %r6, %r1, 1; rem.u32 %r6, %r6, %r2; mapa.shared::cluster.u32 %r7, %r5, %r6;
    st.shared::cluster.u32 [%r7], %r4;
    getctarank.shared::cluster.u32 %r10, %r7;
    mov.u32 %r8, sum; mapa.shared::cluster.u32 %r8, %r8, 0; red.shared::cluster.add.u32 [%r8], %r4;
    {SYNC}
    ld.shared.u32 %r11, [%r5]; ld.shared::cluster.u32 %r12, [%r8];
    cvt.u64.u32 %w1, %r5; cvta.shared.u64 %w1, %w1;
    add.u32 %r6, %r1, %r2; sub.u32 %r6, %r6, 1; rem.u32 %r6, %r6, %r2; mapa.u64 %w1, %w1, %r6;
    ld.u32 %r13, [%w1]; st.v4.u32 [%out], {{%r10, %r11, %r12, %r13}}; {SYNC}"""
# Warp 1 of each block passes 20 numbers to the next block's warp 0, through one cell.
RELAY = f"""
    .shared .align 8 .b64 full, empty; .shared .align 4 .b32 cell;
    @%first mbarrier.init.shared.b64 [full], 1; @%first mbarrier.init.shared.b64 [empty], 32;
    fence.mbarrier_init.release.cluster; {SYNC}
    mov.u32 %r1, %cluster_ctarank; xor.b32 %r2, %r1, 1; mov.u32 %r9, 0; mov.u32 %r10, 0;
    mov.u32 %r3, full; mov.u32 %r4, empty; mov.u32 %r5, cell;
    mapa.shared::cluster.u32 %r3, %r3, %r2; mapa.shared::cluster.u32 %r4, %r4, %r2;
    mapa.shared::cluster.u32 %r5, %r5, %r2;
    setp.lt.u32 %p, %t, 32; @%p bra consume; setp.ne.u32 %p, %t, 32; @%p bra done;
  produce:
    and.b32 %r6, %r9, 1; xor.b32 %r6, %r6, 1; {wait_text("empty", "%r6")}
    mad.lo.u32 %r7, %r1, 100, %r9;
    st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r5], %r7, [%r3];
    mbarrier.arrive.expect_tx.release.cluster.shared::cluster.b64 _, [%r3], 4;
    add.u32 %r9, %r9, 1; setp.lt.u32 %p, %r9, 20; @%p bra produce; bra done;
  consume:
    and.b32 %r6, %r9, 1; {wait_text("full", "%r6")}
    ld.shared.u32 %r7, [cell]; mad.lo.u32 %r10, %r10, 3, %r7;
    mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r4];
    add.u32 %r9, %r9, 1; setp.lt.u32 %p, %r9, 20; @%p bra consume;
    mad.lo.u32 %r7, %r1, 32, %t; mad.wide.u32 %out, %r7, 4, %out; st.u32 [%out], %r10;
  done: {SYNC}"""
# What one thread can see of an mbarrier's counts.
STEPS = {
    "mbarrier.init.shared.b64 [m], 4; mbarrier.arrive.shared.b64 %w1, [m];": 0,
    "mbarrier.arrive_drop.noComplete.shared.b64 %w2, [m], 2;": 0,
    "mbarrier.expect_tx.shared.b64 [m], 48; cp.async.mbarrier.arrive.shared.b64 [m];": 0,
    "cp.async.mbarrier.arrive.noinc.shared.b64 [m]; cp.async.wait_all;": 0,
    "mbarrier.complete_tx.shared.b64 [m], 16;": 0,
    "mbarrier.complete_tx.shared.b64 [m], 32;" + wait_text("m"): 1,
    "mbarrier.arrive.shared.b64 %w1, [m];": 0,
    "mbarrier.arrive.shared.b64 _, [m];": 1,
}
COUNTS = ".shared .align 8 .b64 m;" + "".join(
    f"""{step} mbarrier.test_wait.shared.b64 %p, [m], %w1; selp.u32 %r1, 1, 0, %p;
        st.u32 [%out + {4 * index + 4}], %r1;"""
    for index, step in enumerate(STEPS)
)
COUNTS += "mbarrier.pending_count.b64 %r1, %w2; st.u32 [%out], %r1; mbarrier.inval.shared.b64 [m];"
# No block goes on until all have come.
GRID_SYNC = """
    mov.u32 %r1, %ctaid.x; mov.u32 %r2, %nctaid.x; add.u32 %r3, %r1, 1; mul.lo.u32 %r3, %r3, %r3;
    mad.wide.u32 %w1, %r1, 8, %out; @!%first bra met;
    st.u32 [%w1], %r3; atom.acq_rel.gpu.add.u32 %r4, [%count], 1;
  spin: ld.acquire.gpu.u32 %r4, [%count]; setp.lt.u32 %p, %r4, %r2; @%p bra spin;
  met: bar.sync 0; sub.u32 %r2, %r2, %r1; mad.wide.u32 %w2, %r2, 8, %out;
    ld.u32 %r3, [%w2 + -8]; @%first st.u32 [%w1 + 4], %r3;"""
FAR_END = """mov.u32 %r1, %dynamic_smem_size; mov.u32 %r2, smem; add.u32 %r2, %r2, %r1;
    @!%first st.shared.u32 [%r2 + -4], %r1; bar.sync 0;
    @%first ld.shared.u32 %r3, [%r2 + -4]; @%first st.u32 [%out], %r3;"""
GRID_ID = """mov.u32 %r1, %ctaid.x; mad.wide.u32 %out, %r1, 4, %out;
    mov.u64 %w1, %gridid; st.u32 [%out], %w1;"""


class Launches(fixture.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.module = fixture.load(
            kernel_text("ids", "out", IDS)
            + kernel_text("pairs", "out", IDS, ".explicitcluster .reqnctapercluster 1, 2")
            + kernel_text("neighbours", "out", NEIGHBOURS)
            + kernel_text("relay", "out", RELAY)
            + kernel_text("counts", "out", COUNTS)
            + kernel_text("grid_sync", "out count", GRID_SYNC)
            + kernel_text("far_end", "out", FAR_END)
            + kernel_text("grid_id", "out", GRID_ID)
        )

    def check_ids(self, name, grid, size, explicit, **shape):
        blocks = [block[::-1] for block in itertools.product(*map(range, grid[::-1]))]
        out = self.buffer(bytes(64 * len(blocks)))
        launch(self.module, name, [out], grid=grid, shared=48, **shape)
        wanted = []
        for block in blocks:
            x, y, z = (at % n for at, n in zip(block, size, strict=True))
            wanted += [at // n for at, n in zip(block + grid, size + size, strict=True)]
            wanted += [x, y, z, *size, x + size[0] * (y + size[1] * z)]
            wanted += [size[0] * size[1] * size[2], 48, explicit]
        self.assertEqual(words(out, len(wanted)), wanted)

    def test_ids(self):
        for size in [(2, 2, 2), (1, 3, 2), (4, 1, 1)]:
            self.check_ids("ids", (4, 6, 2), size, True, cluster=size)
        self.check_ids("ids", (2, 2, 1), (1, 1, 1), False)
        self.check_ids("pairs", (2, 4, 1), (1, 2, 1), True)
        self.check_ids("pairs", (2, 4, 1), (1, 2, 1), True, cluster=(1, 2))
        self.check_ids("ids", (4, 2, 1), (2, 1, 1), True, cluster=2, cooperative=True)

    def test_each_launch_has_a_grid_id_of_its_own(self):
        ids = []
        for _ in range(2):
            out = self.buffer(bytes(12))
            launch(self.module, "grid_id", [out], grid=3)
            (only,) = set(words(out, 3))
            ids.append(only)
        self.assertNotEqual(*ids)

    def test_distributed_shared_memory(self):
        for size in (1, 3, 8):
            out = self.buffer(bytes(16 * 96 * 2 * size))
            launch(self.module, "neighbours", [out], grid=2 * size, cluster=size, block=96)
            wanted = []
            for first, rank, thread in itertools.product((0, size), range(size), range(96)):
                sent = [96 * (first + (rank - back) % size) + thread for back in (1, 2)]
                total = sum(range(96 * first, 96 * (first + size)))
                wanted += [(rank + 1) % size, sent[0], total, sent[1]]
            self.assertEqual(words(out, len(wanted)), wanted)

    def test_mbarriers_pass_data_between_blocks(self):
        out = self.buffer(bytes(4 * 64))
        launch(self.module, "relay", [out], grid=2, cluster=2, block=64)
        sums = [sum((100 * rank + i) * 3 ** (19 - i) for i in range(20)) for rank in (1, 0)]
        self.assertEqual(words(out, 64), [each % 2**32 for each in sums for _ in range(32)])

    def test_mbarrier_counts(self):
        out = self.buffer(bytes(64))
        launch(self.module, "counts", [out])
        self.assertEqual(words(out, 1 + len(STEPS)), [3, *STEPS.values()])

    def test_cooperative_blocks_all_run_at_once(self):
        for blocks, cluster in [(400, None), (16, 4)]:
            out, count = self.buffer(bytes(8 * blocks)), self.buffer(bytes(8))
            shape = {"grid": blocks, "block": 2, "cluster": cluster, "cooperative": True}
            launch(self.module, "grid_sync", [out, count], **shape)
            self.assertEqual(words(out, 2 * blocks)[1::2], [n * n for n in range(blocks, 0, -1)])

    def test_dynamic_shared_memory_of_227_kib(self):
        out = self.buffer(bytes(8))
        for size, shape in [(50_000, {"cooperative": True}), (232_448, {"cluster": 1})]:
            launch(self.module, "far_end", [out], block=2, shared=size, **shape)
            self.assertEqual(words(out, 1), [size])

    def test_refusals_name_the_rule(self):
        for message, shape in {
            "a cluster of 3x1x1 blocks; it must divide the grid, which has 4 blocks in x": {
                "grid": 4,
                "cluster": 3,
            },
            "which has 3 blocks in z": {"grid": (2, 2, 3), "cluster": (1, 1, 2)},
            "a cluster of 0x1x1 blocks; the least is 1": {"cluster": 0},
            "a cluster of 2x0x0 blocks; the least is 1": {"cluster": (2, 0, 0), "cooperative": 1},
            "a cluster of -2x1x1 blocks; the least is 1": {"grid": 4, "cluster": -2},
            "allows 8 in all, which is the portable size": {"grid": (4, 4), "cluster": (4, 4)},
            "4294967298x1x1 blocks; device 0": {"grid": 2, "cluster": 2**32 + 2},
            "2048 threads per block": {"block": 2048, "cluster": 1},
            "232449 bytes of dynamic shared memory": {"shared": 232_449, "cluster": 1},
            "a cooperative grid must fit on the device at once, and this has 100000 blocks": {
                "grid": 100_000,
                "cooperative": True,
            },
        }.items():
            self.assert_refused(message, launch, self.module, "ids", [0], **shape)
        self.assert_refused("it must divide the grid", launch, self.module, "pairs", [0])
        self.assert_refused(
            "2x1x1 blocks; the kernel's known_cluster_size is 1x2x1",
            *(launch, self.module, "pairs", [0]),
            **{"grid": (2, 2), "cluster": 2},
        )
        launch(self.module, "ids", [0], grid=0, cluster=2)

    @fixture.only_on_cpu
    def test_occupancy_follows_shared_memory(self):
        out = self.buffer(bytes(8))
        shape = {"block": 2, "cooperative": True}
        for shared, each in [(0, 32), (115_712, 2), (115_716, 1)]:
            message = f"holds {132 * each} of them ({each} on each of 132 multiprocessors)"
            arguments = (launch, self.module, "far_end", [out])
            self.assert_refused(message, *arguments, grid=132 * each + 1, shared=shared, **shape)
        launch(self.module, "far_end", [out], grid=132, shared=115_716, **shape)
        self.assertEqual(words(out, 1), [115_716])

    @fixture.only_on_cpu
    @unittest.skipIf(fixture.CHECKED, "a checked run waits after each launch")
    def test_a_warm_launch_makes_at_most_three_driver_calls(self):
        out = self.buffer(bytes(128))
        for shape in [{}, {"cluster": 2}, {"cooperative": True}]:
            for _ in range(2):
                before = CpuDevice().call_count()
                launch(self.module, "ids", [out], grid=2, shared=60_000, **shape)
            self.assertEqual(CpuDevice().call_count() - before, 2)
