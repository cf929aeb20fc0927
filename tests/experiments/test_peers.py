from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from twoslice import InputError
from twoslice_experiments.benchmarks.adapters import LEARNERS
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, score_edges

SMOKE = yaml.safe_load((Path(__file__).parents[2] / "config/smoke.yaml").read_text())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", LEARNERS)
def test_every_peers_edges_come_back_with_their_lags_and_directions(name):
    values = np.random.default_rng(0).standard_normal((1000, 2, 6))
    values[:, 1, 3] += 0.8 * values[:, 0, 2]
    values[:, 1, 0] += 0.8 * values[:, 1, 3] - 0.7 * values[:, 1, 1]
    values[:, 1, 5] += 0.8 * values[:, 0, 5]
    values[:, 1, 4] += 0.8 * values[:, 1, 5]  # only time orients this one
    edges = LEARNERS[name](values)
    edges = edges.query("graph == 'transition'") if "graph" in edges else edges
    found = edges[["source", "target", "lag"]].replace({f"x{i}": i for i in range(6)})
    true = {(2, 3, 1), (3, 0, 0), (1, 0, 0), (5, 5, 1), (5, 4, 0)}
    assert set(found.itertuples(index=False, name=None)) == true
    assert np.all(edges.get("oriented", True))


@pytest.mark.parametrize("name", SMOKE["benchmarks"]["peers"]["learners"])
def test_the_peers_of_a_smoke_run_repeat_themselves(name):
    values = generate("alarm", 0, 30, *PAPER_SAMPLE).values
    first = LEARNERS[name](values)
    for _ in range(3):
        pd.testing.assert_frame_equal(LEARNERS[name](values), first)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((0, 1, 2), "the lag 2"),
        ((0, 1, -1), "the lag -1"),
        (("x10", "x1", 1), "the source 'x10', not 0 to 9"),
        ((0, "rain", 1), "the target 'rain'"),
        ((3, 3, 0), "to itself"),
    ],
)
def test_a_learners_impossible_row_is_refused(row, message):
    instance = generate("cancer", 0, variables=10, sequences=10, steps=2)
    with pytest.raises(InputError, match=message):
        score_edges(pd.DataFrame([row], columns=["source", "target", "lag"]), instance)
