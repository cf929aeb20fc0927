"""The values of both papers' speed-up figures."""

from functools import partial

import pandas as pd

from twoslice_experiments.decoding.tables import label
from twoslice_experiments.findings import Ratio
from twoslice_experiments.speedup.summary import (
    STRUCTURE_METHODS,
    describe_machine,
    of_paper,
    summarise,
)
from twoslice_experiments.speedup.trials import BOUND, MEASURED
from twoslice_experiments.tables import ReportTable, mean_and_deviation, number


def decoding(runs: pd.DataFrame, model: str) -> ReportTable:
    numbers = summarise(of_paper(runs, 2).query("case == @model"))
    names = [
        [f"T = {row.size}", label("grouped", row.method, row.group)] for row in numbers.itertuples()
    ]
    title = f"Paper 2, the values of Fig. 6: decoding one sequence of the {model} model."
    return _table(title, numbers, ["Length", "Method"], names)


def structure(runs: pd.DataFrame) -> ReportTable:
    numbers = summarise(of_paper(runs, 1))
    names = [
        [f"{row.case.title()}, {row.size:,} variables", STRUCTURE_METHODS[row.method]]
        for row in numbers.itertuples()
    ]
    title = (
        "Paper 1 on several threads. PC-Stable and PEF are timed from the data to the transition "
        "graph, and search as a whole learn --no-auto."
    )
    return _table(title, numbers, ["Instance", "Method"], names)


def _table(
    title: str, numbers: pd.DataFrame, header: list[str], names: list[list[str]]
) -> ReportTable:
    """A row for each entry and machine, and a column for each number of threads."""
    counts = sorted(set(numbers.threads) - {1})
    rows = []
    named = numbers.assign(names=list(map(tuple, names)))
    for (name, machine, kind), timings in named.groupby(["names", "machine", "kind"], sort=False):
        alone, gains = timings.iloc[0], timings.set_index("threads").reindex(counts)
        time = mean_and_deviation(1e3 * alone.seconds, 1e3 * alone.seconds_margin, 1)
        cells = [
            str(Ratio(*gain))
            if kind == MEASURED and gain.notna().any()
            else number(gain.speed_up, 1)
            for _, gain in gains[["speed_up", "speed_up_low", "speed_up_high"]].iterrows()
        ]
        rows.append([*name, *(["Bound", "–"] if kind == BOUND else [machine, time]), *cells])
    machines = (f"({describe_machine(each)})" for _, each in numbers.groupby("machine", sort=False))
    return ReportTable(
        f"{title} Mean time on one thread, and the speed-up on more, with 95% intervals. A bound "
        "is not a measured speed-up: it is that of an ideal schedule of the pieces, timed in turn "
        f"on one core. The machines, this run's first: {', '.join(machines)}.",
        numbers,
        [*header, "Source", "Milliseconds", *(f"{count} threads" for count in counts)],
        rows,
    )


TABLES = {
    "structure_threads": structure,
    "decoding_speed": partial(decoding, model="season"),
    "decoding_speed_finances": partial(decoding, model="finances"),
}
