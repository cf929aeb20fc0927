import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import told, transition_edges
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app
from twoslice_experiments.benchmarks.regimes import switching_plant
from twoslice_experiments.benchmarks.unlabelled import share_right

ROWS = 900
TRUE = np.array(["calm", "storm", "calm"]).repeat(ROWS // 3)
EDGES = {("a", "a", 1), ("a", "b", 1), ("b", "c", 0)}


def learn(table, **options):
    with told() as messages:
        return twoslice.learn(table, **options), "\n".join(messages)


def regimes_of(learned, table):
    with told():
        return twoslice.decode(learned.model, table).steps[learned.model.class_variable]


def weather(seed=0):
    """A storm turns the link from a to b round, and changes no mean and no variance."""
    a, b, c, d, e = np.random.default_rng(seed).standard_normal((5, ROWS))
    a = lfilter([1], [1, -0.5], a)
    b[1:] += np.where(TRUE == "calm", 1, -1)[1:] * a[:-1]
    return pd.DataFrame({"a": a, "b": b, "c": c + b, "d": d, "e": e})


@pytest.fixture(scope="module")
def found():
    learned, messages = learn(weather(), regimes="auto")
    assert not messages
    return learned


def test_regimes_and_their_graph_are_found_together(found):
    assert found.model.discrete == {"regime": ("1", "2")}
    assert transition_edges(found) == EDGES | {("regime", "b", 0)}
    assert np.mean(regimes_of(found, weather()) == np.where(TRUE == "calm", "1", "2")) > 0.99


def test_the_summary_says_how_long_each_lasts_and_what_sets_it_apart(found):
    lines = found.summary.splitlines()
    (first,) = (index for index, line in enumerate(lines) if line.startswith("  1: 66."))
    assert "rows at a time on average" in lines[first]
    assert lines[first + 1].startswith("    the weight of a[t-1] -> b is ")


def test_the_options_repeat_the_run_whatever_the_threads_units_and_order(found):
    assert found.options["regimes"] == 2
    again, _ = learn(weather(), **found.options, threads=1)
    pd.testing.assert_frame_equal(again.edges, found.edges)
    other, _ = learn(weather().iloc[:, ::-1] * 1000 + 5, **found.options)
    np.testing.assert_allclose(other.edges.strength, found.edges.strength, atol=1e-4)


def test_three_regimes_that_share_their_means_are_found():
    table = twoslice.simulate(switching_plant(12, 3, 0), 2000)
    learned, _ = learn(table, ignore="mode", regimes="auto")
    assert learned.options["regimes"] == 3
    assert share_right(regimes_of(learned, table), table["mode"]) > 0.98


@pytest.mark.parametrize("seed", range(2))
def test_one_regime_gets_one_and_the_usual_graph(seed):
    calm = weather(seed).head(300)
    learned, messages = learn(calm, regimes="auto")
    assert (learned.options["regimes"], messages) == (1, "")
    assert "One regime" in learned.summary
    assert transition_edges(learned) == EDGES


def test_regimes_that_the_data_do_not_have_are_a_warning():
    assert "one regime fits better than 2" in learn(weather().head(300), regimes=2)[1]


def test_a_few_labels_name_the_regimes_and_the_other_rows_count():
    table = weather().assign(sky=pd.Series(TRUE).where(lambda _: np.arange(ROWS) % 50 == 7))
    learned, _ = learn(table, class_column="sky", regimes=2)
    assert learned.transitions == ROWS - 1
    assert np.mean(regimes_of(learned, weather()) == TRUE) > 0.99


def test_a_regime_without_a_label_gets_a_name():
    table = weather().assign(sky=np.where(np.arange(ROWS) < 100, "calm", None))
    learned, _ = learn(table, class_column="sky", regimes="auto")
    assert learned.model.discrete["sky"] == ("calm", "regime_1")
    assert np.mean((regimes_of(learned, weather()) == "calm") == (TRUE == "calm")) > 0.99


def test_the_class_avoids_the_name_of_a_column():
    learned, _ = learn(weather().rename(columns={"d": "regime"}), regimes=2)
    assert learned.model.class_variable not in ("regime", None)


def with_holes(table):
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.05)


