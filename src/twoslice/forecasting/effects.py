"""Responses and their bands. With curves, or scales that bend, the starting point matters."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice.errors import InputError, listing, option
from twoslice.forecasting.origins import choose_spans, origins_after
from twoslice.forecasting.predictor import Prediction, Predictor, mean_responses
from twoslice.forecasting.weight_draws import draw_weights, path_doubt
from twoslice.inference.evidence import Evidence
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.posterior import UndecodableError
from twoslice.model.model import Model
from twoslice.model.network import compile_model
from twoslice.model.scales import Scale

SMALL = 1e-4  # a rise, of the span between a scale's knots
LOCAL_SLOPE = 3  # the doubt about a curve's slope at one place, over that about its heights
COVERAGE, DRAWS = 0.95, 500


@np.errstate(over="ignore", invalid="ignore")  # the caller reports an unstable model
def find_effects(
    model: Model, source: str, steps: int, data: Evidence | None
) -> tuple[Floats, int]:
    """The effects and their limits, as (3, steps, continuous variables); and any sampled states."""
    if data and len(data.spans) > 1 and (model.curved or _bending_scales(model)):
        raise InputError(f"{data.source}: effects takes one sequence, not {len(data.spans):,}")
    if model.curved:
        return _along_curves(model, source, steps, data), 0
    responses, samples = mean_responses(compile_model(model), model.variables.index(source), steps)
    banded = responses + _bands(model, responses, source)
    return _in_table_units(model, banded, source, data), samples


def _bands(model: Model, responses: Floats, source: str) -> Floats:
    """What the effect and its two limits add to the responses."""
    first = len(model.discrete)
    path = np.pad(responses, [(1, 0), (first, 0)])  # from rest
    free = np.ones(path[1:].shape, bool)
    free[0, model.variables.index(source)] = False
    drawn = draw_weights(model, DRAWS if model.doubt else 1, LOCAL_SLOPE)
    limits = path_doubt(drawn, path, free, COVERAGE, is_response=True)[..., first:]
    return np.pad(limits, [(1, 0), (0, 0), (0, 0)])


def _bending_scales(model: Model) -> dict[int, Scale]:
    return {column: each for column, each in model.scales_of(model.continuous) if each.bends}


def _rise(scale: Scale | None, reading: float) -> float:
    """A unit, unless that would leave the scale, as for a share of 1."""
    return SMALL * np.ptp(scale.knots) if scale and reading + 1 > scale.knots[1] else 1.0


def _along_curves(model: Model, source: str, steps: int, data: Evidence | None) -> Floats:
    """The difference between two forecasts that share their draws, and set the source apart."""
    names, variable = model.continuous, model.variables.index(source)
    times, shocked = np.arange(1 + steps, dtype=float), names.index(source)
    times += data.times[-1] if data else 0
    ahead = _forecaster(model, data.by_step(0) if data else model.blank(times[:1]), times[1:])

    def planned(reading: float) -> Prediction:
        plan = np.full((steps, len(model.variables)), np.nan)
        plan[0, variable] = reading
        return ahead(model.encode(plan, times[1:]))

    known = pd.Series(data.readings[:, variable] if data else []).dropna()
    reading = (
        known.iloc[-1]
        if len(known)
        else model.restore(planned(np.nan).median, times[1:], names)[0, shocked]
    )
    rise = _rise(_bending_scales(model).get(shocked), reading)
    before, after = planned(reading), planned(reading + rise)
    # The draws follow the lines, which may explode where curves do not.
    moves = after.median - before.median
    widest = np.maximum(abs(moves), after.upper - after.lower) * (abs(moves[0, shocked]) + 1)
    shifts = np.nan_to_num(_bands(model, moves, source)).clip(-widest, widest)
    limits = model.restore(after.median + shifts, times[1:], names)
    effects = (after.mean - before.mean + limits - limits[0]) / rise
    effects[:, 0, shocked] = 1
    return effects


def _in_table_units(model: Model, responses: Floats, source: str, data: Evidence | None) -> Floats:
    """The difference of the means of two forecasts, whose plans set the source a unit apart."""
    names, first, steps = model.continuous, len(model.discrete), responses.shape[1]
    if not (scales := _bending_scales(model)):
        return responses
    start, times = np.full((1, len(model.variables)), np.nan), np.zeros(1 + steps)
    start[0, first + np.array([*scales])] = [scale.median for scale in scales.values()]
    values = model.encode(start, times[:1])
    if data:
        latest = pd.DataFrame(np.vstack([start, data.readings])).ffill().to_numpy()[-1:]
        start, values, times = latest, data.by_step(0), data.times[-1] + np.arange(1 + steps)
    if unknown := [names[column] for column in scales if np.isnan(start[0, first + column])]:
        raise InputError(f"the model has no median of {listing(unknown)}; give {option('data')}")

    shocked, settings = names.index(source), np.full((steps, start.size), np.nan)
    settings[0, first + shocked] = model.encode(start, times[1:2])[0, first + shocked]
    centres, deviations, *_ = _forecaster(model.with_units({}, {}), values, times[1:])(settings)
    rise = shock = 1.0
    if scale := scales.get(shocked):
        reading = start[0, first + shocked]
        rise = _rise(scale, reading)
        shock = np.ptp(scale.apply(reading + np.array([0, rise])))
    effects = responses * shock
    for column, scale in scales.items():
        centre = centres[:, column] if data else scale.apply(start[0, first + column])
        means = centre + np.pad(effects[..., column], [(1, 0), (0, 0)])
        before, *after = scale.moments(np.ones(1), means[..., None], deviations[:, [column]])[0]
        effects[..., column] = after - before
    effects[:, 0, shocked] = rise
    return effects / rise


def _forecaster(model: Model, values: Floats, times: Floats) -> Callable[[Floats], Prediction]:
    budget = make_budget(compile_model(model))
    try:
        (origin,) = origins_after(budget, values, choose_spans(budget, values, [len(values)]), {})
    except UndecodableError as error:
        raise InputError(f"no response can start from there: {error}") from None
    predict = Predictor(model, budget, 0.5, ends=1, trials=0).predict
    return lambda settings: predict(origin, settings, times, generator(0, "effects"), False)
