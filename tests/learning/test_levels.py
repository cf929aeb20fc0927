"""Short sequences, each with its own levels."""

import numpy as np
import pandas as pd
import pytest
from support.helpers import told

import twoslice

LINKED = np.array([[0.9, 0, 0, 0], [0.8, 0.5, 0, 0], [0, 0, 0.8, -0.2], [0, 0, 0.5, 0]])


def panel(count, lengths, *weights, start=None):
    """The weights are for each lag. With `start`, first steps have that spread about the level."""
    rng, size, burn = np.random.default_rng(5), len(weights[0]), 60 * (start is None)
    values = rng.normal(size=(count, burn + max(lengths), size))
    values[:, 0] *= start or 1
    for step in range(1, values.shape[1]):
        for lag, matrix in enumerate(weights[:step], 1):
            values[:, step] += values[:, step - lag] @ matrix.T
    values = values[:, burn:] + 3 * rng.normal(size=(count, 1, size))
    sequences, steps = np.nonzero(np.arange(max(lengths)) < rng.choice(lengths, (count, 1)))
    return pd.DataFrame(values[sequences, steps]).add_prefix("v").assign(sequence=sequences)


def weights_of(table, **options):
    with told() as messages:
        edges = twoslice.learn(table, levels=True, threads=1, stability=0, **options).edges
    assert "too low" not in " ".join(messages)
    return edges.query("graph == 'transition'").set_index(["source", "target", "lag"]).weight


@pytest.mark.parametrize(
    ("count", "lengths", "start"),
    [(1000, [10], None), (3000, [5], None), (600, range(3, 25), None), (1000, [10], 6)],
)
def test_the_weights_are_unbiased_and_no_edge_is_false(count, lengths, start):
    found = weights_of(panel(count, lengths, LINKED, start=start), lags=1, factors=0)
    true = {(f"v{j}", f"v{i}", 1): LINKED[i, j] for i, j in np.argwhere(LINKED)}
    assert found.to_dict() == pytest.approx(true, abs=0.06)


def test_so_are_those_of_longer_lags():
    found = weights_of(panel(1000, [10], 0.5 * np.eye(2), 0.3 * np.eye(2)), lags=2)
    assert found.groupby("lag").mean().tolist() == pytest.approx([0.5, 0.3], abs=0.05)


def test_so_are_they_with_as_many_readings_as_sequences():
    found = weights_of(panel(40, [12], 0.7 * np.eye(40)), auto=False)
    own = [found[f"v{v}", f"v{v}", 1] for v in range(40)]
    assert np.mean(own) == pytest.approx(0.7, abs=0.04)


def test_the_drawn_levels_do_not_depend_on_names_or_units():
    table = panel(200, [8], LINKED)
    other = table.rename(columns={"v0": "z"}).eval("v3 = 1000 * v3")
    usual, changed = (weights_of(each, auto=False) for each in (table, other))
    assert changed["z", "z", 1] == pytest.approx(usual["v0", "v0", 1], abs=1e-4)


def test_forecasts_cover():
    table = panel(400, [14], 0.9 * np.eye(2)).assign(time=np.tile(range(14), 400))
    seen = table[table.time < 10]
    model = twoslice.learn(seen, levels=True, auto=False).model
    ahead = twoslice.forecast(model, seen, 4).steps.merge(table, on=["sequence", "time"])
    assert ahead.v0.between(ahead.lower_v0, ahead.upper_v0).mean() == pytest.approx(0.95, abs=0.025)
