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

from twoslice.data.cells import (
    FORMS,
    MISSING,
    TEXT,
    is_missing,
    is_number,
    is_value,
    is_word,
    unescaped,
)
from twoslice.data.layout import Layout
from twoslice.errors import InputError, warn

DELIMITERS = "\t;,|"  # a tie goes to the first, as commas may be decimal
HEAD_LINES = 60
HEAD_CHARACTERS = 16_000  # read after those lines, so that data rows outnumber a long preamble
SUSPECT_DELIMITERS = (";", "\t")  # those of countries where a point marks thousands
EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
MANY = 20  # different cells
COMMENT = r"\s*(#(?![0-9]|N/A|\S+!)|$)"  # or a blank line


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def extent(self) -> int:
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)


def read_text(file: TextIO, path: Path, layout: Layout) -> tuple[pd.DataFrame, str, int, str]:
    """The first fields of a `Table`. `file` is `path`, opened."""
    comments = []
    while (line := file.readline()) and re.match(COMMENT, line):
        comments.append(line)
    head = [line, *islice(file, HEAD_LINES), *file.readlines(HEAD_CHARACTERS)]
    if any("\0" in line for line in head):
        raise UnicodeError("text has no null characters")
    lines = [*_split(head, delimiter := _find_delimiter(head), start := len(comments) + 1)]
    remark = "".join(comments).strip().rpartition("\n")[2].removeprefix("#" + delimiter)
    header, text = find_header(lines, _split([remark], delimiter, start - 1)), chain(head, file)
    # pandas takes a file as it is if each row is one line, as in most files.
    is_odd = any(line.count('"') % 2 or delimiter + ' "' in line for line in comments + head)
    frame, mark = None, ""
    if path.is_file() and not is_odd:
        frame, mark = _parse(path, header, lines, delimiter, layout)
    if frame is None:
        frame = tabulate(_split(text, delimiter, start, strict=True), header)
    elif is_missing(frame.iloc[:, header.extent - 1]).any():  # pandas fills up a short line
        least, numbered = max(header.extent - 1, 1), enumerate(text, start)
        short = {
            n: line for n, line in numbered if line.count(delimiter) < least and n in frame.index
        }
        kept = dict(_rows((row for n in short for row in _split([short[n]], delimiter, n)), header))
        frame = frame.drop(list(blank)) if (blank := short.keys() - kept) else frame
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
            raise InputError(f"line {number} has {len(cells)} cells, but there are {named} columns")


def _parse(
    path: Path, header: Line, lines: list[Line], delimiter: str, layout: Layout
) -> tuple[pd.DataFrame | None, str]:
    """The cells, if all fit the first rows, and any decimal mark that those show."""
    body = list(islice(_rows(lines, header), 2 * MANY))
    marks = [_marks_of(column) for column in zip(*(line.cells for line in body), strict=True)]
    mark = next((each for each in marks if len(each) == 1), "")
    # With no sure mark, a later 1.005 among semicolons or tabs may be over a thousand.
    decimal = mark or "." * (delimiter not in SUSPECT_DELIMITERS)
    texts = {index: TEXT for index, each in enumerate(marks) if not decimal or decimal not in each}
    with suppress(ValueError, IndexError), catch_warnings(action="ignore"):  # of mixed types
        frame = pd.read_csv(
            path,
            sep=delimiter,
            header=None,
            skiprows=body[0].number - 1,
            dtype=texts,
            na_values=["", "NA", "NaN", "nan", *filter(is_word, layout.missing)],
            keep_default_na=False,
            decimal=decimal or ".",
            skip_blank_lines=False,
            skipinitialspace=delimiter == " ",
            encoding=layout.encoding,
            **EXACT_FLOATS,
        )
        frame.columns, frame.index = header.cells, frame.index + body[0].number
        # A stray quotation mark joins lines, and a sequence may be called NA.
        worded = [frame.iloc[:, index] for index in texts]
        keys = {"sequence", *map(str.lower, layout.sequence + layout.long[:1])}
        is_sound = not any(c.str.contains("\n", na=c.name.lower() in keys).any() for c in worded)
        if is_sound and sum(dtype.kind not in "if" for dtype in frame.dtypes) == len(texts):
            return frame, mark
    return None, ""


def _marks_of(column: Iterable[str]) -> str:
    """The decimal marks that fit these numbers. None does if 007 or 1.10 may be a label."""
    cells = {cell for cell in map(str.strip, column) if cell.lower() not in MISSING}
    text = "\n".join([*cells, ""])
    is_varied = len(cells) >= MANY or re.fullmatch(r"(?:-?\d+\n)+", text)
    if not is_varied or re.search(r"(?m)^(0\d|\d{16})|[^\d\neE+.,-]|[.,].*[.,]", text):
        return ""
    return "".join(mark for mark in ".," if re.fullmatch(f"(?:(?:{FORMS[mark]})\n)*+", text))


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
        return {line.cells[i] for i in valued if i < len(line.cells) and is_word(line.cells[i])}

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
