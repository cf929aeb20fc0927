"""The paper's method (its Section 3): group the classes, update beliefs, combine, run Viterbi."""

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.inference.beliefs import Answer, BeliefUpdate, pool
from twoslice.inference.paper.viterbi import viterbi
from twoslice.model.network import Network, class_count


def partitions(steps: int, group: int) -> list[Ints]:
    """For each shift: a leading block of that length, whole blocks, and a shorter last one."""
    if group >= steps:
        return [np.array([0, steps])]
    return [np.unique([0, *range(shift, steps, group), steps]) for shift in range(group)]


def decode_grouped(
    network: Network, evidence: Floats, update: BeliefUpdate, group: int, shown: Bools
) -> Answer:
    steps, classes = len(evidence), class_count(network)
    length = min(group, steps)
    # Equation 4, but for a factor that changes no conditional.
    windows = np.zeros((steps - length + 1, classes**length))
    updates = []
    for bounds in partitions(steps, group):
        updates.append(update(evidence, bounds))
        _add_windows(windows, updates[-1].blocks, bounds, classes, length)
    if length == steps and classes > 1:
        return pool(_best_of_joint(windows[0], classes, shown), network.states, updates)
    return pool(viterbi(windows, classes, length), network.states, updates)


def _best_of_joint(joint: Floats, classes: int, shown: Bools) -> Ints:
    """With the whole joint at hand, the classes in gaps can be summed out."""
    by_step = joint.reshape((classes,) * len(shown))
    summed = by_step.sum(axis=tuple(np.flatnonzero(~shown)), keepdims=True)
    return np.array(np.unravel_index(summed.argmax(), summed.shape))


@kernel
def _add_windows(windows: Floats, blocks: Floats, bounds: Ints, classes: int, length: int) -> None:
    """Add one partition's joints: the end of a block, times the start of the next (Equation 3)."""
    for block in range(len(blocks)):
        end = bounds[block + 1]
        own = blocks[block, : classes ** (end - bounds[block])]
        for start in range(bounds[block], min(end, len(windows))):
            tail = np.sum(own.reshape(-1, classes ** (end - start)), axis=0)
            head = np.ones(1)
            if start + length > end:
                following = blocks[block + 1, : classes ** (bounds[block + 2] - end)]
                head = np.sum(following.reshape(classes ** (start + length - end), -1), axis=1)
            windows[start] += np.outer(tail, head).ravel()
