"""Integer and bit instructions, against the definitions in the PTX manual."""

import operator
from functools import partial
from itertools import product

import forms
from formats import lanes_of, signed
from forms import Form

TYPES = ["s16", "u16", "s32", "u32", "s64", "u64"]


def number(bits, kind):
    width = lanes_of(kind)[1]
    return signed(bits, width) if kind[0] == "s" else bits % 2**width


def on_numbers(text, types, work):
    kinds = [kind.replace("count", "u32") for kind in types.split()[1:]]
    return Form(text, types, lambda *sources: work(*map(number, sources, kinds)))


def clamp(value, kind):
    width = lanes_of(kind)[1]
    least = -(2 ** (width - 1)) if kind[0] == "s" else 0
    return min(max(value, least), least + 2**width - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def arithmetic(t):
    width = int(t[1:])
    two, three, wide = f"{t} {t} {t}", f"{t} {t} {t} {t}", f"{t[0]}{2 * width}"

    def divides(a, b):
        return b != 0 and quotient(a, b) == clamp(quotient(a, b), t)

    yield on_numbers(f"add.{t}", two, operator.add)
    yield on_numbers(f"sub.{t}", two, operator.sub)
    yield on_numbers(f"min.{t}", two, min)
    yield on_numbers(f"max.{t}", two, max)
    yield on_numbers(f"mul.lo.{t}", two, operator.mul)
    yield on_numbers(f"mul.hi.{t}", two, lambda a, b: a * b >> width)
    yield on_numbers(f"mad.lo.{t}", three, lambda a, b, c: a * b + c)
    yield on_numbers(f"mad.hi.{t}", three, lambda a, b, c: (a * b >> width) + c)
    yield on_numbers(f"sad.{t}", three, lambda a, b, c: abs(a - b) + c)
    yield on_numbers(f"div.{t}", two, lambda a, b: quotient(a, b) if divides(a, b) else None)
    yield on_numbers(
        f"rem.{t}", two, lambda a, b: a - b * quotient(a, b) if divides(a, b) else None
    )
    yield on_numbers(f"shr.{t}", f"{t} {t} count", operator.rshift)
    if width < 64:
        yield on_numbers(f"mul.wide.{t}", f"{wide} {t} {t}", operator.mul)
        yield on_numbers(f"mad.wide.{t}", f"{wide} {t} {t} {wide}", lambda a, b, c: a * b + c)
    if t[0] == "s":
        yield on_numbers(f"abs.{t}", f"{t} {t}", abs)
        yield on_numbers(f"neg.{t}", f"{t} {t}", operator.neg)


def carries(t):
    width = int(t[1:])
    types, size = f"{t} {t} {t} {t} {t}", 2**width
    yield Form(
        f"add.cc.{t} d, a, b; addc.cc.{t} d, c, e; addc.{t} d, d, 0",
        types,
        lambda a, b, c, e: sum(divmod(c + e + (a + b >= size), size)),
    )
    yield Form(
        f"sub.cc.{t} d, a, b; subc.cc.{t} d, c, e; subc.{t} d, d, 0",
        types,
        lambda a, b, c, e: sum(divmod(c - e - (a < b), size)),
    )
    # The flag says that a subtraction needed no borrow.
    yield Form(f"sub.cc.{t} d, a, b; addc.{t} d, c, e", types, lambda a, b, c, e: c + e + (a >= b))
    yield Form(
        f"add.cc.{t} d, a, b; subc.{t} d, c, e", types, lambda a, b, c, e: c - e - (a + b < size)
    )
    yield Form(
        f"mad.lo.cc.{t} d, a, b, c; madc.hi.cc.{t} d, a, b, e; madc.lo.{t} d, d, 1, 0",
        types,
        lambda a, b, c, e: sum(divmod((a * b + c >> width) + e, size)),
    )


def short_products(t):
    def whole(a, b):
        return number(a, f"{t[0]}24") * number(b, f"{t[0]}24")

    yield Form(f"mul24.lo.{t}", f"{t} {t} {t}", whole)
    yield Form(f"mul24.hi.{t}", f"{t} {t} {t}", lambda a, b: whole(a, b) >> 16)
    yield Form(f"mad24.lo.{t}", f"{t} {t} {t} {t}", lambda a, b, c: whole(a, b) + c)
    yield Form(f"mad24.hi.{t}", f"{t} {t} {t} {t}", lambda a, b, c: (whole(a, b) >> 16) + c)

    def dot(other, width, first, a, b, c):
        left = [number(a >> shift, f"{t[0]}{width}") for shift in range(0, 32, width)]
        return c + sum(x * number(b >> 8 * i, f"{other}8") for i, x in enumerate(left, first))

    for other in "su":
        for name, width, first in [("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)]:
            yield Form(
                f"{name}.{t}.{other}32", "b32 b32 b32 b32", partial(dot, other, width, first)
            )


def bit(value, index):
    return value >> index & 1


def from_bits(choose, width=32):
    return sum(choose(index) << index for index in range(width))


def fields(width):
    t, top = f"b{width}", width - 1

    def extract(is_signed, a, start, length):
        fill = is_signed and length > 0 and bit(a, min(start + length - 1, top))
        return from_bits(
            lambda i: bit(a, start + i) if i < length and start + i <= top else fill, width
        )

    def insert(a, b, start, length):
        return from_bits(
            lambda i: bit(a, i - start) if 0 <= i - start < length else bit(b, i), width
        )

    def bounded(model):
        """The 32-bit forms take the low byte of the position and of the length."""
        limit = 256 if width == 32 else 2**32
        return lambda *sources: model(*sources[:-2], *(each % limit for each in sources[-2:]))

    def highest(a):
        return max(a, ~a).bit_length() - 1

    yield Form(f"bfi.{t}", f"{t} {t} {t} count count", bounded(insert))
    yield Form(f"popc.{t}", f"u32 {t}", int.bit_count)
    yield Form(f"clz.{t}", f"u32 {t}", lambda a: width - a.bit_length())
    yield Form(f"brev.{t}", f"{t} {t}", lambda a: from_bits(lambda i: bit(a, top - i), width))
    for kind in (f"u{width}", f"s{width}"):
        yield Form(f"bfe.{kind}", f"{t} {t} count count", bounded(partial(extract, kind[0] == "s")))
        yield on_numbers(f"bfind.{kind}", f"u32 {kind}", highest)
        yield on_numbers(
            f"bfind.shiftamt.{kind}",
            f"u32 {kind}",
            lambda a: top - highest(a) if a not in (0, -1) else -1,
        )


def counted(mode):
    def count(n):
        return n % 32 if mode == "wrap" else min(n, 32)

    three = "b32 b32 b32 count"
    yield Form(f"shf.l.{mode}.b32", three, lambda a, b, c: (b << 32 | a) << count(c) >> 32)
    yield Form(f"shf.r.{mode}.b32", three, lambda a, b, c: (b << 32 | a) >> count(c))
    yield Form(f"bmsk.{mode}.b32", "b32 count count", lambda a, b: 2 ** count(b) - 1 << count(a))
    yield Form(f"szext.{mode}.u32", "b32 b32 count", lambda a, b: a % 2 ** count(b))
    yield Form(f"szext.{mode}.s32", "b32 b32 count", lambda a, b: count(b) and signed(a, count(b)))


def permute(mode, a, b, c):
    def byte(index):
        n, nibble = c % 4, c >> 4 * index & 15
        choices = {"": nibble, ".f4e": n + index, ".b4e": n - index, ".rc8": n}
        choices |= {".ecl": max(n, index), ".ecr": min(n, index), ".rc16": n % 2 * 2 + index % 2}
        found = (b << 32 | a) >> 8 * (choices[mode] % 8) & 255
        return 255 * (found >> 7) if not mode and nibble >= 8 else found

    return sum(byte(index) << 8 * index for index in range(4))


def nth_set_bit(offset, mask, base):
    base %= 32
    places = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    found = [place for place in places if bit(mask, place)][max(abs(offset) - 1, 0) :]
    return found[0] if found else -1


def by_table(table, a, b, c):
    return from_bits(lambda i: bit(table, 4 * bit(a, i) + 2 * bit(b, i) + bit(c, i)))


def logic():
    for t in ("pred", "b16", "b32", "b64"):
        for name in ("and", "or", "xor"):
            yield Form(f"{name}.{t}", f"{t} {t} {t}", getattr(operator, f"__{name}__"))
        yield Form(f"not.{t}", f"{t} {t}", operator.invert)
        if t != "pred":
            yield Form(f"cnot.{t}", f"{t} {t}", operator.not_)
            yield Form(f"shl.{t}", f"{t} {t} count", lambda a, b: a << min(b, 64))
            yield Form(f"selp.{t}", f"{t} {t} {t} pred", lambda a, b, c: a if c else b)
            yield Form(f"slct.{t}.s32", f"{t} {t} {t} s32", lambda a, b, c: b if c >> 31 else a)
    for table in (0x1B, 0xCA, 0xE8):
        yield Form(f"lop3.b32 d, a, b, c, {table}", "b32 b32 b32 b32", partial(by_table, table))
    for name, combine in {"and": min, "or": max}.items():
        text = f"and.b32 a, a, 1; lop3.{name}.b32 _|d, a, b, b, 0x80, c"
        yield Form(text, "pred b32 b32 pred", lambda a, b, c, f=combine: f(a & b & 1, c))
    for mode in ("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"):
        yield Form(f"prmt.b32{mode}", "b32 b32 b32 b32", partial(permute, mode))
    for offset in (-3, -1, 0, 1, 4):
        text = f"and.b32 b, b, 31; fns.b32 d, a, b, {offset}"
        yield Form(text, "b32 b32 b32", partial(nth_set_bit, offset))


def conversions(to, source):
    yield on_numbers(f"cvt.{to}.{source}", f"{to} {source}", lambda a: a)
    if any(clamp(clamp(edge, source), to) != clamp(edge, source) for edge in (-(2**64), 2**64)):
        yield on_numbers(f"cvt.sat.{to}.{source}", f"{to} {source}", lambda a: clamp(a, to))
    if int(to[1:]) < 64:  # A wider register is filled as the destination's type says.
        yield on_numbers(f"cvt.{to}.{source}", f"b64 {source}", lambda a: number(a, to))


def pack(t, a, b, c=0):
    size = 2 ** int(t[1:])
    return (c * size + clamp(a, t) % size) * size + clamp(b, t) % size


def comparisons(t):
    names = {"eq": "eq", "ne": "ne", "lt": "lt", "le": "le", "gt": "gt", "ge": "ge"}
    names |= {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"} if t[0] == "u" else {}
    for name, relation in names.items():
        yield on_numbers(f"setp.{name}.{t}", f"pred {t} {t}", getattr(operator, relation))
    yield on_numbers(f"set.lt.u32.{t}", f"u32 {t} {t}", lambda a, b: -(a < b))
    yield on_numbers(f"set.lt.f32.{t}", f"f32 {t} {t}", lambda a, b: (a < b) * 0x3F800000)
    types = f"pred {t} {t} pred"
    yield on_numbers(f"setp.lt.and.{t} d, a, b, !c", types, lambda a, b, c: a < b and not c)
    yield on_numbers(f"setp.lt.or.{t} _|d, a, b, c", types, lambda a, b, c: a >= b or c)
    yield on_numbers(f"setp.lt.xor.{t}", types, lambda a, b, c: (a < b) ^ c)


def in_pairs(t, work, a, b):
    return sum(work(number(a >> s, t), number(b >> s, t)) % 2**16 << s for s in (0, 16))


class Integers(forms.TestCase):
    def test_arithmetic(self):
        two = "s32 s32 s32"
        self.check_forms(
            [
                *(form for t in TYPES for form in arithmetic(t)),
                *(*carries("u32"), *carries("u64"), *short_products("s32"), *short_products("u32")),
                on_numbers("add.sat.s32", two, lambda a, b: clamp(a + b, "s32")),
                on_numbers("sub.sat.s32", two, lambda a, b: clamp(a - b, "s32")),
                on_numbers(
                    "mad.hi.sat.s32", f"{two} s32", lambda a, b, c: clamp((a * b >> 32) + c, "s32")
                ),
            ]
        )

    def test_bits(self):
        self.check_forms([*logic(), *fields(32), *fields(64), *counted("wrap"), *counted("clamp")])

    def test_comparisons(self):
        self.check_forms(form for t in TYPES for form in comparisons(t))

    def test_conversions(self):
        every = [
            form for pair in product(["s8", "u8", *TYPES], repeat=2) for form in conversions(*pair)
        ]
        for t in ("s16", "u16"):
            every.append(on_numbers(f"cvt.pack.sat.{t}.s32", "b32 s32 s32", partial(pack, t)))
        for t in ("s8", "u8", "s4", "u4", "s2", "u2"):
            every.append(
                on_numbers(f"cvt.pack.sat.{t}.s32.b32", "b32 s32 s32 b32", partial(pack, t))
            )
        self.check_forms(every)

    def test_pairs(self):
        works = {"add": operator.add, "min": min, "max": max}
        every = [
            Form(f"{name}.{t}x2", "b32 s16x2 s16x2", partial(in_pairs, t, work))
            for t in ("s16", "u16")
            for name, work in works.items()
        ]
        every.append(on_numbers("min.relu.s32", "s32 s32 s32", lambda a, b: max(min(a, b), 0)))
        every.append(
            Form("max.relu.s16x2", "b32 s16x2 s16x2", partial(in_pairs, "s16", partial(max, 0)))
        )
        self.check_forms(every, chip=90)
