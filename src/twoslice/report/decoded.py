"""The picture of `decode`: one sequence's classes, labels, readings and posteriors."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.table import Names
from twoslice.model.model import Model
from twoslice.report import panels
from twoslice.report.style import (
    BLUE,
    INK,
    Picture,
    chosen_variables,
    distinct_colours,
    labels_of,
    styled,
)
from twoslice.report.ticks import mark_times

USUAL_READINGS, USUAL_HIDDEN = 4, 3
MOST_STEPS = 20_000
LEAST_VARIANCE = 1e-4  # of a reading within a class, as a share of its whole variance
MEAN: Any = {"color": INK, "lw": 0.9, "ls": ":"}
INTERVAL: Any = {"color": "0.5", "alpha": 0.35, "lw": 0}


@styled
def draw(
    model: Model,
    steps: pd.DataFrame,
    sequences: pd.DataFrame,
    all_readings: Floats,
    all_labels: Floats,
    follows_gap: Bools,
    time_pattern: str,
    variables: Names,
    sequence: object,
) -> Picture:
    """The arrays go row by row with `steps`."""
    first_answered = int((sequences.status == "ok").argmax())
    index = panels.chosen_sequence(sequence, sequences.sequence, first_answered)
    first, length = sequences.steps.iloc[:index].sum(), sequences.steps.iloc[index]
    rows = slice(first, first + min(length, MOST_STEPS))
    steps = steps.iloc[rows].reset_index(drop=True)
    readings = pd.DataFrame(all_readings[rows], columns=model.variables, copy=True)
    given = pd.Series(all_labels[rows]).reindex(steps.index)
    path, target = np.full(len(steps), -1), model.class_variable
    if target:
        path = pd.Index(model.discrete[target]).get_indexer(steps[target])
        readings[target] = readings[target].fillna(given)
    names = chosen_variables(variables, model.named) or _most_telling(
        model, readings[[*model.named]], path
    )
    names = list(dict.fromkeys([*filter(None, [target]), *names]))

    picture, stack = panels.variable_panels(model, readings[names])
    for panel, name in zip(stack, names, strict=True):
        if states := model.discrete.get(name):
            chances = steps.filter([f"p_{name}_{state}" for state in states])
            panels.draw_lanes(panel, states, readings[name], chances, has_path=name == target)
        else:
            _draw_continuous(panel, steps, readings[name])
            if target:
                _shade(panel, path, len(model.discrete[target]))
    if target:
        panels.name_panel(stack[0], labels_of(model.variables)[target] + _verdict(path, given))
        _draw_path(stack[0], path, len(model.discrete[target]))
    mark_times(stack[-1], steps.time, time_pattern)
    stack[-1].set_xlim(-0.5, len(steps) - 0.5)
    title = panels.name_sequence(sequences.sequence, index)
    if length > MOST_STEPS:
        title += f", its first {MOST_STEPS:,} steps"
    title += panels.count_shown(model, names)
    picture.suptitle(
        title if sequences.status.iloc[index] == "ok" else f"{title}. It has no answer."
    )
    gaps = panels.mark_gaps(stack, follows_gap[rows])
    panels.add_legend(picture, _keys(model, steps, readings[names]) | dict.fromkeys(gaps, True))
    return picture


def _most_telling(model: Model, readings: pd.DataFrame, path: Ints) -> list[str]:
    """The readings that say most of the class, then the best linked hidden variables."""
    target, links = model.class_variable, panels.link_counts(model)
    others = readings.drop(columns=target or [])
    seen, flat = others.notna().any(), others.max() == others.min()
    # The labels count too, so that a reading which shows a missed class is drawn.
    labels = readings[target].fillna(-1) if target else path
    groups = readings.groupby([path, np.asarray(labels)]).indices.values()
    information = _information(model, others.loc[:, seen], list(groups))

    def rank(name: str) -> tuple[float, ...]:
        is_child = any(parent.name == target for parent in model.conditional(name).discrete_parents)
        return flat[name], not is_child, -information.get(name, 0), -links[name]

    ranked = sorted(others, key=rank)
    shown = [name for name in ranked if seen[name]][:USUAL_READINGS]
    return shown + [name for name in ranked if not seen[name]][:USUAL_HIDDEN]


def _information(model: Model, readings: pd.DataFrame, groups: list[Ints]) -> pd.Series:
    """Each reading's mutual information with the groups of rows, as if numbers were Gaussian."""
    numbers = readings.drop(columns=list(model.discrete), errors="ignore")
    labels, floor = readings.drop(columns=numbers.columns), LEAST_VARIANCE * numbers.var()
    floor = floor.where(floor > 0, 1)

    def entropy(rows: Ints) -> pd.Series:
        spread = np.log(numbers.iloc[rows].var().fillna(numbers.var()) + floor) / 2
        shares = {name: labels[name].iloc[rows].value_counts(normalize=True) for name in labels}
        return pd.Series(spread.to_dict() | {n: -(p * np.log(p)).sum() for n, p in shares.items()})

    within = sum(len(rows) / len(readings) * entropy(rows) for rows in groups)
    return (entropy(np.arange(len(readings))) - within).fillna(0).astype(float)


def _verdict(path: Ints, labels: pd.Series) -> str:
    if not (count := labels[path >= 0].count()):
        return ""
    return f": decoded as labelled in {(labels == path).sum() / count:.1%} of {count:,} steps"


def _draw_continuous(panel: Axes, steps: pd.DataFrame, readings: pd.Series) -> None:
    if f"mean_{readings.name}" in steps:
        mean, deviation = (steps[f"{part}_{readings.name}"] for part in ("mean", "sd"))
        panel.fill_between(mean.index, mean - 2 * deviation, mean + 2 * deviation, **INTERVAL)
        panel.plot(mean, **MEAN)
    panels.draw_readings(panel, readings)


def _draw_path(panel: Axes, path: Ints, states: int) -> None:
    top, height = panels.DECODED
    for lane, colour in enumerate(distinct_colours(states)):
        panels.draw_bars(panel, path == lane, 0, lane + top, height, colour)


def _shade(panel: Axes, path: Ints, states: int) -> None:
    colours = np.column_stack([distinct_colours(states)[path], 0.2 * (path >= 0)])
    low, high = panel.get_ylim()
    panel.imshow(colours[None], extent=(-0.5, len(path) - 0.5, low, high), aspect="auto", zorder=0)


def _keys(model: Model, steps: pd.DataFrame, readings: pd.DataFrame) -> dict[Artist, object]:
    discrete = readings.filter(list(model.discrete))
    has_chances = any(f"p_{name}_{model.discrete[name][0]}" in steps for name in discrete)
    has_means = any(f"mean_{name}" in steps for name in readings)
    decoded = Line2D([], [], color=BLUE, lw=5, label="Decoded class, also as shading")
    return {
        decoded: model.class_variable,
        Line2D([], [], color=INK, lw=3, label="Label in the table"): discrete.count().any(),
        Patch(**panels.CHANCE): has_chances,
        Patch(label="Hidden value: mean ± 2 sd", **INTERVAL): has_means,
    }
