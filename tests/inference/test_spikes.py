import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import told

import twoslice

TRUE = np.arange(1200) // 100 % 2


@pytest.fixture(autouse=True)
def _quiet():
    with told():
        yield


def plant(seed, memory=0.0):
    """The class shifts `a` and `b`, and `b` also follows `u` and the rare pulses of `kick`."""
    rng = np.random.default_rng(seed)
    a, b, u = rng.standard_normal((3, len(TRUE)))
    kick = 1.0 * (np.arange(len(TRUE)) % 97 == 50) + rng.normal(0, 0.01, len(TRUE))
    b += 1.5 * TRUE + np.roll(u + 8 * kick, 1)
    table = {"a": lfilter([1], [1, -memory], a + 1.5 * TRUE), "b": b, "u": u, "kick": kick}
    return pd.DataFrame(table).assign(k=np.take(["off", "on"], TRUE))


@pytest.fixture(scope="module", params=[0, 0.8])
def memory(request):
    return request.param


@pytest.fixture(scope="module")
def model(memory):
    with told():
        return twoslice.load_model(
            twoslice.learn(plant(0, memory), class_column="k").model.to_dict()
        )


def spiked(table, row, name, size):
    return table.assign(**{name: table[name] + size * (table.index == row)})


@pytest.mark.parametrize(
    ("row", "name", "size"),
    [
        (30, "a", 12),
        (130, "a", -1000),
        (30, "b", 1e6),
        (0, "a", 50),
        (199, "b", -50),
        (30, "u", -50),
    ],
)
def test_one_spike_does_not_flip_a_learned_class(model, memory, row, name, size):
    table = plant(1, memory).head(200)
    clean, dirty = (
        twoslice.decode(model, each) for each in (table, spiked(table, row, name, size))
    )
    assert dirty.steps.k.equals(clean.steps.k)
    assert dirty.steps.columns.equals(clean.steps.columns)
    assert abs(dirty.steps.p_k_on - clean.steps.p_k_on)[row] < 0.1


def test_the_scores_still_count_the_spike(model, memory):
    table = spiked(plant(1, memory).head(200), 30, "a", 100)
    decoded = twoslice.decode(model, table)
    scores = decoded.sequences.iloc[0]
    assert scores.log_joint == pytest.approx(twoslice.score_path(model, table, decoded.steps.k))
    assert scores.log_joint < scores.log_evidence < -3000


def test_a_model_written_by_hand_is_taken_as_exact(model, memory):
    written = {key: model.to_dict()[key] for key in model.to_dict().keys() - {"doubt", "normal"}}
    table = spiked(plant(1, memory).head(200), 30, "a", 100)
    assert twoslice.decode(twoslice.load_model(written), table).steps.k[30] == "on"


@pytest.mark.parametrize("online", [False, True])
def test_pulses_that_others_follow_and_lasting_moves_are_believed(model, memory, online):
    table = plant(1, memory).head(400)
    after_pulses = twoslice.decode(model, table, online=online).steps.k[51::97]
    assert after_pulses.equals(table.k[51::97])
    table.loc[20:60, "b"] += 30
    assert (twoslice.decode(model, table, online=online).steps.k[22:60] == "on").all()


def test_online_the_spike_is_passed_over_too_and_the_rows_are_the_batchs(model, memory):
    table = spiked(spiked(plant(1, memory).head(120), 30, "a", 100), 60, "b", 100)
    table.loc[[0, 59, 80, 81], "b"] = [-70, np.nan, -40, -40]
    batch = twoslice.decode(model, table, online=True).steps
    rows = pd.DataFrame(map(twoslice.OnlineDecoder(model).step, table.to_dict("records")))
    np.testing.assert_allclose(rows.p_k_on, batch.p_k_on, atol=1e-9)
    assert (batch.k[25:40] == "off").all()
