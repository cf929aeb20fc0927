"""`twoslice fit`"""

from functools import partial
from typing import Annotated

from typer import Option

import twoslice
from twoslice.cli import options
from twoslice.cli.reporting import computing, reporting
from twoslice.errors import counted
from twoslice.outputs import check_outputs, write_files

OUTPUTS = MODEL, HISTORY = "model.yaml", "history.csv"


def fit(
    model: options.ModelFile,
    data: options.DataFiles,
    out: options.OutFolder,
    fix: Annotated[
        list[str] | None,
        Option(
            metavar="PATTERN",
            help="What to keep: initial, or VARIABLE.PART with * for any of either, where the part "
            "is intercept, weights, variance or probabilities. Repeat for more. With under 5 "
            "sequences, initial is always kept.",
        ),
    ] = None,
    restarts: Annotated[
        int, Option(metavar="N", help="How many random starts to try as well.")
    ] = 0,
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
    """Estimate a model's numbers by EM, and write model.yaml and history.csv in DIR."""
    with reporting():
        check_outputs([out / name for name in OUTPUTS], [model, *data])
        with computing():
            fitted = twoslice.fit(
                twoslice.load_model(model),
                data,
                fix=fix or (),
                restarts=restarts,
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
            {out / MODEL: fitted.model.save, out / HISTORY: partial(write_table, fitted.history)}
        )
    history = fitted.history
    print(
        f"log_evidence went from {history.log_evidence[0]:.2f} to {fitted.log_evidence:.2f}, in "
        f"{counted(len(history) - restarts - 1, 'iteration')} from "
        f"{counted(restarts + 1, 'start')}. "
        f"EM {'converged' if fitted.converged else 'did not converge'}."
    )
    print(f"Wrote {', '.join(OUTPUTS)} in {out}")
