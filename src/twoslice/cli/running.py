"""How every command runs: its warnings and errors, Ctrl-C, and the files that it writes."""

import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from typer import Exit, echo

from twoslice.errors import ON_COMMAND_LINE, InputError, ResultWarning, warn
from twoslice.files import check_outputs, write_files

SOME_FAILED, BAD_INPUT = 1, 2  # exit statuses
OUT_OF_MEMORY = "there is not enough memory; ask for more, or use fewer threads or a smaller table"
LEAST_ADDRESS_SPACE = 1.5 * 2**30  # bytes, for the libraries, their threads and the compiler


@contextmanager
def reporting() -> Iterator[None]:
    """Print warnings as they come, and turn bad input into one message and an exit status."""
    token = ON_COMMAND_LINE.set(True)
    with warnings.catch_warnings():
        warnings.simplefilter("always", ResultWarning)
        warnings.showwarning = lambda message, *_, **__: echo(f"warning: {message}", err=True)
        try:
            _check_address_space()
            yield
        except (InputError, MemoryError) as error:
            echo(f"error: {error if isinstance(error, InputError) else OUT_OF_MEMORY}", err=True)
            raise Exit(BAD_INPUT) from None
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


class OutputFolder:
    """A command's files. Make it before the work, so that an unusable folder fails at once."""

    def __init__(self, folder: Path, names: list[str], inputs: Iterable[Path | None]) -> None:
        self.folder, self.names = folder, names
        check_outputs([folder / name for name in names], [path for path in inputs if path])

    def write(self, result: Any, **plot_options: object) -> None:
        """`x.csv` is the table `result.x`, `.yaml` its model, and `.png` its plot."""
        from twoslice.data.formats import write_table

        def write_one(path: Path) -> None:
            if path.suffix == ".csv":
                write_table(getattr(result, path.stem), path)
            elif path.suffix == ".yaml":
                result.model.save(path)
            else:
                write_picture(result.plot, path, **plot_options)

        write_files({self.folder / name: write_one for name in self.names})

    def print_names(self) -> None:
        print(f"Wrote {', '.join(self.names)} in {self.folder}")


def write_picture(plot: Callable[..., Any], path: Path, **plot_options: object) -> None:
    """Some names are known only after the work, which a slip in one must not throw away."""
    from twoslice.report.style import save_picture

    try:
        save_picture(partial(plot, **plot_options), path)
    except InputError as error:
        warn(f"{path.name} is the default picture, as {error}")
        save_picture(plot, path)


def _check_address_space() -> None:
    """Under a low `ulimit -v`, loading a library aborts or hangs, and raises no MemoryError."""
    if sys.platform == "linux":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if 0 <= limit < LEAST_ADDRESS_SPACE:
            raise InputError(
                f"ulimit -v allows {limit // 1024} KiB of memory, and twoslice needs "
                f"{LEAST_ADDRESS_SPACE // 1024:.0f} just to start"
            )
