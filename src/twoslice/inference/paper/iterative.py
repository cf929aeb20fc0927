"""The paper's baseline: fix the class of least entropy, update beliefs, and repeat."""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.inference.beliefs import Answer, BeliefUpdate, pool, single_steps
from twoslice.model.network import Network


def decode_iterative(
    network: Network, evidence: Floats, update: BeliefUpdate, shown: Bools
) -> Answer:
    """The posteriors are those of the first update, before any class is fixed."""
    from scipy.special import entr  # slow to import, and no other decoder needs scipy

    bounds = single_steps(len(evidence))
    first = update(evidence, bounds)
    fixed = evidence.copy()
    path = fixed[:, network.target]
    for turn in range((np.isnan(path) & shown).sum()):
        marginals = (update(fixed, bounds) if turn else first).blocks
        step = np.where(np.isnan(path) & shown, entr(marginals).sum(axis=1), np.inf).argmin()
        path[step] = marginals[step].argmax()
    return pool(np.nan_to_num(path).astype(np.int64), network.states, [first])
