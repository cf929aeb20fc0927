"""Telling a column of labels from one of faulty numbers, of free text or of sequences' names."""

import re
from itertools import islice

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.data.cells import distinct_cells, is_numeric
from twoslice.data.dates import is_date, is_time_of_day
from twoslice.data.labels import MOST_CLASSES, UNLABELLED, as_labels
from twoslice.data.numerals import TRUTH
from twoslice.data.sequences import Sequences
from twoslice.data.spelling import MISSING, NOT_FINITE, QUANTITY, is_number
from twoslice.data.table import Table
from twoslice.errors import InputError, option

MOST_WORDS = 20
FIRST_ROWS = 50


def may_hold_words(frame: pd.DataFrame) -> list[str]:
    """The columns of text that do not begin with a number. Quick, as a file is all text."""
    dtypes = frame.dtypes.tolist()
    if not (textual := {dtype for dtype in set(dtypes) if not is_numeric(dtype)}):
        return []
    names = []
    for name, dtype, cell in zip(
        frame.columns.tolist(), dtypes, frame.iloc[0].tolist(), strict=True
    ):
        if is_number(first := str(cell).strip()) or dtype not in textual:
            continue
        if first.lower() in MISSING:
            cells = (str(cell).strip() for cell in islice(frame[name].array, FIRST_ROWS))
            first = next((cell for cell in cells if cell.lower() not in MISSING), "")
        if not _is_value(first):
            names.append(name)
    return names


def read_words(table: Table, name: str) -> tuple[Ints, list[str]]:
    """Each row's position among the labels. There are none if the column is meant as numbers."""
    places, cells = distinct_cells(table.frame[name])
    filled = {cell for cell in cells if cell.lower() not in MISSING}
    values = set(filter(_is_value, filled))
    amounts = [cell for cell in filled - values if re.fullmatch(QUANTITY, cell)]
    if 2 * (len(values) + len(amounts)) >= len(filled):
        return places, []
    codes, states = as_labels(places, cells)
    rows = np.count_nonzero(codes != UNLABELLED)
    if len(states) > min(MOST_WORDS, max(rows / 2, 1)):
        labels = f", or if they are labels, use {option('categorical', name)}"
        raise InputError(
            f"column {name!r} has {len(states):,} different words in {rows:,} cells, so may hold "
            f"names or free text; leave it out with {option('ignore', name)}, give it as "
            f"{option('sequence')} or {option('time')}{labels * (len(states) <= MOST_CLASSES)}"
        )
    if values:
        row = int(np.array([cell in values for cell in cells])[places].argmax())
        remedy = f"correct it, or if it is a label too, use {option('categorical', name)}"
        raise table.fault(name, row, f"{cells[places[row]]!r} stands among words; {remedy}")
    return codes, states


def check_not_sequences(sequences: Sequences, name: str, codes: Ints, kinds: int) -> None:
    """Refuse a column in which no word returns after another, unless it describes sequences."""
    filled = codes[codes != UNLABELLED]
    if np.count_nonzero(differs := filled[1:] != filled[:-1]) >= kinds:
        return
    rows, changes = np.flatnonzero(codes != UNLABELLED), np.flatnonzero(differs)
    owners = np.searchsorted(sequences.starts, rows, side="right")
    splits = (owners[changes] == owners[changes + 1]).any()
    # Two sequences may well differ in a trait, such as sex. More, with a word each, are named.
    trait = kinds < len(np.unique(owners)) or (kinds == 2 and sequences.labels.name is not None)
    if splits or not trait:
        unused = "" if splits else f" or leave it out with {option('ignore', name)}"
        raise InputError(
            f"column {name!r} may name sequences, as no word returns after another; if so, use "
            f"{option('sequence', name)}{unused}; if it is a variable, use "
            f"{option('categorical', name)}"
        )


def _is_value(cell: str) -> bool:
    """Whether it is a number, a truth value or a time."""
    if is_number(cell) or cell.lower() in TRUTH or re.fullmatch(NOT_FINITE, cell.lower()):
        return True
    return is_date(cell) or is_time_of_day(cell)
