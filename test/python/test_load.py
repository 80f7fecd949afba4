"""gantry.load launches plain PTX on arrays, and checks the arguments first."""

import ctypes
import os
import struct

import gantry
import numpy as np
import pytest
from producers import Bare
from support import ON_CPU, python

pytestmark = pytest.mark.skipif("cuda" not in os.environ.get("TEST_TARGETS", "cuda"), reason="PTX")

# The parameters are only bits, as LLVM declares them.
PTX = """// .entry commented(.param .u32 x) {
.version 7.0
.target sm_70
.address_size 64
.global .u32 launches;
.extern .shared .align 4 .b8 room[];
.visible .entry scale(.param .b32 n, .param .b32 by, .param .b64 from, .param .b64 to) {
  .reg .pred %p; .reg .b32 %i, %n, %by, %x; .reg .b64 %from, %to;
  ld.param.b32 %n, [n]; ld.param.b32 %by, [by]; ld.param.b64 %from, [from]; ld.param.b64 %to, [to];
  mov.u32 %i, %ctaid.x; mov.u32 %x, %tid.x; mad.lo.u32 %i, %i, 8, %x;
  setp.ge.s32 %p, %i, %n; @%p ret;
  cvta.to.global.u64 %from, %from; cvta.to.global.u64 %to, %to;
  mad.wide.u32 %from, %i, 4, %from; mad.wide.u32 %to, %i, 4, %to;
  ld.global.b32 %x, [%from]; mul.f32 %x, %x, %by; st.global.b32 [%to], %x;
}
.visible .entry record(.param .align 4 .b8 pair[8], .param .u64 .ptr.global.align 4 out)
.maxntid 32 {
  .reg .b32 %a, %b; .reg .b64 %out;
  ld.param.u32 %a, [pair]; ld.param.u32 %b, [pair + 4]; st.shared.u32 [room + 60], %b;
  ld.param.u64 %out, [out]; ld.shared.u32 %b, [room + 60]; sub.u32 %a, %a, %b;
  atom.global.add.u32 %b, [launches], 1; st.global.v2.u32 [%out], {%a, %b};
}
.visible .entry nothing() { ret; }
"""


