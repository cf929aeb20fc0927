"""From the table's readings to the values that are modelled: on their scales, and believable."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Ints
from twoslice.errors import at, option
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.limits import check_choices
from twoslice.learning.options import Request
from twoslice.learning.repeats import codes_among, find_fillers, find_stuck
from twoslice.learning.scaling import choose_scales, on_scales
from twoslice.learning.spikes import find_spikes

LEAST_ROWS = 30  # with fewer, nothing shows what is usual
CODE, DROPOUT, STUCK, SPIKE = "missing-value code", "dropout", "stuck", "spike"


class Cleaned(NamedTuple):
    design: Design
    scales: dict[str, Any]
    codes: dict[str, tuple[float, ...]]  # the values that mean an empty cell, by variable
    set_aside: pd.DataFrame  # as `Learned` has it


def clean(raw: Design, request: Request, learner: Learner) -> Cleaned:
    cells = dict.fromkeys([DROPOUT, STUCK, SPIKE], np.empty(0, np.int64))  # by their flat positions

    def without(design: Design, reason: str, find: Callable[[Design], Bools]) -> Design:
        if request.keep_outliers or len(design.rows) < LEAST_ROWS or not design.is_numeric.any():
            return design
        cells[reason] = np.flatnonzero(find(design))
        return _emptied(design, cells[reason]) if len(cells[reason]) else design

    # At one lag, so that the lags which are chosen later repeat the run when they are given.
    design = without(without(raw.at_lags([1]), DROPOUT, find_fillers), STUCK, find_stuck)
    scales = choose_scales(design, request.scale, learner)
    design = without(on_scales(design, scales), SPIKE, lambda d: find_spikes(d, learner.threads))
    if len((design := design.at_lags(raw.past_lags)).rows) < len(raw.rows):
        with at(f"once cells are set aside, as they are without {option('keep_outliers', True)}"):
            check_choices(design, request.choices, learner, request.stability or 0)
    reasons = pd.concat(pd.Series(key, each, str) for key, each in cells.items()).sort_index()
    steps, variables = np.divmod(reasons.index.to_numpy(), len(raw.names))
    listed = raw.places.iloc[steps].reset_index(drop=True)
    listed["variable"] = np.take(raw.names, variables)
    listed["value"], listed["reason"] = raw.values[steps, variables], reasons.array
    codes = {}
    for name, dropped in listed[listed.reason == DROPOUT].groupby("variable").value:
        column = raw.values[:, raw.names.index(str(name))]
        if found := codes_among(column, np.isin(column, dropped)):
            codes[str(name)], listed.loc[dropped.index[dropped.isin(found)], "reason"] = found, CODE
    return Cleaned(design, scales, codes, listed)


def _emptied(design: Design, cells: Ints) -> Design:
    """As if the table had these cells empty. A step that is left with no reading is a gap."""
    values, every = design.values.copy(), np.arange(len(design.values))
    values.put(cells, np.nan)
    empty = np.isnan(values)
    blank = empty[:, ~design.is_class].all(axis=1)
    empty[blank] &= design.is_class
    begins = (design.preceding == 0) | np.roll(blank, 1)
    return replace(
        design,
        values=values,
        empty=empty if empty.any() else None,
        present=np.flatnonzero(~blank),
        preceding=every - np.maximum.accumulate(every * begins),
    ).at_lags(design.past_lags)
