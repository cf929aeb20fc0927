"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
SequenceColumn = Annotated[
    list[str] | None,
    Option(
        metavar="COL",
        help="The column that tells sequences apart. Repeat for more.  [default: sequence]",
    ),
]
TimeColumns = Annotated[
    list[str] | None,
    Option(
        metavar="COL",
        help="The column of times. Repeat for the parts of one, such as a date and an hour.  "
        "[default: time, a sole column of dates, or year and month]",
    ),
]
TimeFormat = Annotated[
    str | None,
    Option(metavar="FORMAT", help="For times that are ambiguous or unusual, such as %d/%m/%Y."),
]
Long = Annotated[
    tuple[str, str] | None,
    Option(metavar="NAMES VALUES", help="The table has a row for each time and variable."),
]
Missing = Annotated[
    list[str] | None,
    Option(
        metavar="CODE", help="A value that means an empty cell. A model keeps it. Repeat for more."
    ),
]
Ignored = Annotated[
    list[str] | None, Option(metavar="COL", help="A column to leave out. Repeat for more.")
]
Even = Annotated[
    bool, Option("--even", help="Take the rows as equally spaced, whatever their times.")
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="That of text tables, such as cp1252.  [default: utf-8]"),
]
Threads = Annotated[
    int | None,
    Option(metavar="N", help="Changes the speed, never the result.  [default: all cores]"),
]
Seed = Annotated[int, Option(metavar="S", help="The seed of any random draws.")]
Plotted = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A variable for the picture to show. Repeat for more."),
]
PlottedSequence = Annotated[
    str | None, Option(metavar="LABEL", help="The sequence for the picture to show.")
]
