"""Delimited text: what separates its cells, which line names them, and the table that they make."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from statistics import median_low
from typing import NamedTuple, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twoslice.data.cells import TEXT
from twoslice.data.dates import is_date
from twoslice.data.spelling import is_number, is_word, unescaped
from twoslice.errors import InputError, counted, warn

DELIMITERS = "\t;,|"  # a tie goes to the first, as commas may be decimal
SPACES = " "
HEAD_LINES = 60
HEADER_LINE = "header line"  # the key of its number among a frame's `attrs`
HEAD_CHARACTERS = 16_000  # read after those lines, so that data rows outnumber a long preamble
BATCH_CELLS = 2_000_000  # Python's strings take several times the memory of Arrow's
FEW_LINES = 20  # too few to show which cells recur
MOSTLY = 0.9  # of a line's labels recur within the head; the others may be rare
COMMENT = r"\s*(#(?![0-9]|N/A)|$)"  # or a blank line


class Line(NamedTuple):
    number: int
    cells: list[str]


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
    frame.attrs[HEADER_LINE] = header.number
    return frame.set_axis(header.cells, axis=1)


def split(
    lines: Iterable[str], delimiter: str, start: int = 1, strict: bool = False
) -> Iterator[Line]:
    """The lines that are not blank, numbered from `start`."""
    trimmed = (line.strip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = start
    try:
        for cells in reader:
            if cells:
                yield Line(number, cells)
            number = reader.line_num + start
    except csv.Error as error:
        raise InputError(f"line {number}: a quotation mark is out of place ({error})") from error


def find_header(head: Iterable[Line], comments: Iterable[Line] = ()) -> Line:
    """The line of column names, numbered 0 if there is none. NumPy writes it as a comment."""
    lines = filled_lines(head)
    if not lines:
        raise InputError("the file is empty")
    width, _ = _usual_width(lines)
    remarks = [
        Line(number, cells[1:] if cells[0] == "#" and len(cells) > width else cells)
        for number, cells in filled_lines(comments)
    ]
    header = _header(lines, width, [line for line in remarks if len(line.cells) == width])
    if header is None:
        warn(f"no line names the columns, so they are x0 to x{width - 1}")
        return Line(0, [f"x{index}" for index in range(width)])
    body = [line.cells for line in lines if line.number > header.number]
    names = [unescaped(name) for name in header.cells]
    # R leaves out the name of its first column, which tells the rows apart.
    if len(names) == width - 1 and any(row[-1] for row in body):
        if len({row[0] for row in body}) < len(body):
            raise InputError(f"line {header.number} has {len(names)} names for {width} columns")
        counts_rows = len(body) > 10 and body[0][0] == "1" and body[10][0] == "11"
        if (
            width == 2
            and not counts_rows
            and all("".join(row).lstrip("-").isdigit() for row in body)
        ):
            raise InputError(
                f"line {header.number} has one name, and {','.join(body[0])!r} may be one number "
                "or two; write decimals with a point, or name both columns"
            )
        names.insert(0, "")
    return Line(header.number, names)


def find_delimiter(head: list[str]) -> str:
    def agreeing_lines(delimiter: str) -> int:
        try:
            lines = list(split(head, delimiter))
        except InputError:  # a wide line that is not split exceeds the limit of one cell
            return 0
        width, count = _usual_width(lines)
        return count if width > 1 and 2 * count >= len(lines) else 0

    best = max(DELIMITERS, key=agreeing_lines)
    if agreeing_lines(best):
        return best
    # Spaces also occur within labels, so they must leave numbers, or split every line alike.
    count, numbers = agreeing_lines(SPACES), any(map(is_number, "".join(head).split()[-50:]))
    spaced = count and (
        numbers or count == sum(bool(line.strip()) for line in head) > HEAD_LINES / 2
    )
    return SPACES if spaced else max(DELIMITERS, key="".join(head).count)


def filled_lines(lines: Iterable[Line]) -> list[Line]:
    trimmed = (Line(number, [cell.strip() for cell in cells]) for number, cells in lines)
    return [line for line in trimmed if any(line.cells)]


def _usual_width(lines: list[Line]) -> tuple[int, int]:
    """The commonest number of cells, and how many lines have it. Later lines win a tie."""
    widths = Counter(len(line.cells) for line in reversed(lines))
    return widths.most_common(1)[0] if widths else (0, 0)


def _header(lines: list[Line], width: int, comments: list[Line]) -> Line | None:
    """Of the lines above the first numbers, that with the most words. The others are titles."""
    rows = [line.cells for line in lines if len(line.cells) == width]
    numeric = [
        index
        for index, column in enumerate(zip(*rows, strict=True))
        if any(map(is_number, column[len(column) // 2 :]))
    ]

    if not numeric:
        return _header_above_words(lines, width, comments)

    def among_numbers(cells: list[str]) -> list[str]:
        return [cells[index] for index in numeric] if len(cells) == width else []

    def has_names(line: Line) -> bool:
        return any(map(is_word, among_numbers(line.cells)))

    def is_data(line: Line) -> bool:
        return any(map(is_number, among_numbers(line.cells))) and not has_names(line)

    first_data = next((i for i, line in enumerate(lines) if is_data(line)), len(lines))
    if first_data < len(lines) and _is_numbered_header(lines[first_data].cells, rows):
        return lines[first_data]
    above = lines[:first_data]
    return max(
        above if any(map(has_names, above)) else [*comments, *above],
        key=lambda line: (sum(map(is_word, line.cells)), sum(map(bool, line.cells))),
        default=None,
    )


def _header_above_words(lines: list[Line], width: int, comments: list[Line]) -> Line | None:
    """The first line as wide as the rows, unless its cells recur below it, as labels do."""
    ends = [min(width, max(i for i, cell in enumerate(row, 1) if cell)) for _, row in lines]
    start = next(i for i, end in enumerate(ends) if end >= median_low(ends))
    # Where the last columns are mostly empty, a title may be as wide as that.
    start = max(range(start, len(lines))[:2], key=ends.__getitem__)
    first = lines[start]
    below = [cells for _, cells in lines[start:] if cells != first.cells]
    columns = zip(first.cells, zip_longest(*below), strict=False)
    recur = [cell in column or is_date(cell) for cell, column in columns if cell]
    if comments and (len(below) < FEW_LINES or 2 * sum(recur) > len(recur)):
        return max([*comments, first], key=lambda line: sum(map(is_word, line.cells)))
    # A lone column may well be named after one of its labels, such as `alarm`.
    return None if len(recur) > 1 and sum(recur) >= MOSTLY * len(recur) else first


def _is_numbered_header(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether this is pandas' header 0, 1, 2, ... above values that are not whole."""
    names = cells if cells[0] else cells[1:]
    counts = names == [str(index) for index in range(len(names))]
    return counts and any(is_number(cell) and not cell.isdigit() for cell in rows[-1])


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
