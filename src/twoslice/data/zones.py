"""Time zones: the one that a file's offsets imply, and the name that a model keeps."""

from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoslice.compute import Floats
from twoslice.model.baseline import EPOCH

# Many zones share their rules, and these are the best known of theirs.
USUAL = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Australia/Sydney"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)


def at_changes(cells: pd.Series, dates: pd.Series) -> pd.Series:
    """The cells at both ends of each stretch with one offset. Whole days need no zone: none."""
    dates = dates.reset_index(drop=True).dropna().drop_duplicates().sort_values()
    if 2 * (dates.diff() < timedelta(hours=22)).sum() < max(len(dates) - 1, 1):
        return cells[:0]
    cells = cells.iloc[dates.index]
    codes, tails = pd.factorize(cells.str[-len("+01:00") :])
    offsets = pd.Series(pd.factorize(tails.str.extract(r"(Z|[+-][\d:]+)$")[0])[0][codes])
    return cells[((offsets.diff() != 0) | (offsets.diff(-1) != 0)).to_numpy()]


def zone_of(dates: list[datetime]) -> ZoneInfo | None:
    """A zone whose clocks change as these dates' offsets do, if those change at all."""
    dates = [date for date in dates if datetime.min.year < date.year < datetime.max.year]
    if len({date.utcoffset() for date in dates}) < 2:
        return None
    places = sorted(name for name in available_timezones() if "/" in name)
    for zone in map(ZoneInfo, [*USUAL, *places]):
        if all(date.astimezone(zone).utcoffset() == date.utcoffset() for date in dates):
            return zone
    return None


def shared_zone(tables: list[tuple[tzinfo, Floats]]) -> tzinfo:
    """From each table's zone and Unix times. The clocks may change within one, or between two."""
    zones = [zone for zone, _ in tables]
    if named := next(filter(has_rules, zones), None):
        return named
    # A table of whole days keeps only the offset of its last row.
    ends = [
        (EPOCH + timedelta(seconds=int(times.max()))).astimezone(zone) for zone, times in tables
    ]
    found = zone_of(ends)
    # A table in UTC beside a local one would fit some rare zone by chance.
    return found if found and (found.key in USUAL or all(map(zone_name, zones))) else zones[0]


def zone_name(zone: tzinfo | None) -> str:
    """Such as Europe/Berlin or UTC+05:30; "" for none, for UTC, and for one that has no name."""
    if has_rules(zone):
        return getattr(zone, "key", None) or getattr(zone, "zone", None) or ""  # as pytz has it
    offset = zone.utcoffset(None) if zone else None
    return str(timezone(offset)) if offset and not offset.seconds % 60 else ""


def has_rules(zone: tzinfo | str | None) -> bool:
    """Whether its clocks may change, as those of a fixed offset do not."""
    return bool(zone) and pd.Timestamp(0, tz=zone).tz.utcoffset(None) is None


def offsets_differ(seconds: Floats, *zones: tzinfo | str) -> NDArray[np.bool_]:
    """Between two zones, at each Unix time."""
    dates = pd.DatetimeIndex(seconds.astype(np.int64).astype("M8[s]"), tz="UTC")
    first, second = (dates.tz_convert(zone).tz_localize(None) for zone in zones)
    return first != second


def offset_at(seconds: float, zone: tzinfo | str) -> str:
    """Such as +01:00, at a Unix time."""
    return pd.Timestamp(int(seconds), unit="s", tz=zone).isoformat()[-len("+01:00") :]
