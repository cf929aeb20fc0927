"""Short sequences that hide the same cells, enumerated together.

Preparing such a sequence for the kernel takes far longer than enumerating it, and a batch is
prepared once. Each answer has the bits that `decode_sequence` gives it alone.
"""

import math
from functools import partial

import numpy as np

from twoslice.compute import Floats
from twoslice.inference.chain import is_chain
from twoslice.inference.exact import enumerate_alike, with_path
from twoslice.inference.methods import Decoder, can_enumerate
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.posterior import LOG_UNIT, TOTAL, Posterior, marginal_starts
from twoslice.model.network import NO_CLASS, Network, class_count, is_noiseless

MOST_SEQUENCES = 128  # which leaves batches for several threads
MOST_NUMBERS = 2**16  # in a batch's evidence and joints


def batch_size(decoder: Decoder, network: Network, evidence: Floats) -> int:
    """How many sequences like this one, which has no gap, `decode_batch` may take; or 1."""
    if (
        decoder != Decoder("beam")
        or not can_enumerate(network, evidence)
        or is_chain(network, np.isnan(np.einsum("ij->j", evidence)))
        # Whether such a variable is determined depends on all that the filter has seen.
        or is_noiseless(network).any()
    ):
        return 1
    numbers = evidence.size + class_count(network) ** len(evidence)
    return max(1, min(MOST_NUMBERS // numbers, MOST_SEQUENCES))


def decode_batch(budget: BeamBudget, sequences: Floats) -> dict[int, Posterior]:
    """By place in the stack. Those that may need an error or a warning are left out."""
    budget, network, steps = budget.watching_precision(), budget.network, sequences.shape[1]
    enumerate_all = partial(enumerate_alike, network, budget.precision)
    starts = marginal_starts(network, np.isnan(sequences[0]).any(axis=0))
    marginals, _, blocks, _, weights = enumerate_all(starts, sequences, np.array([0, steps]))
    with np.errstate(invalid="ignore"):
        best = (blocks[:, 0] / weights[:, TOTAL, None]).argmax(axis=1)
    classes = class_count(network)
    paths = best[:, None] // classes ** np.arange(steps)[::-1] % classes
    totals = joints = _log_totals(weights)
    if network.target != NO_CLASS:
        labelled, each_step = with_path(network, sequences, paths), np.arange(steps + 1)
        joints = _log_totals(enumerate_all(np.zeros_like(starts), labelled, each_step).weights)
    if budget.lost_precision:
        return {}
    return {
        i: Posterior(marginals[i], starts, paths[i], joint, log_total=max(total, joint), exact=True)
        for i, (total, joint) in enumerate(zip(totals, joints, strict=True))
        if total > -math.inf
    }


def _log_totals(weights: Floats) -> list[float]:
    """numpy's logarithm can differ in the last bit from that of a sequence alone."""
    pairs = weights[:, [LOG_UNIT, TOTAL]].tolist()
    return [unit + math.log(total) if total > 0 else -math.inf for unit, total in pairs]
