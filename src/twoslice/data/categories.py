"""Columns of labels become new states. Faulty numbers, free text and sequences' names do not."""

import re
from collections.abc import Collection
from functools import cache
from unicodedata import normalize

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.cells import (
    ACCOUNTING,
    MISSING,
    NO_LABEL,
    is_number,
    is_numeric,
    is_value,
    meaning,
    unescaped,
    usual_spellings,
    warn_of_spellings,
)
from twoslice.data.sequences import Sequences
from twoslice.data.table import Table
from twoslice.errors import InputError, check_columns, listing, option, warn

UNLABELLED = -1  # as in pandas' codes
MOST_CLASSES = 100  # states of any one column
FEW_ROWS = 10  # a state with fewer is too rare to estimate alone
MOST_WORDS, MOST_CODES = 20, 10  # different words or whole numbers that pass for labels
SAMPLE_ROWS = 50
RARE = 0.05  # of the rows

# A number with a unit or a currency. Not 1st, nor a band: 18-25, 65+, <5.
_UNIT = r"(?:[%‰°$€£¥'\"/]|(?!(?:st|nd|rd|th)\b)[^\W\d_])\D*[23]?|days?,? .+"
QUANTITY = (
    rf"\(?[+−-]?(?:[$€£¥]|USD|EUR|GBP|CHF)?\s*[+−-]?[.,]?\d[\d.,' \xa0\u202f]*(?:{_UNIT})?\)?"
)


def read_class(table: Table, column: str, is_declared: bool, has_regimes: bool) -> pd.Categorical:
    """Regimes need only a few labels."""
    codes, states = _read_labels(table, column, is_declared)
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


def read_categories(
    sequences: Sequences, columns: list[str], declared: Collection[str], drivers: Collection[str]
) -> dict[str, pd.Categorical]:
    """Those of `columns` that are `declared`, or hold only words. An empty one is left out."""
    check_columns("categorical", declared, dict.fromkeys(columns))
    table, found, given = sequences.table, {}, set(declared)
    firsts, dtypes = table.first_cells, table.frame.dtypes.to_dict()
    textual = {dtype for dtype in set(dtypes.values()) if not is_numeric(dtype)}
    chosen = given | {n for n in columns if dtypes[n] in textual and not is_value(firsts[n])}
    dtype_of = cache(pd.CategoricalDtype)  # making one takes as long as reading a column
    for name in (name for name in columns if name in chosen):
        codes, states = (
            _read_labels(table, name, True) if name in given else _read_words(table, name)
        )
        if len(states) > MOST_CLASSES:
            raise InputError(
                f"{option('categorical', name)} must have at most {MOST_CLASSES} different labels, "
                f"and has {len(states):,}; merge some, or use {option('ignore', name)}"
            )
        if states:
            found[name] = pd.Categorical.from_codes(codes, dtype=dtype_of(tuple(states)))
        if len(states) > 1 and name not in given and name not in drivers:
            _check_not_sequences(sequences, name, codes, len(states))
    # Joining files leaves their headers among the rows, and only numbers would object to them.
    if len(found) > 1 and all(name in labels.categories for name, labels in found.items()):
        named = np.array([labels == name for name, labels in found.items()])
        if (named == named[0]).all() and named.mean() < RARE:
            raise InputError(f"{table.place(named[0].argmax())} repeats the header; delete it")
    typed = [name for name, dtype in dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    if unused := [n for n in typed if table.frame[n].nunique() < len(dtypes[n].categories)]:
        warn(f"some categories never occur in {listing(unused)}, so the model has no such states")
    return found


def may_be_codes(values: Floats) -> Bools:
    """For each column: whether it varies among a few whole numbers. NaN is an empty cell."""
    sample = values[:: 1 + len(values) // SAMPLE_ROWS]
    found = (sample > np.floor(sample)).sum(axis=0) == 0
    rises = np.diff(np.sort(sample[:, found], axis=0), axis=0) > 0
    found[found.copy()] = rises.sum(axis=0) < MOST_CODES
    for index in np.flatnonzero(found):
        kinds = pd.unique(values[:, index])
        kinds = kinds[~np.isnan(kinds)]
        found[index] = 1 < len(kinds) <= MOST_CODES and (kinds == np.floor(kinds)).all()
    return found


def _read_labels(table: Table, column: str, is_declared: bool) -> tuple[Ints, list[str]]:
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


def _spelling(label: str) -> str:
    """A column with holes is often saved with 1.0 for 1, and rounding leaves -0.0 for 0."""
    whole, mark, rest = label.replace(",", ".").partition(".")
    if mark and is_number(whole) and set(rest) == {"0"}:
        return "0" if whole == "-0" else whole
    return normalize("NFC", unescaped(label))  # an accented letter can be one code point or two


def _read_words(table: Table, name: str) -> tuple[Ints, list[str]]:
    """Each row's position among the labels. There are none if the column is meant as numbers."""
    if table.first_cells[name].startswith(("b'", 'b"')):
        raise InputError(f"column {name!r} is binary data; use {option('ignore', name)}")
    places, cells = table.distinct_cells(name)
    filled = {cell for cell in cells if cell.lower() not in MISSING}
    values = set(filter(is_value, filled))
    # Among a few labels and no numbers, 15- is a band, and not minus 15.
    amount = f"{QUANTITY}|{ACCOUNTING}" if values or len(filled) > MOST_WORDS else QUANTITY
    amounts = [cell for cell in filled - values if re.fullmatch(amount, cell)]
    if 2 * (len(values) + len(amounts)) >= len(filled):
        return places, []
    codes, states = _read_labels(table, name, is_declared=False)
    rows = np.count_nonzero(codes != UNLABELLED)
    if len(states) > min(MOST_WORDS, max(rows / 2, 1)):
        remedy = f"leave it out with {option('ignore', name)}"
        if len(states) <= MOST_CLASSES:
            remedy += f", or if they are labels, use {option('categorical', name)}"
        raise InputError(
            f"column {name!r} has {len(states):,} different words in {rows:,} cells, so may hold "
            f"times, names or free text; give it as {option('time')} or {option('sequence')}, "
            f"{remedy}"
        )
    if values:
        row = int(np.array([cell in values for cell in cells])[places].argmax())
        remedy = f"correct it, or if it is a label too, use {option('categorical', name)}"
        raise table.fault(name, row, f"{cells[places[row]]!r} stands among words; {remedy}")
    return codes, states


def _check_not_sequences(sequences: Sequences, name: str, codes: Ints, kinds: int) -> None:
    """Refuse a column in which no word returns after another, unless it describes sequences."""
    rows = np.flatnonzero(codes != UNLABELLED)
    if len(changes := np.flatnonzero(np.diff(codes[rows]))) >= kinds:
        return
    sequence_of = np.searchsorted(sequences.starts, rows, side="right")
    splits = (sequence_of[changes] == sequence_of[changes + 1]).any()
    # Two sequences may well differ in a trait, such as sex. More, with a word each, are named.
    trait = kinds < len(np.unique(sequence_of)) or (
        kinds == 2 and sequences.labels.name is not None
    )
    if splits or not trait:
        unused = "" if splits else f" or leave it out with {option('ignore', name)}"
        if len(others := sequences.table.frame.columns.drop(name)) == 1:
            unused += f"; if it names variables, use {option('long', (name, others[0]))}"
        raise InputError(
            f"column {name!r} may name sequences, as no word returns after another; if so, use "
            f"{option('sequence', name)}{unused}; if it is a variable, use "
            f"{option('categorical', name)}"
        )
