"""A column of labels, for a model that has no states yet."""

from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.data.cells import NO_LABEL, is_number, meaning, unescaped
from twoslice.data.table import Table
from twoslice.errors import InputError, listing, option, warn

UNLABELLED = -1  # as in pandas' codes
MOST_CLASSES = 100
FEW_ROWS = 10


def read_class(table: Table, column: str, is_declared: bool, has_regimes: bool) -> pd.Categorical:
    """Regimes need only a few labels."""
    codes, states = read_labels(table, column, is_declared)
    if not (least := 1 if has_regimes else 2) <= len(states) <= MOST_CLASSES:
        raise InputError(
            f"{option('class_column', column)} must have {least} to {MOST_CLASSES} different "
            f"labels, and has {len(states):,}"
        )
    counts = np.bincount(codes[codes != UNLABELLED])
    rare = [state for state, count in zip(states, counts, strict=True) if count < FEW_ROWS]
    if rare and not has_regimes:
        warn(f"these classes have under {FEW_ROWS} rows, and lean on the others: {listing(rare)}")
    return pd.Categorical.from_codes(codes, states)


def read_labels(table: Table, column: str, is_declared: bool) -> tuple[Ints, list[str]]:
    """States are sorted, by value if they are numbers. Declared ones keep their letter case."""
    codes, cells = table.distinct_cells(column)
    spelt = [None if cell.lower() in NO_LABEL else _spelling(cell) for cell in cells]
    states = sorted({label for label in spelt if label is not None})
    # Where nothing but case tells the labels apart, as with AA, Aa and aa, it is meant to.
    if not is_declared and 1 < len(set(map(meaning, states))) < len(states):
        warn_of_spellings(usual := usual_spellings(pd.Series(spelt).iloc[codes]))
        spelt, states = [usual.get(label, label) for label in spelt], sorted({*states} - {*usual})
        looks = list(map(meaning, states))
        if alike := [state for state in states if looks.count(meaning(state)) > 1]:
            raise InputError(
                f"in column {column!r}, {listing(alike)} may be one label or several; spell them "
                f"alike, or keep them apart with {option('categorical', column)}"
            )
    if all(map(is_number, states)):
        states.sort(key=meaning)
    positions = {None: UNLABELLED} | {state: index for index, state in enumerate(states)}
    return np.array([positions[label] for label in spelt])[codes], states


def usual_spellings(labels: pd.Series) -> dict[Any, str]:
    """Of `on`, `On` and `ON`, the commonest replaces the others. `mW` and `a` replace nothing."""
    counts, usual, replaced = labels.value_counts().items(), dict[object, str](), {}
    for label, _ in sorted(counts, key=lambda each: (-each[1], str(each[0]))):
        is_word = isinstance(label, str) and len({*filter(str.isalpha, label.lower())}) > 1
        is_plain = is_word and label in (
            label.lower(),
            label.upper(),
            label.capitalize(),
            label.title(),
        )
        if is_plain and usual.setdefault(meaning(label), label) != label:
            replaced[label] = usual[meaning(label)]
    return replaced


def warn_of_spellings(usual: dict[Any, str]) -> None:
    if usual:
        warn(f"{listing(usual)} is taken as another spelling of {listing(usual.values())}")


def _spelling(label: str) -> str:
    """A column with holes is often saved with 1.0 for 1, and rounding leaves -0.0 for 0."""
    whole, mark, rest = label.replace(",", ".").partition(".")
    if mark and is_number(whole) and set(rest) == {"0"}:
        return "0" if whole == "-0" else whole
    return normalize("NFC", unescaped(label))  # an accented letter can be one code point or two
