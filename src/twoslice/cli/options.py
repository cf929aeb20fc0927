"""Arguments and options that several commands take."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

# A command uses these itself, and they are no keywords of its Python function.
NOT_KEYWORDS = ("model", "data", "out", "plot", "plot_sequence")

Keywords = dict[str, Any]
DataFiles = Annotated[
    list[Path],
    Argument(
        metavar="DATA...",
        help="A CSV, TSV, Excel or Parquet table with a row for each step. "
        "Several files are separate sequences.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file (YAML).")]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
KnownLabels = Annotated[
    bool, Option("--known-labels", help="Take the class column's filled cells as evidence.")
]
Seed = Annotated[int, Option(metavar="S", help="The seed of any random draws.")]
Plotted = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A variable for the picture to show. Repeat for more."),
]
PlottedSequence = Annotated[
    str | None, Option(metavar="LABEL", help="The sequence for the picture to show.")
]


@dataclass(kw_only=True)
class SharedOptions:
    """Every command that reads a table takes these."""

    sequence: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="The column that tells sequences apart. Repeat for more.  [default: sequence]",
        ),
    ] = None
    time: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="The column of times. Repeat for the parts of one, such as a date and an hour.  "
            "[default: time, a sole column of dates, or year and month]",
        ),
    ] = None
    time_format: Annotated[
        str | None,
        Option(metavar="FORMAT", help="For times that are ambiguous or unusual, such as %d/%m/%Y."),
    ] = None
    long: Annotated[
        tuple[str, str] | None,
        Option(metavar="NAMES VALUES", help="The table has a row for each time and variable."),
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(
            metavar="CODE",
            help="A value that means an empty cell. A model keeps it. Repeat for more.",
        ),
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to leave out. Repeat for more.")
    ] = None
    even: Annotated[
        bool, Option("--even", help="Take the rows as equally spaced, whatever their times.")
    ] = False
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="That of text tables, such as cp1252.  [default: utf-8]"),
    ] = None
    threads: Annotated[
        int | None,
        Option(metavar="N", help="Changes the speed, never the result.  [default: all cores]"),
    ] = None
    seed: Seed = 0


def table_command(command: Callable[..., None]) -> Callable[..., None]:
    """Add the `SharedOptions`, and gather all options in the command's last parameter, `keywords`.

    Each is a keyword of the Python function of the same name, whose default replaces None.
    """
    *declared, _ = signature(command).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        keywords = {k: v for k, v in given.items() if k not in NOT_KEYWORDS and v is not None}
        command(*(given[parameter.name] for parameter in declared), keywords=keywords)

    # Typer reads a command's options off its signature.
    shared = signature(SharedOptions).parameters.values()
    run.__signature__ = Signature([*declared, *shared])  # type: ignore[attr-defined]
    return run
