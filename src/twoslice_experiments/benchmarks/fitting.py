"""What `learn --no-auto` finds with a class, and with empty cells."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from twoslice.api.decode import decode
from twoslice.api.learn import learn
from twoslice.compute.draws import generator
from twoslice.errors import ResultWarning
from twoslice_experiments.config import Scaling
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, plain, run_learner

ROWS, DECODED, STAY = 5000, 1000, 0.95
FLIPPED = 20  # one sensor in so many
EMPTY_SHARE = 0.1


def run(case: str, settings: Scaling) -> pd.DataFrame:
    measure = {"class": _with_class, "empty": _with_empty_cells}[case]
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return pd.DataFrame([{"case": case, **measure(settings.threads_at)}])


def flipping_sensors(sensors: int, rows: int) -> tuple[pd.DataFrame, set[str]]:
    """Each sensor follows an earlier one and its own past. The class flips some of the links."""
    rng = generator(sensors, "flipping")
    classes = np.cumsum(rng.random(rows) > STAY) % 2
    values, flipped = rng.standard_normal((rows, sensors)), np.arange(1, sensors, FLIPPED)
    for sensor in range(1, sensors):
        sign = 1 - 2 * classes if sensor in flipped else 1
        driven = values[:, sensor] + 0.6 * sign * values[:, rng.integers(sensor)]
        values[:, sensor] = lfilter([1], [1, -0.4], driven)
    table = pd.DataFrame(values).add_prefix("x")
    return pd.concat([table, pd.Series(classes, name="state")], axis=1), set(table.columns[flipped])


def _with_class(sensors: int) -> dict[str, Any]:
    table, flipped = flipping_sensors(sensors, ROWS + DECODED)
    learned = learn(table.head(ROWS), class_column="state", auto=False, threads=1)
    decoded = decode(learned.model, table.tail(DECODED), threads=1)
    found = set(learned.edges.query("graph == 'transition' and source == 'state'").target)
    return {
        "variables": sensors,
        "accuracy": decoded.accuracy,
        "flipped": len(flipped),
        "flipped_found": len(found & flipped),
        "others_found": len(found - flipped),
    }


def _with_empty_cells(variables: int) -> dict[str, Any]:
    instance = generate("child", 0, variables, *PAPER_SAMPLE)
    full = run_learner(plain, instance)
    instance.values[generator(0, "empty").random(instance.values.shape) < EMPTY_SHARE] = np.nan
    holed = run_learner(plain, instance)
    return {
        "variables": variables,
        "f1_adjacent": holed["f1_adjacent"],
        "plain_f1_adjacent": full["f1_adjacent"],
    }
