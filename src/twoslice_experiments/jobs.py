"""What every job's script does first and last."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from twoslice_experiments.provenance import current_commit, stamped

COMMIT = current_commit()  # as the job starts, for the clone may change while it runs


def log_to(path: str) -> None:
    """Send warnings and any traceback to the job's log, also those of its child processes."""
    with Path(path).open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())


def save_trials(runs: pd.DataFrame, path: str) -> None:
    stamped(runs, COMMIT).to_csv(path, index=False)


def read_trials(paths: Iterable[str]) -> pd.DataFrame:
    return pd.concat(
        (pd.read_csv(path, dtype={"commit": str}) for path in paths), ignore_index=True
    )
