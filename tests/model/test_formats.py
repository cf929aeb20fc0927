import numpy as np
import pytest
import yaml
from naive.enumeration import posterior
from naive.models import random_document

import twoslice
from twoslice import InputError, load_model

BASELINE = {
    "timeline": {"unit": "hours", "origin": "2024-01-31 08:30:00", "step": 6},
    "trend": {"x": 0.25},
    "waves": [{"period": 4, "cosine": {"x": 1.5}, "sine": {"x": -2.0}}],
}


def document(version=2, parent="x[t-1]", variance=1.0, names=("x",), **more):
    row = {"intercept": 0.0, "variance": 1.0}
    later = {"intercept": 0.0, "weights": {parent: 0.5}, "variance": variance}
    return (
        {"format": version, "observed": [], "discrete": {}, "continuous": list(names), **more}
        | {"initial": {name: [row] for name in names}}
        | {"transition": {name: [row] for name in names} | {"x": [later]}}
    )


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"parent": "x[t-1000]"},
        {"variance": 0},
        {"baseline": BASELINE},
        {"missing": ["-999", "ERR"]},
        {"parent": "y[t-2][t-3]", "names": ["x", "y[t-2]"]},
    ],
)
def test_any_format_is_read_and_the_newest_written(changes, version, tmp_path):
    model = load_model(document(version, **changes))
    model.save(tmp_path / "model.yaml")
    assert load_model(tmp_path / "model.yaml") == model
    written = yaml.safe_load((tmp_path / "model.yaml").read_text())
    assert written == model.to_dict() == document(3, **changes)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_model_survives_a_dict(seed):
    rng = np.random.default_rng(seed)
    model = load_model(random_document(rng, density=0.3, lags=(1, 2, 24), noiseless=["c0"]))
    assert load_model(model.to_dict()) == model


def test_a_dict_may_hold_numbers_as_states_and_arrays():
    rows = {"k": [{"probabilities": np.array([0.25, 0.75])}]}
    content = {"format": 1, "class": None, "discrete": {"k": (0, 1)}}
    assert load_model(content | {"initial": rows, "transition": rows}).discrete == {"k": ("0", "1")}


def test_a_variables_name_comes_before_a_lag():
    content = document(1, "x[t-2]", names=["x", "x[t-2]"])
    model = load_model(content)
    assert model.conditional("x").continuous_parents == (("x[t-2]", 0),)
    assert load_model(model.to_dict()) == model


def timeline(**entry):
    return {"baseline": BASELINE | {"timeline": entry}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parent": "x[t-1001]"}, "the limit of a lag is 1,000"),
        ({"parent": f"x[t-{'9' * 5000}]"}, "is not a variable"),
        ({"parent": "x[t-0]"}, "is not a variable"),
        ({"parent": "xx[t-3]"}, r"did you mean 'x\[t-3\]'"),
        ({"variance": -1}, "variance: must be at least 0"),
        ({"baseline": {"trend": {"y": 1}}}, "baseline: 'y' is not a continuous variable"),
        ({"baseline": {"waves": [{"perod": 4}]}}, "entry 1, perod: .* did you mean 'period'"),
        ({"baseline": {"waves": [4]}}, "must have keys, among period"),
        (timeline(unit="day"), "did you mean 'days'"),
        (timeline(unit="days", origin="Monday"), "must be a date"),
        (timeline(unit="numbers", origin="2024-01-01"), "must be a number"),
        (timeline(unit="months", origin="2024-01", step=0.5), "whole number of months"),
        (timeline(origin=3), "rows take no origin"),
    ],
)
def test_a_fault_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        load_model(document(**changes))


@pytest.mark.parametrize("seed", range(3))
def test_simulation_with_lags_has_the_models_marginals(seed):
    rng = np.random.default_rng(seed)
    content = random_document(rng, (2,), 3, 0.4, chain=False, lags=(1, 2, 3), noiseless=["c0"])
    table = twoslice.simulate(load_model(content | {"observed": content["continuous"]}), 5, 40_000)
    for column, expected in posterior(content, [{}] * 5).columns.items():
        kind, name, *state = column.split("_")
        cells = (table[name] == state[0] if state else table[name]).groupby(table.time)
        found = cells.std() if kind == "sd" else cells.mean()
        assert (abs(found - expected) <= 0.025 * cells.std() + 1e-6).all()
