"""From the user's data to sequences of steps."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.data.clock import even_advice, skipped_steps
from twoslice.data.joining import join_labels, join_tables
from twoslice.data.keys import find_keys
from twoslice.data.long_format import check_wide
from twoslice.data.ordering import Ordered, order_rows
from twoslice.data.table import Data, Table, check_columns, read_with_index, source_name, sources_of
from twoslice.errors import InputError, at, counted, option


class Sequences(NamedTuple):
    """Rows by sequence, in order of first appearance, and then by time."""

    table: Table  # without the sequence, time and ignored columns
    labels: pd.Series  # each row's sequence
    times: pd.Series
    starts: Ints  # sequence i is rows `starts[i]:starts[i + 1]`
    skipped: Ints  # how many steps are missing just before each row
    columns: set[str]  # all that the source has

    def spans(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.starts.tolist())]

    def describe_gaps(self) -> str:
        """The warning for tasks that infer what gaps in time hide, or "" if there are none."""
        if not (gaps := int(np.count_nonzero(self.skipped))):
            return ""
        steps = counted(int(self.skipped.sum()), "step")
        return (
            f"time skips {steps} in {counted(gaps, 'gap')}, where all is taken as unobserved; "
            f"{self.locate_longest_gap()}"
        )

    def locate_longest_gap(self) -> str:
        """The end of a warning about gaps: the row to look at, and the remedy."""
        place = self.table.place(int(self.skipped.argmax()))
        return f"the longest is before {place}; {even_advice()}"


def read_sequences(
    data: Data,
    sequence: str | None = None,
    time: str | None = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
    variables: Collection[str] = (),
    class_column: str | None = None,
) -> Sequences:
    """`variables`, a model's, are never taken for the time, whatever they hold."""
    sources = sources_of(data)
    tables = [read_with_index(source, name, encoding) for name, source in sources.items()]
    columns = dict.fromkeys(name for table in tables for name in table.frame.columns.tolist())
    ignored = [ignore] if isinstance(ignore, str) else list(map(str, ignore))
    with at(source_name(data)):
        check_columns("ignore", ignored, columns)
    classes = [] if class_column is None else [class_column]

    def order(table: Table) -> Ordered:
        with at(table.name):
            check_columns("class_column", classes, table.frame.columns)
            table, keys = find_keys(table, sequence, time, ignored, [*variables, *classes])
            table = table.without(set(table.index.unnamed) - {*keys.sequence, *keys.time, *classes})
            check_wide(table, keys, variables, classes)
            ordered = order_rows(table, keys, even)
            if classes and class_column not in ordered.table.frame:
                raise InputError(
                    f"{option('class_column', class_column)} is the sequence, the time, or ignored"
                )
            return ordered

    parts = list(map(order, tables))
    if len(parts) == 1:
        table, labels, times = parts[0].table, parts[0].labels, parts[0].times
    else:
        table = join_tables([part.table for part in parts], variables)
        labels = join_labels(parts, list(sources.values()))
        times = pd.concat([part.times for part in parts], ignore_index=True)
    return Sequences(table, labels, times, *_starts_and_gaps(parts), set(columns))


def _starts_and_gaps(parts: list[Ordered]) -> tuple[Ints, Ints]:
    """A model has one step, so tables with the same unit of time share their usual step."""
    steps, lengths = np.concatenate([part.steps for part in parts]), [len(p.steps) for p in parts]
    begins, skipped = np.isnan(steps), np.zeros(len(steps), dtype=np.int64)
    for unit in dict.fromkeys(part.unit for part in parts if part.unit):
        rows = np.repeat([part.unit == unit for part in parts], lengths) & ~begins
        skipped[rows] = skipped_steps(steps[rows])
    return np.append(np.flatnonzero(begins), len(steps)), skipped
