"""Triton kernels of the kinds that people write. The benchmarks use them too."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def product(a, b, c, m, n, k, tile: tl.constexpr, depth: tl.constexpr, precision: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    steps = tl.arange(0, depth)
    total = tl.zeros((tile, tile), c.dtype.element_ty)
    for start in range(0, k, depth):
        across, down = start + steps[None, :], start + steps[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), 0.0)
        right = tl.load(b + down * n + columns, (down < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total, precision, out_dtype=c.dtype.element_ty)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def product_by_tma(a, b, c, m, n, k, tile: tl.constexpr, specializes: tl.constexpr):
    """Adds A times the transpose of B to C, with descriptors that the kernel makes."""
    of_a = tl.make_tensor_descriptor(a, [m, k], [k, 1], [tile, 64])
    of_b = tl.make_tensor_descriptor(b, [n, k], [k, 1], [tile, 64])
    of_c = tl.make_tensor_descriptor(c, [m, n], [n, 1], [tile, tile])
    row, column = tl.program_id(0) * tile, tl.program_id(1) * tile
    total = tl.zeros((tile, tile), tl.float32)
    for start in tl.range(0, k, 64, warp_specialize=specializes):
        total = tl.dot(of_a.load([row, start]), of_b.load([column, start]).T, total)
    if specializes:
        of_c.store([row, column], total)
    else:
        of_c.atomic_add([row, column], total)


@triton.jit
def attention(q, k, v, out, length, scale, tile: tl.constexpr, width: tl.constexpr):
    """Causal attention with an online softmax, for one head in each row of the grid."""
    cells = tl.program_id(1) * length * width + tl.arange(0, width)[None, :]
    rows = tl.program_id(0) * tile + tl.arange(0, tile)
    queries = tl.load(q + rows[:, None] * width + cells)
    largest, weight = tl.full((tile,), -1e30, tl.float32), tl.zeros((tile,), tl.float32)
    total = tl.zeros((tile, width), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * tile, tile):
        keys = start + tl.arange(0, tile)
        scores = tl.dot(queries, tl.load(k + keys[:, None] * width + cells).T) * scale
        scores = tl.where(rows[:, None] >= keys[None, :], scores, -1e30)
        earlier, largest = largest, tl.maximum(largest, tl.max(scores, 1))
        shares, shrink = tl.exp(scores - largest[:, None]), tl.exp(earlier - largest)
        weight = weight * shrink + tl.sum(shares, 1)
        values = tl.load(v + keys[:, None] * width + cells)
        total = tl.dot(shares.to(values.dtype), values, total * shrink[:, None])
    tl.store(out + rows[:, None] * width + cells, total / weight[:, None])


@triton.jit
def softmax(x, out, length, room: tl.constexpr):
    cells = tl.arange(0, room)
    places = tl.program_id(0) * length + cells
    row = tl.load(x + places, cells < length, -float("inf"))
    shares = tl.exp(row - tl.max(row))
    tl.store(out + places, shares / tl.sum(shares), cells < length)


@triton.jit
def add(x, y, out, count, room: tl.constexpr):
    places = tl.program_id(0) * room + tl.arange(0, room)
    inside = places < count
    tl.store(out + places, tl.load(x + places, inside) + tl.load(y + places, inside), inside)


@triton.jit
def layer_norm(x, out, length: tl.constexpr):
    places = tl.program_id(0) * length + tl.arange(0, length)
    row = tl.load(x + places)
    centred = row - tl.sum(row) / length
    tl.store(out + places, centred / tl.sqrt(tl.sum(centred * centred) / length + 1e-5))


@triton.jit
def scans(x, sums, ordered, places, counts, size: tl.constexpr):
    cells = tl.arange(0, size)
    values = tl.load(x + cells)
    tl.store(sums + cells, tl.cumsum(values, reverse=True))
    tl.store(ordered + cells, tl.sort(values))
    tl.store(places, tl.argmax(values, 0))
    tl.store(counts + tl.arange(0, 32), tl.histogram(values & 31, 32))


@triton.jit
def transpose(x, out, size: tl.constexpr):
    cells = tl.arange(0, size)[:, None] * size + tl.arange(0, size)[None, :]
    tl.store(out + cells, tl.load(x + cells).T.to(out.dtype.element_ty))


@triton.jit
def atomics(x, sums, largest, lock, total, size: tl.constexpr):
    cells = tl.arange(0, size)
    values = tl.load(x + tl.program_id(0) * size + cells)
    tl.atomic_add(sums + cells, values)
    tl.atomic_max(largest + cells, values.to(tl.float32))
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total, tl.load(total, volatile=True) + tl.sum(values.to(tl.float32)))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def mathematics(x, out, size: tl.constexpr):
    cells = tl.arange(0, size)
    values = tl.load(x + cells)
    tl.store(out + cells, libdevice.sin(values))
    tl.store(out + size + cells, libdevice.pow(tl.abs(values), values / 64))
    tl.store(out + 2 * size + cells, libdevice.atan(values))
    tl.store(out + 3 * size + cells, libdevice.log1p(tl.abs(values)))


@triton.jit
def report(x, size: tl.constexpr):
    tl.device_print("twice", 2 * tl.load(x + tl.arange(0, size)))
