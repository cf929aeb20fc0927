"""The design matrix that learning works on: a row for each step, and a column for each lag."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.categories import UNLABELLED
from twoslice.model.baseline import Timeline, Wave
from twoslice.model.curves import Curve, Parent
from twoslice.structure.correlations import (
    AnyCorrelations,
    Measured,
    Parts,
    TableCorrelations,
    correlate_parts,
    standardise_parts,
)
from twoslice.structure.mixed import MixedScorer, mixed_scorer

MOST_IN_MATRIX = 24_000  # columns. A matrix is about twice as fast, but here takes 2 GiB
FACTOR_REACH = 8  # the longest lag at which a factor acts; decoding holds so many of its values
MOST_INDICATORS = 200
CLASS = 0  # the class's variable, if there is one


class Regimes(NamedTuple):
    """What is believed of a hidden class."""

    memberships: Floats  # (steps, states): each state's probability
    changes: Floats  # (states, states): how often each is expected to be followed by each


class Link(NamedTuple):
    """Of a numeric parent of a curved variable."""

    strength: float  # the partial correlation that explains as much as all its terms
    slope: float  # the mean of its bend's


class Bent(NamedTuple):
    """What a variable's curves add to its lines."""

    curves: tuple[Curve, ...]
    total: Floats  # (steps,): their sum, less its baseline and levels
    slow: Floats  # (steps,): the part of that which is drift
    levels: Floats  # (sequences,): what was taken out as those
    links: Mapping[Parent, Link]
    is_strong: bool  # whether its lines alone would mislead a test of directions, or a resample
    is_settled: bool  # whether the noise is even, so that a curve within the step has a direction
    seasons: Floats  # the sum's baseline, as weights on `Baseline.terms`


