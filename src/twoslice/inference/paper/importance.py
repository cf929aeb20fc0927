"""Belief update by importance sampling (the paper's Section 4), with the prior as proposal.

On all but the shortest sequences, a few samples hold all of the weight. So the threads first find
the weights alone, and give a sample up as soon as it cannot matter. Those that do matter are then
drawn again, and averaged in pieces that are the same on any number of threads.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans
from twoslice.compute.draws import new_key
from twoslice.errors import option
from twoslice.inference.posterior import (
    LOG_NEGLIGIBLE,
    Posterior,
    RunningAverage,
    add_average,
    add_history,
    matters,
    new_average,
    normalised,
)
from twoslice.model.network import Network, highest_log_densities
from twoslice.model.sampling import sample_forward, survivors

ROUND = 2**20  # samples whose weights are held at once
BATCH = 256
WEIGHED_BATCH = 3200  # larger, because most of it is given up on the way
MAX_BATCH_CELLS = 2**22
LEAST_PILOT, PILOT_SHARE = 32, 64  # a pilot run tells which weights are negligible
LEAST_THREAD_CELLS = 40_000
MAX_PIECES, LEAST_PIECE_CELLS = 96, 100_000
MAX_AVERAGED = 2**25  # in all pieces' running averages together


class Weighed(NamedTuple):
    numbers: Ints
    log_weights: Floats
    best: float


NONE_WEIGHED = Weighed(np.empty(0, np.int64), np.empty(0), -math.inf)


def importance_beliefs(
    network: Network,
    starts: Ints,
    samples: int,
    rng: np.random.Generator,
    threads: int,
    evidence: Floats,
    partitions: Sequence[Ints],
) -> list[Posterior]:
    """Each partition takes fresh samples. Its blocks change only how they are counted."""
    keys = [new_key(rng) for _ in partitions]
    averages = [new_average(network, starts, bounds) for bounds in partitions]
    for span in spans(0, samples, ROUND):
        chosen = _worth_averaging(network, evidence, keys, span, threads)
        _add_in_pieces(averages, network, evidence, keys, chosen, threads)
    advice = f"raise {option('samples')} or use {option('belief', 'vmp')}"
    beliefs = []
    for average in averages:
        found = normalised(average, f"none of {samples:,} samples fits the evidence; {advice}")
        _, total, squares = average.weights.tolist()
        log_mean = found.log_evidence - math.log(samples)
        beliefs.append(found._replace(log_evidence=log_mean, effective_samples=total**2 / squares))
    return beliefs


def _worth_averaging(
    network: Network, evidence: Floats, keys: list[np.uint64], span: slice, threads: int
) -> list[Ints]:
    """For each key, the numbers of the samples, less those that are found to be negligible."""
    floors = _floors(network, evidence)
    batch = max(1, min(WEIGHED_BATCH, MAX_BATCH_CELLS // evidence[: network.depth].size))

    def weigh(first: int, count: int, earlier: list[Weighed]) -> list[Weighed]:
        # Equal batches, as many for each thread, so that the threads end together.
        sharing = max(1, min(threads, len(keys) * count * evidence.size // LEAST_THREAD_CELLS))
        multiple = sharing // math.gcd(sharing, len(keys))
        batches = multiple * math.ceil(count / batch / multiple)

        def weigh_batch(piece: int) -> Weighed:
            which, place = divmod(piece, batches)
            cuts = first + count * place // batches, first + count * (place + 1) // batches
            return _weigh(network, evidence, keys[which], cuts, floors, earlier[which].best)

        found = parallel_map(weigh_batch, range(len(keys) * batches), sharing)
        return [
            _joined([before, *found[which * batches : (which + 1) * batches]])
            for which, before in enumerate(earlier)
        ]

    count = span.stop - span.start
    pilot = min(count, max(LEAST_PILOT, count // PILOT_SHARE))
    heaviest = weigh(span.start, pilot, [NONE_WEIGHED] * len(keys))
    # Drawing so many twice would cost more than it saves.
    if sum(len(each.numbers) for each in heaviest) > len(keys) * pilot / 4:
        return [np.arange(span.start, span.stop)] * len(keys)
    return [each.numbers for each in weigh(span.start + pilot, count - pilot, heaviest)]


def _joined(batches: list[Weighed]) -> Weighed:
    floor = max(each.best for each in batches) + LOG_NEGLIGIBLE
    numbers, log_weights, _ = zip(*(each for each in batches if each.best >= floor), strict=True)
    return _heaviest(np.concatenate(numbers), np.concatenate(log_weights))


@kernel
def _weigh(
    network: Network,
    evidence: Floats,
    key: np.uint64,
    cuts: tuple[int, int],
    floors: Floats,
    best: float,
) -> Weighed:
    return _heaviest(*survivors(network, evidence, key, np.arange(*cuts), floors + best))


@kernel
def _heaviest(numbers: Ints, log_weights: Floats) -> Weighed:
    best = log_weights.max() if len(numbers) else -math.inf
    kept = (log_weights >= best + LOG_NEGLIGIBLE) & (log_weights > -math.inf)
    return Weighed(numbers[kept], log_weights[kept], best)


def _floors(network: Network, evidence: Floats) -> Floats:
    """How far behind the best a sample may be at each step, were all its later fits perfect."""
    best_fits = np.einsum("ij,j->i", ~np.isnan(evidence[1:]), highest_log_densities(network))
    return LOG_NEGLIGIBLE - np.append(best_fits[::-1].cumsum()[::-1], 0)


def _add_in_pieces(
    averages: list[RunningAverage],
    network: Network,
    evidence: Floats,
    keys: list[np.uint64],
    chosen: list[Ints],
    threads: int,
) -> None:
    fitting = MAX_AVERAGED // sum(each.marginals.size + each.blocks.size for each in averages)
    pieces = []
    for average, key, numbers in zip(averages, keys, chosen, strict=True):
        count = max(1, min(MAX_PIECES, fitting, len(numbers) * evidence.size // LEAST_PIECE_CELLS))
        pieces += [(average, key, numbers[place::count], place) for place in range(count)]

    def add(piece: tuple[RunningAverage, np.uint64, Ints, int]) -> RunningAverage:
        average, key, numbers, place = piece
        part = new_average(network, average.starts, average.bounds) if place else average
        _add_samples(part, network, evidence, key, np.ascontiguousarray(numbers))
        return part

    for (average, *_), part in zip(pieces, parallel_map(add, pieces, threads), strict=True):
        if part is not average:
            add_average(average, network.states, part)


@kernel
def _add_samples(
    average: RunningAverage, network: Network, evidence: Floats, key: np.uint64, numbers: Ints
) -> None:
    """Draw these samples and add them to the average."""
    batch = max(1, min(BATCH, MAX_BATCH_CELLS // evidence.size))
    values = np.empty((evidence.size, min(batch, len(numbers))))
    no_variances, steps = np.zeros(evidence.size), slice(0, len(evidence))
    for start in range(0, len(numbers), batch):
        chosen = numbers[start : start + batch]
        log_weights = sample_forward(network, evidence, steps, key, chosen, values)
        floor = np.nanmax(log_weights) + LOG_NEGLIGIBLE
        for sample, log_weight in enumerate(log_weights):
            if log_weight >= floor and matters(average.weights, log_weight):
                add_history(average, network, log_weight, values[:, sample], no_variances)
