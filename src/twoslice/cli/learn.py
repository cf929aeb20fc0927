"""`twoslice learn`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import twoslice
from twoslice.cli import options
from twoslice.cli.reporting import computing, reporting
from twoslice.outputs import check_outputs, write_files

EDGES, CANDIDATES, MODEL, PICTURE = "edges.csv", "candidates.csv", "model.yaml", "graph.png"
OUTPUTS = EDGES, CANDIDATES, MODEL, PICTURE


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
    stability: Annotated[
        int, Option(metavar="N", help="Rank the candidates with this many resamples.")
    ] = 0,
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
    sequence: options.SequenceColumn = None,
    time: options.TimeColumn = None,
    ignore: options.Ignored = None,
    even: options.Even = False,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
) -> None:
    """Learn a network, and write edges.csv, candidates.csv, model.yaml and graph.png in DIR."""
    with reporting():
        check_outputs([out / name for name in OUTPUTS], [*data, *filter(None, [knowledge])])
        with computing():
            learned = twoslice.learn(
                data,
                method=method,
                class_column=class_column,
                knowledge=knowledge,
                stability=stability,
                alpha=alpha,
                fusion_alpha=fusion_alpha,
                base_learner=base_learner,
                max_tests=max_tests,
                sequence=sequence,
                time=time,
                ignore=ignore or (),
                even=even,
                encoding=encoding,
                threads=threads,
                seed=seed,
            )
        from twoslice.data.output import write_table
        from twoslice.pictures.graph import draw_graph
        from twoslice.pictures.style import save_picture

        draw = partial(draw_graph, learned.model, learned.edges)
        write_files(
            {
                out / EDGES: partial(write_table, learned.edges),
                out / CANDIDATES: partial(write_table, learned.candidates),
                out / MODEL: learned.model.save,
                out / PICTURE: partial(save_picture, draw),
            }
        )
    print(f"{learned.summary}\nWrote {', '.join(OUTPUTS)} in {out}")
