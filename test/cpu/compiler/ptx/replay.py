"""Runs recorded PTX on a driver, and compares its results with those of the CPU device."""

import argparse
import base64
import json
import re
import sys
from pathlib import Path

from formats import Column, differences
from gantry_testing.driver import CudaApi, DriverError


def compare(device, module, run):
    # The card and the CPU device may err by the tolerance in opposite directions.
    columns = [Column(name, kind, 2 * ulps, 2 * most) for name, kind, ulps, most in run["columns"]]
    got = device.compute(module, inputs=base64.b64decode(run["inputs"]), **run["launch"])
    return differences(columns, got, run["outputs"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("driver", help="libcuda.so.1, or the path of libgantry_cpu.so")
    args = parser.parse_args()
    device = CudaApi(args.driver)
    compared = skipped = failed = 0
    for entry in map(json.loads, args.record.read_text().splitlines()):
        try:
            if "ptx" in entry:
                name, module = entry["name"], None
                oldest = int(re.search(r"\.target sm_(\d+)", entry["ptx"])[1])
                if not oldest <= device.chip <= (entry["newest_chip"] or device.chip):
                    skipped += 1
                else:
                    module = device.load(entry["ptx"])
            if "ptx" in entry or not module:
                continue
            wrong = compare(device, module, entry)
            compared += sum(output is not None for output in entry["outputs"])
        except DriverError as error:
            wrong = [error]
        failed += bool(wrong)
        for line in wrong:
            print(f"{name}: {line}")
    print(f"{compared} results compared; {failed} runs differ; {skipped} modules need another chip")
    sys.exit(failed > 0 or compared == 0)


if __name__ == "__main__":
    main()
