"""Compares the counters with Nsight Compute's. The GPU bundle runs `OnACard` if it finds `ncu`."""

import csv
import shutil
import subprocess
import sys
import unittest

import samples
from gantry_testing.driver import CudaApi

# These are the metrics that Nsight Compute derives from each instruction's addresses.
METRICS = {
    "memory_l2_theoretical_sectors_global": "global_sectors",
    "memory_l1_wavefronts_shared": "shared_wavefronts",
    "memory_l1_wavefronts_shared_ideal": "shared_ideal_wavefronts",
}
LAUNCHES = {
    "transpose": samples.transpose(256, 32),
    "padded transpose": samples.transpose(256, 33),
    "coalesced addition": samples.add_constant(3 << 12, 1),
    "strided addition": samples.add_constant(3 << 12, 3),
    "Sobel": samples.sobel(128),
    "wide loads in one bank": samples.shared_load(16, lambda t: 8 * t),
    "paired loads": samples.shared_load(8, lambda t: t // 2),
    **{f"ldmatrix, pitch {pitch}": samples.matrix_load(4, pitch) for pitch in (32, 128, 144)},
}


def read_table(printed):
    """Returns the counts of each launch in `ncu --csv --page raw`. The second row has the units."""
    rows = list(csv.DictReader(line for line in printed.splitlines() if line.startswith('"')))
    return [
        {ours: int(row[theirs].replace(",", "")) for theirs, ours in METRICS.items()}
        for row in rows[1:]
    ]


class OnACard(unittest.TestCase):
    def test_counts_are_nsights(self):
        if not shutil.which("ncu"):
            self.skipTest("there is no ncu on the path")
        flags = "--csv", "--page=raw", "--print-units=base", f"--metrics={','.join(METRICS)}"
        done = subprocess.run(
            ["ncu", *flags, sys.executable, "-B", __file__], text=True, capture_output=True
        )
        if "ERR_NVGPUCTRPERM" in done.stdout + done.stderr:
            self.skipTest("the driver keeps its counters from this user")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        for (name, launch), theirs in zip(LAUNCHES.items(), read_table(done.stdout), strict=True):
            with self.subTest(name):
                ours = samples.profile(launch)
                self.assertEqual({each: ours[each] for each in theirs}, theirs)


class Reading(unittest.TestCase):
    def test_table(self):
        printed = f"""==PROF== Connected to process 7
"ID","Kernel Name","{'","'.join(METRICS)}"
"","","sectors","",""
"0","k(float *, int)","16,777,216","69206016","0"
"""
        self.assertEqual(
            [list(row.values()) for row in read_table(printed)], [[2**24, 69206016, 0]]
        )


if __name__ == "__main__":
    card = CudaApi("libcuda.so.1")
    for each in LAUNCHES.values():
        samples.start(card, each)
