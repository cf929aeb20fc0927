"""From the first lines of a text file: what separates its cells, and which line names them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from twoslice.data.spelling import is_number, is_word, unescaped
from twoslice.errors import InputError, warn

DELIMITERS = "\t;,|"  # a tie goes to the first, as commas may be decimal
SPACES = " "


class Line(NamedTuple):
    number: int
    cells: list[str]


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
    # Spaces also occur within labels, so they separate only where they leave numbers.
    spaced = agreeing_lines(SPACES) and any(map(is_number, "".join(head).split()[-50:]))
    return SPACES if spaced else max(DELIMITERS, key="".join(head).count)


def filled_lines(lines: Iterable[Line]) -> list[Line]:
    trimmed = (Line(number, [cell.strip() for cell in cells]) for number, cells in lines)
    return [line for line in trimmed if any(line.cells)]


def _usual_width(lines: list[Line]) -> tuple[int, int]:
    """The commonest number of cells, and how many lines have it. Later lines win a tie."""
    widths = Counter(len(line.cells) for line in reversed(lines))
    return widths.most_common(1)[0] if widths else (0, 0)


def _header(lines: list[Line], width: int, comments: list[Line]) -> Line | None:
    """The line with the most words, of those above the first numbers. The others are titles."""
    rows = [line.cells for line in lines if len(line.cells) == width]
    numeric = [
        index
        for index, column in enumerate(zip(*rows, strict=True))
        if any(map(is_number, column[len(column) // 2 :]))
    ]

    def among_numbers(cells: list[str]) -> list[str]:
        return [cells[index] for index in numeric] if len(cells) == width else []

    def has_names(line: Line) -> bool:
        return any(map(is_word, among_numbers(line.cells)))

    def is_data(line: Line) -> bool:
        return any(map(is_number, among_numbers(line.cells))) and not has_names(line)

    first_data = next((i for i, line in enumerate(lines) if is_data(line)), len(lines))
    if first_data < len(lines) and _counts_columns(lines[first_data].cells, rows):
        return lines[first_data]
    above = lines[:first_data]
    return max(
        above if any(map(has_names, above)) else [*comments, *above],
        key=lambda line: (sum(map(is_word, line.cells)), sum(map(bool, line.cells))),
        default=None,
    )


def _counts_columns(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether this is pandas' header 0, 1, 2, ... above values that are not whole."""
    names = cells if cells[0] else cells[1:]
    counts = names == [str(index) for index in range(len(names))]
    return counts and any(is_number(cell) and not cell.isdigit() for cell in rows[-1])
