"""`steps.png`: one sequence's readings, decoded classes and posteriors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from twoslice.api.decode import Decoded
from twoslice.model.model import Model
from twoslice.pictures.style import COLOURS, short

MOST_READINGS = MOST_HIDDEN = 4
MOST_STEPS = 20_000
FEW_STEPS = 60  # up to here, each step gets a marker


def draw_steps(model: Model, decoded: Decoded) -> Figure:
    """Draw the first sequence that has an answer."""
    index = int((decoded.sequences.status == "ok").argmax())
    first, length = decoded.sequences.steps.iloc[:index].sum(), decoded.sequences.steps.iloc[index]
    rows = slice(first, first + min(length, MOST_STEPS))
    steps, readings = (
        each.iloc[rows].reset_index(drop=True) for each in (decoded.steps, decoded._readings)
    )
    target, seen = model.class_variable, readings.notna().any()
    transition, flat = model._slices[1], readings.max() == readings.min()
    shown = sorted(
        (name for name in model.variables if seen[name] and name != target),
        key=lambda name: (flat[name], all(each.name != target for each in transition[name].given)),
    )[:MOST_READINGS]
    hidden = [name for name in model.variables if name == target or not seen[name]]
    hidden = sorted(hidden, key=lambda name: name != target)[:MOST_HIDDEN]

    figure = Figure((11, 1 + 1.4 * len(shown + hidden)), layout="constrained")
    panels = figure.subplots(len(shown + hidden), sharex=True, squeeze=False)[:, 0]
    marker = "." if len(steps) <= FEW_STEPS else ""
    for panel, name in zip(panels, shown + hidden, strict=True):
        panel.set_title(short(name), loc="left", y=1, fontsize="medium")
        states = model.discrete.get(name)
        if name in shown:
            _reading(panel, readings[name], states, marker)
        if states and name in hidden:
            _probabilities(panel, steps, name, states, marker)
        elif f"mean_{name}" in steps:
            _mean_and_interval(panel, steps[f"mean_{name}"], steps[f"sd_{name}"], name in hidden)
        if target and (name in shown or name == target):
            _bands(panel, steps[target], model.discrete[target])
    times = steps.time.astype("str").tolist()
    panels[-1].set(xlabel="Time", xlim=(-0.5, len(steps) - 0.5))
    panels[-1].xaxis.set_major_locator(MaxNLocator(5 if len(times[-1]) > 8 else 10, integer=True))
    panels[-1].xaxis.set_major_formatter(
        FuncFormatter(lambda x, _: short(times[int(x)]) if 0 <= x < len(times) else "")
    )
    title = f"Sequence {short(steps.sequence[0])} ({index + 1} of {len(decoded.sequences):,})"
    title += f", its first {MOST_STEPS:,} steps" * int(length > MOST_STEPS)
    figure.suptitle(title + (f". The shading is the decoded {short(target)}." if target else ""))
    return figure


def _reading(panel: Axes, values: pd.Series, states: tuple[str, ...] | None, marker: str) -> None:
    dotted = values.isna().any() or states
    panel.plot(values, color="0.15", lw=0 if states else 1, marker="." if dotted else marker, ms=3)
    panel.set_ylabel("Reading")
    if states and len(states) <= len(COLOURS):
        panel.set_yticks(range(len(states)), list(map(short, states)))


def _probabilities(
    panel: Axes, steps: pd.DataFrame, name: str, states: tuple[str, ...], marker: str
) -> None:
    """If there are more states than colours, only the likeliest are drawn."""
    chances = steps[[f"p_{name}_{state}" for state in states]].to_numpy()
    likeliest = sorted(np.argsort(-chances.sum(axis=0))[: len(COLOURS)])
    lines = [
        panel.plot(chances[:, state], color=COLOURS[state % len(COLOURS)], marker=marker, lw=1.2)[0]
        for state in likeliest
    ]
    labels = [short(states[state]) for state in likeliest]
    panel.legend(
        lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(lines) // 6
    )
    panel.set(ylabel="Probability", ylim=(-0.05, 1.05))


def _mean_and_interval(panel: Axes, mean: pd.Series, deviation: pd.Series, hidden: bool) -> None:
    panel.fill_between(mean.index, mean - 2 * deviation, mean + 2 * deviation, color="0.75", lw=0)
    panel.plot(mean, color="0.3", lw=1, ls="-" if hidden else ":")
    if hidden:
        panel.set_ylabel("Mean ± 2 sd")


def _bands(panel: Axes, path: pd.Series, states: tuple[str, ...]) -> None:
    codes = pd.Index(states).get_indexer(path)
    colours = to_rgba_array(COLOURS, alpha=0.3)[codes % len(COLOURS)]
    colours[codes < 0] = 0
    low, high = panel.get_ylim()
    panel.imshow(colours[None], extent=(-0.5, len(path) - 0.5, low, high), aspect="auto", zorder=0)
