"""Matrix products have the bits that the rule in docs/tensor-cores.md gives.

The model here works in fractions. A GPU replays these runs from the bundle, with no tolerance.
"""

import math
import random
from dataclasses import dataclass
from fractions import Fraction

import fixture
from formats import FLOATS, Column, lanes_of, words
from forms import float_operand
from gantry_testing.commands import assemble
from gantry_testing.places import FULL
from test_matrices import place_in_a

LANES = range(32)
# By the oldest chip of each rule: the newest, the bits of factors in a block, and the bits kept.
RULES = {75: (75, 128, 24), 80: (89, 128, 24), 89: (89, 128, 24), 90: (90, 256, 25)}


def exponent(number, kind):
    return max(math.frexp(number)[1] - 1, FLOATS[kind].least_exponent)


def cut(number, place):
    return math.trunc(Fraction(number) / Fraction(2) ** place) * Fraction(2) ** place


def add_block(pairs, start, kinds, bits, kept=23):
    """`kinds` are the types of A, B and the sum, and each term keeps `bits` bits."""
    of_a, of_b, of_sum = kinds
    terms = [x * y for x, y in pairs] + [start]
    if not all(map(math.isfinite, terms)):
        return sum(term for term in terms if not math.isfinite(term))
    exponents = [exponent(x, of_a) + exponent(y, of_b) for x, y in pairs if x * y]
    exponents += [exponent(start, of_sum)] * (start != 0)
    least = {"f16": 4, "f32": -108}[of_sum] - (bits if bits > 13 else 24)
    total = sum(cut(term, max([*exponents, least]) - bits) for term in terms)
    if of_sum == "f16":
        return FLOATS["f16"].value(FLOATS["f16"].round(total))
    size = float(cut(abs(total), exponent(total, "f32") - kept))
    return math.copysign(size if size < 2**128 else math.inf, total)


