"""Random tables with several oddities at once, under random options."""

import numpy as np
import pandas as pd
import pytest
from support.helpers import told

import twoslice


def odd_case(seed):
    rng = np.random.default_rng(seed)
    rows, width = rng.choice([60, 120]), rng.integers(3, 5)
    steps = np.arange(rows)
    states = steps // rng.integers(3, 40) % 2
    values = rng.standard_normal((rows, width)) + np.outer(states, rng.normal(0, 3, width))
    table = pd.DataFrame(values).add_prefix("x")
    columns = {"flag": states, "constant": 0.1, "copy": 2 * table.x0, "count": steps}
    table = table.assign(**{name: each for name, each in columns.items() if rng.random() < 0.3})
    table = table.mask(rng.random(table.shape) < rng.choice([0, 0, 0.1]))
    if rng.random() < 0.3:
        table[steps % 20 == 0] = np.nan
    options = {"levels": True, "trend": True, "period": 4, "lags": [1, 3], "factors": 1}
    options = {key: value for key, value in options.items() if rng.random() < 0.3}
    if "levels" in options or rng.random() < 0.3:
        table["sequence"] = steps // 20
    return table, options | {"regimes": [None, 1, 2, 2][seed % 4]}


@pytest.mark.parametrize("seed", range(16))
def test_the_model_can_be_saved_and_finds_its_own_table_possible(seed):
    table, options = odd_case(seed)
    with told():
        learned = twoslice.learn(table, **options)
        decoded = twoslice.decode(twoslice.load_model(learned.model.to_dict()), table)
    assert "nan" not in learned.summary
    assert "constant" not in {*learned.edges.source, *learned.edges.target}
    assert np.isfinite(decoded.sequences.log_evidence).all()


@pytest.mark.parametrize("levels", [False, True])
def test_a_blank_first_row_in_every_sequence_changes_no_transition_edge(levels):
    values = np.random.default_rng(0).standard_normal((6, 100, 2))
    values[:, 1:, 1] += values[:, :-1, 0]
    blank = np.pad(values, [(0, 0), (1, 0), (0, 0)], constant_values=np.nan)
    with told():
        usual, learned = (twoslice.learn(each, levels=levels) for each in (values, blank))
    assert "0 gaps" in learned.summary
    weights = (each.edges.query("graph == 'transition'").weight for each in (usual, learned))
    np.testing.assert_allclose(*weights)


def test_a_regime_without_rows_beside_labels_raises_no_warning_of_numpys():
    values = np.random.default_rng(0).standard_normal((120, 3))
    table = pd.DataFrame(values).add_prefix("x").assign(day=[*"pqrs"] * 30)
    with told() as messages:
        twoslice.learn(table, regimes=2)
    assert not any("Degrees of freedom" in message for message in messages)
