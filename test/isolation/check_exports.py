"""check_exports.py INSPECT READOBJ LEAKY LIBRARY=LIST...: each is sealed, but the control."""

import json
import re
import subprocess
import sys
from pathlib import Path

inspector, readobj, leaky, *pairs = sys.argv[1:]
LIBRARIES = dict(pair.split("=") for pair in pairs)
RUN_TIMES = re.compile(r"(lib(c|m|stdc\+\+|gcc_s|z|zstd)\.so\.\d+|ld-linux.*)$")


def inspect(*libraries):
    done = subprocess.run([inspector, "--json", *libraries], stdout=subprocess.PIPE)
    assert done.returncode in (0, 1), done
    return json.loads(done.stdout)


def findings(library, exports):
    command = [readobj, "--elf-output-style=JSON", "--dyn-symbols", library]
    (tables,) = json.loads(subprocess.check_output(command))
    symbols = [entry["Symbol"] for entry in tables["DynamicSymbols"]]
    defined = {
        symbol["Name"]["Name"]: symbol["Binding"]["Name"]
        for symbol in symbols
        if symbol["Section"]["Name"] != "Undefined"
    }
    siblings = {Path(other).name for other in LIBRARIES} - {"libgantry_cpu.so"}
    report = inspect(library)
    facts = report["files"][0]
    needed = [entry["name"] for entry in facts["needs"]]
    found = {
        "exports outside its list": defined.keys() - exports,
        "does not export": exports - defined.keys(),
        "has LLVM symbols among its": {
            side for side in ("exports", "imports") if facts["llvm"][side]
        },
        "has findings": {finding["kind"] for finding in report["findings"]},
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

for finding in inspect(*LIBRARIES)["findings"]:
    print(*finding["files"], finding["message"], finding["symbols"][:10])
    failed = True

control = findings(leaky, {"leakyEntry", "absent"})
assert len(control) == 6, f"the control should break every rule, but gave only {list(control)}"
sys.exit(failed)
