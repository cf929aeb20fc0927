"""One table, in which rain drives the river a step later, and ways to save and compare it."""

from pathlib import Path

import numpy as np
import pandas as pd
from support.helpers import sequences_of

from twoslice.data.values import numbers

CASES = Path(__file__).parent / "cases"
NAMES = ["rain", "river", "other"]
RIVER = pd.read_csv(CASES / "weekdays.csv")[NAMES]
ROWS = np.arange(len(RIVER))
DAYS = pd.date_range("2023-01-02", periods=len(RIVER))
HOURS = pd.date_range("2024-01-01 21:00", periods=len(RIVER), freq="h")
MONTHS = pd.date_range("1990-01-01", periods=len(RIVER), freq="MS")
RUNS = {f"run{i}": RIVER.iloc[100 * i : 100 * i + 100].reset_index(drop=True) for i in range(3)}
FORMATS = ["frame", "t.csv", "t.parquet", "t.xlsx"]


def saved(frame, name="t.csv", **options):
    if name == "frame":
        return frame
    writers = {".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    writers.get(Path(name).suffix, frame.to_csv)(Path(name).absolute(), **options)
    return name


def backwards(frame):
    return frame[::-1].reset_index(drop=True)


def assert_is_the_river(data, starts=(0,), **options):
    sequences = sequences_of(data, **options)
    assert list(sequences.table.frame) == NAMES
    np.testing.assert_array_equal(numbers(sequences.table, NAMES, ""), RIVER)
    assert sequences.starts.tolist() == [*starts, len(RIVER)]
    assert not sequences.skipped.any()
    return sequences
