"""What the trials compute beside the library's own results."""

from functools import partial
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from twoslice.inference.exact import log_joint
from twoslice.model.network import compile_model
from twoslice.structure.correlations import correlate
from twoslice.structure.pc import find_skeleton
from twoslice.structure.pef import base_learners
from twoslice_experiments.benchmarks.real.occupancy import best_threshold
from twoslice_experiments.decoding.softening import ORIGINAL, noisier, softening_trials, tempered
from twoslice_experiments.decoding.trials import Case, paper_model
from twoslice_experiments.structure.learners import ours, warm_up
from twoslice_experiments.structure.trials import most_tests_left


@pytest.mark.parametrize(("budget", "left"), [(10, 140), (70, 80), (130, 20)])
def test_the_bound_on_tests_is_met_if_no_edge_falls(budget, left):
    """Five readings of one cause stay linked. The levels take 10, 60, 60 and 20 tests."""
    rng = np.random.default_rng(0)
    correlations = correlate(rng.normal(size=(5000, 1)) + rng.normal(size=(5000, 5)))
    assert find_skeleton(correlations, 0.05, np.inf).tests == 150
    assert most_tests_left(find_skeleton(correlations, 0.05, budget)) == left


def test_the_warm_up_of_pef_reaches_its_base_learner():
    """Or else the first timing would include importing it."""
    with patch.object(base_learners, "_outside", wraps=base_learners._outside) as outside:
        warm_up(partial(ours, method="pef", base_learner="causal-learn-pc"))
    assert outside.called


def test_the_threshold_makes_the_fewest_errors():
    readings, classes = pd.Series([9, 0, 0, 0, 2, 2, 6, 7]), pd.Series([1, 0, 0, 1, 0, 0, 1, 1])
    assert best_threshold(readings, classes) == 4


def test_softening_changes_the_tables_or_the_sensors_alone():
    season = paper_model("season")
    plain, root, noisy = map(compile_model, (season, tempered(season, 0.5), noisier(season, 4)))
    assert np.unique(root.probabilities.round(9)) == pytest.approx(
        [0, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4]
    )
    assert (root.deviations == plain.deviations).all()
    assert (noisy.probabilities == plain.probabilities).all()
    assert sorted(noisy.deviations / plain.deviations)[-5:] == [1, 2, 2, 2, 2]


def test_a_random_paths_ratio_is_the_mean_over_all_paths():
    season = Case("season", paper_model("season"), 3)
    network, ((evidence, _),) = compile_model(season.model), season.sequences(1)
    joints = np.exp(
        [log_joint(network, evidence, np.array(path)) for path in product((0, 1), repeat=3)]
    )
    runs = softening_trials(3, repetitions=1, group=2, samples=100).set_index("variant")
    assert runs.likelihood_ratio_random[ORIGINAL] == pytest.approx(joints.mean() / joints.max())
