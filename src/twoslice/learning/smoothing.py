"""One variable's curves, as penalised splines whose smoothness the data choose.

The updates of the smoothness are Fellner and Schall's (Wood and Fasiolo, Biometrics 73, 2017).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from twoslice.compute import Bools, Floats
from twoslice.model.curves import Curve, Parent, Polyline
from twoslice.structure.curved.terms import Shape, Treatment

POINTS, ROUNDS, RIDGE = 21, 4, 1e-9


class Smooth(NamedTuple):
    curves: tuple[Curve, ...]  # the bends
    total: Floats  # their sum, in every row
    summary: Floats  # in the fitted rows, and centred: the variable, the lines, and then each bend
    strengths: Floats  # by parent: the partial correlation that explains as much as all its terms


def smooth(
    lines: Floats,
    readings: Mapping[Parent, Floats],
    shapes: list[Shape],
    treat: Treatment,
    rows: Bools,
) -> Smooth:
    """`lines` has the variable and then its parents, and `shapes` have places among those parents.

    The fit is to the chosen `rows`.
    """
    parents, cells = [*readings], [*readings.values()]
    knots = {place: _knots(cells[place][rows]) for shape in shapes for place in shape}
    centres = {place: cells[place][rows].mean() for place in knots}
    ramps = {
        place: Polyline.through(parents[place], at[[0, -1]], at[[0, -1]] - centres[place])
        for place, at in knots.items()
    }
    bases = [
        (ramps[a](cells[a]) * ramps[b[0]](cells[b[0]]))[None] if b else _hats(cells[a], knots[a])
        for a, *b in shapes
    ]
    terms = np.vstack([lines, treat(np.vstack(bases))])
    terms = terms if rows.all() else terms[:, rows]
    terms -= terms.mean(axis=1, keepdims=True)
    gram = terms @ terms.T
    units = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    owners = np.repeat(np.arange(-1, len(shapes)), [len(parents), *map(len, bases)])
    roughness = [np.zeros((1, 1)) if b else _roughness(knots[a]) for a, *b in shapes]
    penalty = block_diag(np.zeros((len(parents),) * 2), *roughness) / units[1:] / units[1:, None]
    slopes, inverse, left = _solve(gram / units / units[:, None], penalty, owners, terms.shape[1])

    strengths = np.empty(len(parents))
    for place in range(len(parents)):
        is_its = np.array([*(place in shape for shape in shapes), False])[owners]
        is_its[place] = True
        loss = slopes[is_its] @ np.linalg.solve(inverse[np.ix_(is_its, is_its)], slopes[is_its])
        strengths[place] = np.sqrt(abs(loss) / (abs(loss) + left))
    by_shape = slopes * units[0] / units[1:] * (owners == np.arange(len(shapes))[:, None])
    curves, total = list[Curve](), np.zeros(lines.shape[1])
    for number, (a, *b) in enumerate(shapes):
        weights, at = by_shape[number, owners == number], knots[a]
        if b:
            scaled = Polyline.through(parents[a], at[[0, -1]], weights * ramps[a].values)
            curves.append((scaled, ramps[b[0]]))
            total += weights @ bases[number]
            continue
        values = np.pad(weights, 1)
        segments = np.histogram(cells[a][rows], at)[0]
        values -= np.average(np.diff(values) / np.diff(at), weights=segments) * (at - centres[a])
        curves.append((bend := Polyline.through(parents[a], at, values),))
        total += bend(cells[a])
    summary = np.vstack([terms[: len(lines)], by_shape @ terms[1:]])
    summary /= summary.std(axis=1, keepdims=True).clip(1e-300)
    return Smooth(tuple(curves), total, summary, strengths)


def _knots(cells: Floats) -> Floats:
    """Between even steps and quantiles, so that the tails have some and ties leave them apart."""
    ordered, levels = np.sort(cells), np.linspace(0, 1, POINTS)
    quantiles = ordered[(levels * (len(cells) - 1)).round().astype(int)]
    low, high = ordered[[len(cells) // 200, -1 - len(cells) // 200]]
    low, high = (low, high) if low < high else (ordered[0], ordered[-1] + (np.ptp(ordered) == 0))
    return (quantiles + low + levels * (high - low)) / 2 + np.r_[
        ordered[0] - low, [0] * (POINTS - 2), max(ordered[-1] - high, 0)
    ] / 2


def _hats(cells: Floats, knots: Floats) -> Floats:
    """For each inner knot, the polyline that is 1 there and 0 at the others."""
    places, rows = np.interp(cells, knots, np.arange(POINTS)), np.arange(len(cells))
    hats, below = np.zeros((POINTS + 1, len(cells))), places.astype(int)
    hats[below, rows], hats[below + 1, rows] = below + 1 - places, places - below
    return hats[1 : POINTS - 1]


def _roughness(knots: Floats) -> Floats:
    """The integral of the squared second derivative, as a form in the inner values."""
    steps = np.diff(knots) / np.ptp(knots)
    turns = np.diff(np.diff(np.eye(POINTS)[1:-1]) / steps) / np.sqrt(steps[1:] + steps[:-1])
    return turns @ turns.T


def _solve(
    gram: Floats, penalty: Floats, owners: Floats, rows: int
) -> tuple[Floats, Floats, float]:
    """The slopes, their inverse form, and what they leave. A term's owner is its shape, or -1."""
    among, shared = gram[1:, 1:] + RIDGE * np.eye(len(penalty)), gram[0, 1:]
    members = 1.0 * (owners == np.arange(owners.max() + 1)[:, None])
    factors = 1 / (members @ penalty.diagonal()).clip(1e-300)
    for _ in range(ROUNDS):
        scaled = penalty * (factors @ members)
        slopes = (inverse := np.linalg.inv(among + scaled)) @ shared
        left = max(1 - slopes @ (2 * shared - among @ slopes), RIDGE)
        freedom = members @ (1 - np.vecdot(inverse, scaled))
        roughness = (members @ (slopes * (scaled @ slopes))).clip(1e-300)
        factors *= (freedom * left / rows / roughness).clip(1e-3, 1e3) ** (factors < 1e200)
    return slopes, inverse, left
