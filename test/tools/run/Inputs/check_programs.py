"""check_programs.py FOLDER PREFIX... [FLAG...]: runs each program, and applies its CHECK lines."""

import subprocess
import sys
from pathlib import Path

# With the variables that the programs' own RUN lines define for CUDA and MLIR 22.
FILE_CHECK = ["FileCheck", "--match-full-lines", "-DBELOW=-1", "-DSECOND=6"]

flags = [word for word in sys.argv[2:] if word.startswith("-")]
for prefix in (word for word in sys.argv[2:] if word not in flags):
    programs = sorted(Path(sys.argv[1]).glob(f"{prefix}*.mlir"))
    assert programs, f"no program begins with {prefix}"
    for program in programs:
        output = subprocess.check_output(["gantry-run", program, *flags], timeout=120)
        subprocess.run([*FILE_CHECK, program], input=output, check=True)
