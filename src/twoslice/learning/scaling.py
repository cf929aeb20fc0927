"""The scale on which each column is modelled: as given, or as the data choose."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.errors import InputError, at, check_columns, listed, option
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.scale_fit import OUTSIDE, own_past, spread_out
from twoslice.learning.scale_search import SAMPLE, best_scale, search_scales, wrapping_angle
from twoslice.model.scales import FORMS, Scale, domain, parse_scale

EVERY = "*"
NEAR = 0.05  # a share of the rows
EXPONENTS = (1, 0, 0.5, -1, 2, 0.25, -0.5, 0.75, 1.5, -0.25)  # the likeliest first


@np.errstate(all="ignore")  # a column whose numbers overflow passes no test, and is refused later
def choose_scales(design: Design, given: Any, learner: Learner) -> dict[str, Scale]:
    """With `learner.auto`, the data choose what is not `given`.

    A linear column is listed only if it is given, or has a range, as a count has.
    """
    asked, ranges = _read_option(given, design), _ranges(design) if learner.auto else {}
    is_open = learner.auto and len(asked) < design.is_numeric.sum()
    scales = search_scales(design) if is_open else {}
    for variable, scale in asked.items():
        with at(option("scale", f"{design.names[variable]}:{scale}")):
            scales[variable] = _as_asked(scale, design, variable)
    for variable, linear in ranges.items():
        if (scale := scales.get(variable, linear)).kind != "angle":
            lows, highs = zip(scale.range, linear.range, strict=True)
            scales[variable] = scale._replace(range=(max(lows), min(highs)), whole=linear.whole)
    return {design.names[variable]: scales[variable] for variable in sorted(scales)}


def _ranges(design: Design) -> dict[int, Scale]:
    """Linear scales for the columns of whole numbers, and those that press on 0, 1 or 100."""
    least, most = np.fmin.reduce(design.values), np.fmax.reduce(design.values)
    columns = np.flatnonzero((least >= 0) & (least < most) & design.is_varying)
    rows, most = spread_out(design.rows, SAMPLE)[:, None], most[columns]
    now, before = design.values[rows, columns], design.values[rows - 1, columns]
    steps, known = np.nan_to_num(now - before), np.sum(now >= 0, axis=0)
    noise = np.sqrt(np.sum(steps**2, axis=0) / (2 * known))

    def is_wall(distances: Floats) -> Bools:
        """Whether the readings touch it, or often come within their noise of it."""
        return ((distances == 0).sum(0) > 2) | ((distances < noise).sum(0) > 2 + NEAR * known)

    tops = _top(most)
    highs = np.where((most > tops / 2) & is_wall(tops - now), tops, np.inf)
    is_whole = ~(now > np.floor(now)).any(axis=0) & (most < 2**53)
    is_whole[is_whole] = ~(design.values[:, columns[is_whole]] % 1 > 0).any(axis=0)
    # A rating comes back to its top again and again, as no count's tail does.
    arrivals = ((now == most) & (before < most))[: len(rows) // 2].sum(axis=0)
    is_rating = is_whole & (most <= 10) & (arrivals > 2) & ((now == most).sum(0) > 2 + NEAR * known)
    lows, highs = 1.0 * (is_rating & (least[columns] > 0)), np.where(is_rating, most, highs)
    return {
        int(columns[n]): Scale(range=(float(lows[n]), float(highs[n])), whole=bool(is_whole[n]))
        for n in np.flatnonzero(is_whole | (highs < np.inf) | is_wall(now))
    }


def _top(most: Floats) -> Floats:
    """Of a share or a percentage."""
    return np.select([most <= 1, most <= 100], [1, 100], np.inf)


def on_scales(design: Design, scales: Mapping[str, Scale]) -> Design:
    if not (changed := {name for name in scales if scales[name].kind != "linear"}):
        return design
    values, resolutions = design.values.copy(), dict(design.resolutions)
    for name, column in zip(design.names, values.T, strict=True):
        if name not in changed:
            continue
        column[:] = (scale := scales[name]).apply(column)
        for sequence in np.split(column, design.earliest[1:]) if scale.turns else ():
            sequence[:] = scale.unwrap(sequence, sequence[:0])
        if name in resolutions:
            resolutions[name] *= float(np.exp(scale.log_slopes(np.array(scale.median))))
    return replace(design, values=values, resolutions=resolutions, steady=design.steady - changed)


def scale_option(scales: Mapping[str, Scale], design: Design) -> dict[str, str]:
    """The keyword `scale` that repeats these."""
    if not scales:
        return {}
    numeric = compress(design.names, design.is_numeric)
    texts = {name: str(scales.get(name, Scale())) for name in numeric}
    middle = (every := sorted(texts.values()))[len(texts) // 2]  # as any majority is
    usual = texts.get(EVERY) or (middle if 2 * every.count(middle) > len(texts) else "linear")
    return {EVERY: usual} | {name: text for name, text in texts.items() if text != usual}


def _read_option(given: Any, design: Design) -> dict[int, Scale]:
    asked: dict[str, Scale] = {}
    for name, text in given.items() if isinstance(given, Mapping) else map(_split, listed(given)):
        with at(option("scale", f"{name}:{text}")):
            if asked.setdefault(str(name), scale := parse_scale(text)) != scale:
                raise InputError(f"{name!r} is given two scales")
            if str(name) in design.categories:
                raise InputError(f"{name!r} holds labels, which have no scale")
    check_columns("scale", sorted(asked.keys() - {EVERY}), design.names)
    numeric = compress(enumerate(design.names), design.is_numeric) if asked else ()
    return {v: each for v, name in numeric if (each := asked.get(name, asked.get(EVERY)))}


def _split(given: object) -> tuple[str, str]:
    """At the last kind of scale, as a column's name may hold colons."""
    parts = str(given).split(":")
    if len(parts) < 2:
        raise InputError(f"{option('scale', given)} must name a column and a kind, as in flow:log")
    kind = max((n for n in range(1, len(parts)) if parts[n] in FORMS), default=1)
    return ":".join(parts[:kind]), ":".join(parts[kind:])


def _as_asked(scale: Scale, design: Design, variable: int) -> Scale:
    cells = design.values[:, variable]
    if scale.kind == "linear" or not len(cells := cells[~np.isnan(cells)]):
        return Scale()
    if len(scale.numbers) < len(FORMS[scale.kind]):
        scale = _estimated(scale, design, variable)
    low, high = domain(scale)
    is_outside = (cells < low) | (cells > high)
    if scale.bends and (is_outside.mean() > OUTSIDE or not ((cells > low) & (cells < high)).any()):
        raise InputError(
            f"it is for readings between {low:g} and {high:g}, but they run from "
            f"{cells.min():g} to {cells.max():g}"
        )
    return scale.placed(cells)


def _estimated(scale: Scale, design: Design, variable: int) -> Scale:
    """With the numbers that were left out."""
    column = design.values[:, variable]
    low, most = min(float(np.nanmin(column)), 0.0), float(np.nanmax(column))
    if scale.kind == "angle":
        span = float(f"{most - low:.5g}")
        period = next((n for n in (2 * np.pi, 360.0) if span < 1.001 * n), span)
        return wrapping_angle(design, variable) or Scale("angle", (period,))
    if scale.kind == "share":
        high = most if most > 100 else float(_top(np.array(most)))
        return Scale("share", (*(scale.numbers or [low]), high))
    past = own_past(design, variable)
    powers = [parse_scale(f"power:{exponent}") for exponent in EXPONENTS]
    return best_scale(past, column, powers) if past else Scale("power", (0.5,))
