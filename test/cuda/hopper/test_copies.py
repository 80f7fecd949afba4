"""Tensor and bulk copies, beside a model that goes element by element."""

import ctypes
import itertools
import math
import operator
import random
import struct

import fixture
from fixture import ELEMENT_BYTES, kernel_text, launch, swizzled, wait_text
from gantry_testing.places import FULL

SIGNAL = "mbarrier::complete_tx::bytes"
SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
BEGIN = f"""
    .shared .align 8 .b64 full; cvt.u32.u64 %r1, %bytes;
    @%first mbarrier.init.shared.b64 [full], 1; fence.proxy.async; {SYNC}
    @%first mbarrier.arrive.expect_tx.shared.b64 _, [full], %r1;"""
# Each block writes its shared memory out as it is.
DUMP = f"""{wait_text("full")}
    mov.u32 %r2, %ctaid.x; mad.wide.u32 %out, %r2, %r1, %out; mul.lo.u32 %r2, %t, 4;
  more: setp.ge.u32 %p, %r2, %r1; @%p bra dumped;
    mov.u32 %r3, smem; add.u32 %r3, %r3, %r2; ld.shared.u32 %r3, [%r3];
    mad.wide.u32 %w1, %r2, 1, %out; st.u32 [%w1], %r3; add.u32 %r2, %r2, 128; bra more;
  dumped: {SYNC}"""
FLUSH = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"


def tensor_kernel(rank):
    """Block 0 loads a box into each block of its cluster, and stores it to another tensor."""
    at = [f"{{{', '.join(f'%r{first + i}' for i in range(rank))}}}" for first in (5, 10)]
    load = f"cp.async.bulk.tensor.{rank}d.shared::cluster.global.{SIGNAL}"
    reads = "".join(f"ld.u32 %r{5 + i}, [%corners + {4 * i}];" for i in range(10))
    body = f"""{BEGIN} {reads} .reg .b16 %mask; .reg .pred %leads;
        mov.u32 %r2, %cluster_ctarank; setp.eq.and.u32 %leads, %r2, 0, %first; @!%leads bra issued;
        fence.proxy.tensormap::generic.acquire.gpu [%source], 128; prefetch.tensormap [%source];
        fence.proxy.tensormap::generic.acquire.gpu [%target], 128;
        mov.u32 %r2, %cluster_nctarank; bmsk.clamp.b32 %r2, 0, %r2; cvt.u16.u32 %mask, %r2;
        setp.eq.u32 %p, %r2, 1;
        @%p {load} [smem], [%source, {at[0]}], [full];
        @!%p {load}.multicast::cluster [smem], [%source, {at[0]}], [full], %mask;
      issued: {DUMP}
        @%leads cp.async.bulk.tensor.{rank}d.global.shared::cta.bulk_group [%target, {at[1]}],
            [smem]; {FLUSH}"""
    return kernel_text(f"tensor{rank}", "source target corners bytes out", body)


# From global memory to block 0, from there to block 1, and from that back to global memory.
CHAIN = f"""{BEGIN} mov.u32 %r2, %cluster_ctarank; setp.eq.u32 %p, %r2, 1; @!%first bra end;
    @%p bra second; cp.async.bulk.prefetch.L2.global [%source], %r1;
    cp.async.bulk.shared::cluster.global.{SIGNAL} [smem], [%source], %r1, [full];
    {wait_text("full")}
    mov.u32 %r3, smem; mapa.shared::cluster.u32 %r3, %r3, 1;
    mov.u32 %r4, full; mapa.shared::cluster.u32 %r4, %r4, 1;
    cp.async.bulk.shared::cluster.shared::cta.{SIGNAL} [%r3 + 32], [smem], %r1, [%r4]; bra end;
  second: {wait_text("full")}
    cp.async.bulk.global.shared::cta.bulk_group [%out], [smem + 32], %r1; {FLUSH}
  end: {SYNC}"""