def with_factor(table):
    return table + np.random.default_rng(1).standard_normal((ROWS, 1)) * [0, 0, 1, 1, 1]


def with_levels(table):
    sequence = np.arange(ROWS) // 150
    return table.assign(d=table.d + 5 * sequence, sequence=sequence)


FORBID = pd.DataFrame([["forbid", "regime", "a", 0]], columns=["rule", "source", "target", "lag"])


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (with_holes, {}),
        (with_factor, {"factors": 1}),
        (with_levels, {"levels": True}),
        (lambda table: table.assign(d=table.d + table.index / 100), {"trend": True}),
        (lambda table: table.assign(f=1.0, g=2 * table.d), {}),
        (pd.DataFrame, {"lags": 3, "driver": "a"}),
        (pd.DataFrame, {"stability": 3, "min_strength": 0.1, "knowledge": FORBID}),
        (pd.DataFrame, {"auto": False}),
    ],
)
def test_regimes_combine_with_the_other_options(change, options):
    table = change(weather())
    learned, _ = learn(table, regimes=2, **options)
    assert {("a", "b", 1), ("regime", "b", 0)} <= transition_edges(learned)
    assert share_right(regimes_of(learned, table), TRUE) > 0.98


def shifted(states, seed=0):
    noise = np.random.default_rng(seed).standard_normal((len(states), 3))
    return pd.DataFrame(noise + np.outer(states, [3, -3, 0]), columns=list("abc"))


SPELLS = np.arange(600) // 70 % 2


