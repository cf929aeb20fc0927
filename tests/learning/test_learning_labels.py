"""`learn` on tables with categorical columns."""

import numpy as np
import pandas as pd
import pytest
from support.helpers import told, transition_edges

import twoslice
from twoslice import InputError, ResultWarning
from twoslice.data.sequences import read_sequences
from twoslice.learning.families import fit_dag
from twoslice.learning.held_out import Folds
from twoslice.learning.learner import Learner
from twoslice.learning.preparation import prepare
from twoslice.learning.reading import make_design
from twoslice.structure.pdag import Pdag

WARD = {
    ("state", "state", 1),
    ("treatment", "state", 1),
    ("state", "treatment", 0),
    ("state", "pulse", 0),
    ("pulse", "pulse", 1),
    ("pulse", "oxygen", 0),
    ("treatment", "oxygen", 1),
}


def ward(sequences=100, steps=30, seed=0):
    """The edges of WARD. The treatment also turns the weight of the pulse on oxygen."""
    rng, rows = np.random.default_rng(seed), []
    state, treated, pulse = rng.integers(3, size=sequences), np.zeros(sequences, int), 0
    for time in range(steps):
        moved = (state + np.where(treated, -1, 1)).clip(0, 2)
        state = np.where(rng.random(sequences) < 0.3, moved, state)
        pulse = 0.5 * pulse + 1.5 * state + rng.normal(size=sequences)
        oxygen = np.where(treated, 0.5, -0.5) * pulse + rng.normal(size=sequences)
        treated = (rng.random(sequences) < 0.2 + 0.3 * state).astype(int)
        labels = np.take(["well", "ill", "grave"], state), np.take(["none", "drug"], treated)
        columns = dict(zip(("state", "treatment"), labels, strict=True))
        keys = {"sequence": range(sequences), "time": time}
        rows.append(pd.DataFrame(keys | columns | {"pulse": pulse, "oxygen": oxygen}))
    return pd.concat(rows).sort_values(["sequence", "time"], ignore_index=True)


@pytest.fixture(scope="module")
def learned():
    return twoslice.learn(ward())


def test_the_graph_and_the_numbers_are_the_true_ones(learned):
    assert transition_edges(learned) == WARD
    rows = learned.model.to_dict()["transition"]
    weights = {row["given"]["treatment[t-1]"]: row["weights"]["pulse"] for row in rows["oxygen"]}
    assert weights == pytest.approx({"drug": 0.5, "none": -0.5}, abs=0.05)
    drug = {row["given"]["state"]: row["probabilities"][0] for row in rows["treatment"]}
    assert drug == pytest.approx({"well": 0.2, "ill": 0.5, "grave": 0.8}, abs=0.05)
    assert "Read as categorical: 'state', 'treatment'." in learned.summary


def test_only_an_edge_between_numbers_has_a_weight_and_all_have_a_strength(learned):
    edges = learned.edges
    assert (edges.weight.notna() == edges.source.isin(["pulse", "oxygen"])).all()
    assert edges.strength.between(0.05, 1).all()
    best = learned.candidates.head(len(WARD))
    assert set(zip(best.source, best.target, best.lag, strict=True)) == WARD
    assert learned.candidates.score.notna().all()


def test_the_model_goes_through_the_other_functions_with_the_labels(learned, tmp_path):
    learned.model.save(tmp_path / "model.yaml")
    model = twoslice.load_model(tmp_path / "model.yaml")
    table = twoslice.simulate(model, length=40, sequences=10)
    assert set(table.treatment) == {"none", "drug"}
    hidden = twoslice.decode(model, table.assign(state=None)).steps
    assert np.mean((hidden.p_state_well > 0.5) == (table.state == "well")) > 0.8
    assert twoslice.forecast(model, table, steps=3).steps.p_treatment_drug.between(0.2, 0.8).all()
    with told():
        assert np.isfinite(twoslice.monitor(model, table, normal=ward(seed=1)).steps.score).all()
    assert twoslice.fit(model, ward()).model.discrete == model.discrete


def test_codes_are_pointed_out_and_give_the_same_graph_once_declared():
    table = ward()
    table["state"] = table.state.map({"well": 7, "ill": 1, "grave": 3})
    with told():
        assert "use categorical='state'" in twoslice.learn(table).summary
    learned = twoslice.learn(table, categorical="state")
    assert transition_edges(learned) == WARD
    assert learned.model.discrete["state"] == ("1", "3", "7")
    assert twoslice.learn(table, **learned.options).edges.equals(learned.edges)