BY_VALUE = kernel_text(
    "by_value",
    "bytes out",
    f"""{BEGIN} mov.b64 %w2, map; cvta.param.u64 %w2, %w2; mov.u32 %r4, 4;
    @%first cp.async.bulk.tensor.1d.shared::cluster.global.{SIGNAL} [smem], [%w2, {{%r4}}], [full];
    {DUMP}""",
).replace("(.param", "(.param .align 64 .b8 map[128], .param", 1)

# Each has struct's letter for its type.
REDUCTIONS = [
    ("add.s32", "i", operator.add),
    ("add.u64", "Q", operator.add),
    ("add.noftz.f16", "e", operator.add),
    ("add.f32", "f", operator.add),
    ("add.f64", "d", operator.add),
    ("min.s64", "q", min),
    ("max.s32", "i", max),
    ("min.f16", "e", min),
    ("inc.u32", "I", lambda old, bound: 0 if old >= bound else old + 1),
    ("dec.u32", "I", lambda old, bound: old - 1 if 0 < old <= bound else bound),
    ("and.b32", "I", operator.and_),
    ("or.b64", "Q", operator.or_),
    ("xor.b32", "I", operator.xor),
]


class Tensor:
    """Random, with padding between its rows. The innermost dimension is first."""

    def __init__(self, source, rank, swizzle):
        self.kind, self.swizzle = source.randrange(10), swizzle
        self.each = ELEMENT_BYTES[self.kind]
        self.fill = self.kind >= fixture.F16 and source.randrange(2)
        row = 16 << swizzle if swizzle else 16 * source.randint(1, 5)
        self.box = [row // self.each, *(source.randint(1, 16 // rank) for _ in range(rank - 1))]
        self.steps = [1, *(source.choice([1, 1, 1, 2, 3]) for _ in range(rank - 1))]
        self.sizes = [source.randint(n // 2 + 1, 2 * n) for n in self.box]
        self.strides = [self.each]
        for size in self.sizes:
            self.strides.append(16 * (-(-size * self.strides[-1] // 16) + source.randrange(2)))
        self.bytes = self.strides.pop()

    def corner(self, source, may_be_negative):
        least = [-(n // 2) * may_be_negative for n in self.box]
        corner = [source.randint(low, n - 1) for low, n in zip(least, self.sizes, strict=True)]
        return [corner[0] - corner[0] % (16 // self.each), *corner[1:]]

    def elements(self, corner):
        """For each element of the box, its offset in shared memory, and in the tensor or None."""
        axes = map(range, corner, map(sum, zip(corner, self.box, strict=True)), self.steps)
        for number, outermost_first in enumerate(itertools.product(*list(axes)[::-1])):
            index = outermost_first[::-1]
            inside = all(0 <= i < n for i, n in zip(index, self.sizes, strict=True))
            offset = sum(i * stride for i, stride in zip(index, self.strides, strict=True))
            yield swizzled(number * self.each, self.swizzle), offset if inside else None

    def encoded(self, address):
        shape = (self.sizes, self.strides[1:], self.box, self.steps)
        return fixture.encode(address, self.kind, *shape, swizzle=self.swizzle, fill=self.fill)

    def is_fill(self, element):
        if not self.fill:
            return not any(element)
        widened = element.rjust(4, b"\0") if self.kind == fixture.BF16 else element
        return math.isnan(struct.unpack({2: "e", 4: "f", 8: "d"}[len(widened)], widened)[0])


class Copies(fixture.TestCase):
    @classmethod
    def setUpClass(cls):
        kernels = "".join(map(tensor_kernel, range(1, 6))) + BY_VALUE
        cls.module = fixture.load(kernels + kernel_text("chain", "source bytes out", CHAIN))

    def check_tensor(self, source, rank, swizzle, blocks):
        tensor = Tensor(source, rank, swizzle)
        data, before = source.randbytes(tensor.bytes), source.randbytes(tensor.bytes)
        if fixture.CHECKED:  # It would report a ragged store, since the padding holds data.
            tensor.sizes[0] += -tensor.sizes[0] % (16 // tensor.each)
        corners = [tensor.corner(source, True), tensor.corner(source, False)]
        loaded = list(tensor.elements(corners[0]))
        size, each = len(loaded) * tensor.each, tensor.each
        target, out = self.buffer(before), self.buffer(bytes(size * blocks))
        maps = [self.buffer(tensor.encoded(address)) for address in (self.buffer(data), target)]
        packed = b"".join(struct.pack("5i", *(corner + [0] * 5)[:5]) for corner in corners)
        shape = {"grid": blocks, "cluster": blocks, "block": 32, "shared": size}
        launch(self.module, f"tensor{rank}", [*maps, self.buffer(packed), size, out], **shape)

        tile = ctypes.string_at(out, size)
        self.assertEqual(ctypes.string_at(out, size * blocks), tile * blocks)
        for place, offset in loaded:
            got = tile[place : place + each]
            if offset is None:
                self.assertTrue(tensor.is_fill(got), vars(tensor))
            else:
                self.assertEqual(got, data[offset : offset + each], vars(tensor))
        wanted = bytearray(before)
        # A store writes the whole of the chunk in which a row ends.
        tensor.sizes[0] += -tensor.sizes[0] % (16 // each)
        for place, offset in tensor.elements(corners[1]):
            if offset is not None:
                wanted[offset : offset + each] = tile[place : place + each]
        self.assertEqual(ctypes.string_at(target, tensor.bytes), wanted, vars(tensor))

    def test_random_tensors(self):
        source = random.Random(8)
        cases = list(itertools.product(range(1, 6), range(4), (1, 3))) * (10 if FULL else 1)
        for case in cases:
            self.check_tensor(source, *case)

    def test_bulk_copies(self):
        data = random.Random(1).randbytes(4112)
        out = self.buffer(bytes(len(data)))
        shape = {"grid": 2, "cluster": 2, "block": 32, "shared": 8192}
        launch(self.module, "chain", [self.buffer(data), len(data), out], **shape)
        self.assertEqual(ctypes.string_at(out, len(data)), data)

    def test_reducing_copies(self):
        source, parameters = random.Random(2), "source bytes out"
        for form, code, combine in REDUCTIONS:
            count = 64 // struct.calcsize(code)
            given, old = (source.choices(range(-9 * code.islower(), 9), k=count) for _ in "12")
            body = f"""{BEGIN} @!%first bra end;
                cp.async.bulk.shared::cluster.global.{SIGNAL} [smem], [%source], 64, [full];
                {wait_text("full")}
                cp.reduce.async.bulk.global.shared::cta.bulk_group.{form} [%out], [smem], 64;
                {FLUSH}
              end:"""
            buffers = [self.buffer(struct.pack(f"{count}{code}", *each)) for each in (given, old)]
            module = fixture.load(kernel_text("reduce", parameters, body))
            launch(module, "reduce", [buffers[0], 64, buffers[1]], grid=3, block=32, shared=64)
            for _ in range(3):
                old = list(map(combine, old, given))
            self.assertEqual(fixture.words(buffers[1], count, code), old, form)

    def load_by_value(self, kind, values):
        out, source = self.buffer(bytes(16)), self.buffer(struct.pack("8I", 0, 0, 0, 0, *values))
        encoded = fixture.encode(source, kind, [8], [], [4])
        launch(self.module, "by_value", [encoded, 16, out], block=32, shared=16)
        return fixture.words(out, 4)

    def test_a_map_passed_by_value(self):
        self.assertEqual(self.load_by_value(fixture.U32, [5, 6, 7, 8]), [5, 6, 7, 8])

    def test_a_load_rounds_to_tf32(self):
        got = self.load_by_value(fixture.TF32, [0x3F800FFF, 0x3F801001, 0xBF803FFF, 0x7F800000])
        self.assertEqual(got, [0x3F800000, 0x3F802000, 0xBF804000, 0x7F800000])
