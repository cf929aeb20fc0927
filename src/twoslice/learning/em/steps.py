"""The E-step, which is `beam`'s own pass over every sequence, and the M-step from its sums.

No M-step lowers the expected log-likelihood. A regression is solved for the change in its weights,
so a ridge only shortens the step; and a floor stops a variance from falling, but never lifts one.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, parallel_map
from twoslice.inference.chain import expect_chain, is_plain_chain
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.lattice import accumulate_statistics
from twoslice.inference.posterior import (
    CHILD,
    ONE,
    PARENTS,
    Expectations,
    hidden_variables,
    new_expectations,
)
from twoslice.learning.em.fixing import LEAST_PROBABILITY, Coordinates
from twoslice.model.conditional import Parameters
from twoslice.model.network import Network, has_children, row_owners

RIDGE = 1e-11  # of a regressor's sum of squares
RESOLUTION = 1e-10  # the share of a variable's mean square that its sums can still tell from 0
LEAST_COUNT = 1e-6  # a row with fewer expected steps is left as it is
LEAST_FREEDOM = 2  # steps beyond the regression's free parameters, for a variance to fall
PIECES = 16  # of the sequences; not the thread count, on which the sums must not depend
LEAST_CHAIN_CELLS = 100_000  # in a piece, or its overhead would outweigh its work
MOST_NUMBERS = 2**26  # in the sums of all pieces together

Pass = Callable[[BeamBudget, Expectations], tuple[float, bool]]


class Expected(NamedTuple):
    sums: Expectations
    log_evidence: float
    exact: bool
    lost_precision: bool


class Passes:
    """The sequences, in pieces for the threads."""

    def __init__(self, network: Network, sequences: list[Floats], threads: int) -> None:
        most = MOST_NUMBERS // new_expectations(network, np.empty(0)).products.size
        pieces = int(np.clip(most, 1, PIECES))
        is_parent = has_children(network)
        chains: list[Floats] = []
        others: list[Floats] = []
        for evidence in sequences:
            hidden = hidden_variables(np.isnan(evidence)) & is_parent
            (chains if is_plain_chain(network, hidden) else others).append(evidence)
        self.threads = threads
        self.passes: list[Pass] = [
            partial(_by_lattice, piece) for piece in _divided(others, pieces)
        ]
        worthwhile = 1 + sum(evidence.size for evidence in chains) // LEAST_CHAIN_CELLS
        for piece in _divided(chains, min(pieces, worthwhile)):
            ages = np.concatenate([np.arange(len(evidence)) for evidence in piece])
            self.passes.append(
                partial(_by_chain, np.vstack(piece) if piece[1:] else piece[0], ages)
            )

    def expect(self, budget: BeamBudget, centres: Floats) -> Expected:
        """Raises `UndecodableError` if a sequence is impossible."""

        def run(one: Pass) -> Expected:
            watching, sums = budget.watching_precision(), new_expectations(budget.network, centres)
            return Expected(sums, *one(watching, sums), watching.lost_precision)

        sums, logs, exact, lost = zip(*parallel_map(run, self.passes, self.threads), strict=True)
        counts, products = (np.sum([each[part] for each in sums], axis=0) for part in (1, 2))
        total = Expectations(centres, counts, products)
        return Expected(total, math.fsum(logs), all(exact) and not any(lost), any(lost))


def _divided(sequences: list[Floats], pieces: int) -> list[list[Floats]]:
    """Into at most so many lists, with about the same number of steps."""
    starts = np.cumsum([0, *map(len, sequences)])
    lists: dict[int, list[Floats]] = {}
    for start, evidence in zip(starts, sequences, strict=False):
        lists.setdefault(start * pieces // starts[-1], []).append(evidence)
    return list(lists.values())


def _by_chain(
    evidence: Floats, ages: Ints, budget: BeamBudget, sums: Expectations
) -> tuple[float, bool]:
    return expect_chain(budget.network, evidence, ages, sums), True


def _by_lattice(
    sequences: list[Floats], budget: BeamBudget, sums: Expectations
) -> tuple[float, bool]:
    found = [accumulate_statistics(budget, evidence, sums) for evidence in sequences]
    return math.fsum(log_evidence for log_evidence, _ in found), all(exact for _, exact in found)


class Maximum(NamedTuple):
    parameters: Parameters
    information: Parameters  # about each coordinate, if the hidden values were known
    least_variances: Floats
    wanted_variances: Floats  # what the steps ask for, whatever is fixed or floored


def maximise(coordinates: Coordinates, parameters: Parameters, sums: Expectations) -> Maximum:
    free, lower = coordinates.free, np.tril(sums.products, -1)
    products, counts = sums.products + lower.mT, sums.products[:, ONE, ONE]
    intercept, weights = _regress(coordinates, parameters, products)
    residual = _residual(coordinates, intercept, weights)
    squares = np.einsum("ri,rij,rj->r", residual, products, residual)
    wanted = np.where(
        counts > LEAST_COUNT, squares / np.maximum(counts, LEAST_COUNT), parameters.variance
    )
    least = np.minimum(_floors(coordinates, products, wanted), parameters.variance)
    variance = np.where(free.variance, np.maximum(wanted, least), parameters.variance)

    totals = sums.counts.sum(axis=1, keepdims=True)
    shares = sums.counts / np.maximum(totals, LEAST_COUNT)
    shares = _with_every_start(coordinates, shares, totals)
    shares = np.maximum(shares, np.minimum(parameters.probabilities, LEAST_PROBABILITY))
    probabilities = np.where(totals > LEAST_COUNT, shares, parameters.probabilities)
    precision = 1 / np.where(variance, variance, 1)
    spreads = products.diagonal(axis1=1, axis2=2)[:, PARENTS:].clip(min=0)
    information = Parameters(
        4 * totals * free.probabilities,
        counts * precision,
        spreads * precision[:, None],
        counts / 2,
    )
    wanted = np.where(counts > 0.5, wanted, variance)
    return Maximum(
        Parameters(probabilities, intercept, weights, variance), information, least, wanted
    )


def _with_every_start(coordinates: Coordinates, shares: Floats, totals: Floats) -> Floats:
    """A state that starts no sequence keeps an even part of one more start."""
    (slices, variables), states = row_owners(coordinates.network), coordinates.network.states
    starts = np.bincount(variables, totals[:, 0] * (slices == 0))
    even = (slices == 0) / ((starts + 1) * states.clip(min=1))[variables]
    floors = np.minimum(coordinates.given.probabilities, even[:, None])
    low, rest = floors * (shares < floors), shares * (shares >= floors)
    return low + rest * ((1 - low.sum(axis=1)) / rest.sum(axis=1).clip(min=LEAST_COUNT))[:, None]


def _residual(coordinates: Coordinates, intercept: Floats, weights: Floats) -> Floats:
    """Each row's residual, as a combination of the columns of its products."""
    return np.column_stack(
        [-intercept - coordinates.shifts(weights), np.ones(len(weights)), -weights]
    )


