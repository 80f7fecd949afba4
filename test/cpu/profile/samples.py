"""Kernels whose counters have been measured on cards, as PTX, and a way to launch them."""

import ctypes
import functools
import json
import struct
import tempfile
from pathlib import Path
from typing import NamedTuple

from gantry_testing.driver import CudaApi

REGISTERS = ".reg .pred %p<9>; .reg .b32 %r<40>; .reg .b64 %a<20>; .reg .f64 %d<4>;"
IDS = """
    ld.param.u64 %a0, [from]; ld.param.u64 %a1, [to];
    cvta.to.global.u64 %a0, %a0; cvta.to.global.u64 %a1, %a1;
    mov.u32 %r0, %tid.x; mov.u32 %r1, %tid.y; mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ctaid.y;
"""


class Launch(NamedTuple):
    """The kernel `k` takes two buffers, which each have `size` bytes or else `contents`."""

    ptx: str
    grid: tuple = (1, 1, 1)
    block: tuple = (32, 1, 1)
    size: int = 1 << 12
    contents: bytes = b""
    shared_bytes: int = 0


def module(body, before="", chip="sm_80", directives=""):
    return f""".version 8.0
.target {chip}
.address_size 64
{before}
.visible .entry k(.param .u64 from, .param .u64 to) {directives} {{
{REGISTERS}{IDS}{body}
ret;
}}
"""


