"""Sequences drawn from a model."""

import numpy as np
import pandas as pd

from twoslice.compute import run_job
from twoslice.compute.draws import generator
from twoslice.compute.memory import check_memory
from twoslice.data.timeline import time_column
from twoslice.errors import InputError, check_count, warn
from twoslice.model.baseline import Timeline
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model
from twoslice.model.sampling import draw_sequences

MAX_CELLS = 500_000_000
BYTES_PER_VALUE = 24  # as drawn, in the order of the table, and in the table


def simulate(model: Model, length: int, sequences: int = 1, *, seed: int = 0) -> pd.DataFrame:
    """Draw sequences from a model.

    Args:
        model: From `load_model` or `learn`.
        length: The number of steps in each sequence.
        sequences: How many to draw.
        seed: The same seed gives the same table.

    Returns:
        A row for each step: `sequence`, `time`, the class and the model's observed variables.
        `time` counts from 0, or from the origin of the model's trends and seasons.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> twoslice.simulate(model, length=4, sequences=3).shape
        (12, 5)
    """
    check_model(model)
    check_count("length", length)
    check_count("sequences", sequences)
    check_count("seed", seed, least=0)
    cells = int(length) * int(sequences) * len(model.variables)
    if cells > MAX_CELLS:
        raise InputError(f"that would draw {cells:,} values, and the limit is {MAX_CELLS:,}")
    check_memory(f"{cells:,} values", BYTES_PER_VALUE * cells)
    network, times = compile_model(model), time_column(model.timeline or Timeline(), length)
    known, rng = model.blank(steps := np.arange(length, dtype=float)), generator(seed, "simulate")
    values = run_job(lambda: draw_sequences(network, length, sequences, rng, known))
    values = model.restore(values, steps, model.variables, rounded=True)
    if not np.isfinite(values).all():
        _, step, variable = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"the model is unstable: {model.variables[variable]!r} overflows at step {step:,}"
        )
    if not model.observed and model.variables != (model.class_variable,):
        warn("no readings are written, as the model lists none under observed")
    drawn = dict(zip(model.variables, values.reshape(length * sequences, -1).T, strict=True))
    table: dict[str, object] = {
        "sequence": np.repeat(np.arange(sequences), length),
        "time": times[np.tile(np.arange(length), sequences)],
    }
    for name in filter(None, (model.class_variable, *model.observed)):
        states = model.discrete.get(name)
        table[name] = np.array(states)[drawn[name].astype(int)] if states else drawn[name]
    return pd.DataFrame(table)
