"""expect_status.py STATUS COMMAND...: fails on any other exit status, a signal or a hang."""

import subprocess
import sys

status = subprocess.run(sys.argv[2:], timeout=120, check=False).returncode
if status != int(sys.argv[1]):
    sys.exit(f"exit status {status}, not {sys.argv[1]}")
