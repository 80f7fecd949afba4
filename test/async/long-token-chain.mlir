// The length of a chain is not bounded by a stack. Each of 2^18 tasks adds 1 after its
// predecessor, and the head is held back until the chain is built.

// RUN: %{lower} %s -o %t
// RUN: %{run} %t | FileCheck %s --match-full-lines
// RUN: env GANTRY_THREADS=1 %{run} %t | FileCheck %s --match-full-lines

// CHECK: 262144
func.func @link(%prev: !async.token, %sum: memref<i64>) -> !async.token {
  %t = async.execute [%prev] {
    %one = arith.constant 1 : i64
    %v = memref.load %sum[] : memref<i64>
    %w = arith.addi %v, %one : i64
    memref.store %w, %sum[] : memref<i64>
    async.yield
  }
  return %t : !async.token
}

// Appends 2^levels links, recursing only `levels` deep.
func.func @chain(%prev: !async.token, %levels: index, %sum: memref<i64>) -> !async.token {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %leaf = arith.cmpi eq, %levels, %c0 : index
  cf.cond_br %leaf, ^one, ^two
^one:
  %t = call @link(%prev, %sum) : (!async.token, memref<i64>) -> !async.token
  return %t : !async.token
^two:
  %less = arith.subi %levels, %c1 : index
  %mid = call @chain(%prev, %less, %sum) : (!async.token, index, memref<i64>) -> !async.token
  %end = call @chain(%mid, %less, %sum) : (!async.token, index, memref<i64>) -> !async.token
  return %end : !async.token
}

func.func private @usleep(i32) -> i32

func.func @main() {
  %levels = arith.constant 18 : index
  %zero = arith.constant 0 : i64
  %sum = memref.alloca() : memref<i64>
  memref.store %zero, %sum[] : memref<i64>
  %head = async.runtime.create : !async.token
  %tail = call @chain(%head, %levels, %sum) : (!async.token, index, memref<i64>) -> !async.token
  // Let the workers park every task on its predecessor.
  %us = arith.constant 200000 : i32
  %ignored = call @usleep(%us) : (i32) -> i32
  async.runtime.set_available %head : !async.token
  async.await %tail : !async.token
  %r = memref.load %sum[] : memref<i64>
  vector.print %r : i64
  return
}
