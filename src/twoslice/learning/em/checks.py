"""The checks of `fit`. EM converges just as readily on a useless optimum."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import counted, listing, option, warn
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.outliers import FAR
from twoslice.learning.em.runs import FittedParameters, Runs
from twoslice.model.conditional import Parameters
from twoslice.model.model import Model
from twoslice.model.network import Network, row_owners, rows_of

COLLAPSING = 4  # how many times more variance a row has than its steps ask for
ALIKE = 1e-4  # the relative difference of two states' parameters
MISNAMED = 0.25  # the share of labels that another naming of the states would gain


def warn_of_runs(runs: Runs) -> None:
    if runs.fall:
        warn(
            f"the likelihood fell by {runs.fall:.3g} in one iteration, which exact EM cannot do, "
            "so rounding has spoilt it; rescale the readings, or lower the largest variances"
        )
    if not runs.best.converged:
        warn(
            f"EM stopped after {counted(len(runs.best.history) - 1, 'iteration')} without "
            "converging; fit the result again, or hold what the data cannot settle with "
            f"{option('fix')}"
        )
    if runs.best.best.result.lost_precision:
        warn(PRECISION_LOST)


def warn_of_variances(
    model: Model, network: Network, free: Parameters, fitted: FittedParameters
) -> None:
    (slices, variables), variance = row_owners(network), fitted.parameters.variance

    def owners(rows: Bools) -> str:
        return listing(model.variables[index] for index in np.unique(variables[rows]))

    wanted = fitted.wanted_variances
    if held := owners(free.variance & (slices == 1) & (COLLAPSING * wanted < variance)):
        warn(
            f"a variance of {held} was kept from collapsing on to rows that are few, all alike, or "
            f"an exact function of others; try fewer states, {option('restarts')}, or "
            f"{option('fix')}"
        )
    is_kept = ~free.variance & (slices == 0) & (variance > 0)
    if far := owners(is_kept & (wanted > FAR**2 * variance)):
        warn(
            f"the initial slice is kept as given, but the first steps of {far} are far from it, "
            "which distorts the fit; give it a larger variance, or a better intercept"
        )


def warn_of_states(
    model: Model, network: Network, free: Parameters, fitted: FittedParameters, hidden: Bools
) -> None:
    """`hidden` says which variables are hidden at any step."""
    (_, variables), unused, alike = row_owners(network), [], []
    for index in np.flatnonzero(hidden & (network.states > 0)):
        name, rows = model.variables[index], variables == index
        states = model.discrete[name]
        is_unused = free.probabilities[rows].any(axis=0) & (fitted.counts[rows].sum(axis=0) < 0.5)
        unused += [f"{name} = {states[state]}" for state in np.flatnonzero(is_unused)]
        alike += [
            f"{name} = {a} or {b}" for a, b in _alike(model, network, fitted.parameters, name)
        ]
    advice = f"start them apart and nearer to the data, or try {option('restarts')}"
    if unused:
        warn(f"no step is in these states, so they are not fitted: {listing(unused)}; {advice}")
    if alike:
        warn(f"nothing tells these states apart: {listing(alike)}; {advice}")


def warn_if_misnamed(name: str, labels: Ints, decoded: Ints) -> None:
    """`decoded` are the classes that the readings alone give to the labelled steps."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    shares = np.zeros((1 + max(labels.max(), decoded.max()),) * 2)
    np.add.at(shares, (labels, decoded), 1 / len(labels))
    if shares[linear_sum_assignment(shares, maximize=True)].sum() - shares.trace() > MISNAMED:
        warn(
            f"the fitted model decodes only {shares.trace():.0%} of the labels of {name!r}, as its "
            f"states have traded names; swap their starting numbers, or try {option('restarts')}"
        )


def _alike(
    model: Model, network: Network, parameters: Parameters, name: str
) -> Iterator[tuple[str, str]]:
    """The pairs of a variable's states under which all its children have the same parameters."""
    states, table = model.discrete[name], np.column_stack(parameters)
    by_state: list[Floats] = []
    for index, child in enumerate(model.variables):
        parents = model.conditional(child).discrete_parents
        sizes = [len(model.discrete[parent.name]) for parent in parents]
        grid = table[rows_of(network, 1, index)].reshape(*sizes, -1)
        axes = [axis for axis, parent in enumerate(parents) if parent.name == name != child]
        by_state += [np.moveaxis(grid, axis, 0).reshape(len(states), -1) for axis in axes]
    for a, b in combinations(range(len(states)), 2) if by_state else ():
        if all(np.allclose(part[a], part[b], rtol=ALIKE, atol=0) for part in by_state):
            yield states[a], states[b]
