"""Belief update by importance sampling (the paper's Section 4), with the prior as proposal."""

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans
from twoslice.errors import option
from twoslice.inference.averaging import (
    LOG_NEGLIGIBLE,
    LOG_UNIT,
    SQUARES,
    TOTAL,
    RunningAverage,
    add_average,
    add_history,
    matters,
    new_average,
    normalised,
)
from twoslice.inference.posterior import Posterior
from twoslice.model.network import Network
from twoslice.model.sampling import sample_forward, survivors
from twoslice.stats.draws import new_key

BATCH = 256
SCREENED_BATCH = 1536  # larger, because `survivors` drops most of a batch on the way
MAX_BATCH_CELLS = 2**22
# A pilot run tells which weights are negligible. It has one thread, so it takes few samples.
LEAST_PILOT, PILOT_SHARE = 32, 400
# The pieces depend on the problem alone, so the sums are the same on any number of threads.
MAX_PIECES = 96
LEAST_PIECE_CELLS = 200_000
MAX_AVERAGED = 2**25  # in all pieces' running averages together


def importance_beliefs(
    network: Network,
    starts: Ints,
    samples: int,
    rng: np.random.Generator,
    threads: int,
    evidence: Floats,
    bounds: Ints,
) -> Posterior:
    """Each call takes fresh samples. Blocks change only how they are counted."""
    key = new_key(rng)
    average, empty = new_average(network, starts, bounds), new_average(network, starts, bounds)
    pilot = min(samples, max(LEAST_PILOT, samples // PILOT_SHARE))
    counted = _add_samples(average, network, evidence, key, np.arange(pilot))
    # Where most samples are negligible, it pays to find the few others first and draw them again.
    floors = _floors(average, network, evidence) if 0 < counted <= pilot / 4 else None
    screened = max(1, min(SCREENED_BATCH, MAX_BATCH_CELLS // evidence[: network.depth].size))

    rest = samples - pilot
    fitting = MAX_AVERAGED // (average.marginals.size + average.blocks.size)
    pieces = max(1, min(MAX_PIECES, fitting, rest, rest * evidence.size // LEAST_PIECE_CELLS))

    def sample_piece(piece: int) -> RunningAverage:
        own = RunningAverage._make(map(np.copy, empty))  # quicker than building one
        first, last = pilot + rest * piece // pieces, pilot + rest * (piece + 1) // pieces
        for span in spans(first, last, screened):
            numbers = np.arange(span.start, span.stop)
            if floors is not None:
                numbers = survivors(network, evidence, key, numbers, floors)
            if len(numbers):
                _add_samples(own, network, evidence, key, numbers)
        return own

    for own in parallel_map(sample_piece, range(pieces), threads):
        add_average(average, network.states, own)
    advice = f"raise {option('samples')} or use {option('belief', 'vmp')}"
    beliefs = normalised(average, f"none of {samples:,} samples fits the evidence; {advice}")
    return beliefs._replace(
        log_total=beliefs.log_evidence - np.log(samples),
        effective_samples=average.weights[TOTAL] ** 2 / average.weights[SQUARES],
    )


def _floors(average: RunningAverage, network: Network, evidence: Floats) -> Floats:
    """For each step, the log weight from which even perfect fits later end up negligible."""
    peaks = np.maximum.reduceat(network.log_peaks, network.first_row[1])
    most = ~np.isnan(evidence[1:]) @ np.where(network.states, 0, peaks)
    to_come = np.append(most[::-1].cumsum()[::-1], 0)
    return average.weights[LOG_UNIT] + np.log(average.weights[TOTAL]) + LOG_NEGLIGIBLE - to_come


@kernel
def _add_samples(
    average: RunningAverage, network: Network, evidence: Floats, key: np.uint64, numbers: Ints
) -> int:
    """Draw these samples and add them to the average. Returns how many were not negligible."""
    batch = max(1, min(BATCH, MAX_BATCH_CELLS // evidence.size))
    values = np.empty((evidence.size, min(batch, len(numbers))))
    no_variances = np.zeros(evidence.size)
    counted = 0
    for start in range(0, len(numbers), batch):
        log_weights = sample_forward(network, evidence, key, numbers[start : start + batch], values)
        floor = np.nanmax(log_weights) + LOG_NEGLIGIBLE
        for sample, log_weight in enumerate(log_weights):
            if log_weight >= floor and matters(average.weights, log_weight):
                add_history(average, network, log_weight, values[:, sample], no_variances)
                counted += 1
    return counted
