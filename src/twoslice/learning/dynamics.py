"""How a fitted transition runs on by itself, and two corrections that only show far ahead."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.solver import Solved
from twoslice.structure.families import families_of, topological_places

STEPS, MOST_GROWTH = 25, 2.5  # over so many steps. What is integrated twice doubles
WILD = 6  # median absolute deviations
MOST_CROSSINGS = 50  # squared moves over the variance. A random walk has about 10, at any length
WALK_ODDS = 3  # beforehand. A false return to the mean costs a forecast more than a missed one


def respond(fit: SliceFit, shocks: Floats, preceding: Ints | None = None) -> Floats:
    """What the fit's linear part makes of innovations, with each weight averaged over the rows.

    Both have shape (steps, variables, cases), and the shocks may be overwritten. It starts from
    rest wherever no step is `preceding`.
    """
    design, edges = fit.design, fit.edges
    sources, lags = design.variables[edges.sources], design.lags[edges.sources]
    within, size = np.column_stack([sources, edges.targets])[lags == 0], len(design.names)
    graph = families_of(size, within.tolist(), np.bincount(within[:, 1]).max(initial=1))
    places = topological_places(graph, np.arange(size))
    order = np.argsort(places[edges.targets], kind="stable")  # causes before their effects
    values, arcs = np.ascontiguousarray(shocks), np.column_stack([sources, edges.targets, lags])
    preceding = np.arange(len(values)) if preceding is None else preceding
    _pass_on(values, arcs[order], np.nan_to_num(edges.weights)[order], preceding)
    return values


@kernel
def _pass_on(values: Floats, arcs: Ints, weights: Floats, preceding: Ints) -> None:
    for step in range(len(values)):
        for arc in range(len(arcs)):
            source, target, lag = arcs[arc, 0], arcs[arc, 1], arcs[arc, 2]
            if lag <= preceding[step]:
                effects = values[step, target]  # a loop over these would be slow in plain Python
                effects += weights[arc] * values[step - lag, source]


def stabilised(fit: SliceFit) -> SliceFit:
    """If it explodes only because of a few wild rows, the fit of the others."""
    if not explodes(fit):
        return fit
    design = fit.design
    sizes = abs(design.values - np.median(design.values[design.rows], axis=0)) * design.is_numeric
    usual = np.median(sizes[design.rows], axis=0)
    is_wild = (sizes / np.where(usual, usual, np.inf)).max(axis=1) > WILD
    is_calm = is_wild[design.rows[:, None] - np.unique(design.lags)].sum(axis=1) == 0
    calm = fit_dag(design.take(is_calm), fit.dag) if is_calm.mean() > 0.5 else fit
    return fit if explodes(calm) else replace(calm, design=design)


@np.errstate(all="ignore")
def explodes(fit: SliceFit) -> bool:
    scales = fit.design.scales
    shocks = np.outer(np.arange(2 * STEPS) == 0, scales * np.cos(np.arange(len(scales))))
    sizes = abs(respond(fit, shocks[..., None])[..., 0] / scales)
    return not sizes.max() <= MOST_GROWTH * sizes[:STEPS].max()


def is_integrated(fit: SliceFit) -> Bools:
    """For each variable: whether it moves as slowly as a random walk over the table would."""
    design, found = fit.design, []
    for batch in fit.batches:
        nodes, _, parents, sums, _ = batch.summed
        if not parents.size:
            found.append(np.zeros(len(nodes)))
            continue
        sums = sums.sum(axis=1)
        moves = sums[:, [1], 1] + sums.diagonal(0, 1, 2)[:, 2:] - 2 * sums[:, 1, 2:]
        variances = (sums[:, 1, 1] - sums[:, 0, 1] ** 2 / sums[:, 0, 0]) / sums[:, 0, 0]
        is_last = design.offsets[parents] == design.offsets[nodes, None] - len(design.names)
        found.append((is_last & (moves < MOST_CROSSINGS * variances[:, None])).any(axis=1))
    return (fit.by_variable(found) > 0) & design.is_varying & ~design.is_factor[design.past :]


def toward_unit_root(
    design: Design, batch: Solved, family: int, covariance: Floats, integrated: Bools
) -> None:
    """In place, average a family's fit with that in which only changes act, by their evidence.

    Least squares pulls a wandering reading back to its training mean, and sees any walk drift.
    `covariance` is of the mean and the weights.
    """
    nodes, _, parents, sums, _ = batch.summed
    variables, own_variable = design.variables[parents[family]], design.variables[nodes[family]]
    walks = np.unique(variables[integrated[variables]])
    weights, intercepts = batch.parameters.weights[family], batch.parameters.intercept[family]
    totals = sums[family, :, 0]
    shares = totals[:, 0] / totals[:, 0].sum()
    means = totals[:, 1:] / totals[:, :1].clip(1e-9) + design.centres[[own_variable, *variables]]

    # Over its lags, the weights of each walk would add up to 0, and those of the own past to 1.
    units = design.scales[walks] / design.scales[own_variable]
    sums_of = (variables == walks[:, None]) * units[:, None]
    excess = sums_of @ (shares @ weights) - (walks == own_variable)
    spread = sums_of @ covariance[1:, 1:] @ sums_of.T
    gain = np.linalg.solve(spread, sums_of @ covariance[1:, 1:]).T
    odds = -(excess @ np.linalg.solve(spread, excess) + np.linalg.slogdet(2 * np.pi * spread)[1])
    chance, change = min(expit(odds / 2 + np.log(WALK_ODDS)), 0.9999), -gain @ excess
    drift = shares @ (
        means[:, 0] - np.vecdot(weights + change, means[:, 1:] * integrated[variables])
    )
    is_still = expit((np.log(len(design.rows)) - drift**2 / covariance[0, 0]) / 2)

    weights += chance * change
    intercepts -= chance * (means[:, 1:] @ change + is_still * drift)
    # A 95% band must still reach the plain fit while that has a chance of a twentieth.
    apart = max(chance * (1 - chance), chance**2 * min(1 / 4, 5 * (1 - chance)))
    covariance[1:, 1:] += apart * np.outer(change, change) - chance * gain @ spread @ gain.T
