"""How every command reports, and what it checks before it starts."""

import signal
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from twoslice.errors import ON_COMMAND_LINE, InputError, ResultWarning

SOME_FAILED, BAD_INPUT = 1, 2


@contextmanager
def reporting() -> Iterator[None]:
    """Print warnings as they come, and turn bad input into one message and an exit status."""
    token = ON_COMMAND_LINE.set(True)
    with warnings.catch_warnings():
        warnings.simplefilter("always", ResultWarning)
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        try:
            yield
        except InputError as error:
            complain(f"error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        finally:
            ON_COMMAND_LINE.reset(token)


@contextmanager
def computing() -> Iterator[None]:
    """Ctrl-C ends the process at once, as kernels cannot be interrupted. Nothing is written."""
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from numba.core.event import Event, Listener, install_listener

    class Announcer(Listener):  # type: ignore[misc]
        silent = not sys.stderr.isatty()

        def on_start(self, _: Event) -> None:
            if not self.silent:
                complain("Compiling kernels. This takes up to a minute, and happens once.")
            self.silent = True

        def on_end(self, _: Event) -> None:
            pass

    try:
        with install_listener("numba:compile", Announcer()):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)


def complain(message: str) -> None:
    print(message, file=sys.stderr)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Fail before the work rather than after it, and never write over an input."""
    sources = {path.resolve() for path in inputs}
    for output in outputs:
        if output.resolve() in sources:
            raise InputError(f"{output}: is an input, and would be overwritten; change --out")
        if output.is_dir():
            raise InputError(f"{output}: cannot be written: it is a folder")
        for parent in filter(Path.is_file, output.parents):
            raise InputError(f"{parent}: cannot be written to: it is a file, not a folder")
