"""The judge of every choice: whether it gives later, held-out rows a higher density."""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.learning.design import Design

HELD_OUT = 1 / 3  # of each sequence's steps
BLOCKS = 20  # of rows, which count as independent
ERRORS = 1.5  # standard errors, by which a gain must pass 0


def later_steps(design: Design) -> Bools:
    """For each step: whether it is held out."""
    lengths = np.bincount(design.sequences)
    remaining = lengths.cumsum()[design.sequences] - np.arange(len(design.sequences))
    return remaining <= HELD_OUT * lengths[design.sequences]


def is_gain(gains: Floats) -> Bools:
    """Whether they pass the noise. They are in log density, with a first axis of held-out rows."""
    blocks = np.array([each.sum(axis=0) for each in np.array_split(gains, min(BLOCKS, len(gains)))])
    return blocks.sum(axis=0) > ERRORS * np.sqrt(len(blocks)) * blocks.std(axis=0)