@dataclass(frozen=True, eq=False)
class Design:
    """Row i, column j is `values[rows[i] - lags[j], variables[j]]`. That matrix is never built.

    The columns are a graph's nodes, from the longest lag down to the variables at lag 0.
    """

    # Any class; the table's other variables, sorted so that their order cannot matter; any factors.
    names: list[str]
    values: Floats  # (steps, variables), with NaN for an empty cell until it is filled
    empty: Bools | None  # the same shape: the cells to fill, if there are any
    present: Ints  # the steps that are not wholly empty
    sequences: Ints  # (steps,): the rank of each one's sequence, by name
    preceding: Ints  # (steps,): how many steps lead up to each without a gap
    timeline: Timeline
    times: Floats  # (steps,): on the timeline
    places: pd.DataFrame  # each step's `sequence` and `time`, as the table has them
    # Each variable's mean and deviation. Sums in these units neither cancel nor overflow.
    centres: Floats
    scales: Floats
    # The categorical variables' states. Their values are positions among those.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    class_column: str | None = None
    regimes: Regimes | None = None  # if the class is hidden; its values are then drawn from these
    drivers: frozenset[str] = frozenset()  # variables that nothing else affects
    steady: frozenset[str] = frozenset()  # drivers and labels that their own past fixes
    # Readings that count: the mean and the variance of each one's rise in a step.
    counters: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # Readings that are linear functions across lags, and their sources. Only their past acts.
    identities: Mapping[str, list[Parent]] = field(default_factory=dict)
    factors: tuple[str, ...] = ()  # hidden variables, with drawn values
    # The least difference between two values of a reading, where regimes are looked for.
    resolutions: Mapping[str, float] = field(default_factory=dict)
    bends: Mapping[str, Bent] = field(default_factory=dict)  # in the transition
    # The waves and slopes that `remove_baseline` has found, which most trials can use again.
    baselines: dict[Hashable, tuple[list[Wave], Floats]] = field(default_factory=dict)
    filters: tuple[tuple[int, float], ...] = ()  # the lags and rates that took drift from `values`
    efficiency: float = 1  # what a row is worth, once trends, seasons and levels are estimated
    past_lags: tuple[int, ...] = ()  # of the readings, in rising order
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    variables: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    lags: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @cached_property
    def clocks(self) -> dict[bool, Floats]:
        """The times that seasons may follow, by whether they are local.

        Until a zone's clocks have changed nothing tells the two apart, and the local one is taken.
        """
        local = {True: self.timeline.local(self.times)} if self.timeline.zone else {}
        is_alike = local and not np.ptp((local[True] - self.times).round(6))
        return local if is_alike else local | {False: self.times}

    @property
    def size(self) -> int:
        return len(self.lags)

    @property
    def past(self) -> int:
        """How many columns lie in earlier steps. Variable v at lag 0 is column `past + v`."""
        return self.size - len(self.names)

    @property
    def depth(self) -> int:
        """How many steps must lead up to a transition."""
        return max(self.past_lags, default=1)

    @cached_property
    def offsets(self) -> Ints:
        """Where each column lies in the flattened values, from the start of its row's step."""
        return self.variables - self.lags * len(self.names)

    @cached_property
    def is_factor(self) -> Bools:
        """For each column."""
        return self.variables >= len(self.names) - len(self.factors)

    @cached_property
    def is_class(self) -> Bools:
        """For each variable, as are the other masks and `state_counts`."""
        return (np.arange(len(self.names)) == CLASS) & (self.class_column is not None)

    @cached_property
    def is_numeric(self) -> Bools:
        return np.array([name not in self.categories for name in self.names], bool)

    @property
    def is_label(self) -> Bools:
        """Categorical, and not the class."""
        return ~(self.is_numeric | self.is_class)

    @property
    def has_labels(self) -> bool:
        return bool(self.is_label.any())

    @cached_property
    def is_steady(self) -> Bools:
        return np.array([name in self.steady for name in self.names], bool)

    @property
    def is_counter(self) -> Bools:
        return np.array([name in self.counters for name in self.names], bool)

    @cached_property
    def is_varying(self) -> Bools:
        """Whether it is a number that its own past does not fix, and so may drift or be scaled."""
        return self.is_numeric & ~self.is_steady

    @cached_property
    def responds(self) -> Bools:
        """Whether other variables may affect it, as it is no driver, factor, function or regime."""
        fixed = {*self.drivers, *self.factors, *self.identities}
        fixed |= {str(self.class_column)} if self.regimes else set()
        return np.array([name not in fixed for name in self.names], bool)

    @cached_property
    def state_counts(self) -> Ints:
        """0 if it is numeric."""
        return np.array([len(self.categories.get(name, ())) for name in self.names], np.int64)

    @property
    def class_states(self) -> tuple[str, ...]:
        return () if self.class_column is None else self.categories[self.class_column]

    @property
    def classes(self) -> Ints:
        """Each step's position among the class's states, or UNLABELLED; 0 if there is no class."""
        if self.class_column is None:
            return np.zeros(len(self.values), np.int64)
        is_unlabelled = False if self.empty is None else self.empty[:, CLASS]
        return np.where(is_unlabelled, UNLABELLED, self.values[:, CLASS]).astype(np.int64)

    @property
    def class_shares(self) -> Floats:
        """Of the labels. None is 0."""
        classes = self.classes[self.present]
        totals = 1 + np.bincount(classes[classes != UNLABELLED], minlength=len(self.class_states))
        return totals / totals.sum()

    @property
    def is_wide(self) -> bool:
        """Whether `search` does without a matrix of all pairs."""
        return self.size > MOST_IN_MATRIX and not (self.categories or self.factors)

    @property
    def worth(self) -> int:
        """The rows, allowing for their `efficiency`."""
        return max(round(len(self.rows) * self.efficiency), min(len(self.rows), 3))

    @property
    def empty_share(self) -> float:
        """Of the readings' cells."""
        return 0.0 if self.empty is None else self.empty[self.present][:, ~self.is_class].mean()

    @property
    def gaps(self) -> int:
        return int(np.sum(self.preceding[self.present] == 0)) - len(self.earliest)

    @property
    def earliest(self) -> Ints:
        """Each sequence's first step that is not wholly empty."""
        return self.present[np.diff(self.sequences[self.present], prepend=-1) != 0]

    def as_parent(self, column: int) -> Parent:
        return Parent(self.names[self.variables[column]], int(self.lags[column]))

    def columns_of(self, variables: Bools) -> Ints:
        """At every lag. They are the columns of `only(variables)`."""
        return np.flatnonzero(variables[self.variables])

    def at_lags(self, lags: Collection[int]) -> Self:
        """The transitions, with every reading at these lags. The class has only its last value."""
        candidates, count = sorted({0, 1, *lags}, reverse=True), len(self.names)
        used = np.isin(candidates, [0, *lags])[:, None].repeat(count, axis=1)
        used[:, self.is_class] = np.isin(candidates, [0, 1])[:, None]
        used[:, count - len(self.factors) :] = np.isin(candidates, factor_lags(lags))[:, None]
        places, variables = used.nonzero()
        return replace(
            self,
            past_lags=tuple(sorted(lags)),
            rows=self.present[self.preceding[self.present] >= candidates[0]],
            variables=variables,
            lags=np.take(candidates, places),
        )

    def without_past(self) -> Self:
        """Every step by itself."""
        variables = np.arange(len(self.names))
        return replace(
            self, past_lags=(), rows=self.present, variables=variables, lags=0 * variables, bends={}
        )

    def first_steps(self) -> Self:
        begins = np.diff(self.sequences, prepend=-1) != 0
        return self.without_past().take(begins[self.present])

    def take(self, chosen: Bools) -> Self:
        return replace(self, rows=self.rows[chosen])

    def labelled(self) -> Self:
        return self.take(self.classes[self.rows] != UNLABELLED)

    def with_factors(self, names: list[str], values: Floats) -> Self:
        """The values have shape (steps, factors), mean 0 and variance 1."""
        return replace(
            self,
            names=[*self.names, *names],
            values=np.hstack([self.values, values]),
            empty=None if self.empty is None else np.pad(self.empty, [(0, 0), (0, len(names))]),
            factors=tuple(names),
            centres=np.append(self.centres, np.zeros(len(names))),
            scales=np.append(self.scales, np.ones(len(names))),
        ).at_lags(self.past_lags)

    def with_class(self, name: str, states: tuple[str, ...], classes: Ints) -> Self:
        """In place of any that it has. `classes` is like the property of that name."""
        others, is_unlabelled = slice(self.is_class.sum(), None), classes == UNLABELLED
        empty = np.zeros(self.values.shape, bool) if self.empty is None else self.empty
        empty = np.column_stack([is_unlabelled, empty[:, others]])
        return replace(
            self,
            names=[name, *self.names[others]],
            values=np.column_stack(
                [np.where(is_unlabelled, np.nan, classes), self.values[:, others]]
            ),
            empty=empty if empty.any() else None,
            centres=np.append(0, self.centres[others]),
            scales=np.append(1, self.scales[others]),
            categories={**self.categories, name: states},
            class_column=name,
        ).at_lags(self.past_lags)

    def with_classes(self, classes: Ints) -> Self:
        """Other labels for its class."""
        return self.with_class(self.names[CLASS], self.class_states, classes)

    def only(self, chosen: Bools) -> Self:
        """With some of the variables, and the same rows."""
        if chosen.all():
            return self
        kept, names = chosen[self.variables], [*compress(self.names, chosen)]
        has_class = chosen[self.is_class].any()
        return replace(
            self,
            names=names,
            values=self.values.compress(chosen, axis=1),
            empty=None if self.empty is None else self.empty[:, chosen],
            centres=self.centres[chosen],
            scales=self.scales[chosen],
            categories={name: self.categories[name] for name in names if name in self.categories},
            class_column=self.class_column if has_class else None,
            regimes=self.regimes if has_class else None,
            factors=tuple(compress(self.factors, chosen[len(chosen) - len(self.factors) :])),
            variables=chosen.cumsum()[self.variables[kept]] - 1,
            lags=self.lags[kept],
        )

    def cells(self, columns: Ints) -> Floats:
        """Shape (columns, rows)."""
        return self.values.take(self.rows * len(self.names) + self.offsets[columns, None])

    def bend(self, variable: int, like: "Design | None" = None) -> Floats:
        """What its curves add in each row, of this design or of one with other rows or values."""
        design, bent = like or self, self.bends.get(self.names[variable])
        if not bent:
            return np.zeros(1)
        return bent.total[design.rows] - (bent.slow[design.rows] if design.filters else 0)

    def bends_by(self, names: list[str], part: Callable[[Bent], Floats], count: int) -> Floats:
        """Shape (count, names), with 0 for a variable that has no curve."""
        parts = (part(self.bends[n]) if n in self.bends else np.zeros(count) for n in names)
        return np.column_stack([*parts])

    @cached_property
    def curved_arcs(self) -> dict[tuple[int, int], str]:
        """With their shapes: a product, unless the source also has a curve of its own."""
        columns = {self.as_parent(c): c for c in range(self.size if self.bends else 0)}
        return {
            (columns[line.parent], columns[Parent(name, 0)]): "product" if curve[1:] else "curve"
            for name, bent in self.bends.items()
            for curve in sorted(bent.curves, key=len, reverse=True)
            for line in curve
            if line.parent in columns and name in self.names
        }

    @property
    def unsettled(self) -> list[str]:
        return [name for name, bent in self.bends.items() if not bent.is_settled]

    @property
    def strongly_bent(self) -> set[int]:
        """As nodes."""
        return {self.past + self.names.index(name) for name, b in self.bends.items() if b.is_strong}

    def links(self, sources: Ints, targets: Ints) -> Iterator[tuple[int, Link]]:
        """Those edges from numbers that lead to a curved variable, by their places."""
        for edge in np.flatnonzero(np.isin(self.names, [*self.bends])[targets]).tolist():
            links = self.bends[self.names[targets[edge]]].links
            if link := links.get(self.as_parent(sources[edge])):
                yield edge, link

    def indicators(self, labels: Bools | bool = True) -> Floats:
        """Shape (steps, any): one for each class that occurs, less one; no label counts as a class.

        The states of these other categorical variables follow, unless that would make too many.
        """
        classes, chosen = self.classes, np.flatnonzero(self.is_label & labels)
        marks = [classes[:, None] == np.unique(classes[self.present])[1:]]
        if (self.state_counts[chosen] - 1).sum() <= min(MOST_INDICATORS, len(self.rows) / 10):
            marks += [self.values[:, [v]] == np.arange(1, self.state_counts[v]) for v in chosen]
        return np.hstack(marks, dtype=float)

    def block(self, threads: int = 1) -> Measured:
        """The correlations among all columns. A wide design has no matrix."""
        if not self.is_wide:
            return self.whole_block(threads)
        return replace(standardise_parts(self.values, self._parts(), threads), rows=self.worth)

    def whole_block(self, threads: int = 1) -> TableCorrelations:
        """With a matrix, however wide."""
        return replace(correlate_parts(self.values, self._parts(), threads), rows=self.worth)

    def correlations(self, threads: int = 1) -> AnyCorrelations:
        """Among all columns, given the factors."""
        if self.factors:
            return self.whole_block(threads).given(np.flatnonzero(self.is_factor))
        return self.block(threads)

    @cached_property
    def mixed_scorer(self) -> MixedScorer:
        """Given the factors, which are taken out of the other numbers."""
        cells = np.hstack([self.values[rows, columns] for rows, columns in self._parts()])
        if self.factors:
            factors = cells[:, self.is_factor] - cells[:, self.is_factor].mean(axis=0)
            numeric = self.is_numeric[self.variables] & ~self.is_factor
            cells[:, numeric] -= factors @ np.linalg.lstsq(factors, cells[:, numeric])[0]
        return mixed_scorer(cells, self.state_counts[self.variables], self.worth)

    def _parts(self) -> Parts:
        """Runs of columns that lie side by side in `values`."""
        variables, lags = self.variables, self.lags
        breaks = np.flatnonzero((np.diff(variables) != 1) | (np.diff(lags) != 0)) + 1
        return [
            (self.rows - lags[start], slice(variables[start], variables[end - 1] + 1))
            for start, end in pairwise([0, *breaks, len(lags)])
        ]


def factor_lags(lags: Collection[int]) -> list[int]:
    """Where the factors act, given the readings' lags. A factor always has its last value."""
    return sorted({0, 1, *(lag for lag in lags if lag <= FACTOR_REACH)})
