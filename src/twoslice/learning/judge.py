"""The judge of a choice: whether it gives later, held-out rows a higher density.

The graph is that of all rows. Its weights, curves, trends, seasons and levels are fitted again to
the earlier rows alone.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.baseline import remove_baseline
from twoslice.learning.design import Design, factor_lags
from twoslice.learning.drift import drifting_lags, follow
from twoslice.learning.factors import Potential, smooth_factors
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit
from twoslice.learning.sums import group_numbers
from twoslice.structure.scores import default_penalty

HELD_OUT = 1 / 3  # of each sequence's steps
SHORT = 48  # rows
BLOCKS = 20  # of rows, which count as independent
NEXT_TO_NOTHING = 0.001  # of a reading's variance
LEAST_CENTRED = 5  # rows in a block
MANY = 0.25  # of a graph's edges between different variables
ERRORS = 1.5  # standard errors, by which a gain must pass 0


def later_steps(design: Design) -> Bools:
    """For each step: whether it is held out."""
    lengths = np.bincount(design.sequences)
    remaining = lengths.cumsum()[design.sequences] - np.arange(len(design.sequences))
    return remaining <= HELD_OUT * lengths[design.sequences]


def is_gain(gains: Floats, cost: float) -> bool:
    """Whether held-out rows' gains in log density pass the cost, by more than their noise."""
    blocks = np.array([each.sum() for each in np.array_split(gains, min(BLOCKS, len(gains)))])
    blocks = blocks.clip(max=np.quantile(blocks, 0.9))  # or one great gain would count as noise
    return bool(blocks.sum() - cost > ERRORS * np.sqrt(len(blocks)) * blocks.std())


def is_better(fit: Fit, other: Fit, raw: Design) -> bool:
    """Whether a fit with a further choice beats the other.

    False edges mimic what a model lacks, and can predict as well. So a choice that spares many
    edges wins a draw, and a factor that spares more edges than it has loadings wins in any case.
    """
    is_short = len(raw.present) < SHORT  # two thirds cannot show a season that its test did
    if spares_loadings(fit, other) or (is_short and fit.choices.period > other.choices.period):
        return True
    spared = len(other.graph.dag.arcs()) - len(fit.graph.dag.arcs())
    readings = int(np.sum(fit.design.responds & fit.design.is_numeric))
    cycles, changes = _cyclic_causes(fit, other), fit.choices.changes_to(other.choices).keys()
    if cycles or (other.design.bends and changes & {"lags", "factors"}):  # those can mimic curves
        spared = 0  # the edges are lost, not spared
    # A choice must pay for itself, as an edge must. The edges that it spares were picked with the
    # late rows in view, which flatters the other fit.
    penalty = default_penalty(len(fit.design.rows), other.design.size)
    added = 1 - max(spared, 0)
    if "curves" in changes:  # they too were picked so, and any noise with wild rows gives some
        added, spared = 1 + len(fit.design.curved_arcs), 0
    cost, gains = HELD_OUT * added * penalty / 2, _gains(fit, other, raw, cycles)
    if spared > min(readings, MANY * len(_causes(other))):
        return bool(other.design.bends) or not is_gain(-gains, -cost)  # curves mimic even better
    if "curves" in changes and fit.design.strongly_bent:  # the late rows may all lie past the bend
        return is_gain(gains, cost) or is_gain(_gains(fit, other, raw, cycles, spread=True), cost)
    # Readings that wander off shift their errors, which can drown what a lag gains step by step.
    return is_gain(gains, cost) or (
        fit.choices.lags != other.choices.lags
        and is_gain(_gains(fit, other, raw, cycles, centred=True), cost)
    )


def spares_loadings(fit: Fit, other: Fit) -> bool:
    """Whether it has further factors, which spare more edges than they have loadings.

    That says nothing beside curves: factors are fitted as if there were none, and absorb them.
    """
    readings = int(np.sum(fit.design.responds & fit.design.is_numeric))
    loadings = readings * (fit.choices.factors - other.choices.factors) * (not other.design.bends)
    return 0 < loadings < len(other.graph.dag.arcs()) - len(fit.graph.dag.arcs())


