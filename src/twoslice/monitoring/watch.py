"""Following one sequence, all at once or a step at a time."""

import sys
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, stop_flag
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.posterior import IMPOSSIBLE, Mixture, UndecodableError, before_first_step
from twoslice.model.model import Model
from twoslice.model.network import (
    Network,
    bends_unseen,
    edges_of,
    has_curves,
    is_noiseless,
    lenient,
    parent_offsets,
)
from twoslice.model.normal import Normal
from twoslice.monitoring.charts import LAST, Charts, Norms, chart, new_charts
from twoslice.monitoring.residuals import Standardised, standardise
from twoslice.monitoring.walks import Walks, hold, new_walks

UNSEEN = 0.5  # the weight of a residual whose curve has an empty parent, as its tails are heavy
SPAN_CELLS = 2**16  # of the steps taken at once, so that their residuals stay in the cache


class Watch(NamedTuple):
    """All that the next step needs to know of the past."""

    budget: BeamBudget
    norms: Norms
    charts: Charts
    walks: Walks
    recent: Floats  # the evidence of as many steps as the longest lag, or else of all
    filtered: Mixture | None = None


class Watched(NamedTuple):
    """By step."""

    log_likelihoods: Floats
    residuals: Floats  # (steps, variables)
    blame: Floats  # (steps, variables)
    scores: Floats  # NaN if nothing is scored
    adapted: Bools  # (steps, variables): where a change is taken as normal


def new_watch(
    model: Model, budget: BeamBudget, normal: Normal, limit: float = 0.0, adapts: bool = False
) -> Watch:
    """For a sequence's start. With no `limit` it is for finding one, and no run is too long."""
    network, names = budget.network, model.variables
    listed = (normal.weights, 1.0), (normal.repeats, 0.0), (normal.silences, 0.0)
    weights, *runs = (np.array([d.get(v, usual) for v in names], float) for d, usual in listed)
    # The initial slice, and a parent before it, say little of a record that starts midway.
    edges, continuous = edges_of(network), network.states == 0
    first_step, is_read = np.where(weights, 1, sys.maxsize), np.isin(names, model.observed or names)
    np.maximum.at(first_step, edges.children, edges.lags)
    may_freeze = continuous & ~is_noiseless(network)[1] & (weights > 0)
    is_watched = np.array([may_freeze, is_read & (np.arange(len(names)) != network.target)])
    usual = np.where(is_watched & (limit > 0), runs, np.inf)
    constants, breadth = np.isin(names, normal.constants), np.array(normal.breadth, float)
    norms = Norms(first_step, continuous, constants, weights, usual, breadth, limit, adapts)
    walks = new_walks(network, continuous & ~is_read)
    return Watch(budget, norms, new_charts(len(names)), walks, np.empty((0, len(names))))


def new_watched(steps: int, size: int) -> Watched:
    residuals, blame = np.empty((steps, size)), np.empty((steps, size))
    return Watched(np.empty(steps), residuals, blame, np.empty(steps), np.zeros(blame.shape, bool))


def follow(watch: Watch, readings: Floats, values: Floats, watched: Watched) -> Watch:
    """Take in the next steps, with NaN where hidden, and fill `watched`. `watch` is unchanged.

    The filter takes the network's values. The readings show whether a sensor repeats itself.
    """
    budget, norms = watch.budget.watching_precision(), watch.norms
    step = past = len(watch.recent)
    evidence = np.vstack([watch.recent, values]) if past else values
    charts = Charts(*(part.copy() for part in watch.charts))
    walks = watch.walks._replace(moves=watch.walks.moves.copy())
    mixture = watch.filtered or before_first_step()
    length = 1 + SPAN_CELLS // evidence.shape[1]
    while step < len(evidence):
        span = slice(step, min(step + length, len(evidence)))
        mixture, found = standardise(budget, budget.network, evidence, span, mixture, stop_flag())
        if not len(found.residuals):
            mixture, found = _past_the_impossible(budget, evidence, step, mixture)
        rows = slice(step - past, step - past + len(found.residuals))
        watched.log_likelihoods[rows] = found.log_likelihoods
        watched.residuals[rows] = found.residuals
        cells, adapted = readings[rows], watched.adapted[rows]
        if (unread := np.isnan(charts.record[LAST] if step else readings[0])).any():
            _skip_first_readings(budget.network, unread, cells, found.charted)
        if has_curves(budget.network):
            unseen = bends_unseen(budget.network, evidence[: step + len(cells)], step)
            found.charted[:] *= np.where(unseen, UNSEEN, 1)[:, None]
        if len(walks.readings):
            hold(walks, norms.limit, norms.adapts, found.charted, adapted)
        watched.blame[rows], scores = chart(norms, charts, step, cells, found.charted, adapted)
        # Readings can be impossible together, though none is alone.
        watched.scores[rows] = np.where(found.log_likelihoods > -np.inf, scores, np.inf)
        step += len(found.residuals)
    recent = evidence[-budget.network.depth :].copy()
    return Watch(budget, norms, charts, walks, recent, mixture)


def _skip_first_readings(
    network: Network, unread: Bools, readings: Floats, charted: Floats
) -> None:
    """A variable that follows its own past is placed only by the initial slice until it is read."""
    for variable in np.flatnonzero(unread)[~np.isnan(readings[:, unread]).all(axis=0)]:
        parents = parent_offsets(network, 1, variable) % readings.shape[1]
        if not network.states[variable] and variable in parents:
            charted[np.isnan(readings[:, variable]).argmin(), :, variable] = np.nan


def _past_the_impossible(
    budget: BeamBudget, evidence: Floats, step: int, prior: Mixture
) -> tuple[Mixture, Standardised]:
    """Take the readings as they are, so that the next step is judged by them."""
    forgiving = budget._replace(network=lenient(budget.network, evidence[step]))
    span = slice(step, step + 1)
    mixture, found = standardise(forgiving, budget.network, evidence, span, prior, stop_flag())
    if not len(found.residuals):
        raise UndecodableError(IMPOSSIBLE)
    found.log_likelihoods[:] = -np.inf
    return mixture, found
