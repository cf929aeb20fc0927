"""How cells are spelt in text files. The patterns, but for QUANTITY, suit both Python and Arrow."""

import re
from unicodedata import normalize

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "?", ".")

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
POINT_NUMBER = rf"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
COMMA_NUMBER = rf"[+-]?[0-9]*,[0-9]+{_EXPONENT}"
THOUSANDS = r"[+-]?[1-9][0-9]{0,2}(?:[,. '\xa0][0-9]{3})+(?:[.,][0-9]+)?"
NOT_FINITE = r"[+-]?(?:inf|infinity|nan(?:\(\w*\))?)"

# A number with a unit, a currency or its digits in groups. Not 1st, nor a band: 18-25, 65+, <5.
_AMOUNT = rf"(?:{THOUSANDS}|{POINT_NUMBER}|{COMMA_NUMBER}|[0-9]+(?:[,\u202f\u2019][0-9]{{2,3}})+)"
_UNIT = r"(?:[%‰°$€£¥'\"/]|(?!(?:st|nd|rd|th)\b)[^\W\d_])\D*[23]?|days?,? .+"
QUANTITY = rf"\(?[+−-]?(?:[$€£¥]|USD|EUR|GBP|CHF)?\s*{_AMOUNT}\s*(?:{_UNIT})?\)?"

# A spreadsheet would run such a cell as a formula. An apostrophe in front keeps it text.
FORMULA = r"'*[=+@-]."


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(f"{POINT_NUMBER}|{COMMA_NUMBER}", cell.replace("−", "-")))


def number_in(cell: str) -> float:
    return float(cell.replace("−", "-").replace(",", "."))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


def composed(cell: str) -> str:
    """Unicode NFC, as an accented letter can be one code point or two, and looks the same."""
    return normalize("NFC", cell)


def look_of(label: str) -> str:
    """What is left without letter case, a final point and the ways of saving a character."""
    return normalize("NFKC", label).casefold().strip(" .")


def escaped(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA, cell) and not is_number(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if re.match(f"'{FORMULA}", cell) else cell
