"""A column of labels, for a model that has no states yet."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.data.cells import distinct_cells
from twoslice.data.spelling import MISSING, composed, is_number, look_of, number_in, unescaped
from twoslice.data.table import Table
from twoslice.errors import InputError, listing, option, warn

UNLABELLED = -1  # as in pandas' codes
MOST_CLASSES = 100
FEW_ROWS = 10
# "No fault" is often a class.
_NO_LABEL = set(MISSING) - {"none", "-"}


def read_labels(table: Table, column: str, has_regimes: bool = False) -> pd.Categorical:
    """The class. Regimes need only a few labels."""
    codes, states = as_labels(*distinct_cells(table.frame[column]))
    if not (least := 1 if has_regimes else 2) <= len(states) <= MOST_CLASSES:
        raise InputError(
            f"{option('class_column', column)} must have {least} to {MOST_CLASSES} different "
            f"labels, and has {len(states):,}"
        )
    if alike := lookalikes(states, str.lower):
        warn(f"the labels {listing(alike)} differ only in letter case, and are separate classes")
    if unused := unused_categories(table.frame[column]):
        warn(f"these categories never occur, so the model has no such class: {listing(unused)}")
    counts = np.bincount(codes[codes != UNLABELLED])
    rare = [state for state, count in zip(states, counts, strict=True) if count < FEW_ROWS]
    if rare and not has_regimes:
        warn(f"these classes have under {FEW_ROWS} rows, and lean on the others: {listing(rare)}")
    return pd.Categorical.from_codes(codes, states)


def as_labels(codes: Ints, cells: Iterable[str]) -> tuple[Ints, list[str]]:
    """From distinct cells to states, which are sorted, by value if they are numbers."""
    spelt = [None if cell.lower() in _NO_LABEL else _spelling(cell) for cell in cells]
    states = sorted({label for label in spelt if label is not None})
    if all(map(is_number, states)):
        states.sort(key=number_in)
    positions = {None: UNLABELLED} | {state: index for index, state in enumerate(states)}
    return np.array([positions[label] for label in spelt])[codes], states


def lookalikes(states: Sequence[str], look: Callable[[str], str] = look_of) -> list[str]:
    counts = Counter(map(look, states))
    return [state for state in states if counts[look(state)] > 1]


def unused_categories(column: pd.Series) -> list[object]:
    if not isinstance(dtype := column.dtype, pd.CategoricalDtype):
        return []
    counts = np.bincount(column.array.codes.astype(int) + 1, minlength=len(dtype.categories) + 1)
    return [dtype.categories[index] for index in np.flatnonzero(counts[1:] == 0)]


def _spelling(label: str) -> str:
    """A column with holes is often saved with 1.0 for 1, and rounding leaves -0.0 for 0."""
    whole, mark, rest = label.replace(",", ".").partition(".")
    if mark and is_number(whole) and set(rest) == {"0"}:
        return "0" if whole == "-0" else whole
    return composed(unescaped(label))
