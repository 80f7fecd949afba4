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

# `mlir` is the version whose tools lower and run the programs, and `mlir_tools` their folder.
mlir_version = int(lit_config.params.get("mlir", 22))
mlir_tools = Path(lit_config.params.get("mlir_tools", lit_config.params["llvm"]))
config.available_features |= {f"mlir-{n}-or-later" for n in range(20, mlir_version + 1)}
if (mlir_tools / "../lib/libgcc_s.so.1").exists():  # As conda-forge's have.
    config.available_features.add("tools-bring-libgcc")
if "windows" in lit_config.params:  # The runner is test/ports/windows/mlir-runner.
    config.available_features.add("windows")
    # Without WINEPREFIX, the first tests would race to set up ~/.wine.
    config.environment |= {k: v for k, v in os.environ.items() if k.startswith("WINE")}

folders = [build / "bin", build / "libexec", mlir_tools, lit_config.params["llvm"]]
if mlir_version in (19, 24):  # Scripts stand in for their tools.
    folders.insert(0, Path(__file__).parent / f"ports/mlir-{mlir_version}")
config.environment["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
config.environment["MLIR_TOOLS"] = str(mlir_tools)
config.environment["GANTRY_KERNEL_CACHE"] = os.environ.get("GANTRY_KERNEL_CACHE", "")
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
