"""The check for links that bend, and for parents that act through their product."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from twoslice.compute import Floats, Ints, by_columns
from twoslice.learning.checks.residuals import ALL_UP_TO, FALSE_ALARM, SAMPLED, Finding, Residuals
from twoslice.learning.noise import robust_scores
from twoslice.learning.refinement import directed
from twoslice.structure.correlations import shared_parts
from twoslice.structure.curved.terms import (
    is_uneven,
    orthonormal_bends,
    product_gains,
    standardised,
)

LEAST_ROWS, SCREENED_ROWS, SCREENED_CELLS = 60, 400, 100_000  # the screen takes the larger
REACH = 2  # lags beyond the model's, as no other check sees a curve that has no linear part
SUSPECTS, FACTORS = 10, 32  # targets that are tested, and the columns of each one's products
NOTABLE = 0.005  # of an innovation's variance: a bend that is worth another search
MARGIN = 1.25  # as a term that was fitted to the innovation passes its test too often
DESCENDANT = 3  # the z-score of a correlation with the innovation


def check_curves(residuals: Residuals, least_share: float = NOTABLE) -> Finding | None:
    """With skewed noise, a line bends if it is the wrong way round, so those are turned first."""
    found, fit, learner = _find_bends(residuals, least_share), residuals.fit, residuals.learner
    if found and (graph := directed(residuals.design, fit.graph, learner)).dag != fit.graph.dag:
        return _find_bends(Residuals(replace(fit, graph=graph), learner, False), least_share)
    return found


def _find_bends(residuals: Residuals, least_share: float) -> Finding | None:
    """Where lines suffice, no innovation correlates with a reading's bend, or with a product."""
    design, choices, dag = residuals.design, residuals.fit.choices, residuals.fit.graph.dag
    rows, known = design.rows, {0, *choices.lags}
    if len(rows) < LEAST_ROWS or not len(residuals.readings) or design.is_wide:
        return None
    further = [lag for lag in range(1, len(known) + REACH) if lag not in known][:REACH]
    lags = np.array([*sorted(known), *further])
    sources = np.flatnonzero(design.is_numeric & ~design.is_factor[design.past :])
    readings = [residuals.fit.bender.readings[design.names[source]] for source in sources]
    tests, found = len(residuals.readings) * len(lags) * len(sources), dict[int, set[int]]()
    least = MARGIN * chdtri([4, 4, 1], FALSE_ALARM / 3 / tests / np.array([1, 1, FACTORS]))
    for target, shares, sways in zip(*_screen(residuals, readings, lags), strict=True):
        node, errors = design.past + target, standardised(residuals.innovations[rows, target])
        is_parent = np.isin(
            sources - lags[:, None] * len(design.names), design.offsets[[*dag.parents[node]]]
        )
        shares[: len(known) * len(sources) * choices.curves] = 0  # the search has seen those
        ranked = np.argsort(-shares)[:2], np.argsort(-sways - is_parent.ravel())[:FACTORS]
        places, variables = np.divmod(np.concatenate(ranked), len(sources))
        steps = rows - np.minimum(lags[places, None], design.preceding[rows])
        cells = standardised(
            np.array([readings[v][at] for v, at in zip(variables, steps, strict=True)])
        )
        is_moved = abs(cells @ errors) * len(rows) ** 0.5 > DESCENDANT
        is_moved |= np.isin(design.past + sources[variables], [*dag.children[node]])
        cells[is_moved & (lags[places] == 0)] = 0
        bends, products = orthonormal_bends(cells[:2]), product_gains(cells[2:], errors)
        pair = 2 + np.array(np.unravel_index(products.argmax(), products.shape))
        # The target's own past holds much of the bend of a slow reading, and would hide the rest.
        lines = standardised(design.cells(np.array(sorted(dag.parents[node]), int)))
        lines = shared_parts(lines, lines @ lines.T) if len(lines) else lines
        bends -= bends @ lines.T @ lines
        fitted = [np.linalg.lstsq(each.T, errors, rcond=1e-5)[0] @ each for each in bends]
        terms = standardised(np.vstack([*fitted, cells[pair].prod(0)]))
        gains = robust_scores(np.stack([np.broadcast_to(errors, terms.shape), terms], 1))[:, 0]
        is_shown = (gains * design.efficiency > least) & ((terms @ errors) ** 2 > least_share)
        for term in np.flatnonzero(is_shown).tolist():
            new = {*lags[places[pair if term == 2 else [term]]].tolist()} - known
            if new or not choices.curves:
                found.setdefault(target, new)
        within = [a for a in dag.parents[node] if a - design.past in residuals.readings]
        for parent in within if least_share == NOTABLE and not choices.curves else ():
            if _gain_if_turned(residuals, parent - design.past, target) > least[0]:
                found[target] = set()
    if not found:
        return None
    # The lags that there are come first, as the user may have fixed them.
    new = set().union(*found.values()) if all(found.values()) else set()
    return Finding(
        [*found], choices._replace(curves=True, lags=tuple(sorted({*choices.lags, *new})))
    )


