"""From the table's readings to the values that are modelled: on their scales, and believable."""

from typing import Any, NamedTuple

import pandas as pd

from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.options import Request
from twoslice.learning.scaling import choose_scales, on_scales


class Cleaned(NamedTuple):
    design: Design
    scales: dict[str, Any]
    codes: dict[str, tuple[float, ...]]  # the values that mean an empty cell, by variable
    set_aside: pd.DataFrame  # as `Learned` has it


def clean(raw: Design, request: Request, learner: Learner) -> Cleaned:
    scales = choose_scales(raw, request.scale, learner)
    set_aside = raw.places[:0].assign(variable="", value=0.0, reason="")
    return Cleaned(on_scales(raw, scales), scales, {}, set_aside)
