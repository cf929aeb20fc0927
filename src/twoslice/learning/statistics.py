"""The sufficient statistics of each variable's family, which is the variable and its parents."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans, unsigned
from twoslice.compute.memory import without_collection
from twoslice.learning.class_chain import class_conditionals
from twoslice.learning.design import Design
from twoslice.learning.mixed_families import MixedFamily, gather_mixed
from twoslice.learning.regressions import Regressions, regress
from twoslice.model.model import Conditional, Model
from twoslice.structure.pdag import Pdag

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
    mixed: dict[int, MixedFamily]  # by variable: the families with a categorical member

    def __add__(self, other: Self) -> Self:
        sums = [a + b for a, b in zip(self.sums, other.sums, strict=True)]
        mixed = {variable: own + other.mixed[variable] for variable, own in self.mixed.items()}
        return replace(self, sums=sums, mixed=mixed)

    @cached_property
    def regressions(self) -> Regressions:
        """Of a mixed family, they hold only the edges."""
        families = [*self.families, *(own.columns[None] for own in self.mixed.values())]
        result = regress(
            self.design, families, self.sums, self.class_edges, len(self.design.states)
        )
        if self.mixed:
            scorer = self.design.mixed_scorer
            for family in self.mixed.values():
                family.summarise(result, scorer)
        return result

    def conditionals(self) -> dict[str, Conditional]:
        mixed = {self.design.names[own]: each.conditional() for own, each in self.mixed.items()}
        return self.regressions.conditionals(self.design) | mixed

    @without_collection()
    def maximise(self, *others: Self) -> Model:
        """The model from these statistics and `others`, which cover the other slice and variables.

        A variable with none for the transition keeps its initial distribution at every step.
        """
        initial: dict[str, Conditional] = {}
        transition: dict[str, Conditional] = {}
        for each in (self, *others):
            (transition if each.design.past else initial).update(each.conditionals())
        column, discrete = self.design.class_column, dict(sorted(self.design.categories.items()))
        names = tuple(sorted(initial.keys() - self.design.factors - {column}))
        continuous = tuple(name for name in names if name not in discrete) + self.design.factors
        if column is not None and column not in discrete:
            initial[column], transition[column] = class_conditionals(self.design, column)
            discrete[column] = self.design.states
        return Model(column, names, discrete, continuous, (initial, initial | transition))


def gather(
    design: Design, dag: Pdag, class_edges: Floats | None = None, threads: int = 1
) -> FamilyStatistics:
    """Every row must have a class, or memberships. The factors' edges are added to the DAG's."""
    by_size: dict[int, list[list[int]]] = {}
    factors, is_factor = np.flatnonzero(design.is_factor).tolist(), design.is_factor
    earlier = [column for column in factors if column < design.past]
    mixed, states = {}, design.state_counts[design.variables]
    for column, responds in enumerate(design.responds, design.past):
        hidden = factors if responds else earlier if is_factor[column] else []
        family = [*sorted([*dag.parents[column], *hidden]), column]
        if design.categories and states[family].any():
            mixed[column - design.past] = gather_mixed(design, np.array(family))
        else:
            by_size.setdefault(len(family), []).append(family)
    families = [np.array(by_size[size]) for size in sorted(by_size)]
    class_edges = np.full(len(design.names), np.nan) if class_edges is None else class_edges
    sums = _family_sums(design, families, threads)
    return FamilyStatistics(design, families, sums, class_edges, mixed)


def _family_sums(design: Design, families: list[Ints], threads: int) -> list[Floats]:
    """A product that several families share is summed once. Place 0 is the constant 1."""
    places = [np.pad(own + 1, [(0, 0), (1, 0)])[:, None] for own in families]
    shape = (design.size + 1,) * 2
    codes = [
        np.ravel_multi_index((np.maximum(own, own.mT), np.minimum(own, own.mT)), shape)
        for own in places
    ]
    distinct = np.unique(np.concatenate([[0], *(own.ravel() for own in codes)]))
    pairs = np.array(np.unravel_index(distinct, shape), np.uint32)
    centres = design.centres[design.variables]

    def add_up(span: slice) -> Floats:
        rows = design.rows[span]
        if design.regimes is None:
            shares = np.eye(len(design.states))[design.classes[rows]]
        else:
            shares = design.regimes.memberships[rows]
        return _sum_products(design.values, design.offsets, centres, rows, shares, pairs)

    pieces = spans(0, len(design.rows), -(-len(design.rows) // PIECES))
    sums = np.sum(parallel_map(add_up, pieces, threads), axis=0)
    return [sums[:, distinct.searchsorted(own)] for own in codes]


@kernel
def _sum_products(
    values: Floats, offsets: Ints, centres: Floats, rows: Ints, shares: Floats, pairs: Ints
) -> Floats:
    """Shape (classes, pairs). `pairs` has two rows, of places among 1 and the columns."""
    flat, size = values.ravel(), values.shape[1]
    cells, products = np.ones(1 + len(offsets)), np.empty(pairs.shape[1])
    sums = np.zeros((shares.shape[1], len(products)))
    for index, row in enumerate(rows):
        for column in range(len(offsets)):
            cells[1 + column] = flat[unsigned(row * size + offsets[column])] - centres[column]
        for pair in range(len(products)):
            products[pair] = cells[pairs[0, pair]] * cells[pairs[1, pair]]
        for label in range(len(sums)):
            share = shares[index, label]
            for pair in range(len(products) if share > NEGLIGIBLE else 0):
                sums[label, pair] += share * products[pair]
    return sums
