"""These test the `gantry` that Python finds, on the CPU device unless GANTRY_DEVICE is set."""

import os

os.environ.setdefault("GANTRY_DEVICE", "cpu")
