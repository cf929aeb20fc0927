"""Fitting a model's parameters: a run of EM from its own, and one from each random start."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, one_blas_thread, progress_bar
from twoslice.compute.draws import generator
from twoslice.inference.mixture.budget import BeamBudget, make_budget
from twoslice.inference.posterior import CHILD, IMPOSSIBLE, ONE, Expectations, UndecodableError
from twoslice.learning.em.fixing import Coordinates
from twoslice.learning.em.loop import EmRun, Step, run_em
from twoslice.learning.em.steps import Passes, maximise
from twoslice.model.conditional import Parameters
from twoslice.model.network import Network, is_line, reparameterised, row_owners

MOST_ITERATIONS = 500
# Nats a step, within bounds. A gain of the greater is a tenth of a standard error in a parameter.
TOLERANCE, TOLERANCE_BOUNDS = 1e-7, (1e-5, 5e-3)
MERGING_TOLERANCE = 2e-5  # nats a step: merging makes the likelihood rough
# Where beam merges, EM runs at a low effort, and only the best run ends at the usual one.
LOW_EFFORT, LAST_ITERATIONS = 0.05, 3
LIFTS = (1e-1, 1e-3)  # shares of a variable's variance, to which a stalled run lifts a tiny one
MOST_LIFTED = 8  # variables


class FittedParameters(NamedTuple):
    parameters: Parameters
    spreads: Floats = np.empty(0)  # each variable's deviation
    wanted_variances: Floats = np.empty(0)  # as in `Maximum`
    counts: Floats = np.empty(0)  # as in `Expectations`
    lost_precision: bool = False


@one_blas_thread()
def fit_parameters(
    network: Network,
    given: Parameters,
    free: Parameters,
    sequences: list[Floats],
    restarts: int,
    seed: int,
    threads: int,
) -> tuple[EmRun[FittedParameters], list[EmRun[FittedParameters]]]:
    """The best run, and all. Raises `UndecodableError` if the given parameters are impossible."""
    rough, passes = make_budget(network, LOW_EFFORT), Passes(network, sequences, threads)
    steps = sum(map(len, sequences))
    tolerance = float(np.clip(TOLERANCE * steps, *TOLERANCE_BOUNDS))
    # Over short rows, `einsum` is several times as quick as `sum`.
    known = np.sum([np.einsum("ij->j", ~np.isnan(each), dtype=int) for each in sequences], axis=0)
    totals = sum(np.einsum("ij->j", np.where(np.isnan(each), 0, each)) for each in sequences)
    centres = totals / np.maximum(known, 1)
    if ((known == 0) & (network.states == 0)).any():
        centres, _ = _moments(network, passes.expect(rough, centres).sums)
    coordinates = Coordinates(network, given, free, centres)

    @np.errstate(all="ignore")  # a leap may land anywhere
    def step(budget: BeamBudget, point: Floats) -> Step[FittedParameters]:
        parameters = coordinates.parameters(point)
        bar.update()
        try:
            moved = budget._replace(network=reparameterised(network, parameters))
            found = passes.expect(moved, centres)
        except UndecodableError:
            return Step(point, -math.inf, point, FittedParameters(parameters), 0)
        better, information, least, wanted = maximise(coordinates, parameters, found.sums)
        bounds = Parameters(*(np.full(part.shape, -np.inf) for part in parameters))
        _, spreads = _moments(network, found.sums)
        return Step(
            point,
            found.log_evidence,
            coordinates.point(better),
            FittedParameters(parameters, spreads, wanted, found.sums.counts, found.lost_precision),
            tolerance if found.exact else MERGING_TOLERANCE * steps,
            found.exact,
            np.sqrt(coordinates.pick(information)),
            coordinates.pick(bounds._replace(variance=np.log(least))),
        )

    def escapes(stalled: Step[FittedParameters]) -> Iterator[Floats]:
        parameters, spreads, *_ = stalled.result
        return map(coordinates.point, _lifted(coordinates, parameters, spreads, known < steps))

    def run_from(start: Parameters) -> EmRun[FittedParameters]:
        return run_em(partial(step, rough), coordinates.point(start), MOST_ITERATIONS, escapes)

    with progress_bar("Fitting", unit="pass") as bar:
        runs, rng = [run_from(given)], generator(seed, "restarts")
        if not runs[0].best.score > -math.inf:
            raise UndecodableError(IMPOSSIBLE)
        spreads = runs[0].best.result.spreads
        runs += [
            run_from(_random_start(coordinates, spreads, sequences, rng)) for _ in range(restarts)
        ]
        best = max(runs, key=lambda each: each.best.score)
        if not best.best.exact:
            last = run_em(partial(step, make_budget(network)), best.best.point, LAST_ITERATIONS)
            best.history.extend(last.history)
            best = best._replace(best=last.best)
    return best, runs


def _moments(network: Network, sums: Expectations) -> tuple[Floats, Floats]:
    """Each continuous variable's mean and deviation, hidden or not."""
    variables = row_owners(network)[1]
    counts = np.maximum(np.bincount(variables, sums.products[:, ONE, ONE]), 1)
    means, squares = (
        np.bincount(variables, sums.products[:, CHILD, i]) / counts for i in (ONE, CHILD)
    )
    return sums.centres + means, np.sqrt((squares - means**2).clip(min=0))


