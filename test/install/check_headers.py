"""check_headers.py CC CXX FOLDER... -- LIST...: the headers declare what the lists export."""

import re
import sys
from pathlib import Path

from trees import run

cc, cxx, *rest = sys.argv[1:]
folders, lists = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", *(f"-I{folder}" for folder in folders)]
headers = sorted(header for folder in folders for header in Path(folder).glob("gantry/*.h"))

# Each stands alone, in the oldest C that has its types. C wants a declaration in every file.
for header in headers:
    source = f'#include "{header}"\nint main(void);\n'
    run(cc, "-xc", "-std=c99", "-Wstrict-prototypes", "-fsyntax-only", *flags, "-", input=source)
together = "".join(f'#include "{header}"\n' for header in headers)
run(cxx, "-xc++", "-std=c++11", "-fsyntax-only", *flags, "-", input=together)

text = run(cc, "-xc", "-E", "-P", *flags, "-", input=together)
declared = set(re.findall(r'visibility\("default"\)\)\)[^;(]*?(\w+)\s*[(;]', text))

# MLIR's header declares the C++ classes, and the vendors' declare the CPU device's drivers.
OTHERS = re.compile(r"_Z|cu[A-Z]|cusparse|hip[A-Z]")
exported = {name for path in lists for name in Path(path).read_text().split()}
exported = {name for name in exported if not OTHERS.match(name)}

assert len(exported) > 300, exported
assert not exported - declared, f"in no header: {sorted(exported - declared)}"
assert not declared - exported, f"in no export list: {sorted(declared - exported)}"