@dataclass
class Product:
    """A chain of m16n8 products, each of which adds to the last."""

    chip: int
    a: str
    b: str
    d: str
    is_wgmma: bool = False

    def __post_init__(self):
        self.bits = lanes_of(self.a)[1]
        self.k = 8 if self.chip == 75 else 256 // self.bits

    def dot(self, row, column, start):
        pairs, kinds = list(zip(row, column, strict=True)), (self.a, self.b, self.d)
        _, block_bits, bits = RULES[self.chip]
        if self.bits == 8 and self.chip == 90 and not self.is_wgmma:
            total = 0
            for parity in (0, 1):
                half = [pair for k, pair in enumerate(pairs) if k // 2 % 2 == parity]
                total = add_block(half, total, ("f16", "f16", self.d), bits)
            if not (math.isfinite(total + start) and total + start):
                return total + start
            return FLOATS[self.d].value(FLOATS[self.d].round(Fraction(total) + Fraction(start)))
        size = block_bits // self.bits
        for first in range(0, self.k, size):
            precision = (13, 13) if self.bits == 8 else (bits,)
            start = add_block(pairs[first : first + size], start, kinds, *precision)
        return start

    def kernel(self, length, counts):
        """A lane's inputs are its registers of C, and then those of A and B for each step."""
        a, b, d = ([f"%{name}{i}" for i in range(n)] for name, n in zip("abd", counts, strict=True))
        of_a, of_b, of_d = (f"{{{', '.join(names)}}}" for names in (a, b, d))
        types = f"{self.d}.{self.a}.{self.b}"
        step = f"mma.sync.aligned.m16n8k{self.k}.row.col.{types}.{self.d} "
        step += f"{of_d}, {of_a}, {of_b}, {of_d};"
        if self.is_wgmma:
            step = f"""st.shared.b32 [%own], %b0; st.shared.b32 [%own + 128], %b1;
                fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;
                wgmma.mma_async.sync.aligned.m64n8k{self.k}.{types} {of_d}, {of_a}, %tile, 1, 1, 1
                    {", 0" * (self.bits == 16)};
                wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; bar.sync 0;"""

        def load(names):
            loads = "".join(f"ld.b32 {name}, [%in + {8 * i}];" for i, name in enumerate(names))
            return f"{loads} add.u64 %in, %in, {8 * len(names)};"

        body = f""".reg .b32 %a<4>, %b<2>, %d<4>, %own, %i; .reg .b64 %tile; .reg .pred %more;
            .shared .align 128 .b8 tile[256];
            mov.u32 %own, tile; bfe.u32 %i, %own, 4, 14; mad.wide.u32 %tile, %i, 1, {8 << 16};
            mov.u32 %i, %laneid; mad.lo.u32 %own, %i, 4, %own; mov.u32 %i, 0; {load(d)}
          again: {load(a + b)} {step}
            add.u32 %i, %i, 1; setp.lt.u32 %more, %i, {length}; @%more bra again;
            {"".join(f"st.b32 [%out + {8 * i}], {name};" for i, name in enumerate(d))}"""
        chip = "90a" if self.is_wgmma else self.chip
        return fixture.ptx_kernel(body, len(d) + length * len(a + b), len(d), chip), f"sm_{chip}"


def ordinary(kind, source):
    return kind.round(source.gauss(0, 1))


def spread(kind, source):
    """Finite numbers of every size, and zeros."""
    return (source.randrange(kind.infinity) + source.randrange(2) * kind.sign) * source.randrange(2)


def tiny(kind, source):
    """The products of these are near the least numbers that a sum can hold."""
    size = 2.0 ** (-68 if kind.exponent_bits == 8 else -11)
    return kind.round(source.gauss(0, max(size, 2.0**kind.least_exponent / 2)))


def crowded(kind, source):
    """These are just below 2, so that a block's aligned sum is as large as it can be."""
    return kind.round(2) - source.randrange(1, 3)


def uneven(kind, source):
    """These are as far apart as the quicker of the CPU device's two ways to sum allows."""
    reach = min(31, 2 ** (kind.exponent_bits - 1) - 2)
    size = source.choice([-1, 0, 0, 1]) * source.uniform(1.1, 1.7)
    return kind.round(size * 2.0 ** source.randint(-reach, reach))


def special(kind, source):
    return (float_operand if source.random() < 0.06 else ordinary)(kind, source)


def registers(kind, codes):
    bits = lanes_of(kind)[1]
    codes = [code << 13 | 0x1ABC for code in codes] if kind == "tf32" else codes
    groups = (codes[start : start + 32 // bits] for start in range(0, len(codes), 32 // bits))
    return [sum(code << i * bits for i, code in enumerate(group)) for group in groups]


def share_of_factor(kind, lines, lane):
    count = len(lines) * len(lines[0]) // 32
    places = (place_in_a(kind, len(lines), lane, i) for i in range(count))
    return registers(kind, [lines[line][along] for line, along in places])


def share_of_sums(kind, rows, lane):
    return registers(
        kind, [code for row in rows[lane // 4 :: 8] for code in row[lane % 4 * 2 :][:2]]
    )


class TensorCores(fixture.TestCase):
    def check_chain(self, product, length, draw):
        source = random.Random(f"{product} {draw.__name__}")

        def matrix(kind, lines, count, draw=draw):
            return [[draw(FLOATS[kind], source) for _ in range(count)] for _ in range(lines)]

        def values(kind, lines):
            return [[*map(FLOATS[kind].value, line)] for line in lines]

        c = matrix(product.d, 16, 8, (lambda *_: 0) if draw is tiny else draw)
        inputs, sums = [share_of_sums(product.d, c, lane) for lane in LANES], values(product.d, c)
        counts = product.k * product.bits // 64, product.k * product.bits // 128, len(inputs[0])
        for _ in range(length):
            a, b = matrix(product.a, 16, product.k), matrix(product.b, 8, product.k)
            for lane, own in enumerate(inputs):
                own += share_of_factor(product.a, a, lane) + share_of_factor(product.b, b, lane)
            columns = values(product.b, b)
            sums = [
                [
                    product.dot(row, column, start)
                    for column, start in zip(columns, own, strict=True)
                ]
                for row, own in zip(values(product.a, a), sums, strict=True)
            ]
        d = [[*map(FLOATS[product.d].round, row)] for row in sums]
        wanted = [word for lane in LANES for word in share_of_sums(product.d, d, lane)]
        ptx, target = product.kernel(length, counts)
        if FULL:
            assemble(ptx, target)
        warps, self.newest_chip = 4 if product.is_wgmma else 1, RULES[product.chip][0]
        columns = [Column(f"{product}, {draw.__name__}")] * counts[2]
        self.check(ptx, words([x for own in inputs for x in own]) * warps, columns, wanted * warps)

    def check_products(self, products):
        for product in products:
            for draw in (ordinary, spread, tiny, crowded, uneven, special):
                with self.subTest(product, draw=draw.__name__):
                    length = (40 if FULL else 4) if draw is ordinary else 1
                    self.check_chain(product, length, draw)

    def test_mma(self):
        types = [("f16", "f32"), ("f16", "f16"), ("bf16", "f32"), ("tf32", "f32")]
        self.check_products(Product(75, a, a, d) for a, d in types[:2])
        self.check_products(Product(chip, a, a, d) for chip in (80, 90) for a, d in types)

    def test_mma_of_fp8(self):
        self.check_products(Product(chip, "e4m3", "e5m2", "f32") for chip in (89, 90))

    def test_wgmma(self):
        types = [(a, a, "f32") for a in ("f16", "bf16", "tf32", "e4m3")]
        types += [("f16", "f16", "f16"), ("e5m2", "e4m3", "f16")]
        self.check_products(Product(90, *each, is_wgmma=True) for each in types)
