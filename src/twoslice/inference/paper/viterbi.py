"""Viterbi's algorithm for a Markov chain of any order."""

import math

import numpy as np

from twoslice.compute import Floats, Ints, kernel


@kernel
def viterbi(windows: Floats, classes: int, length: int) -> Ints:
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
