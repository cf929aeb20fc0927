"""A model that a release stored opens whole."""

from pathlib import Path

import pytest
import yaml
from released.answers import answers, decoding

import twoslice

MODELS = sorted(Path(__file__).parent.glob("stored/*/*.yaml"))
ROUNDING = {"rel": 1e-7, "abs": 1e-9}
APPROXIMATION = {"abs": 0.02}
# `forecast`, `score_path` and `beam` may merge components of a model with both kinds hidden.
SWITCHING = {"pump"}

pytestmark = [
    pytest.mark.filterwarnings("ignore"),  # a new warning breaks no program
    pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}"),
]


def recorded(path):
    return yaml.safe_load(path.with_suffix(".answers").read_text("utf-8"))


def within(tolerance, values):
    are_numbers = all(isinstance(value, float) for value in values)
    return pytest.approx(values, nan_ok=True, **tolerance) if are_numbers else values


def test_it_gives_the_releases_answers(path):
    found = answers(twoslice.load_model(path), path.with_suffix(".csv"))
    for name, values in recorded(path).items():
        merges = path.stem in SWITCHING and name.startswith(("forecast", "score_path"))
        tolerance = APPROXIMATION if merges else ROUNDING
        assert found[name] == within(tolerance, values), name


def test_the_default_method_comes_close_to_them(path):
    found = decoding(twoslice.load_model(path), path.with_suffix(".csv"))
    tolerance = APPROXIMATION if path.stem in SWITCHING else ROUNDING
    for name, values in recorded(path).items():
        if name.startswith("decode"):
            assert found[name] == within(tolerance, values), name


def test_it_is_saved_and_opened_again_unchanged(path, tmp_path):
    model = twoslice.load_model(path)
    model.save(tmp_path / "saved.yaml")
    assert twoslice.load_model(tmp_path / "saved.yaml") == model
    assert twoslice.load_model(model.to_dict()) == model
