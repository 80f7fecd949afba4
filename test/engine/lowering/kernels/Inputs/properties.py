"""properties.py GROUP SHARE [FLAG...]: runs random kernels, and compares them with Python.

GROUP is lanes, atomics or matrices. One case in SHARE is run, and GANTRY_TEST_SEED picks which.
With GANTRY_TEST_SHOW set, this prints the program instead.
"""

import itertools
import math
import os
import random
import re
import struct
import subprocess
import sys
from functools import reduce

GROUP, SHARE, *FLAGS = sys.argv[1:]
rng = random.Random(f"{os.environ.get('GANTRY_TEST_SEED', 0)} {sys.argv[1:]}")
IS_CUDA = not any("gfx" in flag for flag in FLAGS)
LANES = 64 if any("gfx9" in flag for flag in FLAGS) else 32
THREADS = 128
FLOATS = {"f16": "e", "bf16": "f", "f32": "f", "f64": "d"}
SCALARS = ["i1", "i8", "i16", "i24", "i32", "i64", *FLOATS]
VECTORS = ["vector<3xi1>", "vector<4xi8>", "vector<3xf16>", "vector<2xbf16>", "vector<2xf32>"]


def sample(cases):
    cases = list(cases)
    return rng.sample(cases, math.ceil(len(cases) / int(SHARE)))


def parts(type):
    """The number of elements, their type and their width. A value is at most 64 bits in all."""
    count, element = re.fullmatch(r"(?:vector<(\d+)x)?(\w+)>?", type).groups()
    return int(count or 1), element, 64 if element == "index" else int(element.lstrip("bfi"))


def encode(number, element):
    width = parts(element)[2]
    if element not in FLOATS:
        return number % 2**width
    bits = int.from_bytes(struct.pack(FLOATS[element], number), "little")
    return bits >> 16 if element == "bf16" else bits


