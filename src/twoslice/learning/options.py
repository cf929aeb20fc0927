"""The options of `learn` that shape the model, and their checks."""

import math
import re
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoslice.data.categories import MOST_CLASSES
from twoslice.data.table import Layout
from twoslice.errors import InputError, check_count, check_unused, listed, option
from twoslice.files import PathName
from twoslice.model.model import MOST_LAG

AUTO = "auto"
MOST_LAGS = 48  # how many; `model.MOST_LAG` is the longest
MOST_FACTORS = 20
MOST_PERIODS = 8


class Choices(NamedTuple):
    """What a model has beyond the papers' edges. Each field is a keyword of `learn`."""

    lags: tuple[int, ...] = (1,)  # in rising order, without 0
    factors: int = 0
    trend: bool = False
    period: tuple[float, ...] = ()
    levels: bool = False
    drift: bool = False
    curves: bool = False

    def changes_to(self, other: "Choices") -> dict[str, Any]:
        return {key: new for key, new in other._asdict().items() if new != getattr(self, key)}

    def keywords(self) -> dict[str, object]:
        """As a user would pass them to `learn`."""
        count = len(self.lags)
        lags = count if max(self.lags, default=0) == count else list(self.lags)
        return self._asdict() | {"lags": lags, "period": list(self.period)}


class Request(NamedTuple):
    choices: Choices  # with its default in each free field
    free: frozenset[str]  # the fields that the data choose
    barred: frozenset[str]  # those of them that `auto` only checks, as they rival a class
    stability: int | None  # None if the table's size sets it
    drivers: list[str]
    categorical: list[str]
    class_column: str | None
    regimes: int | str | None
    knowledge: pd.DataFrame | PathName | None
    scale: Any  # as the user gave it
    keep_outliers: bool
    memory: bool | None


def make_request(keywords: dict[str, Any]) -> Request:
    """Check the keywords of `learn`, and sort the choices into the given and the `free`."""
    for key in ("auto", "trend", "levels", "drift", "curves", "memory", "keep_outliers"):
        if not isinstance(keywords[key], bool | np.bool_ | None):
            raise InputError(f"{key} must be True or False, not {keywords[key]!r}")
    _check_min_strength(keywords["min_strength"])
    if (stability := keywords["stability"]) is not None:
        check_count("stability", stability, least=0)
    elif not keywords["auto"]:
        stability = 0
    if (regimes := keywords["regimes"]) is not None and not _is_auto(regimes):
        regimes = _count("regimes", 1, MOST_CLASSES, regimes)
    if keywords["lasting"] is not None:
        check_count("lasting", keywords["lasting"])
        if regimes is None:
            raise InputError(f"{option('lasting')} is for regimes; add {option('regimes')}")
    choices, free = _read_choices(keywords)
    rivals = {"factors", "drift", "trend"} | ({"lags"} if keywords["lasting"] else set())
    has_class = regimes or keywords["class_column"] is not None
    request = Request(
        choices,
        free,
        frozenset(key for key in rivals & free if has_class and keywords[key] is None),
        stability,
        drivers=sorted({*map(str, listed(keywords["driver"]))}),
        categorical=sorted({*map(str, listed(keywords["categorical"]))}),
        class_column=None if keywords["class_column"] is None else str(keywords["class_column"]),
        regimes=regimes,
        knowledge=keywords["knowledge"],
        scale=keywords["scale"],
        keep_outliers=bool(keywords["keep_outliers"]) or not keywords["auto"],
        memory=keywords["memory"],
    )
    if keywords["method"] != "search":
        _refuse_options_of_search(keywords, request)
    return request


def _refuse_options_of_search(keywords: dict[str, Any], request: Request) -> None:
    """`pc` and `pef` take none of these. The error names the first that was given."""
    used = {key: keywords[key] for key in ("auto", "min_strength", "regimes", "scale")}
    used |= {"driver": request.drivers, "categorical": request.categorical}
    used |= dict.fromkeys([*sorted(request.free), *Choices().changes_to(request.choices)], True)
    method = option("method", keywords["method"])
    check_unused(method, **{key: value for key, value in used.items() if value})


