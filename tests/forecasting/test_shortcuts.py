"""What only saves time changes no forecast."""

import numpy as np
import pandas as pd
import pytest

import twoslice
from twoslice.forecasting import past, responses, weight_draws
from twoslice.model.doubt import relative_moves
from twoslice_experiments.benchmarks.speed import inputs

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")


@pytest.fixture(scope="module")
def model():
    return twoslice.learn(inputs.numbers(300, 4), auto=False, lags=3).model


@pytest.mark.parametrize("cells", [1, 500])
def test_the_steps_may_be_cut_into_any_blocks_and_interpreted(model, monkeypatch, cells):
    def tables():
        found = twoslice.forecast(model, inputs.holed(80, 4), 9, backtest=3)
        return found.steps, found.backtest, twoslice.effects(model, "x0", 30)

    whole = tables()
    monkeypatch.setattr(responses, "CELLS_AT_ONCE", cells)
    monkeypatch.setattr(responses, "_substitute", responses._substitute.interpreted)
    monkeypatch.setattr(weight_draws, "_add_terms", weight_draws._add_terms.interpreted)
    for one, other in zip(whole, tables(), strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_a_sequence_is_forecast_alike_beside_others_that_hide_other_cells():
    table = inputs.short_runs(400, 26)
    model = twoslice.learn(table, auto=False, levels=True).model
    table.loc[[99, 149], "x3"] = np.nan
    together = twoslice.forecast(model, table, 3, threads=1).steps
    for sequence in range(4):
        alone = twoslice.forecast(model, table[table.sequence == sequence], 3).steps
        part = together[together.sequence == sequence].reset_index(drop=True)
        pd.testing.assert_frame_equal(part, alone)


def test_the_spreads_are_those_of_the_moves_up_to_each_end(model):
    values = inputs.holed(900, 4)[list(model.variables)].to_numpy() * [1, 5, 0.2, np.nan]
    values[700, :2] += 1000
    usual, largest, least = np.transpose([model.doubt.moves[name] for name in model.variables])
    moves = pd.DataFrame(values).diff().abs()
    moves = moves.clip(upper=largest * np.fmax(moves.median() / usual, 1), axis=1)
    ends = [1, 2, 400, 400, 900]
    for end, found in zip(ends, past.own_spreads(model, values, np.array(ends)), strict=True):
        parts = moves[:end], moves[:end].tail(past.RECENT)
        sizes = [relative_moves(p.sum().to_numpy(), p.count().to_numpy(), usual) for p in parts]
        np.testing.assert_allclose(found, np.fmax(np.fmax(*sizes), least))
    assert found[1] > 4