def _random_start(
    coordinates: Coordinates, spreads: Floats, sequences: list[Floats], rng: np.random.Generator
) -> Parameters:
    """Each regression passes through a random step, which the readings of one state share."""
    given, variables, network = coordinates.given, coordinates.variables, coordinates.network
    owners = row_owners(network)[0] * len(spreads) + variables  # in rising order
    places = np.arange(len(owners)) - owners.searchsorted(owners)  # within each conditional
    lengths = np.array([len(evidence) for evidence in sequences])
    chosen = rng.choice(len(sequences), places.max() + 1, p=lengths / lengths.sum())
    steps = np.array([rng.choice(sequences[index]) for index in chosen])
    steps = np.where(np.isnan(steps), rng.normal(coordinates.centres, spreads, steps.shape), steps)
    shrunk = given.weights * rng.random(given.weights.shape)
    weights = np.where(coordinates.free.weights, shrunk, given.weights)
    inherited = np.einsum(
        "ij,ij->i", weights * is_line(network), steps[places[:, None], coordinates.parents]
    )
    variance = spreads[variables] ** 2 * rng.uniform(0.1, 1, len(variables))
    draws = rng.exponential(size=given.probabilities.shape) / given.probabilities.shape[1]
    return Parameters(
        given.probabilities + draws,
        steps[places, variables] - inherited,
        weights,
        np.where(variance > 0, variance, given.variance),
    )


def _lifted(
    coordinates: Coordinates, parameters: Parameters, spreads: Floats, hidden: Bools
) -> Iterator[Parameters]:
    """Beside a hidden variable, a variance near 0 explains its own posterior, and never grows."""
    variables, whole = coordinates.variables, spreads[coordinates.variables] ** 2
    has_hidden_parent = (hidden[coordinates.parents] & (parameters.weights != 0)).any(axis=1)
    is_tiny = coordinates.free.variance & (parameters.variance < LIFTS[-1] * whole)
    tiny = np.flatnonzero(is_tiny & (hidden[variables] | has_hidden_parent))
    ranked = variables[tiny[np.argsort(parameters.variance[tiny] / whole[tiny])]]
    for variable in [*dict.fromkeys(ranked.tolist())][:MOST_LIFTED]:
        rows = tiny[variables[tiny] == variable]
        for share in LIFTS:
            variance = parameters.variance.copy()
            variance[rows] = share * whole[rows]
            yield parameters._replace(variance=variance)