def test_unrelated_rare_flags_get_no_edges():
    for seed, rows in enumerate([300, 1000, 5000]):
        flags = pd.DataFrame(np.random.default_rng(seed).random((rows, 30)) < 0.01).add_prefix("f")
        with told():
            assert len(twoslice.learn(flags, categorical=list(flags)).edges) <= 1


@pytest.mark.parametrize("rows", [12, 90])
def test_a_parent_with_as_many_values_as_rows_gives_no_edge(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": rng.permutation(rows), "x": rng.normal(size=rows)})
    table["flag"] = rng.choice(["on", "off"], rows)
    with told():
        learned = twoslice.learn(table, categorical="id")
    assert learned.edges.empty
    assert learned.candidates.score.notna().all()
    assert np.isfinite(
        twoslice.decode(learned.model, table[::-1].reset_index(drop=True)).sequences.log_evidence
    ).all()


def test_a_rare_label_gives_no_false_edge_and_no_impossible_table():
    table = ward()
    table["site"] = np.where(np.isin(table.index, [0, 77, 900]), "away", "home")
    table.loc[500, "state"] = "unknown"
    learned = twoslice.learn(table)
    assert transition_edges(learned) == WARD
    strange = table[:30].assign(state="unknown", site="away")
    with told():
        for model in (learned.model, twoslice.fit(learned.model, table).model):
            assert np.isfinite(twoslice.decode(model, strange).sequences.log_evidence).all()


def test_empty_cells_of_both_kinds_are_filled():
    table = ward()
    columns = ["state", "treatment", "pulse", "oxygen"]
    table[columns] = table[columns].mask(np.random.default_rng(0).random((len(table), 4)) < 0.15)
    assert transition_edges(twoslice.learn(table)) == WARD


def delayed(rows=3000):
    """`echo` is a function of `mode` three steps before, which no correlation of codes shows."""
    rng = np.random.default_rng(0)
    mode = rng.integers(3, size=rows)
    echo = (np.roll(mode, 3) == 1) ^ (rng.random(rows) < 0.2)
    return pd.DataFrame({"mode": np.take(list("abc"), mode), "echo": np.where(echo, "hi", "lo")})


def test_a_longer_lag_is_warned_of_and_found():
    with pytest.warns(ResultWarning, match="earlier influence on 'echo'.*lags=\\[1, 3\\]"):
        assert twoslice.learn(delayed(), auto=False).edges.empty
    for options in ({"lags": 3}, {"lags": "auto", "auto": False}, {"stability": 0}):
        assert transition_edges(twoslice.learn(delayed(), **options)) == {("mode", "echo", 3)}


def test_a_driver_gets_no_parents_and_knowledge_holds():
    rules = [("require", "treatment", "pulse", 1), ("forbid", "state", "*", 0)]
    knowledge = pd.DataFrame(rules, columns=["rule", "source", "target", "lag"])
    with told():
        found = transition_edges(twoslice.learn(ward(), driver="treatment", knowledge=knowledge))
    assert ("treatment", "pulse", 1) in found
    assert {source for source, target, _ in found if target == "treatment"} <= {"treatment"}
    assert not [edge for edge in found if edge[::2] == ("state", 0)]
    knowledge.loc[0] = "require", "pulse", "state", 1
    with pytest.raises(InputError, match="only categorical parents"):
        twoslice.learn(ward(), knowledge=knowledge)


def test_a_label_that_never_changes_acts_within_the_step():
    table = ward()
    table["sex"] = np.where(table.time == 0, np.where(table.sequence % 2, "f", "m"), None)
    table["oxygen"] += table.sequence % 2
    expected = WARD | {("sex", "sex", 1), ("sex", "oxygen", 0)}
    assert transition_edges(twoslice.learn(table)) == expected
    with told() as messages:
        twoslice.learn(table, levels=True)
    assert any("such edges from 'sex' are missed" in message for message in messages)


def test_edges_from_such_a_label_in_few_sequences_are_warned_of():
    table = ward(6, 300).eval("oxygen = oxygen + sequence % 2")
    with pytest.warns(ResultWarning, match="from 'sex' rest on only 6 sequences"):
        twoslice.learn(table.assign(sex=np.where(table.sequence % 2, "f", "m")))


def test_a_label_that_goes_round_acts_within_the_step():
    day = np.arange(700) % 7
    sales = 3 * (day == 6) + np.random.default_rng(0).normal(size=700)
    table = pd.DataFrame({"time": range(700), "day": np.take(list("abcdefg"), day), "sales": sales})
    learned = twoslice.learn(table, lags=3)
    assert transition_edges(learned) == {("day", "day", 1), ("day", "sales", 0)}
    days = twoslice.simulate(learned.model, length=700).day
    assert (days[7:].to_numpy() == days[:-7]).all()
    with pytest.raises(InputError, match=r"'day' go round in 7 steps.*period=7"):
        twoslice.learn(table, period=7)


def test_a_slope_that_a_label_reverses_is_found_among_many_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 12))).add_prefix("x")
    table["mode"] = rng.choice(["forward", "reverse"], 1000)
    table["x1"] += np.where(table["mode"] == "forward", 1, -1) * np.roll(table.x0, 1)
    assert transition_edges(twoslice.learn(table)) == {("mode", "x1", 0), ("x0", "x1", 1)}


