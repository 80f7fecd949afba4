"""What compiled functions take, and what they refuse."""

import math
import random

import gantry
import numpy as np
import pytest

SCALARS = {
    "i1": [True, False, np.True_],
    "i8": [-128, 127],
    "i16": [-(2**15), np.int16(7)],
    "i32": [-(2**31), 2**31 - 1],
    "i64": [-(2**63), 2**63 - 1],
    "ui8": [255],
    "ui64": [2**64 - 1],
    "si32": [-5],
    "index": [-3, np.uint8(4)],
    "f16": [1.5, -2, 65504, -math.inf],
    "f32": [0.25, math.inf, np.float32(0.1), 3],
    "f64": [0.1, np.float32(0.5)],
    "complex<f32>": [1.5 - 2j, 4],
    "complex<f64>": [0.1 + 0.2j],
}
ANY = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
SOURCE = "".join(
    f'func.func @"same {of}"(%a: i8, %x: {of}, %b: f64) -> (i8, {of}, i1, {of}, f64) {{\n'
    f"  %yes = arith.constant true\n  return %a, %x, %yes, %x, %b : i8, {of}, i1, {of}, f64\n}}\n"
    for of in SCALARS
)
SOURCE += f"""
func.func @copy(%from: {ANY}, %to: {ANY}) {{
  linalg.copy ins(%from : {ANY}) outs(%to : {ANY})
  return
}}
func.func @copy_unranked(%from: memref<*xi32>, %to: memref<*xi32>) {{
  memref.copy %from, %to : memref<*xi32> to memref<*xi32>
  return
}}
func.func @corner(%m: memref<2x?xf32>) -> f32 {{
  %c1 = arith.constant 1 : index
  %x = memref.load %m[%c1, %c1] : memref<2x?xf32>
  return %x : f32
}}
func.func @second(%m: memref<?xf64, strided<[2], offset: 5>>) -> f64 {{
  %c1 = arith.constant 1 : index
  %x = memref.load %m[%c1] : memref<?xf64, strided<[2], offset: 5>>
  return %x : f64
}}
func.func private @set(%m: memref<f32>) {{
  %x = arith.constant 7.0 : f32
  memref.store %x, %m[] : memref<f32>
  return
}}
func.func @set_by_call(%m: memref<f32>) {{
  call @set(%m) : (memref<f32>) -> ()
  return
}}
func.func @set_either(%c: i1, %a: memref<f32>, %b: memref<f32>) {{
  %m = arith.select %c, %a, %b : memref<f32>
  call @set(%m) : (memref<f32>) -> ()
  return
}}
func.func @set_yielded(%c: i1, %a: memref<f32>, %b: memref<f32>) {{
  %m = scf.if %c -> memref<f32> {{ scf.yield %a : memref<f32> }}
                   else {{ scf.yield %b : memref<f32> }}
  call @set(%m) : (memref<f32>) -> ()
  return
}}
func.func @set_by_pointer(%m: memref<f32>) {{
  %fields = builtin.unrealized_conversion_cast %m : memref<f32> to !llvm.struct<(ptr, ptr, i64)>
  %pointer = llvm.extractvalue %fields[1] : !llvm.struct<(ptr, ptr, i64)>
  %x = arith.constant 7.0 : f32
  llvm.store %x, %pointer : f32, !llvm.ptr
  return
}}
func.func @set_stored(%m: memref<f32>) {{
  %box = memref.alloca() : memref<memref<f32>>
  memref.store %m, %box[] : memref<memref<f32>>
  %loaded = memref.load %box[] : memref<memref<f32>>
  call @set(%loaded) : (memref<f32>) -> ()
  return
}}
func.func @add_bf16(%m: memref<?xbf16>, %y: bf16) -> bf16 {{
  %c0 = arith.constant 0 : index
  %x = memref.load %m[%c0] : memref<?xbf16>
  %sum = arith.addf %x, %y : bf16
  return %sum : bf16
}}
func.func @frees(%m: memref<f32>) {{
  memref.dealloc %m : memref<f32>
  return
}}
func.func @frees_tensor(%t: tensor<f32>) {{
  bufferization.dealloc_tensor %t : tensor<f32>
  return
}}
func.func @takes_vector(%v: vector<4xf32>) {{ return }}
func.func @takes_odd(%v: memref<4xi7>) {{ return }}
"""


