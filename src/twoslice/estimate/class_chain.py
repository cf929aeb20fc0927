"""The class's own Markov chain."""

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.data.design import Design
from twoslice.model.model import Categorical, Conditional, Parent


def class_probabilities(classes: Ints, count: int, first: Ints, later: Ints) -> Floats:
    """Row i is for a step after class i, and the last row for the first step of a sequence.

    `first` and `later` are the steps that begin a sequence, and those that follow another. One
    more observation, spread evenly, keeps every class possible after every other.
    """
    known = np.flatnonzero(classes >= 0)
    breaks = np.ones(len(classes), np.int64)
    breaks[later] = 0
    joined = np.diff(breaks.cumsum()[known]) == 0
    before, after, steps = (
        each[joined] for each in (classes[known[:-1]], classes[known[1:]], np.diff(known))
    )
    counts = np.full((count + 1, count), 1 / count)
    np.add.at(counts, (before, after), 1)
    # Unlabelled steps between two labels are taken to hold at most one change.
    np.add.at(counts, (before, before), (steps - 1) / 2)
    np.add.at(counts, (after, after), (steps - 1) / 2)
    usual = (np.bincount(classes[known], minlength=count) + 1) / (len(known) + count)
    counts[-1] = np.bincount(classes[first][classes[first] >= 0], minlength=count) + count * usual
    return counts / counts.sum(axis=1, keepdims=True)


def class_conditionals(design: Design, name: str) -> tuple[Conditional, Conditional]:
    """In the initial slice and in the transition, from all of the table's labels."""
    steps = design.first_steps().rows, design.at_lags(1, 0).rows
    table = class_probabilities(design.classes, len(design.states), *steps)
    *later, first = (Categorical(tuple(row)) for row in table.tolist())
    return Conditional((), (), (first,)), Conditional((Parent(name, 1),), (), tuple(later))
