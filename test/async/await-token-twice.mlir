// A token stays available once it is, so one task may await it any number of times.

// RUN: %{lower} %s -o %t
// RUN: %{run} %t | FileCheck %s --match-full-lines
// RUN: env GANTRY_THREADS=1 %{run} %t | FileCheck %s --match-full-lines

// CHECK: 7
func.func private @usleep(i32) -> i32

func.func @main() {
  %slow = async.execute {
    %us = arith.constant 100000 : i32
    %ignored = func.call @usleep(%us) : (i32) -> i32
    async.yield
  }
  %t = call @consumer(%slow) : (!async.token) -> !async.token
  async.await %t : !async.token
  return
}

async.func @consume(%dep: !async.token) -> !async.token {
  async.await %dep : !async.token
  async.await %dep : !async.token
  %c7 = arith.constant 7 : i32
  vector.print %c7 : i32
  return
}

func.func @consumer(%dep: !async.token) -> !async.token {
  %t = async.call @consume(%dep) : (!async.token) -> !async.token
  return %t : !async.token
}
