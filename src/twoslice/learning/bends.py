"""Fitting curves to a design.

A curve is of its parent's reading, season and level included. Its *bend* is what it adds to its
least-squares line. Less its bends a variable is linear, and the rest of learning sees it so.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.learning.design import Bent, Design
from twoslice.learning.drift import followed
from twoslice.learning.levels import within
from twoslice.learning.smoothing import smooth
from twoslice.model.baseline import Baseline
from twoslice.model.curves import Parent
from twoslice.structure.correlations import shared_parts
from twoslice.structure.curved.terms import Shape, is_uneven, standardised
from twoslice.structure.pdag import Pdag

STRONG = 0.25  # the variance of the bends, over that of the noise
LEAST_KNOWN = 0.2  # of the rows. With fewer, those with drawn cells count too
MANY = 100  # curved variables. With ten times as many rows, a refit takes long and shows little


@dataclass(frozen=True, eq=False)
class Bender:
    """It does to a curve what was done to the design's values. Cells have shape (terms, rows)."""

    design: Design
    readings: Mapping[str, Floats]  # by step, on their scales
    baseline: Baseline | None
    has_levels: bool
    dag: Pdag  # which has the labels' edges

    def cells(self, columns: Iterable[int]) -> Floats:
        """Of the readings. A factor has none."""
        rows, parents = self.design.rows, map(self.design.as_parent, columns)
        absent = np.zeros(len(self.design.values))
        return np.array([self.readings.get(name, absent)[rows - lag] for name, lag in parents])

    def given(self, cells: Floats) -> Floats:
        """Less what the factors and the class explain, and the labels that move a number."""
        return cells - cells @ self._causes.T @ self._causes if len(self._causes) else cells

    def treat(self, cells: Floats) -> Floats:
        return self.given(self._filtered(self._steadied(cells)))

    def fit(
        self, node: int, parents: list[int], shapes: list[Shape], chosen: Bools | bool = True
    ) -> tuple[Bent, Floats]:
        """To the chosen rows. Also returns the variable, its lines and each bend, in those."""
        design, is_drawn = self.design, np.zeros(len(self.design.rows), bool)
        if design.empty is not None:  # those cells were filled as if all links were lines
            columns = np.array([node, *parents])[:, None]
            holes = design.empty[design.rows - design.lags[columns], design.variables[columns]]
            is_drawn |= holes.any(axis=0) & ((chosen & ~holes.any(axis=0)).mean() > LEAST_KNOWN)
        lines = self.given(design.cells(np.array([node, *parents])))
        named = dict(zip(map(design.as_parent, parents), self.cells(parents), strict=True))
        places = [tuple(map(parents.index, shape)) for shape in shapes]
        rows = ~is_drawn & chosen
        curves, links, total, treated, left = smooth(lines, named, places, self.treat, rows)
        sums, slow = np.zeros((2, len(design.values)))
        sums[design.rows] = steady = self._steadied(total[None])
        slow[design.rows] = steady - self._filtered(steady)
        seasons = total @ self._terms[1] if self.baseline else np.empty(0)
        taken = total - steady[0] - (self._terms[0] @ seasons if self.baseline else 0)
        levels = np.zeros(design.sequences.max() + 1)
        levels[design.sequences[design.rows]] = taken
        # A row with a drawn cell gets an ordinary residual, and so leaves the fit as it is.
        sums[design.rows[is_drawn]] += left[is_drawn] - np.resize(left[rows], is_drawn.sum())
        is_strong = bool(treated.sum(axis=0)[rows].var() > STRONG * left[rows].var())
        within = [column for shape in shapes for column in shape if column >= design.past]
        is_settled = not (within and is_uneven(left[rows], self.cells(within)[:, rows]))
        summary = standardised(np.vstack([lines, treated])[:, rows]) * rows.sum() ** 0.5
        return Bent(curves, sums, slow, levels, links, is_strong, is_settled, seasons), summary

    def refitted(self, design: Design, dag: Pdag) -> Design:
        """With its curves fitted to its rows alone, which are among the bender's."""
        if not design.bends or (len(design.bends) > MANY and len(self.design.rows) > 10 * MANY):
            return design
        columns, bends = {design.as_parent(column): column for column in range(design.size)}, {}
        is_numeric, chosen = (
            design.is_numeric[design.variables],
            np.isin(self.design.rows, design.rows),
        )
        for name, bent in design.bends.items():
            node = columns[Parent(name, 0)]
            parents = sorted(a for a in dag.parents[node] if is_numeric[a])
            shapes = [tuple(columns[line.parent] for line in curve) for curve in bent.curves]
            bends[name] = self.fit(node, parents, shapes, chosen)[0]
        return replace(design, bends=bends)

    def _steadied(self, cells: Floats) -> Floats:
        """Less any baseline and levels of their own."""
        if self.baseline:
            cells = cells - cells @ self._terms[1] @ self._terms[0].T
        if self.has_levels:
            sequences = self.design.sequences[self.design.rows]
            cells = within(cells.T, sequences).T + cells.mean(axis=1, keepdims=True)
        return cells

    def _filtered(self, cells: Floats) -> Floats:
        """Less their drift."""
        for lag, rate in self.design.filters:
            slow = followed(cells.T, self.design, self.design.rows, lag, rate)
            cells = cells - (slow - slow.mean(axis=0)).T
        return cells

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """The baseline's, as (rows, terms); and what each row adds to the weight of each."""
        assert self.baseline
        design, rows = self.design, self.design.rows
        terms = self.baseline.terms(design.times[rows])
        inputs = np.hstack([terms, design.indicators()[rows]])
        inputs = within(inputs, design.sequences[rows] * self.has_levels)
        inputs /= (sizes := np.linalg.norm(inputs, axis=0).clip(1e-6))
        shares = inputs @ np.linalg.pinv(inputs.T @ inputs, 1e-10, hermitian=True) / sizes
        return terms, shares[:, : terms.shape[1]]

    @cached_property
    def _causes(self) -> Floats:
        """An orthonormal basis, for `given`."""
        design = self.design
        cells = [design.cells(np.flatnonzero(design.is_factor))]
        for column in design.columns_of(~design.is_numeric):
            moves = design.is_numeric[design.variables[[*self.dag.children[column]]]].any()
            if moves or (column >= design.past and design.is_class[design.variables[column]]):
                states = np.arange(1.0, design.state_counts[design.variables[column]])
                cells.append(design.cells(np.array([column])) == states[:, None])
        causes = standardised(np.vstack(cells, dtype=float))
        return shared_parts(causes, causes @ causes.T)
