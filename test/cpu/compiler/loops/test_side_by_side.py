"""Threads that share memory with no barrier get what they would if the whole block ran in step."""

import ctypes
import random
import unittest

from gantry_testing.cpu_device import CpuDevice, Executor
from gantry_testing.driver import CudaApi
from gantry_testing.places import FULL

driver, device = CudaApi(), CpuDevice()
CELLS = 128


class Program:
    """A random kernel, as PTX and as a tree of steps. `i` counts the turns of its inner loop."""

    def __init__(self, seed):
        self.source, self.labels = random.Random(seed), 0
        self.steps = [self.step(0) for _ in range(5)]

    def step(self, depth):
        source = self.source
        kinds = ["load", "store", "swap", "update", "shuffle", *["loop"] * (2 - depth)]
        kind = source.choice(kinds)
        if kind == "loop":
            body = [self.step(depth + 1) for _ in range(source.randrange(2))]
            body += [self.access("load"), self.access("store")]
            return kind, source.randint(2, 3), source.sample(body, len(body))
        return self.access(kind)

    def access(self, kind):
        """Threads from `first` up to `last`, both moved by i, use cell `factor * t + offset`."""
        source = self.source
        first, last = sorted(source.choices(range(-20, CELLS), k=2))
        bounds = (first, last) if source.randrange(2) and kind != "shuffle" else None
        return kind, bounds, source.randrange(1, CELLS, 2), source.randrange(CELLS)

    def text_of(self, steps, depth):
        text = ""
        for kind, *rest in steps:
            self.labels += 1
            label, i = f"L{self.labels}", f"%i{depth}"
            if kind == "loop":
                inner = f"%i{depth + 1}"
                text += f"""mov.u32 {inner}, 0; {label}: {self.text_of(rest[1], depth + 1)}
                    add.u32 {inner}, {inner}, 1; setp.lt.u32 %p, {inner}, {rest[0]};
                    @%p bra {label};\n"""
                continue
            bounds, factor, offset = rest
            if bounds:
                text += f"""mad.lo.s32 %x, {i}, -9, %t; setp.lt.s32 %p, %x, {bounds[0]};
                    setp.ge.or.s32 %p, %x, {bounds[1]}, %p; @%p bra {label};"""
            text += f"""mad.lo.u32 %x, %t, {factor}, {offset}; add.u32 %x, %x, {i};
                and.b32 %x, %x, {CELLS - 1}; mad.lo.u32 %x, %x, 4, %cells;"""
            text += {
                "load": "ld.shared.u32 %x, [%x]; mad.lo.u32 %v, %v, 3, %x;",
                "store": "st.shared.u32 [%x], %v;",
                "swap": "ld.shared.u32 %y, [%x]; st.shared.u32 [%x], %v; mov.u32 %v, %y;",
                "update": "red.shared.add.u32 [%x], %v;",
                "shuffle": "shfl.sync.bfly.b32 %v, %v, 1, 31, -1;",
            }[kind] + f"{label}:\n"
        return text

    def text(self):
        return f""".version 8.0\n.target sm_80\n.address_size 64
            .entry kernel(.param .u64 p) {{
              .shared .b32 cells[{CELLS}]; .reg .b64 %out; .reg .pred %p;
              .reg .b32 %t, %v, %x, %y, %cells, %own, %i<3>;
              mov.u32 %t, %tid.x; mov.u32 %v, %t; mov.u32 %i0, 0; mov.u32 %cells, cells;
              mad.lo.u32 %own, %t, 4, %cells; st.shared.u32 [%own], 7; bar.sync 0;
              {self.text_of(self.steps, 0)}
              bar.sync 0; ld.shared.u32 %x, [%own]; ld.param.u64 %out, [p];
              mad.wide.u32 %out, %t, 8, %out; st.u32 [%out], %v; st.u32 [%out + 4], %x;
            }}"""

    def run_in_step(self, steps, i, values, cells):
        for kind, *rest in steps:
            if kind == "loop":
                for turn in range(rest[0]):
                    self.run_in_step(rest[1], turn, values, cells)
                continue
            (bounds, factor, offset), before = rest, values.copy()
            for t, value in enumerate(before):
                if bounds and not bounds[0] <= t - 9 * i < bounds[1]:
                    continue
                cell = (factor * t + offset + i) % CELLS
                values[t], cells[cell] = {
                    "load": (3 * value + cells[cell], cells[cell]),
                    "store": (value, value),
                    "swap": (cells[cell], value),
                    "update": (value, cells[cell] + value),
                    "shuffle": (before[t ^ 1], cells[cell]),
                }[kind]


class SideBySide(unittest.TestCase):
    def test_random_programs(self):
        for seed in range(300 if FULL else 25):
            program, values, cells = Program(seed), list(range(CELLS)), [7] * CELLS
            program.run_in_step(program.steps, 0, values, cells)
            wanted = [x % 2**32 for pair in zip(values, cells, strict=True) for x in pair]
            kernel, block = driver.function(driver.load(program.text()), "kernel"), (CELLS, 1, 1)
            for executor in (Executor.FIBERS, Executor.LOOPS):
                with self.subTest(seed=seed, executor=executor):
                    results = (ctypes.c_uint32 * len(wanted))()
                    device.use(executor)
                    driver.run(kernel, (1, 1, 1), block, [results])
                    self.assertRegex(device.executor_of(kernel, block), f"^{executor.name.lower()}")
                    self.assertTrue(list(results) == wanted, program.steps)