def given_options(keywords: dict[str, Any], request: Request, layout: Layout) -> dict[str, Any]:
    """Those that are no choice, and not at their default. Any that may be repeated is a list."""
    method, time = keywords["method"], keywords["time"]
    tidied = keywords | {
        "method": method if method != "search" else None,
        "driver": request.drivers,
        "class_column": request.class_column,
        "categorical": request.categorical,
        "time": time if isinstance(time, str) else [*layout.time],
        "long": layout.long,
        "missing": [*layout.missing],
        "ignore": [*layout.ignore],
    }
    others = {"data", "threads", "knowledge", "auto", "stability", "regimes", "scale"}
    others |= {*Choices._fields}
    given = {key: value for key, value in tidied.items() if key not in others and value}
    return given if request.knowledge is None else given | {"knowledge": request.knowledge}


def _read_choices(keywords: dict[str, Any]) -> tuple[Choices, frozenset[str]]:
    """Those that are given, and the names of those that are left to the data."""
    readers: dict[str, Callable[[Any], Any]] = {
        "lags": _lags,
        "factors": partial(_count, "factors", 0, MOST_FACTORS),
        "trend": bool,
        "period": _periods,
        "levels": bool,
        "drift": bool,
        "curves": bool,
    }
    given = {key for key in readers if keywords[key] is not None}
    free = {key for key in ("lags", "factors") if _is_auto(keywords[key])}
    if keywords["auto"]:
        free |= readers.keys() - given
    chosen = {key: read(keywords[key]) for key, read in readers.items() if key in given - free}
    return Choices(**chosen), frozenset(free)


def _check_min_strength(value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(
            f"{option('min_strength')} is a partial correlation, from 0 to under 1, not {value!r}"
        )


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == AUTO


def _lags(value: Any) -> tuple[int, ...]:
    """A number is all lags up to it. A list, or text with a comma, is just those."""
    given = value
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,9}\s*(,\s*[0-9]{1,9}\s*)*,?", value):
        value = [int(lag) for lag in value.rstrip(",").split(",")] if "," in value else int(value)
    lags = listed(value)
    least = 0 if isinstance(value, Integral) else 1
    if not lags or any(type(n) is bool or not isinstance(n, Integral) or n < least for n in lags):
        raise InputError(
            f"{option('lags')} must be a whole number from 0 up, a list of lags as in "
            f"{option('lags', [1, 2, 24])}, or {AUTO!r}, not {given!r}"
        )
    if max(lags) > MOST_LAG:
        raise InputError(f"{option('lags', given)} passes the longest lag, {MOST_LAG:,}")
    lags = sorted({*map(int, range(1, int(value) + 1) if isinstance(value, Integral) else lags)})
    if len(lags) > MOST_LAGS:
        raise InputError(
            f"{option('lags', given)} is {len(lags):,} lags, and the limit is {MOST_LAGS}; "
            f"list those that matter, as in {option('lags', [1, 2, lags[-1]])}"
        )
    return tuple(lags)


def _count(keyword: str, least: int, most: int, value: Any) -> int:
    count = int(value) if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value) else value
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral)
        or not least <= int(count) <= most
    ):
        raise InputError(
            f"{option(keyword)} must be a whole number from {least} to the limit of {most}, "
            f"or {AUTO!r}, not {value!r}"
        )
    return int(count)


def _periods(value: Any) -> tuple[float, ...]:
    periods = listed(value)
    for period in periods:
        is_number = isinstance(period, Real) and not isinstance(period, bool)
        if not is_number or not (2 <= period < math.inf or periods == [0]):
            raise InputError(
                f"{option('period')} must be a number of steps from 2 up, or 0 for no season, "
                f"not {period!r}"
            )
    if len(distinct := sorted({*periods} - {0})) > MOST_PERIODS:
        raise InputError(
            f"{option('period')} has {len(distinct)} values; the limit is {MOST_PERIODS}"
        )
    return tuple(float(period) if period % 1 else int(period) for period in distinct)
