"""The commands that apply a model to a table: `decode`, `forecast` and `monitor`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

import twoslice
from twoslice.cli import options
from twoslice.cli.running import SOME_FAILED, OutputFolder, computing
from twoslice.errors import counted

MOST_FAILURES_SHOWN, MOST_ALARMS_SHOWN = 5, 3


@options.table_command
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
    known_labels: options.KnownLabels = False,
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
    *,
    keywords: options.Keywords,
) -> None:
    """Decode the most probable classes, and write steps.csv, sequences.csv and steps.png in DIR."""
    names = ["steps.csv", "sequences.csv", "steps.png"]
    outputs = OutputFolder(out, names, inputs=[model, *data])
    with computing():
        decoded = twoslice.decode(twoslice.load_model(model), data, **keywords)
    outputs.write(decoded, variables=plot, sequence=plot_sequence)
    sequences = decoded.sequences
    failed = sequences[sequences.status != "ok"]
    for row in failed.head(MOST_FAILURES_SHOWN).itertuples():
        echo(f"sequence {row.sequence}: {row.status}", err=True)
    print(f"Decoded {len(sequences) - len(failed):,} of {counted(len(sequences), 'sequence')}.")
    if decoded.accuracy is not None:
        print(f"The paths match {decoded.accuracy:.1%} of the class column.")
    outputs.print_names()
    if len(failed):
        raise Exit(SOME_FAILED)


@options.table_command
def forecast(
    model: options.ModelFile,
    data: options.DataFiles,
    steps: Annotated[int, Option(metavar="H", help="How many steps ahead to predict.")],
    out: options.OutFolder,
    plan: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A row for each step ahead, or by time. A filled cell sets that variable.",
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
    backtest_from: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="Where those start; the model must have seen no later row.  "
            "[default: after the training rows, if enough follow]",
        ),
    ] = None,
    known_labels: options.KnownLabels = False,
    plot: options.Plotted = None,
    plot_sequence: options.PlottedSequence = None,
    *,
    keywords: options.Keywords,
) -> None:
    """Predict the next steps, and write steps.csv, backtest.csv and steps.png in DIR."""
    names = ["steps.csv", "backtest.csv", "steps.png"]
    outputs = OutputFolder(out, names, inputs=[model, *data, plan])
    with computing():
        loaded = twoslice.load_model(model)
        ahead = twoslice.forecast(loaded, data, **keywords)
    outputs.write(ahead, variables=plot, sequence=plot_sequence)
    sequences = counted(len(ahead.steps) // steps, "sequence")
    print(f"Forecast {counted(steps, 'step')} of {sequences}.")
    if ahead.samples:
        print(
            "Curves, or many hidden discrete variables, allow no exact answer, so it rests on "
            f"{ahead.samples:,} samples from --seed {keywords['seed']}."
        )
    if len(ahead.backtest):
        print(
            f"In the backtest, the uncorrected {100 * coverage:g}% intervals held "
            f"{ahead.backtest.coverage.mean():.1%} of the readings. Those written are corrected."
        )
    elif not (backtest or loaded.doubt) and loaded.continuous:
        print("The intervals take the model as exact; --backtest corrects them by its errors.")
    outputs.print_names()


@options.table_command
def monitor(
    model: options.ModelFile,
    data: options.DataFiles,
    out: options.OutFolder,
    normal: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Normal data that the model was not fitted to, which set the limit. "
            "Repeat for more.  [default: a learned model's own limit, or else a simulation]",
        ),
    ] = None,
    false_alarms: Annotated[
        float, Option(metavar="P", help="The share of normal rows that exceed the limit.")
    ] = 0.01,
    adapt: Annotated[bool, Option(help="Take a change as normal after a long alarm.")] = True,
    known_labels: options.KnownLabels = False,
    plot: options.Plotted = None,
    plot_sequence: options.PlottedSequence = None,
    *,
    keywords: options.Keywords,
) -> None:
    """Raise alarms and name suspects. Write alarms.csv, steps.csv, further tables and steps.png."""
    from twoslice.report.notebook import describe_alarms  # pandas is slow to load

    names = ["steps.csv", "residuals.csv", "alarms.csv", "blame.csv", "adapted.csv", "steps.png"]
    outputs = OutputFolder(out, names, inputs=[model, *data, *(normal or ())])
    with computing():
        monitored = twoslice.monitor(twoslice.load_model(model), data, **keywords)
    outputs.write(monitored, variables=plot, sequence=plot_sequence)
    print(f"{describe_alarms(monitored)}.")
    if len(monitored.alarms) > MOST_ALARMS_SHOWN:
        print(f"The {MOST_ALARMS_SHOWN} highest:")
    for alarm in monitored.alarms.nlargest(MOST_ALARMS_SHOWN, "peak").itertuples():
        caveat = ", which rests on a link's direction" if isinstance(alarm.rests_on, str) else ""
        print(
            f"  sequence {alarm.sequence}, {alarm.start} to {alarm.end}: peak {alarm.peak:.3g}, "
            f"most likely {alarm.suspect_1!r}{caveat}"
        )
    outputs.print_names()
