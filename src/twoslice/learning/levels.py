"""Each sequence's own levels: out of the values before the search, and into the model after it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import eigh, pinvh

from twoslice.compute import Bools, Floats, Ints
from twoslice.compute.draws import generator
from twoslice.data.cells import unused_names
from twoslice.errors import warn
from twoslice.learning.design import Design
from twoslice.learning.drivers import constant_drivers
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.learner import Learner
from twoslice.learning.sums import group_sums
from twoslice.model.conditional import ZERO, Conditional, Parent
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.search import select_parents

ROUNDING = 1e-12  # the share of a sum that may be left when all its terms are taken out again
LEAST_SEQUENCES = 5  # to show what a constant driver does
LEAST_VARIANCE = 0.01  # of a level, as a share of the variance of its estimate
LONG = 200  # steps, from which a sequence's level is known well enough
REDRAWS, MOST_REDRAWN = 2, 1000  # times, and columns: the cost is their cube
MOST_ITERATIONS, SETTLED, RIDGE = 500, 1e-3, 1e-6  # of EM; `SETTLED` is in standard errors
PRIOR_STARTS = 3  # further first steps, like the later ones, in case sequences are few

Families = dict[int, list[int]]
Conditionals = dict[str, Conditional]


def remove_levels(design: Design, kept: Bools) -> tuple[Design, Floats]:
    """Also returns each sequence's level less their mean, which is 0 for the `kept` variables.

    Subtracting a short sequence's own mean would make its steps correlate negatively. The mean of
    its second half removes much of that, at two rows' worth of data, and `redraw_levels` the rest.
    """
    steps, sequences = design.present, design.sequences[design.present]
    plain = design.values[steps]
    if design.categories:
        marks = design.indicators()
        plain -= marks[steps] @ slopes_on(design, np.empty((len(marks), 0)), True)[: marks.shape[1]]
    table = pd.DataFrame(plain, copy=False)
    groups, every = table.groupby(sequences), range(design.sequences.max() + 1)
    # The half is of the steps that the fitted rows and their lags cover, on average.
    unused = design.depth - np.mean(design.past_lags or 1)
    is_late = groups.cumcount() - groups.cumcount(ascending=False) >= unused
    means = groups.mean().reindex(every)
    late_means = table[is_late].groupby(sequences[is_late]).mean().reindex(every).fillna(means)
    varies = (table.max() > table.min()).to_numpy()  # or rounding would make a constant vary
    levels, shifts = (
        (each - means.mean()).fillna(0).to_numpy() * (varies & ~kept)
        for each in (means, late_means)
    )
    efficiency = design.efficiency * len(steps) / (len(steps) + 2 * groups.ngroups)
    values = design.values - shifts[design.sequences]
    return replace(design, values=values, efficiency=efficiency), levels


def level_redraws(design: Design) -> int:
    """How often `redraw_levels` and the search should take turns."""
    is_short = bool(design.past_lags) and len(design.present) < LONG * len(design.earliest)
    if is_short and design.size > MOST_REDRAWN:
        warn("with so many variables and lags, levels leave the lagged weights somewhat too low")
    has_levels = design.is_varying.any()
    return REDRAWS if is_short and has_levels and design.size <= MOST_REDRAWN else 0


def redraw_levels(design: Design, dag: Pdag, seed: int) -> Design:
    """Less a draw of each sequence's levels from their posterior, given the graph.

    An estimate of a level takes some noise with it, which biases the weights (Nickell's bias). What
    a draw leaves is like the true deviations. EM fits the weights, with a flat prior on the levels
    and any covariance of the first steps (Hsiao, Pesaran and Tahmiscioglu, 2002).
    """
    moved = np.flatnonzero(design.is_varying & ~design.is_factor[design.past :])
    sequences, starts, groups, lengths = np.unique(design.sequences[design.rows], True, True, True)
    cells = design.cells(np.arange(design.size)).T / design.scales[design.variables]
    cells[:, ~design.is_numeric[design.variables]], marks = 0, design.indicators()[design.rows]
    cells -= marks @ np.linalg.lstsq(within(marks, groups), cells)[0]
    cells -= cells.mean(axis=0)
    firsts, sums = cells[starts] - cells[starts].mean(axis=0), group_sums(cells, groups)
    squares = cells.T @ cells + RIDGE * np.eye(design.size)
    enters = 1.0 * (design.variables[:, None] == moved)  # (columns, levels)
    later, first = _families(design, dag, moved, firsts.var(axis=0))

    # The posterior has a mean for each sequence, and a variance along each of some shared axes.
    levels = variances = np.zeros((len(starts), len(moved)))
    axes, before = np.eye(len(moved)), np.zeros(1)
    for _ in range(MOST_ITERATIONS):
        shifts, spread = levels @ enters.T, enters @ axes
        shared, left = shifts.T @ (lengths[:, None] * shifts / 2 - sums), firsts - shifts
        moments = squares + shared + shared.T + spread * (lengths @ variances) @ spread.T
        start = left.T @ left + spread * variances.sum(axis=0) @ spread.T
        start = (start + PRIOR_STARTS * moments / len(cells)) / (len(left) + PRIOR_STARTS)
        of_rows, of_start = _whiten(moments / len(cells), later), _whiten(start, first)
        gains, first_gains = of_rows @ enters, of_start @ enters
        precisions, axes = eigh(gains.T @ gains, first_gains.T @ first_gains)
        variances = 1 / (1 + np.outer(lengths, precisions))
        along = (sums @ of_rows.T @ gains + firsts @ of_start.T @ first_gains) @ axes * variances
        levels, weights = along @ axes.T, of_rows / abs(of_rows).max(axis=1, keepdims=True)
        if abs(weights - before).max() < SETTLED / len(cells) ** 0.5:
            break
        before = weights
    # An axis has an arbitrary sign, which the draw must not depend on.
    along += generator(seed, "levels").normal(0, np.sqrt(variances)) * np.sign(along[0])
    drawn = np.zeros((design.sequences.max() + 1, len(design.names)))
    drawn[np.ix_(sequences, moved)] = along @ axes.T * design.scales[moved]
    return replace(design, values=design.values - drawn[design.sequences])


def _families(design: Design, dag: Pdag, moved: Ints, order: Floats) -> tuple[Families, Families]:
    """Of the transitions; and of the first steps, where the links run in any fixed `order`."""
    columns = {design.as_parent(column): column for column in range(design.size)}
    later, linked = {}, np.eye(len(design.names), dtype=bool)
    for v in moved.tolist():
        sources = [columns[source] for source in design.identities.get(design.names[v], [])]
        factors = np.flatnonzero(design.is_factor & design.responds[v])
        later[design.past + v] = parents = sources or [*dag.parents[design.past + v], *factors]
        linked[v, design.variables[parents]] = linked[design.variables[parents], v] = True
    early = np.flatnonzero(np.isin(design.variables[: design.past], moved))
    early = early[np.argsort(order[early])]
    near = np.tril(linked[design.variables[early]][:, design.variables[early]], -1)
    return later, {int(node): [*early[row]] for node, row in zip(early, near, strict=True)}


def _whiten(moments: Floats, families: Families) -> Floats:
    """Each family's residual, at variance 1, as a row of weights on the columns."""
    weights = np.eye(len(moments))[[*families]]
    for row, (node, parents) in zip(weights, families.items(), strict=True):
        row[parents] = -np.linalg.solve(moments[np.ix_(parents, parents)], moments[parents, node])
    return weights / np.sqrt(np.vecdot(weights @ moments, weights))[:, None]


def slopes_on(design: Design, terms: Floats, levels: bool) -> Floats:
    """Each variable's regression on the terms, and then on the class and the steady drivers.

    Those are there lest a term be credited with what they do. Empty cells are left out.
    """
    steady = design.values[:, design.is_steady & design.is_numeric]
    steady = steady / np.maximum(np.nanstd(steady, axis=0), np.finfo(float).tiny)
    inputs = np.hstack([terms, design.indicators(), steady])[design.present]
    outputs, groups = design.values[design.present], design.sequences[design.present] * levels

    inputs, is_empty = within(inputs, groups), np.isnan(outputs)
    outputs = within(outputs - np.fmax.reduce(outputs), groups)  # a constant is then exactly 0
    slopes, gram = inputs.T @ np.where(is_empty, 0, outputs), inputs.T @ inputs
    is_whole = ~is_empty.any(axis=0)
    slopes[:, is_whole] = np.linalg.pinv(gram, 1e-10, hermitian=True) @ slopes[:, is_whole]
    for variable in np.flatnonzero(~is_whole):  # less what its empty rows added
        lost = inputs[holes := is_empty[:, variable]]
        sums = group_sums(lost, groups[holes])
        counts = np.bincount(groups, ~holes)[: len(sums), None].clip(1)
        left = gram - lost.T @ lost - sums.T @ (sums / counts)
        inverse = pinvh(left, atol=ROUNDING * gram.max(initial=0), rtol=1e-10)
        slopes[:, variable] = inverse @ slopes[:, variable]
    return slopes


def within(values: Floats, groups: Ints) -> Floats:
    """Less the mean of each group of rows. An empty cell does not count."""
    is_empty, counts = np.isnan(values), 1.0 * np.bincount(groups, minlength=1)[:, None]
    if has_empty := is_empty.any():
        counts = counts - group_sums(is_empty, groups)
    sums = group_sums(np.where(is_empty, 0, values) if has_empty else values, groups)
    return values - (sums / counts.clip(1))[groups if len(sums) > 1 else 0]


def add_levels(
    initial: Conditionals,
    transition: Conditionals,
    design: Design,
    levels: Floats,
    by_curves: Floats,
    learner: Learner,
    taken: set[str],
) -> tuple[SliceFit, list[str]]:
    """In place, each sequence's levels become hidden variables that never change.

    A level enters only its own reading's regression, so the decoder's covariance stays diagonal.
    The design has only numbers, and `levels` has shape (sequences, those). So has `by_curves`,
    the part of each that its curves give it.

    Returns the regressions of the levels on the constant drivers, and the levels' names.
    """
    later, first = (intercepts_for(each, design.names, levels) for each in (transition, initial))
    later -= by_curves
    between = _between_sequences(design, later.copy(), learner)
    on_drivers = between.conditionals()
    shortness = np.mean(1 / np.bincount(design.sequences[design.present]).clip(min=1))
    varying = [name for name in design.names if name not in design.steady]
    hidden = dict(zip(varying, unused_names([f"level_{n}" for n in varying], taken), strict=True))
    for name, offsets, first_offsets in zip(design.names, later.T, first.T, strict=True):
        if name not in hidden:
            initial[name] = initial[name].plus({}, variance=float(first_offsets.var()))
            continue
        level, (intercept, _, spread) = hidden[name], on_drivers[name].regression()
        error = shortness * np.mean(np.square(transition[name].deviations))
        # Where a reading remembers, its mean takes up less of the noise.
        memory = np.clip(transition[name].mean_weights.get(Parent(name, 1), 0), 0, 0.99)
        error *= 1 - 2 * memory * shortness * (1 - memory ** (1 / shortness)) / (1 - memory**2)
        initial[level] = ZERO.plus({}, variance=float(max(spread - error, LEAST_VARIANCE * error)))
        transition[level] = ZERO.plus({Parent(level, 1): 1})
        weights = on_drivers[name].mean_weights | {Parent(level, 0): 1}
        transition[name] = transition[name].plus(weights, intercept)

        # The first step has no past to build the level up, so it takes a multiple of it.
        gain = float(offsets @ first_offsets / (offsets @ offsets)) if offsets.any() else 0.0
        left = float(np.var(first_offsets - gain * offsets))
        scaled = {parent: gain * weight for parent, weight in weights.items()}
        initial[name] = initial[name].plus(scaled, gain * intercept, left)
    return between, [*hidden.values()]


def _between_sequences(whole: Design, values: Floats, learner: Learner) -> SliceFit:
    """`values` has a row for each sequence, of each regression's intercept there."""
    count, constant, first = len(values), constant_drivers(whole), whole.earliest
    values[whole.sequences[first][:, None], constant] = whole.values[first][:, constant]
    design = replace(
        whole,
        values=values,
        empty=None,
        present=whole.sequences[first],
        sequences=np.arange(count),
        preceding=np.zeros(count, np.int64),
        efficiency=1,
        centres=whole.centres * constant,
    ).without_past()
    known = learner.knowledge.rules(design)
    scorer = numeric_scorer(design.block()).with_penalty(learner.penalty(count, design.size))
    required = tuple(arc for arc in known.required if constant[arc[0]] and values[:, arc[1]].any())
    rules = known.without_sources(~constant | (count < LEAST_SEQUENCES))._replace(required=required)
    return fit_dag(design, select_parents(scorer, 0, rules, Pdag(design.size, required)))


def intercepts_for(conditionals: Conditionals, names: list[str], levels: Floats) -> Floats:
    """What each regression's intercept must gain in each sequence, to give these levels."""
    columns, result = {name: index for index, name in enumerate(names)}, levels.copy()
    for name, column in columns.items():
        for parent, weight in conditionals[name].mean_weights.items():
            if parent.name in columns:
                result[:, column] -= weight * levels[:, columns[parent.name]]
    return result
