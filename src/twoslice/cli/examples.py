"""The commands that write example data: `simulate` draws it, `examples` copies the manual's."""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import twoslice
from twoslice.cli import options
from twoslice.cli.running import computing
from twoslice.errors import InputError, counted
from twoslice.files import check_outputs, is_stream, write_files

EXAMPLES = Path(__file__).parent.parent / "examples"


def simulate(
    model: options.ModelFile,
    length: Annotated[int, Option(metavar="T", help="The steps in each sequence.")],
    out: Annotated[
        Path,
        Option(metavar="FILE", help="Ends in .csv, .tsv, .csv.gz or .parquet; or is /dev/stdout."),
    ],
    sequences: Annotated[int, Option(metavar="N", help="How many sequences.")] = 1,
    seed: options.Seed = 0,
) -> None:
    """Draw sequences from a model, and write its class and observed variables."""
    from twoslice.data.formats import check_format, write_table

    check_outputs([out], [model])
    check_format(out)
    with computing():
        table = twoslice.simulate(twoslice.load_model(model), length, sequences, seed=seed)
    write_files({out: partial(write_table, table)})
    if not is_stream(out):  # the table may have gone to the standard output
        print(f"Wrote {counted(sequences, 'sequence')} of {counted(length, 'step')} to {out}")


def examples(
    folder: Annotated[Path, Argument(metavar="DIR", help="The manual calls it examples.")],
) -> None:
    """Write the tables and models that the manual uses in DIR."""
    sources = {folder / file.name: file for file in sorted(EXAMPLES.iterdir())}
    for copy, source in sources.items():
        if copy.is_file() and copy.read_bytes() != source.read_bytes():
            raise InputError(
                f"{copy}: differs from the example, and would be overwritten; remove it, or "
                "name another folder"
            )
    missing = {copy: source for copy, source in sources.items() if not copy.is_file()}
    write_files({copy: partial(shutil.copyfile, source) for copy, source in missing.items()})
    print(f"{folder} has {', '.join(copy.name for copy in sources)}")
