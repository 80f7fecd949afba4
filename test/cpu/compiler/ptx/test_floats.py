"""Floating-point instructions in every format and rounding mode, against exact arithmetic."""

import math
import operator
from fractions import Fraction
from functools import partial
from itertools import product

import forms
from formats import FLOATS, exact, lanes_of, signed
from forms import Form

MODES = ["rn", "rz", "rm", "rp"]
SMALL = ["f16", "f16x2", "bf16", "bf16x2"]
INTEGERS = ["s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64"]


def is_negative(x):
    return math.copysign(1, x) < 0


def multiply(_, a, b):
    return exact(a) * exact(b) if a and b and math.isfinite(a) and math.isfinite(b) else a * b


def add(mode, a, b):
    if not all(isinstance(x, Fraction) or math.isfinite(x) for x in (a, b)):
        return sum(x for x in (a, b) if not isinstance(x, Fraction))
    if total := Fraction(a) + Fraction(b):
        return total
    if not a and is_negative(a) == is_negative(b):
        return a
    return -0.0 if mode == "rm" else 0.0


def divide(_, a, b):
    if not b:
        return a * math.copysign(math.inf, b)
    return exact(a) / exact(b) if a and math.isfinite(a) and math.isfinite(b) else a / b


def root(_, a):
    if not 0 < a < math.inf:
        return math.nan if a < 0 else a
    scaled = int(exact(a) * 4**700)
    whole = math.isqrt(scaled)
    return Fraction(2 * whole + (whole * whole != scaled), 2**701)


EXACT = {
    "add": (2, add),
    "sub": (2, lambda mode, a, b: add(mode, a, -b)),
    "mul": (2, multiply),
    "fma": (3, lambda mode, a, b, c: add(mode, multiply(mode, a, b), c)),
    "div": (2, divide),
    "rcp": (1, lambda mode, a: divide(mode, 1.0, a)),
    "sqrt": (1, root),
}


def read(t, words, bits):
    kind = FLOATS[t]
    return kind.value(kind.flush(bits) if "ftz" in words else bits)


def write(t, words, number):
    """Rounds, flushes and clamps as the modifiers in `words` say."""
    kind = FLOATS[t]
    if "sat" in words:
        number = min(number, 1) if number > 0 else 0
    if "relu" in words and number <= 0:
        number = 0
    mode = next((word for word in words if word in [*MODES, "rna"]), "rn")
    bits = kind.round(number, mode, "satfinite" in words)
    return kind.flush(bits) if "ftz" in words else bits


def by_lanes(t, model):
    _, width, count = lanes_of(t)
    shifts = range(0, width * count, width)

    def whole(*sources):
        lanes = [model(*((x >> shift) % 2**width for x in sources)) for shift in shifts]
        return None if None in lanes else sum(map(operator.lshift, lanes, shifts))

    return whole


def computing(text, arity, work, **tolerance):
    *words, t = text.split(".")
    lane = lanes_of(t)[0]

    def model(*sources):
        number = work(*(read(lane, words, bits) for bits in sources))
        return None if number is None else write(lane, words, number)

    return Form(text, " ".join([t] * (arity + 1)), by_lanes(t, model), **tolerance)


def rounded(name, mode, rest):
    arity, work = EXACT[name]
    return computing(f"{name}.{mode}{rest}", arity, partial(work, mode))


def extreme(words, a, b):
    sign = -1 if "xorsign" in words and is_negative(a) != is_negative(b) else 1
    numbers = [abs(x) if "abs" in words else x for x in (a, b) if x == x]
    if len(numbers) < 1 + ("NaN" in words):
        return math.nan
    choose = min if "min" in words else max
    return sign * choose(numbers, key=lambda x: (x, not is_negative(x)))


def extremes(t, *extras):
    for name, flush, nan in product(["min", "max"], ["", ".ftz"], ["", ".NaN"]):
        if not (flush and t[0] == "b") and not ((flush or nan) and t == "f64"):
            text = "".join([name, flush, nan, *extras, f".{t}"])
            yield computing(text, 2, partial(extreme, text.split(".")))


def within(least, most, work):
    return lambda a: work(a) if least <= a <= most else None


