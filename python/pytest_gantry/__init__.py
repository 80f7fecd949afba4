"""A pytest plug-in that turns `gantry.triton` on for a whole suite.

It is outside the package `gantry`, so that pytest loads none of Gantry unless an option asks.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gantry").addoption
    add("--gantry-triton", action="store_true", help="run Triton's kernels with Gantry")
    add("--gantry-check", action="store_true", help="the same, and check each kernel")
    add("--gantry-chip", metavar="CHIP", help="the same, compiled for a chip such as sm_90")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before a suite's conftest.py, which may ask Triton for its device."""
    options = early_config.known_args_namespace
    if not (options.gantry_triton or options.gantry_check or options.gantry_chip):
        return
    try:
        from gantry.triton import disable, enable

        enable(check=options.gantry_check, chip=options.gantry_chip)
    except (ImportError, RuntimeError, ValueError) as error:
        raise pytest.UsageError(str(error)) from error
    early_config.add_cleanup(disable)
