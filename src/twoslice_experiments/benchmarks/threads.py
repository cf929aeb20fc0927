"""A whole `learn --no-auto` on each thread count, beside `numpy.corrcoef` of its transitions."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from twoslice_experiments.config import Scaling
from twoslice_experiments.structure.instances import generate, transitions
from twoslice_experiments.structure.learners import PAPER_SAMPLE, plain, warm_up
from twoslice_experiments.timing import timed


def run(network: str, settings: Scaling) -> pd.DataFrame:
    """Each repetition times every entry, so that a busy machine slows all of them alike."""
    warm_up(plain)
    values = generate(network, 0, settings.threads_at, *PAPER_SAMPLE).values
    entries: dict[tuple[str, int], Callable[[], object]] = {
        ("corrcoef", 1): partial(np.corrcoef, transitions(values), rowvar=False)
    }
    for threads in settings.threads:
        entries["learn", threads] = partial(plain, values, threads)
    return pd.DataFrame(
        {"network": network, "variables": values.shape[2], "repetition": repetition}
        | {"method": method, "threads": threads, "seconds": timed(work)[1]}
        for repetition in range(settings.repetitions)
        for (method, threads), work in entries.items()
    )
