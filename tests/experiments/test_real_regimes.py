"""Regimes in public data: the labels and the scores."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, balanced_accuracy_score

from twoslice_experiments.benchmarks.real.regimes import RECORDINGS
from twoslice_experiments.benchmarks.unlabelled import adjusted_rand_index, balanced_accuracy


def test_the_scores_are_those_of_scikit_learn_under_any_naming():
    rng = np.random.default_rng(0)
    true = rng.random(200) < 0.2
    found = true ^ (rng.random(200) < 0.25)
    assert balanced_accuracy(~found, true) == pytest.approx(balanced_accuracy_score(true, found))
    assert balanced_accuracy(np.zeros(200), true) == 0.5
    split = found * rng.integers(1, 3, 200)
    assert adjusted_rand_index(split, true) == pytest.approx(adjusted_rand_score(true, split))


def test_a_recession_begins_in_the_month_after_a_peak(public_data):
    table, within, *_ = RECORDINGS["fred-md"]("economy", public_data / "fred-md")
    months = table.time[within].dt.strftime("%Y-%m").tolist()
    assert (len(months), months[0], months[-1]) == (93, "1960-05", "2009-06")
    assert table.notna().all(axis=None)


def test_the_activity_is_no_reading(public_data):
    table, activities, *_ = RECORDINGS["activities"]("86_01", public_data / "activities")
    assert (list(table), len(table)) == ([*"abcd", "sequence", "time"], 4579)
    assert activities.nunique() == 4