def approximations():
    """With the errors that the PTX manual allows."""
    tiny, huge = 2.0**-126, 2.0**126
    for flush in ("", ".ftz"):
        f32 = f"approx{flush}.f32"
        yield computing(f"sin.{f32}", 1, within(-math.pi, math.pi, math.sin), absolute=2**-20.5)
        yield computing(f"cos.{f32}", 1, within(-math.pi, math.pi, math.cos), absolute=2**-20.5)
        yield computing(f"lg2.{f32}", 1, within(1e-45, 1e38, math.log2), ulps=2, absolute=2**-22)
        yield computing(f"ex2.{f32}", 1, within(-math.inf, 127, lambda a: 2**a), ulps=2)
        yield computing(f"rcp.{f32}", 1, partial(divide, "", 1.0), ulps=1)
        yield computing(f"sqrt.{f32}", 1, partial(root, ""), ulps=2)
        yield computing(f"rsqrt.{f32}", 1, within(1e-45, math.inf, lambda a: a**-0.5), ulps=2)
        yield computing(f"div.full{flush}.f32", 2, partial(divide, ""), ulps=2)
        yield computing(
            f"div.{f32}",
            2,
            lambda a, b: (
                None
                if abs(b) < tiny
                else a * (0 * b)
                if huge < abs(b) < math.inf
                else divide("", a, b)
            ),
            ulps=2,
        )
    yield computing("tanh.approx.f32", 1, math.tanh, ulps=2**13)
    yield computing("rsqrt.approx.f64", 1, within(1e-300, 1e300, lambda a: a**-0.5), ulps=2**31)
    yield computing("rsqrt.approx.ftz.f64", 1, within(1e-300, 1e300, lambda a: a**-0.5), ulps=2**34)
    yield computing("rcp.approx.ftz.f64", 1, within(1e-300, 1e300, lambda a: 1 / a), ulps=2**34)
    for t in ("f16", "f16x2"):
        yield computing(f"ex2.approx.{t}", 1, within(-20, 15, lambda a: 2**a), ulps=2)
        yield computing(f"tanh.approx.{t}", 1, math.tanh, absolute=2**-10)


RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def holds(t, words, a, b):
    a, b, name = read(t, words, a), read(t, words, b), words[0]
    if a != a or b != b:
        return name.endswith("u") or name == "nan"
    return name == "num" or (name != "nan" and RELATIONS[name[:2]](a, b))


def comparisons(t):
    names = [*RELATIONS, *(f"{name}u" for name in RELATIONS), "num", "nan"]
    for name in names + ["eq.ftz"] * (t in ("f16", "f32")):
        yield Form(f"setp.{name}.{t}", f"pred {t} {t}", partial(holds, t, name.split(".")))
    if t.endswith("16"):
        pair, less = f"{t}x2", partial(holds, t, ["lt"])
        one, sources = FLOATS[t].round(1), f"{pair} {pair}"
        yield Form(
            f"set.lt.{pair}.{pair}", f"{pair} {sources}", by_lanes(pair, lambda *x: one * less(*x))
        )
        yield Form(
            f"set.lt.u32.{pair}", f"u32 {sources}", by_lanes(pair, lambda *x: 0xFFFF * less(*x))
        )
        yield Form(
            f"setp.lt.{pair} _|d, a, b", f"pred {sources}", lambda a, b: less(a >> 16, b >> 16)
        )
        return
    kind = FLOATS[t]
    tests = {
        "finite": math.isfinite,
        "infinite": math.isinf,
        "number": lambda a: a == a,
        "notanumber": math.isnan,
        "normal": lambda a: a == 0 or 2.0**kind.least_exponent <= abs(a) < math.inf,
        "subnormal": lambda a: 0 < abs(a) < 2.0**kind.least_exponent,
    }
    for name, test in tests.items():
        yield Form(f"testp.{name}.{t}", f"pred {t}", lambda a, test=test: test(kind.value(a)))
    yield Form(f"copysign.{t}", f"{t} {t} {t}", lambda a, b: a & kind.sign | b % kind.sign)
    yield Form(
        f"slct.{t}.f32", f"{t} {t} {t} f32", lambda a, b, c: a if read("f32", [], c) >= 0 else b
    )


WHOLE = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}


