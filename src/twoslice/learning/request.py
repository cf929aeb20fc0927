"""The options of `learn` that shape the model: checking them, and filling in those left open."""

import math
import re
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from twoslice.data.labels import MOST_CLASSES
from twoslice.errors import InputError, check_count, check_unused, listed, option
from twoslice.learning.choices import MOST_FACTORS, MOST_LAGS, MOST_PERIODS, Choices
from twoslice.learning.design import Design
from twoslice.model.model import MOST_LAG

AUTO = "auto"
LEAST_RESAMPLED = 20  # rows


class Request(NamedTuple):
    choices: Choices  # with its default in each free field
    free: frozenset[str]  # the fields that the data choose
    stability: int | None  # None if the table's size sets it
    drivers: list[str]
    categorical: list[str]
    regimes: int | str | None


def make_request(
    method: str,
    auto: Any,
    min_strength: Any,
    driver: Any,
    categorical: Any,
    regimes: Any,
    **given: Any,
) -> Request:
    """`given` has `stability` and the fields of `Choices`, each None if the user left it out."""
    for keyword, value in (("auto", auto), ("trend", given["trend"]), ("levels", given["levels"])):
        if not isinstance(value, bool | np.bool_ | None):
            raise InputError(f"{keyword} must be True or False, not {value!r}")
    if (
        isinstance(min_strength, bool)
        or not isinstance(min_strength, Real)
        or not 0 <= float(min_strength) < 1
    ):
        raise InputError(
            f"{option('min_strength')} is a partial correlation, from 0 to under 1, "
            f"not {min_strength!r}"
        )
    free = {key for key in ("lags", "factors") if _is_auto(given[key])}
    free |= {key for key in Choices._fields if auto and given[key] is None}
    readers: dict[str, Callable[[Any], Any]] = {
        "lags": _lags,
        "factors": partial(_count, "factors", 0, MOST_FACTORS),
        "trend": bool,
        "period": _periods,
        "levels": bool,
    }
    chosen: dict[str, Any] = {
        key: read(given[key])
        for key, read in readers.items()
        if given[key] is not None and key not in free
    }
    if (stability := given["stability"]) is not None:
        check_count("stability", stability, least=0)
    drivers, labelled = (sorted({*map(str, listed(own))}) for own in (driver, categorical))
    if regimes is not None and not _is_auto(regimes):
        regimes = _count("regimes", 1, MOST_CLASSES, regimes)
    if method != "search":
        used = {"auto": auto, "min_strength": min_strength, "driver": drivers, "regimes": regimes}
        used |= {"categorical": labelled} | {
            key: key in free or chosen.get(key, usual) != usual
            for key, usual in Choices()._asdict().items()
        }
        check_unused(
            option("method", method), **{key: value or None for key, value in used.items()}
        )
    return Request(
        Choices(**chosen),
        frozenset(free),
        stability if auto else stability or 0,
        drivers,
        labelled,
        regimes,
    )


def usual_resamples(design: Design) -> int:
    """Many where rows are few and the ranking matters most, and none where each would be slow."""
    rows, variables = len(design.rows), len(design.names)
    if rows < LEAST_RESAMPLED or variables > 300 or rows * design.size > 5_000_000:
        return 0
    return 200 if rows < 2 * design.size else 50 if variables <= 100 else 20


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == AUTO


def _lags(value: Any) -> tuple[int, ...]:
    """A number is all lags up to it. A list, or text with a comma, is just those."""
    given = value
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,9}\s*(,\s*[0-9]{1,9}\s*)*,?", value):
        value = [int(lag) for lag in value.rstrip(",").split(",")] if "," in value else int(value)
    lags = listed(value)
    if not lags or any(isinstance(n, bool) or not isinstance(n, Integral) or n < 1 for n in lags):
        raise InputError(
            f"{option('lags')} must be a whole number from 1 up, a list of them as in "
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
