"""From a table's cells to numbers and states. A missing value is NaN."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from twoslice.compute import Bools, Floats
from twoslice.data.cells import FORMS, MISSING, TEXT, as_text, is_numeric, meaning, unescaped
from twoslice.data.table import Table
from twoslice.data.text import SUSPECT_DELIMITERS
from twoslice.errors import nearest

MARKED = {".": r".*\..*", ",": ".*,.*"}
ONE_MARK = "save the numbers with one decimal mark, and no thousands separators"


def numbers(table: Table, columns: Sequence[str], advice: str) -> Floats:
    """Shape (rows, columns). `advice` ends the message about a cell that is no number."""
    frame, parts, start = table.frame[list(columns)], [], 0
    for source in table.sources or [table]:
        part = frame.iloc[start : (start := start + len(source.frame))]
        part = part.infer_objects() if table.sources else frame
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
        with suppress(ValueError):  # a code may be a word
            values = np.where(
                np.isin(values, [float(code), float(np.float32(code))]), np.nan, values
            )
    return values


def _parse(table: Table, advice: str) -> Floats:
    """Shape (columns, rows). The columns are of one file, so they share a decimal mark."""
    shape, codes = table.frame.shape[::-1], map(str.lower, table.layout.missing)
    # Joined end to end, so that Arrow takes thousands of columns in one call.
    cells = as_text(pd.concat([column.astype(TEXT) for _, column in table.frame.items()]))
    cells = cells.mask(cells.str.lower().isin([*MISSING, *codes]).to_numpy())
    is_suspect = table.delimiter in SUSPECT_DELIMITERS and table.decimal_mark != "."
    with suppress(pa.ArrowInvalid):
        if not (is_suspect and cells.str.contains(".", regex=False).any()):
            return np.reshape(pa.array(cells).cast(pa.float64()), shape)

    def matching(pattern: str) -> Bools:
        return cells.str.fullmatch(f"(?s:{pattern})", na=False).to_numpy(bool).reshape(shape)

    def refuse(wrong: Bools, cause: str) -> None:
        for place, row in np.argwhere(wrong)[:1]:
            cell = cells.iloc[wrong.argmax()]
            raise table.fault(table.frame.columns[place], row, f"{cell!r} {cause}")

    fits, marked = ({m: matching(form) for m, form in each.items()} for each in (FORMS, MARKED))
    refuse(matching(".+") > (fits["."] | fits[","]), f"is not a number; {advice}")
    lead = fits["."].sum() - fits[","].sum()
    shown = table.decimal_mark or ("." if lead > 0 else "," if lead < 0 else "")
    mark = shown or ("," if table.delimiter == ";" and marked[","].any() else ".")
    decimal, other = marked[mark], marked[".,".strip(mark)]
    refuse(
        matching(".+") > fits[mark], f"does not have the others' decimal mark, {mark!r}; {ONE_MARK}"
    )
    # Beside 1.5, a lone 1,234 may be a slip. Beside 995, 1.005 may be over a thousand.
    slips = decimal.any(1, keepdims=True) > (decimal & other).any(1, keepdims=True)
    doubtful = other & slips if shown else other
    if is_suspect and not shown and mark == ".":
        doubtful = doubtful | decimal & matching("[+-]?[1-9][0-9]*").any(1, keepdims=True)
    refuse(doubtful, f"may have a decimal or a thousands mark; {ONE_MARK}")
    cells = cells.str.lower().str.replace("−", "-").replace({"true": "1", "false": "0"})
    cells = cells.str.replace(f"[^0-9a-z{mark}-]", "", regex=True).str.replace(",", ".")
    return np.reshape(pa.array(cells).cast(pa.float64()), shape)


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
