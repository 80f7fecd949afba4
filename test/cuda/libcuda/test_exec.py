"""gantry-exec becomes its command, and its settings outlast a test runner that clears them."""

import signal
import subprocess

from gantry_testing.cases import ScratchCase
from gantry_testing.commands import run
from gantry_testing.places import BUILD, LLVM

EXEC = BUILD / "bin/gantry-exec"


class Exec(ScratchCase):
    def test_the_status_and_the_signal_are_the_commands(self):
        for script, status in [("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM)]:
            self.assertEqual(subprocess.run([EXEC, "sh", "-c", script]).returncode, status)

    def test_flags_after_the_command_are_its_own(self):
        self.assertEqual(run(EXEC, "echo", "--check", "a b"), "--check a b\n")

    def test_its_own_errors(self):
        for arguments, status, message in [
            ([], 125, "usage:"),
            (["--chip=sm_91", "true"], 125, "--chip='sm_91' is not understood; use one of: sm_70"),
            (["--chip=", "true"], 125, "usage:"),
            (["no-such-command"], 127, "no-such-command: No such file"),
            ([self.folder], 126, "Permission denied"),
        ]:
            done = subprocess.run([EXEC, *arguments], capture_output=True, text=True)
            self.assertEqual(done.returncode, status)
            self.assertIn(message, done.stderr)

    def test_the_library_path_is_kept(self):
        path = run(EXEC, "printenv", "LD_LIBRARY_PATH", env={"LD_LIBRARY_PATH": "/own"})
        self.assertRegex(path, "^[^:]*/lib/gantry-cuda:.*:/own\n$")

    def test_the_settings_reach_the_tests_of_lit(self):
        config = "import lit.formats\nconfig.test_format = lit.formats.ShTest()\n"
        (self.folder / "lit.cfg.py").write_text(config + "config.suffixes = ['.test']\n")
        (self.folder / "a.test").write_text(f"RUN: {BUILD}/bin/gantry-info")
        output = run(EXEC, "--check", "--chip=SM_90", LLVM / "lit", "-a", self.folder)
        for setting in ("CHECK +on", "CPU_NVIDIA_CHIP +sm_90", "DEVICE +cpu"):
            self.assertRegex(output, f"GANTRY_{setting}")
