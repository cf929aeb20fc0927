"""The second paper's two decoders, given the exact probability of every path."""

from collections import defaultdict
from itertools import groupby
from math import log, prod


def marginal(paths, steps):
    totals = defaultdict(float)
    for path, probability in paths.items():
        totals[tuple(path[step] for step in steps)] += probability
    return totals


def grouped_scores(paths, group):
    """Each path's probability under the chain of averaged windows."""
    length = len(next(iter(paths)))

    def window(path, steps):
        def joint(shift):
            parts = [list(block) for _, block in groupby(steps, lambda t: (t - shift) // group)]
            return prod(marginal(paths, block)[tuple(path[t] for t in block)] for block in parts)

        return sum(map(joint, range(group))) / group

    def score(path):
        later = range(1, length - group + 1)
        return window(path, range(group)) * prod(
            window(path, range(t, t + group)) / window(path, range(t, t + group - 1)) for t in later
        )

    return {path: score(path) for path in paths}


def iterative(paths):
    free = list(range(len(next(iter(paths)))))
    while free:
        total = sum(paths.values())
        beliefs = {step: marginal(paths, [step]) for step in free}
        step = max(free, key=lambda t: sum(p * log(p / total) for p in beliefs[t].values()))
        (best,) = max(beliefs[step], key=beliefs[step].get)
        paths = {path: probability for path, probability in paths.items() if path[step] == best}
        free.remove(step)
    return next(iter(paths))
