"""A column's cells as text, and how they are spelt. The patterns suit both Python and Arrow."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Set
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_integer_dtype, is_numeric_dtype

from twoslice.compute import Bools
from twoslice.data.dates import is_date, is_time_of_day
from twoslice.errors import listing, warn

# This is "str" in pandas 3. In pandas 2, "str" would spell a missing value as "None".
TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
MISSING = {
    *("", "na", "n/a", "<na>", "nan", "nat", "null", "none", "-", "?", "."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"),
}
NO_LABEL = MISSING - {"none", "-"}  # "no fault" is often a class
TRUTH = {"true": 1.0, "false": 0.0}
NUMBER = r"[+−-]?(?:[0-9]+\.?[0-9]*|[0-9]*[.,][0-9]+)(?:[eE][+−-]?[0-9]+)?"
# Numbers with each decimal mark. The other mark, a space or an apostrophe groups digits.
FORMS = {
    mark: rf"[+−-]?(?:(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][+−-]?[0-9]+)?"
    f"|[1-9][0-9]{{0,2}}(?:[{other} '\xa0\u202f\u2019][0-9]{{3}})+(?:[{mark}][0-9]+)?"
    "|(?i:inf|infinity|nan))|(?i:true|false)"
    for mark, other in (".,", ",.")
}
ACCOUNTING = r"\([0-9][0-9.,' ]*\)|[0-9][0-9.,' ]*[−-]"  # negatives as (0.1) or 0.1-
FORMULA = r"'*[=+@-]."  # a spreadsheet would run it, unless an apostrophe stands in front


def as_text(column: pd.Series) -> pd.Series:
    """A whole number has no point, though a parser or an empty cell made it a float."""
    column = column.convert_dtypes() if is_float_dtype(column) else column
    return column.astype(TEXT).fillna("").str.strip()


def is_missing(column: pd.Series) -> Bools:
    if is_numeric_dtype(column):
        return column.isna().to_numpy()
    return as_text(column).str.lower().isin(MISSING).to_numpy()


def is_numeric(dtype: object) -> bool:
    return is_float_dtype(dtype) or is_integer_dtype(dtype) or is_bool_dtype(dtype)


def comes_in_blocks(column: pd.Series) -> bool:
    """Whether most cells repeat the one above, as the labels of sequences do."""
    codes, _ = pd.factorize(column)
    return 2 * (int(np.count_nonzero(np.diff(codes))) + 1) <= len(codes)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell))


def decimal_mark(cells: Iterable[str]) -> str:
    """The one that most of these numbers need, or "" if all can be read with either."""
    marked = {cell.strip() for cell in cells if "." in cell or "," in cell}
    points, commas = (sum(map(bool, map(re.compile(FORMS[m]).fullmatch, marked))) for m in ".,")
    return "" if points == commas else "." if points > commas else ","


def is_value(cell: str) -> bool:
    """Whether it is a number, a truth value or a time."""
    is_amount = any(re.fullmatch(form, cell) for form in FORMS.values())
    return (is_amount and cell.lower() != "nan") or is_date(cell) or is_time_of_day(cell)


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell)


def meaning(label: str) -> str | float:
    """What labels are compared by, since saving a table turns 1 into 1.0, and true into TRUE."""
    if is_number(label):
        return float(label.replace("−", "-").replace(",", "."))
    return TRUTH.get(label.lower(), normalize("NFKC", label).casefold().strip(" ."))


def usual_spellings(labels: pd.Series) -> dict[Any, str]:
    """Of `on`, `On` and `ON`, the commonest replaces the others. `mW` and `a` replace nothing."""
    counts, usual, replaced = labels.value_counts().items(), dict[object, str](), {}
    for label, _ in sorted(counts, key=lambda each: (-each[1], str(each[0]))):
        if isinstance(label, str) and len({*filter(str.isalpha, label.lower())}) > 1:
            plain_cases = label.lower(), label.upper(), label.capitalize(), label.title()
            if label in plain_cases and usual.setdefault(meaning(label), label) != label:
                replaced[label] = usual[meaning(label)]
    return replaced


def warn_of_spellings(usual: dict[Any, str]) -> None:
    if usual:
        warn(f"{listing(usual)} is taken as another spelling of {listing(usual.values())}")


def matching_names(names: Set[str], wanted: Collection[str]) -> dict[str, str]:
    """The names that are an absent one in another letter case, where only one can be meant."""
    absent, spare = [name for name in wanted if name not in names], names - {*wanted}
    counts = Counter(name.casefold() for name in (*spare, *absent))
    meant = {name.casefold(): name for name in absent if counts[name.casefold()] == 2}
    return {name: meant[name.casefold()] for name in spare if name.casefold() in meant}


def in_natural_order(text: str) -> str:
    """A key by which 9 comes before 10."""
    return re.sub(r"(?<!\d\.)(?<!\d)\d+", lambda digits: digits[0].zfill(20), text)


def escaped(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA, cell) and not is_number(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if re.match(f"'{FORMULA}", cell) else cell


def unused_names(wanted: list[str], taken: Collection[str]) -> list[str]:
    """All with as many underscores appended as it takes to avoid the user's names."""
    while any(name in taken for name in wanted):
        wanted = [f"{name}_" for name in wanted]
    return wanted
