"""The picture of `forecast`: one sequence's recent past, and a fan for the steps ahead."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from twoslice.api.forecast import Forecast
from twoslice.api.showing import Variables
from twoslice.compute import Floats
from twoslice.model.model import Model
from twoslice.report import panels
from twoslice.report.choosing import chosen_sequence, chosen_variables, link_counts
from twoslice.report.names import labels_of
from twoslice.report.style import BLUE, RED, Picture, styled

USUAL_PANELS = 6
LEAST_PAST, MOST_PAST, PAST_PER_STEP = 30, 300, 3
MEAN: Any = {"color": BLUE, "lw": 1.5, "marker": ".", "ms": 3}
FAN: Any = {"color": BLUE, "alpha": 0.25, "lw": 0}
SET: Any = {"color": RED, "lw": 0, "marker": "D", "ms": 4}


@styled
def draw(found: Forecast, variables: Variables, sequence: object) -> Picture:
    model, horizon = found._history.model, found._settings.shape[1]
    sequences = found.steps.sequence.iloc[::horizon]
    index = chosen_sequence(sequence, sequences, 0)
    ahead = found.steps.iloc[index * horizon : (index + 1) * horizon].set_index("ahead")
    past = found._history.last_steps(index, np.clip(PAST_PER_STEP * horizon, LEAST_PAST, MOST_PAST))
    times = pd.Series([*past.index, *ahead.time.astype("str")], range(1 - len(past), horizon + 1))
    past = past.set_axis(times.index[: len(past)])
    settings = pd.DataFrame(found._settings[index], ahead.index, model.variables)
    names = chosen_variables(variables, model.variables) or _most_telling(model, past, settings)

    picture, stack = panels.stack_panels(
        [panels.panel_height(model.discrete.get(n)) for n in names]
    )
    labels = labels_of(model.variables)
    for panel, name in zip(stack, names, strict=True):
        panels.name_panel(panel, labels[name] + " (hidden)" * bool(past[name].isna().all()))
        panel.axvline(0.5, color="0.5", lw=0.8, ls=":")
        if states := model.discrete.get(name):
            chances = ahead[[f"p_{name}_{state}" for state in states]]
            panels.draw_lanes(panel, states, past[name], chances)
        else:
            _draw_fan(panel, past[name], ahead)
        panel.plot(settings[name], **SET)
    panels.mark_times(stack[-1], times.dropna().to_dict())
    stack[-1].set_xlim(times.index[0] - 0.5, horizon + 0.5)
    some = f": {len(names)} of {len(labels):,} variables" * (len(names) < len(labels))
    picture.suptitle(f"{panels.name_sequence(sequences, index)}, and its forecast{some}")
    keys = _keys(found, settings[names])
    picture.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return picture


def _most_telling(model: Model, past: pd.DataFrame, settings: pd.DataFrame) -> list[str]:
    """What the plan sets and its children, then the class, and the best linked readings."""
    seen, links = past.notna().any(), link_counts(model)
    changed = settings.columns[settings.notna().any()].tolist()
    changed = changed[: USUAL_PANELS // 2]  # which leaves room for what responds

    def rank(name: str) -> tuple[int, ...]:
        responds = any(parent.name in changed for parent in model._slices[1][name].parents)
        is_class = name == model.class_variable
        return name not in changed, not responds, not is_class, not seen[name], -links[name]

    return sorted(model.variables, key=rank)[:USUAL_PANELS]


def _draw_fan(panel: Axes, past: pd.Series, ahead: pd.DataFrame) -> None:
    def from_last(part: str) -> Floats:
        """With no last reading to open from, the fan starts half a step early."""
        values = ahead[f"{part}_{past.name}"].to_numpy()
        return np.append(values[0] if np.isnan(past[0]) else past[0], values)

    steps = np.append(0.5 * np.isnan(past[0]), ahead.index)
    panel.fill_between(steps, from_last("lower"), from_last("upper"), **FAN)
    panel.plot(steps, from_last("mean"), markevery=slice(1, None), **MEAN)
    panels.draw_readings(panel, past)


def _keys(found: Forecast, settings: pd.DataFrame) -> list[Artist]:
    is_discrete = settings.columns.isin(found._history.model.discrete)
    source = "corrected by the backtest" if len(found.backtest) else "the model's own"
    keys = {
        Line2D([], [], label="Reading", **panels.READING): True,
        Line2D([], [], label="Mean", **MEAN): not is_discrete.all(),
        Patch(label=f"{100 * found._coverage:g}% interval, {source}", **FAN): not is_discrete.all(),
        Line2D([], [], label="Set by the plan", **SET): settings.count().any(),
        Patch(label="Probability, 0 to 1", **panels.CHANCE): is_discrete.any(),
    }
    return [key for key, is_used in keys.items() if is_used]
