"""What every job's script does first."""

import os
import sys
from pathlib import Path


def log_to(path: str) -> None:
    """Send warnings and any traceback to the job's log, also those of its child processes."""
    with Path(path).open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
