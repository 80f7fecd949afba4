"""A lit configuration that runs MLIR GPU tests on Gantry's CPU device.

It is installed as <prefix>/share/gantry/lit/lit.cfg.py, and uses the Gantry in that prefix.
It can be the whole configuration of a suite:

    lit <prefix>/share/gantry/lit --param suite=FOLDER

Or an existing lit.cfg.py can load it with lit_config.load_config. docs/lit-in-ci.md lists
what it defines.
"""

import importlib
import os
import shlex
import sys
from pathlib import Path

# lit supplies these two.
config = globals()["config"]
lit_config = globals()["lit_config"]

HERE = Path(__file__).resolve().parent
PREFIX = (HERE / "../../..").resolve()
LIBRARIES = (
    "apfloat_wrappers",
    "async_runtime",
    "c_runner_utils",
    "cuda_runtime",
    "float16_utils",
    "rocm_runtime",
    "runner_utils",
)
CUDA_VARIABLES = ("CUDA_ROOT", "CUDA_HOME", "CUDA_PATH")
ROCM_VARIABLES = ("ROCM_PATH", "ROCM_ROOT", "ROCM_HOME")
# The formats of NVIDIA kernels that the CPU device runs.
CUDA_FORMATS = ("isa", "llvm", "fatbin")


def library(name: str) -> Path:
    return PREFIX / "lib" / f"libmlir_{name}.so"


def describe_suite() -> None:
    """Says where the tests are and how they run, for a suite that has not said so itself."""
    folder = lit_config.params.get("suite")
    is_run_directly = any(Path(each).resolve() == HERE for each in sys.argv[1:])
    if folder == "" or (folder is None and is_run_directly):
        lit_config.fatal("name the folder that has the tests, with --param suite=FOLDER")
    if folder is not None:
        suite = Path(folder).resolve()
        if not suite.is_dir():
            lit_config.fatal(f"--param suite: {suite} is not a folder")
        config.test_source_root = config.test_exec_root = str(suite)
    config.name = "gantry"
    config.test_format = importlib.import_module("lit.formats").ShTest()
    config.suffixes = {*config.suffixes, ".mlir"}
    config.excludes = {*config.excludes, "Inputs"}


def find_toolkit(variables: tuple[str, ...], content: str, *folders: Path) -> None:
    """Points mlir-opt to the first folder that has `content`, unless a variable does already."""
    if not any(config.environment.get(name) for name in variables):
        for folder in folders:
            if (folder / content).is_dir():
                config.environment[variables[0]] = str(folder)
                return


def set_environment() -> None:
    environment = config.environment
    # lit gives tests only a few of its own variables.
    for name, value in os.environ.items():
        if value and (name.startswith("GANTRY_") or name in CUDA_VARIABLES + ROCM_VARIABLES):
            environment[name] = value
    environment["GANTRY_DEVICE"] = "cpu"
    # Bitcode from mlir-opt does not name its AMD chip, so this setting must equal %chip.
    chip = environment.get("GANTRY_CPU_AMD_CHIP", "").strip().lower()
    environment["GANTRY_CPU_AMD_CHIP"] = chip or "gfx90a"
    environment["PATH"] = os.pathsep.join([str(PREFIX / "bin"), environment["PATH"]])

    find_toolkit(CUDA_VARIABLES, "nvvm/libdevice", PREFIX / "deps/toolkit", Path("/usr/local/cuda"))
    debian = Path("/usr/lib/x86_64-linux-gnu")
    find_toolkit(ROCM_VARIABLES, "amdgcn/bitcode", PREFIX / "deps/rocm", Path("/opt/rocm"), debian)


def define_substitutions(cuda_format: str, amd_chip: str) -> None:
    # Each name is a regular expression. \b keeps %chip from matching in %chipset.
    substitutions = [
        (rf"%mlir_{name}\b|%mlir_lib_dir/libmlir_{name}%shlibext", shlex.quote(str(library(name))))
        for name in LIBRARIES
        if library(name).exists()
    ]
    substitutions += [
        (r"%shlibext\b", ".so"),
        (r"%gpu_compilation_format\b", cuda_format),
        (r"%rocm_compilation_format\b", "llvm"),
        (r"%chip\b", amd_chip),
    ]
    # lit applies substitutions in order, so these override the suite's own.
    config.substitutions[:0] = substitutions


def enable_tests(cuda_format: str, amd_chip: str) -> None:
    """Sets the features that REQUIRES lines test, and the attributes that lit.local.cfg tests."""
    has_cuda, has_rocm = library("cuda_runtime").exists(), library("rocm_runtime").exists()
    features = {"gantry", "host-supports-jit"}
    if has_cuda:
        features |= {"cuda", "host-supports-nvptx"}
    if has_rocm:
        features |= {"rocm", "host-supports-amdgpu", amd_chip}
    if config.environment.get("GANTRY_CHECK", "").strip().lower() in ("1", "on", "true", "yes"):
        features.add("gantry-check")
    config.available_features |= features

    config.enable_cuda_runner = has_cuda
    for kind in ("tensor_core", "sm80", "sm80_lt", "sm90"):
        setattr(config, f"mlir_run_cuda_{kind}_tests", has_cuda)
    config.gpu_compilation_format = cuda_format
    config.enable_rocm_runner = has_rocm
    config.rocm_test_chipset = amd_chip


def configure() -> None:
    if not (PREFIX / "lib/libgantry_cpu.so").exists():
        lit_config.fatal(
            f"Gantry's CPU device is not in {PREFIX / 'lib'}. This file must stay in "
            "share/gantry/lit of an installed Gantry: load it or link to it, and do not copy it."
        )
    cuda_format = lit_config.params.get("gpu_compilation_format", "isa")
    if cuda_format not in CUDA_FORMATS:
        valid = ", ".join(CUDA_FORMATS)
        lit_config.fatal(f"--param gpu_compilation_format: '{cuda_format}' is not one of {valid}")

    if config.test_format is None:
        describe_suite()
    set_environment()
    amd_chip = config.environment["GANTRY_CPU_AMD_CHIP"]
    define_substitutions(cuda_format, amd_chip)
    enable_tests(cuda_format, amd_chip)


configure()
