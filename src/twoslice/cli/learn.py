"""`twoslice learn`"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import twoslice
from twoslice.cli import options
from twoslice.cli.picture import write_picture
from twoslice.cli.reporting import computing, reporting
from twoslice.outputs import check_outputs, write_files

EDGES, CANDIDATES, MODEL, PICTURE = "edges.csv", "candidates.csv", "model.yaml", "graph.png"
FACTORS = "factors.csv"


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
        bool,
        Option(
            "--auto",
            help="Let the data choose whichever of the next five and --stability are left out, "
            "and take directions from noise that is not Gaussian.",
        ),
    ] = False,
    lags: Annotated[
        str | None,
        Option(metavar="L", help="3 is lags 1 to 3, and 1,2,24 just those; or auto.  [default: 1]"),
    ] = None,
    factors: Annotated[
        str | None,
        Option(metavar="K", help="How many hidden common causes there are, or auto.  [default: 0]"),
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
    """Learn a network, and write edges.csv, candidates.csv, model.yaml and graph.png in DIR.

    With --factors or --auto, it also writes factors.csv.
    """
    outputs = [EDGES, CANDIDATES, *[FACTORS] * (auto or factors is not None), MODEL, PICTURE]
    with reporting():
        check_outputs([out / name for name in outputs], [*data, *filter(None, [knowledge])])
        with computing():
            learned = twoslice.learn(
                data,
                method=method,
                class_column=class_column,
                knowledge=knowledge,
                auto=auto,
                lags=lags,
                factors=factors,
                trend=trend,
                period=period or None,
                levels=levels,
                driver=driver or (),
                categorical=categorical or (),
                min_strength=min_strength,
                regimes=regimes,
                stability=stability,
                alpha=alpha,
                fusion_alpha=fusion_alpha,
                base_learner=base_learner,
                max_tests=max_tests,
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

        writers: dict[str, Callable[[Path], None]] = {
            EDGES: partial(write_table, learned.edges),
            CANDIDATES: partial(write_table, learned.candidates),
            FACTORS: partial(write_table, learned.factors),
            MODEL: learned.model.save,
            PICTURE: partial(write_picture, learned.plot, variables=plot or None),
        }
        write_files({out / name: writers[name] for name in outputs})
    print(f"{learned.summary}\nWrote {', '.join(outputs)} in {out}")
