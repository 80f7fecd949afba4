"""A real gdb stops in kernels, steps through them, and prints their arguments."""

import re
import sys

from gantry_testing.cases import ScratchCase, only_in_full
from gantry_testing.commands import run
from gantry_testing.gdb import debug
from gantry_testing.places import BUILD, FULL, SOURCE, TOOLKIT

RUN = BUILD / "bin/gantry-run"
TRANSPOSE = SOURCE / "examples/tutorial/transpose.mlir"
SHIFT = (SOURCE / "examples/tutorial/shift.mlir").read_text()
ABORT = {"GANTRY_ON_ERROR": "abort"}
# These run to the program's exit and print its status. If gdb 13 lets a process with several
# threads end, it now and then fails with "Couldn't get registers" and prints no status.
TO_EXIT = "catch syscall exit_group", "continue", 'printf "status %d\\n", $rdi'
CALLS = """module attributes {gpu.container_module} {
gpu.module @kernels {
  func.func @twice(%x: f32) -> f32 {
    %y = arith.addf %x, %x : f32
    return %y : f32
  }
  gpu.func @scale(%data: memref<8xf32>, %by: f32, %count: i32, %small: f16) kernel {
    %t = gpu.thread_id x
    %doubled = func.call @twice(%by) : (f32) -> f32
    memref.store %doubled, %data[%t] : memref<8xf32>
    gpu.return
  }
}
func.func @main() {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %by = arith.constant 2.5 : f32
  %count = arith.constant -7 : i32
  %small = arith.constant 0.75 : f16
  %data = gpu.alloc () : memref<8xf32>
  gpu.launch_func @kernels::@scale blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
      args(%data : memref<8xf32>, %by : f32, %count : i32, %small : f16)
  return
}}
"""
CUDA = """__device__ __noinline__ float twice(float x) {
  return x + x;
}
template <int N> __global__ void scale(float *data, float by) {
  data[threadIdx.x] = twice(by) + N;
}
template __global__ void scale<3>(float *, float);
"""
CLIENT = """
import ctypes, sys
from gantry_testing.driver import CudaApi
api = CudaApi()
for _ in range(2):
    module = api.load(open(sys.argv[1]).read())
    arguments = [api.allocate(bytes(64)), ctypes.c_float(2.5)]
    api.run(api.function(module, "_Z5scaleILi3EEvPff"), (1, 1, 1), (2, 1, 1), arguments)
    api.unload(module)
"""


class Case(ScratchCase):
    def save(self, text, name="p.mlir"):
        (self.folder / name).write_text(text)
        return self.folder / name

    def check(self, printed, *patterns):
        """Each pattern must match after the one before it."""
        self.assertRegex(printed, re.compile("(?s:.*)".join(patterns), re.MULTILINE))
        self.assertNotIn("Python Exception", printed)


class Mlir(Case):
    def test_line_with_no_script(self):
        commands = "set breakpoint pending on", "break transpose.mlir:24", "run", "bt 1"
        more = ["-O0"], ["--format=isa"], ["--target=rocm"], ["--check"]
        for flags in ([], *more * FULL):
            with self.subTest(flags=flags):
                printed = debug(commands, RUN, "-g", *flags, TRANSPOSE, script=False)
                self.check(printed, r"^#0 +transpose_kernel \(in=.*, out=.*transpose.mlir:24$")

    def test_name_steps_backtrace_and_arguments(self):
        commands = "break scale", "run", "info args", "break p.mlir:9", "continue", "step", "bt 2"
        commands += "finish", "delete", "until 11", "print data.aligned[0]", *TO_EXIT
        for flags in ([], ["--format=isa"])[: 1 + FULL]:
            with self.subTest(flags=flags):
                self.check(
                    debug(commands, RUN, "-g", "-O0", *flags, self.save(CALLS)),
                    r"^data = {allocated = .*, offset = 0, sizes = .8., strides = .1.}",
                    r"^by = 2.5\ncount = -7\nsmall = 0.75$",
                    r"^#0 +twice \(x=2.5\) at \S*p.mlir:[34]\n#1 .* in scale .* at \S*p.mlir:9$",
                    r"^\$\d = 5$",
                    "^status 0$",
                )

    @only_in_full
    def test_next_stays_in_its_thread_across_a_barrier(self):
        commands = "break transpose.mlir:20 if threadIdx.x == 5", "run", "delete", "next", "next"
        printed = debug((*commands, "gantry thread"), RUN, "-g", "-O0", TRANSPOSE)
        self.check(printed, r"^21\s", r"^22\s", r"^block: \[0,0,0\], thread: \[5,0,0\]$")

    def test_focus(self):
        commands = (
            "break transpose.mlir:19 if threadIdx.y != 2",
            "gantry focus block 1 thread 3,1 3,2 4,3",
        )
        commands += "run", "continue", "gantry focus all", "continue", "gantry focus thread x"
        printed = debug(commands, RUN, "-g", TRANSPOSE)
        stops = re.findall(r"^In block: \[1,0,0\], thread: \[(.*),0\]", printed, re.MULTILINE)
        self.assertEqual((stops, printed.count("In block")), (["3,1", "4,3", "5,3"], 3), printed)
        self.assertIn("'x' is not understood", printed)

    @only_in_full
    def test_breakpoints_last_into_a_second_run(self):
        commands = "break transpose.mlir:19", "break transpose.mlir:24", "gantry focus thread 1"
        printed = debug((*commands, "run", "disable 1", "run"), RUN, "-g", TRANSPOSE)
        self.assertEqual(re.findall(r"hit Breakpoint (\d)", printed), ["1", "2"], printed)

    @only_in_full
    def test_stripped_installation(self):
        for component in ("runtime", "tools"):
            flags = "--prefix", self.folder, "--strip", "--component", component
            run("cmake", "--install", BUILD, *flags)
        commands = (
            f"source {self.folder}/share/gantry/gdb/gantry.py",
            "break transpose.mlir:24",
            "run",
        )
        printed = debug(commands, self.folder / "bin/gantry-run", "-g", TRANSPOSE, script=False)
        self.check(printed, r"Breakpoint 1, transpose_kernel", r"^In block: \[0,0,0\]")

    @only_in_full
    def test_code_is_optimised_unless_it_is_debugged(self):
        explain = {"GANTRY_CPU_EXPLAIN": "1", "GANTRY_CPU_EXECUTOR": "loops"}
        self.assertIn("runs on loops", debug(["run"], RUN, TRANSPOSE, env=explain))
        off = explain | {"GANTRY_DEBUG": "0"}
        self.assertIn("runs on loops", debug(["run"], RUN, "-g", TRANSPOSE, env=off))
        self.assertIn("compiled for a debugger", debug(["run"], RUN, "-g", TRANSPOSE, env=explain))
        self.assertEqual(run(RUN, "-g", TRANSPOSE, env={"GANTRY_DEBUG": "1"}), "200\n")


