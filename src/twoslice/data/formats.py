"""Each kind of source as a plain DataFrame: files, arrays, and DataFrames with a row index."""

import gzip
import warnings
import zlib
from io import TextIOWrapper
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_integer_dtype
from pandas.tseries.offsets import BusinessDay, BusinessHour

from twoslice.compute import Floats
from twoslice.data.text import HEAD_LINES, Line, filled_lines, find_header, read_text, tabulate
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
        "".encode(name := "utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{option('encoding', encoding)} is not a known encoding, such as cp1252 or utf-16"
        ) from error
    try:
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as raw:
            name = "utf-8" if raw.peek(3).startswith(b"\xef\xbb\xbf") else name  # byte-order mark
            with TextIOWrapper(raw, name) as file:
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
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other features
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


def from_array(data: object) -> pd.DataFrame:
    expected = (
        "must be a DataFrame, a path, numbers of shape (steps, variables) or "
        "(sequences, steps, variables), or a list of these"
    )
    try:
        values: Floats = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(expected) from error
    if values.ndim not in (2, 3):
        raise InputError(f"{expected}, not of shape {values.shape}")
    names = [f"x{index}" for index in range(values.shape[-1])]
    if values.ndim == 2:
        if 1 < (steps := len(values)) < min(len(names) / 5, 30):
            warn(f"data: read as {steps} steps of {len(names)} variables; if wrong, transpose it")
        return pd.DataFrame(values, columns=names, copy=False)
    sequences, steps, variables = values.shape
    index = pd.MultiIndex.from_product([range(sequences), range(steps)], names=["sequence", "time"])
    return pd.DataFrame(values.reshape(len(index), variables), index, names, copy=False)


def business_calendar(index: pd.Index) -> pd.DatetimeIndex | None:
    """The index's business days or hours, which are one step apart even across a weekend."""
    for level in index.levels if isinstance(index, pd.MultiIndex) else [index]:
        if isinstance(level, pd.DatetimeIndex) and isinstance(
            level.freq, BusinessDay | BusinessHour
        ):
            return level.sort_values()
    return None


def index_to_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The frame with its index levels as the first columns, and the number of those columns."""
    index = frame.index
    numbers_rows = index.name is None and is_integer_dtype(index) and index.is_monotonic_increasing
    if numbers_rows and index.is_unique:  # one with holes tells where rows were dropped
        numbers_rows = isinstance(index, pd.RangeIndex) or len(np.unique(np.diff(index))) < 2
    levels = [
        pd.Series(index.get_level_values(level), name="" if name is None else name)
        for level, name in enumerate([] if numbers_rows else index.names)
        if name is None or name not in frame.columns
    ]
    frame = frame.reset_index(drop=True)
    if levels:
        frame = pd.concat([*levels, frame], axis=1)
    return frame.set_axis([str(name).strip() for name in frame.columns], axis=1), len(levels)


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