def test_a_class_with_labels_in_few_sequences_is_learned_from_those():
    table = ward()
    table.loc[table.sequence >= 12, "state"] = None
    with told() as messages:
        assert twoslice.learn(table, class_column="state").accuracy > 0.75
        assert not any("most labels" in message for message in messages)
        twoslice.learn(table)
    assert any("most labels of 'state' are missing" in message for message in messages)


def test_a_copy_of_a_label_follows_no_number():
    table = ward()
    assert len(transition_edges(twoslice.learn(table.assign(copy=table.state)))) == len(WARD) + 1


def test_a_numeric_driver_of_a_label_is_warned_of():
    dose = np.random.default_rng(0).normal(size=500)
    table = pd.DataFrame({"dose": dose, "responds": np.where(dose > 0, "yes", "no")})
    with pytest.warns(ResultWarning, match="'responds' follows 'dose'"):
        twoslice.learn(table, driver="dose")


def test_an_edge_into_the_class_may_be_required_and_its_lag_is_one():
    rule = {"rule": ["require"], "source": "treatment", "target": "state", "lag": 2}
    learned = twoslice.learn(ward(), class_column="state", lags=2, knowledge=pd.DataFrame(rule))
    assert ("treatment", "state", 2) in transition_edges(learned)
    with told():
        far = twoslice.learn(ward(), class_column="state", lags=[5]).model
    assert ("state", 1) in far.conditional("state").parents


def test_a_number_that_is_constant_in_one_group_keeps_its_other_parents():
    rng = np.random.default_rng(0)
    pump, gear = rng.integers(2, size=3000), rng.integers(3, size=3000)
    flow = pump * (2 + gear / 2 + rng.normal(size=3000))
    table = pd.DataFrame({"pump": pump, "gear": gear, "flow": flow})
    table["pressure"] = flow + rng.normal(size=3000)
    with told():
        found = transition_edges(twoslice.learn(table, categorical=["pump", "gear"]))
    assert found == {("pump", "flow", 0), ("gear", "flow", 0), ("flow", "pressure", 0)}


@pytest.mark.parametrize("noise", ["standard_t", "lognormal", "exponential"])
def test_heavy_tails_make_no_edges_from_labels_and_hide_no_true_ones(noise):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(getattr(rng, noise)(3, size=(2000, 10))).add_prefix("x")
    table = table.join(pd.DataFrame(rng.choice(list("abc"), (2000, 10))).add_prefix("label"))
    table["x0"] += (table.label0 == "a") * table.x0.std()
    table["x1"] *= np.where(table.label1 == "a", 10, 1)
    with told():
        found = transition_edges(twoslice.learn(table))
    assert found == {("label0", "x0", 0), ("label1", "x1", 0)}


def test_the_limit_on_parents_is_warned_of():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 27))).add_prefix("x")
    table["x0"] += table.drop(columns="x0").sum(axis=1).shift(fill_value=0)
    mode = np.random.default_rng(1).choice(["a", "b"], 3000)
    with told() as messages:
        twoslice.learn(table.assign(mode=mode, x1=table.x1 + (mode == "a")))
    assert any("at most 24 parents, so edges near 'x0'" in message for message in messages)


def test_stability_and_min_strength(learned):
    resampled = twoslice.learn(ward(), stability=5).candidates.set_index(
        ["source", "target", "lag"]
    )
    assert (resampled.stability[list(WARD)] == 1).all()
    assert resampled.stability.sum() == len(WARD)
    least = learned.edges[learned.edges.graph == "transition"].strength.min() + 0.01
    with told():
        assert len(transition_edges(twoslice.learn(ward(), min_strength=least))) == len(WARD) - 1


