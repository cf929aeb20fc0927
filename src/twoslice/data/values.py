"""From a table's cells to numbers and states. A missing value is NaN."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.data.cells import as_text, is_numeric
from twoslice.data.numerals import TRUTH, parse_numbers
from twoslice.data.spelling import MISSING, composed, is_number, number_in, unescaped
from twoslice.data.table import Table
from twoslice.errors import InputError, nearest


def numbers(table: Table, columns: Sequence[str], advice: str) -> Floats:
    """Shape (rows, columns). `advice` ends the message about a cell that is no number."""
    frame = table.frame[list(columns)]
    numeric = np.array([is_numeric(dtype) for dtype in frame.dtypes], dtype=bool)
    if numeric.all():
        values = frame.to_numpy(float, na_value=np.nan)
    else:
        values = np.empty(frame.shape)
        values[:, numeric] = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
        written = frame.columns[~numeric].tolist()
        for rows, part in table.by_source():
            values[np.ix_(rows, ~numeric)] = parse_numbers(part, written, advice)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        cell = str(frame.iloc[row, column])
        raise table.fault(columns[column], row, f"{cell!r} is not finite; {advice}")
    return values


def state_numbers(table: Table, column: str, states: Sequence[str]) -> Floats:
    """Each row's position among the states."""
    codes, labels = pd.factorize(as_text(table.frame[column]))
    found = np.empty(len(labels))
    for code, label in enumerate(labels):
        try:
            found[code] = _state_number(label, states)
        except InputError as error:
            raise table.fault(column, int((codes == code).argmax()), str(error)) from None
    return found[codes]


def _state_number(label: str, states: Sequence[str]) -> float:
    for spelling in (label, unescaped(label)):
        if spelling in states:
            return states.index(spelling)
    if label.lower() in MISSING:
        return np.nan
    alike = [index for index, state in enumerate(states) if _meaning(state) == _meaning(label)]
    if len(alike) != 1:
        raise InputError(f"{label!r} is not a state; {nearest(label, states)}")
    return alike[0]


def _meaning(label: str) -> str | float:
    """What to compare labels by, since saving a table turns 1 into 1.0, and true into TRUE."""
    return (
        number_in(label) if is_number(label) else TRUTH.get(label.lower(), composed(label).strip())
    )
