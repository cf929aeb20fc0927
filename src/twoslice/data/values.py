"""From a table's cells to numbers and states. A missing value is NaN."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from twoslice.compute import Bools, Floats
from twoslice.data.cells import (
    ACCOUNTING,
    FORMS,
    MISSING,
    TEXT,
    as_text,
    decimal_mark,
    is_numeric,
    meaning,
    unescaped,
)
from twoslice.data.table import Table
from twoslice.data.text import SUSPECT_DELIMITERS
from twoslice.errors import nearest

ONE_MARK = "save the numbers with one decimal mark, and no thousands separators"
MINUS_FIRST = "if it is negative, save the negative numbers with a minus sign in front"


def numbers(table: Table, columns: Sequence[str], advice: str) -> Floats:
    """Shape (rows, columns). `advice` ends the message about a cell that is no number."""
    frame, parts, sources = table.frame, [], table.sources or [table]
    frame = frame if frame.columns.tolist() == list(columns) else frame[list(columns)]
    for source, end in zip(sources, accumulate(len(each.frame) for each in sources), strict=True):
        part = frame.iloc[end - len(source.frame) : end].infer_objects() if table.sources else frame
        if (numeric := np.array([is_numeric(dtype) for dtype in part.dtypes], dtype=bool)).all():
            values = part.to_numpy(float, na_value=np.nan)
        else:
            written = replace(source, frame=part.loc[:, ~numeric], sources=table.sources)
            values = np.empty(part.shape)
            values[:, numeric] = part.loc[:, numeric].to_numpy(float, na_value=np.nan)
            values[:, ~numeric] = _parse(written, advice).T
        parts.append(values)
    values = without_codes(np.vstack(parts) if parts[1:] else values, table.layout.missing)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        cell = str(frame.iloc[row, column])
        raise table.fault(columns[column], row, f"{cell!r} is not finite; {advice}")
    return values


def without_codes(values: Floats, missing: Sequence[str]) -> Floats:
    for code in map(meaning, missing):
        with suppress(ValueError), np.errstate(over="ignore"):  # a code may be a word
            is_code = np.isin(values, [float(code), float(np.float32(code))])
            values = np.where(is_code, np.nan, values)
    return values


def _parse(table: Table, advice: str) -> Floats:
    """Shape (columns, rows). The columns are of one file, so they share a decimal mark."""
    shape, codes = table.frame.shape[::-1], map(str.lower, table.layout.missing)
    # Joined end to end, so that Arrow takes thousands of columns in one call.
    cells = as_text(pd.concat([column.astype(TEXT) for _, column in table.frame.items()]))
    cells = cells.mask(cells.str.lower().isin([*MISSING, *codes]).to_numpy())
    is_suspect = table.delimiter in SUSPECT_DELIMITERS
    with suppress(pa.ArrowInvalid):
        if not (is_suspect and cells.str.contains(".", regex=False).any()):
            return np.reshape(pa.array(cells).cast(pa.float64()), shape)

    def matching(pattern: str) -> Bools:
        return cells.str.fullmatch(f"(?s:{pattern})", na=False).to_numpy(bool).reshape(shape)

    def in_column(found: Bools) -> Bools:
        return np.asarray(found.any(axis=1, keepdims=True))

    def refuse(wrong: Bools, cause: str) -> None:
        if wrong.any():
            place, row = divmod(first := int(wrong.argmax()), shape[1])
            raise table.fault(table.frame.columns[place], row, f"{cells.iloc[first]!r} {cause}")

    filled, fits = matching(".+"), {mark: matching(form) for mark, form in FORMS.items()}
    either, commas, points = fits["."] & fits[","], matching(".*,.*"), matching(r".*\..*")
    if (unread := filled & ~fits["."] & ~fits[","]).any():
        refuse(unread & matching(ACCOUNTING), f"is not a number; {MINUS_FIRST}; if not, {advice}")
        refuse(unread, f"is not a number; {advice}")
    shown = table.decimal_mark or decimal_mark(cells[(filled & ~either).ravel()].head(2000))
    mark = shown or ("," if table.delimiter == ";" and commas.any() else ".")
    refuse(filled & ~fits[mark], f"does not have the others' decimal mark, {mark!r}; {ONE_MARK}")
    decimal, other = (points, commas) if mark == "." else (commas, points)
    # 1,234 has thousands if its column says so, or if it is a count beside columns of fractions.
    are_counts = ~in_column(decimal) & bool(shown and not is_suspect)
    doubtful = other & ~in_column(other & ~either) & ~are_counts
    if is_suspect and mark == ".":  # beside 995, 1.005 may be over a thousand
        whole = matching("[+-]?[1-9][0-9]{2,}" if shown else "[+-]?[1-9][0-9]*")
        doubtful = doubtful | (points & in_column(whole) & ~in_column(points & ~either))
    refuse(doubtful, f"may have a decimal or a thousands mark; {ONE_MARK}")
    cells = cells.str.lower().str.replace("−", "-")
    cells = cells.str.replace("true", "1").str.replace("false", "0")
    cells = cells.str.replace(f"[^0-9a-z{mark}-]", "", regex=True).str.replace(",", ".")
    return cells.to_numpy(object).astype(float).reshape(shape)  # pyarrow 23 fails on 1e999


def state_numbers(table: Table, column: str, states: Sequence[str]) -> Floats:
    """Each row's position among the states. An exact match comes before one in meaning."""
    codes, labels = table.distinct_cells(column)
    exact = {normalize("NFC", state): index for index, state in enumerate(states)}
    found = np.full(len(labels), np.nan)
    for code, label in enumerate(normalize("NFC", label) for label in labels):
        alike = [exact[each] for each in (label, unescaped(label)) if each in exact][:1]
        if alike or label.lower() not in MISSING:
            alike = alike or [i for i, each in enumerate(states) if meaning(each) == meaning(label)]
            if len(alike) != 1:
                cause = f"{label!r} is not a state; {nearest(label, states)}"
                raise table.fault(column, int((codes == code).argmax()), cause)
            found[code] = alike[0]
    return found[codes]
