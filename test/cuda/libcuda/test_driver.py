"""A C program that is linked to libcuda.so.1 runs on the CPU device, and so does its cubin."""

import ctypes
import random
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from gantry_testing.commands import assemble, run
from gantry_testing.driver import CudaApi, DriverError, entry_point
from gantry_testing.places import BUILD, CPU_DEVICE, TOOLKIT, runtime_library

(COMPILER,) = sys.argv[1:]
EXEC, LIBCUDA = BUILD / "bin/gantry-exec", BUILD / "lib/gantry-cuda/libcuda.so.1"
KERNEL = """.version 7.2\n.target sm_80\n.address_size 64
.visible .global .u32 step = 3;
.visible .entry count(.param .u64 out)
{
.reg .b32 %r<2>;
.reg .b64 %at;
.loc 1 4 0
mov.u32 %r0, %tid.x;
ld.param.u64 %at, [out];
mad.wide.u32 %at, %r0, 4, %at;
.loc 1 5 0
ld.global.u32 %r1, [step];
mul.lo.u32 %r1, %r1, %r0;
.loc 1 6 0
.loc 2 90 0, function_name $L__name, inlined_at 1 6 0
st.u32 [%at], %r1;
ret;
}
.file 1 "/src/a b.py"
.file 2 "/opt/cuda/include/store.h"
.section .debug_str { $L__name: .b8 102, 0 }
"""


class Client(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.client, source = cls.folder / "client", Path(__file__).with_name("client.c")
        run(COMPILER, source, f"-I{TOOLKIT}/include", LIBCUDA, "-Wl,-z,now", "-o", cls.client)
        (cls.folder / "k.ptx").write_text(KERNEL)
        ptxas = [TOOLKIT / "bin/ptxas", "-arch=sm_80", cls.folder / "k.ptx", "-o"]
        (cls.folder / "bare.cubin").write_bytes(assemble(re.sub(r"\.(loc|file) .*", "", KERNEL)))
        log = subprocess.run(
            [*ptxas, cls.folder / "k.cubin", "-lineinfo", "-v"], capture_output=True
        )
        cls.registers = int(re.search(rb"Used (\d+) registers", log.stderr)[1])

    def execute(self, action, module="k.cubin", flags=(), **settings):
        command = [EXEC, *flags, "env", *map("=".join, settings.items()), self.client, action]
        return subprocess.run([*command, self.folder / module], capture_output=True, text=True)

    def test_a_library_on_two_devices(self):
        for module, registers in [("k.cubin", self.registers), ("k.ptx", 0)]:
            for flags in ([], ["--check"]):
                done = self.execute("library", module, flags, GANTRY_CPU_DEVICES="2")
                wanted = [f"{value}, with {registers} registers" for value in (35, 21)]
                self.assertEqual((done.returncode, done.stdout.splitlines()), (0, wanted), done)

    def test_copies_and_memsets(self):
        self.assertEqual(self.execute("memory").stdout, "a---efg\n")

    def test_a_missing_function_says_its_name_once(self):
        done = self.execute("unsupported")
        message = "gantry: the CPU device does not support cuDeviceGetDefaultMemPool\n"
        self.assertEqual((done.returncode, done.stderr), (0, message))

    def test_a_cubin_with_no_ptx_is_refused_with_the_option(self):
        done = self.execute("overrun", "bare.cubin")
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "cuModuleLoad: .*machine code.* -lineinfo")

    def test_a_finding_fails_a_client_that_never_waits(self):
        self.assertEqual(self.execute("overrun").returncode, 0)
        done = self.execute("overrun", flags=["--check"])
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "^gantry: /src/a b.py:6: out of bounds: write of 4 bytes")
        done = self.execute("overrun", flags=["--check"], GANTRY_ON_ERROR="continue")
        self.assertEqual((done.returncode, done.stderr.count("out of bounds")), (0, 1))

    def test_a_program_with_the_cuda_runtime_is_told_why_it_cannot_run(self):
        source = "int cudaFree(void *); int main(void) { return cudaFree(0) != 0; }"
        runtime = [TOOLKIT / "lib/libcudart_static.a", "-lstdc++", "-ldl", "-lpthread", "-lrt"]
        if not runtime[0].exists():
            self.skipTest("the toolkit has no static cudart")
        run(COMPILER, "-xc", "-", "-xnone", *runtime, "-o", self.folder / "nvcc", input=source)
        self.assertIn("cannot serve the CUDA runtime", run(EXEC, self.folder / "nvcc", fails=True))

    def test_a_damaged_cubin_loads_or_is_refused(self):
        driver, source = CudaApi(), random.Random(1)
        whole, outcomes = (self.folder / "k.cubin").read_bytes(), set()
        for _ in range(300):
            damaged = bytearray(whole)
            for _ in range(4):
                damaged[source.randrange(4, len(whole))] = source.choice([0, 1, 0x7F, 0xFF])
            try:
                driver.unload(driver.load(bytes(damaged)))
                outcomes.add("loaded")
            except DriverError:
                outcomes.add("refused")
        self.assertEqual(outcomes, {"loaded", "refused"})


class Symbols(unittest.TestCase):
    def test_both_libraries_have_each_function_that_cuda_h_declares(self):
        for flags in ([], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]):
            text = run(COMPILER, "-E", *flags, "-xc", TOOLKIT / "include/cuda.h")
            names = set(re.findall(r"CUresult\s+(cu\w+)\s*\(", text))
            self.assertGreater(len(names), 350)
            for path in (LIBCUDA, runtime_library("cuda_runtime")):
                library = ctypes.CDLL(path)
                self.assertEqual({name for name in names if not hasattr(library, name)}, set())

    def test_a_version_gets_its_own_signature(self):
        library = ctypes.CDLL(CPU_DEVICE)
        library.cuInit(0)
        # The second has more parameters than the device's, so it must not be given that one.
        self.assertEqual(entry_point(library, "cuStreamGetCaptureInfo", 12030)(), 801)
        with self.assertRaises(DriverError):
            entry_point(library, "cuLibraryLoadData", 11080)

    def test_the_wrapper_passes_calls_to_its_driver(self):
        script = """import ctypes, sys
name = ctypes.create_string_buffer(99)
print(ctypes.CDLL(sys.argv[1]).cuDeviceGetName(name, 99, 0), name.value.decode())"""
        command = [sys.executable, "-c", script, runtime_library("cuda_runtime")]
        self.assertEqual(run(*command, env={"GANTRY_DEVICE": "cpu"}), "0 Gantry CPU device\n")
        # Here libcuda.so.1 is in the place of NVIDIA's, which is asked for the symbol itself.
        output = run(EXEC, "env", "GANTRY_DEVICE=gpu", *command)
        self.assertEqual(output, "0 Gantry CPU device\n")
