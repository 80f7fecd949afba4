"""Arguments that share memory, and read-only ones that reach bufferization."""

import itertools

import gantry
import numpy as np
import pytest
from test_arguments import Foreign, read_only

T, M = "tensor<2x2xf64>", "memref<2x2xf64>"
WRITABLE = f"{T} {{bufferization.writable = true}}"
PRODUCT = f"%r = linalg.matmul ins(%a, %a : {T}, {T}) outs(%c : {T}) -> {T}"
STORE = f"bufferization.materialize_in_destination %r in writable %n : ({T}, {M}) -> ()"
SOURCE = f"""
func.func @writable(%a: {T}, %c: {WRITABLE}) -> {T} {{
  {PRODUCT}
  return %r : {T}
}}
func.func @both_writable(%a: {WRITABLE}, %c: {WRITABLE}) -> {T} {{
  {PRODUCT}
  return %r : {T}
}}
func.func @into_memref(%a: {T}, %n: {M}) -> {T} {{
  %c = bufferization.to_tensor %n restrict writable : {M} to {T}
  {PRODUCT}
  return %r : {T}
}}
func.func @restricted(%m: {M}, %n: {M}) -> {T} {{
  %a = bufferization.to_tensor %m restrict : {M} to {T}
  %c = bufferization.to_tensor %n restrict writable : {M} to {T}
  {PRODUCT}
  return %r : {T}
}}
func.func @both_restricted(%m: {M}, %n: {M}) -> {T} {{
  %a = bufferization.to_tensor %m restrict writable : {M} to {T}
  %c = bufferization.to_tensor %n restrict writable : {M} to {T}
  {PRODUCT}
  return %r : {T}
}}
func.func @store_first(%t: {T}, %m: {M}) -> f64 {{
  %c0 = arith.constant 0 : index
  %x = arith.constant 9.0 : f64
  memref.store %x, %m[%c0, %c0] : {M}
  %y = tensor.extract %t[%c0, %c0] : {T}
  return %y : f64
}}
func.func @plain(%m: {M}, %n: {M}) -> f64 {{
  %x = arith.constant 9.0 : f64
  affine.store %x, %n[0, 0] : {M}
  %y = affine.load %m[0, 0] : {M}
  return %y : f64
}}
func.func @materialize(%r: {T}, %n: {M}) {{
  {STORE}
  return
}}
func.func @through_buffer(%t: {T}) -> f64 {{
  %m = bufferization.to_buffer %t : {T} to {M}
  %x = arith.constant 9.0 : f64
  affine.store %x, %m[0, 0] : {M}
  %y = affine.load %m[0, 0] : {M}
  return %y : f64
}}
func.func @in_loop(%a: {T}, %first: {T}, %turns: index) -> {T} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %turns step %c1 iter_args(%c = %first) -> {T} {{
    %r = func.call @writable(%a, %c) : ({T}, {T}) -> {T}
    scf.yield %r : {T}
  }}
  return %last : {T}
}}
"""
VALUES = np.random.default_rng(15).random(8)


@pytest.fixture(scope="module")
def program():
    return gantry.compile(SOURCE, opt_level=0)


def square(memory, start):
    return memory[start : start + 4].reshape(2, 2)


@pytest.mark.parametrize("name", ["writable", "both_writable", "into_memref", "restricted"])
@pytest.mark.parametrize("wrap", [np.asarray, lambda array: gantry.writable(Foreign(array))])
def test_each_argument_is_read_as_it_was_passed(program, name, wrap):
    for i, j in itertools.product(range(5), repeat=2):
        memory, a, c = VALUES.copy(), square(VALUES, i), square(VALUES, j)
        result = program[name](wrap(square(memory, i)), wrap(square(memory, j)))
        np.testing.assert_allclose(result, a @ a + c)
        if name != "both_writable":
            square(memory, j)[:] = c
            assert np.array_equal(memory, VALUES)


def test_a_store_changes_a_memref_but_not_a_tensor(program):
    a, b = np.ones((2, 2, 2))
    assert (program.store_first(a, a), a[0, 0], program.plain(b, b)) == (1, 9, 9)


def test_restricted_memrefs_that_are_both_written(program):
    memory = VALUES.copy()
    with pytest.raises(ValueError, match="arguments 1 and 2 overlap"):
        program.both_restricted(square(memory, 0), square(memory, 3))
    assert np.array_equal(memory, VALUES)
    program.both_restricted(square(memory, 0), square(memory, 4))


@pytest.mark.parametrize("passes", ["convert-linalg-to-affine-loops", "one-shot-bufferize"])
def test_restrict_outlasts_the_users_bufferization(passes):
    start = SOURCE.index("func.func @restricted")
    source = SOURCE[start : SOURCE.index("func.func", start + 1)]
    memory, a = VALUES.copy(), square(VALUES, 0)
    result = gantry.compile(source, pass_pipeline=passes).restricted(*[square(memory, 0)] * 2)
    np.testing.assert_allclose(result, a @ a + a)


def test_a_distinct_object_that_is_only_read_is_copied():
    program = gantry.compile(f"""
    func.func @transpose(%m: {M}, %n: {M}) {{
      %from, %to = memref.distinct_objects %m, %n : {M}, {M}
      linalg.transpose ins(%from : {M}) outs(%to : {M}) permutation = [1, 0]
      return
    }}""")
    a = square(VALUES.copy(), 0)
    program.transpose(read_only(a.view()), a)
    assert np.array_equal(a, square(VALUES, 0).T)


def test_read_only_arrays(program):
    a = read_only(square(VALUES.copy(), 0))
    for name in ("writable", "into_memref", "restricted", "store_first", "materialize"):
        program[name](a, np.ones((2, 2)))
        with pytest.raises(ValueError, match=r"argument 2 .* read-only"):
            program[name](np.ones((2, 2)), a)
    assert program.through_buffer(a) == 9
    np.testing.assert_allclose(program.in_loop(a, a, 2), 2 * a @ a + a)
    assert np.array_equal(a, square(VALUES, 0))


@pytest.mark.parametrize("is_ranked", [True, False])
def test_a_tensor_keeps_its_values_while_any_view_is_filled(is_ranked):
    strided, tensor = "memref<?x?xf64, strided<[?, ?], offset: ?>>", "tensor<?xf64>"
    view = strided if is_ranked else "memref<*xf64>"
    program = gantry.compile(f"""
    func.func @fill_first(%x: f64, %view: {view}, %t: {tensor}) -> {tensor} {{
      %m = memref.cast %view : {view} to {strided}
      linalg.fill ins(%x : f64) outs(%m : {strided})
      %twice = arith.addf %t, %t : {tensor}
      return %twice : {tensor}
    }}""")
    random = np.random.default_rng(15)
    for _ in range(500):
        memory, model = np.arange(36.0), np.arange(36.0)
        part = slice(*sorted(random.integers(37, size=2)))
        picks = tuple(
            slice(*random.integers(7, size=2), random.choice([-2, -1, 1, 2])) for _ in "yx"
        )
        expected = 2 * model[part]
        model.reshape(6, 6)[picks] = -1
        result = program.fill_first(-1, memory.reshape(6, 6)[picks], memory[part])
        assert np.array_equal(result, expected)
        assert np.array_equal(memory, model)
