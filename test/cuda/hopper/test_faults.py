"""What goes wrong in kernels and with old drivers. Each case runs in a new process."""

import ctypes
import os
import unittest

import fixture
from fixture import kernel_text, launch, wait_text
from gantry_testing.commands import stderr_into
from gantry_testing.places import NULL_DRIVER

BARRIER = """.shared .align 8 .b64 m; mov.u32 %r0, 0;
    @%first mbarrier.init.shared.b64 [m], 1; bar.sync 0;"""
EXPECT = "@%first mbarrier.arrive.expect_tx.shared.b64 _, [m], {};"
TENSOR = "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
LOAD = f"{BARRIER} {EXPECT.format(256)} @%first {TENSOR} [smem], [%map, {{%r0}}], [m];"
STORE = "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%map, {%r0}], [smem];"
USE = "ld.shared.u32 %r1, [smem]; add.u32 %r1, %r1, 1; st.u32 [%data], %r1;"
SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
PEER = """mov.u32 %r2, %cluster_ctarank; setp.eq.u32 %p, %r2, 1; xor.b32 %r3, %r2, 1;
    mov.u32 %r4, smem; mapa.shared::cluster.u32 %r4, %r4, %r3;"""
PRODUCT = """mov.u32 %r1, smem; bfe.u32 %r1, %r1, 4, 14; cvt.u64.u32 %w1, %r1;
    wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r2, %r3}, %w1, %w1, 0, 1, 1, 0, 0;"""
# The other thread gets its turn, and nothing orders the two.
DAWDLE = "@%first activemask.b32 %r1;"
COPY = "@%first cp.async.ca.shared.global [smem], [%data], 8;"
COMMIT, WAIT = "cp.async.commit_group;", "cp.async.wait_group 0;"
PAIR = {"grid": 2, "cluster": 2, "block": 1}

FAULTS = [
    ("deadlock: it waits for an mbarrier whose phase 0 lacks 1 of 1", BARRIER + wait_text("m")),
    ("lacks 0 of 1 arrivals and 256 bytes", LOAD.replace("256", "512") + wait_text("m")),
    ("has an excess of 120 bytes", LOAD.replace("256", "136") + wait_text("m")),
    ("is not initialised", ".shared .b64 m; mbarrier.arrive.shared.b64 _, [m];"),
    ("count is 0; it must be from 1", BARRIER.replace("[m], 1", "[m], 0")),
    ("with the count 2 at an mbarrier", BARRIER + "mbarrier.arrive.shared.b64 _, [m], 2;"),
    ("completes its mbarrier's", BARRIER + "mbarrier.arrive.noComplete.shared.b64 %w1, [m], 1;"),
    ("has been overwritten", BARRIER + "st.shared.u32 [m], 0;" + wait_text("m")),
    ("which must be a multiple of 128", LOAD.replace("[smem]", "[smem + 16]")),
    ("innermost coordinate is -1, or -4 bytes, which must be", LOAD.replace("%r0, 0", "%r0, -1")),
    ("innermost coordinate is 6, or 24 bytes, which must be", "mov.u32 %r0, 6;" + STORE),
    ("there is no tensor map at", LOAD.replace("%map", "%data")),
    ("has 2 coordinates, but", LOAD.replace("1d", "2d").replace("{%r0}", "{%r0, %r0}")),
    ("only a load may have a negative one", "mov.u32 %r0, -4;" + STORE),
    ("there is no block of rank 1 in a cluster of 1", PEER),
    ("without having arrived", "barrier.cluster.wait;"),
    ("deadlock: 2 threads wait at a barrier", f"@%first bar.sync 0; {SYNC}"),
    ("needs a whole warpgroup of 128 threads, and the block has 2", PRODUCT),
]
REPORTS = [
    ("out of bounds: write of 256 bytes", LOAD, {"shared": 128}),
    ("out of bounds: read of 16 bytes", LOAD.replace("%r0, 0", "%r0, 224") + wait_text("m"), {}),
    ("out of bounds: write of 16 bytes", "mov.u32 %r0, 224;" + STORE, {}),
    ("missing wait: read of 4 bytes", f"{LOAD} bar.sync 0; {USE}", {}),
    ("missing wait: read of 4 bytes", f"{COPY} {COMMIT} bar.sync 0; {USE}", {"block": 1}),
    ("needs cp.async.commit_group and", f"{COPY} {WAIT} {USE}", {"block": 1}),
    ("race: ", f"{COPY} {COMMIT} bar.sync 0; {WAIT} @%first bra end; {USE} end:", {}),
    ("out of bounds: read of 8 bytes", COPY.replace("%data", "%data + 1024"), {}),
    ("misaligned: the source of cp.async", COPY.replace("%data", "%data + 4"), {}),
    ("missing wait: read", f"{LOAD} @%first bra end; {USE} end:", {}),
    (
        "race: write of 256 bytes",
        f"{LOAD} {wait_text('m')} {USE} {DAWDLE} {LOAD.removeprefix(BARRIER)}",
        {},
    ),
    ("never written: read of 16 bytes", PRODUCT, {"block": 128}),
    ("out of bounds: read of 16 bytes", PRODUCT, {"block": 128, "shared": 8}),
    (
        "after the write by thread [0,0,0] of block [0,0,0]",
        f"{PEER} {SYNC} @!%p st.shared::cluster.u32 [%r4], 1; bar.sync 0;"
        f"@!%p bra end; {USE} end: {SYNC}",
        PAIR,
    ),
    ("use after exit: write", f"{PEER} @%p st.shared::cluster.u32 [%r4], 1;", PAIR),
    ("use before start: write", f"{PEER} st.shared::cluster.u32 [%r4], 1; {SYNC}", PAIR),
    ("out of bounds: write of 4", f"{PEER} {SYNC} st.shared::cluster.u32 [%r4 + 256], 1;", PAIR),
]


