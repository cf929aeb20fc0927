"""Delimited text: what separates its cells, and which line names them. pandas parses the rest."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple, TextIO
from warnings import catch_warnings

import pandas as pd
from pandas.api.types import infer_dtype

from twoslice.data.cells import (
    ACCOUNTING,
    NO_LABEL,
    TEXT,
    decimal_mark,
    is_missing,
    is_number,
    is_value,
    is_word,
    unescaped,
)
from twoslice.errors import InputError, counted, warn

DELIMITERS = "\t;,|"  # a tie goes to the first, as commas may be decimal
HEAD_LINES = 60
HEAD_CHARACTERS = 16_000  # read after those lines, so that data rows outnumber a long preamble
SUSPECT_DELIMITERS = (";", "\t")  # those of countries where a point marks thousands
EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
COMMENT = r"\s*(#(?![0-9]|N/A|\S+!)|$)"  # or a blank line


class TextOptions(NamedTuple):
    encoding: str | None
    text_columns: set[str]  # in lower case; they are never parsed as numbers
    missing: tuple[str, ...]  # the user's codes for an empty cell


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def extent(self) -> int:
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)


def read_text(file: TextIO, path: Path, options: TextOptions) -> tuple[pd.DataFrame, str, int, str]:
    """The cells, the delimiter, the header's line and any decimal mark. `file` is `path`, open."""
    comments, line = [], file.readline().removeprefix("\ufeff")
    while line and re.match(COMMENT, line):
        comments.append(line)
        line = file.readline()
    head = [line, *islice(file, HEAD_LINES), *file.readlines(HEAD_CHARACTERS)]
    if any("\0" in line for line in head):
        raise UnicodeError("text has no null characters")
    delimiter, start, text = _find_delimiter(head), len(comments) + 1, chain(head, file)
    lines = list(_split(head, delimiter, start))
    remark = "".join(comments).strip().rpartition("\n")[2].removeprefix("#" + delimiter)
    header = find_header(lines, _split([remark], delimiter, start - 1))
    below = [line for line in lines if line.number > header.number][:HEAD_LINES]
    mark = decimal_mark(islice(chain.from_iterable(line.cells for line in below), 2000))
    # pandas takes a file as it is if each row is one line, as in most files.
    is_odd = any(line.count('"') % 2 or delimiter + ' "' in line for line in comments + head)
    is_plain = path.is_file() and file.newlines != "\r" and not is_odd
    body = list(_rows(below, header)) if is_plain else []
    frame = _parse(path, header, body, delimiter, mark, options) if body else None
    if frame is None:  # the csv module is slower, but can name the line at fault
        frame = tabulate(_split(text, delimiter, start, strict=True), header)
    elif unfilled := set(frame.index[is_missing(frame.iloc[:, header.extent - 1])]):
        # pandas fills up a line that is short or blank, so those are looked at again.
        again = (_split([row], delimiter, n) for n, row in enumerate(text, start) if n in unfilled)
        blank = unfilled - {line.number for line in _rows(chain.from_iterable(again), header)}
        frame = frame.drop(list(blank)) if blank else frame
    return frame, delimiter, header.number, mark


def tabulate(lines: Iterable[Line], header: Line) -> pd.DataFrame:
    """The cells below the header, as text."""
    rows = dict(_rows(lines, header))
    return pd.DataFrame([*rows.values()], [*rows], header.cells, dtype=TEXT)


def _rows(lines: Iterable[Line], header: Line) -> Iterator[Line]:
    """The lines below the header, each with a cell for each name."""
    width, named = len(header.cells), header.extent
    for number, cells in (line for line in lines if line.number > header.number):
        if len(cells) >= named and not "".join(cells[width:]).strip():
            yield Line(number, cells[:width] + [""] * (width - len(cells)))
        elif "".join(cells).strip():
            raise InputError(f"line {number} has {counted(len(cells), 'cell')} for {named} columns")


def _parse(
    path: Path, header: Line, body: list[Line], delimiter: str, mark: str, options: TextOptions
) -> pd.DataFrame | None:
    """Numbers as numbers, and labels as text. None if the lines need a closer look."""
    texts = {i: TEXT for i, name in enumerate(header.cells) if name.lower() in options.text_columns}
    # Beside a blank line, Unix nanoseconds would become floats, and be rounded.
    texts |= {i: TEXT for i, cell in enumerate(body[0].cells) if cell.isdigit() and cell[15:]}
    others = (index for index in range(len(header.cells)) if index not in texts)
    nulls = [*NO_LABEL, *map(str.upper, NO_LABEL), "NaN", *filter(is_word, options.missing)]
    try:
        with catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path,
                sep=delimiter,
                encoding=options.encoding,
                header=None,
                skiprows=body[0].number - 1,
                skip_blank_lines=False,
                skipinitialspace=delimiter == " ",
                decimal=mark or ".",
                dtype=texts,
                na_values=dict.fromkeys(others, nulls) if texts else nulls,
                keep_default_na=False,
                **EXACT_FLOATS,
            )
        frame.columns, frame.index = header.cells, frame.index + body[0].number
    except ValueError:  # a line with too many cells, or an open quotation
        return None
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":  # half numbers and half text, or lines that a stray quote joins
            column = frame.iloc[:, index]
            if infer_dtype(column) != "string" or column.str.contains("\n", na=False).any():
                return None
        elif dtype.kind == "f" and mark != "," and delimiter in SUSPECT_DELIMITERS:
            first = [line.cells[index].strip() for line in body]  # 995 beside 1.005?
            if any(map(str.isdigit, first)) and not decimal_mark(first):
                return None
    return frame


