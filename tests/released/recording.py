"""Runs a part of the program, and writes its results as files."""

import json
from contextlib import chdir
from tempfile import TemporaryDirectory

import pandas as pd

import twoslice


def record(part, folder):
    """A table becomes a CSV file, a model a model file, and all else an entry of values.json."""
    with TemporaryDirectory() as scratch, chdir(scratch):
        results = dict(part())
    folder.mkdir(parents=True)
    values = {}
    for name, result in results.items():
        if isinstance(result, pd.DataFrame):
            result.to_csv(folder / f"{name}.csv", index=False)
        elif isinstance(result, twoslice.Model):
            result.save(folder / f"{name}.yaml")
        else:
            values[name] = result
    if values:
        text = json.dumps(values, indent=1, default=lambda number: number.item())  # numpy's own
        (folder / "values.json").write_text(text + "\n", "utf-8")
