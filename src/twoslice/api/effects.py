"""How every variable responds to a change in one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twoslice.compute import Floats, one_blas_thread, run_job
from twoslice.errors import InputError, check_count, nearest, option, warn
from twoslice.forecasting.effects import mean_responses
from twoslice.model.model import Model, check_model, links_within_step, warn_of_directions
from twoslice.model.network import compile_model

MOST_STEPS = 100_000
MOST_CELLS = 20_000_000  # steps ahead × variables, over all sequences and origins


def effects(model: Model, source: str, steps: int) -> pd.DataFrame:
    """Find the response to raising one variable by one unit at one step.

    Args:
        model: From `load_model` or `learn`.
        source: A continuous variable. After that step it follows its parents again.
        steps: How many steps ahead to follow the response.

    Returns:
        A row for each continuous variable and step: `target`, `ahead` (0 to `steps`) and `effect`.
        Where weights depend on discrete variables, it is the mean over their usual states.

    Example:
        >>> import twoslice
        >>> model = twoslice.learn("examples/macrodata.csv").model
        >>> found = twoslice.effects(model, "inflation", steps=4)
        >>> found.query("target == 'inflation' and ahead == 0").effect.item()
        1.0
    """
    check_model(model)
    check_count("steps", steps, least=0)
    check_horizon(model, steps, 1)
    if source not in model.variables:
        hint = nearest(source, model.continuous)
        raise InputError(f"{option('source', source)}: the model has no such variable; {hint}")
    if source in model.discrete:
        raise InputError(
            f"{option('source', source)} is discrete, so it has no unit to be raised by; "
            f"compare forecasts that set it with {option('plan')}"
        )
    network, variable = compile_model(model), model.variables.index(source)
    with one_blas_thread():
        responses, samples = run_job(lambda: mean_responses(network, variable, steps + 1))
    check_stable(responses, model.continuous, first=0)
    if samples:
        warn(
            "the model has too many discrete variables for exact effects, so each is a mean over "
            f"{samples:,} sampled paths of them"
        )
    warn_of_directions(links_within_step(model), "the response to", [source])
    targets = np.repeat(model.continuous, steps + 1)
    ahead = np.tile(np.arange(steps + 1), len(model.continuous))
    return pd.DataFrame({"target": targets, "ahead": ahead, "effect": responses.T.ravel()})


def check_horizon(model: Model, steps: int, forecasts: int) -> None:
    if steps > MOST_STEPS:
        raise InputError(f"{option('steps')} must be at most {MOST_STEPS:,}, not {steps:,}")
    if (cells := int(steps) * int(forecasts) * len(model.variables)) > MOST_CELLS:
        fewer = f", or use fewer sequences or a lower {option('backtest')}" * (forecasts > 1)
        raise InputError(
            f"that would predict {cells:,} values, and the limit is {MOST_CELLS:,}; "
            f"lower {option('steps')}{fewer}"
        )


def check_stable(values: Floats, names: Sequence[str], first: int) -> None:
    """`values` has a row for each step ahead, from `first` on."""
    if not np.isfinite(values).all():
        step, variable = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"the model is unstable: {names[variable]!r} overflows {step + first:,} steps ahead; "
            f"lower {option('steps')}"
        )
