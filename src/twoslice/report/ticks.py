"""The ticks of an axis that counts steps. Each is at a row, and tells that row's time."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from twoslice.data import dates as written
from twoslice.data.clock import unix_unit
from twoslice.errors import InputError
from twoslice.report.style import text_size

MOST_TICKS = 8
AXIS_WIDTH, SPACE = 560, 4  # points: the axis beside the longest names, and between its labels
DAY, ROUND = "{0.day} {0:%b} {0.year}", (500, 200, 100, 50, 20, 10, 5, 2, 1)
# By numpy's unit: its round multiples, a label, and what stands below it wherever that changes.
CALENDAR = {
    "Y": (ROUND, "{0.year}", ""),
    "M": ((6, 3, 2, 1), "{0:%b}", "{0.year}"),
    "D": ((14, 7, 2, 1), "{0.day} {0:%b}", "{0.year}"),
    "m": ((720, 360, 180, 120, 60, 30, 15, 10, 5, 2, 1), "{0:%H:%M}", DAY),
    "s": ((30, 15, 10, 5, 2, 1), "{0:%H:%M:%S}", DAY),
    "ms": (ROUND, "{0:%H:%M:%S.%f}", DAY),
}
SHIFTS = {"Y": 1970, "D": 3}  # so that decades start with a 0, and weeks on a Monday
OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$"  # from UTC, after a time of day


def mark_times(panel: Axes, times: pd.Series, pattern: str = written.ISO) -> None:
    """`times` are by step, as the table has them. `pattern` is their format, if that is known."""
    zone = getattr(times.dtype, "tz", None)
    texts = (times.dt.tz_localize(None) if zone else times).astype("str").str.strip()
    dates, numbers = _local_dates(texts, pattern), pd.to_numeric(texts, errors="coerce")
    if dates is None and (unit := unix_unit(numbers)):
        dates = pd.to_datetime(numbers, unit=unit, utc=True)
    ticks = {}
    if dates is not None:
        ticks, zone = _on_calendar(dates, texts.iloc[0], pattern), zone or dates.dt.tz
    ticks = ticks or _on_round_numbers(texts, numbers)
    kept, scale, free, told = {}, AXIS_WIDTH / (np.ptp(times.index) + 1), -np.inf, ""
    for step, (label, below) in ticks.items():  # around a gap, two can be a row apart
        label += f"\n{below}" if below != told else ""
        if step * scale - (half := text_size(label, 9)[0] / 2) >= free:
            kept[step], free, told = label, step * scale + half + SPACE, below
    panel.set_xticks([*kept], [*kept.values()])
    panel.set_xlabel(f"Time ({zone})" if zone else "Time")


def _local_dates(texts: pd.Series, pattern: str) -> pd.Series | None:
    """As the table's own clock shows them. None if these are no dates, or leave a doubt."""
    texts, first = texts.str.replace(OFFSET, r"\1", regex=True), texts.iloc[0]
    given = None if pattern == written.ISO else re.sub(" ?%z$", "", pattern)
    is_known = written.is_date(first) or written.is_time_of_day(first)
    if given or is_known or re.fullmatch(written.COMPACT, first):
        with suppress(InputError):
            dates = written.parse_dates(texts, given)[0]
            return None if dates.hasnans else dates
    return None


def _on_calendar(dates: pd.Series, example: str, pattern: str) -> dict[int, tuple[str, str]]:
    """The first row of each year, month, hour or such: the longest unit that gives most ticks."""
    values = dates.dt.tz_localize(None).to_numpy("M8[us]")
    values = np.append(values[0] - np.timedelta64(1, "us"), values)  # which may start a unit
    ticks: dict[int, tuple[str, str]] = {}
    for unit, (multiples, label, below) in CALENDAR.items():
        if unit == "M" and re.fullmatch(written.QUARTER, example):
            label = "Q{0.quarter}"
        below = "" if written.is_time_of_day(example) or written.has_no_day(pattern) else below
        counts = values.astype(f"M8[{unit}]").astype(np.int64) + SHIFTS.get(unit, 0)
        for multiple in multiples:
            if len(rows := np.flatnonzero(np.diff(counts // multiple))) > MOST_TICKS:
                return ticks
            if len(rows) > len(ticks):
                starts = dates.iloc[rows].items()
                ticks = {step: (label.format(date), below.format(date)) for step, date in starts}
    return ticks


def _on_round_numbers(texts: pd.Series, numbers: pd.Series) -> dict[int, tuple[str, str]]:
    """Of the times or, if those are not numbers, of the steps."""
    values = (texts.index if numbers.hasnans else numbers).to_numpy(float)
    wanted = np.array(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(values[0], values[-1]))
    slack = 1e-6 * (wanted[1] - wanted[0])  # as 0.3 is less than 3 times 0.1
    rows = np.searchsorted(values, wanted[wanted >= values[0] - slack] - slack)
    return {at: (text, "") for at, text in texts.iloc[[*rows[rows < len(values)]] or [0]].items()}
