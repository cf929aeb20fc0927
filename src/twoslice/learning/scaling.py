"""The scale on which each column is modelled: as given, or as the data choose."""

from collections.abc import Mapping
from typing import Any

from twoslice.learning.design import Design
from twoslice.learning.learner import Learner


def choose_scales(design: Design, given: Any, learner: Learner) -> dict[str, Any]:
    """The columns that are not linear. With `learner.auto`, the data choose what is not `given`."""
    return {}


def on_scales(design: Design, scales: Mapping[str, Any]) -> Design:
    return design


def scale_option(scales: Mapping[str, Any], design: Design) -> dict[str, str]:
    """The keyword `scale` that repeats these."""
    return {}
