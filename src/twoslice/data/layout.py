"""The options that every command has for reading a table."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from twoslice.errors import InputError, check_distinct, listed, option

Names: TypeAlias = str | Iterable[str] | None
Codes: TypeAlias = str | float | Iterable[str | float] | None


class Layout(NamedTuple):
    sequence: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    time_format: str | None = None
    long: tuple[str, ...] = ()  # the column of variables' names, and that of their values
    missing: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    even: bool = False
    encoding: str | None = None
    labels: tuple[str, ...] = ()  # columns that stay text, as 007 and 1.10 may be labels


PLAIN = Layout()


def make_layout(*in_order: Any, **by_name: Any) -> Layout:
    """From the options as users give them: a value or a list for each tuple, in the same order."""
    given = Layout(*in_order, **by_name)._asdict()
    for key, default in Layout._field_defaults.items():
        given[key] = tuple(map(str, listed(given[key]))) if default == () else given[key]
    if (layout := Layout(**given)).even not in (True, False):
        raise InputError(f"even must be True or False, not {layout.even!r}")
    if len(layout.long) not in (0, 2):
        raise InputError(f"{option('long')} takes the column of names and that of values")
    check_distinct("the options name the column", layout.sequence + layout.time + layout.long)
    return layout
