"""gantry.compile's sources, options and errors, and programs' lives."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gantry
import numpy as np
import pytest
from holds import only_cpu
from support import EXAMPLE, EXAMPLE_OUTPUT, heap_bytes, python

TIMES = """func.func @times(%x: i64) -> i64 {{
  %factor = arith.constant {} : i64
  %r = arith.muli %x, %factor : i64
  return %r : i64
}}
"""


def test_the_main_job(capsys):
    gantry.compile(EXAMPLE).main()
    assert capsys.readouterr().out == EXAMPLE_OUTPUT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_they_are_saved(tmp_path, encoding):
    path = tmp_path / "día 1.mlir"
    path.write_text("// día\n\n" + TIMES.format(2), encoding, newline="\r\n")
    for source in (path, path.read_bytes()):
        assert gantry.compile(source).times(21) == 42


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("func.func @f() {\n  oops\n}", r"<source>:2:3: error: custom op 'oops'.*\n  oops"),
        (b"ML\xefR\xff", "error"),
        (
            "func.func private @g()\nfunc.func @f() {\n call @g() : () -> ()\n return\n}",
            "<source>:1:1: 'g' is not defined",
        ),
    ],
)
def test_bad_programs(source, words):
    with pytest.raises(gantry.CompileError, match=words):
        gantry.compile(source)


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (None, {}, TypeError, "str, bytes or a Path, not NoneType"),
        ("prog.mlir", {}, ValueError, r"pass Path\('prog.mlir'\)"),
        ("my files/prog.mlirbc", {}, ValueError, r"pass Path\('my files/prog.mlirbc'\)"),
        (EXAMPLE.with_name("absent.mlir"), {}, FileNotFoundError, "absent.mlir"),
        ("", {"target": "metal"}, ValueError, "use one of: cuda, rocm"),
        ("", {"opt_level": 7}, ValueError, "use one of: 0, 1, 2, 3"),
        ("", {"chip": "sm_80\0"}, ValueError, "null character"),
        ("", {"shared_libs": "libm.so.6"}, TypeError, "list of paths"),
        ("", {"shared_libs": ["absent.so"]}, gantry.CompileError, "cannot load absent.so"),
        ("", {"pass_pipeline": "absent"}, gantry.CompileError, "pipeline is not understood"),
    ],
)
def test_bad_arguments(source, options, error, words):
    with pytest.raises(error, match=words):
        gantry.compile(source, **options)


@only_cpu
def test_each_program_has_its_own_chip():
    source = """func.func @lanes(%out: memref<64xindex>) {
      %c1 = arith.constant 1 : index
      %n = arith.constant 64 : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
        %lane = gpu.lane_id
        memref.store %lane, %out[%tx] : memref<64xindex>
        gpu.terminator
      }
      return
    }"""
    widths = {"gfx1100": 32, "gfx90a": 64, "gfx1201": 32, "sm_90": 32}
    programs = {chip: gantry.compile(source, chip=chip, opt_level=1) for chip in widths}
    for chip, width in widths.items():
        lanes = np.zeros(64, np.int64)
        programs[chip].lanes(lanes)
        assert np.array_equal(lanes, np.arange(64) % width), chip


@only_cpu
def test_products_round_as_the_chip_does():
    source = """!h = memref<16x16xf16>
    !f = memref<16x16xf32>
    !A = !gpu.mma_matrix<16x16xf16, "AOp">
    !B = !gpu.mma_matrix<16x16xf16, "BOp">
    !C = !gpu.mma_matrix<16x16xf32, "COp">
    func.func @add(%a: !h, %b: !h, %c: !f) {
      %0 = arith.constant 0 : index
      %1 = arith.constant 1 : index
      %32 = arith.constant 32 : index
      gpu.launch blocks(%i, %j, %k) in (%l = %1, %m = %1, %n = %1)
                 threads(%u, %v, %w) in (%x = %32, %y = %1, %z = %1) {
        %p = gpu.subgroup_mma_load_matrix %a[%0, %0] {leadDimension = 16 : index} : !h -> !A
        %q = gpu.subgroup_mma_load_matrix %b[%0, %0] {leadDimension = 16 : index} : !h -> !B
        %r = gpu.subgroup_mma_load_matrix %c[%0, %0] {leadDimension = 16 : index} : !f -> !C
        %s = gpu.subgroup_mma_compute %p, %q, %r : !A, !B -> !C
        gpu.subgroup_mma_store_matrix %s, %c[%0, %0] {leadDimension = 16 : index} : !C, !f
        gpu.terminator
      }
      return
    }"""
    # Each product is 2^-25, which only sm_90 keeps beside a sum of 1.
    a, b = (np.full((16, 16), 2.0**power, np.float16) for power in (-12, -13))
    for chip, wanted in {"sm_80": 1, "sm_90": 1 + 2**-21}.items():
        c = np.ones((16, 16), np.float32)
        gantry.compile(source, chip=chip).add(a, b, c)
        assert np.all(c == wanted), chip


def test_a_bad_setting_is_raised():
    script = "import gantry, support; gantry.compile(support.EXAMPLE)"
    assert "Error: GANTRY_DEVICE='tpu' is not" in python(script, 1, GANTRY_DEVICE="tpu").stderr


def test_signatures_are_those_after_the_given_passes():
    source = """func.func @seven() -> memref<1xi32> {
      %m = memref.alloc() : memref<1xi32>
      %x = arith.constant 7 : i32
      affine.store %x, %m[0] : memref<1xi32>
      return %m : memref<1xi32>
    }"""
    passes = "buffer-results-to-out-params{hoist-static-allocs modify-public-functions}"
    out = np.zeros(1, np.int32)
    assert gantry.compile(source, pass_pipeline=passes, line_tables=True).seven(out) is None
    assert out[0] == 7


def test_lowered_and_empty_programs():
    program = gantry.compile("""
      llvm.func internal @hidden() { llvm.return }
      llvm.func @variadic(%x: i32, ...) { llvm.return }
      llvm.func @id(%x: f32) -> f32 { llvm.return %x : f32 }""")
    assert list(program) == ["id"] and program.id(2) == 2
    assert list(gantry.compile("")) == []


def test_calls_release_the_gil():
    """The function spins until Python, on another thread, answers it."""
    program = gantry.compile("""
      func.func @spin(%flags: memref<2xi32>) -> i1 {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %limit = arith.constant 2000000000 : index
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        memref.atomic_rmw addi %one, %flags[%c0] : (i32, memref<2xi32>) -> i32
        %rounds = scf.while (%i = %c0) : (index) -> index {
          %answer = memref.atomic_rmw addi %zero, %flags[%c1] : (i32, memref<2xi32>) -> i32
          %silent = arith.cmpi eq, %answer, %zero : i32
          %patient = arith.cmpi ult, %i, %limit : index
          %go = arith.andi %silent, %patient : i1
          scf.condition(%go) %i : index
        } do {
        ^next(%i: index):
          %j = arith.addi %i, %c1 : index
          scf.yield %j : index
        }
        %answered = arith.cmpi ult, %rounds, %limit : index
        return %answered : i1
      }""")
    flags = np.zeros(2, np.int32)

    def answer():
        while not flags[0]:
            time.sleep(0.001)
        flags[1] = 1

    threading.Thread(target=answer, daemon=True).start()
    assert program.spin(flags)


def test_threads_compile_and_call_at_once():
    shared = gantry.compile(TIMES.format(-1))

    def work(factor):
        own = gantry.compile(TIMES.format(factor))
        return [shared.times(own.times(x)) for x in range(200)]

    with ThreadPoolExecutor(4) as pool:
        for factor, results in enumerate(pool.map(work, range(8))):
            assert results == [-factor * x for x in range(200)]


def test_a_hundred_programs_do_not_leak():
    def rounds(count):
        for factor in range(count):
            assert gantry.compile(TIMES.format(factor), opt_level=0).times(2) == 2 * factor
        return heap_bytes()

    before = rounds(3)
    assert rounds(100) - before < 100 * 1024


def test_a_function_that_only_kernels_can_call_is_not_listed():
    program = gantry.compile("""
func.func @place() -> index {
  %x = gpu.thread_id x
  return %x : index
}
func.func @number(%all: memref<3xindex>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %x = func.call @place() : () -> index
    memref.store %x, %all[%x] : memref<3xindex>
    gpu.terminator
  }
  return
}""")
    assert list(program) == ["number"]
    numbers = np.zeros(3, np.int64)
    program.number(numbers)
    assert numbers.tolist() == [0, 1, 2]
