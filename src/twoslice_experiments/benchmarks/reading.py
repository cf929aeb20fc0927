"""From a CSV file to an array of numbers, beside `pandas.read_csv`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice.data.sequences import read_sequences
from twoslice.data.values import numbers
from twoslice_experiments.config import Reading

EMPTY_SHARE = 0.05
DIALECTS = {"commas": {"sep": ";", "decimal": ","}, "whole": {"sep": "\t"}}


def run(case: str, settings: Reading) -> pd.DataFrame:
    """The two take turns, so that a busy machine slows both alike."""
    table, dialect = _table(case, settings), DIALECTS.get(case, {})
    dates = ["time"] * ("time" in table)
    with TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "table.csv"), index=False, na_rep="#N/A", **dialect)
        np.testing.assert_array_equal(_read(file), table.drop(columns=dates))
        rows = []
        for _ in range(settings.repetitions):
            start = _clocks()
            _read(file)
            middle = _clocks()
            pd.read_csv(file, parse_dates=dates or None, **dialect)
            rows.append([*middle - start, *_clocks() - middle])
    columns = ["seconds", "processor_seconds", "pandas_seconds", "pandas_processor_seconds"]
    return pd.DataFrame(rows, columns=columns).assign(case=case)


def _table(case: str, settings: Reading) -> pd.DataFrame:
    rng = generator(0, "reading")
    table = pd.DataFrame(rng.normal(size=(settings.rows, settings.columns))).add_prefix("v")
    table = table if case == "precise" else table.round(1 if case == "coarse" else 4)
    table = (1000 * table.abs()).astype(int) if case == "whole" else table
    if case == "dated":
        table = table.mask(rng.random(table.shape) < EMPTY_SHARE)
        table.insert(0, "time", pd.date_range("2020-01-01", periods=len(table), freq="min"))
    return table


def _read(file: Path) -> Floats:
    table = read_sequences(file).table
    return numbers(table, table.frame.columns.tolist(), "")


def _clocks() -> Floats:
    return np.array([perf_counter(), process_time()])