class Exported:
    """Only DLPack reaches this array."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.fixture(scope="module")
def module():
    return gantry.load(PTX)


def floats(count=16):
    return np.arange(count, dtype=np.float32)


def test_it_lists_its_kernels(module):
    assert list(module) == ["scale", "record", "nothing"]
    module.nothing[1, 1]()
    with pytest.raises(AttributeError, match=r"no kernel 'absent'; it has \['scale'"):
        module.absent  # noqa: B018


@pytest.mark.parametrize("by", [2.0, 2, np.float32(2), np.float64(2), np.int8(2)])
def test_a_number_becomes_what_the_kernel_uses(module, by):
    out = floats()
    module.scale[2, 8](13, by, floats(), out)
    assert out.tolist() == [*range(0, 26, 2), 13, 14, 15]


def test_views_and_other_libraries_arrays(module):
    whole = floats()
    module["scale"][(1,), (8, 1, 1)](4, -1, whole[1:], Exported(whole[8:]))
    module.scale[0, 8](4, 5, whole, whole)
    assert whole.tolist() == [*range(8), -1, -2, -3, -4, *range(12, 16)]


def test_a_device_array(module):
    bare = Bare("cuda")
    array = bare.upload(floats())
    module.scale[2, 8](16, 3, array, array)
    assert (bare.download(array) == 3 * floats()).all()


def test_an_address_of_a_matrix_of_doubles_is_a_pointer():
    text = """.version 8.0\n.target sm_80\n.address_size 64
        .entry copy(.param .u64 source, .param .u64 target) {
          .reg .b64 %p, %q; .reg .f64 %a, %b;
          ld.param.u64 %p, [source]; ld.param.u64 %q, [target];
          wmma.load.c.sync.aligned.row.m8n8k4.f64 {%a, %b}, [%p], 8;
          wmma.store.d.sync.aligned.row.m8n8k4.f64 [%q], {%a, %b}, 8;
        }"""
    source, target = np.arange(64.0), np.zeros(64)
    gantry.load(text).copy[1, 32](source, target)
    assert (target == source).all()


def test_records_shared_memory_and_globals():
    class Pair(ctypes.Structure):
        _fields_ = (("a", ctypes.c_uint32), ("b", ctypes.c_uint32))

    record, out = gantry.load(PTX).record[1, 1, 64], np.zeros(2, np.uint32)
    for turn, pair in enumerate(
        [struct.pack("2I", 9, 2), Pair(9, 2), np.array((9, 2), "u4,u4")[()]]
    ):
        record(pair, out)
        assert out.tolist() == [7, turn]


def test_a_read_only_array_is_read_and_never_written(module):
    fixed, out = np.frombuffer(floats().tobytes(), np.float32), floats()
    module.scale[2, 8](16, 2, fixed, out)
    assert (out == 2 * fixed).all()
    with pytest.raises(gantry.Error, match=r"wrote to argument 4 of scale\(\), which is read-only"):
        module.scale[2, 8](16, 2, out, fixed)
    assert (fixed == floats()).all()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((1, 2.0, floats()), TypeError, r"scale\(.b32 n, .* takes 4 arguments, not 3"),
        ((1.5, 2.0, floats(), floats()), TypeError, "argument 1 .* takes an integer, not a float"),
        ((2**32, 2.0, floats(), floats()), OverflowError, "does not fit in 32 bits"),
        ((floats(), 2.0, floats(), floats()), TypeError, "for .b32 n: it takes a number"),
        ((1, 1e39, floats(), floats()), OverflowError, "argument 2"),
        ((1, 2.0, 4096, floats()), TypeError, "argument 3 .* takes an array, not an integer"),
        ((1, 2.0, [1.0], floats()), TypeError, "not list"),
        ((1, 2.0, floats().astype(">f4"), floats()), TypeError, "cannot read the dtype >f4"),
    ],
)
def test_bad_arguments(module, arguments, error, message):
    with pytest.raises(error, match=message):
        module.scale[1, 8](*arguments)


@pytest.mark.parametrize(
    ("shape", "error", "message"),
    [
        (4, TypeError, r"\[grid, block\]"),
        ((1.5, 1), TypeError, "the grid is an integer"),
        ((1, 0), ValueError, "the block must be"),
        ((1, 1, -1), ValueError, "shared memory"),
        ((1, 64, 64), gantry.Error, "64 threads"),
    ],
)
def test_bad_shapes(module, shape, error, message):
    with pytest.raises(error, match=message):
        module.record[shape](bytes(8), floats())


def test_files_as_they_are_saved(tmp_path):
    path = tmp_path / "my kernel.ptx"
    path.write_bytes(b"\xef\xbb\xbf" + PTX.replace("\n", "\r\n").encode() + b"\0")
    assert list(gantry.load(path)) == list(gantry.load(str(path))) == ["scale", "record", "nothing"]
    path.write_bytes(("// A comment.\n" + PTX).replace("\n", "\r").encode())
    assert list(gantry.load(path)) == ["scale", "record", "nothing"]
    path.write_text(PTX, "utf-16")
    with pytest.raises(ValueError, match="as UTF-16 does"):
        gantry.load(path)
    with pytest.raises(FileNotFoundError):
        gantry.load("absent.ptx")
    with pytest.raises(gantry.Error, match="line 23"):
        gantry.load(PTX.replace("ret; }", "rot; }"))


def test_each_loader_points_to_the_other():
    with pytest.raises(gantry.CompileError, match=r"is PTX, and not MLIR; .* gantry\.load"):
        gantry.compile(PTX)
    with pytest.raises(ValueError, match=r"gantry\.compile takes MLIR"):
        gantry.load("module {\n}")


@pytest.mark.skipif(not ON_CPU, reason="only the CPU device checks")
def test_a_checked_module_beside_an_unchecked_one(module):
    checked, out = gantry.load(PTX, check=True), floats(32)
    with pytest.raises(gantry.Error, match="out of bounds: read of 4 bytes"):
        checked.scale[3, 8](17, 2, floats(), out)
    for each in (checked, module):
        each.scale[2, 8](16, 2, floats(), out[:8])  # A view lends all of its array.
        assert (out[:16] == 2 * floats()).all()


@pytest.mark.skipif(not ON_CPU, reason="it needs two devices")
def test_it_runs_where_its_arrays_are():
    script = """
        from test_load import *
        module, bare = gantry.load(PTX, check=True), Bare("cuda", device=1)
        array = bare.upload(floats())
        module.scale[2, 8](16, 3, floats(), array)
        print(bare.download(array)[5])"""
    assert python(script, GANTRY_CPU_DEVICES="2").stdout == "15.0\n"
