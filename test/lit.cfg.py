"""What all lit tests share. docs/testing.md lists the substitutions."""

import os
from pathlib import Path

import lit.formats

build = Path(lit_config.params["build"])

config.name = "gantry"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params["output"]

config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), str(build / "libexec"), lit_config.params["llvm"], os.environ["PATH"]]
)
# A crash should fail at once, without a slow symbolised backtrace.
config.environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"

for name in (
    "apfloat_wrappers",
    "async_runtime",
    "c_runner_utils",
    "cuda_runtime",
    "float16_utils",
    "rocm_runtime",
    "runner_utils",
):
    config.substitutions.append((f"%mlir_{name}", str(build / "lib" / f"libmlir_{name}.so")))
config.substitutions.append(("%{lib}", str(build / "lib")))