def _causes(fit: Fit) -> list[str]:
    """The source of each edge between different variables."""
    variables, names = fit.design.variables, fit.design.names
    return [names[variables[a]] for a, b in fit.graph.dag.arcs() if variables[a] != variables[b]]


def _cyclic_causes(fit: Fit, other: Fit) -> set[str]:
    """The other's causes of which a further season leaves next to nothing, as of a timer's signal.

    They may be what gives their children that season, so only the rest can speak for it.
    """
    if fit.choices.period == other.choices.period:
        return set()
    left, before = (np.nanvar(each.whole.values, axis=0) for each in (fit, other))
    return {*_causes(other)} & {*np.compress(left < NEXT_TO_NOTHING * before, fit.whole.names)}


def _gains(
    fit: Fit,
    other: Fit,
    raw: Design,
    unscored: set[str],
    centred: bool = False,
    spread: bool = False,
) -> Floats:
    """In log density, for blocks of held-out rows, on the cells that both predict.

    They are the late ones or, if `spread`, every third block of the table.
    """
    rows = np.intersect1d(fit.design.labelled().rows, other.design.labelled().rows)
    is_late = later_steps(raw)[rows]
    if is_late.sum() < 2 or is_late.all():  # no sequence has both, so whole ones are held out
        is_late = np.arange(len(rows)) >= (1 - HELD_OUT) * len(rows)
    if spread:
        is_late = np.arange(len(rows)) * 3 * BLOCKS // len(rows) % 3 == 1
    scored = set.intersection(
        *({*np.compress(each.design.responds, each.design.names)} for each in (fit, other))
    )
    is_baseline = fit.choices.changes_to(other.choices).keys() & {"trend", "period"}
    if is_baseline and fit.design.names == other.design.names:
        # The readings whose parents stay may have no trend or season, and would only pay for one.
        changed = {*fit.graph.dag.arcs()} ^ {*other.graph.dag.arcs()}
        scored = scored & {fit.design.names[b - fit.design.past] for _, b in changed} or scored
    cells = raw.values[rows]  # a flag has no density
    is_flag = raw.is_numeric & ~(
        (np.fmin.reduce(cells) < cells) & (cells < np.fmax.reduce(cells))
    ).any(0)
    scored = (scored - {*np.compress(is_flag, raw.names)} or scored) - unscored
    ours, theirs = (_log_densities(f, raw, rows, is_late, scored, centred) for f in (fit, other))
    return ours - theirs


def _log_densities(
    fit: Fit, raw: Design, rows: Ints, is_late: Bools, scored: set[str], centred: bool
) -> Floats:
    """Of each block of the late rows, less a constant. If `centred`, about each block's mean."""
    design, late = replace(fit.design, rows=rows), rows[is_late]
    if (split := (rows.tobytes(), is_late.tobytes())) not in fit.judged:
        conditionals = fit.refit(design.take(~is_late), fit.graph.dag)
        fit.judged.clear()
        fit.judged[split] = conditionals, *_errors(fit, conditionals, raw, design, is_late)
    conditionals, errors, deviations = fit.judged[split]
    is_scored = np.isin(design.names, [*scored]) & np.ones((len(late), 1), bool)
    if design.empty is not None:
        is_scored &= ~design.empty[late]
    is_number = is_scored & design.is_numeric

    # Each reading's noise is scaled to the late rows, so that a change of volatility is no gain.
    loadings, factors = _loadings(conditionals, deviations.mean(axis=0))
    blocks: list[Ints] = np.array_split(np.arange(len(late)), min(BLOCKS, len(late)))
    errors = errors[is_late] / deviations[is_late] * is_number
    for block in blocks if centred and len(blocks[-1]) >= LEAST_CENTRED else ():
        errors[block] -= errors[block].mean(axis=0) * is_number[block]
    expected = 1 + (factors @ loadings.T).var(axis=0)
    spreads = np.sqrt((errors**2).sum(axis=0) / is_number.sum(axis=0).clip(1) / expected) + 1e-9
    errors /= spreads
    by_row = -(errors**2 / 2 + np.log(deviations[is_late] * spreads) * is_number).sum(axis=1)
    for variable in np.flatnonzero(is_scored.any(axis=0) & ~design.is_numeric).tolist():
        summed, parameters, _ = conditionals.family(variable)
        groups = group_numbers(design.take(is_late), summed.discrete_parents)
        chances = parameters.probabilities[0, groups, design.values[late, variable].astype(int)]
        by_row += np.log(chances) * is_scored[:, variable]

    densities: Floats = np.array([by_row[block].sum() for block in blocks])
    if design.factors:
        loadings[design.responds & ~is_number.any(axis=0)] = 0
        densities += _gains_by_factors(design, late, errors, loadings, blocks)
        densities -= np.log(deviations[0, -len(design.factors) :]).sum() * np.r_[*map(len, blocks)]
    return densities


