"""The bands of responses, and their sizes on scales that bend, where the starting point matters."""

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice.errors import InputError, listing, option
from twoslice.forecasting.origins import choose_spans, origins_after
from twoslice.forecasting.predictor import Predictor
from twoslice.forecasting.weight_draws import draw_weights, path_doubt
from twoslice.inference.evidence import Evidence
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.posterior import UndecodableError
from twoslice.model.model import Model
from twoslice.model.network import compile_model

SMALL = 1e-4  # a rise, of the span between a scale's knots
COVERAGE, DRAWS = 0.95, 500


@np.errstate(over="ignore", invalid="ignore")  # the caller reports an unstable model
def with_bands(model: Model, responses: Floats, source: str, data: Evidence | None) -> Floats:
    """Shape (3, steps, continuous variables): the effects, and their lower and upper limits."""
    first = len(model.discrete)
    path = np.pad(responses, [(1, 0), (first, 0)])  # from rest
    free = np.ones(path[1:].shape, bool)
    free[0, model.variables.index(source)] = False
    drawn = draw_weights(model, DRAWS if model.doubt else 1)
    limits = responses + path_doubt(drawn, path, free, COVERAGE, is_response=True)[..., first:]
    return _in_table_units(model, np.array([responses, *limits]), source, data)


def _in_table_units(model: Model, responses: Floats, source: str, data: Evidence | None) -> Floats:
    """The difference between the means of two forecasts, whose plans set the source a unit apart.

    Where a unit would leave the scale, as for a share of 1, it is the rate of a small rise.
    """
    names, first, steps = model.continuous, len(model.discrete), responses.shape[1]
    if not (scales := {column: each for column, each in model.scales_of(names) if each.bends}):
        return responses
    start, times = np.full((1, len(model.variables)), np.nan), np.zeros(1 + steps)
    start[0, first + np.array([*scales])] = [scale.median for scale in scales.values()]
    values = model.encode(start, times[:1])
    if data:
        if len(data.spans) > 1:
            raise InputError(f"{data.source}: effects takes one sequence, not {len(data.spans):,}")
        latest = pd.DataFrame(np.vstack([start, data.readings])).ffill().to_numpy()[-1:]
        start, values, times = latest, data.by_step(0), data.times[-1] + np.arange(1 + steps)
    if unknown := [names[column] for column in scales if np.isnan(start[0, first + column])]:
        raise InputError(f"the model has no median of {listing(unknown)}; give {option('data')}")

    shocked, settings = names.index(source), np.full((steps, start.size), np.nan)
    settings[0, first + shocked] = model.encode(start, times[1:2])[0, first + shocked]
    centres, deviations = _moments_on_scales(model, values, settings, times[1:])
    rise = shock = 1.0
    if scale := scales.get(shocked):
        reading = start[0, first + shocked]
        rise = 1.0 if reading + 1 <= scale.knots[1] else SMALL * np.ptp(scale.knots)
        shock = np.ptp(scale.apply(reading + np.array([0, rise])))
    effects = responses * shock
    for column, scale in scales.items():
        centre = centres[:, column] if data else scale.apply(start[0, first + column])
        means = centre + np.pad(effects[..., column], [(1, 0), (0, 0)])
        before, *after = scale.moments(np.ones(1), means[..., None], deviations[:, [column]])[0]
        effects[..., column] = after - before
    effects[:, 0, shocked] = rise
    return effects / rise


def _moments_on_scales(
    model: Model, values: Floats, settings: Floats, times: Floats
) -> tuple[Floats, Floats]:
    budget = make_budget(compile_model(model))
    try:
        (origin,) = origins_after(budget, values, choose_spans(budget, values, [len(values)]))
    except UndecodableError as error:
        raise InputError(f"no response can start from there: {error}") from None
    predictor = Predictor(model.with_units({}, {}), budget, 0.5, ends=1, trials=0)
    found = predictor.predict(origin, settings, times, generator(0, "effects"), is_trial=False)
    return found.mean, found.sd