@pytest.mark.parametrize(
    ("states", "options"),
    [(np.arange(600) // 300, {"trend": True}), (SPELLS, {"levels": True})],
    ids=["trend", "levels"],
)
def test_a_baseline_does_not_take_the_regimes_effect(states, options):
    sequence = np.arange(600) // 100 * ("levels" in options)
    table = shifted(states).assign(sequence=sequence)
    table["a"] += 2 * sequence
    learned, _ = learn(table, regimes="auto", **options)
    assert learned.options["regimes"] == 2
    assert share_right(regimes_of(learned, table), states) > 0.98


@pytest.mark.parametrize("names", [["ok", "bad"], ["bad", "ok"]])
def test_a_label_on_each_first_row_names_the_regimes(names):
    sequence = np.arange(300) // 30
    true = pd.Series(np.take(names, sequence % 2))
    table = shifted(sequence % 2).assign(sequence=sequence)
    learned, _ = learn(table.assign(k=true[::30]), class_column="k", regimes=2)
    assert np.mean(regimes_of(learned, table) == true) > 0.98
    assert "29 rows at a time" in learned.summary


def test_a_flag_that_tells_the_regime_leaves_none_to_find():
    learned, _ = learn(shifted(SPELLS).assign(flag=SPELLS), regimes="auto")
    assert learned.options["regimes"] == 1
    assert {("flag", "a", 0), ("flag", "b", 0)} <= transition_edges(learned)


@pytest.mark.parametrize("values", [[0, 0, 1], [20.5, 21, 22, 21], ["shut", "shut", "open"]])
def test_a_switch_does_not_take_the_regimes_over(values):
    steps = np.arange(1200)
    table = pd.DataFrame(np.random.default_rng(3).normal(size=(1200, 3)), columns=[*"abc"])
    table = table.assign(
        a=table.a + 2 * (steps // 40 % 2), door=np.take(values, steps // 55, mode="wrap")
    )
    learned, _ = learn(table, regimes=2)
    assert share_right(regimes_of(learned, table), steps // 40 % 2) > 0.93
    assert {target for source, target, _ in transition_edges(learned) if source == "regime"} == {
        "a"
    }


def test_a_rare_flag_that_no_regime_changes_is_not_taken_for_a_stuck_sensor():
    alarm = 1 * (np.random.default_rng(0).random(600) < 0.03)
    _, messages = learn(shifted(SPELLS).assign(alarm=alarm), regimes=2)
    assert not [message for message in messages if "keeps its value" in message]


def test_a_switch_that_no_regime_changes_keeps_its_small_noise():
    table = shifted(SPELLS).assign(door=np.arange(600) // 110 % 2)
    with_regimes, without = (
        learn(table, regimes=k, auto=False)[0].model.conditional("door") for k in (2, None)
    )
    assert with_regimes.deviations == pytest.approx(without.deviations, rel=0.01)


@pytest.mark.parametrize("options", [{}, {"lags": 0}, {"regimes": "auto"}])
def test_regimes_are_found_behind_labels(options):
    rng = np.random.default_rng(4)
    states = np.cumsum(rng.random(1500) < 0.02) % 2
    symbols = np.where(
        states, *(rng.choice([*"xyz"], 1500, p=p) for p in ([0.7, 0.2, 0.1], [0.1, 0.2, 0.7]))
    )
    table = pd.DataFrame({"event": symbols})
    learned, _ = learn(table, **{"regimes": 2} | options)
    assert share_right(regimes_of(learned, table), states) > 0.93
    assert transition_edges(learned) == {("regime", "regime", 1), ("regime", "event", 0)}
    assert "the share of event = x is 0." in learned.summary


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_regime_without_rows_is_not_split():
    words = np.random.default_rng(1).choice(["p", "q"], 100)
    _, messages = learn(shifted(np.zeros(100)).assign(word=words), regimes=3)
    assert "one regime fits better than 3" in messages


def test_without_lags_the_model_is_a_plain_hidden_markov_model():
    table = shifted(SPELLS)
    learned, _ = learn(table, regimes=2, lags=0)
    assert learned.options["lags"] == 0
    assert transition_edges(learned) == {("regime", "a", 0), ("regime", "b", 0)}
    assert share_right(regimes_of(learned, table), SPELLS) > 0.98


def test_a_long_hole_gives_no_false_edge():
    table = weather().assign(d=lambda table: table.d + 3 * (TRUE == "storm"))
    table.loc[50:500, "d"] = None
    learned, _ = learn(table, regimes=2)
    assert transition_edges(learned) == EDGES | {("regime", "b", 0), ("regime", "d", 0)}


ISOLATED = shifted(SPELLS).assign(time=np.r_[0, 2:601], k=pd.Series(["alone"]))
STUCK = shifted(SPELLS).assign(c=lambda table: table.c.mask(table.index < 200, 1.0))
UNRELATED = pd.Series(np.arange(600) // 45 % 2)[::10]


def test_a_stuck_sensor_is_set_aside_and_makes_no_regime():
    learned, _ = learn(STUCK, regimes="auto")
    assert (learned.options["regimes"], len(learned.set_aside)) == (2, 199)
    assert share_right(regimes_of(learned, STUCK), SPELLS) > 0.98


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (STUCK, {"keep_outliers": True}, "value: 'c'"),
        (shifted(SPELLS).assign(k=UNRELATED), {"class_column": "k"}, "follow something else"),
        (shifted(SPELLS).head(19), {"regimes": "auto"}, "no more than 1 regime to be tried"),
        (shifted(0 * SPELLS), {"factors": 1}, "a hidden factor can stand in"),
        (shifted(0 * SPELLS).assign(k=UNRELATED), {"class_column": "k"}, "change no reading"),
        (ISOLATED, {"class_column": "k"}, "name regimes at random: 'alone'"),
    ],
    ids=["stuck", "labels", "few rows", "factor", "no effect", "isolated label"],
)
def test_doubtful_regimes_are_a_warning(table, options, message):
    assert message in learn(table, **{"regimes": 4 if "value" in message else 2} | options)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regimes": 0}, "regimes"),
        ({"regimes": "many"}, "regimes"),
        ({"regimes": 2.5}, "regimes"),
        ({"regimes": 1000}, "regimes"),
        ({"regimes": 2, "method": "pc"}, "does not use regimes"),
        ({"regimes": 1, "class_column": "sky"}, "counts the labels of class_column='sky' too"),
    ],
)
def test_a_bad_option_is_a_clear_error(options, message):
    table = weather().assign(sky=TRUE)
    with pytest.raises(twoslice.InputError, match=message):
        twoslice.learn(table, **({"ignore": () if "class_column" in options else "sky"} | options))


def test_the_commands_model_goes_through_the_other_functions(found, tmp_path):
    weather().to_csv(file := tmp_path / "weather.csv", index=False)
    result = CliRunner().invoke(app, ["learn", str(file), "--regimes", "2", "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    model = twoslice.load_model(tmp_path / "model.yaml")
    assert regimes_of(found, file).equals(twoslice.decode(model, file).steps.regime)
    assert twoslice.forecast(model, file, 1).steps.p_regime_1[0] > 0.9
    fitted = twoslice.fit(model, file)
    assert 0 <= fitted.log_evidence - fitted.history.log_evidence[0] < 3


def rough(seed, shift=2, volatility=1, freedom=3):
    """Four readings with memory and Student's noise, which SPELLS shift or stir up."""
    noise = np.random.default_rng(seed).standard_t(freedom, (600, 4)) / 1.5
    noise *= np.where(SPELLS, volatility, 1)[:, None]
    return pd.DataFrame(lfilter([1], [1, -0.4], noise, axis=0) + shift * SPELLS[:, None])


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_do_not_take_a_regime(seed):
    learned, _ = learn(table := rough(seed), regimes=2)
    assert share_right(regimes_of(learned, table), SPELLS) > 0.93


def test_heavy_tails_are_not_counted_as_a_further_regime():
    learned, _ = learn(rough(0), regimes="auto")
    assert learned.options["regimes"] == 2
    assert learn(rough(0), **learned.options)[0].model == learned.model


def test_regimes_that_change_only_the_noise_are_found():
    learned, _ = learn(table := rough(0, shift=0, volatility=2.5, freedom=100), regimes=2)
    assert share_right(regimes_of(learned, table), SPELLS) > 0.97


@pytest.mark.parametrize(("row", "size"), [(0, 40), (100, 12), (350, -1000), (599, 40)])
@pytest.mark.parametrize("regimes", [2, "auto"])
def test_one_spike_does_not_take_a_regime(row, size, regimes):
    table = shifted(SPELLS / 3)
    table.loc[row, "a"] += size
    learned, _ = learn(table, regimes=regimes)
    assert learned.options["regimes"] == 2
    assert share_right(regimes_of(learned, table), SPELLS) > 0.95


def test_a_longer_lag_is_chosen_and_no_regime_stands_in_for_it():
    a, b, c = np.random.default_rng(0).standard_normal((3, 600))
    table = pd.DataFrame({"a": a, "b": b + 2 * np.roll(a, 3) + 1.5 * SPELLS, "c": c})
    learned, messages = learn(table, regimes=2)
    assert (transition_edges(learned), messages) == ({("a", "b", 3), ("regime", "b", 0)}, "")
    assert share_right(regimes_of(learned, table), SPELLS) > 0.95


def test_the_phases_of_an_oscillation_are_a_lag_and_no_regimes():
    a, b, c = np.random.default_rng(0).standard_normal((3, 1200))
    a, b = lfilter([1], [1, -1.6, 0.8], a), lfilter([1], [1, -1.7, 0.9], b)
    table = pd.DataFrame({"a": a, "b": b, "c": c + 1.5 * np.tile(SPELLS, 2)})
    learned, _ = learn(table, regimes=2)
    assert learned.options["lags"] == 2
    assert share_right(regimes_of(learned, table), np.tile(SPELLS, 2)) > 0.93
