"""The design matrix that learning works on: a row for each step, and a column for each lag."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.categories import read_categories
from twoslice.data.cells import as_text, is_numeric
from twoslice.data.dates import is_date
from twoslice.data.labels import UNLABELLED, read_class
from twoslice.data.sequences import Sequences
from twoslice.data.timeline import own_timeline, times_on
from twoslice.data.values import numbers
from twoslice.errors import InputError, listing, option, warn
from twoslice.model.baseline import Timeline
from twoslice.structure.correlations import (
    Measured,
    Parts,
    TableCorrelations,
    correlate_parts,
    standardise_parts,
)
from twoslice.structure.mixed import MixedScorer, mixed_scorer
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.scores import Scorer

MOST_IN_MATRIX = 24_000  # columns. A matrix is about twice as fast, but here takes 2 GiB
FACTOR_REACH = 8  # the longest lag at which a factor acts; decoding holds so many of its values


class Regimes(NamedTuple):
    """What is believed of a hidden class."""

    memberships: Floats  # (steps, states): each state's probability
    chain: Floats  # as in `estimate/class_chain.py`


@dataclass(frozen=True, eq=False)
class Design:
    """Row i, column j is `values[rows[i] - lags[j], variables[j]]`. That matrix is never built.

    The columns are a graph's nodes. The last of them are the variables at lag 0, in order.
    """

    names: list[str]  # of the variables, sorted, so that the table's order cannot matter
    values: Floats  # (steps, variables), with NaN for an empty cell until it is filled
    empty: Bools | None  # the same shape: the cells to fill, if there are any
    present: Ints  # the steps that are not wholly empty
    sequences: Ints  # (steps,): the rank of each one's sequence, by name
    preceding: Ints  # (steps,): how many steps lead up to each without a gap
    classes: Ints  # (steps,): a position among the states, or UNLABELLED; 0 if there is no class
    class_column: str | None
    states: tuple[str, ...]  # one, without a name, if there is no class
    timeline: Timeline
    times: Floats  # (steps,): on the timeline
    # The categorical variables' states. Their values are positions among those.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    drivers: frozenset[str] = frozenset()  # variables that nothing else affects
    steady: frozenset[str] = frozenset()  # drivers and labels that their own past fixes
    factors: tuple[str, ...] = ()  # hidden variables, with drawn values; they come last in `names`
    regimes: Regimes | None = None  # if the class is hidden; `classes` are then drawn from these
    efficiency: float = 1  # what a row is worth, once trends, seasons and levels are estimated
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    variables: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    lags: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    # Each variable's mean and deviation. Sums in these units neither cancel nor overflow.
    centres: Floats = field(default_factory=lambda: np.empty(0))
    scales: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def size(self) -> int:
        return len(self.lags)

    @property
    def past(self) -> int:
        """How many columns lie in earlier steps. Variable v at lag 0 is column `past + v`."""
        return self.size - len(self.names)

    @cached_property
    def offsets(self) -> Ints:
        """Where each column lies in the flattened values, from the start of its row's step."""
        return self.variables - self.lags * len(self.names)

    @property
    def past_lags(self) -> tuple[int, ...]:
        """Those of the table's variables, in rising order."""
        return tuple(np.unique(self.lags[self.variables == 0])[1:].tolist())

    @cached_property
    def is_factor(self) -> Bools:
        """For each column."""
        return self.variables >= len(self.names) - len(self.factors)

    @cached_property
    def responds(self) -> Bools:
        """For each variable: whether others may affect it, as it is no driver and no factor."""
        return np.array([n not in self.drivers and n not in self.factors for n in self.names], bool)

    @cached_property
    def state_counts(self) -> Ints:
        """For each variable; 0 if it is numeric."""
        return np.array([len(self.categories.get(name, ())) for name in self.names], np.int64)

    @property
    def is_numeric(self) -> Bools:
        """For each variable."""
        return self.state_counts == 0

    @property
    def is_wide(self) -> bool:
        """Whether `search` does without a matrix of all pairs."""
        return self.size > MOST_IN_MATRIX and not (self.categories or self.factors)

    @property
    def has_classes(self) -> bool:
        return len(self.states) > 1

    @property
    def worth(self) -> int:
        """The rows, allowing for their `efficiency`."""
        return max(round(len(self.rows) * self.efficiency), min(len(self.rows), 3))

    @property
    def empty_share(self) -> float:
        return 0.0 if self.empty is None else self.empty[self.present].mean()

    @property
    def gaps(self) -> int:
        return int(np.sum(self.preceding[self.present] == 0)) - len(self.earliest)

    @property
    def earliest(self) -> Ints:
        """Each sequence's first step that is not wholly empty."""
        return self.present[np.diff(self.sequences[self.present], prepend=-1) != 0]

    def at_lags(self, *lags: int) -> Self:
        """Every variable at these lags, of which one is 0, in every step that has them all."""
        candidates, count = sorted({*lags, min(max(lags), 1)}, reverse=True), len(self.names)
        used = np.isin(candidates, lags)[:, None].repeat(count, axis=1)
        used[:, count - len(self.factors) :] = np.isin(candidates, factor_lags(lags))[:, None]
        places, variables = used.nonzero()
        rows = self.present[self.preceding[self.present] >= max(lags)]
        return replace(self, rows=rows, variables=variables, lags=np.take(candidates, places))

    def with_factors(self, names: list[str], values: Floats) -> Self:
        """The values have shape (steps, factors), mean 0 and variance 1."""
        wider = replace(
            self,
            names=[*self.names, *names],
            values=np.hstack([self.values, values]),
            empty=None if self.empty is None else np.pad(self.empty, [(0, 0), (0, len(names))]),
            factors=tuple(names),
            centres=np.append(self.centres, np.zeros(len(names))),
            scales=np.append(self.scales, np.ones(len(names))),
        )
        return wider.at_lags(*self.past_lags, 0)

    def first_steps(self) -> Self:
        begins = np.diff(self.sequences, prepend=-1) != 0
        return self.at_lags(0).take(begins[self.present])

    def take(self, chosen: Bools) -> Self:
        return replace(self, rows=self.rows[chosen])

    def labelled(self) -> Self:
        return self.take(self.classes[self.rows] != UNLABELLED)

    def without_class(self) -> Self:
        zeros = np.zeros_like(self.classes)
        return replace(self, classes=zeros, class_column=None, states=("",), regimes=None)

    def only(self, chosen: Bools) -> Self:
        """With some of the variables."""
        if chosen.all():
            return self
        kept, names = chosen[self.variables], [*compress(self.names, chosen)]
        return replace(
            self,
            names=names,
            values=self.values.compress(chosen, axis=1),
            categories={name: self.categories[name] for name in names if name in self.categories},
            empty=None if self.empty is None else self.empty[:, chosen],
            variables=chosen.cumsum()[self.variables[kept]] - 1,
            lags=self.lags[kept],
            centres=self.centres[chosen],
            scales=self.scales[chosen],
            factors=tuple(compress(self.factors, chosen[len(chosen) - len(self.factors) :])),
        )

    def block(self, threads: int = 1) -> Measured:
        """The correlations among all columns. A wide design has no matrix."""
        if not self.is_wide:
            return self.whole_block(threads)
        return replace(standardise_parts(self.values, self._parts(), threads), rows=self.worth)

    def whole_block(self, threads: int = 1) -> TableCorrelations:
        """With a matrix, however wide."""
        return replace(correlate_parts(self.values, self._parts(), threads), rows=self.worth)

    def _parts(self) -> Parts:
        """Runs of columns that lie side by side in `values`."""
        variables, lags = self.variables, self.lags
        breaks = np.flatnonzero((np.diff(variables) != 1) | (np.diff(lags) != 0)) + 1
        return [
            (self.rows - lags[start], slice(variables[start], variables[end - 1] + 1))
            for start, end in pairwise([0, *breaks, len(lags)])
        ]

    def cells(self, columns: Ints) -> Floats:
        """Shape (columns, rows)."""
        return self.values.take(self.rows * len(self.names) + self.offsets[columns, None])

    def scorer(self, threads: int = 1) -> Scorer:
        """For the search. That of a numeric table is given the factors."""
        if self.categories:
            return self.mixed_scorer
        if self.factors:
            return numeric_scorer(self.whole_block(threads).given(np.flatnonzero(self.is_factor)))
        return numeric_scorer(self.block(threads))

    @cached_property
    def mixed_scorer(self) -> MixedScorer:
        cells = np.hstack([self.values[rows, columns] for rows, columns in self._parts()])
        return mixed_scorer(cells, self.state_counts[self.variables], self.worth)


