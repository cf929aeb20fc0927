"""What a learned model forecasts with no option, against series whose future is known."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm
from support.helpers import told
from support.series import table, unrelated

import twoslice
from twoslice import InputError

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")


def model_of(data, **options):
    return twoslice.learn(data, stability=0, **options).model


def ahead(data, steps, **options):
    return twoslice.forecast(model_of(data), data, steps, **options).steps


def later_errors(data, training, steps, origins=150, **options):
    model = model_of(data[:training], **options)
    return twoslice.forecast(model, data, steps, backtest=origins).backtest


def part(steps, name):
    return steps.filter(regex=f"^{name}_x").to_numpy()


def test_random_walks_stay_where_they_are():
    walks = np.random.default_rng(0).standard_normal((3000, 6)).cumsum(axis=0)
    errors = later_errors(table(walks), 1500, 50)
    assert errors.error.mean() < 1.04 * errors.persistence_error.mean()
    assert 0.9 < errors.coverage.mean() < 0.985


def test_a_walk_keeps_a_real_drift():
    walk = (0.5 + np.random.default_rng(0).standard_normal((400, 1))).cumsum(axis=0) - 100
    assert part(ahead(table(walk), 40), "mean")[-1] - walk[-1] == pytest.approx(20, abs=5)


def test_a_long_memory_is_not_taken_for_a_walk():
    values = unrelated(np.random.default_rng(0), 1, 2000, memory=0.95)
    response = twoslice.effects(model_of(table(values)), "x0", 20).effect.iloc[-1]
    assert response == pytest.approx(0.95**20, abs=0.12)


@pytest.mark.parametrize("memory", [1, 0.9])
def test_intervals_hold_on_short_persistent_series(memory):
    rng, chances = np.random.default_rng(1), []
    deviation = np.sqrt(np.sum(memory ** (2 * np.arange(20))))
    for _ in range(15):
        values = lfilter([1], [1, -memory], rng.standard_normal((90, 3)), axis=0)
        steps, truth = ahead(table(values), 20), norm(memory**20 * values[-1], deviation)
        chances += [truth.cdf(part(steps, "upper")[-1]) - truth.cdf(part(steps, "lower")[-1])]
    assert 0.87 < np.mean(chances) < 0.98


@pytest.mark.parametrize("columns", [1, 2])
def test_a_few_wild_last_rows_make_no_explosion(columns):
    values = unrelated(np.random.default_rng(2), columns, 70, memory=0.5)
    values[-3:] += np.array([[5], [13], [32]])
    steps = twoslice.forecast(model_of(table(values), keep_outliers=True), table(values), 30).steps
    assert abs(part(steps, "mean")).max() < 1.5 * values.max()


def test_a_true_explosion_is_kept():
    values = lfilter([1], [1, -1.05], np.random.default_rng(0).standard_normal((150, 1)), axis=0)
    model = model_of(table(values), scale="*:linear", trend=False, drift=False)
    assert twoslice.effects(model, "x0", 1).effect[1] == pytest.approx(1.05, abs=0.005)


def test_a_passing_spell_is_not_carried_on():
    """Beside a slow walk and noise. Far ahead, the best misses by the spell and the noise."""
    rng = np.random.default_rng(3)
    spells, noise = 0.4 * unrelated(rng, 4, 6000, memory=0.95), rng.standard_normal((6000, 4))
    values = spells + noise + 0.05 * rng.standard_normal((6000, 4)).cumsum(axis=0)
    errors = later_errors(table(values), 4000, 80).query("ahead > 60")
    assert errors.squared_error.mean() < 1.4 * np.var(spells + noise)
    assert 0.9 < errors.coverage.mean() < 0.98


def test_a_season_is_found_on_a_rising_walk_with_gaps():
    rng, times = np.random.default_rng(4), np.arange(1500)
    season = 3 * np.sin(2 * np.pi * times / 52)
    values = (0.05 + 0.3 * rng.standard_normal(1500)).cumsum() + season - 40
    data = pd.DataFrame({"time": times, "x0": values})
    errors = later_errors(data.drop([*range(100, 120), *range(300, 312)]), 1000, 26)
    assert errors.squared_error.iloc[-1] < 1.5 * 26 * 0.3**2


def test_faint_lags_tell_together():
    weights = np.r_[0.4, np.full(11, 0.05)]
    values = lfilter([1], [1, *-weights], np.random.default_rng(5).normal(size=(1500, 8)), axis=0)
    with_memory, without = (
        later_errors(table(values), 500, 8, drift=False, **options).squared_error.mean()
        for options in ({}, {"memory": False})
    )
    assert with_memory < 0.97 * without


def test_heavy_tails_get_their_own_quantiles():
    values = np.random.default_rng(6).standard_t(3, (6000, 2))
    model = model_of(table(values), keep_outliers=True)
    for coverage, quantile in ((0.5, 0.765), (0.99, 5.84)):
        steps = twoslice.forecast(model, table(values[:50]), 1, coverage=coverage).steps
        np.testing.assert_allclose(part(steps, "upper"), quantile, rtol=0.25)


def test_spikes_that_were_set_aside_still_count():
    rng = np.random.default_rng(7)
    values = unrelated(rng, 1, 3000, memory=0.8)
    values[rng.choice(2900, 90, replace=False)] += 40
    learned = twoslice.learn(data := table(values), stability=0)
    assert len(learned.set_aside) > 80
    usual, rare = (twoslice.forecast(learned.model, data, 1, coverage=c).steps for c in (0.8, 0.99))
    assert usual.upper_x0[0] - usual.mean_x0[0] < 2
    assert rare.upper_x0[0] - rare.mean_x0[0] > 30


def test_the_doubt_about_the_weights_is_that_of_least_squares():
    from statsmodels.api import OLS, add_constant

    values = unrelated(np.random.default_rng(8), 2, 200, memory=0.5)
    values[1:, 1] += values[:-1, 0]
    model, fit = model_of(table(values), auto=False), OLS(values[1:, 1], add_constant(values[:-1]))
    band = twoslice.effects(model, "x0", 1).query("target == 'x1' and ahead == 1")
    np.testing.assert_allclose(band[["lower", "upper"]].iloc[0], fit.fit().conf_int()[1], atol=0.01)


def test_the_bands_of_effects_hold_the_true_response():
    rng, held, lags = np.random.default_rng(9), [], np.arange(1, 7)
    truth = 0.8 * (0.7**lags - 0.5**lags) / (0.7 - 0.5)
    for _ in range(60):
        cause, noise = unrelated(rng, 1, 300, memory=0.7)[:, 0], rng.standard_normal(300)
        data = table(np.c_[cause, lfilter([1], [1, -0.5], 0.8 * np.r_[0, cause[:-1]] + noise)])
        bands = twoslice.effects(model_of(data), "x0", 6).query("target == 'x1' and ahead > 0")
        held += [(bands.lower <= truth) & (truth <= bands.upper)]
    assert 0.89 <= np.mean(held) <= 0.99


def test_a_model_written_by_hand_is_exact_and_a_saved_one_keeps_its_doubt(tmp_path):
    data = table(unrelated(np.random.default_rng(0), 2, 60, memory=0.6))
    (model := model_of(data)).save(tmp_path / "model.yaml")
    steps = twoslice.forecast(model, data, 3).steps
    assert steps.equals(
        twoslice.forecast(twoslice.load_model(tmp_path / "model.yaml"), data, 3).steps
    )
    by_hand = twoslice.load_model(model.to_dict() | {"doubt": {"until": 0}})
    exact = twoslice.forecast(by_hand, data, 3).steps
    np.testing.assert_allclose(exact.upper_x0 - exact.mean_x0, norm.ppf(0.975) * exact.sd_x0)
    assert (steps.upper_x0 > exact.upper_x0).all()
    bands = twoslice.effects(by_hand, "x0", 3)
    assert bands.lower.equals(bands.effect)
    assert bands.upper.equals(bands.effect)


@pytest.mark.parametrize(
    ("doubt", "message"),
    [
        ({"weights": {"x0": {"parents": ["x0[t-1]"], "centres": [], "root": [[1]]}}}, "triangle"),
        ({"stretches": {"x0": [[1, 2]]}}, "4 stretches"),
        ({"stretches": {"x0": [[1, 1, 1, "nan"]]}}, "finite"),
    ],
)
def test_a_damaged_doubt_is_named(doubt, message):
    document = model_of(table(unrelated(np.random.default_rng(0), 1, 60))).to_dict()
    with pytest.raises(InputError, match=message):
        twoslice.load_model(document | {"doubt": {"until": 0} | doubt})


def test_a_past_shorter_than_the_lags_widens_the_forecast():
    values = lfilter(
        [1], [1, *[0] * 19, -0.9], np.random.default_rng(0).normal(size=(2000, 1)), axis=0
    )
    model = model_of(data := table(values), lags=[1, 20], auto=False)
    whole, short = (twoslice.forecast(model, data[-rows:], 20).steps for rows in (20, 8))
    assert (short.sd_x0[:12] > 1.8 * whole.sd_x0[:12]).all()
    np.testing.assert_allclose(short.mean_x0[12:], whole.mean_x0[12:])


@pytest.mark.parametrize("back", [1, 2])
def test_a_late_glitch_is_not_believed(back):
    values = lfilter([1], [1, -0.4, -0.4], np.random.default_rng(0).normal(size=(900, 2)), axis=0)
    model, clean = model_of(table(values[:600])), table(values.copy())
    clean.loc[900 - back, "x1"], values[-back, 1] = np.nan, -99
    with told() as messages:
        steps = twoslice.forecast(model, table(values), 3).steps
    pd.testing.assert_frame_equal(steps, twoslice.forecast(model, clean, 3).steps)
    assert any("x1" in message for message in messages)


def test_a_jump_that_lasts_is_believed():
    values = np.random.default_rng(0).normal(size=(900, 1)).cumsum(axis=0)
    model = model_of(table(values[:600]))
    values[-3:] += 60
    steps = twoslice.forecast(model, table(values), 1).steps
    assert steps.mean_x0[0] == pytest.approx(values[-1, 0], abs=3)


def test_a_plan_that_a_label_would_ignore_is_refused():
    rng = np.random.default_rng(0)
    data = table(unrelated(rng, 3, 1500, memory=0.6))
    data["x1"] += data.x0.shift(fill_value=0)
    data["lamp"] = np.where(data.x1.shift() + 0.3 * rng.standard_normal(1500) > 1, "on", "off")
    model = model_of(data)
    for name in ("x0", "x1"):
        with pytest.raises(InputError, match="'x1', which sets off the label 'lamp'"):
            twoslice.forecast(model, data, 2, plan=pd.DataFrame({name: [5.0]}))
    for plan in ({"x2": [5.0]}, {"x1": [5.0], "lamp": ["on"]}):
        steps = twoslice.forecast(model, data, 2, plan=pd.DataFrame(plan)).steps
        assert steps[f"mean_{next(iter(plan))}"][0] == 5


@pytest.mark.parametrize("drift", [0, 0.15])
def test_a_class_costs_the_forecast_nothing(drift, tmp_path):
    rng = np.random.default_rng(1)
    classes = np.repeat(rng.integers(2, size=60), 50)
    values = unrelated(rng, 3, 3000, memory=0.97) * [0.3, 1, 1] + np.outer(classes, [3, 2, 0])
    data = table(values + drift * rng.standard_normal((3000, 3)).cumsum(axis=0))
    labelled = data.assign(state=np.where(classes, "on", "off"))
    model_of(labelled[:2000], class_column="state").save(tmp_path / "model.yaml")
    model = twoslice.load_model(tmp_path / "model.yaml")
    errors = twoslice.forecast(model, labelled, 3, backtest=150).backtest.groupby("variable").error
    plain = later_errors(data, 2000, 3).groupby("variable").error
    assert (errors.mean() < 1.08 * plain.mean()).all()


def test_a_backtest_begins_after_the_training_rows_or_where_it_is_told():
    values = unrelated(np.random.default_rng(0), 1, 300) + np.resize([0, 5, 9, 2], (300, 1))
    data = table(values).assign(day=pd.date_range("2024-01-01", periods=300))
    model, values = model_of(data[:200], period=4), values[:, 0]
    for first, options in ((200, {}), (100, {"backtest_from": "2024-04-10"})):
        (row,) = twoslice.forecast(
            model, data, 1, backtest=300 - first, **options
        ).backtest.itertuples()
        assert row.persistence_error == pytest.approx(abs(np.diff(values[first - 1 :])).mean())
        assert row.seasonal_error == pytest.approx(
            abs(values[first:] - values[first - 4 : -4]).mean()
        )
        assert row.error**2 < row.squared_error < 2 * row.error**2
    with pytest.raises(InputError, match=r"room for 200 origins.*from 2024-04-10 on"):
        twoslice.forecast(model, data, 1, backtest=201, backtest_from="2024-04-10")
    with pytest.raises(InputError, match="backtest_from"):
        twoslice.forecast(model, data, 1, backtest=5, backtest_from="soon")


@pytest.mark.parametrize("times", [None, range(1600, 2000), pd.date_range("2024", periods=400)])
def test_only_rows_that_the_model_has_not_seen_can_narrow_its_intervals(times):
    data, dated = table(unrelated(np.random.default_rng(0), 6, 400)), times is not None
    data = data.assign(time=times) if dated else data
    model = model_of(data[:200])

    def stretches(past, **options):
        with told() as messages:
            own, found = (
                twoslice.forecast(model, past, 2, **each).steps
                for each in ({}, {"backtest": 150, **options})
            )
        before, after = (part(steps, "upper") - part(steps, "lower") for steps in (own, found))
        return after / before, [text for text in messages if "last training row" in text]

    for rows, seen in ((200, 150), (300, 51)):
        ratios, (message,) = stretches(data[:rows])
        assert ratios.min() == pytest.approx(1)
        assert ratios.max() > 1.01
        assert f" {seen} of the backtest's 150 origins" in message
    first = data.time[10] if dated else 10
    for ratios, messages in (stretches(data), stretches(data[:200], backtest_from=first)):
        assert ratios.min() < 0.99
        assert not messages
    assert bool(stretches(data[:190])[1]) == dated  # with no times, it may be any other table
    model = twoslice.fit(model, data).model
    assert stretches(data)[0].min() == pytest.approx(1)


def test_each_sequence_has_its_own_spread():
    rng, spreads = np.random.default_rng(0), np.array([0.2, 1, 1, 5, 1, 0.5])
    values = np.vstack([spread * unrelated(rng, 1, 300) for spread in spreads])
    steps = ahead(table(values, len(spreads)), 1)
    np.testing.assert_allclose((steps.upper_x0 - steps.lower_x0) / 3.92, spreads, rtol=0.35)
    np.testing.assert_allclose(steps.sd_x0, spreads, rtol=0.45)


def test_a_calm_spell_makes_no_forecast_surer():
    values = unrelated(np.random.default_rng(0), 1, 600)
    model = model_of(table(values))
    calm, usual = (twoslice.forecast(model, table(k * values), 1).steps.sd_x0[0] for k in (0.1, 1))
    assert calm == usual


def test_a_lasting_regime_may_end_in_a_forecast():
    rng = np.random.default_rng(0)
    data = table(unrelated(rng, 3, 1600) + 3 * (np.arange(1600)[:, None] // 200 % 2))
    steps = twoslice.forecast(model_of(data, regimes=2, lasting=200), data, 300).steps
    chances = steps.filter(regex="^p_").max(axis=1)
    assert chances[0] > 0.98
    assert chances[299] < 0.7


def test_a_swing_gets_its_second_lag():
    values = lfilter([1], [1, -1.35, 0.7], np.random.default_rng(0).normal(size=(250, 1)), axis=0)
    assert twoslice.learn(table(values), stability=0).edges.lag.tolist() == [1, 2]


def test_an_edited_model_with_a_class_is_taken_at_its_word():
    data = table(
        unrelated(np.random.default_rng(0), 3, 800) + 3 * (np.arange(800)[:, None] // 200 % 2)
    )
    document = model_of(data, regimes=2, lasting=200).to_dict()
    document["transition"]["x0"] = [{"intercept": 77, "variance": 1}]
    assert twoslice.forecast(twoslice.load_model(document), data, 1).steps.mean_x0[0] == 77


def test_growth_goes_on_far_past_the_training_rows():
    values = 100 * np.exp(
        0.03 * np.arange(400)[:, None] + 0.05 * unrelated(np.random.default_rng(0), 1, 400)
    )
    assert ahead(table(values[:150]), 250).mean_x0[249] == pytest.approx(values[-1, 0], rel=0.3)


def test_a_model_that_is_fitted_again_or_edited_forgets_its_old_errors():
    data = table(unrelated(np.random.default_rng(0), 1, 500))
    document = (model := model_of(data)).to_dict()
    document["transition"]["x0"][0]["variance"] = 100
    for other in (twoslice.fit(model, 10 * data).model, twoslice.load_model(document)):
        assert twoslice.forecast(other, 10 * data, 1).steps.sd_x0[0] == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize("names", [["event", "sales"], ["weekend_offer", "sales"]])
def test_a_planned_flag_has_its_effect(names):
    flag = 1.0 * np.isin(np.arange(700), [100, 329, 450, 690])
    sales = 200 + 600 * flag + np.random.default_rng(0).normal(0, 12, 700)
    steps = ahead(
        pd.DataFrame(np.c_[flag, sales], columns=names), 2, plan=pd.DataFrame({names[0]: [0, 1]})
    )
    np.testing.assert_allclose(steps.mean_sales, [200, 800], rtol=0.05)


@pytest.mark.parametrize(
    ("frequency", "period", "rows"), [("MS", 12, 36), ("MS", 12, 60), ("D", 365.25, 1096)]
)
def test_the_calendar_shows_a_season_of_few_cycles(frequency, period, rows):
    times = np.arange(rows)
    values = 20 * np.sin(2 * np.pi * times / period) + 40 * (times % period == 11) * (period == 12)
    values += 4 * unrelated(np.random.default_rng(0), 1, rows)[:, 0] + 50 * times / rows
    data = pd.DataFrame({"x0": values}, pd.date_range("2015-01-01", periods=rows, freq=frequency))
    assert twoslice.learn(data, stability=0).options["period"] == [pytest.approx(period, rel=0.01)]


def test_errors_far_ahead_set_their_own_intervals():
    """One lag is too few for a smooth reading, so the model expects too little some steps on."""
    values = lfilter([1], [1, -1.7, 0.75], np.random.default_rng(0).normal(size=(6000, 1)), axis=0)
    coverage = later_errors(table(values), 4000, 16, 500, auto=False).coverage
    assert (abs(coverage[[0, 3, 15]] - 0.95) < 0.035).all()


def test_a_link_that_just_failed_is_within_the_band():
    rng, held = np.random.default_rng(0), []
    for _ in range(40):
        values = unrelated(rng, 2, 150, memory=0)
        values[1:, 1] += 0.2 * values[:-1, 0]
        (band,) = twoslice.effects(model_of(table(values)), "x0", 1).tail(1).itertuples()
        held += [band.lower <= 0.2 <= band.upper] * (band.effect == 0)
    assert len(held) > 10
    assert np.mean(held) > 0.6


def test_the_days_of_a_week_drift_together():
    rng, hours = np.random.default_rng(0), np.arange(168 * 12)
    days = 0.5 * rng.standard_normal((len(hours) // 24, 24, 2)).cumsum(axis=0).reshape(-1, 2)
    data = table(days + 3 * (hours[:, None] % 168 < 120) + rng.standard_normal(days.shape))
    model = model_of(data, period=168, drift=True, auto=False)
    assert {"season_24_x0", "season_24_x1"} <= {*model.continuous}


def test_old_jumps_are_no_spread():
    values = np.random.default_rng(0).standard_normal((3000, 1)).cumsum(axis=0)
    model = model_of(table(values[:600]))
    values[1000:] += 1000
    assert twoslice.forecast(model, table(values), 1).steps.sd_x0[0] == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("rows", [400, 8])
def test_a_shop_that_is_closed_on_sundays_stays_closed(rows, tmp_path):
    days = pd.date_range("2023-01-02", periods=490)
    days, usual = days[days.day_of_week < 6], np.array([100, 90, 90, 110, 130, 180])
    sales = usual[days.day_of_week] + np.random.default_rng(0).normal(0, 3, len(days))
    data = pd.DataFrame({"date": days.strftime("%Y-%m-%d"), "x0": sales}).drop([40, 200])
    model_of(data[:-9]).save(tmp_path / "model.yaml")
    steps = twoslice.forecast(
        twoslice.load_model(tmp_path / "model.yaml"), data[:-9][-rows:], 9
    ).steps
    assert steps.time.tolist() == data.date[-9:].tolist()
    np.testing.assert_allclose(steps.mean_x0, usual[days.day_of_week[-9:]], atol=3)


@pytest.mark.parametrize("wildness", [1, 4])
def test_a_totals_interval_widens_with_that_of_its_main_part(wildness):
    rng = np.random.default_rng(0)
    parts = pd.DataFrame({"large": 5 * rng.standard_t(3, 4000), "small": rng.normal(size=4000)})
    table = parts.assign(total=parts.large + parts.small)
    with warnings.catch_warnings(action="ignore"):
        model = twoslice.learn(table, keep_outliers=True).model
        ahead = twoslice.forecast(model, wildness * table, 1, coverage=0.99).steps.iloc[0]
    widths = {name: ahead[f"upper_{name}"] - ahead[f"lower_{name}"] for name in table}
    assert widths["large"] > 1.1 * 2 * 2.576 * parts.large.std()
    assert widths["total"] == pytest.approx(widths["large"], rel=0.05)