@pytest.fixture(scope="module")
def program():
    return gantry.compile(SOURCE, opt_level=0)


def read_only(array):
    array.flags.writeable = False
    return array


class Foreign:
    """An array that has only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Unversioned:
    """An array of a library from before DLPack 1.0."""

    def __init__(self, array):
        self.__dlpack__ = lambda stream: array.__dlpack__()
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize("of", SCALARS)
def test_scalars_come_back(program, of):
    for value in SCALARS[of]:
        assert program[f"same {of}"](-1, value, 2.5) == (-1, value, True, value, 2.5)


def test_results_have_numpys_types(program):
    types = [type(result) for result in program["same f16"](0, 0, 0)]
    assert types == [np.int8, np.float16, np.bool_, np.float16, np.float64]
    assert program["same i32"](0, 2**32 - 1, 0)[1] == -1
    assert math.isnan(program["same f32"](0, math.nan, 0)[1])


@pytest.mark.parametrize(
    ("of", "value", "error", "words"),
    [
        ("i32", 1.0, TypeError, "must be an integer, not float"),
        ("i8", 256, OverflowError, "256 is outside -128 to 255"),
        ("ui8", -1, OverflowError, "-1 is outside 0 to 255"),
        ("si32", 2**31, OverflowError, "outside -2147483648 to 2147483647"),
        ("f16", 1e6, OverflowError, "1000000.0 is outside the range of float16"),
        ("complex<f32>", 1e300j, OverflowError, "outside the range of complex64"),
        ("i1", 1, TypeError, "must be a bool, not int"),
        ("f32", "1", TypeError, "must be a real number, not str"),
        ("f64", 1j, TypeError, "must be a real number, not complex"),
        ("f32", np.zeros(1), TypeError, "must be a real number, not ndarray"),
        ("complex<f32>", None, TypeError, "must be a number, not NoneType"),
    ],
)
def test_bad_scalars(program, of, value, error, words):
    with pytest.raises(error, match=f"argument 2 of same {of}.*{words}"):
        program[f"same {of}"](0, value, 0)


def random_view(chooser, shape):
    steps = [chooser.choice([1, 2, -1, -3]) for _ in shape]
    order = chooser.sample(range(len(shape)), len(shape))
    sizes = [shape[axis] * abs(steps[axis]) for axis in order]
    whole = np.arange(math.prod(sizes), dtype=np.int32).reshape(sizes).transpose(np.argsort(order))
    return whole[(*(slice(None, None, step) for step in steps), ...)]


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_random_views(program, wrap):
    chooser = random.Random(1)
    for _ in range(300):
        is_ranked = chooser.random() < 0.5
        shape = [chooser.randrange(5) for _ in range(2 if is_ranked else chooser.randrange(1, 5))]
        source, target = random_view(chooser, shape), random_view(chooser, shape)
        source += 1000
        (program.copy if is_ranked else program.copy_unranked)(
            wrap(source), gantry.writable(wrap(target))
        )
        assert np.array_equal(source, target)


def test_a_function_that_asks_for_bare_pointers():
    program = gantry.compile("""
      func.func @copy(%from: memref<2xf32>, %to: memref<2xf32>) attributes {llvm.bareptr} {
        linalg.copy ins(%from : memref<2xf32>) outs(%to : memref<2xf32>)
        return
      }""")
    source, target = np.array([[1, 2], [0, 0]], "f")
    program.copy(source, target)
    assert target.tolist() == [1, 2]


def test_types_that_numpy_lacks(program):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    for addend in (1.5, bfloat16(1.5)):
        result = program.add_bf16(np.array([2.5], bfloat16), addend)
        assert (type(result), result) == (bfloat16, 4)


def test_layouts(program):
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert [program.corner(matrix) for _ in range(2)] == [4, 4]
    assert program.second(np.arange(9.0)[1::2]) == 3
    target = np.zeros((2, 3), np.uint32)
    program.copy(np.broadcast_to(np.int32(9), (2, 3)), target)
    assert (target == 9).all()


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        ([[1.0] * 3] * 2, TypeError, "must be a NumPy array.*not list"),
        (np.zeros((2, 3)), TypeError, "must be float32, not float64"),
        (np.zeros((2, 3), ">f4"), TypeError, "must be float32, not >f4"),
        (Foreign(np.zeros((2, 3), np.int32)), TypeError, "must be float32, not int32"),
        (np.zeros((3, 3), "f"), ValueError, r"its shape is \(3, 3\)"),
        (np.zeros(2, "f"), ValueError, r"its shape is \(2,\)"),
        (np.zeros((3, 2), "f").T, ValueError, r"\(4, 8\) bytes; it must be contiguous"),
        (np.zeros((2, 4), "f")[:, :3], ValueError, "must be contiguous"),
        (np.zeros(25, "B")[1:].view("f").reshape(2, 3), ValueError, "not a multiple of 4"),
    ],
)
def test_bad_arrays(program, value, error, words):
    program.corner(np.zeros((2, 3), "f"))  # A layout that has passed must not let another by.
    with pytest.raises(error, match=rf"argument 1 of corner\(\), for memref<2x\?xf32>.*{words}"):
        program.corner(value)


def test_bad_strides(program):
    with pytest.raises(ValueError, match=r"strides are \(8,\) bytes$"):
        program.second(np.zeros(4))
    fields = np.zeros((2, 2), "i4,i1")["f0"]
    with pytest.raises(ValueError, match=r"strides are \(10, 5\) bytes$"):
        program.copy(fields, fields)


def test_read_only_arrays_are_never_written(program):
    assert program.corner(read_only(np.ones((2, 2), "f"))) == 1
    cell = np.zeros((), "f")
    program.set_by_call(cell)
    assert cell == 7
    fixed = read_only(np.zeros((), "f"))
    for function, *arguments in [
        (program.set_by_call, fixed),
        (program.set_by_call, Foreign(fixed)),
        (program.set_by_pointer, fixed),
        (program.set_stored, fixed),
        (program.set_either, True, fixed, cell),
        (program.set_yielded, False, cell, fixed),
        (program.copy, np.zeros((1, 1), "i"), read_only(np.zeros((1, 1), "i"))),
    ]:
        with pytest.raises(ValueError, match="read-only, and the function may write"):
            function(*arguments)


def test_unversioned_capsules_are_read_only(program):
    assert program.corner(Unversioned(np.ones((2, 2), "f"))) == 1
    cell = np.zeros((), "f")
    with pytest.raises(ValueError, match="capsule is unversioned and cannot say"):
        program.set_by_call(Unversioned(cell))
    assert cell == 0
    program.set_by_call(gantry.writable(Unversioned(cell)))
    assert cell == 7
    with pytest.raises(ValueError, match="it is read-only"):
        program.set_by_call(gantry.writable(read_only(cell)))
    with pytest.raises(TypeError, match="takes an array with __dlpack__, not list"):
        gantry.writable([])


def test_count_of_arguments(program):
    with pytest.raises(TypeError, match=r"corner\(memref<2x\?xf32>\) -> \(f32\) takes 1 .*not 0"):
        program.corner()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("frees", "frees an argument"),
        ("frees_tensor", "frees an argument"),
        ("takes_vector", "vector<4xf32>"),
        ("takes_odd", "4xi7"),
    ],
)
def test_functions_that_cannot_be_called(program, name, words):
    with pytest.raises(TypeError, match=f"{name}.. cannot be called from Python.*{words}"):
        program[name]


def test_private_and_missing_functions(program):
    assert "corner" in program and "corner" in dir(program) and "set" not in program
    with pytest.raises(AttributeError, match=r"no public function 'set'.*'corner'"):
        _ = program.set
    with pytest.raises(KeyError, match="no public function 'absent'"):
        program["absent"]