@pytest.mark.parametrize("remedy", [{"trend": True}, {"period": [10]}, {"levels": True}])
def test_a_baseline_is_warned_of_and_removed_from_the_numbers(remedy):
    table, none = ward(30, 200), {"trend": False, "period": [], "levels": False}
    shifts = {"trend": table.time / 40, "period": 2 * np.sin(table.time * np.pi / 5)}
    (keyword,) = remedy
    table["oxygen"] += shifts.get(keyword, table.sequence % 5)
    with told() as messages:
        twoslice.learn(table, auto=False)
    assert any(f"{keyword}=" in message for message in messages)
    learned = twoslice.learn(table, stability=0)
    assert {key: learned.options[key] for key in ("trend", "period", "levels")} == none | remedy
    assert transition_edges(learned) == WARD
    assert len(twoslice.simulate(learned.model, length=5)) == 5


def test_a_categorical_column_drives_the_class():
    table, new = ward(), ward(20, seed=1)
    table.loc[np.random.default_rng(0).random(len(table)) < 0.1, "state"] = None
    learned = twoslice.learn(table, class_column="state")
    assert transition_edges(learned) == WARD
    assert (
        "changes 'pulse', 'treatment'.\nIt follows 'state[t-1]', 'treatment[t-1]'."
        in learned.summary
    )
    decoded = twoslice.decode(learned.model, new.drop(columns="state")).steps
    assert learned.accuracy == pytest.approx(np.mean(decoded.state == new.state), abs=0.05)
    assert learned.accuracy > 0.75


def test_held_out_rows_are_decoded_as_decode_would(monkeypatch):
    """With a single fold, which is fitted to all rows."""
    monkeypatch.setattr("twoslice.learning.held_out.FOLDS", 1)
    table = ward(1, 600)
    design = make_design(read_sequences(table), "state")
    design, _ = prepare(design, Learner("search"))
    column = {
        (design.names[v], lag): c
        for c, (v, lag) in enumerate(zip(design.variables, design.lags, strict=True))
    }
    dag = Pdag(design.size, [(column[a, lag], column[b, 0]) for a, b, lag in WARD])
    transition = fit_dag(design, dag)
    slices = fit_dag(design.without_past(), Pdag(4)).conditionals(), transition.conditionals()
    model = twoslice.Model("state", (), design.categories, ("oxygen", "pulse"), slices)
    expected = twoslice.decode(model, table.drop(columns="state")).steps[1:].reset_index()
    held_out = Folds(design, transition, 1).decode(~design.is_class)
    decoded = np.take(model.discrete["state"], held_out.decoded)
    chances = [expected.loc[row, f"p_state_{state}"] for row, state in enumerate(decoded)]
    assert (decoded == expected.state)[30:].all()  # the two begin differently
    assert held_out.confidence[30:] == pytest.approx(chances[30:], abs=1e-6)


def test_the_model_leaves_out_edges_that_mislead_the_class(public_data):
    def read(name):
        table = pd.read_csv(public_data / "occupancy" / name)
        is_day = pd.to_datetime(table.date).dt.hour.between(8, 17)
        return table.assign(part=np.where(is_day, "day", "night"))

    with told():
        learned = twoslice.learn(read("datatraining.txt"), class_column="Occupancy", stability=0)
        for name in ("datatest.txt", "datatest2.txt"):
            assert twoslice.decode(learned.model, read(name)).accuracy > 0.97
    assert learned.accuracy > 0.97
    assert "To decode better" in learned.summary


def test_a_number_that_causes_a_label_is_warned_of():
    rng = np.random.default_rng(0)
    heat = pd.Series(rng.normal(size=2000)).ewm(alpha=0.3).mean()
    alarm = np.where(heat + 0.2 * rng.normal(size=2000) > 0.4, "on", "off")
    with told() as messages:
        learned = twoslice.learn(pd.DataFrame({"heat": heat, "alarm": alarm}))
    assert "may be turned round: 'alarm -> heat'" in learned.summary
    assert any(
        "'alarm' follows 'heat[t-1]'" in each and "turned round" in each for each in messages
    )


def test_a_direction_that_rests_on_the_kinds_alone_is_not_oriented():
    heat = np.random.default_rng(0).normal(size=2000)
    learned = twoslice.learn(pd.DataFrame({"heat": heat, "alarm": np.where(heat > 0, "on", "off")}))
    assert transition_edges(learned) == {("alarm", "heat", 0)}
    assert not learned.edges.oriented.any()
    assert "may be turned round: 'alarm -> heat'" in learned.summary


@pytest.mark.parametrize("options", [{"method": "pef"}, {"method": "pc"}])
def test_what_takes_only_numbers_names_both_options(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}=.*'state'.*categorical="):
        twoslice.learn(ward(), **options)