def _regress(
    coordinates: Coordinates, parameters: Parameters, products: Floats
) -> tuple[Floats, Floats]:
    free, centres = coordinates.free, coordinates.parent_centres
    counts, columns = products[:, ONE, ONE], products.shape[1]
    moves = np.column_stack([free.intercept, np.zeros_like(free.intercept), free.weights])
    # Column i is what coefficient i multiplies. Beside a fixed intercept, that is not centred.
    regressors = np.tile(np.eye(columns), (len(counts), 1, 1))
    regressors[:, ONE, PARENTS:] = centres * ~free.intercept[:, None]
    regressors *= (moves & (counts > LEAST_COUNT)[:, None])[:, None, :]
    with_columns = regressors.mT @ products
    residual = _residual(coordinates, parameters.intercept, parameters.weights)
    # A constant parent is left with only rounding, which must not get a weight to match.
    rounding = np.pad(counts[:, None] * (RESOLUTION * centres) ** 2, ((0, 0), (PARENTS, 0)))
    gram = with_columns @ regressors
    ridge = RIDGE * gram.diagonal(axis1=1, axis2=2) + rounding
    gram += np.where(ridge > 0, ridge, 1)[..., None] * np.eye(columns)
    change = np.linalg.solve(gram, with_columns @ residual[..., None])[..., 0]
    shift = change[:, ONE] - np.einsum("ij,ij->i", change[:, PARENTS:], centres)
    return parameters.intercept + shift * free.intercept, parameters.weights + change[:, PARENTS:]


def _floors(coordinates: Coordinates, products: Floats, wanted: Floats) -> Floats:
    """A row of n steps may have down to 1 / n of the variable's usual deviation."""
    free, variables, counts = coordinates.free, coordinates.variables, products[:, ONE, ONE]

    def averaged(totals: Floats, counts: Floats) -> Floats:
        whole = np.maximum(np.bincount(variables, counts), LEAST_COUNT)
        return (np.bincount(variables, totals) / whole)[variables]

    size = (
        averaged(products[:, CHILD, CHILD], counts)
        + RESOLUTION**1.5 * coordinates.centres[variables] ** 2
    )
    rounding = RESOLUTION * np.where(size > 0, size, 1)
    noisy = counts * (coordinates.given.variance > 0)
    usual = np.exp(averaged(noisy * np.log(np.maximum(wanted, rounding)), noisy))
    freedom = counts - free.intercept - free.weights.sum(axis=1)
    floors = np.maximum(usual / np.maximum(freedom, 1) ** 2, rounding)
    is_exact = usual < 2 * rounding  # a constant, or a function of its parents
    return np.where((freedom < LEAST_FREEDOM) | is_exact, np.inf, floors)
