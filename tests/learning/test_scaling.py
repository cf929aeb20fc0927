"""The scales that `learn` is given, and those that it chooses."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support.drawn import quietly

import twoslice
from twoslice.data.sequences import read_sequences
from twoslice.data.table import PLAIN
from twoslice.learning.learner import Learner
from twoslice.learning.reading import make_design
from twoslice.learning.scaling import choose_scales

ROWS = 1200
STEPS = np.arange(ROWS)[:, None]


def series(seed=0, noise="standard_normal"):
    """Each column follows its own past, and that of the column before it."""
    values = getattr(np.random.default_rng(seed), noise)(size=(ROWS, 4))
    for step in range(1, ROWS):
        values[step] += 0.5 * values[step - 1] + 0.3 * np.append(0, values[step - 1, :-1])
    return (values - values.mean(axis=0)) / values.std(axis=0)


def frame(values):
    return pd.DataFrame(values, columns=list("abcd"))


def chosen(table, given=None, **roles):
    design = quietly(make_design, read_sequences(table, PLAIN._replace(even=True)), **roles)
    scales = choose_scales(design, given, Learner("search", auto=True))
    return {name: str(scale) for name, scale in scales.items() if scale.kind != "linear"}


def learn(table, **options):
    return quietly(twoslice.learn, table, **{"stability": 0, "threads": 1} | options)


def spiked(values):
    values = values.copy()
    values[50::240] += np.array([[15], [-15], [20], [-9], [12]]) * values.std(axis=0)
    return values


Z = series()
FOUND = {
    "skewed": ("log", np.exp(Z)),
    "skewed with spikes": ("log", spiked(np.exp(Z))),
    "skewed with holes": ("log", np.where(series(1) > 1.5, np.nan, np.exp(Z))),
    "growing": ("log", np.exp(0.05 * Z + STEPS / 300)),
    "squares": ("power:0.5", (np.vstack([Z, series(1)]) + 3.5) ** 2),
    "shares": ("share:0:1", expit(1.5 * Z)),
    "percentages": ("share:0:100", 100 * expit(Z + 2)),
    "degrees": ("angle:360", 30 * Z % 360),
    "about south": ("angle:360", 30 * Z % 360 - 180),
    "radians that wander": (f"angle:{2 * np.pi}", 0.2 * Z.cumsum(axis=0) % (2 * np.pi)),
}
LINEAR = {
    "offset": Z + 5,
    "spikes": spiked(Z + 5),
    "skewed noise": series(noise="standard_exponential") + 2,
    "skewed noise far from 0": series(noise="lognormal") + 10,
    "even noise": series(noise="random") + 3,
    "peaked season": 3 + Z / 2 + 10 * np.sin(STEPS * np.pi / 24) ** 8,
    "counter, flag, constant, clock": np.hstack(
        [3 * STEPS, Z[:, :1] > 1, 0 * STEPS + 7, STEPS % 60]
    ),
}


@pytest.mark.parametrize("case", FOUND)
def test_a_scale_is_found(case):
    kind, values = FOUND[case]
    assert chosen(frame(values)) == dict.fromkeys("abcd", kind)


@pytest.mark.parametrize("case", LINEAR)
def test_linear_data_get_none(case):
    assert chosen(frame(LINEAR[case])) == {}


@pytest.mark.parametrize("noise", ["exponential", "uniform"])
@pytest.mark.parametrize(("weight", "lag"), [(0, 0), (0.3, 0), (0.8, 0), (0.5, 1)])
def test_odd_noise_alone_earns_no_scale(noise, weight, lag):
    values = getattr(np.random.default_rng(7), noise)(size=(ROWS, 4))
    values[:, 1::2] += weight * np.roll(values[:, ::2], lag, axis=0)
    assert chosen(frame(values)) == {}


@pytest.mark.parametrize("lag", [0, 1])
def test_a_cause_without_memory_takes_the_scale_on_which_it_acts(lag):
    noise = np.random.default_rng(7).standard_normal((ROWS, 2))
    effects = noise[::-1] + 0.8 * np.roll(noise, lag, axis=0)
    shares = frame(expit(np.hstack([noise, effects])))
    assert chosen(shares) == dict.fromkeys("abcd", "share:0:1")
    effects = np.exp(noise[::-1]) + 0.8 * np.roll(np.exp(noise), lag, axis=0)
    assert chosen(frame(np.hstack([np.exp(noise), effects]))) == {}


def test_a_lone_lognormal_column_gets_a_logarithm():
    assert chosen(pd.DataFrame({"a": np.random.default_rng(7).lognormal(size=ROWS)})) == {
        "a": "log"
    }


def test_a_skew_to_the_left_far_from_0_is_no_share():
    assert chosen(frame(40 - np.exp(Z / 2))) == {}


def test_names_and_order_do_not_matter():
    table = frame(np.column_stack([np.exp(Z[:, :2]), expit(2 * Z[:, 2]), Z[:, 3] + 5]))
    names = dict(zip("abcd", "zyxw", strict=True))
    other = chosen(table.rename(columns=names).iloc[:, ::-1])
    assert other == {names[name]: kind for name, kind in chosen(table).items()} != {}


def test_a_total_and_its_parts_stay_linear():
    table = frame(np.exp(Z))
    assert chosen(table.assign(total=table.a + table.b)) == {"c": "log", "d": "log"}


@pytest.mark.parametrize("labelled", [1, 0.1])
def test_a_mixture_of_classes_is_no_skew(labelled):
    is_high = STEPS // 25 % 4 == 0
    labels = np.where(10 * labelled > STEPS % 10, is_high, np.nan)
    mixed, skewed = 5 + Z * (1 + is_high) + 8 * is_high, np.exp(Z + is_high)
    assert chosen(frame(mixed).assign(k=labels), class_column="k") == {}
    assert len(chosen(frame(skewed).assign(k=labels), class_column="k")) == 4


@pytest.fixture(scope="module")
def varied():
    counts = np.random.default_rng(0).poisson(3 * np.exp(Z[:, 1]))
    columns = np.exp(Z[:, 0]), counts, 100 * expit(Z[:, 2] + 1), 30 * Z[:, 3] % 360
    return (table := frame(np.column_stack(columns))), learn(table)


def test_simulated_readings_are_in_range_and_show_the_same_scales(varied):
    drawn = twoslice.simulate(varied[1].model, 2000)[list("abcd")]
    assert (drawn.min() >= 0).all()
    assert drawn.c.max() <= 100
    assert drawn.d.max() <= 360
    assert not (drawn.b % 1).any()
    assert len(chosen(drawn)) == 4
    assert chosen(drawn) == chosen(varied[0])


def test_the_options_and_the_file_repeat_the_run(varied, tmp_path):
    table, learned = varied
    learned.model.save(tmp_path / "model.yaml")
    assert twoslice.load_model(tmp_path / "model.yaml") == learned.model
    assert quietly(twoslice.learn, table, **learned.options).model == learned.model
    kept = learn(table[["a"]], scale="a:linear")
    assert kept.options["scale"] == {"*": "linear"}


def test_other_units_give_the_same_graph(varied):
    table, learned = varied
    other, ends = learn(table * [1e-9, 0.3, 3.7, 17]), ["source", "target", "lag"]
    pd.testing.assert_frame_equal(other.edges[ends], learned.edges[ends])


def test_limits_stay_in_range_without_a_curve():
    rng = np.random.default_rng(0)
    columns = rng.poisson(0.4, ROWS), (90 + 8 * Z[:, 0]).clip(max=100), rng.random(ROWS), Z[:, 3]
    model = learn(table := frame(np.column_stack(columns)), scale="*:linear").model
    step = quietly(twoslice.forecast, model, table, 9).steps.iloc[-1]
    assert (step.lower_a, step.upper_b) == (0, 100)
    assert 0 <= step.lower_c < 0.04
    assert 0.96 < step.upper_c <= 1
    assert step.mean_a == pytest.approx(0.4, abs=0.05)
    assert step.lower_d < 0


def test_a_rating_keeps_to_its_ends_and_a_count_has_no_top():
    rng = np.random.default_rng(0)
    rating = rng.choice([1, 2, 3, 4, 5], ROWS, p=[0.03, 0.02, 0.05, 0.3, 0.6])
    model = learn(pd.DataFrame({"a": rating, "b": rng.poisson(1, ROWS)})).model
    assert {*twoslice.simulate(model, 2000).a} == {1, 2, 3, 4, 5}
    assert model.scales_of(["b"])[0][1].range == (0, np.inf)


def test_no_high_is_estimated_from_a_series_that_is_still_rising():
    shares = expit(STEPS / 200 - 4 + Z / 10)
    assert {*chosen(frame(100 * shares)).values()} == {"share:0:100"}
    assert "share" not in str(chosen(frame((9000 * shares).round())))


def test_the_option_names_the_exceptions_in_round_numbers(varied):
    assert varied[1].options["scale"]["*"] == "linear"
    shares = expit(0.7 * Z + 0.5)
    assert "share:0:1650" in chosen(frame(1500 * (shares / shares.max(axis=0)))).values()


def test_a_count_that_dies_away_keeps_a_mean_and_an_interval():
    rng, steps = np.random.default_rng(0), np.arange(600)
    table = pd.DataFrame({"a": rng.poisson(300 * np.exp(-steps / 100))})
    ahead = quietly(twoslice.forecast, learn(table, trend=True).model, table, 20).steps.iloc[-1]
    assert ahead.mean_a == pytest.approx(300 * np.exp(-6.2), abs=0.4)
    assert ahead.upper_a > 1


def test_numbers_that_are_left_out_are_estimated():
    table = frame(np.column_stack([(Z[:, 0] + 6) ** -1, 30 + Z[:, 1], 90 + Z[:, 2], Z[:, 3]]))
    given = ["a:power", "b:share", "c:angle", "log:d:linear"]
    found = chosen(table.rename(columns={"d": "log:d"}), given)
    assert found == {"a": "power:-1", "b": "share:0:100", "c": "angle:360"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("log", "must name a column and a kind"),
        ("A:log", "no column is named 'A'; did you mean 'a'"),
        ({"a": "sqrt"}, "no kind of scale"),
        ({"a": "power:9"}, "an exponent must be"),
        ("*:log", "a:log.* for readings between 0 and inf, but they run from -"),
        (["a:angle", "a:linear"], "two scales"),
        ("word:log", "holds labels"),
    ],
)
def test_a_faulty_option_is_refused(given, message):
    with pytest.raises(twoslice.InputError, match=message):
        chosen(frame(Z).assign(word=np.where(Z[:, 0] > 0, "up", "down")), given)
