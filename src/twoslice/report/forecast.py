"""The picture of `forecast`: one sequence's recent past, and a fan for the steps ahead."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from twoslice.compute import Floats
from twoslice.data.table import Names
from twoslice.inference.evidence import Evidence
from twoslice.model.model import Model
from twoslice.model.scales import Scale
from twoslice.report import panels
from twoslice.report.style import BLUE, RED, Picture, chosen_variables, styled
from twoslice.report.ticks import mark_times

USUAL_PANELS = 6
LEAST_PAST, MOST_PAST, PAST_PER_STEP = 30, 300, 3
MEAN: Any = {"color": BLUE, "lw": 1.5, "marker": ".", "ms": 3}
FAN: Any = {"color": BLUE, "alpha": 0.25, "lw": 0}
SET: Any = {"color": RED, "lw": 0, "marker": "D", "ms": 4}


@styled
def draw(
    evidence: Evidence,
    steps: pd.DataFrame,
    all_settings: Floats,
    coverage: float,
    is_corrected: bool,
    variables: Names,
    sequence: object,
) -> Picture:
    model, horizon = evidence.model, all_settings.shape[1]
    sequences = steps.sequence.iloc[::horizon]
    index = panels.chosen_sequence(sequence, sequences, 0)
    ahead = steps.iloc[index * horizon : (index + 1) * horizon].set_index("ahead")
    past, times = _last_steps(
        evidence, index, np.clip(PAST_PER_STEP * horizon, LEAST_PAST, MOST_PAST)
    )
    settings = pd.DataFrame(all_settings[index], ahead.index, model.variables)
    names = chosen_variables(variables, model.named) or _most_telling(
        model, past[[*model.named]], settings
    )

    picture, stack = panels.variable_panels(model, past[names])
    for panel, name in zip(stack, names, strict=True):
        panel.axvline(0.5, color="0.5", lw=0.8, ls=":")
        if states := model.discrete.get(name):
            chances = ahead[[f"p_{name}_{state}" for state in states]]
            panels.draw_lanes(panel, states, past[name], chances)
        else:
            _draw_fan(panel, past[name], ahead, dict(model.scales_of([name])).get(0, Scale()))
        panel.plot(settings[name], **SET)
    mark_times(stack[-1], pd.concat([times, ahead.time]), evidence.sequences.clock.pattern)
    stack[-1].set_xlim(past.index[0] - 0.5, horizon + 0.5)
    title = f"{panels.name_sequence(sequences, index)}, and its forecast"
    picture.suptitle(title + panels.count_shown(model, names))
    panels.add_legend(picture, _keys(model, settings[names], coverage, is_corrected))
    return picture


def _last_steps(evidence: Evidence, index: int, count: int) -> tuple[pd.DataFrame, pd.Series]:
    """A sequence's last readings, and the times of those that are rows. The last step is 0."""
    readings, length = evidence.by_step(index, evidence.readings)[-count:], evidence.lengths[index]
    rows = slice(evidence.row_at(index, length - count), evidence.spans[index].stop)
    past = pd.DataFrame(readings, range(1 - len(readings), 1), evidence.model.variables)
    return past, evidence.sequences.times.iloc[rows].set_axis(evidence.steps[rows] + 1 - length)


def _most_telling(model: Model, past: pd.DataFrame, settings: pd.DataFrame) -> list[str]:
    """What the plan sets and its children, then the class, and the best linked readings."""
    seen, links = past.notna().any(), panels.link_counts(model)
    changed = settings.columns[settings.notna().any()].tolist()
    changed = changed[: USUAL_PANELS // 2]  # which leaves room for what responds

    def rank(name: str) -> tuple[int, ...]:
        responds = any(parent.name in changed for parent in model.conditional(name).parents)
        is_class = name == model.class_variable
        return name not in changed, not responds, not is_class, not seen[name], -links[name]

    return sorted(past.columns, key=rank)[:USUAL_PANELS]


def _draw_fan(panel: Axes, past: pd.Series, ahead: pd.DataFrame, scale: Scale) -> None:
    def from_last(part: str) -> Floats:
        """With no last reading to open from, the fan starts half a step early."""
        values = ahead[f"{part}_{past.name}"].to_numpy()
        return np.append(values[0] if np.isnan(past[0]) else past[0], values)

    steps = np.append(0.5 * np.isnan(past[0]), ahead.index)
    lower, upper, (bottom, top) = from_last("lower"), from_last("upper"), scale.range
    if (wraps := (lower > upper) & (scale.kind == "angle")).any():
        panel.fill_between(steps, bottom, np.where(wraps, upper, bottom), **FAN)
    panel.fill_between(steps, lower, np.where(wraps, top, upper), **FAN)
    panel.plot(steps, from_last("mean"), markevery=slice(1, None), **MEAN)
    panels.draw_readings(panel, past)


def _keys(
    model: Model, settings: pd.DataFrame, coverage: float, is_corrected: bool
) -> dict[Artist, object]:
    is_discrete = settings.columns.isin(model.discrete)
    source = "corrected by the backtest" if is_corrected else "the model's own"
    return {
        Line2D([], [], label="Reading", **panels.READING): True,
        Line2D([], [], label="Mean", **MEAN): not is_discrete.all(),
        Patch(label=f"{100 * coverage:g}% interval, {source}", **FAN): not is_discrete.all(),
        Line2D([], [], label="Set by the plan", **SET): settings.count().any(),
        Patch(**panels.CHANCE): is_discrete.any(),
    }
