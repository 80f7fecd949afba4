// Task c depends on b and on a, and b depends on a. Listing a dependency that is already
// implied is legal. The result is 20 + 21.

// RUN: %{lower} %s -o %t
// RUN: %{run} %t | FileCheck %s --match-full-lines
// RUN: env GANTRY_THREADS=1 %{run} %t | FileCheck %s --match-full-lines

// CHECK: 41
func.func private @usleep(i32) -> i32

func.func @main() {
  %ta, %a = async.execute -> !async.value<i32> {
    %us = arith.constant 100000 : i32
    %ignored = func.call @usleep(%us) : (i32) -> i32
    %v = arith.constant 20 : i32
    async.yield %v : i32
  }
  %tb, %b = async.execute (%a as %x: !async.value<i32>) -> !async.value<i32> {
    %one = arith.constant 1 : i32
    %v = arith.addi %x, %one : i32
    async.yield %v : i32
  }
  %tc, %c = async.execute (%b as %y: !async.value<i32>, %a as %x: !async.value<i32>) -> !async.value<i32> {
    %v = arith.addi %x, %y : i32
    async.yield %v : i32
  }
  %r = async.await %c : !async.value<i32>
  vector.print %r : i32
  return
}
