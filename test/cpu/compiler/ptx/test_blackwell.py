"""The scalar instructions that sm_100 adds."""

import operator
import random
from fractions import Fraction
from itertools import product

import fixture
import forms
from formats import FLOATS, Column, words
from forms import Form, float_operand

F32 = FLOATS["f32"]


def extreme(name, modifiers, codes):
    """-0 is below +0, and a NaN counts only with .NaN or if there is nothing else."""
    codes = [code % F32.sign if "abs" in modifiers else code for code in codes]
    numbers = [code for code in codes if not F32.is_nan(code)]
    if not numbers or ("NaN" in modifiers and numbers != codes):
        return F32.sign - 1
    return {"min": min, "max": max}[name](numbers, key=lambda x: (F32.rank(x), x < F32.sign))


def in_pairs(work, mode, *sources):
    """It leaves out infinities and zeros, which the tests of f32 cover."""
    result = 0
    for shift in (0, 32):
        codes = [(source >> shift) % 2**32 for source in sources]
        if any(code % F32.sign >= F32.infinity for code in codes):
            return None
        if not (exact := work(*(Fraction(F32.value(code)) for code in codes))):
            return None
        result |= F32.round(exact, mode) << shift
    return result


EXTREMES = list(product(["min", "max"], ["", ".abs", ".NaN", ".abs.NaN"]))


class Blackwell(forms.TestCase):
    def test_extremes_of_three(self):
        self.check_forms(
            (
                Form(
                    f"{name}{more}.f32", "f32 " * 4, lambda *x, form=(name, more): extreme(*form, x)
                )
                for name, more in EXTREMES
            ),
            chip=100,
        )

    def test_pairs_of_f32(self):
        works = {name: getattr(operator, name) for name in ("add", "sub", "mul")}
        works["fma"] = lambda a, b, c: a * b + c
        self.check_forms(
            (
                Form(
                    f"{name}.{mode}.f32x2",
                    "f32x2 " * (3 + (name == "fma")),
                    lambda *x, form=(work, mode): in_pairs(*form, *x),
                )
                for (name, work), mode in product(works.items(), ["rn", "rm"])
            ),
            chip=100,
        )

    def test_reductions_of_floats(self):
        source = random.Random(100)
        warps = [[float_operand(F32, source) for _ in range(32)] for _ in range(12)]
        warps += [[F32.sign - 5] * 32, [0, F32.sign] * 16]
        body = ".reg .b32 %x, %y; ld.b32 %x, [%in];"
        for i, (name, more) in enumerate(EXTREMES):
            body += f"redux.sync.{name}{more}.f32 %y, %x, -1; st.b32 [%out + {8 * i}], %y;"
        self.newest_chip = 100
        self.check(
            fixture.ptx_kernel(body, 1, len(EXTREMES), "100a"),
            words([code for warp in warps for code in warp]),
            [Column(name + more) for name, more in EXTREMES],
            [extreme(*form, warp) for warp in warps for _ in warp for form in EXTREMES],
        )
