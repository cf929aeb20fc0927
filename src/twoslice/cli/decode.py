"""`twoslice decode`"""

from functools import partial
from typing import Annotated

from typer import Exit, Option

import twoslice
from twoslice.cli import options
from twoslice.cli.picture import write_picture
from twoslice.cli.reporting import SOME_FAILED, complain, computing, reporting
from twoslice.errors import counted
from twoslice.outputs import check_outputs, write_files

OUTPUTS = STEPS, SEQUENCES, PICTURE = "steps.csv", "sequences.csv", "steps.png"
MOST_FAILURES_SHOWN = 5


def decode(
    model: options.ModelFile,
    data: options.DataFiles,
    out: options.OutFolder,
    method: Annotated[
        str,
        Option(
            metavar="beam|exact|grouped|iterative",
            help="beam: any length. exact: few steps. grouped, iterative: the paper's.",
        ),
    ] = "beam",
    effort: Annotated[
        float | None,
        Option(metavar="X", help="More makes beam slower and closer to exact.  [default: 1]"),
    ] = None,
    online: Annotated[
        bool, Option("--online", help="Each row uses only the evidence up to its own step.")
    ] = False,
    known_labels: Annotated[
        bool, Option("--known-labels", help="Take the class column's filled cells as evidence.")
    ] = False,
    belief: Annotated[
        str | None,
        Option(
            metavar="is|vmp|exact",
            help="Belief update: importance sampling, mean field, or exact.  [default: is]",
        ),
    ] = None,
    group: Annotated[
        int | None, Option(metavar="D", help="How many classes grouped joins.  [default: 2]")
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="Samples for each update by is.  [default: 10000]")
    ] = None,
    plot: options.Plotted = None,
    plot_sequence: options.PlottedSequence = None,
    sequence: options.SequenceColumn = None,
    time: options.TimeColumns = None,
    time_format: options.TimeFormat = None,
    long: options.Long = None,
    missing: options.Missing = None,
    ignore: options.Ignored = None,
    even: options.Even = False,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
) -> None:
    """Decode the most probable classes, and write steps.csv, sequences.csv and steps.png in DIR."""
    with reporting():
        check_outputs([out / name for name in OUTPUTS], [model, *data])
        with computing():
            decoded = twoslice.decode(
                twoslice.load_model(model),
                data,
                method=method,
                effort=effort,
                online=online,
                known_labels=known_labels,
                belief=belief,
                group=group,
                samples=samples,
                sequence=sequence,
                time=time,
                time_format=time_format,
                long=long,
                missing=missing,
                ignore=ignore or (),
                even=even,
                encoding=encoding,
                threads=threads,
                seed=seed,
            )
        from twoslice.data.formats import write_table

        write_files(
            {
                out / STEPS: partial(write_table, decoded.steps),
                out / SEQUENCES: partial(write_table, decoded.sequences),
                out / PICTURE: partial(
                    write_picture, decoded.plot, variables=plot or None, sequence=plot_sequence
                ),
            }
        )
    sequences = decoded.sequences
    failed = sequences[sequences.status != "ok"]
    for row in failed.head(MOST_FAILURES_SHOWN).itertuples():
        complain(f"sequence {row.sequence}: {row.status}")
    print(f"Decoded {len(sequences) - len(failed):,} of {counted(len(sequences), 'sequence')}.")
    if decoded.accuracy is not None:
        print(f"The paths match {decoded.accuracy:.1%} of the class column.")
    print(f"Wrote {', '.join(OUTPUTS)} in {out}")
    if len(failed):
        raise Exit(SOME_FAILED)
