"""`profile=` counts the kernels of one program, and its file is whole when a call returns."""

import json
import os

import gantry
import numpy as np
import pytest
from support import ON_CPU

pytestmark = pytest.mark.skipif(not ON_CPU, reason="only the CPU device counts")

MLIR = """func.func @spread(%a: memref<1024xf32>) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %i = arith.muli %t, %c32 : index
    memref.store %one, %a[%i] : memref<1024xf32>
    gpu.terminator
  }
  return
}"""
PTX = """.version 7.0
.target sm_80
.address_size 64
.visible .entry fill(.param .u64 to) {
  .reg .b32 %t; .reg .b64 %to; ld.param.u64 %to, [to]; mov.u32 %t, %tid.x;
  mad.wide.u32 %to, %t, 4, %to; st.u32 [%to], %t;
} // The last line has no end."""


def counts(path):
    kernels = json.loads(path.read_text())["kernels"]
    return [(each["name"], each["launches"], each["global_sectors"]) for each in kernels]


def test_each_program_has_its_own_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "first {one}.json", "second.json", None
    first, second, plain = (gantry.compile(MLIR, profile=name) for name in names)
    monkeypatch.chdir("/")
    data = np.zeros(1024, np.float32)
    for program in (first, plain, second, first):
        program.spread(data)
    assert data.sum() == 32
    assert counts(tmp_path / names[0]) == [("spread_kernel", 2, 64)]
    assert counts(tmp_path / names[1]) == [("spread_kernel", 1, 32)]


def test_page_shows_a_source_that_is_in_no_file(tmp_path):
    gantry.compile(MLIR, profile=tmp_path / "p.html").spread(np.zeros(1024, np.float32))
    page = (tmp_path / "p.html").read_text()
    assert '"8":"    memref.store %one' in page
    assert "each store to %a takes 32 sectors where 4 would do" in page


@pytest.mark.skipif("cuda" not in os.environ.get("TEST_TARGETS", "cuda"), reason="PTX")
def test_plain_ptx(tmp_path):
    module = gantry.load(PTX, profile=tmp_path / "p.json")
    data = np.zeros(40, np.int32)
    module.fill[1, 32](data)
    assert counts(tmp_path / "p.json") == [("fill", 1, 4)]
    module.fill[1, 32](data[1:])
    assert counts(tmp_path / "p.json") == [("fill", 2, 9)]
    module.fill[1, 32](data[4:])  # One of this and the first is aligned to a sector.
    assert counts(tmp_path / "p.json") == [("fill", 3, 13)]


def test_bad_paths(tmp_path):
    with pytest.raises(TypeError, match="profile is the path of a file"):
        gantry.compile(MLIR, profile=True)
    with pytest.raises(gantry.Error, match=r"cannot write the profile .* No such file"):
        gantry.compile(MLIR, profile=tmp_path / "no/p.json").spread(np.zeros(1024, np.float32))
