"""Lines of cells as a table of text, indexed by line number."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twoslice.data.cells import TEXT
from twoslice.data.layout import Line, find_delimiter, find_header, split
from twoslice.errors import InputError, counted

HEAD_LINES = 60
HEAD_CHARACTERS = 16_000  # more, so that the rows outnumber a long preamble
BATCH_CELLS = 2_000_000  # Python's strings take several times the memory of Arrow's
COMMENT = r"\s*(#(?![0-9]|N/A)|$)"  # or a blank line


def read_text(file: TextIO) -> tuple[pd.DataFrame, str]:
    """The table, and what separates its cells."""
    comments, line = [], file.readline().removeprefix("\ufeff")
    while line and re.match(COMMENT, line):
        comments.append(line)
        line = file.readline()
    head = [line, *islice(file, HEAD_LINES), *file.readlines(HEAD_CHARACTERS)]
    if any("\0" in line for line in head):
        raise UnicodeError("text has no null characters")
    delimiter, start = find_delimiter(head), len(comments) + 1
    # One at a time, as a quotation mark in a comment need not be closed.
    remarks = [split([line], delimiter, number) for number, line in enumerate(comments, 1)]
    header = find_header(split(head, delimiter, start), chain.from_iterable(remarks))
    return tabulate(split(chain(head, file), delimiter, start, strict=True), header), delimiter


def tabulate(lines: Iterable[Line], header: Line) -> pd.DataFrame:
    body, width = _body(lines, header), len(header.cells)
    numbers: list[int] = []
    batches = []
    while batch := list(islice(body, 1 + BATCH_CELLS // width)):
        numbers += (line.number for line in batch)
        by_column = chain.from_iterable(zip(*(line.cells for line in batch), strict=True))
        batches.append(pc.utf8_trim_whitespace(pa.array(list(by_column), pa.large_string())))

    def column(index: int) -> object:
        pieces = [
            cells.slice(index * len(cells) // width, len(cells) // width) for cells in batches
        ]
        return pd.array(pa.chunked_array(pieces, pa.large_string()), dtype=TEXT)

    frame = pd.DataFrame({index: column(index) for index in range(width)}, index=numbers)
    return frame.set_axis(header.cells, axis=1)


def _body(lines: Iterable[Line], header: Line) -> Iterator[Line]:
    """The lines below the header, each with a cell for each name."""
    width = len(header.cells)
    named = max(index + 1 for index, name in enumerate(header.cells) if name)
    for line in lines:
        number, cells = line
        if number <= header.number:
            continue
        if len(cells) == width:
            yield line
        elif len(cells) >= named and not "".join(cells[width:]).strip():
            yield Line(number, (cells + [""] * width)[:width])
        elif "".join(cells).strip():
            raise InputError(
                f"line {number} has {counted(len(cells), 'cell')}, but there are {named} columns"
            )
