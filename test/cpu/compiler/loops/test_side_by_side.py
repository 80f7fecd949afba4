"""Threads that share memory with no barrier get what they would if the whole block ran in step."""

import ctypes
import os
import random
import unittest

from gantry_testing.cpu_device import CpuDevice, Executor
from gantry_testing.driver import CudaApi
from gantry_testing.places import FULL

driver, device = CudaApi(), CpuDevice()
CELLS = 128
IS_CHECKED = os.environ.get("GANTRY_CHECK") == "1"


class Program:
    """A random kernel, as PTX and as a tree of steps. `i` counts the turns of its inner loop."""

    def __init__(self, seed):
        self.source, self.labels = random.Random(seed), 0
        # A checked run would report a race between accesses that are not volatile.
        self.is_volatile = IS_CHECKED or seed % 2 == 0
        self.is_generic = seed % 3 == 0
        self.steps = [self.step(0, is_uniform=True) for _ in range(5)]

    def step(self, depth, is_uniform):
        source = self.source
        kinds = ["load", "store", "swap", "update", *["shuffle"] * is_uniform]
        kind = source.choice(kinds + ["loop", "branch"] * (2 - depth))
        if kind not in ("loop", "branch"):
            return self.access(kind)
        # The threads with this bit in their numbers take the branch, or one more turn.
        bit = source.choice([1, 8, 32, 64] + [0] * 4 * (kind == "loop"))
        body = [self.step(depth + 1, is_uniform and not bit) for _ in range(source.randrange(2))]
        body += [self.access(source.choice(["load", "store"])), self.access("store")]
        turns = source.randint(1, 3) if kind == "loop" else 0
        return "loop", turns, bit, source.sample(body, len(body))

    def access(self, kind):
        """Threads from `first` up to `last`, both moved by i, use cell `factor * t + offset`."""
        source = self.source
        first, last = sorted(source.choices(range(-20, CELLS), k=2))
        bounds = (first, last) if source.randrange(2) and kind != "shuffle" else None
        return kind, bounds, source.randrange(1, CELLS, 2), source.randrange(CELLS)

    def text_of_loop(self, turns, bit, body, label, depth):
        i, end = f"%i{depth}", f"%end{depth}"
        again = f"setp.lt.u32 %p, {i}, {end}; @%p bra {label};" if turns else ""
        return f"""mov.u32 {i}, 0; and.b32 {end}, %t, {bit}; min.u32 {end}, {end}, 1;
            add.u32 {end}, {end}, {turns}; setp.eq.u32 %p, {end}, 0; @%p bra {label}_end;
            {label}: {self.text_of(body, depth)} add.u32 {i}, {i}, 1; {again} {label}_end:\n"""

    def text_of(self, steps, depth):
        space, address = ("", "%address") if self.is_generic else (".shared", "%x")
        form = f"{'.volatile' * self.is_volatile}{space}.u32"
        text = ""
        for kind, *rest in steps:
            self.labels += 1
            label, i = f"L{self.labels}", f"%i{depth}"
            if kind == "loop":
                text += self.text_of_loop(*rest, label, depth + 1)
                continue
            bounds, factor, offset = rest
            if bounds:
                text += f"""mad.lo.s32 %x, {i}, -9, %t; setp.lt.s32 %p, %x, {bounds[0]};
                    setp.ge.or.s32 %p, %x, {bounds[1]}, %p; @%p bra {label};"""
            text += f"""mad.lo.u32 %x, %t, {factor}, {offset}; add.u32 %x, %x, {i};
                and.b32 %x, %x, {CELLS - 1}; mad.wide.u32 %address, %x, 4, %generic;
                mad.lo.u32 %x, %x, 4, %cells;"""
            load, store = f"ld{form} %y, [{address}];", f"st{form} [{address}], %v;"
            text += {
                "load": f"{load} mad.lo.u32 %v, %v, 3, %y;",
                "store": store,
                "swap": f"{load} {store} mov.u32 %v, %y;",
                "update": f"red{space}.add.u32 [{address}], %v;",
                "shuffle": "shfl.sync.bfly.b32 %v, %v, 1, 31, -1;",
            }[kind] + f"{label}:\n"
        return text

    def text(self):
        """Only at run time is the generic address known to be in shared memory."""
        return f""".version 8.0\n.target sm_80\n.address_size 64
            .entry kernel(.param .u64 p) {{
              .shared .b32 cells[{CELLS}]; .reg .b64 %out, %generic, %address; .reg .pred %p;
              .reg .b32 %t, %v, %x, %y, %cells, %own, %i<3>, %end<3>;
              mov.u32 %t, %tid.x; mov.u32 %v, %t; mov.u32 %i0, 0; mov.u32 %cells, cells;
              ld.param.u64 %out, [p]; cvta.shared.u64 %generic, cells;
              setp.ne.u64 %p, %out, 0; selp.u64 %generic, %generic, %out, %p;
              mad.lo.u32 %own, %t, 4, %cells; st.shared.u32 [%own], 7; bar.sync 0;
              {self.text_of(self.steps, 0)}
              bar.sync 0; ld.shared.u32 %x, [%own]; mad.wide.u32 %out, %t, 8, %out;
              st.global.u32 [%out], %v; st.global.u32 [%out + 4], %x;
            }}"""

    def run_in_step(self, steps, i, threads, values, cells):
        for kind, *rest in steps:
            if kind == "loop":
                turns, bit, body = rest
                for turn in range(turns + 1):
                    active = [t for t in threads if turn < turns or t & bit]
                    self.run_in_step(body, turn, active, values, cells)
                continue
            (bounds, factor, offset), before = rest, values.copy()
            for t in threads:
                if bounds and not bounds[0] <= t - 9 * i < bounds[1]:
                    continue
                value, cell = before[t], (factor * t + offset + i) % CELLS
                values[t], cells[cell] = {
                    "load": (3 * value + cells[cell], cells[cell]),
                    "store": (value, value),
                    "swap": (cells[cell], value),
                    "update": (value, cells[cell] + value),
                    "shuffle": (before[t ^ 1], cells[cell]),
                }[kind]


