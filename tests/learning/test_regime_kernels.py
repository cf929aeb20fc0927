from dataclasses import replace

import numpy as np
import pytest
from naive.switching import family_sums, log_density

from twoslice.data.sequences import read_sequences
from twoslice.learning.design import Regimes, make_design
from twoslice.learning.likelihoods import log_likelihoods
from twoslice.learning.statistics import gather
from twoslice.structure.pdag import Pdag


@pytest.fixture(params=range(3))
def case(request):
    """Statistics under random memberships, and the design's columns written out."""
    rng = np.random.default_rng(request.param)
    values = rng.normal(5, 2, (300, 4))
    design = make_design(read_sequences(values), None)
    regimes = Regimes(rng.dirichlet([0.1] * 3, 300), np.full((4, 3), 1 / 3))
    design = replace(design, states=("a", "b", "c"), regimes=regimes)
    design = replace(design, centres=values.mean(axis=0), scales=values.std(axis=0))
    arcs = [(a, b) for b in range(4, 8) for a in range(b) if rng.random() < 0.4]
    statistics = gather(design, Pdag(8, arcs), np.array([1, 0, 1, 0.0]), threads=2)
    return statistics, np.hstack([values[:-1], values[1:]])


def test_each_row_counts_by_its_membership(case):
    statistics, columns = case
    centred = columns - np.tile(statistics.design.centres, 2)
    shares = statistics.design.regimes.memberships[1:]
    for families, sums in zip(statistics.families, statistics.sums, strict=True):
        wanted = [family_sums(centred, family, shares) for family in families]
        np.testing.assert_allclose(sums.swapaxes(0, 1), wanted, atol=1e-5)


def test_the_likelihoods_are_sums_of_gaussian_densities(case):
    statistics, columns = case
    design, fit = statistics.design, statistics.regressions
    values = design.values.copy()
    values[7, 2] = columns[6, 6] = columns[7, 2] = np.nan

    def density(row, variable, label):
        edges = fit.targets == variable
        numbers = fit.intercepts[label, variable], fit.variances[label, variable]
        return log_density(
            row, 4 + variable, fit.sources[edges], fit.weights[label, edges], *numbers
        )

    rows = np.arange(1, 20)
    each = [[[density(columns[t - 1], v, k) for k in range(3)] for t in rows] for v in range(4)]
    subsets = np.array([[1, 1, 1, 1], [0, 1, 1, 0]], bool)
    found = log_likelihoods(fit, values, rows, subsets)
    np.testing.assert_allclose(found, np.tensordot(subsets, each, 1))