def _errors(
    fit: Fit, conditionals: SliceFit, raw: Design, design: Design, is_late: Bools
) -> tuple[Floats, Floats]:
    """As `SliceFit.residuals`, knowing no later step and no factor."""
    raw = raw.only(fit.usable)
    early = raw.present[~np.isin(raw.present, design.rows[is_late])]
    table = pd.DataFrame(remove_baseline(replace(raw, present=early), fit.choices)[0].values)
    filled = pd.DataFrame(fit.whole.values[:, fit.usable])
    offsets = (table - filled).groupby(raw.sequences).ffill().fillna(0) * raw.is_numeric
    values = np.pad(table.fillna(filled + offsets), [(0, 0), (0, len(design.factors))])
    unfiltered = replace(design, values=values.copy(order="C"), filters=())
    errors, deviations = conditionals.residuals(unfiltered)

    groups = design.sequences[design.rows] * fit.choices.levels
    known = pd.DataFrame(errors[~is_late]).groupby(groups[~is_late])
    means, noise = known.mean(), known.var().mean() * np.mean(1 / known.size())
    trust = (1 - noise / means.var()).clip(0).fillna(0)  # in a sequence's own mean
    levels = (trust * (means - means.mean())).reindex(groups).fillna(0) + means.mean()
    errors -= levels.to_numpy()
    if fit.choices.drift:
        errors, _ = follow(errors, design, drifting_lags(design, fit.choices), ~is_late)
    return errors, deviations


def _loadings(conditionals: SliceFit, deviations: Floats) -> tuple[Floats, Floats]:
    """What the lagged factors take from each variable's standard error, and their values."""
    design, edges = conditionals.design, conditionals.edges
    columns = np.flatnonzero(design.is_factor)
    columns = columns[np.argsort(design.lags[columns], kind="stable")]
    weights = -1.0 * (design.past + np.arange(len(design.names))[:, None] == columns)
    for place, column in enumerate(columns):
        is_child = edges.sources == column
        weights[edges.targets[is_child], place] = edges.weights[is_child]
    return weights / deviations[:, None], design.cells(columns).T


def _gains_by_factors(
    design: Design, late: Ints, errors: Floats, loadings: Floats, blocks: list[Ints]
) -> Floats:
    """Each block's gain in log density from summing the factors out, given the blocks before it."""
    steps = np.unique(late[:, None] - (lags := factor_lags(design.past_lags)))
    count, places, pulls = len(design.factors), steps.searchsorted(late), errors @ loadings
    totals = [0.0]
    for end in (block[-1] + 1 for block in blocks):
        others = np.setdiff1d(np.arange(len(steps)), places[:end])
        seen = Potential(places[:end], lags, loadings.T @ loadings, pulls[:end])
        unseen = Potential(others, [0], np.eye(count), np.zeros((len(others), count)))
        totals.append(smooth_factors([seen, unseen], np.zeros((len(steps), count, 1)))[2])
    return -np.diff(totals) / 2
