import re
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from naive.enumeration import posterior
from naive.models import random_document
from support.helpers import model_of

import twoslice
from twoslice import InputError
from twoslice.model.baseline import Baseline, Timeline
from twoslice.model.conditional import Conditional, Gaussian, Parent
from twoslice.model.file import parse_model

SEASON = (files("twoslice") / "examples" / "season.yaml").read_text("utf-8")


@pytest.mark.parametrize("seed", range(10))
def test_a_model_survives_saving(seed, tmp_path):
    rng = np.random.default_rng(seed)
    model = model_of(random_document(rng, (3, 2)[: seed % 3], 1 + seed % 4, zeros=True))
    model.save(tmp_path / "model.yaml")
    assert twoslice.load_model(tmp_path / "model.yaml") == model


@pytest.mark.parametrize("labels", [("0", "1"), ("no", "yes"), ("2020-01", "null"), ("01", "1e3")])
def test_labels_stay_as_typed(labels, tmp_path):
    parse_model(SEASON.replace("winter", labels[0]).replace("spring", labels[1])).save(
        tmp_path / "m"
    )
    assert twoslice.load_model(tmp_path / "m").discrete["season"] == labels


def test_a_file_saved_on_windows_is_the_same_model(tmp_path):
    (tmp_path / "m").write_text(SEASON, "utf-8-sig", newline="\r\n")
    assert twoslice.load_model(tmp_path / "m") == parse_model(SEASON)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.5, 0.5]", "[0.5, 0.4]", "initial: season: row 1: the probabilities sum to 0.9"),
        ("[0.5, 0.5]", "[1]", "1 probabilities for 2 states"),
        ("  - given: {'season[t-1]': winter}\n    probabilities: [0.8, 0.2]\n", "", "is missing"),
        ("{temperature: 0.2}", "{humidity_sensor: 0.2}", "cycle: .*humidity_sensor"),
        ("{temperature: 0.2}", "{temprature: 0.2}", "did you mean 'temperature'"),
        ("{temperature: 0.2}", "{season: 0.2}", "only continuous parents"),
        ("{temperature: 0.2}", "{'humidity[t-1]': 0.2}", "no previous one"),
        ("{season: winter,", "{season: wintr,", "did you mean 'winter'"),
        ("'season[t-1]'", "season[t-1]", "quote a name"),
        ("variance: 2.0", "variance: -1", "variance: must be at least 0"),
        ("variance: 2.0", "variance: 2,5", "not '2,5'"),
        ("variance: 2.0", "varience: 2", "did you mean 'variance'"),
        ("class: season", "class: humidity", "not a discrete variable"),
        ("class: season", "class: season\nclass: season", "given twice"),
        ("format: 3", "format: 4", "format '4' is unknown"),
        ("{temperature: 0.2}", "{temperature: 0,2}", "a number has a comma"),
        ("{temperature: 0.2}", "{temperature: }", "row 1, weights, temperature: .*valid number"),
        ("  - probabilities: [0.5, 0.5]", "    probabilities: [0.5, 0.5]", "a dash before each"),
    ],
)
def test_a_faulty_model_names_the_fault(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_model(SEASON.replace(old, new, 1))


def test_random_damage_gives_an_input_error_and_nothing_else():
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        start = rng.integers(len(SEASON))
        junk = rng.choice(["", ":", "\n", "[", "- ", "*a", "{}", "\t", "? ", "nan"])
        try:
            parse_model(SEASON[:start] + junk + SEASON[start + rng.integers(12) :])
        except InputError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("seed", range(3))
def test_simulation_has_the_models_marginals(seed):
    document = random_document(np.random.default_rng(seed), chain=False, zeros=True)
    document["observed"] = ["d1", *document["continuous"]]
    table = twoslice.simulate(model_of(document), 2, 100_000, seed=seed)
    for column, expected in posterior(document, [{}, {}]).columns.items():
        kind, name, *state = column.split("_")
        cells = (table[name] == state[0] if state else table[name]).groupby(table.time)
        found = cells.std() if kind == "sd" else cells.mean()
        np.testing.assert_allclose(found, expected, atol=0.007 if state else 0.03)


def test_simulation_follows_its_seed():
    first, again, other = (twoslice.simulate(parse_model(SEASON), 5, 2, seed=s) for s in (1, 1, 2))
    assert list(first) == ["sequence", "time", "season", "temperature_sensor", "humidity_sensor"]
    assert first.equals(again)
    assert not first.equals(other)


def test_simulation_says_when_nothing_is_observed():
    model = parse_model(re.sub("observed:.*", "", SEASON))
    with pytest.warns(twoslice.ResultWarning, match="under observed"):
        assert list(twoslice.simulate(model, 2)) == ["sequence", "time", "season"]


def test_an_unstable_model_or_a_huge_request_is_refused():
    unstable = parse_model(SEASON.replace("'humidity[t-1]': ", "'humidity[t-1]': 9"))
    with pytest.raises(InputError, match="'humidity' overflows"):
        twoslice.simulate(unstable, 1000)
    with pytest.raises(InputError, match="limit"):
        twoslice.simulate(unstable, 10**6, 10**6)


def test_a_copy_with_other_conditionals_leaves_the_model_as_it_was():
    rows = {name: [{"intercept": 0, "variance": 1}] for name in "xy"}
    slices = {"initial": rows, "transition": rows}
    model = twoslice.load_model({"format": 3, "continuous": ["x", "y"]} | slices)
    follower = Conditional((), (Parent("x", 1),), (Gaussian(0, (0.5,), 4),))
    initial, transition = model._slices
    changed = replace(model, _slices=(initial, {**transition, "y": follower}))
    assert changed.conditional("y").weight_range(Parent("x", 1)) == (0.5, 0.5)
    assert (changed.conditional("y").deviations, model.conditional("y").deviations) == ([2], [1])
    assert changed.conditional("y", initial=True) == model.conditional("y", initial=True)
    trend = Baseline(Timeline(), {"y": 2}, ())
    assert replace(changed, _baseline=trend).to_dict()["baseline"]["trend"] == {"y": 2}
