"""The default of `learn` beside `--no-auto` and PCMCI+, on public tables and a simulated panel."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

from twoslice.api.learn import learn
from twoslice_experiments.benchmarks.pcmci import ALPHA
from twoslice_experiments.benchmarks.real.cases import READERS, read_case
from twoslice_experiments.benchmarks.real.ours import describe_choices
from twoslice_experiments.benchmarks.real.peers import time_limit
from twoslice_experiments.benchmarks.real.plants import PLANTS
from twoslice_experiments.benchmarks.real.regimes import RECORDINGS
from twoslice_experiments.benchmarks.real.series import read_task
from twoslice_experiments.benchmarks.speed.measuring import Rows, in_turns
from twoslice_experiments.benchmarks.speed.peers import readings
from twoslice_experiments.benchmarks.violations import Violation, generate_with
from twoslice_experiments.config import Benchmarks
from twoslice_experiments.timing import timed

PATIENCE, GRACE = 1.5, 1  # PCMCI+ is stopped at so many times our seconds, and so many more
MEMORY = 0.8  # of the panel's noise
PANEL = Violation("Panel", 4, 2, noise=lambda noise, _: lfilter([1], [1, -MEMORY], noise, axis=0))


def panel(settings: Benchmarks) -> Rows:
    runs, steps, variables = settings.speed.panel
    values, _ = generate_with(PANEL, 0, variables, runs * steps)
    table = pd.DataFrame(values).add_prefix("x").assign(sequence=np.arange(runs).repeat(steps))
    yield {"folder": "simulated", "job": "panel"} | _trial(table)


def folder(name: str, settings: Benchmarks, data: Path) -> Rows:
    """`name` is a folder, or a folder and one of its files."""
    name, *files = name.split(".")
    for file, table in _tables(name, files or settings.public_cases[name], data / name):
        yield {"folder": name, "job": file} | _trial(table)


def _tables(data: str, names: list[str], folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """The training rows, where there is a split."""
    if data in PLANTS:
        plants = [*PLANTS[data](names, folder)]
        names = ["d00"] if data == "tennessee-eastman" else names  # all faults share that run
        yield from zip(
            names, (pd.DataFrame(each.training).add_prefix("x") for each in plants), strict=True
        )
        return
    for name in names:
        if data in READERS:
            runs = read_case(data, name, folder).runs
            yield (
                name,
                pd.concat(
                    [run.assign(sequence=n) for n, run in enumerate(runs)], ignore_index=True
                ),
            )
        elif data in ("forecasting", "fred-md"):
            task = read_task(name, folder)
            yield name, task.table[: task.training].rename_axis("time").reset_index()
        elif data == "occupancy":
            yield name, pd.read_csv(folder / "datatraining.txt").reset_index(drop=True)
        else:
            yield name, RECORDINGS[data](name, folder).table


def _trial(table: pd.DataFrame) -> dict[str, Any]:
    plain, default = in_turns(
        1, *(partial(learn, table, auto=auto, threads=1) for auto in (False, None))
    )
    lags, limit = default.result.options["lags"], PATIENCE * default.seconds + GRACE
    peer = _pcmci_plus(table, lags if isinstance(lags, list) else [*range(1, lags + 1)])
    try:
        with time_limit(limit):
            seconds, status = timed(peer)[1], "ok"
    except TimeoutError:
        seconds, status = limit, "over"
    return {
        "rows": len(table),
        "variables": len(default.result.model.observed),
        "seconds": default.seconds,
        "plain_seconds": plain.seconds,
        "other_seconds": seconds,
        "status": status,
        "chosen": describe_choices(default.result),
    }


def _pcmci_plus(table: pd.DataFrame, lags: list[int]) -> partial[Any]:
    """It tests only these lags. Empty cells are filled for it, and constant columns left out."""
    values = readings(table)
    values = values[:, np.ptp(values, axis=0) > 0]
    runs = table.groupby(table.get("sequence", np.zeros(len(table)))).indices.values()
    frame = DataFrame({n: values[rows] for n, rows in enumerate(runs)}, analysis_mode="multiple")
    nodes = range(values.shape[1])
    links = {
        target: {
            (source, -lag): "-?>" if lag else "o?o"
            for source, lag in product(nodes, [0, *lags])
            if lag or source != target
        }
        for target in nodes
    }
    options = {"link_assumptions": links, "tau_max": max(lags, default=0), "pc_alpha": ALPHA}
    return partial(PCMCI(frame, ParCorr()).run_pcmciplus, **options)
