"""Terms that the model needs and that are no causes, and true links that resemble them."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.series import learn, links

from twoslice.model.conditional import Parent
from twoslice_experiments.benchmarks.real.cases import read_case
from twoslice_experiments.benchmarks.real.ours import trial

FIXED = {"stability": 0, "factors": 0, "trend": False, "period": 0, "levels": False}


def noise(count, rows=2000, seed=0):
    return np.random.default_rng(seed).standard_normal((count, rows))


def delayed(series, lag=1):
    return np.append(np.zeros(lag), series[: len(series) - lag])


def remembering(series, memory):
    return lfilter([1], [1, -memory], series)


def learned_from(columns, lags=2, **options):
    return learn(np.column_stack(columns), **FIXED | {"lags": lags} | options)[0]


def chain(count):
    """Each column follows the noise of the one before, and nothing that it has from others."""
    shocks = noise(count)
    return [shocks[0], *(own + delayed(last) for last, own in pairwise(shocks))]


def reasons(learned):
    terms = learned.candidates.dropna(subset="reason")
    return {(term.source, term.target, term.lag): term.reason for term in terms.itertuples()}


@pytest.mark.parametrize("stability", [0, 5])
def test_a_term_that_undoes_a_path_is_in_the_model_alone(stability):
    learned = learned_from(chain(3), stability=stability)
    assert links(learned) == {("x0", "x1", 1), ("x1", "x2", 1)}
    assert reasons(learned) == {("x0", "x2", 2): "undoes a path"}
    assert Parent("x0", 2) in learned.model.conditional("x2").continuous_parents
    scores = learned.candidates.set_index(["source", "target", "lag"]).score
    assert scores["x0", "x2", 2] < min(scores["x0", "x1", 1], scores["x1", "x2", 1])
    assert "no causes: 1 term." in learned.summary


def test_longer_paths_are_followed_in_any_units():
    columns = [column * 100.0**power for power, column in enumerate(chain(5))]
    learned = learned_from(columns, lags=4)
    assert links(learned) == {(f"x{i}", f"x{i + 1}", 1) for i in range(4)}
    assert reasons(learned)["x0", "x4", 4] == "undoes a path"


def test_too_few_lags_leave_terms_that_only_partly_undo_a_path():
    learned = learned_from(chain(6), lags=2)
    assert links(learned) == {(f"x{i}", f"x{i + 1}", 1) for i in range(5)}


def test_a_path_through_the_sources_own_past():
    first, second = noise(2)
    learned = learned_from([remembering(first, 0.6), second + delayed(first)])
    assert reasons(learned) == {("x0", "x1", 2): "undoes a path"}


@pytest.mark.parametrize("parents", [1, 2])
def test_among_links_that_pass_on_values_it_takes_two_terms(parents):
    a, b, middle, last, *others = noise(12)
    columns = [a, b, middle + delayed(a + (parents - 1) * b), last + delayed(middle), others[0]]
    for own in others[1:]:
        columns.append(own + 0.9 * delayed(columns[-1]))
    expected = {("x0", "x3", 2), ("x1", "x3", 2)} if parents == 2 else set()
    assert reasons(learned_from(columns)).keys() == expected


@pytest.mark.parametrize("weight", [-0.4, -0.9])
@pytest.mark.parametrize("beside", [0, 4])
def test_a_link_that_opposes_a_path_stays(weight, beside):
    source, middle, target = noise(3, seed=1)
    middle = middle + 0.8 * delayed(source)
    target = target + 0.8 * delayed(middle) + weight * delayed(source, 2)
    learned = learned_from([source, middle, target, *chain(4)[:beside]], lags=3)
    assert ("x0", "x2", 2) in links(learned)
    assert len(reasons(learned)) == (3 if beside else 0)


@pytest.mark.parametrize("memories", [(0, 0), (0.5, 0), (0.97, 0), (1, 0), (0, 0.95), (0.5, 0.5)])
@pytest.mark.parametrize("beside", [0, 4])
def test_a_link_to_a_change_stays(memories, beside):
    source, target = noise(2, seed=1)
    source = remembering(source, memories[0])
    target = remembering(target + delayed(source) - delayed(source, 2), memories[1])
    learned = learned_from([source, target, *chain(4)[:beside]], lags=3)
    assert links(learned) >= {("x0", "x1", 1), ("x0", "x1", 2)}


def test_a_cycles_second_lag_stays():
    learned = learned_from(list(lfilter([1], [1, -0.6, 0.36], noise(3))))
    assert (len(learned.edges), reasons(learned)) == (6, {})


def test_required_edges_stay_and_without_auto_all_do():
    rule = pd.DataFrame({"rule": ["require"], "source": "x0", "target": "x2", "lag": 2})
    for options in ({"knowledge": rule}, {"auto": False}):
        learned = learned_from(chain(3), **options)
        assert (("x0", "x2", 2) in links(learned), reasons(learned)) == (True, {})


@pytest.mark.parametrize("shared", [0, 0.016])
def test_beside_factors_an_edge_must_stand_out_from_the_noise_that_is_shared(shared):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((3000, 24))
    values += shared * values @ rng.standard_normal((24, 24))
    values[:, 1] += 0.5 * values[:, 0]
    values += np.outer(remembering(rng.standard_normal(3000), 0.5), rng.uniform(1, 2, 24))
    learned = learned_from(list(values.T), lags=1, factors=1)
    assert [{source, target} for source, target, _ in links(learned)] == [{"x0", "x1"}]
    assert bool(reasons(learned)) == bool(shared)


def test_only_an_edge_between_numbers_has_a_shape():
    source, target, chance = noise(3)
    frame = pd.DataFrame({"a": source, "b": target + delayed(source) + (chance > 0)})
    edges = learn(frame.assign(valve=np.where(chance > 0, "open", "shut")), auto=False)[0].edges
    assert edges.set_index("source")["shape"].fillna("").to_dict() == {"a": "line", "valve": ""}


@pytest.mark.parametrize(("name", "lags"), [("20_1B", 3), ("40_1_3", 6)])
def test_finance(public_data, name, lags):
    case = read_case("finance", name, public_data / "finance")
    found = trial(case, **FIXED | {"lags": lags, "factors": 3})
    assert (found["value"] >= 0.97, found["f1"] >= 0.8) == (True, True)


def test_walks_that_match_by_chance_have_no_edge_of_no_weight():
    reasons = []
    for seed in range(6):
        found, _ = learn(pd.DataFrame(noise(12, 500, seed).cumsum(axis=1).T).add_prefix("x"))
        assert (found.edges.weight.abs() > found.edges.error / 5).all()
        reasons += found.candidates.reason.dropna().tolist()
    assert "two random walks that match by chance" in reasons


def test_a_walk_that_another_follows_keeps_its_edge():
    steps, own = noise(2)
    follower = remembering(0.1 * delayed(steps.cumsum()) + own, 0.9)
    found, _ = learn(pd.DataFrame({"x": steps.cumsum(), "y": follower}))
    assert found.edges.query("source == 'x' and target == 'y'").weight.sum() == pytest.approx(
        0.1, abs=0.03
    )