def _gain_if_turned(residuals: Residuals, source: int, target: int) -> float:
    """A curve can be nearly straight the wrong way round. Its noise is then uneven."""
    cause, noise = residuals.innovations[residuals.design.rows, [[source], [target]]].astype(float)
    reading = standardised(residuals.design.cells(np.array([residuals.design.past + target])))
    if not is_uneven(noise, cause[None]):
        return 0
    cause -= cause @ reading.T @ reading
    (bends,) = orthonormal_bends(reading)
    return robust_scores(standardised(np.array([[cause, bends @ cause @ bends]])))[0, 0]


def _screen(
    residuals: Residuals, readings: list[Floats], lags: Ints
) -> tuple[Ints, Floats, Floats]:
    """The likeliest targets, by the early rows. Each has two rows, by lag and then by reading.

    They hold the share that a bend explains, and the correlation of the sizes, as of a product's.
    """
    design, targets = residuals.design, residuals.readings
    steps = design.present[: max(SCREENED_ROWS, SCREENED_CELLS // len(readings))]
    left = standardised(residuals.innovations[steps].take(targets, axis=1).T)
    if len(targets) > ALL_UP_TO:  # what a bend adds to the noise is far from Gaussian
        squares = len(steps) * np.square(left)
        oddness = (
            np.vecdot(squares, left) ** 2 / len(steps) + (np.square(squares).mean(1) - 3) ** 2 / 4
        )
        oddest = np.argsort(-oddness)[:SAMPLED]
        targets, left = targets[oddest], left[oddest]
    left_sizes = standardised(abs(left))

    def screen(part: slice) -> Floats:
        cells = standardised(np.array([each[steps] for each in readings[part]]))
        cells = cells.astype(np.float32)
        bends, sizes = orthonormal_bends(cells).reshape(-1, len(steps)), standardised(abs(cells))
        shares, sways = both = np.zeros((2, len(targets), len(lags), len(cells)))
        for place, lag in enumerate(lags.clip(max=len(steps) - 1)):
            squares = np.square(left[:, lag:] @ bends[:, : len(steps) - lag].T)
            shares[:, place] = squares.reshape(len(targets), len(cells), -1).sum(axis=2)
            sways[:, place] = left_sizes[:, lag:] @ sizes[:, : len(steps) - lag].T
        # At lag 0: the target itself, and its children.
        both[:, :, 0] *= abs(left @ cells.T) * len(steps) ** 0.5 <= DESCENDANT
        return both

    both = by_columns(screen, len(readings), residuals.learner.threads)
    shares, sways = both.reshape(2, len(targets), -1)
    suspects = np.argsort(-np.maximum(shares, sways**2).max(axis=1))[:SUSPECTS]
    return targets[suspects], shares[suspects], sways[suspects]
