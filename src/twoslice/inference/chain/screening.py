"""Where to screen the changes of class, for a mixture that would otherwise follow them all."""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.inference.chain import is_plain_chain
from twoslice.model.network import Network, class_count, has_children, longest_lags

MANY_CLASSES = 16  # fewer have too few pairs for screening to pay


def may_screen(network: Network, evidence: Floats) -> bool:
    """Only where the mixture must approximate anyway, so that an exact answer stays exact."""
    hidden = (empty := np.isnan(evidence)).any(axis=0)  # in a gap too
    return (
        class_count(network) >= MANY_CLASSES
        and is_plain_chain(network, hidden & (network.states > 0) & has_children(network))
        and _remembers_two_classes(network, empty)
    )


def _remembers_two_classes(network: Network, empty: Bools) -> bool:
    """Whether a remembered empty cell shares a family with one that the class before moved."""
    size, target = len(network.states), network.target
    is_given = np.arange(network.discrete_parents.shape[2]) < network.discrete_counts[1, :, None]
    is_moved = (is_given & (network.discrete_parents[1] == target)).any(axis=1)
    unlabelled = empty & empty[:, [target]]
    remembered, earlier = unlabelled[1:] & (longest_lags(network) > 0), unlabelled[:-1] & is_moved
    for variable in np.flatnonzero(network.states == 0).tolist():
        inputs = network.continuous_parents[1, variable, : network.continuous_counts[1, variable]]
        now, before = [variable, *inputs[inputs >= 0]], inputs[inputs // size == -1] + size
        if (remembered[:, now].any(axis=1) & earlier[:, before].any(axis=1)).any():
            return True
    return False
