"""Numbers written as text, with a decimal point or a decimal comma."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twoslice.compute import Bools, Floats
from twoslice.data.cells import TEXT, as_text
from twoslice.data.spelling import COMMA_NUMBER, MISSING, POINT_NUMBER, THOUSANDS
from twoslice.data.table import Table

TRUTH = {"true": 1.0, "false": 0.0}
BLOCK_CELLS = 1_000_000  # Ctrl-C waits for each of Arrow's calls to return
UNGROUP = "save the numbers without thousands separators"


def parse_numbers(table: Table, columns: list[str], advice: str) -> Floats:
    """Shape (rows, columns). The columns come from one file, so must share a decimal mark."""
    values = np.empty((len(columns), len(table.frame)))
    width = 1 + BLOCK_CELLS // len(table.frame)
    blocks = [_Block(table, columns[i : i + width]) for i in range(0, len(columns), width)]
    for index, block in enumerate(blocks):
        values[index * width :][:width] = block.parse(advice)
    if any(block.commas.any() for block in blocks):
        _check_decimal_commas(blocks, table.delimiter)
    elif table.delimiter in (";", "\t"):
        _check_decimal_points(table, columns, values)
    return values.T


class _Block:
    """Several columns joined end to end, so that Arrow parses them in one call."""

    def __init__(self, table: Table, columns: list[str]) -> None:
        self.table, self.columns = table, columns
        self.cells = pd.concat([table.frame[name].astype(TEXT) for name in columns])
        self.commas = self.grouped = self.missing = np.zeros(len(self.cells), dtype=bool)

    def parse(self, advice: str) -> Floats:
        """Shape (columns, rows). A comma is taken as decimal."""
        with suppress(pa.ArrowInvalid):
            return _cast(self.cells).reshape(len(self.columns), -1)
        self.cells = cells = as_text(self.cells).str.replace("−", "-")
        lower = cells.str.lower()
        self.missing, truth = lower.isin(MISSING).to_numpy(), lower.isin(TRUTH).to_numpy()
        self.commas, self.grouped = _matching(cells, COMMA_NUMBER), _matching(cells, THOUSANDS)
        words = ~(self.missing | truth | self.commas | _matching(cells, POINT_NUMBER))
        self.refuse(words & self.grouped, f"has its digits in groups; {UNGROUP}")
        self.refuse(words, f"is not a number; {advice}")
        values = _cast(cells.mask(self.missing | truth).str.replace(",", ".").str.removeprefix("+"))
        return np.where(truth, lower == "true", values).reshape(len(self.columns), -1)

    def points(self) -> Bools:
        return self.cells.str.contains(".", regex=False).to_numpy(bool) & ~self.missing

    def refuse(self, wrong: Bools, cause: str) -> None:
        if wrong.any():
            column, row = divmod(first := int(wrong.argmax()), len(self.table.frame))
            raise self.table.fault(self.columns[column], row, f"{self.cells.iloc[first]!r} {cause}")


def _check_decimal_commas(blocks: list[_Block], delimiter: str | None) -> None:
    certain = delimiter == ";" or any((block.commas & ~block.grouped).any() for block in blocks)
    if certain and not any(block.points().any() for block in blocks):
        return
    for block in blocks:
        doubtful = block.commas & block.grouped
        block.refuse(doubtful, f"may have a decimal or a thousands comma; {UNGROUP}")
    for block in blocks:
        mixed = "has a point, though other numbers have a decimal comma; use one mark"
        block.refuse(block.points(), mixed)


def _check_decimal_points(table: Table, columns: list[str], values: Floats) -> None:
    """Refuse 1.005 beside 995, in the files of countries where a point marks thousands."""
    sizes = np.nan_to_num(abs(values), posinf=0)
    whole = sizes == np.rint(sizes)
    possible = (((sizes >= 1) & (sizes < 1000)) | (sizes == 0)).all(axis=1)
    decimals_elsewhere = not whole[~possible].all()
    for index in np.flatnonzero(possible & whole.any(axis=1)).tolist():
        cells = as_text(table.frame[columns[index]])
        points = _matching(cells, r".*[0-9]\..*")
        if points.any() and _matching(cells[points], THOUSANDS).all():
            # Where other columns show decimal points, a small whole number is no evidence.
            least = 100 if decimals_elsewhere else 1
            if (sizes[index, ~points] >= least).any():
                cause = f"may have a decimal or a thousands point; {UNGROUP}"
                row = int(points.argmax())
                raise table.fault(columns[index], row, f"{cells.iloc[row]!r} {cause}")


def _matching(cells: pd.Series, pattern: str) -> Bools:
    return cells.str.fullmatch(f"(?:{pattern})").to_numpy(bool)


def _cast(cells: pd.Series) -> Floats:
    return np.asarray(pc.cast(pa.array(cells), pa.float64()))
