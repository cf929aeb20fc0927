"""What the pictures of a sequence share: a stack of panels over one axis of time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from twoslice.compute import Bools, Floats
from twoslice.errors import InputError, nearest
from twoslice.model.model import Model
from twoslice.report.style import INK, Picture, labels_of

WIDTH, PANEL_HEIGHT, LANE_HEIGHT, TITLE_HEIGHT = 11, 1.05, 0.26, 0.3  # inches
READING: Any = {"color": INK, "lw": 0.9}
GAP: Any = {"color": "0.55", "lw": 0.7, "ls": ":"}  # faint, as a logger may skip many steps
CHANCE: Any = {"facecolor": "0.7", "lw": 0, "label": "Probability, 0 to 1"}
# A lane reaches from -0.5 at its top to 0.5. These are the top and the height of what it holds.
DECODED, GIVEN = (0.1, 0.18), (0.32, 0.14)
PROBABILITY, PROBABILITY_ABOVE_BARS = (-0.46, 0.92), (-0.46, 0.54)


def chosen_sequence(sequence: object, labels: pd.Series, default: int) -> int:
    """The position of the user's choice among the sequences' labels."""
    if sequence is None:
        return default
    known = list(map(str, labels))
    if str(sequence) not in known:
        raise InputError(
            f"there is no sequence {str(sequence)!r} to draw; {nearest(sequence, known)}"
        )
    return known.index(str(sequence))


def link_counts(model: Model) -> Counter[str]:
    """How many edges join each variable to others."""
    return Counter(
        end
        for name in model.variables
        for parent in model.conditional(name).parents
        if parent.name != name
        for end in (name, parent.name)
    )


def stack_panels(heights: Sequence[float]) -> tuple[Picture, list[Axes]]:
    size = WIDTH, 1.1 + sum(heights) + TITLE_HEIGHT * len(heights)
    picture = Picture(size, layout="constrained")
    panels = picture.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
    return picture, list(panels[:, 0])


def variable_panels(model: Model, readings: pd.DataFrame) -> tuple[Picture, list[Axes]]:
    """A named panel for each column, with room for a lane for each state."""
    lanes = (len(model.discrete.get(name, ())) for name in readings)
    picture, stack = stack_panels([max(LANE_HEIGHT * count, PANEL_HEIGHT) for count in lanes])
    labels = labels_of(model.variables)
    for panel, (name, count) in zip(stack, readings.count().items(), strict=True):
        name_panel(panel, labels[name] if count else f"{labels[name]} (hidden)")
    return picture, stack


def add_legend(picture: Picture, is_used: Mapping[Artist, object]) -> None:
    if keys := [key for key in is_used if is_used[key]]:
        picture.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)


def count_shown(model: Model, names: Sequence[str]) -> str:
    """For a title, unless every variable is shown."""
    total = len(model.observed if {*names} <= {*model.observed} else model.named)
    return f": {len(names)} of {total:,} variables" if len(names) < total else ""


def name_panel(panel: Axes, title: str) -> None:
    panel.set_title(title, loc="left", y=1, fontsize="medium")


def name_sequence(labels: pd.Series, index: int) -> str:
    label = labels_of(labels)[str(labels.iloc[index])]
    if len(labels) > 1:
        return f"Sequence {label} ({index + 1:,} of {len(labels):,})"
    return "The sequence" if label == "0" else f"Sequence {label}"  # 0 if the table named none


def mark_gaps(stack: Sequence[Axes], follows_gap: Bools) -> list[Artist]:
    """Rows are evenly spaced, so a line shows where steps are skipped. Returns its legend."""
    if not len(places := np.flatnonzero(follows_gap) - 0.5):
        return []
    for panel in stack:
        panel.vlines(places, 0, 1, transform=panel.get_xaxis_transform(), zorder=3, **GAP)
    return [Line2D([], [], label="A gap in time", **GAP)]


def draw_readings(panel: Axes, values: pd.Series) -> None:
    """A line, with a dot for each reading that has no neighbour to join."""
    alone = values.shift(1).isna() & values.shift(-1).isna()
    panel.plot(values, marker=".", ms=3, markevery=alone.to_numpy(), **READING)
    panel.yaxis.set_major_formatter("{x:.10g}")


def draw_lanes(
    panel: Axes,
    states: Sequence[str],
    given: pd.Series,
    chances: pd.DataFrame,
    has_path: bool = False,
) -> None:
    """A named lane for each state of a discrete variable, so that any number stay distinct.

    `given` has the states' numbers, and `chances` a column for each state or none, both by step.
    `has_path` leaves room for the bars of a decoded class.
    """
    top, height = PROBABILITY_ABOVE_BARS if has_path else PROBABILITY
    for lane in range(len(states)):
        if chances.size:
            values = np.nan_to_num(chances.iloc[:, lane].to_numpy())
            edges = np.append(chances.index, chances.index[-1] + 1) - 0.5
            floor = lane + top + height
            heights = height * np.append(values, 0)
            panel.fill_between(edges, floor, floor - heights, step="post", **CHANCE)
        draw_bars(panel, (given == lane).to_numpy(), given.index[0], lane + GIVEN[0], GIVEN[1], INK)
        panel.axhline(lane + 0.5, color="0.85", lw=0.5)
    panel.set_yticks(range(len(states)), list(labels_of(states).values()))
    panel.set(ylabel="State", ylim=(len(states) - 0.5, -0.5))


def draw_bars(
    panel: Axes, filled: Bools, first: int, top: float, height: float, colour: Floats | str
) -> None:
    """A bar over each run of filled steps. Its outline keeps a short run visible."""
    changes = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
    runs = [(first + start - 0.5, stop - start) for start, stop in changes]
    panel.broken_barh(runs, (top, height), color=colour, lw=0.3, zorder=2)
