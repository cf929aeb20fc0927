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
