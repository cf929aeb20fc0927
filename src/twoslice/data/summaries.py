"""Rows such as `Total` or `mean`, which sum a table up and are no step in time."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype, is_string_dtype

from twoslice.compute import Bools
from twoslice.data.cells import as_text, is_name
from twoslice.data.table import Table
from twoslice.errors import listing, warn

_STATISTIC = (
    r"(?:grand |sub-?)?totals?|sum|summe|gesamt|all|count|n|mean|average|avg|mittelwert|median|"
    r"mode|min(?:imum)?|max(?:imum)?|range|std|sd|st(?:d|andard)?[. ]*dev(?:iation)?|"
    r"var(?:iance)?|sem|skew|kurt(?:osis)?|unique|top|freq|[0-9.]+%"
)
SUMMARY = rf"(?:{_STATISTIC}|.+ (?:total|average))[.:]?"


def without_summaries(table: Table, times: Collection[str], labels: Collection[str]) -> Table:
    """Drop summary rows, found by their words in the columns named in `times` and `labels`."""
    found: dict[int, str] = {}
    worded = []
    for name in dict.fromkeys([*labels, *times]):
        cells = table.frame[name]
        if is_string_dtype(cells.dtype) or isinstance(cells.dtype, pd.CategoricalDtype):
            rows = np.flatnonzero(_summaries(as_text(cells), name not in labels))
            found |= zip(rows.tolist(), cells.iloc[rows], strict=True)
            worded += [name] * (len(rows) > 0 and is_object_dtype(cells))
    if not found:
        return table
    warn(
        f"{table.name}: the rows {listing(found.values())} sum up the others, and are left out; "
        f"the first is {table.place(min(found))}"
    )
    table = table.take(np.delete(np.arange(len(table.frame)), list(found)))
    typed = {name: table.frame[name].infer_objects() for name in worded}
    return replace(table, frame=table.frame.assign(**typed))


def _summaries(cells: pd.Series, are_times: bool) -> Bools:
    summary = cells.str.lower().str.fullmatch(SUMMARY).to_numpy(bool)
    if not summary.any():
        return summary
    ordinary = np.flatnonzero(~summary & cells.ne("").to_numpy())
    if not len(ordinary):
        return np.zeros_like(summary)
    if are_times and not is_name(cells.iloc[ordinary[0]]):
        return summary
    # A patient may be called Max, and a series Total. Those have many rows, or are not last.
    last = np.arange(len(cells)) > ordinary[-1]
    return summary & last & ~cells.duplicated(keep=False).to_numpy()
