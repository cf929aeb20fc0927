"""Belief update by importance sampling: likelihood weighting, with the prior as proposal."""

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans
from twoslice.errors import option
from twoslice.inference.beliefs import (
    LOG_NEGLIGIBLE,
    SCALE,
    SQUARES,
    TOTAL,
    Beliefs,
    Tally,
    add_history,
    add_tally,
    empty_tally,
    matters,
    normalised,
)
from twoslice.model.network import Network
from twoslice.model.sampling import sample_forward, survivors
from twoslice.stats.draws import new_key

BATCH = 256
SCREENED_BATCH = 1536  # wider, because it thins out
MAX_BATCH_CELLS = 2**22
# The pilot runs on one thread, so it is a small share of the samples.
LEAST_PILOT, PILOT_SHARE = 32, 400
# The pieces depend on the problem alone, so the sums are the same on any number of threads.
MAX_PIECES = 96
LEAST_PIECE_CELLS = 200_000
MAX_TALLIED_CELLS = 2**25  # in all pieces' tallies together


def importance_beliefs(
    network: Network,
    evidence: Floats,
    bounds: Ints,
    *,
    samples: int,
    rng: np.random.Generator,
    threads: int = 1,
) -> Beliefs:
    """Each call takes fresh samples.

    Drawing a compound variable is drawing its classes in turn, so the blocks only enter the tally.
    """
    key = new_key(rng)
    tally, empty = empty_tally(network, bounds), empty_tally(network, bounds)
    batch = max(1, min(BATCH, MAX_BATCH_CELLS // evidence.size))
    pilot = min(samples, max(LEAST_PILOT, samples // PILOT_SHARE))
    counted = _tally_samples(tally, network, evidence, bounds, key, np.arange(pilot), batch)
    # Where most samples are negligible, it pays to find the few others first and draw them again.
    floors = _floors(tally, network, evidence) if 0 < counted <= pilot / 4 else None
    screened = max(1, min(SCREENED_BATCH, MAX_BATCH_CELLS // evidence.shape[1]))

    rest = samples - pilot
    fitting = MAX_TALLIED_CELLS // (tally.cells.size + tally.blocks.size)
    pieces = max(1, min(MAX_PIECES, fitting, rest, rest * evidence.size // LEAST_PIECE_CELLS))

    def run(piece: int) -> Tally:
        part = Tally(*map(np.copy, empty))  # holds the interpreter less than building one
        first, last = pilot + rest * piece // pieces, pilot + rest * (piece + 1) // pieces
        for span in spans(first, last, screened):
            numbers = np.arange(span.start, span.stop)
            if floors is not None:
                numbers = survivors(network, evidence, key, numbers, floors)
            if len(numbers):
                _tally_samples(part, network, evidence, bounds, key, numbers, batch)
        return part

    for part in parallel_map(run, range(pieces), threads):
        add_tally(tally, network.states, part)
    advice = f"raise {option('samples')} or use {option('belief', 'vmp')}"
    beliefs = normalised(tally, f"none of {samples:,} samples fits the evidence; {advice}")
    return beliefs._replace(
        log_evidence=beliefs.log_evidence - np.log(samples),
        effective_samples=tally.weights[TOTAL] ** 2 / tally.weights[SQUARES],
    )


def _floors(tally: Tally, network: Network, evidence: Floats) -> Floats:
    """For each step, the log weight from which even perfect fits later end up negligible."""
    peaks = np.maximum.reduceat(network.log_peaks, network.first_row[1])
    most = ~np.isnan(evidence[1:]) @ np.where(network.states, 0, peaks)
    to_come = np.append(most[::-1].cumsum()[::-1], 0)
    return tally.weights[SCALE] + np.log(tally.weights[TOTAL]) + LOG_NEGLIGIBLE - to_come


@kernel
def _tally_samples(
    tally: Tally,
    network: Network,
    evidence: Floats,
    bounds: Ints,
    key: np.uint64,
    numbers: Ints,
    batch: int,
) -> int:
    """Returns how many were not negligible."""
    values = np.empty((evidence.size, min(batch, len(numbers))))
    no_spread = np.zeros(evidence.size)
    counted = 0
    for start in range(0, len(numbers), batch):
        log_weights = sample_forward(network, evidence, key, numbers[start : start + batch], values)
        floor = np.nanmax(log_weights) + LOG_NEGLIGIBLE
        for sample, log_weight in enumerate(log_weights):
            if log_weight >= floor and matters(tally.weights, log_weight):
                add_history(tally, network, bounds, log_weight, values[:, sample], no_spread)
                counted += 1
    return counted
