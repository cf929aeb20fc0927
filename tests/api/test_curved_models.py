"""A model with curves, through every job, against its formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from support.curves import (
    NAMES,
    NOISE,
    plant,
    plant_means,
    plant_table,
    polyline,
    row,
    run_plant,
    town,
)
from support.helpers import told

import twoslice
from twoslice.errors import InputError, ResultWarning

MODEL, TABLE = plant(), plant_table(300, seed=1)
STEPS = 6


@pytest.fixture(scope="module")
def learned():
    return twoslice.learn(plant_table(3000), stability=0).model


@pytest.fixture(scope="module")
def seasonal():
    return twoslice.learn(town(1500), stability=0).model


def residuals(table):
    values = table[NAMES].to_numpy().T
    return (values[:, 2:] - plant_means(values[:, 1:-1], values[:, :-2], values[:, 2:])).T / NOISE


def columns(found, part):
    return found.steps[[f"{part}_{name}" for name in NAMES]].to_numpy()


def test_the_file_keeps_curves_and_inputs(learned, seasonal, tmp_path):
    for model in (MODEL, learned, seasonal):
        model.save(tmp_path / "model.yaml")
        again = twoslice.load_model(tmp_path / "model.yaml")
        assert again.to_dict() == model.to_dict()
        assert again.is_as_learned == (model is not MODEL)
    document = learned.to_dict()
    document["transition"]["yield"][0]["curves"][0]["feed[t-1]"]["values"][5] += 1
    assert not twoslice.load_model(document).is_as_learned


@pytest.mark.parametrize(
    ("curve", "message"),
    [
        ({"feed": {"at": [1, 0], "values": [0, 1]}}, "rising numbers"),
        ({"feed": {"at": [0, 1], "values": [0]}}, "values as many"),
        ({"fed": {"at": [0, 1], "values": [0, 1]}}, "'fed' is not a variable"),
        ({"feed": {"at": [0, 1], "value": [0, 1]}}, "unknown key; did you mean 'values'"),
        ({"feed": [0, 1]}, "must have keys, among at"),
        ({"level": {"at": [0, 1], "values": [0, 1]}}, "cycle"),
        ({}, "one parent, or two"),
    ],
)
def test_a_faulty_curve_is_refused(curve, message):
    document = MODEL.to_dict()
    document["transition"]["yield"][0]["curves"] = [curve]
    with pytest.raises(InputError, match=message):
        twoslice.load_model(document)


def test_what_cannot_take_a_curve_says_so():
    with pytest.raises(InputError, match="cannot express the curves"):
        twoslice.to_pgmpy(MODEL, 2)
    with pytest.raises(InputError, match="cannot take a curve"):
        twoslice.decode(MODEL, TABLE, method="grouped", belief="vmp")
    document = MODEL.to_dict()
    document["initial"]["level"] = document["transition"]["level"]
    with pytest.raises(InputError, match="only the transition"):
        twoslice.load_model(document)


def test_a_simulation_follows_the_formulas():
    left = residuals(twoslice.simulate(MODEL, length=5000))
    assert np.c_[left.mean(axis=0), left.std(axis=0)] == pytest.approx(
        np.tile([0, 1], (4, 1)), abs=0.05
    )


def test_with_every_parent_read_the_likelihood_is_exact():
    watched = twoslice.monitor(MODEL, TABLE, normal=plant_table(1000))
    assert watched.residuals[NAMES][2:].to_numpy() == pytest.approx(residuals(TABLE), abs=0.01)
    expected = norm.logpdf(residuals(TABLE) * NOISE, scale=NOISE).sum()
    assert watched.steps.log_likelihood[2:].sum() == pytest.approx(expected, abs=0.2)
    (found,) = twoslice.decode(
        MODEL, TABLE.assign(waste=TABLE.waste.mask(TABLE.index == 9))
    ).sequences.exact
    assert found


def switching(hidden=False):
    """The class turns a square upside down."""
    rows = [
        row(0.25, {}, [{"x": polyline(lambda x, sign=sign: sign * x**2)}], mode=mode)
        for mode, sign in (("up", 1), ("down", -1))
    ]
    chain = [
        {"given": {"mode[t-1]": mode}, "probabilities": p}
        for mode, p in (("up", [0.9, 0.1]), ("down", [0.1, 0.9]))
    ]
    return twoslice.load_model(
        {"format": 3, "class": "mode", "observed": ["x", "y"], "discrete": {"mode": ["up", "down"]}}
        | {
            "continuous": ["x", "y"],
            "transition": {"mode": chain, "x": [row(0.5, {"x[t-1]": 0.7})], "y": rows},
        }
        | {"initial": {"mode": [{"probabilities": [0.5, 0.5]}], "x": [row(1.0)], "y": [row(1.0)]}}
    )


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"online": True}])
def test_classes_that_differ_in_a_curve_are_decoded_exactly(options):
    table = twoslice.simulate(model := switching(), length=10, seed=3)
    belief, evidence = np.full(2, 0.5), norm.logpdf(table.y[0]) + norm.logpdf(table.x[0])
    for before, x, y in zip(table.x, table.x[1:], table.y[1:], strict=False):
        belief = (
            belief
            @ [[0.9, 0.1], [0.1, 0.9]]
            * norm.pdf(y, np.interp(x, *polyline(np.square).values()) * np.array([1, -1]), 0.5)
        )
        evidence += np.log(belief.sum()) + norm.logpdf(x, 0.7 * before, 0.5**0.5)
        belief /= belief.sum()
    found = twoslice.decode(model, table, **options)
    assert found.sequences.log_evidence[0] == pytest.approx(evidence)
    assert found.steps.p_mode_up.iloc[-1] == pytest.approx(belief[0])
    assert found.sequences.exact[0]


@pytest.mark.parametrize("empty", [["feed"], ["yield"], ["feed", "yield"]])
def test_an_empty_parent_gives_the_moments_of_its_curve_and_is_not_exact(empty):
    table = TABLE[:52].copy()
    table.loc[50, [*empty, "level", "waste"]] = np.nan
    table.loc[51] = [0, np.nan, np.nan, np.nan]
    found = twoslice.decode(MODEL, table)
    assert not found.sequences.exact[0]
    draws = run_plant(
        TABLE[:50].to_numpy(), 2, 400_000, feeds={} if "feed" in empty else {0: table.feed[50]}
    )
    weights = norm.pdf(0, 0.6 * draws[0, 0], 0.8)
    weights *= 1 if "yield" in empty else norm.pdf(draws[0, 1], table["yield"][50], 0.02)
    for step, name in ((0, "level"), (1, "yield")):
        cells = draws[step, NAMES.index(name)]
        mean = np.average(cells, weights=weights)
        deviation = np.average((cells - mean) ** 2, weights=weights) ** 0.5
        moments = found.steps.loc[50 + step, [f"mean_{name}", f"sd_{name}"]].to_numpy(float)
        assert moments == pytest.approx([mean, deviation], abs=0.08)


@pytest.mark.parametrize("feeds", [{}, {0: 2.0, 1: -2.0}])
def test_forecasts_and_plans_agree_with_brute_force(learned, feeds):
    paths = run_plant(TABLE.to_numpy(), STEPS, 100_000, feeds=feeds)
    plan = pd.DataFrame({"feed": feeds}) if feeds else None
    lower, upper = np.quantile(paths, [0.025, 0.975], axis=2)
    for model, share in ((MODEL, 0.04), (learned, 0.15)):
        found, spreads = twoslice.forecast(model, TABLE, STEPS, plan=plan), paths.std(axis=2) + 1e-9
        assert (abs(columns(found, "mean") - paths.mean(axis=2)) <= share * spreads).all()
        assert (abs(columns(found, "lower") - lower) <= 4 * share * spreads).all()
        assert (abs(columns(found, "upper") - upper) <= 4 * share * spreads).all()


def test_a_forecast_is_exact_while_every_curves_parent_is_known():
    table = twoslice.simulate(model := switching(), length=30)
    found = twoslice.forecast(model, table, 2, plan=pd.DataFrame({"x": [2.0, 1.0]}))
    assert found.samples == 0
    assert found.steps.mean_y.to_numpy() == pytest.approx([4, 1] * (2 * found.steps.p_mode_up - 1))


def test_a_learned_models_intervals_hold_their_share(learned):
    found = twoslice.forecast(learned, plant_table(1500, seed=2), 4, backtest=400)
    assert found.backtest.groupby("variable").coverage.mean().between(0.93, 0.97).all()


def test_effects_start_from_the_last_reading_and_agree_with_brute_force(learned):
    table = TABLE.assign(feed=TABLE.feed.mask(TABLE.index == 299, 1.0))
    low, high = (run_plant(table.to_numpy(), STEPS, 100_000, feeds={0: x}).mean(2) for x in (1, 2))
    for model, tolerance in ((MODEL, 0.03), (learned, 0.15)):
        found = twoslice.effects(model, "feed", STEPS - 1, data=table)
        effects = found.pivot(index="ahead", columns="target", values="effect")[NAMES]
        assert effects.to_numpy() == pytest.approx(high - low, abs=tolerance)
    assert ((found.lower <= found.effect) & (found.effect <= found.upper)).all()
    square = found.query("target == 'yield' and ahead == 1").iloc[0]
    assert square.lower < 1.5 < square.upper < square.lower + 0.3
    usual = twoslice.effects(MODEL, "feed", 1).query("target == 'yield'").effect
    assert usual.tolist() == pytest.approx([0, 0.5], abs=0.03)


def test_beyond_the_training_range_a_curve_goes_on_as_a_line_or_flat(learned):
    plan = pd.DataFrame({"feed": [10.0, 20, 30, 0]})
    ahead = twoslice.forecast(learned, TABLE, 4, plan=plan).steps
    gains = np.diff(ahead.mean_yield[1:] - 0.3 * ahead.mean_yield.shift()[1:])
    assert 20 < gains[0] == pytest.approx(gains[1], rel=0.1)
    assert abs(ahead.mean_level[1] - 2) < 0.1 * ahead.mean_yield[1]  # the steepest slope is 2


def test_a_loop_whose_mean_slopes_would_explode_stays_bounded():
    rng, values = np.random.default_rng(0), np.full((1500, 2), 0.1)
    for step, (x, y) in enumerate(values[:-1]):  # van der Pol's oscillator
        pull = y + 0.2 * (2 * (y - y**3 / 3) - x)
        values[step + 1] = rng.normal([x + 0.2 * pull, pull], 0.03)
    model = twoslice.learn(values, stability=0).model
    assert model.curved
    for start in (values, 3 * values):
        with told():
            steps = twoslice.forecast(model, start, 300).steps
        assert steps.filter(regex="upper|lower").abs().max(axis=None) < 12 * abs(start).max()


@pytest.mark.parametrize("holes", [0, 0.1])
def test_fit_recovers_the_size_of_a_curve(holes):
    table = plant_table(2000, seed=4)
    table = table.mask(np.random.default_rng(0).random(table.shape) < holes)
    fitted = twoslice.fit(plant(square=-0.1), table).model
    (entry,) = fitted.to_dict()["transition"]["yield"]
    assert entry["curves"][0]["feed[t-1]"]["values"][-1] / 144 == pytest.approx(0.5, abs=0.03)
    assert entry["variance"] == pytest.approx(0.25, rel=0.1)


def test_fit_takes_a_class_with_curves_and_says_what_it_cannot_fit():
    table = twoslice.simulate(model := switching(), length=1500).assign(y=lambda t: 2 * t.y)
    fitted = twoslice.fit(model, table.drop(columns="mode")).model
    ends = [e["curves"][0]["x"]["values"][-1] / 144 for e in fitted.to_dict()["transition"]["y"]]
    assert ends == pytest.approx([2, -2], abs=0.1)
    with pytest.warns(ResultWarning) as caught:
        twoslice.fit(model, table.drop(columns="x")[:50])
    assert any("'y' is kept as given" in str(each.message) for each in caught)


def test_a_fault_is_blamed_on_its_curve_and_an_excursion_along_one_is_no_alarm(learned):
    feeds = dict(enumerate(np.tile([1.5, 2.8, 1.5, -1.5, -2.8, -1.5], 10)))
    healthy = pd.DataFrame(
        run_plant(TABLE.to_numpy(), 60, feeds=feeds, seed=5)[..., 0], columns=NAMES
    )
    watched = twoslice.monitor(learned, healthy)
    assert watched.blame[NAMES[1:]].max(axis=None) < watched.limit
    faulty = TABLE.assign(level=TABLE.level.mask(TABLE.index >= 200, TABLE.level * 0.3))
    faulty["waste"] += (
        0.6 * TABLE.feed.shift(2).fillna(0) * (faulty.level - TABLE.level).shift().fillna(0)
    )
    alarms = twoslice.monitor(learned, faulty).alarms.query("end >= 200")
    assert alarms.suspect_1.tolist() == ["level"]
    assert 200 <= alarms.start.iloc[0] < 215
    assert alarms.rests_on.isna().all()  # a curve settles its direction


def test_a_seasonal_curve_holds_in_gaps_in_streams_and_in_simulations(seasonal):
    table = town(1900)[1500:].drop(range(1600, 1610))
    with pytest.warns(ResultWarning, match="gap"):
        watched = twoslice.monitor(seasonal, table)
    assert watched.residuals.load.std() == pytest.approx(1, abs=0.1)
    assert watched.steps.alarm.mean() < 0.03
    online = twoslice.OnlineMonitor(seasonal)
    scores = [online.step(each)["log_likelihood"] for each in table[:120].to_dict("records")]
    assert scores == pytest.approx(watched.steps.log_likelihood[:120])
    assert -6 < np.mean(scores) < -4.5
    drawn = twoslice.simulate(seasonal, length=1500)
    assert drawn.columns.tolist() == ["sequence", "time", "load", "temperature"]
    assert drawn.load.std() == pytest.approx(town(1500).load.std(), rel=0.1)
    assert {*twoslice.effects(seasonal, "temperature", 1, data=table).target} == {
        "temperature",
        "load",
    }


def adverts():
    rng = np.random.default_rng(0)
    spend = rng.uniform(0, 10, 1000)
    sales = 140 - 40 * np.exp(-np.roll(spend, 1) / 2) + rng.normal(0, 3, 1000)
    return pd.DataFrame({"spend": spend, "sales": sales})


def test_past_the_bounds_of_a_share_a_curve_stays_flat_and_a_line_is_refused():
    table, plan = adverts(), pd.DataFrame({"spend": [12.0, 20, 20]})
    options = {"scale": {"spend": "share:0:10", "sales": "linear"}, "stability": 0}
    ahead = twoslice.forecast(twoslice.learn(table, **options).model, table, 3, plan=plan).steps
    assert ahead.mean_sales[1:].to_numpy() == pytest.approx(140, abs=4)
    with told():
        straight = twoslice.learn(table, curves=False, **options).model
    with pytest.raises(InputError, match="'spend' outside its scale, share:0:10"):
        twoslice.forecast(straight, table, 3, plan=plan)


def test_a_product_goes_on_beyond_the_training_range():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    table = pd.DataFrame({"a": a, "b": b, "y": a * b + 0.1 * noise})
    plan = pd.DataFrame({"a": [8.0], "b": [5.0]})
    ahead = twoslice.forecast(twoslice.learn(table, stability=0).model, table, 1, plan=plan).steps
    assert ahead.mean_y[0] == pytest.approx(40, rel=0.05)


def test_a_simulation_counts_the_level_that_a_curve_passes_on_once():
    rng, sequences = np.random.default_rng(0), np.arange(60).repeat(40)
    x = rng.normal(0, 2, 60)[sequences] + rng.normal(size=2400)
    table = pd.DataFrame({"sequence": sequences, "x": x, "y": x**2 + rng.normal(size=2400)})
    model = twoslice.learn(table, scale={"*": "linear"}, stability=0).model
    drawn = twoslice.simulate(model, 40, 300).query("time > 0 and abs(x) < 4")
    assert (drawn.y - drawn.x**2).groupby(drawn.sequence).mean().std() < 1


def test_empty_parents_of_a_curve_raise_no_alarm(seasonal):
    table = town(1500, seed=1)
    table["temperature"] = table.temperature.mask(np.random.default_rng(0).random(1500) < 0.15)
    assert twoslice.monitor(seasonal, table).steps.alarm.mean() < 0.02


def test_only_an_input_can_be_taken_from_a_curves_parent():
    document = MODEL.to_dict()
    document["transition"]["level"][0]["curves"][0]["yield"]["less"] = "feed"
    with pytest.raises(InputError, match="among the inputs"):
        twoslice.load_model(document)
