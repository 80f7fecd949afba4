"""Random kernels with divergent loops and calls, beside a model that runs whole warps under masks.

The model knows the program's structure, as a GPU's compiler does, and never sees a trace.
"""

import itertools
import random
import unittest
from collections import Counter

from gantry_testing.places import FULL
from samples import Launch, module, profile

SLOTS = 512
LONG = 700  # A loop of this many turns fills a thread's trace several times.


class Program:
    """A statement is a tuple. Each has a formula (a, b, c), which gives each thread a number."""

    def __init__(self, seed):
        self.random, self.labels = random.Random(seed), itertools.count()
        self.functions, self.has_long_loop = [], False
        self.body = [each for _ in range(3) for each in (*self.block(3), ("barrier",))]

    def formula(self):
        return self.random.choice([0, 1, 1, 2, 3, 8, 32, 33]), *self.random.choices(range(7), k=2)

    def block(self, depth, in_loop=False):
        return [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3))]

    def statement(self, depth, in_loop):
        kinds = ["access", "access", "guarded"] + ["break"] * in_loop
        kind = self.random.choice(kinds + ["if", "if", "loop", "loop", "call"] * (depth > 0))
        if kind == "if":
            return kind, self.formula(), self.block(depth - 1), self.block(depth - 1)
        if kind == "loop":
            is_long = not self.has_long_loop and depth == 3 and self.random.random() < 0.5
            self.has_long_loop |= is_long
            body = self.block(1 if is_long else depth - 1, in_loop=not is_long)
            return kind, self.formula(), LONG if is_long else 4, body
        if kind == "call":
            if not self.functions or self.random.random() < 0.5:
                self.functions.append(self.block(depth - 1))
            return kind, self.random.randrange(len(self.functions))
        space, width = self.random.choice(["global", "shared"]), self.random.choice([4, 8, 16])
        return kind, self.formula(), space, width, self.formula()

    # As PTX. %r0 is the thread's number, and `turn` is the innermost loop's.

    def number(self, formula, turn, limit):
        a, b, c = formula
        return f"""mad.lo.u32 %r4, %r0, {a}, {c}; mad.lo.u32 %r4, {turn}, {b}, %r4;
        rem.u32 %r4, %r4, {limit};\n"""

    def emit(self, statements, turn="0", end=None):
        return "".join(self.emit_one(each, turn, end) for each in statements)

    def emit_one(self, statement, turn, end):
        kind, label = statement[0], next(self.labels)
        if kind == "barrier":
            return "bar.sync 0;\n"
        if kind == "call":
            return f"call f{statement[1]}, (%a0);\n"
        test = self.number(statement[1], turn, 3) + "setp.eq.u32 %p0, %r4, 0;"
        if kind == "break":
            return f"{test} @%p0 bra {end};\n"
        if kind == "if":
            yes, no = (self.emit(each, turn) for each in statement[2:])
            return f"{test} @!%p0 bra N{label};\n{yes} bra E{label};\nN{label}:\n{no}E{label}:\n"
        if kind == "loop":
            return f"""{{ .reg .b32 i{label}, n{label}; {self.number(statement[1], turn, 5)}
            mul.lo.u32 n{label}, %r4, {statement[2] // 4}; mov.u32 i{label}, 0;
            L{label}: setp.ge.u32 %p0, i{label}, n{label}; @%p0 bra E{label};
            {self.emit(statement[3], f"i{label}", f"E{label}")}
            add.u32 i{label}, i{label}, 1; bra L{label};
            E{label}: }}\n"""
        _, _, space, width, formula = statement
        start = "mov.u64 %a2, tile;" if space == "shared" else "mov.u64 %a2, %a0;"
        vector = {4: "b32 [%a2], %r0", 8: "b64 [%a2], %a2", 16: "v2.b64 [%a2], {%a2, %a2}"}[width]
        return f"""{test} {self.number(formula, turn, SLOTS)} {start}
        mad.wide.u32 %a2, %r4, {width}, %a2;
        {"@%p0" * (kind == "guarded")} st.{space}.{vector};\n"""

    def ptx(self):
        before = f".shared .align 16 .b8 tile[{16 * SLOTS}];\n"
        for index, body in enumerate(self.functions):
            before += f""".func f{index}(.reg .b64 %a0) {{
            .reg .pred %p0; .reg .b32 %r<5>; .reg .b64 %a2; mov.u32 %r0, %tid.x;
            {self.emit(body)} ret; }}\n"""
        return module(self.emit(self.body), before)


def value(formula, thread, turn, limit):
    return (formula[0] * thread + formula[1] * turn + formula[2]) % limit


