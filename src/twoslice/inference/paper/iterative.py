"""The paper's baseline (Section 4): fix the class of least entropy, update beliefs, and repeat."""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.inference.paper.grouped import BeliefUpdate
from twoslice.inference.posterior import Posterior
from twoslice.model.network import Network


def decode_iterative(
    network: Network, evidence: Floats, update: BeliefUpdate, shown: Bools
) -> Posterior:
    """The marginals are those of the first update, before any class is fixed."""
    from scipy.special import entr  # slow to import, and no other decoder needs scipy

    bounds = np.arange(len(evidence) + 1)
    (first,) = update(evidence, [bounds])
    fixed = evidence.copy()
    path = fixed[:, network.target]
    for turn in range((np.isnan(path) & shown).sum()):
        marginals = (update(fixed, [bounds])[0] if turn else first).blocks
        step = np.where(np.isnan(path) & shown, entr(marginals).sum(axis=1), np.inf).argmin()
        path[step] = marginals[step].argmax()
    return first._replace(path=np.nan_to_num(path).astype(np.int64))
