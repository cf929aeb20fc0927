import numpy as np
import pandas as pd
import pytest
from support.helpers import told

from twoslice.data.sequences import read_sequences
from twoslice.learning.reading import make_design


@pytest.fixture
def table():
    """Sequence b comes first, and skips its step 10."""
    values = np.random.default_rng(0).standard_normal((60, 3))
    keys = {"sequence": np.repeat(["b", "a"], 30), "time": np.tile(np.arange(30), 2)}
    return pd.DataFrame(values, columns=list("zxy")).assign(**keys).drop(10)


@pytest.fixture
def design(table):
    with told():
        return make_design(read_sequences(table))


@pytest.mark.parametrize("lags", [(1, 0), (3, 1, 0), (2, 0)])
@pytest.mark.parametrize("columns", [slice(None), np.array([2, 0, 1]), np.array([0, -1])])
def test_a_block_has_the_correlations_of_the_shifted_columns(table, design, lags, columns):
    every_step = pd.MultiIndex.from_product([["a", "b"], range(30)])
    steps = table.set_index(["sequence", "time"]).reindex(every_step)[list("xyz")]
    shifted = {lag: steps.groupby(level=0).shift(lag) for lag in range(max(lags) + 1)}
    whole = pd.concat(shifted, axis=1).dropna()
    expected = whole[list(lags)].iloc[:, columns]
    block = design.at_lags(lags[:-1]).block()
    some = block.among(np.arange(block.size)[columns])
    assert some.rows == len(expected)
    np.testing.assert_allclose(some.matrix, expected.corr())
    np.testing.assert_allclose(block.means[columns], expected.mean())


@pytest.mark.parametrize(("shape", "warned"), [((3, 40), True), ((20, 3, 40), False)])
def test_only_a_flat_array_of_few_steps_looks_transposed(shape, warned):
    with told() as messages:
        read_sequences(np.zeros(shape))
    assert ["transpose it" in message for message in messages] == [True] * warned


def test_offsets_find_each_column_in_the_flat_values(design):
    rows = design.rows[:, None]
    np.testing.assert_array_equal(
        design.values.ravel()[3 * rows + design.offsets],
        design.values[rows - design.lags, design.variables],
    )


def test_first_steps_come_in_the_order_of_their_labels(design):
    assert (design.first_steps().rows.tolist(), design.gaps) == ([0, 30], 1)
