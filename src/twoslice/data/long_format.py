"""Tables with a row for each time and variable, which must be pivoted before they are read."""

from collections.abc import Collection

from twoslice.data.cells import as_text, is_name
from twoslice.data.keys import Keys
from twoslice.data.table import Table
from twoslice.errors import InputError, listing, option

MOST_COLUMNS = 6  # the name and the value, and perhaps a unit, a flag or a site
VALUE_NAMES = {"value", "values", "val", "_value", "reading", "measurement"}


def check_wide(table: Table, keys: Keys, variables: Collection[str], kept: Collection[str]) -> None:
    """Refuse a table in long format. `variables` are a model's; `kept` columns may hold words."""
    frame, own = table.frame, keys.sequence + keys.time
    if frame.shape[1] > MOST_COLUMNS + len(own) or any(name in frame for name in variables):
        return
    columns = [name for name in frame if name not in own and name not in kept]
    worded = [name for name in columns if is_name(frame[name].iloc[0])]
    others = [name for name in columns if name not in worded]
    values = [name for name in others if name.lower() in VALUE_NAMES]
    if not worded or not (values or (keys.time and len(others) == 1)):
        return
    if keys.time and not frame.duplicated(own).any():
        return
    name = max(worded, key=lambda name: as_text(frame[name]).nunique())
    labels = as_text(frame[name]).unique()
    if 1 < len(labels) <= len(frame) / 2 and all(map(is_name, labels)):
        value = (values or others)[0]
        raise InputError(
            f"the table seems to be in long format, with the variables {listing(labels, 3)} named "
            f"in column {name!r}; give each variable its own column, as pandas' "
            f"pivot(columns={name!r}, values={value!r}) does, or if they are separate runs of "
            f"one variable, use {option('sequence', name)}"
        )