def decode(bits, element):
    width = parts(element)[2]
    bits %= 2**width
    if element not in FLOATS:
        return bits
    if element == "bf16":
        bits, width = bits << 16, 32
    return struct.unpack(FLOATS[element], bits.to_bytes(width // 8, "little"))[0]


def pack(numbers, type):
    _, element, width = parts(type)
    return sum(encode(number, element) << i * width for i, number in enumerate(numbers))


def operand(kind, element):
    """A number such that the order of a hundred operations cannot change their result."""
    if element not in FLOATS:
        bits = rng.getrandbits(parts(element)[2])
        if kind in ("and", "or") and rng.random() < 0.9:
            return 0 if kind == "or" else 2 ** parts(element)[2] - 1
        return bits | (kind == "mul")
    if kind == "mul":
        return rng.choices([1.0, -1.0, 2.0, 0.5], [10, 10, 1, 1])[0]
    if kind == "add":
        return float(rng.choice([-1, 1, 2]))
    return math.nan if rng.random() < 0.03 else float(rng.randint(1, 99) * rng.choice([1, -1]))


def combine(kind, element, a, b):
    if math.isnan(a) or math.isnan(b):
        return math.nan if "imum" in kind else b if math.isnan(a) else a
    if kind[:3] in ("min", "max"):
        sign = 2 ** (parts(element)[2] - 1)
        key = (lambda x: x ^ sign) if kind[3] == "s" else None
        return (min if kind.startswith("min") else max)(a, b, key=key)
    if kind in ("add", "mul"):
        return decode(encode(a + b if kind == "add" else a * b, element), element)
    return a & b if kind == "and" else a | b if kind == "or" else a ^ b


def kinds(element):
    if element in FLOATS:
        return ["add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf"]
    return ["add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor"]


class Kernel:
    """Thread %t reads and writes its own column of %table. What it does not write stays."""

    def __init__(self):
        self.rows, self.lines, self.functions, self.checks = [], [], [], []
        self.names = (f"%v{n}" for n in itertools.count())

    def let(self, text):
        self.lines.append(f"{(name := next(self.names))} = {text}")
        return name

    def constant(self, number, type="index"):
        return self.let(f"arith.constant {number} : {type}")

    def cast(self, name, value, source, target):
        return value if source == target else self.let(f"{name} {value} : {source} to {target}")

    def cell(self, numbers):
        self.rows.append(numbers)
        return f"%table[{self.constant(len(self.rows) - 1)}, %t] : !table"

    def load(self, numbers, type):
        count, element, width = parts(type)
        bits = self.let(f"memref.load {self.cell(numbers)}")
        if element == "index":
            return self.cast("arith.index_cast", bits, "i64", type)
        bits = self.cast("arith.trunci", bits, "i64", whole := f"i{count * width}")
        if count == 1:
            return self.cast("arith.bitcast", bits, whole, type)
        return self.cast("llvm.bitcast", bits, whole, type)

    def store(self, value, type):
        count, element, width = parts(type)
        whole = f"i{count * width}"
        how = "arith.index_cast" if element == "index" else "llvm.bitcast"
        bits = self.cast("arith.extui", self.cast(how, value, type, whole), whole, "i64")
        self.lines.append(f"memref.store {bits}, {self.cell([0] * THREADS)}")
        return len(self.rows) - 1

    def run(self, blocks):
        """Calls each check with the rows, for a block of each shape, which is not a constant."""
        table = [[x - 2**64 * (x >> 63) for x in row] for row in self.rows]
        launches = [
            "".join(f"%s{n}{i} = arith.constant {size} : index\n" for i, size in enumerate(block))
            + f"call @launch(%s{n}0, %s{n}1, %s{n}2) : (index, index, index) -> ()"
            for n, block in enumerate(blocks)
        ]
        body, functions, launches = map("\n".join, (self.lines, self.functions, launches))
        program = f"""
            !table = memref<{len(table)}x{THREADS}xi64>
            memref.global constant @start : !table = dense<{table}>
            func.func private @printMemrefI64(memref<*xi64>)
            {functions}
            func.func @launch(%x: index, %y: index, %z: index) {{
              %one = arith.constant 1 : index
              %start = memref.get_global @start : !table
              %table = gpu.alloc host_shared () : !table
              memref.copy %start, %table : !table to !table
              gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
                  threads(%tx, %ty, %tz) in (%sx = %x, %sy = %y, %sz = %z) {{
                %t = affine.apply affine_map<(x, y, z)[w, h] -> (x + w * (y + h * z))>
                     (%tx, %ty, %tz)[%sx, %sy]
                {body}
                gpu.terminator
              }}
              %any = memref.cast %table : !table to memref<*xi64>
              call @printMemrefI64(%any) : (memref<*xi64>) -> ()
              gpu.dealloc %table : !table
              return
            }}
            func.func @main() {{
              {launches}
              return
            }}"""
        if "GANTRY_TEST_SHOW" in os.environ:
            return print(program)
        output = subprocess.check_output(["gantry-run", *FLAGS], input=program, text=True)
        results = output.split("Unranked")[1:]
        for block, text in zip(blocks, results, strict=True):
            numbers = [int(x) % 2**64 for x in re.findall(r"-?\d+", text.split("data =")[1])]
            rows = [numbers[i : i + THREADS] for i in range(0, len(numbers), THREADS)]
            for check in self.checks:
                check(rows, math.prod(block))


def same(got, wanted, type, what):
    """Compares bits with numbers. All NaNs are the same."""
    count, element, width = parts(type)
    numbers = [decode(got >> i * width, element) for i in range(count)]
    assert str(numbers) == str(wanted), f"{what}: {numbers} in place of {wanted}"


def subgroup_of(thread, threads):
    first = thread - thread % LANES
    return range(first, min(first + LANES, threads))


def shuffle(k, mode, type):
    width = rng.choice([1, 2, 4, 8, 16, 32, LANES, LANES] + [5, 20, LANES - 3] * (mode != "rotate"))
    offset = rng.randrange(width if mode == "rotate" else width + 2)
    given = [rng.getrandbits(parts(type)[0] * parts(type)[2]) for _ in range(THREADS)]
    value = k.load(given, type)
    if mode == "rotate":
        text = f"gpu.rotate {value}, {offset}, {width}"
    else:
        numbers = [
            k.constant(n, "i32") if rng.random() < 0.5 else k.load([n] * THREADS, "i32")
            for n in (offset, width)
        ]
        text = f"gpu.shuffle {mode} {value}, {', '.join(numbers)}"
    name = next(k.names)
    k.lines.append(f"{name}:2 = {text} : {type}")
    # A checked run would report the use of a value from a lane that does not exist.
    defined = k.let(f"arith.select {name}#1, {name}#0, {value} : {type}")
    moved, valid = k.store(defined, type), k.store(f"{name}#1", "i1")

    def check(rows, threads):
        for t in range(threads):
            lane = t % (LANES if width > 32 else 32)
            source = {
                "xor": lane ^ offset,
                "up": lane - offset,
                "down": lane + offset,
                "idx": offset,
                "rotate": (lane + offset) % width,
            }[mode]
            is_valid = lane < width and 0 <= source < width and t - lane + source < threads
            what = f"{text} ({offset}, {width}) : {type}, thread {t} of {threads}"
            assert rows[valid][t] == is_valid, what
            assert not is_valid or rows[moved][t] == given[t - lane + source], what

    k.checks.append(check)


def diverge(k, type, text):
    """Puts an operation on %in where some threads come. Gives the turn in which each keeps
    the result, or None, and who is active in a turn."""
    shape = rng.choice(["all", "if", "else", "loop", "while", "switch", "call"])
    turns = [rng.randrange(4) for _ in range(THREADS)]
    count = k.load(turns, "index")
    zero, step, two = k.constant(0), k.constant(1), k.constant(2)
    is_low = k.let(f"arith.cmpi ult, {count}, {two} : index")

    def place(value):
        work = f"%r = {text.replace('%in', value)}\n scf.yield %r : {type}"
        rest = f"scf.yield {value} : {type}"
        if shape == "all":
            return k.let(text.replace("%in", value))
        if shape == "call":
            callee = f"@f{len(k.functions)}"
            k.functions.append(
                f"func.func private {callee}(%in: {type}) -> {type} {{\n"
                f"%r = {text}\n return %r : {type} }}"
            )
            work = f"%r = func.call {callee}({value}) : ({type}) -> {type}\n scf.yield %r : {type}"
        if shape == "loop":
            return k.let(
                f"scf.for %i = {zero} to {count} step {step} iter_args(%a = {value}) -> {type}"
                f" {{ {work} }}"
            )
        if shape == "while":
            name = next(k.names)
            k.lines.append(
                f"{name}:2 = scf.while (%i = {zero}) : (index) -> ({type}, index) {{\n"
                f"%r = {text.replace('%in', value)}\n %more = arith.cmpi ult, %i, {count} : index\n"
                f"scf.condition(%more) %r, %i : {type}, index }} do {{\n"
                f"^body(%a: {type}, %j: index): %n = arith.addi %j, {step} : index\n"
                "scf.yield %n : index }"
            )
            return f"{name}#0"
        if shape == "switch":
            return k.let(
                f"scf.index_switch {count} -> {type} case 0 {{ {rest} }} case 2 {{ {work} }}"
                f" default {{ {work} }}"
            )
        first, second = (rest, work) if shape == "else" else (work, rest)
        return k.let(f"scf.if {is_low} -> {type} {{ {first} }} else {{ {second} }}")

    def are_together(t, other):
        """Whether the other thread runs the operation with t, the last time that t does."""
        own, theirs = turns[t], turns[other]
        return {
            "all": True,
            "else": min(own, theirs) >= 2,
            "loop": 0 < own <= theirs,
            "while": own <= theirs,
            "switch": own * theirs != 0 and (own == 2) == (theirs == 2),
        }.get(shape, max(own, theirs) < 2)

    return place, are_together, shape


def reduction(k, kind, type):
    count, element, _ = parts(type)
    size = rng.choice([LANES, LANES, 1, 2, 4, 16])
    stride = rng.choice([s for s in (1, 2, 8) if s * size <= LANES])
    cluster = f"cluster(size = {size}, stride = {stride})" * (size != LANES)
    text = f"gpu.subgroup_reduce {kind} %in {cluster} : ({type}) -> {type}"
    given = [[operand(kind, element) for _ in range(count)] for _ in range(THREADS)]
    place, are_together, shape = diverge(k, type, text)
    row = k.store(place(k.load([pack(numbers, type) for numbers in given], type)), type)

    def check(rows, threads):
        for t in range(threads):
            partners = [
                given[other]
                for other in subgroup_of(t, threads)
                if are_together(t, other)
                and (other // (size * stride), other % stride) == (t // (size * stride), t % stride)
            ]
            wanted = [
                reduce(lambda a, b: combine(kind, element, a, b), column)
                for column in zip(*partners or [given[t]], strict=True)
            ]
            same(rows[row][t], wanted, type, f"{text} in {shape}, thread {t} of {threads}")

    k.checks.append(check)


def broadcast(k, type):
    given = [rng.getrandbits(parts(type)[0] * parts(type)[2]) for _ in range(THREADS)]
    value = k.load(given, type)
    text = f"gpu.subgroup_broadcast %in, first_active_lane : {type}"
    place, are_together, shape = diverge(k, type, text)
    first = k.store(place(value), type)
    lane = k.constant(3, "i32")
    third = k.store(k.let(f"gpu.subgroup_broadcast {value}, specific_lane {lane} : {type}"), type)

    def check(rows, threads):
        for t in range(threads):
            lanes = subgroup_of(t, threads)
            source = next((other for other in lanes if are_together(t, other)), t)
            assert rows[first][t] == given[source], f"{text} in {shape}, {t} of {threads}"
            assert rows[third][t] == given[lanes[3]], f"lane 3 of {type}, {t} of {threads}"

    k.checks.append(check)


def lanes(k):
    types = SCALARS + VECTORS
    cases = [
        *((shuffle, m, t) for m in ("xor", "up", "down", "idx", "rotate") for t in types),
        *((reduction, kind, type) for type in types for kind in kinds(parts(type)[1])),
        *((broadcast, type) for type in [*types, "index"]),
    ]
    for case, *arguments in sample(cases):
        case(k, *arguments)
    k.run([(20, 1, 1), (5, 3, 3), (50, 2, 1), (128, 1, 1)])


ATOMIC_NAMES = {"minui": "minu", "minsi": "mins", "maxui": "maxu", "maxsi": "maxs"}


def atomic(k, kind, type):
    """All threads update the middle one of three cells."""
    space = rng.choice(["#gpu.address_space<workgroup>", "3", "global"])
    start, *given = [operand(kind.replace("generic", "add"), type) for _ in range(THREADS + 1)]
    first, value = (
        k.load([encode(x, type) for x in row], type) for row in ([start] * THREADS, given)
    )
    if space == "global":
        memref, name = f"memref<8x{type}>", f"@g{len(k.functions)}"
        k.functions.append(f'memref.global "private" {name} : {memref} = uninitialized')
        cells = k.let(f"memref.get_global {name} : {memref}")
    else:
        memref = f"memref<8x{type}, {space}>"
        cells = k.let(f"memref.alloc() : {memref}")
    at = [f"{cells}[{k.constant(i)}]" for i in range(8)]
    leads = k.let(f"arith.cmpi eq, %t, {k.constant(0)} : index")
    stores = "\n".join(f"memref.store {first}, {cell} : {memref}" for cell in at)
    k.lines.append(f"scf.if {leads} {{ {stores} }}\n gpu.barrier")
    suffix = "f" if type in FLOATS else "i"
    if kind == "generic":
        old = k.let(
            f"memref.generic_atomic_rmw {at[1]} : {memref} {{ ^update(%now: {type}):\n"
            f"%next = arith.add{suffix} %now, {value} : {type}\n"
            f"memref.atomic_yield %next : {type} }}"
        )
    else:
        name = kind + suffix * (len(kind) <= 3)
        old = k.let(
            f"memref.atomic_rmw {ATOMIC_NAMES.get(name, name)} {value}, {at[1]}"
            f" : ({type}, {memref}) -> {type}"
        )
    k.lines.append("gpu.barrier")
    olds = k.store(old, type)
    ends = [k.store(k.let(f"memref.load {cell} : {memref}"), type) for cell in at[:3]]

    def check(rows, threads):
        what = f"{kind} of {memref}"

        def step(a, b):
            return b if kind == "assign" else combine(kind.replace("generic", "add"), type, a, b)

        # Each value that the cell has held is one thread's old value, or the last.
        seen = [decode(bits, type) for bits in rows[olds][:threads]]
        last = decode(rows[ends[1]][0], type)
        written = [start, *map(step, seen, given)]
        assert sorted(map(str, [*seen, last])) == sorted(map(str, written)), what
        if kind != "assign":
            same(rows[ends[1]][0], [reduce(step, given[:threads], start)], type, what)
        for row in ends[0], ends[2]:
            same(rows[row][0], [start], type, f"a neighbour in {what}")

    k.checks.append(check)


def atomics(k):
    types = [type for type in SCALARS if type not in ("i1", "i24")]
    for type, kind in sample((t, kind) for t in types for kind in [*kinds(t), "assign", "generic"]):
        atomic(k, kind, type)
    k.run([(70, 1, 1)])


def product(k, shape, element, total):
    """D = f(A * B + C, C), through workgroup memory with wide rows, in the first 32 threads."""
    m, n, depth = shape
    stride = 48

    def matrix(rows, columns, type, role):
        stored = type.lstrip("su")
        low = 0 if type == "ui8" else -3
        high = 200 if type == "ui8" else 3
        numbers = [[rng.randint(low, high) for _ in range(columns)] for _ in range(rows)]
        flipped = rng.random() < 0.5
        memref = f"memref<32x{stride}x{stored}, 3>"
        buffer = k.let(f"memref.view %scratch[{k.constant(0)}][] : !scratch to {memref}")
        lines = list(zip(*numbers, strict=True)) if flipped else numbers
        k.lines.append("gpu.barrier")
        for j in range(len(lines[0])):
            column = [line[j] for line in lines] + [0] * (THREADS - len(lines))
            value = k.load([encode(x, stored) for x in column], stored)
            k.lines.append(f"memref.store {value}, {buffer}[%t, {k.constant(j)}] : {memref}")
        k.lines.append("gpu.barrier")
        fragment = f'!gpu.mma_matrix<{rows}x{columns}x{type}, "{role}">'
        corner = f"{buffer}[{k.constant(0)}, {k.constant(0)}]"
        corner += f" {{leadDimension = {stride} : index{', transpose' * flipped}}}"
        loaded = k.let(f"gpu.subgroup_mma_load_matrix {corner} : {memref} -> {fragment}")
        return numbers, loaded, fragment, flipped, (corner, buffer, memref)

    a, a_name, a_type, a_flipped, _ = matrix(m, depth, element, "AOp")
    b, b_name, b_type, b_flipped, _ = matrix(depth, n, element, "BOp")
    c, c_name, c_type, flipped, (corner, buffer, memref) = matrix(m, n, total, "COp")
    flags = ", ".join(["a_transpose"] * a_flipped + ["b_transpose"] * b_flipped)
    d = k.let(
        f"gpu.subgroup_mma_compute {a_name}, {b_name}, {c_name} {{{flags}}}"
        f" : {a_type}, {b_type} -> {c_type}"
    )
    suffix = "f" if total in FLOATS else "i"
    functions = {
        f"add{suffix}": lambda x, y: x + y,
        f"sub{suffix}": lambda x, y: x - y,
        f"mul{suffix}": lambda x, y: x * y,
        **({"maxf": max, "minf": min} if total in FLOATS else {}),
    }
    kind = rng.choice(sorted(functions))
    each = f"gpu.subgroup_mma_elementwise {{}} : ({{}}) -> {c_type}".format
    d = k.let(each(f"{kind} {d}, {c_name}", f"{c_type}, {c_type}"))
    d = k.let(each(f"negate{'f' if total in FLOATS else 's'} {d}", c_type))
    k.lines.append(
        f"gpu.barrier\n gpu.subgroup_mma_store_matrix {d}, {corner} : {c_type}, {memref}"
    )
    k.lines.append("gpu.barrier")
    length, count = (m, n) if flipped else (n, m)
    places = [
        k.store(k.let(f"memref.load {buffer}[%t, {k.constant(j)}] : {memref}"), total)
        for j in range(length)
    ]

    def check(rows, _):
        for t, j in itertools.product(range(count), range(length)):
            row, column = (j, t) if flipped else (t, j)
            dot = sum(a[row][i] * b[i][column] for i in range(depth))
            wanted = -functions[kind](dot + c[row][column], c[row][column])
            got = decode(rows[places[j]][t], total)
            assert got == decode(encode(wanted, total), total), f"{a_type} {c_type} {kind} {t} {j}"

    k.checks.append(check)


def matrices(k):
    k.functions.append("!scratch = memref<12288xi8, 3>")
    k.lines.append("%scratch = memref.alloc() {alignment = 128} : !scratch")
    shapes = [(16, 16, 16), (32, 8, 16), (8, 32, 16)]
    pairs = [("f16", "f16"), ("f16", "f32"), ("si8", "i32"), ("ui8", "i32")]
    cases = [(shape, *pair) for shape in shapes for pair in pairs]
    for case in sample([*cases, ((16, 16, 8), "f32", "f32"), ((8, 8, 4), "f64", "f64")]):
        product(k, *case)
    k.run([(32, 1, 1)])


{"lanes": lanes, "atomics": atomics, "matrices": matrices}[GROUP](Kernel())
