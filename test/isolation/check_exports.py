"""check_exports.py READOBJ LEAKY LIBRARY=LIST...: each is sealed, and the control is not."""

import json
import re
import subprocess
import sys
from pathlib import Path

readobj, leaky, *pairs = sys.argv[1:]
LIBRARIES = dict(pair.split("=") for pair in pairs)
RUN_TIMES = re.compile(r"(lib(c|m|stdc\+\+|gcc_s|z|zstd)\.so\.\d+|ld-linux.*)$")
# LLVM's and MLIR's C++ namespaces and C interfaces. mlirAsync* and mlirAlloc are the ABI's own.
LLVM_SYMBOL = re.compile(r"_Z.*4(llvm|mlir)|LLVM|mlir(Context|Module|Operation|Execution)")


def findings(library, exports):
    command = [readobj, "--elf-output-style=JSON", "--dyn-symbols", "--dynamic-table", library]
    (tables,) = json.loads(subprocess.check_output(command))
    symbols = [entry["Symbol"] for entry in tables["DynamicSymbols"]]
    defined = {
        symbol["Name"]["Name"]: symbol["Binding"]["Name"]
        for symbol in symbols
        if symbol["Section"]["Name"] != "Undefined"
    }
    siblings = {Path(other).name for other in LIBRARIES} - {"libgantry_cpu.so"}
    needed = [entry["Library"] for entry in tables["DynamicSection"] if entry["Type"] == "NEEDED"]
    found = {
        "exports outside its list": defined.keys() - exports,
        "does not export": exports - defined.keys(),
        "has LLVM symbols": {
            symbol["Name"]["Name"]
            for symbol in symbols
            if LLVM_SYMBOL.match(symbol["Name"]["Name"])
        },
        "depends on": {name for name in needed if not RUN_TIMES.match(name)} - siblings,
        "lacks unique binding for": {"gantry_process_v1"}
        - {name for name, binding in defined.items() if binding == "Unique"},
    }
    return {kind: sorted(names) for kind, names in found.items() if names}


failed = False
for library, listing in LIBRARIES.items():
    lines = Path(listing).read_text().splitlines()
    for kind, names in findings(library, {n for n in lines if n and n[0] != "#"}).items():
        print(f"{Path(library).name} {kind}: {', '.join(names[:10])}")
        failed = True

control = findings(leaky, {"leakyEntry", "absent"})
assert len(control) == 5, f"the control should break every rule, but gave only {list(control)}"
sys.exit(failed)
