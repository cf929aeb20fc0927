"""`twoslice forecast`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import twoslice
from twoslice.cli import options
from twoslice.cli.picture import write_picture
from twoslice.cli.reporting import computing, reporting
from twoslice.errors import counted
from twoslice.outputs import check_outputs, write_files

OUTPUTS = STEPS, BACKTEST, PICTURE = "steps.csv", "backtest.csv", "steps.png"


def forecast(
    model: options.ModelFile,
    data: options.DataFiles,
    steps: Annotated[int, Option(metavar="H", help="How many steps ahead to predict.")],
    out: options.OutFolder,
    plan: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table whose row i is step i ahead. A filled cell sets that variable.",
        ),
    ] = None,
    coverage: Annotated[
        float, Option(metavar="P", help="The probability within each interval.")
    ] = 0.95,
    backtest: Annotated[
        int | None,
        Option(
            metavar="N", help="Forecast from N earlier origins, and correct the intervals by them."
        ),
    ] = None,
    known_labels: Annotated[
        bool, Option("--known-labels", help="Take the class column's filled cells as evidence.")
    ] = False,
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
    """Predict the next steps, and write steps.csv, backtest.csv and steps.png in DIR."""
    with reporting():
        check_outputs([out / name for name in OUTPUTS], [model, *data, *filter(None, [plan])])
        with computing():
            loaded = twoslice.load_model(model)
            found = twoslice.forecast(
                loaded,
                data,
                steps,
                plan=plan,
                coverage=coverage,
                backtest=backtest,
                known_labels=known_labels,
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
                out / STEPS: partial(write_table, found.steps),
                out / BACKTEST: partial(write_table, found.backtest),
                out / PICTURE: partial(
                    write_picture, found.plot, variables=plot or None, sequence=plot_sequence
                ),
            }
        )
    sequences = counted(len(found.steps) // steps, "sequence")
    print(f"Forecast {counted(steps, 'step')} of {sequences}.")
    if found.samples:
        print(
            f"Too many discrete variables are hidden for an exact answer, so it rests on "
            f"{found.samples:,} samples from --seed {seed}."
        )
    if len(found.backtest):
        print(
            f"In the backtest, the model's own {100 * coverage:g}% intervals held "
            f"{found.backtest.coverage.mean():.1%} of the readings. Those written are corrected."
        )
    elif not backtest and loaded.continuous:
        print("The intervals are the model's own, and often too narrow; --backtest corrects them.")
    print(f"Wrote {', '.join(OUTPUTS)} in {out}")
