"""Which columns of values are categorical, and their labels."""

import re
from collections.abc import Collection
from itertools import islice

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.cells import distinct_cells, is_numeric
from twoslice.data.dates import is_date, is_time_of_day
from twoslice.data.labels import (
    MOST_CLASSES,
    UNLABELLED,
    alike_but_for_case,
    as_labels,
    unused_categories,
)
from twoslice.data.numerals import TRUTH
from twoslice.data.sequences import Sequences
from twoslice.data.spelling import MISSING, THOUSANDS, is_number
from twoslice.errors import InputError, listing, nearest, option, warn

MOST_WORDS = 20
MOST_CODES = 10
SAMPLE_ROWS = 50
_AMOUNT = rf"(?:{THOUSANDS}|[+-]?[0-9]*[.,]?[0-9]+)"
_UNIT = r"(?:[%‰°$€£¥'\"/]|(?!(?:st|nd|rd|th)\b)[^\W\d_])\D*[23]?"
_QUANTITY = re.compile(rf"\(?[+-]?[$€£¥]?\s*{_AMOUNT}\s*(?:{_UNIT})?\)?")


def read_categories(
    sequences: Sequences, columns: list[str], declared: Collection[str], drivers: Collection[str]
) -> dict[str, pd.Categorical]:
    """Those of `columns` that are `declared`, or hold only words. An empty one is left out."""
    frame, known = sequences.table.frame, set(columns)
    for name in declared:
        if name not in known:
            raise InputError(
                f"{option('categorical', name)}: no column of values is named {name!r}; "
                f"{nearest(name, columns)}"
            )
    found, chosen = {}, {*declared, *_may_hold_words(frame)}
    for name in filter(chosen.__contains__, columns):
        codes, cells = distinct_cells(frame[name])
        if name not in declared and not _are_words(cells):
            continue
        codes, states = as_labels(codes, cells)
        if not states:
            continue
        if name not in declared:
            _check_words(sequences, name, codes, states, name in drivers)
        elif len(states) > MOST_CLASSES:
            raise InputError(
                f"{option('categorical', name)} must have at most {MOST_CLASSES} different "
                f"labels, and has {len(states):,}"
            )
        if alike := alike_but_for_case(states):
            warn(f"column {name!r}: the labels {listing(alike)} differ only in letter case")
        if unused := unused_categories(frame[name]):
            warn(f"column {name!r}: these categories never occur: {listing(unused)}")
        found[name] = pd.Categorical.from_codes(codes, states)
    return found


def may_be_codes(values: Floats) -> Bools:
    """For each column: whether it holds only a few whole numbers, and more than one."""
    sample = values[:: 1 + len(values) // SAMPLE_ROWS]
    found = ~(sample > np.floor(sample)).any(axis=0)
    for index in np.flatnonzero(found):
        kinds = pd.unique(values[:, index])
        kinds = kinds[~np.isnan(kinds)]
        found[index] = 1 < len(kinds) <= MOST_CODES and (kinds == np.floor(kinds)).all()
    return found


def _may_hold_words(frame: pd.DataFrame) -> list[str]:
    if all(map(is_numeric, set(frame.dtypes))):
        return []
    return [
        name
        for name, cell in frame.iloc[0].items()
        if not is_number(str(cell))
        and not any(is_number(str(cell)) for cell in islice(frame[name].array, SAMPLE_ROWS))
    ]


def _are_words(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    if any(is_number(c) or c.lower() in TRUTH or is_date(c) or is_time_of_day(c) for c in filled):
        return False
    return 2 * sum(bool(_QUANTITY.fullmatch(cell)) for cell in filled) < len(filled)


def _check_words(
    sequences: Sequences, name: str, codes: Ints, states: list[str], drives: bool
) -> None:
    filled = codes[codes != UNLABELLED]
    if len(states) > min(MOST_WORDS, max(len(filled) / 2, 1)):
        raise InputError(
            f"column {name!r} has {len(states):,} different words in {len(filled):,} rows, so "
            f"seems to hold names or free text; leave it out with {option('ignore', name)}, or "
            f"use {option('sequence', name)} or {option('categorical', name)}"
        )
    if drives or not 1 < len(states) == np.count_nonzero(np.diff(filled)) + 1:
        return
    within = np.diff(np.isnan(sequences.intervals).cumsum()[codes != UNLABELLED]) == 0
    if sequences.labels.name is None or np.diff(filled)[within].any():
        raise InputError(
            f"column {name!r} may name sequences, as no word returns after another; if so, use "
            f"{option('sequence', name)}, and if it is a variable, {option('categorical', name)}"
        )
