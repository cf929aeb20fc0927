import pytest

from twoslice_experiments.benchmarks.real.regimes import RECORDINGS, ours

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")


def test_recessions_are_found_with_lags_and_without(public_data):
    default, without_lags = ours(RECORDINGS["fred-md"]("economy", public_data / "fred-md"))
    assert min(default["value"], without_lags["value"]) > 0.88


def test_activities_are_found_as_regimes_that_last(public_data):
    _, lasting = ours(RECORDINGS["activities"]("86_01", public_data / "activities"))
    assert lasting["value"] > 0.8
