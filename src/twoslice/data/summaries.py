"""Rows such as `Total` or `mean`, which sum a table up and are no step in time."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from twoslice.data.cells import as_text, is_word
from twoslice.data.table import Table
from twoslice.errors import listing, warn

SUMMARY = (
    r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|all|count|n|mean|average|avg|mittelwert|median|"
    r"mode|min(?:imum)?|max(?:imum)?|range|std|sd|st(?:d|andard)?[. ]*dev(?:iation)?|"
    r"var(?:iance)?|sem|skew|kurt(?:osis)?|unique|top|freq|[0-9.]+%|.+ (?:total|average))[.:]?"
)


def without_summaries(table: Table, times: Collection[str], labels: Collection[str]) -> Table:
    """Drop summary rows, found by their words in the columns named in `times` and `labels`."""
    found: dict[int, str] = {}
    for name in (name for name in [*labels, *times] if table.frame[name].dtype.kind in "OU"):
        cells = as_text(table.frame[name])
        summary = cells.str.fullmatch(SUMMARY, case=False).to_numpy(bool)
        if summary.any() and len(ordinary := np.flatnonzero(~summary & cells.ne("").to_numpy())):
            # A patient may be called Max, and a series Total, with many rows or not last.
            if name in labels or is_word(cells.iloc[ordinary[0]]):
                is_last = np.arange(len(cells)) > ordinary[-1]
                summary = summary & is_last & ~cells.duplicated(keep=False).to_numpy()
            found |= zip(np.flatnonzero(summary).tolist(), cells[summary], strict=True)
    if not found:
        return table
    warn(
        f"{table.name}: the rows {listing(found[row] for row in sorted(found))} sum up the others, "
        f"and are left out; the first is {table.place(min(found))}"
    )
    table = table.take(np.delete(np.arange(len(table.frame)), list(found)))
    return replace(table, frame=table.frame.infer_objects())