def transpose(size, pitch, chip="sm_80"):
    """Blocks of 32 x 8 threads move tiles of 32 x 32 numbers, four to a thread."""
    rows = range(0, 32, 8)
    body = f"""
    mov.u32 %r4, tile;
    mad.lo.u32 %r5, %r3, 32, %r1; mad.lo.u32 %r6, %r2, 32, %r0; mad.lo.u32 %r5, %r5, {size}, %r6;
    mad.wide.u32 %a2, %r5, 4, %a0;
    mad.lo.u32 %r5, %r2, 32, %r1; mad.lo.u32 %r6, %r3, 32, %r0; mad.lo.u32 %r5, %r5, {size}, %r6;
    mad.wide.u32 %a3, %r5, 4, %a1;
    mad.lo.u32 %r7, %r1, {pitch}, %r0; mad.lo.u32 %r7, %r7, 4, %r4;
    mad.lo.u32 %r8, %r0, {pitch}, %r1; mad.lo.u32 %r8, %r8, 4, %r4;
    """
    for row in rows:
        body += f"ld.global.b32 %r9, [%a2+{4 * size * row}]; "
        body += f"st.shared.b32 [%r7+{4 * pitch * row}], %r9; "
    body += "\nbar.sync 0;\n"
    for row in rows:
        body += f"ld.shared.b32 %r9, [%r8+{4 * row}]; st.global.b32 [%a3+{4 * size * row}], %r9; "
    ptx = module(body, f".shared .align 4 .b8 tile[{4 * 32 * pitch}];", chip)
    return Launch(ptx, (size // 32, size // 32, 1), (32, 8, 1), 4 * size * size)


def add_constant(count, each):
    """Each thread adds to `each` consecutive doubles, with an access for each."""
    body = f"""mad.lo.u32 %r4, %r2, 256, %r0;
    mad.wide.u32 %a2, %r4, {8 * each}, %a0; mad.wide.u32 %a3, %r4, {8 * each}, %a1;"""
    for at in range(0, 8 * each, 8):
        body += f"""ld.global.f64 %d0, [%a2+{at}]; add.f64 %d0, %d0, 0d4024000000000000;
        st.global.f64 [%a3+{at}], %d0;"""
    return Launch(module(body), (count // each // 256, 1, 1), (256, 1, 1), 8 * count)


def sobel(size):
    """Each thread loads the first byte of each of the nine pixels around its own."""
    body = "mad.lo.s32 %r4, %r2, 16, %r0; mad.lo.s32 %r5, %r3, 16, %r1; mov.u32 %r10, 0;"
    for down in (-1, 0, 1):
        for right in (-1, 0, 1):
            body += f"""add.s32 %r6, %r4, {right}; add.s32 %r7, %r5, {down};
            setp.lt.u32 %p0, %r6, {size}; setp.lt.and.u32 %p0, %r7, {size}, %p0;
            mad.lo.s32 %r8, %r7, {size}, %r6; mad.wide.s32 %a2, %r8, 4, %a0;
            mov.u32 %r9, 0; @%p0 ld.global.u8 %r9, [%a2]; add.s32 %r10, %r10, %r9;"""
    body += f"""mad.lo.s32 %r8, %r5, {size}, %r4; mad.wide.s32 %a3, %r8, 4, %a1;
    st.global.b32 [%a3], %r10;"""
    return Launch(module(body), (size // 16, size // 16, 1), (16, 16, 1), 4 * size * size)


def one_access(instruction, offsets):
    """One warp runs an instruction on the shared address %r6. A lane at None takes no part."""
    body = f"""mad.wide.u32 %a2, %r0, 4, %a0; ld.global.s32 %r4, [%a2];
    setp.lt.s32 %p0, %r4, 0; @%p0 ret;
    mov.u32 %r5, tile; add.u32 %r6, %r5, %r4;
    mov.u32 %r10, 0; mov.u32 %r11, 0; mov.u32 %r12, 0; mov.u32 %r13, 0;
    {instruction};
    mad.wide.u32 %a3, %r0, 16, %a1; st.global.v4.b32 [%a3], {{%r10, %r11, %r12, %r13}};"""
    table = struct.pack("32i", *(-1 if each is None else each for each in offsets))
    chip = "sm_90" if "stmatrix" in instruction else "sm_80"
    return Launch(module(body, ".shared .align 128 .b8 tile[8192];", chip), contents=table)


def registers(count):
    return "{" + ", ".join(f"%r{10 + index}" for index in range(count)) + "}"


def shared_load(width, index, lanes=range(32)):
    form = {4: "b32", 8: "v2.b32", 16: "v4.b32"}[width]
    offsets = [width * index(t) if t in lanes else None for t in range(32)]
    return one_access(f"ld.shared.{form} {registers(width // 4)}, [%r6]", offsets)


def matrix_load(count, pitch, more=""):
    instruction = f"ldmatrix.sync.aligned.m8n8.x{count}{more}.shared.b16 {registers(count)}, [%r6]"
    return one_access(instruction, [pitch * t for t in range(32)])


def start(api, launch, extra=""):
    loaded = api.load(launch.ptx + extra)
    buffers = [ctypes.c_void_p(), ctypes.c_void_p()]
    for buffer in buffers:
        api.call("cuMemAlloc", ctypes.byref(buffer), ctypes.c_size_t(launch.size))
    if launch.contents:
        api.call("cuMemcpy", buffers[0], launch.contents, ctypes.c_size_t(len(launch.contents)))
    function = api.function(loaded, "k")
    api.run(function, launch.grid, launch.block, buffers, launch.shared_bytes)
    for buffer in buffers:
        api.call("cuMemFree", buffer)
    api.unload(loaded)


cpu_device = functools.cache(CudaApi)


def write_profile(launch, path):
    name = bytes(path)
    values = ",".join(map(str, name))
    start(cpu_device(), launch, f".global .b8 __gantry_profile[{len(name)}] = {{{values}}};")
    cpu_device().library.gantryCpuWriteProfiles()


def profile(launch):
    """Returns the kernel's part of the report, with the messages of the findings added."""
    with tempfile.TemporaryDirectory() as folder:
        write_profile(launch, Path(folder, "profile.json"))
        report = json.loads(Path(folder, "profile.json").read_text())
    (kernel,) = report["kernels"]
    return kernel | {"findings": [each["message"] for each in report["findings"]]}
