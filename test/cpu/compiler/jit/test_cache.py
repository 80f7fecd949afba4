"""The disk cache never changes a result, whatever happens to it. Each load is a new process."""

import os
import random
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from gantry_testing.cases import ScratchCase

# The product and the sine call host functions, whose addresses differ from process to process.
SCRIPT = r"""
import sys
from gantry_testing.driver import CudaApi, DriverError
driver = CudaApi()
for number in sys.argv[1:]:
    module = driver.load('''.version 8.0\n.target sm_80\n.address_size 64\n.file 1 "k"
      .global .u32 calls;
      .entry kernel(.param .u64 unused, .param .u64 p) {
        .reg .b32 %t, %x, %h; .reg .f32 %d<4>; .reg .b64 %out; .shared .b32 cell;
        mov.u32 %t, %tid.x; mov.b32 %h, 0x3c003c00; mov.f32 %d0, 0.0;
        mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32
          {%d0, %d1, %d2, %d3}, {%h, %h}, {%h}, {%d0, %d0, %d0, %d0};
        sin.approx.f32 %d1, %d1; fma.rn.f32 %d0, %d1, 100.0, %d0; cvt.rzi.u32.f32 %x, %d0;
        ld.global.u32 %h, [calls]; add.u32 %x, %x, %h; add.u32 %x, %x, NUMBER;
        .loc 1 7 0
        st.shared.u32 [cell], %t;
        ld.param.u64 %out, [p]; mad.wide.u32 %out, %t, 8, %out; st.global.u32 [%out], %x;
      }'''.replace("NUMBER", number))
    try:
        print(driver.compute(module, "kernel", b"", 32, 32)[31])
    except DriverError as error:
        print(str(error).splitlines()[-1])
"""
# The product of ones is 8, and 100 times its sine is 98.9.
BASE = 106


class Cache(ScratchCase):
    def load(self, *numbers, before=None, **settings):
        own = {"GANTRY_KERNEL_CACHE": str(self.folder), "PYTHONPATH": os.pathsep.join(sys.path)}
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT, *map(str, numbers)],
            env=os.environ | own | settings,
            capture_output=True,
            text=True,
            preexec_fn=before,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def require_right(self, *numbers, **options):
        done = self.load(*numbers, **options)
        self.assertEqual(done.stdout.split(), [str(BASE + number) for number in numbers])
        return done.stderr

    def entries(self, folder=None):
        """An entry that is written again gets a new inode."""
        files = (folder or self.folder).glob("kernels/llvmcache-*")
        return {file: file.stat().st_ino for file in files}

    def test_a_second_process_compiles_nothing(self):
        for executor, count in [("fibers", 1), ("loops", 2)]:
            self.require_right(1, GANTRY_CPU_EXECUTOR=executor)
            written = self.entries()
            self.assertEqual(len(written), count)
            self.assertEqual(self.require_right(1, GANTRY_CPU_EXECUTOR=executor), "")
            self.assertEqual(self.entries(), written)

    def test_the_content_the_chip_and_the_checks_are_in_the_key(self):
        self.require_right(1, 2)
        self.require_right(1, GANTRY_CPU_NVIDIA_CHIP="sm_90")
        self.assertIn("k:7:0: race", self.load(1, GANTRY_CHECK="1").stdout)
        written = self.entries()
        self.assertEqual(len(written), 4)
        self.assertRegex(self.load(1, GANTRY_CHECK="1").stdout, "k:7:0: race: .* buffer 'cell'")
        self.assertEqual(self.entries(), written)

    def test_a_damaged_or_misplaced_entry_is_replaced(self):
        self.require_right(*range(6))
        source, files = random.Random(0), sorted(self.entries())
        whole = [file.read_bytes() for file in files]
        flipped = bytearray(whole[0])
        flipped[source.randrange(len(flipped))] ^= 4
        for file, damaged in zip(
            files, [flipped, whole[1][:-1], b"", b"x", whole[5]], strict=False
        ):
            file.write_bytes(damaged)
        before = self.entries()
        self.assertEqual(self.require_right(*range(6)), "")
        self.assertEqual(sum(before[file] != inode for file, inode in self.entries().items()), 5)

    def test_processes_share_it(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: self.require_right(*range(5)), range(4)))
        self.assertEqual(len(self.entries()), 5)

    def test_it_is_private(self):
        self.require_right(1, before=lambda: os.umask(0))
        ((file, inode),) = self.entries().items()
        self.assertEqual(
            [path.stat().st_mode & 0o777 for path in (file.parent, file)], [0o700, 0o600]
        )
        file.chmod(0o666)
        self.require_right(1)
        self.assertNotEqual(file.stat().st_ino, inode)
        file.parent.chmod(0o777)
        self.assertIn("only this user can write", self.require_right(2))
        self.assertEqual(len(self.entries()), 1)

    def test_it_stays_within_its_size(self):
        self.require_right(1)
        for number in range(40):
            old = self.folder / f"kernels/llvmcache-{number}"
            old.write_bytes(bytes(50_000))
            os.utime(old, (old.stat().st_atime - 999,) * 2)
        (self.folder / "kernels/llvmcache.timestamp").unlink()
        (self.folder / "kernels/notes").write_text("kept")
        self.require_right(1, 2, GANTRY_KERNEL_CACHE_MIB="1")
        self.assertLess(sum(file.stat().st_size for file in self.entries()), 1 << 20)
        self.assertEqual(sum(len(file.name) > 40 for file in self.entries()), 2)
        self.assertTrue((self.folder / "kernels/notes").exists())

    def test_where_nothing_can_be_written(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.assertEqual(self.require_right(1, before=limit_files), "")
        self.require_right(1, GANTRY_KERNEL_CACHE_MIB="0")
        self.assertEqual(self.entries(), {})
        unset = {"GANTRY_KERNEL_CACHE": "", "XDG_CACHE_HOME": "/proc/none"}
        self.assertEqual(self.require_right(1, **unset), "")
        self.assertIn("are not kept in", self.require_right(1, GANTRY_KERNEL_CACHE="/proc/none"))

    def test_it_is_on_by_default(self):
        self.require_right(1, GANTRY_KERNEL_CACHE="", XDG_CACHE_HOME=str(self.folder))
        self.assertEqual(len(self.entries(self.folder / "gantry")), 1)
