// Storage is aligned for vector stores. Tasks 0 to 63 each yield their number in every lane.

// RUN: %{lower} %s -o %t
// RUN: %{run} %t | FileCheck %s --match-full-lines
// RUN: env GANTRY_THREADS=1 %{run} %t | FileCheck %s --match-full-lines

// CHECK: 2016
func.func @gather(%i: i32) -> i32 {
  %t, %v = async.execute -> !async.value<vector<16xi32>> {
    %lanes = vector.broadcast %i : i32 to vector<16xi32>
    async.yield %lanes : vector<16xi32>
  }
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %last = arith.cmpi eq, %i, %c0 : i32
  cf.cond_br %last, ^join(%c0 : i32), ^more
^more:
  %j = arith.subi %i, %c1 : i32
  %s = call @gather(%j) : (i32) -> i32
  cf.br ^join(%s : i32)
^join(%rest: i32):
  %got = async.await %v : !async.value<vector<16xi32>>
  %mine = vector.reduction <maxsi>, %got : vector<16xi32> into i32
  %sum = arith.addi %mine, %rest : i32
  return %sum : i32
}

func.func @main() {
  %n = arith.constant 63 : i32
  %r = call @gather(%n) : (i32) -> i32
  vector.print %r : i32
  return
}