def converting(text):
    *words, to, source = text.split(".")
    (to_lane, width, count), (lane, source_width, source_count) = lanes_of(to), lanes_of(source)

    def convert(bits):
        if lane in FLOATS:
            number = read(lane, words if lane == "f32" and to != "f16" else [], bits)
        else:
            number = signed(bits, source_width) if lane[0] == "s" else bits
        for whole in filter(None, map(WHOLE.get, words)):
            number = math.copysign(whole(number), number) if math.isfinite(number) else number
        if to == "tf32":
            return write(to, words, number) << 13 if number == number else None
        if to_lane in FLOATS:
            return write(to_lane, [word for word in words if word != "ftz" or to == "f32"], number)
        if number != number:
            return (64 in (width, source_width)) << width - 1
        least = -(2 ** (width - 1)) if to[0] == "s" else 0
        return int(min(max(number, least), least + 2**width - 1))

    if count > source_count:
        return Form(text, f"{to} {source} {source}", lambda a, b: convert(a) << width | convert(b))
    if count == 1:
        return Form(text, f"{to} {source}", convert)
    return Form(
        text,
        f"{to} {source}",
        lambda a: convert(a >> source_width) << width | convert(a % 2**source_width),
    )


def conversions(t, integers):
    for integer, mode in product(integers, MODES):
        yield f"cvt.{mode}.{t}.{integer}"
        yield f"cvt.{mode}i.{integer}.{t}"
    yield from (f"cvt.{mode}i.{t}.{t}" for mode in MODES)
    for wider in {"f32": ["f64"], "f64": []}.get(t, ["f32", "f64"]):
        yield f"cvt.{wider}.{t}"
        yield from (f"cvt.{mode}.{t}.{wider}" for mode in MODES)


class Floats(forms.TestCase):
    def test_rounding_modes(self):
        every = [rounded(*form) for form in product(EXACT, MODES, [".f32", ".ftz.f32", ".f64"])]
        every += [rounded(name, "rz", ".sat.f32") for name in ("add", "mul", "fma")]
        self.check_forms(every)

    def test_small_formats(self):
        names = ["add", "sub", "mul", "fma"]
        every = [rounded(name, "rn", f".{t}") for name, t in product(names, SMALL)]
        for name, extra, t in product(names, [".ftz", ".sat"], SMALL[:2]):
            every.append(rounded(name, "rn", f"{extra}.{t}"))
        every += [rounded("fma", "rn", f".relu.{t}") for t in SMALL]
        self.check_forms(form for form in every if "bf16" not in form.text)
        self.check_forms((form for form in every if "bf16" in form.text), chip=90)

    def test_signs_and_extremes(self):
        every = [form for t in ["f32", "f64", *SMALL] for form in extremes(t)]
        for t in ["f32", "ftz.f32", "f64", "ftz.f16x2", *SMALL]:
            every += [computing(f"neg.{t}", 1, operator.neg), computing(f"abs.{t}", 1, abs)]
        self.check_forms(every)
        self.check_forms((f for t in ["f32", *SMALL] for f in extremes(t, ".xorsign.abs")), chip=86)

    def test_approximations(self):
        self.check_forms(approximations())

    def test_comparisons(self):
        self.check_forms(form for t in ("f16", "f32", "f64") for form in comparisons(t))
        self.check_forms(comparisons("bf16"), chip=90)

    def test_conversions(self):
        texts = [text for t in ("f16", "f32", "f64") for text in conversions(t, INTEGERS)]
        texts += ["cvt.sat.f32.f32", "cvt.sat.f64.f64", "cvt.rn.sat.f16.f32", "cvt.rn.sat.f32.s32"]
        texts += ["cvt.rpi.ftz.s32.f32", "cvt.rp.ftz.f32.f64", "cvt.ftz.f64.f32", "cvt.ftz.f32.f32"]
        texts += ["cvt.rp.ftz.f16.f32", "cvt.rm.ftz.f16.f32"]
        texts += ["cvt.rna.tf32.f32", "cvt.rna.satfinite.tf32.f32"]
        for form in product(["rn", "rz"], ["", ".relu"], ["", ".satfinite"], SMALL):
            texts.append("cvt.{}{}{}.{}.f32".format(*form))
        self.check_forms(map(converting, texts))

    def test_conversions_of_newer_chips(self):
        texts = [*conversions("bf16", INTEGERS[2:]), "cvt.rn.bf16.f16", "cvt.rz.f16.bf16"]
        texts += ["cvt.rn.tf32.f32", "cvt.rz.tf32.f32", "cvt.rn.relu.tf32.f32"]
        for relu, t in product(["", ".relu"], ["e4m3x2", "e5m2x2"]):
            texts += [f"cvt.rn.satfinite{relu}.{t}.{source}" for source in ("f32", "f16x2")]
            texts.append(f"cvt.rn{relu}.f16x2.{t}")
        self.check_forms(map(converting, texts), chip=90)
