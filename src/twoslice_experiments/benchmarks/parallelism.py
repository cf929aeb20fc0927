"""A bound on what many cores could gain: all of `learn`'s work over its longest chain.

The work is cut up as for many threads, and its pieces are timed one by one. Of pieces that could
run together, only the longest lies on the chain. All work outside the pieces does.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from twoslice.structure.search import search
from twoslice_experiments.config import Scaling
from twoslice_experiments.speedup.schedule import Trace, scheduled
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, plain, warm_up_large


def run(variables: str, settings: Scaling) -> pd.DataFrame:
    values = generate(settings.network, 0, int(variables), *PAPER_SAMPLE).values
    warm_up_large(values)
    trace, stages = Trace(), []

    def marked(stage: str, work: Callable[..., Any], *arguments: Any) -> Any:
        start = len(trace.events)
        trace.note()
        result = work(*arguments)
        trace.note()
        seconds = np.diff(trace.times[start:]).tolist()
        chain = scheduled(trace.events[start + 1 :], seconds, unlimited=True)
        stages.append([stage, sum(seconds), chain])
        return result

    marked_search = partial(marked, "search", search)
    with patch("twoslice.learning.learner.search", marked_search), trace.in_place_of_threads():
        marked("learn", plain, values, max(settings.threads))
    table = pd.DataFrame(stages, columns=["stage", "work", "chain"])
    table = table.groupby("stage", as_index=False).sum()
    return table.assign(
        network=settings.network, variables=values.shape[2], threads=max(settings.threads)
    )
