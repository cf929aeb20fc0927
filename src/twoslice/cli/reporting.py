"""How every command reports warnings and errors."""

import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from twoslice.cli.process import check_address_space
from twoslice.errors import ON_COMMAND_LINE, InputError, ResultWarning

SOME_FAILED, BAD_INPUT = 1, 2
OUT_OF_MEMORY = "there is not enough memory; ask for more, or use fewer threads or a smaller table"


@contextmanager
def reporting() -> Iterator[None]:
    """Print warnings as they come, and turn bad input into one message and an exit status."""
    token = ON_COMMAND_LINE.set(True)
    with warnings.catch_warnings():
        warnings.simplefilter("always", ResultWarning)
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        try:
            check_address_space()
            yield
        except (InputError, MemoryError) as error:
            complain(f"error: {error if isinstance(error, InputError) else OUT_OF_MEMORY}")
            raise typer.Exit(BAD_INPUT) from None
        finally:
            ON_COMMAND_LINE.reset(token)


@contextmanager
def computing() -> Iterator[None]:
    """Within this block Ctrl-C kills the process at once, as no file is being written yet."""
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def complain(message: str) -> None:
    print(message, file=sys.stderr)
