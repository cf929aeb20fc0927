"""The benchmark of the bands of `effects`."""

import numpy as np
import pandas as pd
import pytest

from twoslice_experiments.benchmarks import effects, tables


def test_a_shock_takes_both_delayed_paths():
    weights = effects.SYSTEMS["Two delayed paths"].draw_weights(np.random.default_rng(0))
    direct, to_b, to_c = weights[2, 2, 0], weights[1, 1, 0], weights[0, 2, 1]
    responses = effects.respond(weights, np.eye(16, 1).reshape(4, 4))
    assert responses[:, 2] == pytest.approx([0, 0, 0, direct + to_b * to_c])


@pytest.mark.filterwarnings("ignore::twoslice.errors.ResultWarning")
def test_a_long_table_has_narrow_bands_about_the_true_response():
    rng, chain = np.random.default_rng(0), effects.SYSTEMS["A chain"]
    found = pd.DataFrame(effects.trial(chain, 3000, rng) for _ in range(5)).mean()
    assert found[["held", "zeros_held"]].min() > 0.8
    assert 0 < found["width"] < 0.1


def test_the_last_row_is_of_all_simulations():
    runs = pd.DataFrame({"kind": [*"aabb"], "rows": 50, "held": [1, 1, 0, 1]})
    found = tables.effects(runs).numbers[["kind", "count", "held", "error"]]
    assert found.to_numpy().tolist() == [["a", 2, 1, 0], ["b", 2, 0.5, 0.5], ["All", 4, 0.75, 0.25]]