class SideBySide(unittest.TestCase):
    def test_random_programs(self):
        for seed in range(300 if FULL else 30):
            program, values, cells = Program(seed), list(range(CELLS)), [7] * CELLS
            program.run_in_step(program.steps, 0, range(CELLS), values, cells)
            wanted = [x % 2**32 | y % 2**32 << 32 for x, y in zip(values, cells, strict=True)]
            kernel, block = driver.function(driver.load(program.text()), "kernel"), (CELLS, 1, 1)
            for executor in [Executor.FIBERS] + [Executor.LOOPS] * (not IS_CHECKED):
                with self.subTest(seed=seed, executor=executor):
                    out = driver.allocate(bytes(8 * CELLS))
                    device.use(executor)
                    driver.run(kernel, (1, 1, 1), block, [out])
                    self.assertRegex(device.executor_of(kernel, block), f"^{executor.name.lower()}")
                    results = (ctypes.c_uint64 * CELLS).from_address(out.value)
                    self.assertTrue(list(results) == wanted, program.steps)

    def check(self, steps, wanted, executors=(Executor.FIBERS, Executor.LOOPS)):
        """Each of 64 threads has %t, and the address of a zero in %own, and leaves %x."""
        module = driver.load(f""".version 8.0\n.target sm_80\n.address_size 64
            .func put(.reg .b32 %at) {{ st.volatile.shared.u32 [%at + 4], 5; }}
            .entry kernel(.param .u64 unused, .param .u64 p) {{
              .shared .b32 cells[65]; .reg .b32 %t, %x, %i, %own; .reg .b64 %out; .reg .pred %p;
              mov.u32 %t, %tid.x; mov.u32 %own, cells; mad.lo.u32 %own, %t, 4, %own;
              st.shared.u32 [%own], 0; st.shared.u32 [cells + 256], 0; bar.sync 0; {steps}
              ld.param.u64 %out, [p]; mad.wide.u32 %out, %t, 8, %out; st.global.u32 [%out], %x;
            }}""")
        for executor in executors:
            device.use(executor)
            self.assertEqual(driver.compute(module, "kernel", b"", 64, 64), wanted)

    @unittest.skipIf(IS_CHECKED, "it is a race")
    def test_the_later_of_two_stores_wins(self):
        twice = "st.shared.u32 [%own], 1; st.shared.u32 [%own + 4], 2;"
        looped = """mov.u32 %i, 1; mov.u32 %x, %own; again: st.shared.u32 [%x], %i;
            add.u32 %x, %x, 4; add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 3; @%p bra again;"""
        for stores in (twice, looped):
            self.check(f"{stores} bar.sync 0; ld.shared.u32 %x, [%own];", [1] + [2] * 63)

    @unittest.skipIf(IS_CHECKED, "each static buffer is moved")
    def test_a_shared_address_is_a_small_offset(self):
        self.check("shr.u32 %x, %own, 2;", list(range(64)))

    def test_an_atomic_sees_all_those_before_it(self):
        self.check("red.shared.add.u32 [cells], 1; atom.shared.add.u32 %x, [cells], 0;", [64] * 64)

    def test_a_store_in_a_call_through_a_pointer_is_seen(self):
        steps = """type: .callprototype _ (.reg .b32 _); mov.u64 %out, put; setp.lt.u32 %p, %t, 99;
            selp.u64 %out, %out, 0, %p; sub.u32 %i, %own, 4; call %out, (%i), type;
            ld.volatile.shared.u32 %x, [%own + 4];"""
        self.check(steps, [5] * 63 + [0])

    def test_a_flag_that_is_set_during_the_wait_for_it_orders_the_threads(self):
        text = """.version 8.0\n.target sm_80\n.address_size 64
            .entry kernel(.param .u64 unused, .param .u64 p) {
              .shared .b32 flag, cell; .reg .b32 %t, %x; .reg .b64 %out; .reg .pred %p;
              mov.u32 %t, %tid.x; st.volatile.shared.u32 [flag], 0; bar.sync 0;
              setp.lt.u32 %p, %t, 32; @%p bra wait;
              bar.warp.sync -1; setp.eq.u32 %p, %t, 32;
              @%p st.shared.u32 [cell], 7; @%p st.volatile.shared.u32 [flag], 1; ret;
            wait: ld.volatile.shared.u32 %x, [flag]; setp.eq.u32 %p, %x, 0; @%p bra wait;
              ld.shared.u32 %x, [cell]; ld.param.u64 %out, [p]; st.global.u32 [%out], %x;
            }"""
        self.assertEqual(driver.compute(driver.load(text), "kernel", b"", 1, 64), [7])
