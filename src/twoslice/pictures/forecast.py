"""The `steps.png` of `forecast`: one sequence's recent past, and a fan for the steps ahead."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from twoslice.api.forecast import Forecast
from twoslice.compute import Floats
from twoslice.errors import InputError, nearest, option
from twoslice.pictures.style import COLOURS, short

USUAL_PANELS, MOST_PANELS = 6, 24
LEAST_PAST, PAST_PER_STEP = 30, 3
READING: Any = {"color": "0.15", "lw": 1, "marker": ".", "ms": 3}
MEAN: Any = {"color": COLOURS[0], "lw": 1.5, "marker": ".", "ms": 3}
FAN: Any = {"color": COLOURS[0], "alpha": 0.25, "lw": 0}
SET: Any = {"color": COLOURS[5], "lw": 0, "marker": "D", "ms": 4}


def draw_forecast(found: Forecast, variables: str | Iterable[str] | None = None) -> Figure:
    model, horizon = found._model, len(found._settings)
    ahead = found.steps.head(horizon).set_index("ahead")
    past = found._past.tail(max(LEAST_PAST, PAST_PER_STEP * horizon))
    times = dict(enumerate([*past.index, *ahead.time.astype("str")], 1 - len(past)))
    past = past.set_axis(np.arange(1 - len(past), 1))
    settings = pd.DataFrame(found._settings, ahead.index, model.variables)
    names = _choose(found, past, settings) if variables is None else _checked(found, variables)

    figure = Figure((11, 1.3 + 1.5 * len(names)), layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for panel, name in zip(panels, names, strict=True):
        note = " (hidden)" * bool(past[name].isna().all())
        panel.set_title(short(name) + note, loc="left", fontsize="medium", parse_math=False)
        panel.axvline(0.5, color="0.6", lw=0.8, ls=":")
        if name in model.discrete:
            _probabilities(panel, past[name], ahead, name, model.discrete[name])
            panel.plot(settings[name].clip(1, 1), **SET)
        else:
            _fan(panel, past[name], ahead, name, settings[name])
    labels = {step: short(time) for step, time in times.items() if not pd.isna(time)}
    ticks = MaxNLocator(5 if len(labels[horizon]) > 10 else 9, integer=True)
    steps = [step for step in map(int, ticks.tick_values(min(times), horizon)) if step in labels]
    panels[-1].set_xticks(steps, [labels[step] for step in steps], parse_math=False)
    panels[-1].set(xlabel="Time", xlim=(min(times) - 0.5, horizon + 0.5))

    title = (
        f"Forecast of sequence {short(ahead.sequence[1])} (1 of {len(found.steps) // horizon:,})"
    )
    of = f": {len(names)} of {len(model.variables):,} variables"
    figure.suptitle(title + of * (len(names) < len(model.variables)), parse_math=False)
    source = "corrected by the backtest" if len(found.backtest) else "the model's own"
    keys: list[Artist] = [
        Line2D([], [], label="Reading", **READING),
        Line2D([], [], label="Mean", **MEAN),
    ]
    keys.append(Patch(label=f"{100 * found._coverage:g}% interval, {source}", **FAN))
    keys += [Line2D([], [], label="Set by the plan", **SET)] * bool(settings.count().any())
    if set(names) & set(model.continuous):
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _choose(found: Forecast, past: pd.DataFrame, settings: pd.DataFrame) -> list[str]:
    """What the plan sets and its children, then the class and the readings."""
    model, seen = found._model, past.notna().any()
    changed = settings.columns[settings.notna().any()].tolist()
    changed = changed[: USUAL_PANELS // 2]  # which leaves room for what responds

    def rank(name: str) -> tuple[bool, ...]:
        responds = any(parent.name in changed for parent in model._slices[1][name].parents)
        return name not in changed, not responds, name != model.class_variable, not seen[name]

    return sorted(model.variables, key=rank)[:USUAL_PANELS]


def _checked(found: Forecast, variables: str | Iterable[str]) -> list[str]:
    names, known = (
        [variables] if isinstance(variables, str) else [*variables],
        found._model.variables,
    )
    for name in names:
        if name not in known:
            raise InputError(f"the model has no variable {name!r}; {nearest(name, known)}")
    if not 0 < len(names) <= MOST_PANELS:
        raise InputError(f"{option('variables')} must name 1 to {MOST_PANELS}, not {len(names):,}")
    return names


def _fan(panel: Axes, past: pd.Series, ahead: pd.DataFrame, name: str, settings: pd.Series) -> None:
    def from_last(part: str) -> Floats:
        """With no last reading to open from, the fan starts half a step early."""
        values = ahead[f"{part}_{name}"].to_numpy()
        return np.append(values[0] if np.isnan(past[0]) else past[0], values)

    steps = np.append(0.5 * np.isnan(past[0]), ahead.index)
    panel.fill_between(steps, from_last("lower"), from_last("upper"), **FAN)
    panel.plot(steps, from_last("mean"), markevery=slice(1, None), **MEAN)
    panel.plot(past, **READING)
    panel.plot(settings, **SET)
    panel.ticklabel_format(axis="y", useOffset=False)


def _probabilities(
    panel: Axes, past: pd.Series, ahead: pd.DataFrame, name: str, states: tuple[str, ...]
) -> None:
    """If there are more states than colours, only the likeliest are drawn."""
    chances = ahead[[f"p_{name}_{state}" for state in states]].to_numpy()
    likeliest, lines = sorted(np.argsort(-chances.sum(axis=0))[: len(COLOURS)]), []
    for state, colour in zip(likeliest, COLOURS, strict=False):
        panel.plot(past.index, np.where(past == state, 1, np.nan), ".", color=colour, ms=4)
        lines += panel.plot(ahead.index, chances[:, state], color=colour, marker=".", ms=3, lw=1.2)
    labels = [short(states[state]) for state in likeliest]
    legend = panel.legend(
        lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(lines) // 6
    )
    if len(states) > len(lines):
        legend.set_title(f"The likeliest {len(lines)} of {len(states)}")
    for text in legend.get_texts():
        text.set_parse_math(False)
    panel.set(ylabel="Probability", ylim=(-0.05, 1.05))
