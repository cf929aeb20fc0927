"""The entry point: the list of commands, and the settings of the whole process."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from twoslice.cli.applying import decode, forecast, monitor
from twoslice.cli.examples import examples, simulate
from twoslice.cli.running import reporting
from twoslice.cli.training import fit, learn

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (learn, fit, decode, forecast, monitor, simulate, examples):
    app.command()(reporting()(command))  # the context manager is also a decorator


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"twoslice {version('twoslice')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn dynamic Bayesian networks, and decode, forecast and monitor with them."""
    # A command may change these settings, and a library may not. They must precede numpy's import.
    # Pictures go to files, and a notebook's backend may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
    # We start our own threads. Those of BLAS would only take memory, and busy-wait as they start.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that its encoding lacks
    # Collecting garbage as the libraries load, and at exit, measures a tenth of a small command.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
