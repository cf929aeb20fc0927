"""The kinds of file that hold a table, each opened by its library."""

import gzip
import warnings
import zlib
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa

from twoslice.data.layout import Line, filled_lines, find_header
from twoslice.data.text import HEAD_LINES, read_text, tabulate
from twoslice.errors import InputError, listing, option, warn

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
ARCHIVES = (".zip", ".bz2", ".xz", ".zst", ".7z", ".rar", ".tar", ".tgz")
BINARY = {
    suffix: kind
    for kind, suffixes in {
        "NumPy": ".npy .npz",
        "R data": ".rdata .rda .rds",
        "MATLAB": ".mat",
        "Feather": ".feather .arrow",
        "HDF5": ".h5 .hdf5",
        "NetCDF": ".nc",
        "pickle": ".pkl .pickle",
        "Stata": ".dta",
        "SPSS": ".sav",
        "SAS": ".sas7bdat .xpt",
        "SQLite": ".sqlite .db",
    }.items()
    for suffix in suffixes.split()
}


def read_delimited(path: Path, encoding: str | None) -> tuple[pd.DataFrame, str]:
    """The cells as text, indexed by line, and what separates them."""
    suffix = path.suffix.lower()
    if suffix in OTHER_SPREADSHEETS:
        raise InputError(f"{suffix} spreadsheets are not read; save the sheet as .xlsx or CSV")
    if suffix in ARCHIVES or path.stem.lower().endswith(".tar"):
        raise InputError("of compressed files, only a single table as .gz is read; unpack this one")
    try:
        with _open_text(path, encoding) as file:
            return read_text(file)
    except UnicodeError as error:
        raise InputError(_why_not_text(suffix, encoding)) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("not a gzip file, or a damaged one") from error


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        # Arrow would take what precedes a colon in a relative path for the scheme of a URI.
        return pd.read_parquet(path.absolute())
    except pa.ArrowException as error:
        raise InputError("not a Parquet file, or a damaged one") from error


def read_workbook(path: Path) -> pd.DataFrame:
    """The first sheet that has cells, as text, indexed by row."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and other features
        try:
            sheets = pd.read_excel(
                file, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # damage shows as any error of ZIP, XML or openpyxl
            raise InputError("not an Excel workbook, or a damaged or encrypted one") from error
    filled = [name for name, sheet in sheets.items() if not sheet.empty]
    if not filled:
        raise InputError("the file is empty")
    if others := filled[1:]:
        warn(f"{path}: only the first sheet, {filled[0]!r}, is read, and not {listing(others)}")
    rows = enumerate(sheets[filled[0]].to_numpy(), start=1)
    lines = filled_lines(Line(number, list(map(str, cells))) for number, cells in rows)
    return tabulate(lines, find_header(lines[: 5 * HEAD_LINES]))


def _open_text(path: Path, encoding: str | None) -> TextIO:
    try:
        "".encode(name := "utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{option('encoding', encoding)} is not a known encoding, such as cp1252 or utf-16"
        ) from error
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=name)
    return path.open(encoding=name)


def _why_not_text(suffix: str, encoding: str | None) -> str:
    if suffix in BINARY:
        return (
            f"{BINARY[suffix]} files are not read; save the table as CSV or Parquet, "
            "or load it in Python and pass the DataFrame or array"
        )
    return (
        f"not {encoding or 'UTF-8'} text; if it is text, name its encoding, as in "
        f"{option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}; "
        "of binary files, only .parquet and .xlsx are read"
    )
