"""What users bring with a class: the graph, the held-out figures, glitches and mirrored sensors."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import chain_table, told, transition_edges

import twoslice
from twoslice.learning.held_out import assign_folds


def learn(table, **options):
    with told() as messages:
        return twoslice.learn(table, stability=0, **options), "\n".join(messages)


def decode(model, table):
    with told() as messages:
        return twoslice.decode(model, table), "\n".join(messages)


def model_edges(model):
    return {
        (a, b, lag) for b, conditional in model._slices[1].items() for a, lag in conditional.parents
    }


def switching(rng, rows, rate=0.02):
    return np.cumsum(rng.random(rows) < rate) % 2


def machine(seed, rows=1500):
    """Wear raises the vibration and its noise, the vibration heats, and the flow is apart."""
    rng = np.random.default_rng(seed)
    worn, (vibration, heat, flow) = switching(rng, rows), rng.standard_normal((3, rows))
    vibration = lfilter([1], [1, -0.5], vibration * (1 + worn) + 2 * worn)
    columns = {"vibration": vibration, "heat": heat + vibration, "flow": flow}
    return pd.DataFrame(columns).assign(state=np.where(worn, "worn", "fine"))


def separate_classes(count, rows):
    """One sequence of each class, with their means ten deviations apart."""
    classes = np.arange(count).repeat(rows)
    x, y = np.random.default_rng(0).standard_normal((2, len(classes)))
    return pd.DataFrame({"sequence": classes, "k": classes, "x": x + 10 * classes, "y": y})


def lagged_chain(seed, rows=1000):
    """Each of ten readings follows the one before it, and the class shifts three."""
    rng = np.random.default_rng(seed)
    classes, values = switching(rng, rows), rng.standard_normal((rows, 10))
    values[:, [0, 3, 6]] += 0.6 * classes[:, None]
    for column in range(1, 10):
        values[1:, column] += 0.7 * values[:-1, column - 1]
    return pd.DataFrame(values).add_prefix("x").assign(k=classes)


def test_a_model_that_decodes_better_only_by_luck_costs_no_edge():
    """With this seed, a model with fewer edges wins by more than half a point."""
    learned, _ = learn(lagged_chain(16), class_column="k")
    chain = {(f"x{column}", f"x{column + 1}", 1) for column in range(9)}
    expected = chain | {("k", name, 0) for name in ("x0", "x3", "x6")}
    assert transition_edges(learned) == expected
    assert model_edges(learned.model) == expected | {("k", "k", 1)}
    assert "leaves out" not in learned.summary


def test_the_edges_are_the_datas_whatever_decodes_best():
    """The class sets the level of a slow reading, which its own past hides from the class."""
    rng = np.random.default_rng(0)
    classes, (slow, other) = np.arange(30) % 2, rng.standard_normal((2, 30, 40))
    slow = 8 * classes[:, None] + rng.standard_normal((30, 1)) + slow.cumsum(axis=1) / 10
    columns = {"slow": slow.ravel(), "other": lfilter([1], [1, -0.7], other).ravel()}
    table = pd.DataFrame(columns).assign(sequence=np.arange(30).repeat(40), k=classes.repeat(40))
    learned, _ = learn(table, class_column="k")
    own_pasts = {("slow", "slow", 1), ("other", "other", 1)}
    assert transition_edges(learned) == own_pasts
    assert set(learned.candidates.head(2)[["source", "target", "lag"]].apply(tuple, 1)) == own_pasts
    assert model_edges(learned.model) == {("k", "k", 1), ("k", "slow", 0), ("other", "other", 1)}
    assert (
        "the model leaves out some of the graph's edges: 1 from readings to 'slow'.\n"
        "In their place, it has the class change 'slow'."
    ) in learned.summary
    assert learned.accuracy == decode(learned.model, table)[0].accuracy == 1


def test_occupancy_with_and_without_its_best_sensor(public_data):
    training, first, second = (
        pd.read_csv(public_data / "occupancy" / f"{name}.txt").drop(columns="date")
        for name in ("datatraining", "datatest", "datatest2")
    )
    learned, _ = learn(training, class_column="Occupancy")
    assert decode(learned.model, first)[0].accuracy >= 0.97
    assert decode(learned.model, second)[0].accuracy >= 0.97
    # An HMM on the other sensors has 76%, and "always empty" 79%.
    assert decode(learned.model, second.assign(Light=np.nan))[0].accuracy >= 0.8
    assert {("Occupancy", "CO2", 0), ("Light", "Light", 1)} <= transition_edges(learned)
    assert "leaves out some of the graph's edges: those from the class to 'CO2'" in learned.summary

    with told():
        with_class, without = (
            twoslice.forecast(model, first[:600], steps=1, backtest=200).backtest
            for model in (learned.model, learn(training, ignore="Occupancy")[0].model)
        )
    ratios = with_class.set_index("variable").error / without.set_index("variable").error
    assert (ratios[["CO2", "Humidity", "HumidityRatio", "Temperature"]] < 1.1).all()


def test_classes_with_one_sequence_each_are_held_out_in_parts():
    learned, messages = learn(separate_classes(10, 40), class_column="k")
    assert learned.accuracy == 1
    assert "overconfident" not in messages


def test_no_fold_takes_a_whole_class():
    labels = np.array([-1, 2, 2, -1, *[0] * 10, 1, 1, 1, -1])
    assert assign_folds(labels).tolist() == [0, 0, 2, 2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 0, 1, 3, 3]


def test_the_summary_shows_which_classes_are_confused():
    table = separate_classes(40, 21)
    table.loc[table.k == 33, "x"] -= 10
    table.loc[table.k == 7, "k"] = 6
    summary = learn(table, class_column="k", lags=1)[0].summary
    assert "Always answering the commonest class, '6', gives 5.0%" in summary
    lines = summary.partition("confusion table:\n")[2].splitlines()
    rows = {line.split()[0]: line.split()[1:] for line in lines[1:26]}
    assert rows["6"] == ["40", "100.0%"]
    for label, other in (("32", "33"), ("33", "32")):
        count, right, instead, wrong = rows[label]
        assert (count, instead) == ("20", other)
        assert right == f"{1 - int(wrong.strip('()')) / 20:.1%}"
    assert lines[26] == "  and 14 more, each right in at least 100.0% of its rows"


@pytest.mark.parametrize("mislabelled", [False, True])
def test_only_overconfident_probabilities_are_warned_of(mislabelled):
    table = machine(0)
    if mislabelled:
        table.loc[table.index[table.state == "worn"][300:400], "state"] = "fine"
    learned, messages = learn(table, class_column="state")
    wrong = float(re.search(r"wrong in ([\d.]+)% of those", learned.summary)[1])
    assert ("overconfident" in messages) == mislabelled == (wrong > 1)


def test_tennessee_eastmans_faults_are_decoded_overconfidently(public_data):
    """Faults 3 and 9 are all but invisible. Every third sensor keeps the test short."""
    runs = {k: np.loadtxt(public_data / f"tennessee-eastman/d0{k}.dat") for k in (0, 1, 3, 9)}
    runs[0] = runs[0].T
    tables = [pd.DataFrame(run[:, ::3]).add_prefix("x").assign(fault=k) for k, run in runs.items()]
    learned, messages = learn(tables, class_column="fault")
    assert "the class's probabilities are overconfident" in messages
    assert "the commonest class, '0', gives 25.8%" in learned.summary
    assert re.search(r"\n  0 +499 +[1-7]\d\.\d%  [39] \(\d+\)", learned.summary)
    assert re.search(r"\n  1 +479 +(100|9\d)\.\d%", learned.summary)


def test_a_glitch_is_named_and_a_change_of_class_is_not():
    model, table = learn(machine(0), class_column="state")[0].model, machine(1)
    assert not decode(model, table)[1]
    step = table.index[(table.state == "fine").rolling(21, center=True).min() == 1][0]
    table.loc[step, "vibration"] += 40
    decoded, messages = decode(model, table.assign(sequence="pump", time=table.index + 5000))
    assert decoded.steps.state[step] == "fine"
    # Its children, the heat and the next vibration, are far out too, but only through it.
    assert f"at step {step + 5000} of sequence pump, 'vibration' is " in messages
    assert "furthest of" not in messages


@pytest.mark.parametrize("options", [{"class_column": "state"}, {"ignore": "state"}])
def test_a_mirror_that_freezes_is_improbable_and_blamed(options):
    training, normal, healthy = (
        machine(seed, 600).eval("mirror = 3 - 2 * flow") for seed in range(3)
    )
    frozen = healthy.assign(mirror=healthy.mirror.mask(healthy.index > 300).ffill())
    model = learn(training, **options)[0].model
    before, after = (decode(model, each)[0].sequences.log_evidence[0] for each in (healthy, frozen))
    assert after < before - 1000
    # Its noise allows for a sensor that is written with fewer digits.
    assert not decode(model, healthy.round(3))[1]
    with told():
        watched = twoslice.monitor(model, frozen, normal=normal)
    assert watched.steps.alarm[301:].all()
    assert watched.alarms.iloc[-1][["suspect_1", "rests_on"]].tolist() == [
        "mirror",
        "flow -> mirror",
    ]


@pytest.mark.parametrize(
    ("columns", "options", "weights"),
    [
        ("e = 2 * a", {}, {("a", "e"): 2}),
        ("e = a + d / 500\nf = -a", {}, {("a", "e"): 1, ("d", "e"): 0.002, ("a", "f"): -1}),
        ("e = a - d", {"levels": True}, {("a", "e"): 1, ("d", "e"): -1}),
        ("e = 2 * d", {"driver": "e"}, {("e", "d"): 0.5}),
        ("e = 2 * a", {"knowledge": [["forbid", "*", "e", 0]]}, {}),
    ],
)
def test_a_linear_function_gets_only_the_edges_from_its_sources(columns, options, weights):
    if rules := options.get("knowledge"):
        options = {"knowledge": pd.DataFrame(rules, columns=["rule", "source", "target", "lag"])}
    table = chain_table(10, 100).eval(columns)
    learned, messages = learn(table, **options)
    assert "is a linear function of" in messages
    added = {(*pair, 0) for pair in weights}
    assert transition_edges(learned) == {("a", "b", 1), ("b", "c", 0)} | added
    edges = learned.edges.query("graph == 'transition' and lag == 0")
    edges = edges.set_index(["source", "target"]).loc[list(weights)]
    assert edges.weight.to_dict() == pytest.approx(weights)
    assert (edges.oriented == ("driver" in options)).all()
    assert not decode(learned.model, table)[1]


def test_a_multiple_is_found_among_more_variables_than_rows():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 30))).add_prefix("x")
    model = learn(table.assign(y=3 * table.x7, z=-table.x7))[0].model
    assert model.to_dict()["transition"]["z"][0]["weights"] == pytest.approx({"x7": -1})


def test_a_category_that_never_occurs_is_warned_of():
    table = machine(0, 300)
    for unused in ([], ["broken"]):
        states = pd.Categorical(table.state, ["fine", *unused, "worn"])
        learned, messages = learn(table.assign(state=states), class_column="state")
        assert learned.model.discrete["state"] == ("fine", "worn")
        assert ("never occur in 'state'" in messages) == any(unused)


def test_the_folds_do_not_give_away_where_the_class_changes():
    def table(seed):
        rng = np.random.default_rng(seed)
        states = np.cumsum((rng.random(3000) < 0.05) * rng.integers(1, 6, 3000)) % 6
        readings = np.eye(6)[states] + rng.standard_normal((3000, 6))
        return pd.DataFrame(readings).add_prefix("x").assign(state=states)

    learned = [learn(table(seed), class_column="state")[0] for seed in range(3)]
    new = [decode(each.model, table(10 + seed))[0].accuracy for seed, each in enumerate(learned)]
    assert np.mean([each.accuracy for each in learned]) == pytest.approx(np.mean(new), abs=0.03)


def test_rows_beside_a_fold_do_not_give_away_its_class():
    """Eight runs of the same noise, each labelled as a class of its own."""
    rng = np.random.default_rng(0)
    accuracies = []
    for _ in range(3):
        runs = [pd.DataFrame(rng.normal(size=(250, 3)), columns=[*"abc"]) for _ in range(8)]
        rules = pd.DataFrame({"rule": "require", "source": "run", "target": [*"abc"], "lag": 0})
        tables = [run.assign(run=f"run {number}") for number, run in enumerate(runs)]
        accuracies.append(learn(tables, class_column="run", knowledge=rules)[0].accuracy)
    assert np.mean(accuracies) < 0.25  # chance is 0.125


@pytest.mark.parametrize("labels_beside", [False, True])
def test_the_step_out_of_a_fold_does_not_give_away_its_class(labels_beside):
    """The even classes are the same noise, so only the odd class that follows could tell them."""
    rng, classes = np.random.default_rng(0), np.repeat(np.arange(20), 25)
    table = pd.DataFrame({"x": rng.normal(size=500) + 10 * classes * (classes % 2), "k": classes})
    table = table.assign(word=rng.choice(["a", "b"], 500)) if labels_beside else table
    rules = pd.DataFrame({"rule": ["forbid"], "source": "x", "target": "x", "lag": 1})
    # The last fifth of each even class cannot be told, and that is a tenth of the rows.
    assert learn(table, class_column="k", knowledge=rules)[0].accuracy < 0.87


def shared_cause(seed, rows, apart=0.0):
    """The class moves a slow cause of all six readings, and two of them `apart` from the rest."""
    rng = np.random.default_rng(seed)
    classes = switching(rng, rows, 0.05)
    cause = lfilter([1], [1, -0.9], rng.standard_normal(rows)) + classes
    readings = cause[:, None] + 0.7 * rng.standard_normal((rows, 6))
    readings[:, :2] += apart * classes[:, None]
    return pd.DataFrame(readings).add_prefix("x").assign(k=classes)


def patients(seed, count, length=15, rate=0.03):
    """Each has levels of its own, so only one whose class changes shows which class it had."""
    rng = np.random.default_rng(seed)
    classes = (np.arange(count)[:, None] + (rng.random((count, length)) < rate).cumsum(axis=1)) % 2
    readings = rng.standard_normal((count, length, 2)) + 8 * rng.standard_normal((count, 1, 2))
    table = pd.DataFrame((readings + 3 * classes[..., None]).reshape(-1, 2), columns=["a", "b"])
    return table.assign(k=classes.ravel(), sequence=np.arange(count).repeat(length))


@pytest.mark.parametrize(("apart", "least", "most"), [(0, 0.4, 0.7), (1.2, 0.93, 1)])
def test_the_accuracy_with_a_factor_is_that_on_new_data(apart, least, most):
    learned, _ = learn(shared_cause(0, 1500, apart), class_column="k", factors=1)
    new = decode(learned.model, shared_cause(1, 4000, apart))[0].accuracy
    assert least < new < most
    assert learned.accuracy == pytest.approx(new, abs=(most - least) / 3)


def test_the_accuracy_with_levels_is_that_on_new_sequences():
    learned, _ = learn(patients(0, 200), class_column="k", levels=True)
    new = decode(learned.model, patients(1, 300))[0].accuracy
    assert 0.6 < new < 0.8
    assert learned.accuracy == pytest.approx(new, abs=0.1)


def test_a_large_table_with_levels_is_held_out_in_a_sample_that_has_both_classes():
    learned, _ = learn(patients(0, 200, 100, 0.05), class_column="k", levels=True)
    assert "Held-out accuracy over 4,000 rows" in learned.summary
    assert re.search(r"commonest class, '[01]', gives 5\d\.\d%", learned.summary)
    assert learned.accuracy > 0.95


def test_the_model_with_a_factor_leaves_out_readings_that_mislead():
    """Four readings wander, so in one table they seem to tell the classes' long spells apart."""

    def table(seed):
        rng, classes = np.random.default_rng(seed), np.arange(1200) // 150 % 2
        readings = rng.standard_normal((1200, 7)) + rng.standard_normal((1200, 1))
        readings[:, 0] += 1.2 * classes
        readings[:, 3:] += rng.standard_normal((8, 4)).repeat(150, axis=0) * 2
        return pd.DataFrame(readings).add_prefix("x").assign(k=classes)

    learned, _ = learn(table(5), class_column="k", factors=1)
    assert decode(learned.model, [table(seed) for seed in (1, 2, 3)])[0].accuracy > 0.9


def test_levels_are_held_out_beside_gaps_labels_and_a_trend():
    table = patients(2, 20, 60, 0.1).assign(time=np.tile(np.arange(60), 20))
    rng = np.random.default_rng(0)
    table = table.assign(a=table.a + table.time, word=rng.choice(["x", "y"], len(table)))
    table = table.assign(
        b=table.b.mask(table.index % 17 == 0), k=table.k.mask(table.index % 5 == 0)
    )
    table = table[table.time != 30]
    one, two = (
        learn(rows, class_column="k", levels=True, trend=True, threads=threads)[0]
        for rows, threads in ((table, 1), (table[::-1], 2))
    )
    assert one.accuracy == two.accuracy > 0.9
