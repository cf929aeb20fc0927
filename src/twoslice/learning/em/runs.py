"""Fitting a model's numbers: a climb from its own, and one from each random start."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, one_blas_thread, progress_bar
from twoslice.compute.draws import generator
from twoslice.inference.expectations import ONE, OWN, Expectations
from twoslice.inference.mixture.budget import BeamBudget, make_budget
from twoslice.inference.posterior import IMPOSSIBLE, UndecodableError
from twoslice.learning.em.coordinates import Coordinates
from twoslice.learning.em.expectation import Passes
from twoslice.learning.em.loop import EmRun, Step, run_em
from twoslice.learning.em.maximisation import maximise
from twoslice.learning.em.starts import lifted, random_start
from twoslice.model.network import Network, reparameterised, row_owners
from twoslice.model.parameters import Parameters

MOST_ITERATIONS = 500
# Nats a step, within bounds. A gain of the greater is a tenth of a standard error in the numbers.
TOLERANCE, TOLERANCE_BOUNDS = 1e-7, (1e-5, 5e-3)
MERGING_TOLERANCE = 2e-5  # nats a step: merging makes the likelihood rough
# Where beam merges, it climbs at a low effort, and only the best climb ends at the usual one.
LOW_EFFORT, LAST_ITERATIONS = 0.05, 3


class Estimate(NamedTuple):
    numbers: Parameters
    spreads: Floats = np.empty(0)  # each variable's deviation
    wanted_variances: Floats = np.empty(0)  # as in `Maximum`
    counts: Floats = np.empty(0)  # as in `Expectations`
    lost_precision: bool = False


class Runs(NamedTuple):
    best: EmRun[Estimate]
    histories: list[list[float]]
    fall: float


@one_blas_thread()
def fit_parameters(
    network: Network,
    given: Parameters,
    free: Parameters,
    sequences: list[Floats],
    restarts: int,
    seed: int,
    threads: int,
) -> Runs:
    """Raises `UndecodableError` if the given numbers make a sequence impossible."""
    rough, passes = make_budget(network, LOW_EFFORT), Passes(network, sequences, threads)
    steps = sum(map(len, sequences))
    tolerance = float(np.clip(TOLERANCE * steps, *TOLERANCE_BOUNDS))
    known = steps - np.sum([np.isnan(own).sum(axis=0) for own in sequences], axis=0)
    centres = sum(np.nansum(own, axis=0) for own in sequences) / np.maximum(known, 1)
    if ((known == 0) & (network.states == 0)).any():
        centres, _ = _moments(network, passes.expect(rough, centres).sums)
    coordinates = Coordinates(network, given, free, centres)

    @np.errstate(all="ignore")  # a leap may land anywhere
    def step(budget: BeamBudget, point: Floats) -> Step[Estimate]:
        numbers = coordinates.numbers(point)
        bar.update()
        try:
            found = passes.expect(
                budget._replace(network=reparameterised(network, numbers)), centres
            )
        except UndecodableError:
            return Step(point, -math.inf, point, Estimate(numbers), 0)
        better, information, least, wanted = maximise(coordinates, numbers, found.sums)
        bounds = Parameters(*(np.full(part.shape, -np.inf) for part in numbers))
        _, spreads = _moments(network, found.sums)
        return Step(
            point,
            found.log_evidence,
            coordinates.point(better),
            Estimate(numbers, spreads, wanted, found.sums.counts, found.lost_precision),
            tolerance if found.exact else MERGING_TOLERANCE * steps,
            found.exact,
            np.sqrt(coordinates.pick(information)),
            coordinates.pick(bounds._replace(variance=np.log(least))),
        )

    def escapes(stalled: Step[Estimate]) -> Iterator[Floats]:
        numbers, spreads, *_ = stalled.result
        return map(coordinates.point, lifted(coordinates, numbers, spreads, known < steps))

    def climb_from(start: Parameters) -> EmRun[Estimate]:
        return run_em(partial(step, rough), coordinates.point(start), MOST_ITERATIONS, escapes)

    with progress_bar("Fitting", unit="pass") as bar:
        climbs, rng = [climb_from(given)], generator(seed, "restarts")
        if not climbs[0].best.score > -math.inf:
            raise UndecodableError(IMPOSSIBLE)
        spreads = climbs[0].best.result.spreads
        climbs += [
            climb_from(random_start(coordinates, spreads, sequences, rng)) for _ in range(restarts)
        ]
        best = max(climbs, key=lambda each: each.best.score)
        if not best.best.exact:
            last = run_em(partial(step, make_budget(network)), best.best.point, LAST_ITERATIONS)
            best.history.extend(last.history)
            best = best._replace(best=last.best)
    return Runs(best, [each.history for each in climbs], max(each.fall for each in climbs))


def _moments(network: Network, sums: Expectations) -> tuple[Floats, Floats]:
    """Each continuous variable's mean and deviation, hidden or not."""
    variables = row_owners(network)[1]
    counts = np.maximum(np.bincount(variables, sums.products[:, ONE, ONE]), 1)
    means, squares = (np.bincount(variables, sums.products[:, OWN, i]) / counts for i in (ONE, OWN))
    return sums.centres + means, np.sqrt((squares - means**2).clip(min=0))
