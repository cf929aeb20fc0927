"""One run at a time in a folder of results."""

import fcntl
from pathlib import Path
from typing import IO

from twoslice.errors import InputError

_HELD: list[IO[str]] = []  # a lock lasts only while its file stays open


def lock(folder: Path) -> bool:
    """Unlike Snakemake's lock, this one ends with the process. False if there can be none."""
    folder.mkdir(parents=True, exist_ok=True)
    _HELD.append((folder / ".lock").open("w"))
    try:
        fcntl.lockf(_HELD[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(f"another run is writing to {folder}") from None
    except OSError:  # as on Lustre, or NFS without its lock daemon
        return False
    return True
