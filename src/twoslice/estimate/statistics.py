"""The sufficient statistics of each variable's family, which is the variable and its parents."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans, unsigned
from twoslice.data.design import Design
from twoslice.estimate.class_chain import class_conditionals
from twoslice.estimate.regressions import Regressions, regress
from twoslice.graph.pdag import Pdag
from twoslice.model.model import Conditional, Model

PIECES = 8  # of the rows; not the thread count, on which the sums must not depend
NEGLIGIBLE = 1e-8  # a membership


@dataclass(frozen=True, eq=False)
class FamilyStatistics:
    """Sums over a design's rows, under each class. Those of different rows can be added.

    Families of one size share an entry of the lists, so that numpy can solve them together.
    """

    design: Design
    families: list[Ints]  # (families, size): the parents' columns, and then the variable's
    sums: list[Floats]  # (classes, families, size + 1, size + 1): of products of 1 and the columns
    class_edges: Floats  # (variables,): 1 if the class must change one, 0 if it must not, else NaN

    def __add__(self, other: Self) -> Self:
        return replace(self, sums=[a + b for a, b in zip(self.sums, other.sums, strict=True)])

    @cached_property
    def regressions(self) -> Regressions:
        return regress(self.design, self.families, self.sums, self.class_edges)

    def maximise(self, *others: Self) -> Model:
        """The model from these statistics and `others`, which cover the other slice and variables.

        A variable with none for the transition keeps its initial distribution at every step.
        """
        initial: dict[str, Conditional] = {}
        transition: dict[str, Conditional] = {}
        for each in (self, *others):
            (transition if each.design.past else initial).update(
                each.regressions.conditionals(each.design)
            )
        names, discrete = tuple(sorted(initial.keys() - self.design.factors)), {}
        if (column := self.design.class_column) is not None:
            initial[column], transition[column] = class_conditionals(self.design, column)
            discrete[column] = self.design.states
        return Model(
            column, names, discrete, names + self.design.factors, (initial, initial | transition)
        )


def gather(
    design: Design, dag: Pdag, class_edges: Floats | None = None, threads: int = 1
) -> FamilyStatistics:
    """Every row must have a class, or memberships. The factors' edges are added to the DAG's."""
    by_size: dict[int, list[list[int]]] = {}
    factors, is_factor = np.flatnonzero(design.is_factor).tolist(), design.is_factor
    earlier = [column for column in factors if column < design.past]
    for column, responds in enumerate(design.responds, design.past):
        hidden = factors if responds else earlier if is_factor[column] else []
        family = [*sorted([*dag.parents[column], *hidden]), column]
        by_size.setdefault(len(family), []).append(family)
    families = [np.array(by_size[size]) for size in sorted(by_size)]
    offsets = [design.offsets[own] for own in families]

    def add_up(span: slice) -> list[Floats]:
        rows = design.rows[span]
        if design.regimes is None:
            shares = np.eye(len(design.states))[design.classes[rows]]
        else:
            shares = design.regimes.memberships[rows]
        return [_sum_products(design.values, design.centres, rows, shares, own) for own in offsets]

    pieces = spans(0, len(design.rows), -(-len(design.rows) // PIECES))
    sums = [np.sum(own, axis=0) for own in zip(*parallel_map(add_up, pieces, threads), strict=True)]
    unknown = np.full(len(design.names), np.nan)
    return FamilyStatistics(design, families, sums, unknown if class_edges is None else class_edges)


@kernel
def _sum_products(
    values: Floats, centres: Floats, rows: Ints, shares: Floats, families: Ints
) -> Floats:
    """`families` holds offsets. The innermost loops run over them, so that they vectorise."""
    flat, size, count = values.ravel(), values.shape[1], shares.shape[1]
    nodes, width = len(families), families.shape[1] + 1
    cells, shifts = np.ones((width, nodes)), np.zeros((width, nodes))
    offsets = np.zeros((width, nodes), np.int64)
    for i in range(1, width):
        for node in range(nodes):
            offsets[i, node] = families[node, i - 1]
            shifts[i, node] = centres[offsets[i, node] % size]
    sums = np.zeros((count, width, width, nodes))
    for index, row in enumerate(rows):
        for i in range(1, width):
            for node in range(nodes):
                cells[i, node] = flat[unsigned(row * size + offsets[i, node])] - shifts[i, node]
        for label in range(count):
            own, share = sums[label], shares[index, label]
            for i in range(width if share > NEGLIGIBLE else 0):
                for j in range(i + 1):
                    for node in range(nodes):
                        own[i, j, node] += share * cells[i, node] * cells[j, node]
    for label in range(count):
        for i in range(width):
            for j in range(i):
                for node in range(nodes):
                    sums[label, j, i, node] = sums[label, i, j, node]
    return sums.transpose(0, 3, 1, 2)