class Faults(Case):
    def stop(self, text, *flags):
        commands = "run", "print threadIdx.x", "continue", "continue"
        return debug(commands, RUN, "-g", *flags, self.save(text), env=ABORT)

    def test_finding(self):
        printed = self.stop(SHIFT.replace("gpu.barrier", ""), "--check")
        self.check(
            printed, "p.mlir:22:15: race", r"^#\d.* in shift_kernel .*:2[23]$", "= 1$", "SIGABRT"
        )

    @only_in_full
    def test_bad_index(self):
        printed = self.stop(SHIFT.replace("%tile[%left]", "%tile[%before]"), "--check")
        self.check(printed, "out of bounds", r"^#\d.* in shift_kernel .*p.mlir:22$", "= 0$")

    @only_in_full
    def test_bad_address(self):
        far = "%big = arith.constant 1099511627776 : index %far = arith.muli %tx, %big : index"
        text = SHIFT.replace(
            "memref.store %theirs, %data[%tx]", f"{far} memref.store %theirs, %data[%far]"
        )
        self.check(self.stop(text), "SIGSEGV", r"shift_kernel .*p.mlir:23$", "= 1$", "SIGABRT")

    @only_in_full
    def test_assertion(self):
        test = '%ok = arith.cmpi eq, %tx, %c0 : index cf.assert %ok, "not the first"'
        printed = self.stop(SHIFT.replace("gpu.barrier", test))
        self.check(printed, "not the first", r"^#\d.* in shift_kernel .*p.mlir:19$", "= 1$")

    @only_in_full
    def test_thread_that_waits_at_a_divergent_barrier(self):
        """The thread is not the one that is running when this is found."""
        some = "%first = arith.cmpi eq, %tx, %c1 : index scf.if %first { gpu.barrier }"
        text = SHIFT.replace("gpu.barrier", some).replace("%tile[%left]", "%tile[%tx]")
        printed = self.stop(text, "--check")
        self.check(printed, "divergent", r"^#\d.* in shift_kernel .*p.mlir:19$", "= 1$", "SIGABRT")

    @only_in_full
    def test_other_policies_do_not_stop(self):
        commands = "starti", *TO_EXIT
        printed = debug(commands, RUN, "--check", self.save(SHIFT.replace("gpu.barrier", "")))
        self.check(printed, "race", "^status 1$")


class Ptx(Case):
    def test_cuda_with_line_information(self):
        ptx = self.folder / "scale.ptx"
        run(TOOLKIT / "bin/nvcc", "-ptx", "-lineinfo", "-o", ptx, self.save(CUDA, "scale.cu"))
        commands = "break scale<3>", "break scale.cu:2", "gantry focus thread 1", "run"
        commands += "continue", "bt 2", "delete 1", "continue", *TO_EXIT
        env = {"PYTHONPATH": str(SOURCE / "test/common")}
        self.check(
            debug(commands, sys.executable, "-B", "-c", CLIENT, ptx, env=env),
            r"Breakpoint 1, scale<3> \(param_0=\w+, param_1=2.5\)",
            r"^#0 +twice .*scale.cu:2\n#1 .* in scale<3> .*scale.cu:5$",
            r"Breakpoint 2\S*, twice",
            "^status 0$",
        )
