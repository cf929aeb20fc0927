"""Opening users' files."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from twoslice.errors import InputError

PathName = str | PathLike[str]


@contextmanager
def reading(path: PathName) -> Iterator[Path]:
    """Turn a failure to open or decode the file into an `InputError`."""
    try:
        yield Path(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
