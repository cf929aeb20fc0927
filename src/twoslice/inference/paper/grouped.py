"""The paper's two ways from belief updates to a path.

Algorithm 1 (Section 3) groups the classes, updates beliefs, combines them, and runs Viterbi. Its
baseline (Section 4) fixes the class of least entropy, updates beliefs, and repeats.
"""

import math
from collections.abc import Callable

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.inference.posterior import Posterior, mix_marginals
from twoslice.model.network import Network, class_count

# From the evidence and some partitions, to the beliefs of each.
BeliefUpdate = Callable[[Floats, list[Ints]], list[Posterior]]


def each_in_turn(update: Callable[[Floats, Ints], Posterior]) -> BeliefUpdate:
    return lambda evidence, partitions: [update(evidence, bounds) for bounds in partitions]


def partitions(steps: int, group: int) -> list[Ints]:
    """For each shift: a leading block of that length, whole blocks, and a shorter last one."""
    if group >= steps:
        return [np.array([0, steps])]
    return [np.array([0, *range(shift or group, steps, group), steps]) for shift in range(group)]


def decode_grouped(
    network: Network, evidence: Floats, update: BeliefUpdate, group: int, shown: Bools
) -> Posterior:
    """`group` is at most the number of steps. All but the path is the mean over the partitions."""
    steps, classes = len(evidence), class_count(network)
    # Equation 4, but for a factor that changes no conditional.
    windows = np.zeros((steps - group + 1, classes**group))
    updates = update(evidence, shifted := partitions(steps, group))
    for beliefs, bounds in zip(updates, shifted, strict=True):
        _add_windows(windows, beliefs.blocks, bounds, classes, group)
    if group == steps and classes > 1:
        return updates[0]._replace(path=_best_of_joint(windows[0], classes, shown))
    marginals, starts, log_total = updates[0].marginals, updates[0].starts, updates[0].log_evidence
    for count, other in enumerate(updates[1:], start=2):
        mix_marginals(marginals, starts, network.states, 1 / count, other.marginals)
        with np.errstate(invalid="ignore"):
            log_total = np.logaddexp(log_total, other.log_evidence)
    return updates[0]._replace(
        path=_viterbi_of_windows(windows, classes, group),
        log_evidence=log_total - math.log(len(updates)),
        effective_samples=sum(each.effective_samples for each in updates) / len(updates),
        warnings=tuple(sorted({warning for each in updates for warning in each.warnings})),
    )


def _best_of_joint(joint: Floats, classes: int, shown: Bools) -> Ints:
    """With the whole joint at hand, the classes in gaps can be summed out."""
    by_step = joint.reshape((classes,) * len(shown))
    summed = by_step.sum(axis=tuple(np.flatnonzero(~shown)), keepdims=True)
    return np.array(np.unravel_index(summed.argmax(), summed.shape))


@kernel
def _add_windows(windows: Floats, blocks: Floats, bounds: Ints, classes: int, length: int) -> None:
    """Add one partition's joints: the end of a block, times the start of the next (Equation 3)."""
    tail, head = np.empty(classes**length), np.empty(classes**length)
    for block in range(len(blocks)):
        end = bounds[block + 1]
        for start in range(bounds[block], min(end, len(windows))):
            tails, heads = classes ** (end - start), classes ** (start + length - end)
            tail[:tails], head[:heads] = 0, heads == 1
            for code in range(classes ** (end - bounds[block])):
                tail[code % tails] += blocks[block, code]
            if heads > 1:
                following = classes ** (bounds[block + 2] - end)
                for code in range(following):
                    head[code * heads // following] += blocks[block + 1, code]
            for code in range(tails * heads):
                windows[start, code] += tail[code // heads] * head[code % heads]


@kernel
def _viterbi_of_windows(windows: Floats, classes: int, length: int) -> Ints:
    """The most probable path of the chain whose overlapping windows have these joints.

    `windows` has shape (steps - length + 1, classes ** length), numbered as blocks are. The
    chain's state is a window's last `length - 1` classes.
    """
    states = classes ** (length - 1)
    came_through = np.zeros((len(windows), states), np.int32)
    scores = np.zeros(states)
    for index, joint in enumerate(windows):
        reached = np.full(states, -np.inf)
        for state in range(states):
            # The first window counts whole, and the others given their state.
            given = np.sum(joint[state * classes : (state + 1) * classes]) if index else 1.0
            for code in range(state * classes, (state + 1) * classes):
                if joint[code] > 0:
                    score = scores[state] + math.log(joint[code] / given)
                    if score > reached[code % states]:
                        reached[code % states], came_through[index, code % states] = score, code
        scores = reached

    path = np.empty(len(windows) + length - 1, np.int64)
    state = int(scores.argmax())
    for index in range(len(windows) - 1, -1, -1):
        state, path[index + length - 1] = divmod(came_through[index, state], classes)
    for step in range(length - 2, -1, -1):
        state, path[step] = divmod(state, classes)
    return path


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
