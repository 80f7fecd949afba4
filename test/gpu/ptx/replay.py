"""Runs recorded PTX on a driver, and compares its results with those of the CPU device."""

import argparse
import base64
import json
import re
import sys
from pathlib import Path

from device import Device, DriverError
from formats import Column, differences


def replay(device, run):
    # On a GPU each of the two is within the tolerance of the truth, perhaps on opposite sides.
    columns = [Column(name, kind, 2 * ulps, 2 * most) for name, kind, ulps, most in run["columns"]]
    try:
        module = device.load(run["ptx"])
        got = device.launch(module, inputs=base64.b64decode(run["inputs"]), **run["launch"])
        device.unload(module)
    except DriverError as error:
        return [str(error)]
    return differences(columns, got, run["outputs"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("driver", help="libcuda.so.1, or the path of libgantry_cpu.so")
    args = parser.parse_args()
    device = Device(args.driver)
    compared = skipped = failed = 0
    for run in map(json.loads, args.record.read_text().splitlines()):
        if int(re.search(r"\.target sm_(\d+)", run["ptx"])[1]) > device.chip:
            skipped += 1
            continue
        wrong = replay(device, run)
        compared += sum(output is not None for output in run["outputs"])
        failed += bool(wrong)
        for line in wrong:
            print(f"{run['name']}, {run['launch']['kernel']}: {line}")
    print(f"{compared} results compared; {failed} runs differ; {skipped} need a newer chip")
    sys.exit(failed > 0 or compared == 0)


if __name__ == "__main__":
    main()
