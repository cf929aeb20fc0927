"""Following one sequence, all at once or a step at a time."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, stop_flag
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.posterior import IMPOSSIBLE, Mixture, UndecodableError, before_first_step
from twoslice.model.network import Network, edges_of, is_noiseless, lenient, parent_offsets
from twoslice.monitoring.charts import Charts, Norms, chart, new_charts
from twoslice.monitoring.residuals import Standardised, standardise
from twoslice.monitoring.walks import Walks, hold, new_walks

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

    @property
    def scores(self) -> Floats:
        """Readings can be impossible together, though none is alone."""
        return np.where(self.log_likelihoods > -np.inf, self.blame.max(axis=1), np.inf)


def new_watch(
    budget: BeamBudget,
    repeats: Floats,
    unscored: Bools | bool = False,
    hidden: Bools | bool = False,
) -> Watch:
    """For a sequence's start. `repeats` is each variable's longest run in normal running."""
    network, size = budget.network, len(budget.network.states)
    # The initial slice, and a parent before it, say little of a record that starts midway.
    edges, first_step, continuous = edges_of(network), np.ones(size, np.int64), network.states == 0
    np.maximum.at(first_step, edges.children, edges.lags)
    first_step = np.where(unscored, np.iinfo(np.int64).max, first_step)
    repeats = np.where(continuous & ~(is_noiseless(network)[1] | unscored), repeats, np.inf)
    norms = Norms(first_step, continuous, repeats)
    walks = new_walks(network, continuous & hidden)
    return Watch(budget, norms, new_charts(size), walks, np.empty((0, size)))


def new_watched(steps: int, size: int) -> Watched:
    return Watched(np.empty(steps), np.empty((steps, size)), np.empty((steps, size)))


def follow(watch: Watch, readings: Floats, values: Floats, watched: Watched) -> Watch:
    """Take in the next steps, with NaN where hidden, and fill `watched`. `watch` is unchanged.

    The filter takes the network's values. The readings show whether a sensor repeats itself.
    """
    budget = watch.budget.watching_precision()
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
        unread = np.isnan(charts.last if step else readings[0])
        _skip_first_readings(budget.network, unread, readings[rows], found.charted)
        if len(walks.readings):
            hold(walks, found.charted)
        watched.blame[rows] = chart(watch.norms, charts, step, readings[rows], found.charted)
        step += len(found.residuals)
    recent = evidence[-budget.network.depth :].copy()
    return Watch(budget, watch.norms, charts, walks, recent, mixture)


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