class Model:
    def __init__(self, program):
        self.program, self.counts = program, Counter()

    def branch(self, active, taken):
        self.counts["branches"] += bool(active)
        self.counts["divergent_branches"] += 0 < len(taken) < len(active)

    def store(self, space, width, addresses):
        if not addresses:
            return
        self.counts[f"{space}_requests"] += 1
        self.counts[f"{space}_store_bytes"] += width * len(addresses)
        if space == "global":
            self.counts["global_sectors"] += len({each // 32 for each in addresses.values()})
            return
        groups = {}
        for thread, address in addresses.items():
            words = groups.setdefault(thread % 32 // (128 // width), set())
            words.update(range(address // 4, (address + width) // 4))
        for words in groups.values():
            self.counts["shared_wavefronts"] += max(Counter(w % 32 for w in words).values())

    def run(self, statements, active, turn=0):
        """Returns the threads that have not left the loop."""
        for kind, *rest in statements:
            if kind == "barrier" or not active:
                continue
            if kind == "call":
                self.run(self.program.functions[rest[0]], active)
                continue
            chosen = {each for each in active if value(rest[0], each, turn, 3) == 0}
            if kind == "break":
                self.branch(active, chosen)
                active = active - chosen
            elif kind == "if":
                self.branch(active, chosen)
                self.run(rest[1], chosen, turn)
                self.run(rest[2], active - chosen, turn)
            elif kind == "loop":
                self.loop(active, turn, *rest)
            else:
                _, space, width, formula = rest
                threads = chosen if kind == "guarded" else active
                self.store(
                    space, width, {t: width * value(formula, t, turn, SLOTS) for t in threads}
                )
        return active

    def loop(self, active, outer, formula, most, body):
        for turn in itertools.count():
            staying = {t for t in active if turn < value(formula, t, outer, 5) * (most // 4)}
            self.branch(active, staying)
            if not (active := self.run(body, staying, turn)):
                return


class Random(unittest.TestCase):
    def test_counts_are_the_models(self):
        seen = Counter()
        # With seeds 86 and 92, long traces fill while a lane is at a yield or a barrier.
        for seed in range(400) if FULL else (*range(60), 86, 92):
            program, threads = Program(seed), (32, 80, 7)[seed % 3]
            model = Model(program)
            for first in range(0, threads, 32):
                model.run(program.body, set(range(first, min(first + 32, threads))))
            launch = Launch(program.ptx(), (3, 1, 1), (threads, 1, 1), 16 * SLOTS)
            kernel = profile(launch)
            with self.subTest(seed=seed):
                expected = {name: 3 * count for name, count in model.counts.items()}
                self.assertEqual({name: kernel[name] for name in expected}, expected)
                self.assertEqual(kernel["not_modelled"], {})
                for name in expected:
                    self.assertEqual(sum(line[name] for line in kernel["lines"]), kernel[name])
            seen += model.counts + Counter(long=program.has_long_loop, calls=len(program.functions))
        self.assertEqual(len(seen), 10, seen)


class Waiting(unittest.TestCase):
    def test_lanes_that_wait_for_a_long_loop_join_it_afterwards(self):
        """Lane 0 has far more records than a trace holds, and the rest wait at a barrier."""
        body = """mov.u32 %r4, 0; setp.ne.u32 %p0, %r0, 0; @%p0 bra Done;
        Again: st.global.b32 [%a0], %r4; add.u32 %r4, %r4, 1; setp.lt.u32 %p0, %r4, 100000;
        @%p0 bra Again;
        Done: bar.sync 0; mad.wide.u32 %a2, %r0, 4, %a1; st.global.b32 [%a2], %r0;"""
        kernel = profile(Launch(module(body)))
        self.assertEqual((kernel["global_requests"], kernel["global_sectors"]), (100001, 100004))
        self.assertEqual(kernel["not_modelled"], {})

    def test_lanes_that_ask_who_is_active_do_not_miss_a_long_loop(self):
        """The loop comes before the question, and after it. Each lane stores the answer."""
        loop = """mov.u32 %r4, 0; L{0}: st.global.b32 [%a0], %r5; add.u32 %r4, %r4, 1;
        setp.lt.u32 %p0, %r4, 20000; @%p0 bra L{0};"""
        body = f"""mov.u32 %r5, 0; setp.ge.u32 %p0, %r0, 8; @%p0 bra Ask; {loop.format(0)}
        Ask: setp.ge.u32 %p0, %r0, 16; @%p0 bra Rest; activemask.b32 %r5;
        setp.ne.u32 %p0, %r5, 0xffff; @%p0 trap; Rest: {loop.format(1)}"""
        kernel = profile(Launch(module(body)))
        self.assertEqual((kernel["global_requests"], kernel["not_modelled"]), (40000, {}))

    def test_lane_that_spins_for_another_of_its_warp(self):
        body = """mov.u32 %r4, 0; setp.ne.u32 %p0, %r0, 0; @%p0 bra Work;
        Wait: ld.volatile.global.b32 %r5, [%a1]; setp.eq.u32 %p0, %r5, 0; @%p0 bra Wait; ret;
        Work: st.global.b32 [%a0], %r4; add.u32 %r4, %r4, 1; setp.lt.u32 %p0, %r4, 20000;
        @%p0 bra Work; st.volatile.global.b32 [%a1], %r4;"""
        kernel = profile(Launch(module(body)))
        self.assertEqual(kernel["global_store_bytes"], 31 * 4 * 20001)
        self.assertEqual(kernel["global_store_requests"], 20001)
        left = kernel["not_modelled"]["the rejoining of lanes that were blocked for long"]
        self.assertGreater(left, 0)
