"""A column's cells as text, whatever their type."""

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_integer_dtype, is_numeric_dtype

from twoslice.compute import Bools, Ints
from twoslice.data.dates import is_date
from twoslice.data.spelling import MISSING, is_word

# This is "str" in pandas 3. In pandas 2, "str" would spell a missing value as "None".
TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


def as_text(column: pd.Series) -> pd.Series:
    return column.astype(TEXT).fillna("").str.strip()


def distinct_cells(column: pd.Series) -> tuple[Ints, list[str]]:
    """Each row's position among the column's cells as text. Spaces may leave two of them equal."""
    # Among objects, True would be taken for 1, and a list cannot be hashed.
    cells = column.astype(TEXT).array if column.dtype == object else column.array
    codes, found = cells.factorize()
    found = found.categories.array[found.codes] if isinstance(found, pd.Categorical) else found
    texts = found if isinstance(found.dtype, pd.StringDtype) else pd.Series(found).astype(TEXT)
    return codes, [*(text.strip() for text in texts.tolist()), ""]  # a missing cell's code is -1


def is_missing(column: pd.Series) -> Bools:
    if is_numeric_dtype(column):
        return column.isna().to_numpy()
    return as_text(column).str.lower().isin(MISSING).to_numpy()


def is_numeric(dtype: object) -> bool:
    return is_float_dtype(dtype) or is_integer_dtype(dtype) or is_bool_dtype(dtype)


def is_name(cell: object) -> bool:
    """Whether it is text that is neither a number nor a date."""
    return isinstance(cell, str) and is_word(cell) and not is_date(cell)


def comes_in_blocks(column: pd.Series) -> bool:
    """Whether most cells repeat the one above, as the labels of sequences do."""
    codes, _ = pd.factorize(column)
    return 2 * (int(np.count_nonzero(np.diff(codes))) + 1) <= len(codes)
