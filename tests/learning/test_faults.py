"""Data that break the assumptions: the warning, its remedy, and `auto`."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support import series
from support.helpers import chain_table
from support.series import learn, links, table, unrelated

from twoslice import InputError, decode
from twoslice.learning.options import Choices
from twoslice_experiments.benchmarks.real.cases import read_case
from twoslice_experiments.benchmarks.real.ours import trial
from twoslice_experiments.benchmarks.violations import (
    VIOLATIONS,
    Violation,
    f1_adjacent,
    generate_with,
)

NOTHING = {"lags": 1, "factors": 0, "trend": False, "period": [], "levels": False, "drift": False}
NOTHING |= {"curves": False}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def by_chance(learned):
    return float(re.search(r"expect ([\d.]+) by chance", learned.summary)[1])


@pytest.mark.parametrize(
    ("make", "remedy", "true"),
    [
        (series.delayed, {"lags": [1, 3]}, {("x0", "x1", 3)}),
        (series.common_cause, {"factors": 1}, set()),
        (series.trends, {"trend": True}, set()),
        (series.season, {"period": [12]}, set()),
        (series.subjects, {"levels": True}, set()),
    ],
)
def test_a_warning_names_the_remedy_and_auto_takes_it(rng, make, remedy, true):
    data, ((keyword, value),) = make(rng), remedy.items()
    plain, warnings = learn(data, auto=False)
    assert re.search(rf"'x\d'.*; try {keyword}={re.escape(repr(value))}", warnings)
    assert "does not hold" in plain.summary
    assert links(plain) != true
    mended, warnings = learn(data, auto=False, **remedy)
    assert (links(mended), warnings) == (true, "")
    assert "does not hold" not in mended.summary
    chosen, warnings = learn(data, stability=0)
    assert chosen.options == {"auto": True, "stability": 0} | NOTHING | remedy
    assert (links(chosen), warnings) == (true, "")


def test_levels_leave_the_own_past_its_true_weight(rng):
    edges = learn(series.subjects(rng), levels=True)[0].edges
    assert edges.weight.mean() == pytest.approx(0.3, abs=0.02)


def test_levels_make_no_edge_in_short_sequences(rng):
    values = rng.standard_normal((500, 6, 5)) + 3 * rng.standard_normal((500, 1, 5))
    assert learn(values, levels=True)[0].edges.empty


def test_a_constant_column_is_pointed_to_driver(rng):
    data = series.patients(rng)
    assert re.search("'age'.*driver=", learn(data)[1])
    data.loc[data.index % 50 > 0, "age"] = None  # it need be given only once
    learned, warnings = learn(data, driver="age")
    assert (links(learned), warnings) == ({("age", "x0", 0), ("age", "x1", 0)}, "")
    assert learned.edges.oriented.all()


def test_a_constant_driver_shows_between_sequences_that_have_levels(rng):
    learned, _ = learn(series.patients(rng, spread=1), driver="age", stability=0)
    assert learned.options["levels"]
    assert links(learned) == {("age", "x0", 0), ("age", "x1", 0)}
    # It has 40 sequences to go by, and not 2,000 rows.
    assert learned.edges.error.to_numpy() == pytest.approx(1 / 17 / np.sqrt(40), rel=0.3)
    assert learned.candidates.source.head(2).tolist() == ["age", "age"]


UNRELATED = {
    "rare events in": lambda rng: (rng.random((1000, 30)) < 0.01) * 1.0,
    "heavy tails in": lambda rng: rng.standard_t(2, (1000, 30)),
    "lags=": lambda rng: lfilter([1], [1, -1.6, 0.7], rng.standard_normal((1000, 15)), axis=0),
    "": lambda rng: unrelated(rng, 15, memory=0.98),
}


@pytest.mark.parametrize("warning", UNRELATED)
def test_the_number_to_expect_by_chance_holds(rng, warning):
    results = [learn(UNRELATED[warning](rng), auto=False) for _ in range(4)]
    found = np.mean([len(links(learned)) for learned, _ in results])
    expected = np.mean([by_chance(learned) for learned, _ in results])
    assert expected / 2 - 0.5 <= found <= 2 * expected + 0.5
    assert all(warning in warnings for _, warnings in results)
    assert len(links(learn(UNRELATED[warning](rng), stability=0)[0])) <= 1


@pytest.mark.parametrize(
    ("variables", "sequences", "steps"), [(8, 1, 500), (6, 40, 10), (6, 40, 50)]
)
def test_clean_data_seldom_get_a_warning(variables, sequences, steps):
    runs = (
        generate_with(Violation(""), seed, variables, sequences * steps)[0] for seed in range(20)
    )
    tables = (values.reshape(sequences, steps, -1) for values in runs)
    assert sum(bool(learn(each, auto=False)[1]) for each in tables) <= 1


def test_auto_finds_nothing_where_there_is_nothing(rng):
    learned, warnings = learn(unrelated(rng, 6))
    assert learned.options == {"auto": True, "stability": 0} | NOTHING
    assert (links(learned), warnings, learned.factors.empty) == (set(), "", True)


def test_auto_keeps_its_fit_if_the_memory_allows_no_other(rng, monkeypatch):
    def refuse(*arguments):
        if arguments[-1] != Choices():
            raise InputError("there is too little memory")

    monkeypatch.setattr("twoslice.learning.limits.check_remedy", refuse)
    learned, warnings = learn(series.trends(rng), stability=0)
    assert not learned.options["trend"]
    assert re.search("there is a trend.*cannot be taken, as there is too little memory", warnings)


def test_auto_mends_all_faults_at_once():
    values, true = generate_with(VIOLATIONS["together"], 0, 40, 1500)
    learned, _ = learn(values, stability=0)
    flags = (
        "--lags 4 --factors 3 --trend --period 24 --no-levels --no-drift --no-curves --stability 0"
    )
    assert learned.summary.startswith(f"Chosen: {flags}\n")
    assert f1_adjacent(learned.edges, true) > 95


@pytest.mark.parametrize("readings", [20, 100])
def test_a_trend_in_a_few_of_many_readings_is_taken(rng, readings):
    values = unrelated(rng, readings, 200)
    values[:, :3] += np.arange(200)[:, None] / 30
    learned, _ = learn(values, stability=0)
    assert learned.options["trend"]
    assert not [link for link in links(learned) if {*link[:2]} <= {"x0", "x1", "x2"}]


def test_a_large_table_is_checked_on_a_sample(rng):
    values = unrelated(rng, 201, 200)
    values[:, 100:103] += np.arange(200)[:, None] / 30
    plain, warnings = learn(values, auto=False)
    assert "trend=True" in warnings
    assert "checked on 64 of the 201 readings" in plain.summary
    assert learn(values, stability=0)[0].options["trend"]


@pytest.mark.parametrize("noise", ["uniform", "exponential"])
@pytest.mark.parametrize(("cause", "effect"), [(0, 1), (1, 0)])
def test_noise_that_is_not_gaussian_gives_the_direction(rng, noise, cause, effect):
    values = getattr(rng, noise)(size=(1000, 2))
    values[:, effect] += 0.8 * values[:, cause]
    assert not learn(values, auto=False)[0].edges.oriented.any()
    (edge,) = learn(values, stability=5, scale={"*": "linear"})[0].edges.itertuples()
    assert (edge.source, edge.oriented, edge.agreement) == (f"x{cause}", True, 1)


def test_a_whole_chain_is_turned_unless_knowledge_forbids(rng):
    values = rng.uniform(size=(2000, 5)) @ np.tril(np.ones((5, 5)))
    learned, _ = learn(values, stability=0)
    assert links(learned) == {(f"x{n + 1}", f"x{n}", 0) for n in range(4)}
    assert learned.edges.oriented.all()
    assert ("x0", "x1", 0) in links(learn(values, stability=0, driver="x0")[0])


def test_gaussian_noise_gives_no_direction(rng):
    values = rng.standard_normal((1000, 5)) @ np.tril(np.ones((5, 5)))
    assert learn(values, stability=0)[0].edges.oriented.tolist() == [False] * 4


def test_an_arrow_that_resamples_turn_is_not_oriented():
    """The first half has x0 -> x1, and the second x1 -> x0."""
    noise = np.random.default_rng(1).standard_normal((2, 300, 2))
    halves = lfilter([1], [1, -0.6], noise, axis=1)
    for half, shocks, (cause, effect) in zip(halves, noise, [(0, 1), (1, 0)], strict=True):
        half[:, effect] = lfilter([1], [1, -0.6], shocks[:, effect] + 0.3 * half[:, cause])
    data = table(halves.reshape(-1, 2))
    (alone,), (resampled,) = (
        learn(data, stability=count)[0].edges.query("lag == 0").itertuples() for count in (0, 30)
    )
    assert (alone.oriented, np.isnan(alone.agreement)) == (True, True)
    assert (resampled.oriented, resampled.agreement < 0.8) == (False, True)
    stable = learn(chain_table(), stability=5)[0].edges.query("graph == 'transition'")
    assert (stable.oriented.all(), stable.agreement.tolist()) == (True, [1, 1])


def test_auto_finds_a_link_to_a_change(rng):
    walk, other = unrelated(rng, 1, 1000, memory=0.995)[:, 0], rng.standard_normal(1000)
    other[2:] += 0.3 * np.diff(walk)[:-1]
    data = np.column_stack([walk, other])
    expected = {("x0", "x1", 1), ("x0", "x1", 2)}
    padded = np.hstack([data, unrelated(rng, 4, 1000)])  # too many columns to try every graph
    assert links(learn(padded, lags=2, auto=False)[0]) == set()
    assert links(learn(padded, lags=2, stability=0)[0]) == expected


def test_netsim(public_data):
    names = map(str, [1, 2, 3, 5, 6, 8, 19])
    cases = (read_case("netsim", name, public_data / "netsim") for name in names)
    assert np.mean([trial(case, stability=0)["f1"] for case in cases]) >= 0.62


def test_a_trend_from_each_sequences_start_needs_levels_too(rng):
    steps = np.tile(np.arange(40), 30)
    data = table(unrelated(rng, 4, 1200) + np.outer(steps, [0.1, 0.1, 0, 0]), 30)
    data["time"] = steps + rng.integers(3000, size=30).repeat(40)
    assert "try trend=True, levels=True, or" in learn(data, auto=False)[1]
    learned, warnings = learn(data, stability=0)
    assert (links(learned), warnings, learned.options["trend"]) == (set(), "", True)


def test_a_factor_with_unequal_loadings_is_noticed():
    def is_noticed(rng):
        data = unrelated(rng, 8) + np.outer(rng.standard_normal(600), 1.5 * rng.standard_normal(8))
        return "factors=1" in learn(data, auto=False)[1]

    assert sum(is_noticed(np.random.default_rng(seed)) for seed in range(6)) == 6


def test_auto_keeps_no_edge_that_one_event_makes(rng):
    tables = ((rng.random((500, 40)) < 0.004) * 1.0 for _ in range(3))
    assert sum(len(links(learn(each, stability=0)[0])) for each in tables) <= 2


def test_a_periodic_driver_is_kept_or_named(rng):
    weekend = (np.arange(600) % 7 > 4) * 1.0
    data = table(
        unrelated(rng, 2) + np.column_stack([2 * weekend, np.sin(np.arange(600) * 2 * np.pi / 7)])
    )
    data["weekend"] = weekend
    assert ("weekend", "x0", 0) in links(learn(data, driver="weekend", stability=0)[0])
    assert re.search("season exactly: 'weekend'.*driver=", learn(data, period=7)[1])
    with pytest.raises(InputError, match=r"driver='weekend' follows time.*period=\[7\]"):
        learn(data, driver="weekend", period=7)


def test_no_warning_advises_what_cannot_help(rng):
    forbidden = pd.DataFrame([{"rule": "forbid", "source": "x0", "target": "x1", "lag": "*"}])
    assert learn(series.delayed(rng), knowledge=forbidden)[1] == ""
    few = unrelated(rng, 5) + 1.5 * unrelated(rng, 1)
    assert "try factors=1, which is never chosen" in learn(few)[1]
    data = series.subjects(rng).eval("site = sequence % 2")
    assert "cannot be told from levels=True" in learn(data, class_column="site")[1]


def test_a_constant_driver_may_be_required_or_unknown(rng):
    data = series.patients(rng, spread=1)
    required = pd.DataFrame([{"rule": "require", "source": "age", "target": "x3", "lag": 0}])
    assert ("age", "x3", 0) in links(learn(data, driver="age", levels=True, knowledge=required)[0])
    data.loc[data.sequence < 3, "age"] = None
    assert "'age' is empty throughout 3 sequences" in learn(data, driver="age")[1]


def test_few_first_rows_do_not_fix_the_factors(rng):
    values = rng.standard_normal((6, 100, 12)) + rng.standard_normal(
        (6, 100, 4)
    ) @ rng.standard_normal((4, 12))
    learned, _ = learn(values[:5], factors=4)
    assert decode(learned.model, values[5]).sequences.log_evidence[0] > -3000


def test_a_high_least_strength_is_no_fault(rng):
    learned, warnings = learn(unrelated(rng, 3, 4000), min_strength=0.6)
    assert (len(learned.edges), warnings) == (0, "")
