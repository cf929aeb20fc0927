"""Which readings are taken for linear functions of others."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import told, transition_edges

import twoslice


def learn(table, **options):
    """The names of the functions, and the result."""
    with told() as messages:
        learned = twoslice.learn(table, **options)
    return {text.split("'")[1] for text in messages if "is a linear function" in text}, learned


def parts(rows=600):
    """Each has memory, and p moves q a step later."""
    p, q, r, s = lfilter([1], [1, -0.5], np.random.default_rng(3).normal(size=(4, rows)))
    q += lfilter([0, 0.8], [1, -0.5], p)
    return pd.DataFrame({"p": p, "q": q, "r": r, "s": s})


def indices(rows=2000):
    rng = np.random.default_rng(4)
    steps = rng.uniform(0.5, 2, 4) + 0.03 * rng.normal(size=(rows, 4))
    return pd.DataFrame(steps.cumsum(axis=0), columns=list("pqrs"))


@pytest.mark.parametrize("name", ["a", "qq", "z"])
@pytest.mark.parametrize(
    "formula", ["p + q + r", "(p + q) / 2000", "p + r / 500", "p - r - s", "p + q - r - s"]
)
def test_a_total_or_a_balance_is_the_function_under_any_name(name, formula):
    functions, learned = learn(parts().eval(f"{name} = {formula}"))
    assert functions == {name}
    assert ("p", "q", 1) in transition_edges(learned)


def test_a_total_may_vary_less_than_its_parts():
    assert learn(parts().eval("s = s / 2 - 0.7 * r\na = r + s"))[0] == {"a"}


def test_a_rounded_total_is_found_before_its_small_part():
    assert learn(parts().eval("p = 20 * p\na = p + r").round(2))[0] == {"a"}


def test_subtotals_are_functions_too():
    assert learn(parts().eval("b = p + q\nc = r + s\na = b + c"))[0] == {"a", "b", "c"}


@pytest.mark.parametrize("names", ["abc", "cba"])
def test_of_shares_the_narrowest_is_the_function(names):
    rng = np.random.default_rng(0)
    marks = np.eye(3)[rng.choice(3, 600, p=[0.5, 0.4, 0.1])]
    table = pd.DataFrame(marks, columns=[*names])
    functions, learned = learn(table.assign(y=np.roll(marks[:, 0], 1) + rng.normal(size=600)))
    assert functions == {names[2]}
    assert transition_edges(learned) >= {(names[0], "y", 1)}


def test_a_rounded_conversion_of_a_slow_reading_is_a_function():
    celsius = 10 * np.sin(np.arange(6000) / 900) + np.random.default_rng(0).normal(0, 1e-3, 6000)
    assert learn(pd.DataFrame({"c": celsius, "f": 1.8 * celsius + 32}).round(2))[0] == {"f"}


def test_a_total_with_a_required_edge_stays():
    rules = pd.DataFrame([{"rule": "require", "source": "a", "target": "p", "lag": 1}])
    functions, learned = learn(parts().eval("a = r + s"), knowledge=rules)
    assert functions in ({"r"}, {"s"})
    assert ("a", "p", 1) in transition_edges(learned)


def test_slowly_rising_indices_are_ordinary_readings():
    functions, learned = learn(indices())
    assert not functions
    assert {(name, name, 1) for name in "pqrs"} <= transition_edges(learned)


def test_their_total_is_still_a_function():
    functions, learned = learn(indices().eval("a = p + q + r"))
    assert functions == {"a"}
    assert {edge[0] for edge in transition_edges(learned) if edge[1] == "a"} == {*"pqr"}


def tank(rows=600, seed=6):
    """The outflow follows the last level."""
    inflow, noise, other = np.random.default_rng(seed).normal(size=(3, rows))
    inflow = lfilter([1], [1, -0.5], inflow)
    level = lfilter([1], [1, -0.8], inflow - noise)
    outflow = inflow - np.diff(level, prepend=0)
    return pd.DataFrame({"in": inflow + 5, "out": outflow + 5, "level": level + 50, "x": other})


def tank_edges(level="level"):
    flows = {("in", "in", 1), (level, "out", 1)}
    return flows | {("in", level, 0), ("out", level, 0), (level, level, 1)}


@pytest.mark.parametrize("name", ["a", "level", "z"])
@pytest.mark.parametrize("options", [{}, {"lags": 3}, {"auto": False}])
def test_a_stock_is_the_function_of_its_flows_and_still_steers_them(name, options):
    functions, learned = learn(tank().rename(columns={"level": name}), **options)
    assert (functions, transition_edges(learned)) == ({name}, tank_edges(name))
    assert learned.edges.query("lag > 0").oriented.all()


def test_a_stock_may_be_rounded_or_have_empty_cells():
    holes = np.random.default_rng(0).random((600, 4)) < 0.05
    for table in (tank().round(1), tank().mask(holes)):
        functions, learned = learn(table.drop(columns="x"))
        assert (functions, transition_edges(learned)) == ({"level"}, tank_edges())
    assert learned.model.conditional("level").deviations[0] < 0.01


def test_a_stock_keeps_its_identity_beside_levels():
    sizes = np.random.default_rng(0).normal(size=(150, 2))
    runs = [tank(30, seed)[-12:].add([a, a, 3 * b, b]) for seed, (a, b) in enumerate(sizes)]
    functions, learned = learn(runs, levels=True)
    assert (functions, transition_edges(learned)) == ({"level"}, tank_edges())
    assert learned.model.conditional("level").deviations[0] < 0.01


def test_a_model_with_a_stock_simulates_forecasts_and_decodes():
    table = tank()
    model = learn(table)[1].model
    drawn = twoslice.simulate(model, 2000)
    assert abs(drawn.level.diff() - drawn["in"] + drawn.out).max() < 0.02
    assert drawn.level.std() == pytest.approx(table.level.std(), rel=0.25)
    assert twoslice.forecast(model, table, 50).steps.mean_level.iloc[-1] == pytest.approx(50, abs=1)
    steps = twoslice.decode(model, table.assign(out=table.out.mask(table.index == 9))).steps
    assert steps.mean_out[9] == pytest.approx(table.out[9], abs=0.01)


@pytest.mark.parametrize("name", ["a", "z"])
@pytest.mark.parametrize(
    "formula", ["p.diff()", "p.shift()", "p.cumsum()", "p + p.shift()", "r + p.shift()"]
)
def test_what_is_computed_across_steps_is_the_function(name, formula):
    table = parts()
    functions, learned = learn(table.assign(**{name: table.eval(formula, engine="python")}))
    assert functions == {name}
    assert {("p", "q", 1), ("p", "p", 1)} <= transition_edges(learned)


def test_spreads_over_one_rate_are_each_a_function_of_their_own_terms():
    rng = np.random.default_rng(1)
    base, spreads = rng.normal(size=600), lfilter([0.5], [1, -0.9], rng.normal(size=(3, 600)))
    table = pd.DataFrame({"base": base})
    for number, spread in enumerate(spreads):
        table[[f"s{number}", f"r{number}"]] = np.c_[spread, base + np.diff(spread, prepend=0)]
    functions, learned = learn(table)
    assert functions == {"s0", "s1", "s2"}
    for number in range(3):
        parents = learned.model.conditional(f"s{number}").parents
        assert {*map(str, parents)} == {f"s{number}[t-1]", f"r{number}", "base"}


@pytest.mark.parametrize("noise", [1e-7, 1e-2])
def test_a_nearly_noiseless_link_is_an_edge(noise):
    table = parts()
    table["y"] = 2 * table.p.shift() + noise * np.random.default_rng(0).normal(size=600)
    functions, learned = learn(table)
    assert ("p", "y", 1) in transition_edges(learned)
    assert bool(functions) == (noise < 1e-3)


def test_neither_a_wave_nor_a_coincidence_of_flags_is_a_function():
    steps = np.arange(600)
    table = parts().assign(sine=np.sin(steps / 5), cosine=np.cos(steps / 5))
    assert not learn(table.assign(a=1 * (steps == 70), b=1 * (steps == 71)))[0]