def factor_lags(lags: Collection[int]) -> list[int]:
    """Where the factors act, given the variables' lags. A factor always has its last value."""
    return sorted({min(max(lags), 1), 0, *(lag for lag in lags if lag <= FACTOR_REACH)})


def make_design(
    sequences: Sequences,
    class_column: str | None = None,
    has_regimes: bool = False,
    categorical: Collection[str] = (),
    drivers: Collection[str] = (),
) -> Design:
    """The design of the transitions: each step beside the one before it.

    Beside other categorical columns, the class is one more variable, as it may have parents.
    `classes` then only tells which rows have a label.
    """
    table = sequences.table
    columns = [name for name in table.frame.columns.tolist() if name != class_column]
    if sequences.times.name and is_numeric(sequences.times.dtype):
        dated = (n for n in columns if is_date(table.first_cells[n]) and n not in categorical)
        if name := next(dated, None):
            raise InputError(
                f"column {name!r} holds dates; if they are a part of the time, use "
                f"{option('time', [name, sequences.times.name])}; if not, {option('ignore', name)}"
            )
    categories = read_categories(sequences, columns, {*categorical} - {class_column}, drivers)
    numeric = [name for name in columns if name not in categories]
    if constant := [name for name, own in categories.items() if len(own.categories) == 1]:
        warn(f"left out, as they have only one label: {listing(constant)}")
        categories = {name: own for name, own in categories.items() if name not in constant}
    if not (numeric or categories):
        raise InputError("there is no column of values to learn from")
    values = numbers(table, numeric, _advice())
    labels = pd.Categorical.from_codes(np.zeros(len(values), int), [""])
    if class_column is not None:
        labels = read_class(table, class_column, class_column in categorical, has_regimes)
        if categories:
            categories[class_column] = labels
            labels = pd.Categorical.from_codes(labels.codes.clip(max=0), [""])
    if categories:
        codes = np.array([own.codes for own in categories.values()]).T
        values = np.hstack([values, np.where(codes == UNLABELLED, np.nan, codes)])
    # Sorting the array makes one copy of the data, where sorting the table would make two.
    names = sorted(columns := [*numeric, *categories])
    values = values.take(pd.Index(columns).get_indexer(names), 1)
    empty = np.isnan(values)
    blank = empty.all(axis=1, where=[name != class_column for name in names])
    empty[blank] = False

    keys = sequences.labels if is_numeric(sequences.labels.dtype) else as_text(sequences.labels)
    ranks, _ = pd.factorize(keys, sort=True)
    steps, begins = np.arange(len(ranks)), np.diff(ranks, prepend=-1) != 0
    after_gap = ~(begins | blank) & (np.roll(blank, 1) | (sequences.skipped > 0))
    if gaps := np.count_nonzero(after_gap):
        where = f"an empty row is a gap, as before {table.place(after_gap.argmax())}"
        where = sequences.locate_longest_gap() if sequences.skipped.any() else where
        warn(f"no transition is taken across a gap in time; there are {gaps:,}; {where}")
    # By the sequences' names, so that their order in the table changes no sum and no draw.
    order = slice(None) if (np.diff(ranks) >= 0).all() else np.argsort(ranks, kind="stable")
    return Design(
        names,
        values[order],
        empty[order] if empty.any() else None,
        present=np.flatnonzero(~blank[order]),
        sequences=ranks[order],
        preceding=(steps - np.maximum.accumulate(steps * (begins | after_gap)))[order],
        classes=labels.codes.astype(np.int64)[order],
        class_column=class_column,
        states=tuple(labels.categories),
        timeline=(timeline := own_timeline(sequences)),
        times=times_on(timeline, sequences)[order],
        categories={name: tuple(own.categories) for name, own in categories.items()},
        centres=np.zeros(len(names)),
        scales=np.ones(len(names)),
    ).at_lags(1, 0)


def _advice() -> str:
    """For a cell that is no number."""
    roles = ", ".join(map(option, ("categorical", "class_column", "sequence")))
    return (
        f"correct it, declare it with {option('missing')}, leave the column out with "
        f"{option('ignore')}, or give it as {roles} or {option('time')}"
    )
