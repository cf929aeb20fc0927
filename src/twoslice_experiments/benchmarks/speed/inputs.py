"""What the jobs are given, at any number of rows and variables."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoslice.api.learn import learn
from twoslice.api.simulate import simulate
from twoslice.compute.draws import generator
from twoslice.model.model import Model
from twoslice_experiments.benchmarks import mechanisms
from twoslice_experiments.benchmarks.em import poor_start
from twoslice_experiments.benchmarks.hmm import gaussian_hmm
from twoslice_experiments.benchmarks.monitoring import random_plant
from twoslice_experiments.benchmarks.real.occupancy import SENSORS
from twoslice_experiments.benchmarks.real.plants import PLANTS
from twoslice_experiments.benchmarks.real.series import read_task
from twoslice_experiments.benchmarks.regimes import switching_plant
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.structure.mixed import generate_mixed

TRAINING, SHORT = 1000, 50  # the rows that a job's model is learned from; those of a short sequence
EMPTY_SHARE, STATES, AHEAD = 0.05, 4, 24
MODEL_FILE, TABLE_FILE = "model.yaml", "table.csv"  # in the working folder, while a job is timed


class Given(NamedTuple):
    model: Model | None
    table: pd.DataFrame | None
    options: dict[str, Any] = {}  # noqa: RUF012 (it is never changed)

    @property
    def arguments(self) -> list[Any]:
        return [each for each in (self.model, self.table) if each is not None]


Maker = Callable[[int, int], Given]  # from rows and variables
Table = Callable[[int, int], pd.DataFrame]


def numbers(rows: int, variables: int) -> pd.DataFrame:
    model = random_plant(variables, generator(0, "speed")).model()
    return simulate(model, rows).drop(columns="sequence")


def short_runs(rows: int, variables: int) -> pd.DataFrame:
    """Each has levels of its own."""
    table, runs = numbers(rows, variables).drop(columns="time"), np.arange(rows) // SHORT
    levels = generator(0, "levels").standard_normal((rows, variables))
    return (table + levels[runs]).assign(sequence=runs)


def holed(rows: int, variables: int) -> pd.DataFrame:
    return with_empty_cells(numbers(rows, variables))


def with_empty_cells(table: pd.DataFrame) -> pd.DataFrame:
    is_empty = generator(0, "empty cells").random(table.shape) < EMPTY_SHARE
    return table.mask(is_empty & ~table.columns.isin(["sequence", "time"]))


def dated(rows: int, variables: int) -> pd.DataFrame:
    return holed(rows, variables).assign(time=pd.date_range("2020", periods=rows, freq="min"))


def words(rows: int, variables: int) -> pd.DataFrame:
    return generate_mixed("cancer", "mixed", 1, variables, rows // 10, 10).table()


def labelled(rows: int, variables: int) -> pd.DataFrame:
    return simulate(switching_plant(variables, 2, 1), rows).drop(columns="sequence")


def unlabelled(rows: int, variables: int) -> pd.DataFrame:
    return labelled(rows, variables).drop(columns="mode")


def curved(rows: int, variables: int) -> pd.DataFrame:
    """Each variable follows an earlier one, by one of six shapes."""
    rng = generator(0, "speed of curves")
    links = [(int(rng.integers(target)), target, target % 2) for target in range(1, variables)]
    terms = mechanisms.with_shapes(links, [*mechanisms.SHAPES], rng)
    values = mechanisms.simulate(terms, variables, rows, rng, "gaussian").values
    return pd.DataFrame(values).add_prefix("x")


def table_of(table: Table, **options: Any) -> Maker:
    return lambda rows, variables: Given(None, table(rows, variables), options)


@cache
def _learned(table: Table, variables: int, **options: Any) -> Model:
    return learn(table(TRAINING, variables), auto=False, threads=1, **options).model


def model_of(table: Table, new: Table | None = None, **options: Any) -> Maker:
    """A model that is learned from one table, with a table like it, or else with `new`."""
    return lambda rows, variables: Given(
        _learned(table, variables, **options), (new or table)(rows, variables)
    )


def model_alone(_: int, variables: int) -> Given:
    return Given(_learned(numbers, variables), None)


def simulation(rows: int, variables: int) -> Given:
    return model_alone(rows, variables)._replace(options={"length": rows})


def ahead(maker: Maker, rows_for_each_origin: int = 0) -> Maker:
    """For a forecast, and perhaps a backtest over the later half of the rows."""

    def given(rows: int, variables: int) -> Given:
        options = {"steps": AHEAD}
        if rows_for_each_origin:
            options |= {"backtest": rows // rows_for_each_origin, "backtest_from": rows // 2}
        return maker(rows, variables)._replace(options=options)

    return given


def hmm(rows: int, variables: int, states: int = STATES) -> Given:
    model, _ = gaussian_hmm(states, variables)
    return Given(model, simulate(model, rows)[list(model.observed)])


def poor_hmm(rows: int, variables: int, states: int = STATES) -> Given:
    true, table = hmm(rows, variables, states).arguments
    return Given(poor_start(true, generator(0, "hmm start")), table)


def season(rows: int, _: int) -> Given:
    model = paper_model("season")
    return Given(model, simulate(model, rows)[["time", *model.observed]])


def ett_training(folder: Path) -> Given:
    task = read_task("ETTh1", folder)
    return Given(None, task.table[: task.training].reset_index())


def ett_backtest(folder: Path) -> Given:
    task, model = read_task("ETTh1", folder), learn(*ett_training(folder).arguments).model
    return Given(model, task.table.reset_index(), {"steps": task.steps, "backtest": 50})


def office(folder: Path) -> Given:
    training, test = (pd.read_csv(folder / f"data{name}.txt") for name in ("training", "test2"))
    model = learn(training[[*SENSORS, "Occupancy"]], class_column="Occupancy").model
    return Given(model, test[SENSORS].reset_index(drop=True))


def chemical_plant(folder: Path) -> Given:
    (plant,) = PLANTS["tennessee-eastman"](["01"], folder)
    tables = (
        pd.DataFrame(rows).add_prefix("x") for rows in (plant.training, plant.runs[0].readings)
    )
    return Given(learn(next(tables)).model, next(tables))
