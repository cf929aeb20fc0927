"""The search for the most probable class sequence, from the last step back.

A hypothesis is the classes from some step on. It holds its posterior probability jointly with each
component of that step, so every other hidden variable stays summed out. One that another beats in
every component can never win. With one component for each class, this is Viterbi's algorithm.
"""

import math

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.inference.mixture.merging import Layer, stable_order

ROUNDING = 1e-12


@kernel
def split_and_prune(
    hypotheses: Floats, classes: Ints, least_lead: float, pointers: Ints
) -> tuple[Floats, bool]:
    """Extend hypotheses, shape (count, components) in logs, by the class of each component.

    Returns the best, and whether none that could win was lost. The two rows of `pointers` get the
    hypothesis that each of them extends, and its new class.
    """
    count, components = hypotheses.shape
    kinds, origins, labels = classes.max() + 1, pointers[0], pointers[1]
    tops, totals = np.full(count * kinds, -math.inf), np.zeros(count * kinds)
    scaled = np.zeros((count, components))
    for origin in range(count):
        for component, label in enumerate(classes):
            extended = origin * kinds + label
            tops[extended] = max(tops[extended], hypotheses[origin, component])
        for component, label in enumerate(classes):
            if hypotheses[origin, component] > -math.inf:
                extended = origin * kinds + label
                scaled[origin, component] = math.exp(hypotheses[origin, component] - tops[extended])
                totals[extended] += scaled[origin, component]

    possible = np.flatnonzero(totals)
    ranked = possible[stable_order(-tops[possible] - np.log(totals[possible]))]
    kept, exact = 0, True
    for extended in ranked:
        origin, label = divmod(extended, kinds)
        lead = math.inf  # how much of its probability lies above the closest rival's
        for rival in range(kept):
            if labels[rival] == label and lead > ROUNDING:
                unit = math.exp(min(tops[origins[rival] * kinds + label] - tops[extended], 700))
                above = 0.0
                for component in range(components):
                    gap = scaled[origin, component] - unit * scaled[origins[rival], component]
                    above += max(gap, 0.0) * (classes[component] == label)
                lead = min(lead, above / totals[extended])
        if lead > least_lead and kept < len(origins):
            origins[kept], labels[kept] = origin, label
            kept += 1
        else:
            exact &= lead <= ROUNDING

    result = np.full((kept, components), -math.inf)
    for index in range(kept):
        for component, label in enumerate(classes):
            if label == labels[index]:
                result[index, component] = hypotheses[origins[index], component] - tops[ranked[0]]
    return result, exact


@kernel
def carry_back(hypotheses: Floats, layer: Layer, log_shares: Floats, components: int) -> Floats:
    """Restate hypotheses jointly with the previous layer's components, in place of this one's."""
    earlier = np.full((len(hypotheses), components), -math.inf)
    for index in range(len(hypotheses)):
        for branch, source in enumerate(layer.branches.sources):
            joint = hypotheses[index, layer.targets[branch]] + log_shares[branch]
            earlier[index, source] = _log_add(earlier[index, source], joint)
    return earlier


@kernel
def trace(pointers: Ints) -> Ints:
    """The classes of the first step's best hypothesis, from each step's `pointers`."""
    path, index = np.empty(len(pointers), np.int64), 0
    for step in range(len(path)):
        index, path[step] = pointers[step, 0, index], pointers[step, 1, index]
    return path


@inner_kernel
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low > high - 40 else high
