import tracemalloc

import numpy as np
import pandas as pd
from support.helpers import told

import twoslice
from twoslice.learning.limits import memory_needed
from twoslice.learning.options import Choices


def test_the_memory_that_labels_take_is_foreseen():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((20_000, 12))).add_prefix("x")
    table["word"] = rng.choice([*"abc"], len(table))
    with told():
        twoslice.learn(table[:300], threads=1)  # so that no compiling is measured
        tracemalloc.start()
        twoslice.learn(table, lags=4, threads=1)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    needed = memory_needed("search", 13, len(table), Choices((1, 2, 3, 4)), has_labels=True)
    assert 0.6 * needed < peak < needed
