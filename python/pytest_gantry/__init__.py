"""A pytest plug-in that turns `gantry.triton` on for a whole suite.

It is outside the package `gantry`, so that pytest loads none of Gantry unless an option asks.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gantry").addoption
    add("--gantry-triton", action="store_true", help="run Triton's kernels with Gantry")
    add("--gantry-check", action="store_true", help="the same, and check each kernel")
    add("--gantry-chip", metavar="CHIP", help="the same, compiled for a chip such as sm_90")
    add("--gantry-profile", metavar="FILE", help="the same, and write the kernels' counters")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before a suite's conftest.py, which may ask Triton for its device."""
    options = early_config.known_args_namespace
    check, chip, profile = options.gantry_check, options.gantry_chip, options.gantry_profile
    if not (options.gantry_triton or check or chip or profile):
        return
    try:
        from gantry.triton import disable, enable

        enable(check=check, chip=chip, profile=profile)
    except (ImportError, RuntimeError, ValueError) as error:
        raise pytest.UsageError(str(error)) from error
    early_config.add_cleanup(disable)
