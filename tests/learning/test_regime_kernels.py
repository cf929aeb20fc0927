from dataclasses import replace

import numpy as np
import pytest
from naive.switching import family_sums, log_density

from twoslice.data.sequences import read_sequences
from twoslice.learning.class_chain import class_log_likelihoods
from twoslice.learning.design import Regimes
from twoslice.learning.families import fit_dag
from twoslice.learning.reading import make_design
from twoslice.structure.pdag import Pdag


@pytest.fixture(params=range(3))
def case(request):
    """A fit under random memberships, and the design's columns written out."""
    rng = np.random.default_rng(request.param)
    values = rng.normal(5, 2, (300, 4))
    design = make_design(read_sequences(values))
    design = replace(design, centres=values.mean(axis=0), scales=values.std(axis=0))
    design = design.with_class("regime", ("a", "b", "c"), np.full(300, -1))
    design = replace(design, regimes=Regimes(rng.dirichlet([0.1] * 3, 300), np.ones((3, 3))))
    arcs = [(a, b) for b in range(6, 10) for a in range(1, b) if a != 5 and rng.random() < 0.4]
    fit = fit_dag(design, Pdag(10, [*arcs, (0, 5), (5, 6), (5, 8)]), threads=2)
    return fit, np.hstack([design.values[:-1], design.values[1:]])


def test_each_row_counts_by_its_membership(case):
    fit, columns = case
    centred = columns - np.tile(fit.design.centres, 2)
    for variable in range(1, 5):
        (node,), discrete, (parents,), (sums,), _ = fit.family(variable).summed
        shares = fit.design.regimes.memberships[1:] if len(discrete) else np.ones((299, 1))
        np.testing.assert_allclose(sums, family_sums(centred, [node, *parents], shares), atol=1e-5)


def test_the_likelihoods_are_sums_of_gaussian_densities(case):
    fit, columns = case
    values, conditionals = fit.design.values.copy(), fit.conditionals()
    values[7, 3] = columns[6, 8] = columns[7, 3] = np.nan

    def density(row, variable, label):
        rows = conditionals[fit.design.names[variable]].rows
        intercept, weights, variance, _ = rows[label % len(rows)]
        (parents,) = fit.family(variable).summed.continuous_parents
        return log_density(row, 5 + variable, parents, weights, intercept, variance)

    design = replace(fit.design, values=values)
    for variables in ([1, 2, 3, 4], [2, 3]):
        each = [[sum(density(row, v, k) for v in variables) for k in range(3)] for row in columns]
        found = class_log_likelihoods(fit.network(), design, np.isin(range(5), variables), 1)
        np.testing.assert_allclose(found, each)
