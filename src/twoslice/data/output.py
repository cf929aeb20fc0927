"""Writing result tables."""

from pathlib import Path

import pandas as pd
from pandas.api.types import is_bool_dtype, is_string_dtype

from twoslice.data.formats import ARCHIVES, BINARY, OTHER_SPREADSHEETS, PARQUET, WORKBOOKS
from twoslice.data.spelling import escaped
from twoslice.errors import InputError

# A CSV with one of these endings would look like a damaged file. Any other name gets a CSV.
OTHER_FORMATS = {
    *(*WORKBOOKS, *OTHER_SPREADSHEETS, *BINARY, *ARCHIVES),
    *(".json", ".jsonl", ".xml", ".html", ".orc", ".yaml", ".yml", ".png", ".pdf", ".lz4"),
}


def check_format(path: Path) -> None:
    ending, compression = _endings(path)
    if ending in OTHER_FORMATS or (compression and ending in PARQUET):
        raise InputError(
            f"{path}: tables are not written in that format; "
            "end the name in .csv, .tsv, .csv.gz or .parquet"
        )


def write_table(table: pd.DataFrame, path: Path) -> None:
    """The name's ending picks Parquet, TSV or CSV, and any compression."""
    ending, compression = _endings(path)
    if ending in PARQUET:
        table.to_parquet(path, index=False)
        return
    delimiter = "\t" if ending == ".tsv" else ","
    text = pd.DataFrame({escaped(key): _for_csv(cells) for key, cells in table.items()})
    text.to_csv(path, sep=delimiter, index=False, lineterminator="\n", compression=compression)


def _endings(path: Path) -> tuple[str, str | None]:
    compression = "gzip" if path.suffix.lower() == ".gz" else None
    return Path(path.stem if compression else path).suffix.lower(), compression


def _for_csv(column: pd.Series) -> pd.Series:
    if is_bool_dtype(column):
        return column.map({True: "true", False: "false"})
    if is_string_dtype(column):
        return column.map({cell: escaped(cell) for cell in column.dropna().unique()})
    return column
