"""Finding the links that bend, and fitting their curves.

A curve is of its parent's reading, season and level included. Its *bend* is what it adds to the
line of its mean slope. Less its bends a variable is linear, and the rest of learning sees it so.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twoslice.compute import Bools, Floats, Ints, parallel_map
from twoslice.learning.baseline import baseline_terms
from twoslice.learning.design import Bent, Design
from twoslice.learning.drift import followed
from twoslice.learning.families import fit_dag
from twoslice.learning.graphs import orient, with_class_edges
from twoslice.learning.learner import Learner
from twoslice.learning.levels import within
from twoslice.learning.noise import ROBUST_SHARE, robust_scores
from twoslice.learning.smoothing import Smooth, smooth
from twoslice.model.baseline import Baseline
from twoslice.structure.correlations import shared_parts
from twoslice.structure.curved import curved_scorer
from twoslice.structure.curved.terms import Shape, orthonormal_bends, standardised
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer
from twoslice.structure.search import combine, search

LEAST_SHARE = 0.002  # of the variance that is left without it, for a bend to be worth having
MANY = 100  # curves. With ten times as many rows, refitting them takes long and shows little
DEPENDENT = 25  # a chi-square of 9 degrees, which independent noise passes once in 300 times


@dataclass(frozen=True, eq=False)
class Bender:
    """Cells have shape (terms, the design's rows)."""

    design: Design
    readings: Mapping[str, Floats]  # by step, on their scales
    baseline: Baseline | None
    has_levels: bool

    def cells(self, columns: Iterable[int]) -> Floats:
        """Of the readings. A factor has none."""
        rows, parents = self.design.rows, map(self.design.as_parent, columns)
        absent = np.zeros(len(self.design.values))
        return np.array([self.readings.get(name, absent)[rows - lag] for name, lag in parents])

    def seasons_of(self, cells: Floats) -> Floats:
        """Their weights on the baseline's terms."""
        return cells @ self._terms[1]

    def steadied(self, cells: Floats) -> Floats:
        """Less any baseline and levels of their own, as the design's values are."""
        design = self.design
        if self.baseline:
            cells = cells - self.seasons_of(cells) @ self._terms[0].T
        if self.has_levels:
            cells = within(cells.T, design.sequences[design.rows]).T + cells.mean(1, keepdims=True)
        return cells

    def filtered(self, cells: Floats) -> Floats:
        """Less their drift, likewise."""
        for lag, rate in self.design.filters:
            slow = followed(cells.T, self.design, self.design.rows, lag, rate)
            cells = cells - (slow - slow.mean(axis=0)).T
        return cells

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """The baseline's, as (rows, terms); and what each row adds to the weight of each."""
        assert self.baseline
        design, rows = self.design, self.design.rows
        terms = baseline_terms(self.baseline, design.times[rows])
        inputs = np.hstack([terms, design.indicators()[rows]])
        inputs = within(inputs, design.sequences[rows] * self.has_levels)
        inputs /= (sizes := np.linalg.norm(inputs, axis=0).clip(1e-6))
        shares = inputs @ np.linalg.pinv(inputs.T @ inputs, 1e-10, hermitian=True) / sizes
        return terms, shares[:, : terms.shape[1]]

    def search(self, linear: Graph, learner: Learner) -> tuple[Design, Scorer | None, Graph]:
        """The design with its bends, and any new scorer and graph. Labels keep their edges."""
        design, is_numeric = self.design, self.design.is_numeric[self.design.variables]
        arcs, given = linear.dag.arcs(), self._given(linear.dag)

        def cells(columns: Ints) -> tuple[Floats, Floats]:
            return given.left_of(design.cells(columns)), self.cells(columns)

        scorer = curved_scorer(design.size, cells, given.treat, design.worth, learner.threads)
        penalty = learner.penalty(design.worth, design.size)
        scorer, rules = scorer.with_penalty(penalty), learner.knowledge.rules(design)
        if design.categories:  # a weight that a label changes may average 0
            is_separate = fit_dag(design, linear.dag).is_separate[design.variables]
            kept = dict.fromkeys([*rules.required, *(arc for arc in arcs if is_separate[arc[1]])])
            rules = rules._replace(required=tuple(kept)).without_sources(~is_numeric)
        start = [(a, b) for a, b in arcs if a < design.past and is_numeric[a]]
        start = [(a, b) for a, b in start if len(linear.dag.parents[b]) < scorer.score.most_parents]
        dag = search(
            scorer, design.past, rules, learner.seed, learner.threads, learner.draft, 0, start
        )
        required = {*rules.required}

        def family(node: int) -> tuple[list[int], Bent | None]:
            parents = sorted(dag.parents[node])
            shapes = scorer.regress(node, parents, len(parents)).shapes
            shapes = [s for s in shapes if s[1:] or not is_turned_line(design, dag, s[0], node)]
            while shapes:
                found = given.smooth(node, parents, shapes)
                worth = robust_scores(found.summary[None])[0, len(parents) :] * design.efficiency
                worth /= max(ROBUST_SHARE * scorer.score.curve_penalty, LEAST_SHARE * design.worth)
                gains = -design.worth * np.log1p(-(found.strengths**2)) / penalty
                gains[[(parent, node) in required for parent in parents]] = np.inf
                if min(worth.min(), gains.min()) > 1:
                    return parents, self._bent(node, parents, shapes, found)
                if gains.min() < worth.min():
                    dropped = parents.pop(gains.argmin())
                    shapes = [shape for shape in shapes if dropped not in shape]
                else:
                    del shapes[worth.argmin()]
            return scorer.regress(node, parents, 0).parents, None

        nodes, bends = [node for node in range(design.past, design.size) if dag.parents[node]], {}
        families = parallel_map(family, nodes, learner.threads, "Fitting curves")
        for node, (parents, bent) in zip(nodes, families, strict=True):
            dag.replace_parents(
                node, {*parents, *(a for a in dag.parents[node] if (a, node) in required)}
            )
            bends |= {design.names[node - design.past]: bent} if bent else {}
        if not bends:
            return design, None, linear
        # Away from any curve the linear graph stays, as its search had the wider shortlists.
        costs = np.where(np.isin(design.names, [*bends]), -design.size, 1.0)
        dag = Pdag(dag.size, [*dag.arcs(), *(arc for arc in arcs if not is_numeric[arc[0]])])
        dag = combine([linear.dag, dag], [np.zeros(dag.size), np.pad(costs, (design.past, 0))])
        design = replace(design, bends=bends)
        graph = Graph(orient(design, learner, dag), chosen_dag=dag)
        return design, scorer, with_class_edges(design, learner, graph)

    def refitted(self, design: Design, dag: Pdag) -> Design:
        """With its curves fitted to its rows alone, which are among those of the bender."""
        if not design.bends or (len(design.bends) > MANY and len(design.rows) > 10 * MANY):
            return design
        given, chosen = self._given(dag), np.isin(self.design.rows, design.rows)
        columns, bends = {design.as_parent(column): column for column in range(design.size)}, {}
        for name, bent in design.bends.items():
            node = columns[name, 0]
            parents = [
                a for a in sorted(dag.parents[node]) if design.is_numeric[design.variables[a]]
            ]
            shapes = [tuple(columns[line.parent] for line in curve) for curve in bent.curves]
            found = given.smooth(node, parents, shapes, chosen)
            bends[name] = self._bent(node, parents, shapes, found)
        return replace(design, bends=bends)

    def _given(self, dag: Pdag) -> "_Given":
        design, marks = self.design, []
        for column in design.columns_of(~design.is_numeric):
            if design.is_numeric[design.variables[[*dag.children[column]]]].any():
                states = np.arange(1, design.state_counts[design.variables[column]])
                marks.append(design.cells(np.array([column])) == states[:, None])
        cells = np.vstack([*marks, design.cells(np.flatnonzero(design.is_factor))], dtype=float)
        cells = standardised(cells)
        return _Given(self, shared_parts(cells, cells @ cells.T))

    def _bent(self, node: int, parents: list[int], shapes: list[Shape], found: Smooth) -> Bent:
        design, offsets = self.design, np.zeros((2, len(self.design.values)))
        offsets[0, design.rows] = steady = self.steadied(found.total[None])
        offsets[1, design.rows] = self.filtered(steady)
        strengths = dict(zip(map(design.as_parent, parents), found.strengths.tolist(), strict=True))
        seasons = self.seasons_of(found.total) if self.baseline else np.empty(0)
        return Bent(found.curves, offsets, strengths, seasons)


@dataclass(frozen=True, eq=False)
class _Given:
    """What every regression allows for: the factors, and the labels that move a number."""

    bender: Bender
    basis: Floats

    def left_of(self, cells: Floats) -> Floats:
        return cells - cells @ self.basis.T @ self.basis if len(self.basis) else cells

    def treat(self, cells: Floats) -> Floats:
        return self.left_of(self.bender.filtered(self.bender.steadied(cells)))

    def smooth(
        self, node: int, parents: list[int], shapes: list[Shape], chosen: Bools | bool = True
    ) -> Smooth:
        design, columns = self.bender.design, np.array([node, *parents])
        rows = np.ones(len(design.rows), bool) & chosen
        if design.empty is not None:  # the cells were filled as if all were lines
            bending = np.array([node, *(column for shape in shapes for column in shape)])[:, None]
            is_drawn = design.empty[design.rows - design.lags[bending], design.variables[bending]]
            known = rows & ~is_drawn.any(axis=0)
            rows = known if known.sum() > rows.sum() / 4 else rows
        places = [tuple(map(parents.index, shape)) for shape in shapes]
        named = dict(zip(map(design.as_parent, parents), self.bender.cells(parents), strict=True))
        return smooth(self.left_of(design.cells(columns)), named, places, self.treat, rows)


def is_turned_line(design: Design, dag: Pdag, source: int, node: int) -> bool:
    """Whether a line within the step, the other way round, leaves noise that is independent.

    Unless its noise is Gaussian, a line that is regressed the wrong way round bends.
    """
    if source < design.past:
        return False
    others = sorted((dag.parents[source] | dag.parents[node]) - {source, node})
    cells = standardised(design.cells(np.array([source, node, *others])))
    inputs = cells[1:]
    left = cells[0] - np.linalg.lstsq(inputs @ inputs.T, inputs @ cells[0])[0] @ inputs
    cause = (
        cells[1] - np.linalg.lstsq(inputs[1:] @ inputs[1:].T, inputs[1:] @ cells[1])[0] @ inputs[1:]
    )
    cause = standardised(cause[None])
    terms = np.vstack([cause, orthonormal_bends(cause, cause)[0]])
    shares = terms @ standardised(np.array([left, abs(left)])).T
    return bool(design.worth * np.sum(shares**2) < DEPENDENT)
