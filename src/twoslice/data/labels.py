"""A column of class labels, for a model that has no states yet."""

import numpy as np
import pandas as pd

from twoslice.data.cells import as_text
from twoslice.data.spelling import MISSING, composed, is_number, number_in, unescaped
from twoslice.data.table import Table
from twoslice.errors import InputError, listing, option, warn

UNLABELLED = -1  # as in pandas' codes
MOST_CLASSES = 100
FEW_ROWS = 10
# "No fault" is often a class.
_NO_LABEL = set(MISSING) - {"none", "-"}


def read_labels(table: Table, column: str, has_regimes: bool = False) -> pd.Categorical:
    """The categories are sorted, by value if they are numbers. Regimes need only a few labels."""
    codes, found = pd.factorize(as_text(table.frame[column]))
    spelt = [None if label.lower() in _NO_LABEL else _spelling(label) for label in found]
    states = sorted({label for label in spelt if label is not None})
    if not (least := 1 if has_regimes else 2) <= len(states) <= MOST_CLASSES:
        raise InputError(
            f"{option('class_column', column)} must have {least} to {MOST_CLASSES} different "
            f"labels, and has {len(states):,}"
        )
    if all(map(is_number, states)):
        states.sort(key=number_in)
    if alike := [a for a in states for b in states if a != b and a.lower() == b.lower()]:
        warn(f"the labels {listing(alike)} differ only in letter case, and are separate classes")
    if isinstance(dtype := table.frame[column].dtype, pd.CategoricalDtype):
        used = set(table.frame[column].dropna().unique())
        if unused := [category for category in dtype.categories if category not in used]:
            warn(f"these categories never occur, so the model has no such class: {listing(unused)}")
    positions = np.array([UNLABELLED if label is None else states.index(label) for label in spelt])
    codes = positions[codes]
    counts = np.bincount(codes[codes != UNLABELLED])
    rare = [state for state, count in zip(states, counts, strict=True) if count < FEW_ROWS]
    if rare and not has_regimes:
        warn(f"these classes have under {FEW_ROWS} rows, and lean on the others: {listing(rare)}")
    return pd.Categorical.from_codes(codes, states)


def _spelling(label: str) -> str:
    """A column with holes is often saved with 1.0 for 1."""
    whole, mark, rest = label.replace(",", ".").partition(".")
    return whole if mark and is_number(whole) and set(rest) == {"0"} else composed(unescaped(label))
