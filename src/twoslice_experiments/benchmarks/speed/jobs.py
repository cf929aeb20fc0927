"""The list of jobs. The config says which of them run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from twoslice import (
    OnlineDecoder,
    OnlineMonitor,
    decode,
    fit,
    forecast,
    learn,
    load_model,
    monitor,
    simulate,
)
from twoslice.data import values
from twoslice.data.sequences import read_sequences
from twoslice.model.model import Model
from twoslice_experiments.benchmarks.speed import inputs, peers
from twoslice_experiments.benchmarks.speed.inputs import (
    MODEL_FILE,
    TABLE_FILE,
    ahead,
    curved,
    dated,
    holed,
    labelled,
    model_of,
    numbers,
    short_runs,
    table_of,
    unlabelled,
    words,
)

# The powers of the rows and of the variables that the work grows by. 0: that size does not apply.
LINEAR, PAIRS, ROWS_ONLY, VARIABLES_ONLY = (1, 1), (1, 2), (1, 0), (0, 1)


class SpeedJob(NamedTuple):
    function: Callable[..., Any]
    given: Callable[..., inputs.Given]  # from rows and variables, or from a folder of public data
    rival: peers.Rival
    size: str = "large"  # the key of its large input in the config
    powers: tuple[int, int] = LINEAR


def decode_online(model: Model, table: pd.DataFrame) -> None:
    _feed(OnlineDecoder(model).step, table)


def monitor_online(model: Model, table: pd.DataFrame) -> None:
    _feed(OnlineMonitor(model).step, table)


def _feed(step: Callable[[dict[str, Any]], object], table: pd.DataFrame) -> None:
    """No row is kept, so the memory is the job's own."""
    names = table.columns.tolist()
    for row in table.itertuples(index=False, name=None):
        step(dict(zip(names, row, strict=True)))


def save(model: Model) -> None:
    model.save(Path("saved.yaml"))


def load(_: Model) -> Model:
    return load_model(MODEL_FILE)


def read(_: pd.DataFrame) -> object:
    table = read_sequences(TABLE_FILE).table
    return values.numbers(table, table.frame.columns.tolist(), "")


def _learning(table: inputs.Table, **options: Any) -> SpeedJob:
    return SpeedJob(learn, table_of(table, **options), peers.CORRELATIONS, "costly", PAIRS)


PLAIN, WITH_CLASS = model_of(numbers), model_of(labelled, unlabelled, class_column="mode")
WITH_CURVES, WITH_HOLES = model_of(curved, curves=True), model_of(numbers, holed)
JOBS = {
    "learn": _learning(numbers),
    "learn-words": _learning(words),
    "learn-class": _learning(labelled, class_column="mode"),
    "learn-regimes": _learning(unlabelled, regimes=2),
    "learn-curves": _learning(curved),
    "learn-empty": _learning(holed),
    "fit": SpeedJob(fit, inputs.poor_hmm, peers.HMM_FITTING, "costly"),
    "decode": SpeedJob(decode, inputs.hmm, peers.HMM_DECODING),
    "decode-class": SpeedJob(decode, WITH_CLASS, peers.CHART),
    "decode-empty": SpeedJob(decode, WITH_HOLES, peers.CHART, "costly"),
    "decode-season": SpeedJob(decode, inputs.season, peers.CHART, powers=ROWS_ONLY),
    "decode-online": SpeedJob(decode_online, inputs.hmm, peers.CHART_BY_ROW, "costly"),
    "forecast": SpeedJob(forecast, ahead(PLAIN), peers.AUTOREGRESSION),
    "forecast-class": SpeedJob(forecast, ahead(WITH_CLASS), peers.AUTOREGRESSION),
    "forecast-runs": SpeedJob(
        forecast, ahead(model_of(short_runs, levels=True)), peers.AUTOREGRESSION, "costly"
    ),
    "forecast-backtest": SpeedJob(forecast, ahead(PLAIN, 10), peers.AUTOREGRESSION, "costly"),
    "forecast-curves": SpeedJob(forecast, ahead(WITH_CURVES), peers.SAMPLES, "costly"),
    "monitor": SpeedJob(monitor, PLAIN, peers.CHART),
    "monitor-empty": SpeedJob(monitor, WITH_HOLES, peers.CHART, "costly"),
    "monitor-online": SpeedJob(monitor_online, PLAIN, peers.CHART_BY_ROW, "costly"),
    "simulate": SpeedJob(simulate, inputs.simulation, peers.DRAWS),
    "save": SpeedJob(save, inputs.model_alone, peers.WRITING_JSON, powers=VARIABLES_ONLY),
    "load": SpeedJob(load, inputs.model_alone, peers.READING_JSON, powers=VARIABLES_ONLY),
    "read": SpeedJob(read, table_of(numbers), peers.READING_CSV),
    "read-dates": SpeedJob(read, table_of(dated), peers.READING_CSV),
    # A job on public data is named after its folder and its file, and has one size.
    "forecasting.ETTh1.learn": SpeedJob(learn, inputs.ett_training, peers.CORRELATIONS),
    "forecasting.ETTh1.forecast": SpeedJob(forecast, inputs.ett_backtest, peers.AUTOREGRESSION),
    "occupancy.office.decode": SpeedJob(decode, inputs.office, peers.CHART),
    "tennessee-eastman.01.monitor": SpeedJob(monitor, inputs.chemical_plant, peers.CHART),
}
