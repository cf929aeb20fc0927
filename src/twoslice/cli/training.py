"""The commands that make a model from a table: `learn` and `fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import twoslice
from twoslice.cli import options
from twoslice.cli.running import OutputFolder, computing
from twoslice.errors import counted


@options.table_command
def learn(
    data: options.DataFiles,
    out: options.OutFolder,
    method: Annotated[
        str,
        Option(
            metavar="search|pef|pc",
            help="search: the most accurate. pef: the paper's method. pc: PC-Stable with time.",
        ),
    ] = "search",
    class_column: Annotated[
        str | None,
        Option("--class", metavar="COL", help="A column of labels, for the model to decode."),
    ] = None,
    knowledge: Annotated[
        Path | None,
        Option(metavar="FILE", help="A CSV of rule (forbid or require), source, target, lag."),
    ] = None,
    auto: Annotated[
        bool | None,
        Option(
            help="The data choose whichever of the next seven and --stability are left out. "
            "--no-auto fits just what is given.  [default: auto, for search]",
        ),
    ] = None,
    lags: Annotated[
        str | None,
        Option(metavar="L", help="3 is lags 1 to 3, 1,2,24 those, 0 none; or auto."),
    ] = None,
    factors: Annotated[
        str | None,
        Option(metavar="K", help="How many hidden common causes there are, or auto."),
    ] = None,
    trend: Annotated[
        bool | None, Option(help="Each reading may have a linear trend in time.")
    ] = None,
    period: Annotated[
        list[float] | None,
        Option(metavar="P", help="Each reading may have a season of P steps. Repeat for more."),
    ] = None,
    levels: Annotated[
        bool | None, Option(help="Each sequence has its own level for each reading.")
    ] = None,
    drift: Annotated[
        bool | None, Option(help="Each reading's level and season may wander or step.")
    ] = None,
    curves: Annotated[
        bool | None, Option(help="A number may act through a curve, or a product with another.")
    ] = None,
    memory: Annotated[
        bool | None, Option(help="The model may have faint own lags, up to 12, that are no edges.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        Option(
            metavar="COL:KIND",
            help="Model a column, or * for all, as linear, log, power:0.5, share:0:100 or "
            "angle:360. Repeat for more.",
        ),
    ] = None,
    keep_outliers: Annotated[bool, Option("--keep-outliers", help="Set no cell aside.")] = False,
    driver: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column that nothing else affects. Repeat for more."),
    ] = None,
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column of numbers to read as labels. Repeat for more."),
    ] = None,
    min_strength: Annotated[
        float, Option(metavar="S", help="Keep no edge with a smaller partial correlation.")
    ] = 0,
    regimes: Annotated[
        str | None,
        Option(
            metavar="K",
            help="How many states a hidden class has, or auto. With --class, rows without a label "
            "count too, and K includes the labels.",
        ),
    ] = None,
    lasting: Annotated[
        int | None, Option(metavar="N", help="With --regimes: each lasts about N rows or more.")
    ] = None,
    stability: Annotated[
        int | None,
        Option(metavar="N", help="Rank the candidates and test the directions with N resamples."),
    ] = None,
    alpha: Annotated[
        float | None,
        Option(metavar="A", help="PC-Stable's level.  [default: 0.05 within pef, 0.0001 for pc]"),
    ] = None,
    fusion_alpha: Annotated[
        float | None, Option(metavar="A", help="The level of pef's fusion.  [default: 0.001]")
    ] = None,
    base_learner: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What pef runs in each cluster: pc, search, causal-learn-pc, causal-learn-ges or "
            "pgmpy-hill-climbing.  [default: pc]",
        ),
    ] = None,
    max_tests: Annotated[
        float | None,
        Option(metavar="N", help="The budget of each run of PC-Stable.  [default: 2e10]"),
    ] = None,
    plot: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Draw this variable and its neighbours. Repeat for more."),
    ] = None,
    *,
    keywords: options.Keywords,
) -> None:
    """Learn a network, and write edges.csv, candidates.csv, model.yaml and graph.png in DIR.

    It also writes factors.csv and set_aside.csv, which may have no rows.
    """
    tables = ["edges.csv", "candidates.csv", "factors.csv", "set_aside.csv"]
    names = [*tables, "model.yaml", "graph.png"]
    outputs = OutputFolder(out, names, inputs=[*data, knowledge])
    with computing():
        learned = twoslice.learn(data, **keywords)
    outputs.write(learned, variables=plot)
    print(learned.summary)
    outputs.print_names()


@options.table_command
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
    *,
    keywords: options.Keywords,
) -> None:
    """Estimate a model's numbers by EM, and write model.yaml and history.csv in DIR."""
    outputs = OutputFolder(out, ["model.yaml", "history.csv"], inputs=[model, *data])
    with computing():
        fitted = twoslice.fit(twoslice.load_model(model), data, **keywords)
    outputs.write(fitted)
    history = fitted.history
    print(
        f"log_evidence went from {history.log_evidence[0]:.2f} to {fitted.log_evidence:.2f}, in "
        f"{counted(len(history) - restarts - 1, 'iteration')} from "
        f"{counted(restarts + 1, 'start')}. "
        f"EM {'converged' if fitted.converged else 'did not converge'}."
    )
    outputs.print_names()
