"""Each format as a plain DataFrame, and back."""

import gzip
import re
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_bool_dtype, is_string_dtype

from twoslice.compute import Floats
from twoslice.data.cells import escaped, in_natural_order
from twoslice.data.text import HEAD_LINES, Line, TextOptions, find_header, read_text, tabulate
from twoslice.errors import InputError, check_distinct, listing, option, warn

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
OTHER_FORMATS = (
    *(".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".lz4", ".7z", ".rar"),
    *(".tar", ".tgz", ".npy", ".npz", ".rdata", ".rda", ".rds", ".mat", ".feather", ".arrow"),
    *(".h5", ".hdf5", ".nc", ".pkl", ".pickle", ".dta", ".sav", ".sas7bdat", ".xpt", ".sqlite"),
    *(".json", ".jsonl", ".xml", ".html", ".orc", ".yaml", ".yml", ".png", ".pdf"),
)


def _ending(path: Path) -> tuple[str, str | None]:
    """That of the format, and any compression."""
    compression = "gzip" if path.suffix.lower() == ".gz" else None
    return Path(path.stem if compression else path).suffix.lower(), compression


def read_delimited(path: Path, options: TextOptions) -> tuple[pd.DataFrame, str, int, str]:
    (ending, compression), encoding = _ending(path), options.encoding
    if ending in OTHER_FORMATS:
        raise InputError(
            f"{ending} files are not read; unpack the table or save it as CSV, .xlsx or Parquet, "
            "or load it in Python and pass the DataFrame or array"
        )
    opener: Any = gzip.open if compression else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8") as file:
            return read_text(file, path, options)
    except LookupError as error:
        raise InputError(f"{option('encoding', encoding)} is not a known encoding") from error
    except UnicodeError as error:
        raise InputError(
            f"not {encoding or 'UTF-8'} text; if it is text, name its encoding, as in "
            f"{option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}"
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("not a gzip file, or a damaged one") from error


def read_parquet(path: Path) -> pd.DataFrame:
    """A file, or a folder of parts in the order of their numbers."""
    from pyarrow import dataset, parquet

    # Arrow would take what precedes a colon in a relative path for the scheme of a URI.
    folder = str(path.absolute())
    path.stat()
    try:
        files = sorted(dataset.dataset(folder, schema=pa.schema([])).files, key=in_natural_order)
        kinds = {(Path(file).parent, re.sub(r"\d+", "", Path(file).name)) for file in files}
        if len(kinds) > len(dict(kinds)):
            raise InputError("the parts are not numbered, so they have no order; join them first")
        check_distinct("the file has the column", parquet.read_schema(files[0]).names)
        parts = dataset.dataset(files, partitioning="hive", partition_base_dir=folder)
        return parts.to_table().to_pandas()
    except (pa.ArrowException, IndexError) as error:
        raise InputError("not a Parquet file or a folder of them, or a damaged one") from error


def read_workbook(path: Path) -> tuple[pd.DataFrame, str, int]:
    """The first visible sheet that has cells, as `read_text` gives a file."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other features
        try:
            book = pd.ExcelFile(file, engine="openpyxl")
            shown = [each.title for each in book.book.worksheets if each.sheet_state == "visible"]
            sheets = pd.read_excel(book, shown, header=None, dtype=object, na_filter=False)
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # damage shows as any error of ZIP, XML or openpyxl
            raise InputError("not an Excel workbook, or a damaged or encrypted one") from error
    first, *others = [name for name, sheet in sheets.items() if not sheet.empty] or shown[:1]
    if others:
        warn(f"{path}: only the first sheet, {first!r}, is read, and not {listing(others)}")
    rows = enumerate(sheets[first].to_numpy(), start=1)
    lines = [Line(number, list(map(str, cells))) for number, cells in rows if any(cells != "")]
    header = find_header(lines[: 5 * HEAD_LINES])
    return tabulate(lines, header), "", header.number


def is_frame(data: object) -> bool:
    """Of pandas, polars, Arrow or any library that can pass its columns to Arrow."""
    offers_columns = hasattr(type(data), "__arrow_c_stream__") and hasattr(data, "columns")
    return offers_columns or isinstance(data, pd.DataFrame)


def to_frame(data: object) -> pd.DataFrame:
    if is_frame(data):
        return data if isinstance(data, pd.DataFrame) else pa.table(data).to_pandas()
    expected = (
        "must be a table of pandas, polars or Arrow, a path, numbers of shape (steps, variables) "
        "or (sequences, steps, variables), or a list of these"
    )
    try:
        values: Floats = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}, not a {type(data).__name__} like this") from error
    if values.ndim not in (2, 3):
        raise InputError(f"{expected}, not of shape {values.shape}")
    names = [f"x{index}" for index in range(values.shape[-1])]
    if values.ndim == 2:
        if 1 < (steps := len(values)) < min(len(names) / 5, 30):
            warn(f"data: read as {steps} steps of {len(names)} variables; if wrong, transpose it")
        return pd.DataFrame(values, columns=names, copy=False)
    index = pd.MultiIndex.from_product(map(range, values.shape[:2]), names=["sequence", "time"])
    return pd.DataFrame(values.reshape(len(index), len(names)), index, names, copy=False)


def check_format(path: Path) -> None:
    """A CSV under another format's name would look like a damaged file."""
    ending, compression = _ending(path)
    if ending in (*OTHER_FORMATS, *WORKBOOKS) or (compression and ending in PARQUET):
        raise InputError(
            f"{path}: tables are not written in that format; "
            "end the name in .csv, .tsv, .csv.gz or .parquet"
        )


def write_table(table: pd.DataFrame, path: Path) -> None:
    """The name's ending picks Parquet, TSV or CSV, and any compression."""
    ending, compression = _ending(path)
    if ending in PARQUET:
        table.to_parquet(path, index=False)
        return
    delimiter = "\t" if ending == ".tsv" else ","
    text = pd.DataFrame({escaped(key): _for_csv(cells) for key, cells in table.items()})
    text.to_csv(path, sep=delimiter, index=False, lineterminator="\n", compression=compression)


def _for_csv(column: pd.Series) -> pd.Series:
    if is_bool_dtype(column):
        return column.map({True: "true", False: "false"})
    if is_string_dtype(column):
        return column.map({cell: escaped(cell) for cell in column.dropna().unique()})
    return column
