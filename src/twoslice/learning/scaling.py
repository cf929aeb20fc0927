"""The scale on which each column is modelled: as given, or as the data choose."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from twoslice.errors import InputError, at, check_columns, listed, option
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.scale_fit import OUTSIDE, estimated, placed
from twoslice.learning.scale_search import bounded_columns, search_scales, wrapping_angle
from twoslice.model.scales import FORMS, Scale, domain, parse_scale

EVERY = "*"


@np.errstate(all="ignore")  # a column whose numbers overflow passes no test, and is refused later
def choose_scales(design: Design, given: Any, learner: Learner) -> dict[str, Scale]:
    """With `learner.auto`, the data choose what is not `given`.

    A linear column is listed only if it is given, or has a range, as a count has.
    """
    asked, bounded = _read_option(given, design), bounded_columns(design) if learner.auto else {}
    is_open = learner.auto and len(asked) < design.is_numeric.sum()
    scales = bounded | (search_scales(design) if is_open else {})
    for variable, scale in asked.items():
        with at(option("scale", f"{design.names[variable]}:{scale}")):
            scales[variable] = _as_asked(scale, design, variable) or bounded.get(variable, Scale())
    return {design.names[variable]: scales[variable] for variable in sorted(scales)}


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
    counts = Counter(texts.values())
    usual = texts.get(EVERY) or max(sorted(counts), key=counts.__getitem__)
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


def _as_asked(scale: Scale, design: Design, variable: int) -> Scale | None:
    """None if it is linear, or the column is empty."""
    cells = design.values[:, variable]
    if scale.kind == "linear" or not len(cells := cells[~np.isnan(cells)]):
        return None
    if len(scale.numbers) < len(FORMS[scale.kind]):
        seen = wrapping_angle(design, variable) if scale.kind == "angle" else None
        scale = seen or estimated(scale, design, variable)
    low, high = domain(scale)
    is_outside = (cells < low) | (cells > high)
    if scale.bends and (is_outside.mean() > OUTSIDE or not ((cells > low) & (cells < high)).any()):
        raise InputError(
            f"it is for readings between {low:g} and {high:g}, but they run from "
            f"{cells.min():g} to {cells.max():g}"
        )
    return placed(scale, design, variable)
