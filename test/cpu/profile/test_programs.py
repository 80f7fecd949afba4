"""Profiles of MLIR programs, through gantry-run and the settings."""

import json
import os
import subprocess
import sys
from pathlib import Path

from gantry_testing.cases import ScratchCase
from gantry_testing.commands import run
from gantry_testing.places import BUILD, LLVM, SOURCE, TOOLKIT, runtime_library

RUN = BUILD / "bin/gantry-run"
EXEC = BUILD / "bin/gantry-exec"
TRANSPOSE = (SOURCE / "examples/tutorial/transpose.mlir").read_text()
CONFLICT = "each load of %tile takes 32 passes where 1 would do; pad its rows to 33"
WARPS = 256 * 256 // 32


def with_kernel(body, setup=""):
    return f"""func.func @main() {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  {setup or "%a = gpu.alloc () : memref<4096xf32>"}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {{
    {body}
    gpu.terminator
  }}
  return
}}
"""


class Case(ScratchCase):
    def profile(self, text, *flags, status=0, env=None):
        (self.folder / "p.mlir").write_text(text)
        done = subprocess.run(
            [RUN, "--profile=p.json", *flags, "p.mlir"],
            cwd=self.folder,
            env=os.environ | (env or {}),
            text=True,
            capture_output=True,
            timeout=120,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.printed, self.said = done.stdout, done.stderr
        return json.loads((self.folder / "p.json").read_text())["kernels"]


class Transpose(Case):
    def test_conflict_is_found_at_its_line_in_each_form(self):
        for flags in ([], ["--format=llvm"], ["-O0"], ["--check"], ["--chip=sm_90"], ["-g"]):
            for state in ("cold", "cached"):
                with self.subTest(flags=flags, state=state):
                    cache = {"GANTRY_KERNEL_CACHE": str(self.folder / "cache")}
                    (kernel,) = self.profile(TRANSPOSE, *flags, env=cache)
                    self.assertEqual(self.printed, "200\n")
                    self.assertEqual(self.said.splitlines()[0], f"gantry: p.mlir:24: {CONFLICT}")
                    self.assertEqual(kernel["global_sectors"], 8 * WARPS)
                    self.assertEqual(kernel["shared_wavefronts"], 33 * WARPS)
                    (line,) = (each for each in kernel["lines"] if each["shared_bank_conflicts"])
                    self.assertEqual((line["line"], line["shared_wavefronts"]), (24, 32 * WARPS))
                    self.assertEqual(kernel["registers"] is None, "--format=llvm" in flags)

    def test_following_the_advice_removes_it(self):
        (kernel,) = self.profile(TRANSPOSE.replace("32x32xf32", "32x33xf32"))
        self.assertEqual((self.printed, kernel["shared_wavefronts"]), ("200\n", 2 * WARPS))
        self.assertIn("nothing that is modelled stands out", self.said)

    def test_advice_for_a_view_of_dynamic_memory(self):
        space = "#gpu.address_space<workgroup>"
        text = TRANSPOSE.replace(
            "workgroup(%tile : !tile) {",
            f"""dynamic_shared_memory_size %bytes {{ %all = gpu.dynamic_shared_memory : memref<?xi8, {space}> %at = arith.constant 64 : index %tile = memref.view %all[%at][] : memref<?xi8, {space}> to !tile""",  # noqa: E501
        ).replace("  gpu.launch", "  %bytes = arith.constant 8192 : i32 gpu.launch")
        self.profile(text)
        self.assertIn(f"p.mlir:24: {CONFLICT}", self.said)

    def test_launches_add_up(self):
        (kernel,) = self.profile(TRANSPOSE, "--repeat=3")
        self.assertEqual((kernel["launches"], kernel["shared_wavefronts"]), (3, 99 * WARPS))

    def test_amd_has_no_banks(self):
        (kernel,) = self.profile(TRANSPOSE, "--target=rocm")
        self.assertEqual(self.printed, "200\n")
        self.assertEqual((kernel["warp_size"], kernel["global_requests"]), (64, WARPS))
        self.assertEqual((kernel["shared_wavefronts"], kernel["occupancy"]), (None, None))
        self.assertEqual(kernel["not_modelled"], {"AMD's banks": WARPS})
        self.assertIn("not modelled: AMD's banks", self.said)
        self.assertGreater(kernel["integer_operations"], 4 * 256 * 256)

    def test_setting_serves_another_runner(self):
        (self.folder / "p.mlir").write_text(TRANSPOSE)
        lowered = run(RUN, "--emit=mlir", "--format=isa", "p.mlir", cwd=self.folder)
        libraries = ",".join(str(runtime_library(x)) for x in ("cuda_runtime", "c_runner_utils"))
        command = LLVM / "mlir-runner", "--entry-point-result=void", f"--shared-libs={libraries}"
        run(*command, input=lowered, env={"GANTRY_PROFILE": "at-%p.JSON"}, cwd=self.folder)
        (file,) = self.folder.glob("at-[0-9]*.JSON")
        (kernel,) = json.loads(file.read_text())["kernels"]
        self.assertEqual(kernel["shared_wavefronts"], 33 * WARPS)
        self.assertEqual({each["file"] for each in kernel["lines"]}, {"<PTX>"})


class Accesses(Case):
    def test_accesses_are_those_of_the_gpus_back_end(self):
        """It joins four stores into one, which the host's code does not do."""
        body = "%c4 = arith.constant 4 : index\n%i0 = arith.muli %t, %c4 overflow<nsw> : index\n"
        body += "%b = memref.assume_alignment %a, 16 : memref<4096xf32>\n"
        for index in range(4):
            body += f"memref.store %one, %b[%i{index}] : memref<4096xf32>\n"
            body += f"%i{index + 1} = arith.addi %i{index}, %c1 overflow<nsw> : index\n"
        (kernel,) = self.profile(with_kernel(body))
        stores = run(RUN, "--emit=ptx", self.folder / "p.mlir").count("st.global")
        self.assertEqual((stores, kernel["global_requests"], kernel["global_sectors"]), (1, 1, 16))

    def test_host_memory_is_counted_as_if_a_gpu_had_allocated_it(self):
        for shift in (0, 16):
            setup = f"""%all = memref.alloc() {{alignment = 64}} : memref<512xi8>
            %at = arith.constant {shift} : index
            %a = memref.view %all[%at][] : memref<512xi8> to memref<32xf32>
            %any = memref.cast %a : memref<32xf32> to memref<*xf32>
            gpu.host_register %any : memref<*xf32>"""
            (kernel,) = self.profile(
                with_kernel("memref.store %one, %a[%t] : memref<32xf32>", setup)
            )
            self.assertEqual(kernel["global_sectors"], 4)

    def test_divergence(self):
        body = """scf.for %i = %c0 to %t step %c1 {
          %old = memref.atomic_rmw addf %one, %a[%t] : (f32, memref<4096xf32>) -> f32 }"""
        for flags in ([], ["--format=llvm"]):
            (kernel,) = self.profile(with_kernel(body), "-O1", *flags)
            self.assertEqual(kernel["global_atomic_bytes"], 4 * sum(range(32)))
            self.assertGreater(kernel["divergent_branches"], 0)
            self.assertLess(kernel["mean_active_lanes"], 24)
            self.assertIn("a warp's lanes part ways", self.said)


class Failures(Case):
    def test_profile_is_written_after_a_fault(self):
        body = """memref.store %one, %a[%t] : memref<4096xf32>
        gpu.barrier
        %never = arith.cmpi ugt, %t, %c32 : index
        cf.assert %never, "stop" """
        (kernel,) = self.profile(with_kernel(body), status=1)
        self.assertEqual((kernel["failed_launches"], kernel["global_sectors"]), (1, 4))

    def test_no_request_is_counted_in_part(self):
        """Thread 5 ends the launch before the later ones have started."""
        body = """memref.store %one, %a[%t] : memref<4096xf32>
        %c5 = arith.constant 5 : index
        %is = arith.cmpi eq, %t, %c5 : index
        scf.if %is { "llvm.intr.trap"() : () -> () }"""
        for flags in ([], ["--check"]):
            (kernel,) = self.profile(with_kernel(body), *flags, status=1)
            self.assertEqual((kernel["failed_launches"], kernel["global_requests"]), (1, 0))

    def test_an_earlier_profile_does_not_survive(self):
        (self.folder / "empty.mlir").write_text("func.func @main() { return }")
        for command, last in ((RUN, "empty.mlir"), (EXEC, "true")):
            (self.folder / "p.json").write_text("{}")
            run(command, "--profile=p.json", last, cwd=self.folder)
            self.assertEqual((self.folder / "p.json").read_text(), "")

    def test_checks_still_see_that_a_loop_only_waits(self):
        space = "memref<1xi32, #gpu.address_space<workgroup>>"
        body = f"""%zero = arith.constant 0 : i32
        memref.store %zero, %flag[%c0] : {space}
        gpu.barrier
        scf.while : () -> () {{
          %seen = memref.atomic_rmw addi %zero, %flag[%c0] : (i32, {space}) -> i32
          %unset = arith.cmpi eq, %seen, %zero : i32
          scf.condition(%unset)
        }} do {{ scf.yield }}"""
        text = with_kernel(body).replace("%sz = %c1)", f"%sz = %c1) workgroup(%flag : {space})")
        self.profile(text, "--check", status=1)
        self.assertIn("deadlock: the thread spins", self.said)

    def test_refusals(self):
        source = self.folder / "p.mlir"
        source.write_text(TRANSPOSE)
        os.mkfifo(self.folder / "pipe")
        for flags, env, words in (
            (["--profile="], {}, "--profile needs the name of a file"),
            (["--profile=p.mlir"], {}, "would overwrite the input"),
            (["--profile=no/p.json"], {}, "no/p.json': No such file or directory"),
            (["--profile=pipe"], {}, "it must be a file"),
            (["--profile=p.json", "--emit=ptx"], {}, "--profile runs the program"),
            (["--profile=p.json"], {"GANTRY_DEVICE": "gpu"}, "only the CPU device can write"),
        ):
            said = run(RUN, *flags, "p.mlir", env=env, fails=True, cwd=self.folder)
            self.assertIn(words, said.splitlines()[0])
            self.assertEqual(said.count(words), 1)
        self.assertEqual(source.read_text(), TRANSPOSE)

    def test_registers_are_unknown_if_ptxas_fails(self):
        (self.folder / "bin").mkdir()
        (self.folder / "bin/ptxas").write_text("#!/bin/sh\necho no such chip\nexit 1\n")
        (self.folder / "bin/ptxas").chmod(0o755)
        (kernel,) = self.profile(TRANSPOSE, f"--toolkit={TOOLKIT}", env={"CUDA_ROOT": self.folder})
        self.assertIsNone(kernel["registers"])
        self.assertEqual(kernel["why_no_registers"], "ptxas failed: no such chip")
        self.assertNotIn("registers", kernel["occupancy"]["block_limits"])


CLIENT = """
import resource, sys
sys.path[:0] = sys.argv[3:]
from gantry_testing.driver import CudaApi
from samples import Launch, module, start
body = f'''mov.u32 %r4, 0; mov.u32 %r5, tile;
Again: mad.lo.u32 %r6, %r2, 4099, %r4; mul.lo.u32 %r6, %r6, %r0; rem.u32 %r6, %r6, 8191;
mad.lo.u32 %r6, %r6, 4, %r5; st.shared.b32 [%r6], %r0;
add.u32 %r4, %r4, 1; setp.lt.u32 %p0, %r4, {sys.argv[2]}; @%p0 bra Again;'''
ptx = module(body, ".shared .align 4 .b8 tile[32768];")
start(CudaApi("libcuda.so.1"), Launch(ptx, (int(sys.argv[1]), 1, 1), (256, 1, 1)))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Clients(ScratchCase):
    def peak_kib(self, blocks, turns):
        """The client's environment is cleared, as lit does it."""
        file = self.folder / "a folder with a rather long name" / "p.json"
        file.parent.mkdir(exist_ok=True)
        clear = 'exec env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" GANTRY_KERNEL_CACHE_MIB=0 "$@"'
        client = sys.executable, "-B", "-c", CLIENT, str(blocks), str(turns)
        folders = Path(__file__).parent, SOURCE / "test/common"
        peak = int(run(EXEC, f"--profile={file}", "sh", "-c", clear, "sh", *client, *folders))
        (kernel,) = json.loads(file.read_text())["kernels"]
        self.assertEqual(kernel["shared_requests"], 8 * blocks * turns)
        return peak

    def test_memory_grows_with_neither_the_grid_nor_a_threads_work(self):
        """Whole traces would take 120 MB more in either case."""
        small = self.peak_kib(os.cpu_count() * 4, 200)
        self.assertLess(self.peak_kib(20_000, 1), small + 8192)
        self.assertLess(self.peak_kib(1, 20_000), small + 8192)
