"""Which changes of class a decoder need not follow, by a rough pass over the sequence.

A *screen* has shape (2, steps, classes). A change's `softened` transition probability, times a
factor for leaving the earlier class at its step and one for entering the later, is its probability
in units of the least that is worth following.
"""

from twoslice.compute import Floats, inner_kernel
from twoslice.model.network import Network

LEAVING, ENTERING = 0, 1
EVEN_SHARE = 0.1


def softened(probabilities: Floats) -> Floats:
    """Partly even, so that only the readings can rule a change out, and not its rarity."""
    return (1 - EVEN_SHARE) * probabilities + EVEN_SHARE / probabilities.shape[-1]


@inner_kernel
def rules_out(screen: Floats, network: Network, step: int, before: int, label: int) -> bool:
    """Whether `label` is too unlikely to follow `before` at this step, which is not the first."""
    target = network.target
    row = network.first_row[1, target] + network.discrete_counts[1, target] * before
    chance = (1 - EVEN_SHARE) * network.probabilities[row, label] + EVEN_SHARE / screen.shape[2]
    return screen[LEAVING, step - 1, before] * chance * screen[ENTERING, step, label] < 1
