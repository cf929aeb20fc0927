"""One variable's curves, as penalised splines whose smoothness the data choose.

The updates of the smoothness are Fellner and Schall's (Wood and Fasiolo, Biometrics 73, 2017).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from twoslice.compute import Bools, Floats
from twoslice.learning.design import Link
from twoslice.model.curves import Curve, Parent, Polyline
from twoslice.structure.curved.terms import Shape, Treatment

POINTS, ROUNDS, RIDGE = 21, 4, 1e-9


class Smooth(NamedTuple):
    curves: tuple[Curve, ...]
    links: dict[Parent, Link]
    total: Floats  # of the bends
    treated: Floats  # (bends, rows)
    residuals: Floats


def smooth(
    lines: Floats,
    readings: Mapping[Parent, Floats],
    shapes: list[Shape],
    treat: Treatment,
    rows: Bools,
) -> Smooth:
    """`lines` has the variable and then its parents, and `shapes` have places among those parents.

    The fit is to the chosen `rows`, and the results are of all.
    """
    parents, cells = [*readings], [*readings.values()]
    knots = {place: _knots(cells[place][rows]) for shape in shapes for place in shape}
    bases = [_basis([cells[a] for a in s], [knots[a] for a in s], rows) for s in shapes]
    whole = np.vstack([lines, treat(np.vstack([basis for basis, _ in bases]))])
    whole -= whole.mean(axis=1, where=rows, keepdims=True)
    terms = whole if rows.all() else whole[:, rows]
    gram = terms @ terms.T
    units = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    owners = np.repeat(np.arange(-1, len(shapes)), [len(parents), *(len(b) for b, _ in bases)])
    members = owners == np.arange(len(shapes))[:, None]
    roughness = [np.zeros((1, 1)) if b else _roughness(knots[a]) for a, *b in shapes]
    penalty = block_diag(np.zeros((len(parents),) * 2), *roughness) / units[1:] / units[1:, None]
    slopes, inverse, left = _solve(gram / units / units[:, None], penalty, members, rows.sum())

    weights, curves, total = slopes * units[0] / units[1:], list[Curve](), np.zeros(len(rows))
    mean_slopes = np.zeros(len(parents))
    for (a, *b), (basis, heights), is_its in zip(shapes, bases, members, strict=True):
        total += weights[is_its] @ basis
        if b:
            first, second = (knots[place][[0, -1]] for place in (a, *b))
            scaled = Polyline.through(parents[a], first, weights[is_its] * heights[0])
            curves.append((scaled, Polyline.through(parents[b[0]], second, heights[1])))
        else:
            curves.append(
                (Polyline.through(parents[a], knots[a], values := weights[is_its] @ heights),)
            )
            counts = np.histogram(cells[a], knots[a])[0]
            mean_slopes[a] = np.diff(values) / np.diff(knots[a]) @ counts / len(rows)
    links = {}
    for place, parent in enumerate(parents):
        is_its = members[[place in shape for shape in shapes]].any(axis=0)
        is_its[place] = True
        loss = abs(
            slopes[is_its] @ np.linalg.solve(inverse[np.ix_(is_its, is_its)], slopes[is_its])
        )
        links[parent] = Link(float(np.sqrt(loss / (loss + left))), float(mean_slopes[place]))
    return Smooth(
        (*curves,), links, total, members * weights @ whole[1:], whole[0] - weights @ whole[1:]
    )


def _knots(cells: Floats) -> Floats:
    """Between even steps and quantiles, so that the tails have some and ties leave them apart."""
    ordered, levels = np.sort(cells), np.linspace(0, 1, POINTS)
    least, low, high, most = ordered[[0, len(cells) // 200, -1 - len(cells) // 200, -1]]
    low, high = (low, high) if low < high else (least, most if least < most else least + 1)
    knots = (ordered[(levels * (len(cells) - 1)).astype(int)] + low + levels * (high - low)) / 2
    return np.r_[least, knots[1:-1], max(most, high)]


def _basis(cells: list[Floats], knots: list[Floats], rows: Bools) -> tuple[Floats, Floats]:
    """A shape's terms in each row, and their heights at the knots: for a product, of its two ends.

    A curve has a term for each inner knot: the polyline that is 1 there alone, less its line.
    """
    ends = np.array([at[[0, -1]] for at in knots])
    centres = np.mean(cells, axis=1, where=rows, keepdims=True)
    ramps = np.clip(cells, ends[:, :1], ends[:, 1:]) - centres
    if len(cells) > 1:
        return ramps.prod(axis=0, keepdims=True), ends - centres
    places, every = np.interp(cells[0], knots[0], np.arange(POINTS)), np.arange(len(rows))
    hats, below = np.zeros((POINTS + 1, len(rows))), places.astype(int)
    hats[below, every], hats[below + 1, every] = below + 1 - places, places - below
    hats, line = hats[1 : POINTS - 1], ramps[0] * rows
    slopes = hats @ line[:, None] / (line @ line or 1)
    return hats - slopes * ramps, np.eye(POINTS)[1:-1] - slopes * (knots[0] - centres)


def _roughness(knots: Floats) -> Floats:
    """The integral of the squared second derivative, as a form in the inner knots' heights."""
    steps = np.diff(knots) / np.ptp(knots)
    turns = np.diff(np.diff(np.eye(POINTS)[1:-1]) / steps) / np.sqrt(steps[1:] + steps[:-1])
    return turns @ turns.T


def _solve(
    gram: Floats, penalty: Floats, members: Bools, rows: int
) -> tuple[Floats, Floats, float]:
    """The slopes, their inverse form, and what they leave. `members` marks each shape's terms."""
    among, shared = gram[1:, 1:] + RIDGE * np.eye(len(penalty)), gram[0, 1:]
    is_smoothed = (sizes := members @ penalty.diagonal()) > 0
    members, factors = members[is_smoothed], 1 / sizes[is_smoothed]
    for _ in range(ROUNDS):
        scaled = penalty * (factors @ members)
        slopes = (inverse := np.linalg.inv(among + scaled)) @ shared
        left = max(1 - float(slopes @ (2 * shared - among @ slopes)), RIDGE)
        freedom = members @ (1 - np.vecdot(inverse, scaled))
        roughness = (members @ (slopes * (scaled @ slopes))).clip(1e-100)
        factors *= (freedom * left / rows / roughness).clip(1e-3, 1e3)
    return slopes, inverse.astype(float), left