def _split(text: Iterable[str], delimiter: str, start: int, strict: bool = False) -> Iterator[Line]:
    """The lines that are not blank, numbered from `start`."""
    trimmed = (line.strip(" \r\n") + "\n" for line in text)
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = start
    try:
        for cells in reader:
            if cells:
                yield Line(number, cells)
            number = reader.line_num + start
    except csv.Error as error:
        raise InputError(f"line {number}: a quotation mark is out of place ({error})") from error


def _find_delimiter(head: list[str]) -> str:
    def agreeing_lines(delimiter: str) -> int:
        with suppress(InputError):  # a wide line that is not split exceeds the limit of one cell
            width, count = _usual_width(lines := list(_split(head, delimiter, 1)))
            return count if width > 1 and 2 * count >= len(lines) else 0
        return 0

    counts = {each: agreeing_lines(each) for each in DELIMITERS if each in "".join(head)}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    # Spaces also occur within labels, so they must leave numbers, or split every line alike.
    count, numbers = agreeing_lines(" "), any(map(is_number, "".join(head).split()[-50:]))
    alike = count == sum(bool(line.strip()) for line in head) > HEAD_LINES / 2
    return " " if count and (numbers or alike) else max(DELIMITERS, key="".join(head).count)


def _usual_width(lines: list[Line]) -> tuple[int, int]:
    """The commonest number of cells, and how many lines have it. Later lines win a tie."""
    widths = Counter(len(line.cells) for line in reversed(lines))
    return widths.most_common(1)[0] if widths else (0, 0)


def find_header(head: list[Line], comments: Iterable[Line] = ()) -> Line:
    """The line of column names, numbered 0 if there is none. NumPy writes it as a comment."""
    trimmed = (Line(number, [cell.strip() for cell in cells]) for number, cells in head)
    if not (lines := [line for line in trimmed if any(line.cells)]):
        raise InputError("the file is empty")
    width, _ = _usual_width(lines)
    header = _header(lines, width) or next((c for c in comments if len(c.cells) == width), None)
    if header is None:
        warn(f"no line names the columns, so they are x0 to x{width - 1}")
        return Line(0, [f"x{index}" for index in range(width)])
    body = [line.cells for line in lines if line.number > header.number]
    names = [unescaped(name.strip()) for name in header.cells]
    # R leaves out the name of its first column. Under a lone name, 7,5 may be one number.
    if len(names) == width - 1 and any(row[-1] for row in body):
        if len({row[0] for row in body}) < len(body) or is_number(",".join(body[-1])):
            cause = "name every column, and write decimals with a point"
            raise InputError(f"line {header.number} has fewer names than the rows cells; {cause}")
        names.insert(0, "")
    return Line(header.number, names)


def _header(lines: list[Line], width: int) -> Line | None:
    """Of the lines above the first values, the fullest. The others are titles."""
    rows = [line.cells for line in lines if len(line.cells) == width]
    columns = enumerate(zip(*rows[len(rows) // 2 :], strict=True))
    valued = [index for index, column in columns if any(map(is_value, column))]

    def words(line: Line) -> set[str]:
        cells = (line.cells[index] for index in valued if index < len(line.cells))
        return {cell for cell in cells if is_word(cell) and not re.fullmatch(ACCOUNTING, cell)}

    def is_data(line: Line) -> bool:
        """It has values where the rows do. Among words alone, its cells recur as labels do."""
        if len(line.cells) != width or words(line):
            return False
        if not line.cells[0] and all(line.cells[1:]) and all(row[0] for row in rows[1:][-9:]):
            return False  # the header of a saved index
        if valued:
            return any(is_value(line.cells[index]) for index in valued)
        others = zip(line.cells, *(row for row in rows if row != line.cells), strict=True)
        return width > 1 and all(cell in column for cell, *column in others)

    above = list(takewhile(lambda line: not is_data(line), lines[: None if valued else 9]))
    if rows[0] == [*map(str, range(width))] and "." in "".join(rows[-1]):
        return lines[len(above)]  # as pandas names an array's columns
    if not above:
        return None
    header = max(above, key=lambda line: (min(line.extent, width), len(words(line))))
    more = [line for line in above if line > header and not any(map(is_number, line.cells))]
    if len(set().union(*map(words, more))) > 1:
        raise InputError(
            f"lines {header.number} to {more[-1].number} are a header of several rows, or names "
            "and their units; keep one row of names, and delete the others"
        )
    return header
