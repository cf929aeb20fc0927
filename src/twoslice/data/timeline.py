"""Where a table's rows lie in the time of a model's trends and seasons."""

import numpy as np

from twoslice.compute import Floats
from twoslice.data.sequences import Sequences
from twoslice.model.baseline import Timeline


def own_timeline(sequences: Sequences) -> Timeline:
    """From the table's first time, in its step."""
    return Timeline()


def times_on(timeline: Timeline, sequences: Sequences) -> Floats:
    """Each row's time, in steps."""
    steps = np.cumsum(sequences.skipped + 1.0)
    return steps - steps[sequences.starts[:-1]].repeat(np.diff(sequences.starts))
