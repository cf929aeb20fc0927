"""`twoslice simulate`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import twoslice
from twoslice.cli import options
from twoslice.cli.reporting import computing, reporting
from twoslice.errors import counted
from twoslice.outputs import check_outputs, is_stream, write_files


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
    with reporting():
        from twoslice.data.formats import check_format, write_table

        check_outputs([out], [model])
        check_format(out)
        with computing():
            table = twoslice.simulate(twoslice.load_model(model), length, sequences, seed=seed)
        write_files({out: partial(write_table, table)})
    if not is_stream(out):  # the table may have gone to the standard output
        print(f"Wrote {counted(sequences, 'sequence')} of {counted(length, 'step')} to {out}")
