"""The video instructions, beside the arithmetic that the PTX manual gives for them."""

import operator
from itertools import product

import forms
from formats import signed
from forms import Form

WORK = {
    "add": operator.add,
    "sub": operator.sub,
    "absdiff": lambda a, b: abs(a - b),
    "min": min,
    "max": max,
}
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
SIGNS = ["u32.u32.u32", "s32.s32.s32", "u32.s32.u32", "s32.u32.s32"]
WORDS = "b32 b32 b32 b32"


def part(word, kind, bits=32, index=0):
    field = (word >> bits * index) % 2**bits
    return signed(field, bits) if kind == "s32" else field


def clamp(value, kind, bits=32):
    least = -(2 ** (bits - 1)) * (kind == "s32")
    return min(max(value, least), least + 2**bits - 1)


def merge(word, value, bits, index):
    return word + (value % 2**bits - part(word, "u32", bits, index) << bits * index)


def scalar(name, work, types):
    d, a, b = types.split(".")
    yield Form(
        f"v{name}.{types}.sat d, a, b",
        WORDS,
        lambda x, y, _: clamp(work(part(x, a), part(y, b)), d),
    )
    yield Form(
        f"v{name}.{types}.max d, a.h1, b.b2, c",
        WORDS,
        lambda x, y, z: max(work(part(x, a, 16, 1), part(y, b, 8, 2)), part(z, d)),
    )
    yield Form(
        f"v{name}.{types}.sat d.b1, a.b3, b.h0, c",
        WORDS,
        lambda x, y, z: merge(z, clamp(work(part(x, a, 8, 3), part(y, b, 16)), d, 8), 8, 1),
    )


def packed(text, work, types, count):
    *d, a, b = types.split(".")
    bits, letter = 32 // count, "hb"[count == 4]

    def results(x, y, of_a, of_b):
        both = y << 32 | x
        pairs = zip(of_a, of_b, strict=True)
        return [work(part(both, a, bits, i), part(both, b, bits, j)) for i, j in pairs]

    def merged(x, y, z):
        for lane, value in enumerate(results(x, y, range(count), range(count, 2 * count))):
            z = merge(z, clamp(value, *d, bits) if d else value, bits, lane)
        return z

    of_a, of_b = ([3, 0], [1, 1]) if count == 2 else ([7, 0, 2, 5], [1, 6, 6, 3])
    a_text, b_text = (letter + "".join(map(str, reversed(each))) for each in (of_a, of_b))
    yield Form(text + ".sat" * len(d), WORDS, merged)
    yield Form(
        f"{text}.add d.{letter}1, a.{a_text}, b.{b_text}, c",
        WORDS,
        lambda x, y, z: z + results(x, y, of_a, of_b)[1],
    )


def average(a, b):
    return (a + b + (a + b >= 0)) >> 1


def others():
    for name, holds in RELATIONS.items():
        yield Form(
            f"vset.s32.u32.{name}.add d, a.b0, b.b0, c",
            WORDS,
            lambda x, y, z, holds=holds: z + holds(part(x, "s32", 8), y % 256),
        )
        for count in (2, 4):
            yield from packed(f"vset{count}.s32.u32.{name}", holds, "s32.u32", count)
    shifts = "b32 b32 count"
    yield Form("vshl.u32.u32.u32.wrap", shifts, lambda x, y: x << y % 32)
    yield Form("vshr.s32.s32.u32.clamp", shifts, lambda x, y: signed(x, 32) >> min(y, 32))
    yield Form(
        "vshl.u32.u32.u32.sat.wrap d.h0, a.b1, b.b0, c",
        "b32 b32 count b32",
        lambda x, y, z: (
            merge(z, min(part(x, "u32", 8, 1) << y % 32, 65535), 16, 0) if y % 32 < 24 else None
        ),
    )
    yield Form("vmad.u32.u32.u32.po.shr7", WORDS, lambda x, y, z: x * y + z + 1 >> 7)
    yield Form(
        "vmad.s32.s32.u32.sat.shr15 d, -a.h1, b, c",
        WORDS,
        lambda x, y, z: clamp(signed(z, 32) - part(x, "s32", 16, 1) * y >> 15, "s32"),
    )
    yield Form("vmad.s32.u32.u32 d, a, b.b0, -c", WORDS, lambda x, y, z: x * (y % 256) - z)


class Video(forms.TestCase):
    def test_scalars(self):
        pairs = product(WORK.items(), SIGNS)
        self.check_forms(form for (name, work), t in pairs for form in scalar(name, work, t))

    def test_packed(self):
        cases = product([*WORK.items(), ("avrg", average)], SIGNS[1:3], (2, 4))
        self.check_forms(
            form
            for (name, work), types, count in cases
            for form in packed(f"v{name}{count}.{types}", work, types, count)
        )

    def test_comparisons_shifts_and_products(self):
        self.check_forms(others())
