"""The E-step: `beam`'s own pass over every sequence."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, parallel_map
from twoslice.inference.chain import expect_chain, is_plain_chain
from twoslice.inference.expectations import Expectations, new_expectations
from twoslice.inference.kalman import lost_precision, watching_precision
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.lattice import smooth
from twoslice.model.network import Network, has_children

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
            hidden = np.isnan(np.einsum("ij->j", evidence)) & is_parent
            (chains if is_plain_chain(network, hidden) else others).append(evidence)
        self.threads = threads
        self.passes: list[Pass] = [partial(_by_lattice, own) for own in _divided(others, pieces)]
        worthwhile = 1 + sum(evidence.size for evidence in chains) // LEAST_CHAIN_CELLS
        for own in _divided(chains, min(pieces, worthwhile)):
            ages = np.concatenate([np.arange(len(evidence)) for evidence in own])
            self.passes.append(partial(_by_chain, np.vstack(own) if own[1:] else own[0], ages))

    def expect(self, budget: BeamBudget, centres: Floats) -> Expected:
        """Raises `UndecodableError` if a sequence is impossible."""

        def run(one: Pass) -> Expected:
            network = watching_precision(budget.network)
            sums = new_expectations(network, centres)
            return Expected(
                sums, *one(budget._replace(network=network), sums), lost_precision(network)
            )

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
    found = [smooth(budget, evidence, np.empty(0, bool), sums) for evidence in sequences]
    return math.fsum(each.log_evidence for each in found), all(each.exact for each in found)