def output_of(action, **settings):
    lines = []
    with stderr_into(lines):
        if (child := os.fork()) == 0:
            try:
                os.environ.update(settings)
                action()
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
    return "\n".join(lines + [f"exit status {status}"] * (status != 0))


def running(body, shape):
    """The tensor claims 512 words, and has 256."""

    def run():
        data = fixture.allocate(bytes(1024))
        descriptor = fixture.map_of(data, fixture.U32, [512], [64])
        module = fixture.load(kernel_text("k", "map data", body))
        launch(module, "k", [descriptor, data], **{"block": 2, "shared": 256} | shape)

    return run


class Kernels(unittest.TestCase):
    def test_faults_name_their_cause(self):
        for message, body in FAULTS:
            with self.subTest(message):
                self.assertIn(message, output_of(running(body, {})))

    def test_checked_runs_find_planted_bugs(self):
        for message, body, shape in REPORTS:
            with self.subTest(message):
                self.assertIn(message, output_of(running(body, shape), GANTRY_CHECK="1"))

    def test_a_gpus_threads_may_all_initialise_a_barrier(self):
        body = LOAD.replace("@%first mbarrier.init", "mbarrier.init").replace("bar.sync 0;", "")
        body += wait_text("m") + USE
        self.assertEqual(output_of(running(body, {"block": 64})), "")
        # A late warp could initialise it again once it is in use.
        self.assertIn("race: ", output_of(running(body, {"block": 64}), GANTRY_CHECK="1"))

    def test_a_copy_is_credited_in_pieces(self):
        run = running(LOAD.replace("256", "128") + wait_text("m"), {})
        self.assertEqual(output_of(run), "")
        self.assertIn("has an excess of 128 bytes", output_of(run, GANTRY_CHECK="1"))

    def test_each_way_to_wait_for_a_copy(self):
        arrive = "@%first cp.async.mbarrier.arrive.noinc.shared.b64 [m];"
        copy = f"{BARRIER} @%first st.u32 [%data], 41;" + COPY.replace("8;", "8, 4;")
        verify = """ld.shared.v2.u32 {%r1, %r2}, [smem]; setp.ne.u32 %p, %r1, 41; @%p trap;
            setp.ne.u32 %p, %r2, 0; @%p trap;"""
        for wait in (
            f"{COMMIT} {WAIT} bar.sync 0;",
            f"{COMMIT} {COMMIT} cp.async.wait_group 1; bar.sync 0;",
            "cp.async.wait_all; bar.sync 0;",
            arrive + wait_text("m"),
        ):
            for check in "01":
                with self.subTest(wait, check=check):
                    run = running(copy + wait + verify, {})
                    self.assertEqual(output_of(run, GANTRY_CHECK=check), "")

    def test_compat_keeps_the_offset(self):
        def run():
            data = fixture.allocate(bytes(64))
            assert len({fixture.map_of(data, fixture.U32, [8], [4], offset=n) for n in (0, 4)}) == 2

        self.assertEqual(output_of(run, GANTRY_COMPAT="1"), "")


class OldDrivers(unittest.TestCase):
    def output_with(self, replacements):
        def run():
            driver = ctypes.CDLL(NULL_DRIVER)
            for name, function in replacements.items():
                driver.gantryNullReplace(name.encode(), function)
            module = fixture.load(".entry k() {}\n")
            for shape in ({}, {"cluster": 1}, {"cooperative": True}):
                launch(module, "k", [], **shape)
            fixture.map_of(4096, fixture.U32, [8], [4])

        return output_of(run, GANTRY_DEVICE="gpu").splitlines()

    def test_a_missing_function_fails_only_what_needs_it(self):
        optional = ["cuFuncGetParamInfo", "cuOccupancyMaxActiveBlocksPerMultiprocessor"]
        self.assertEqual(self.output_with(dict.fromkeys(optional)), [])
        lacks = "gantry: {} failed: the driver has no {}; that needs one for CUDA {} or later"
        self.assertEqual(
            self.output_with(dict.fromkeys(["cuLaunchKernelEx", "cuTensorMapEncodeTiled"])),
            [lacks.format("launch of 'k'", "cuLaunchKernelEx", 11.8)] * 2
            + [lacks.format("making a tensor map", "cuTensorMapEncodeTiled", 12.0)],
        )

    def test_an_older_chip_is_named(self):
        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_int), ctypes.c_int)
        def attribute(value, which):
            """As an A100's under CUDA 11.3, which does not know those from 120 on."""
            value[0] = {75: 8, 76: 0}.get(which, 1024)
            return which >= 120

        self.assertEqual(
            self.output_with({"cuDeviceGetAttribute": attribute}),
            [
                "gantry: launch of 'k' asks for a cluster of 1x1x1 blocks; device 0 (null driver) "
                "is sm_80, and clusters need sm_90 or later",
                "gantry: cannot make a tensor map: device 0 (null driver) is sm_80; tensor maps "
                "need sm_90 or later",
            ],
        )
