"""`twoslice monitor`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import twoslice
from twoslice.cli import options
from twoslice.cli.picture import write_picture
from twoslice.cli.reporting import computing, reporting
from twoslice.outputs import check_outputs, write_files

OUTPUTS = STEPS, RESIDUALS, ALARMS, PICTURE = (
    "steps.csv",
    "residuals.csv",
    "alarms.csv",
    "steps.png",
)
MOST_ALARMS_SHOWN = 3


def monitor(
    model: options.ModelFile,
    data: options.DataFiles,
    out: options.OutFolder,
    normal: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Normal data that the model was not fitted to, which set the limit. "
            "Repeat for more.  [default: the model's own simulation]",
        ),
    ] = None,
    false_alarms: Annotated[
        float, Option(metavar="P", help="The share of normal rows that exceed the limit.")
    ] = 0.01,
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
    """Raise alarms and name suspects. Write steps.csv, residuals.csv, alarms.csv and steps.png."""
    with reporting():
        check_outputs([out / name for name in OUTPUTS], [model, *data, *(normal or ())])
        with computing():
            monitored = twoslice.monitor(
                twoslice.load_model(model),
                data,
                normal=normal or None,
                false_alarms=false_alarms,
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
                out / STEPS: partial(write_table, monitored.steps),
                out / RESIDUALS: partial(write_table, monitored.residuals),
                out / ALARMS: partial(write_table, monitored.alarms),
                out / PICTURE: partial(
                    write_picture, monitored.plot, variables=plot or None, sequence=plot_sequence
                ),
            }
        )
    print(f"{monitored._summary()}.")
    for alarm in monitored.alarms.nlargest(MOST_ALARMS_SHOWN, "peak").itertuples():
        print(
            f"  sequence {alarm.sequence}, {alarm.start} to {alarm.end}: peak {alarm.peak:.3g}, "
            f"most likely {alarm.suspect_1!r}"
            + ", which rests on a link's direction"
            * isinstance(alarm.rests_on, str)
        )
    print(f"Wrote {', '.join(OUTPUTS)} in {out}")
