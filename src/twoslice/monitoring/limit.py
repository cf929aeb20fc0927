"""The score above which a row is an alarm: from normal data, or else from the model itself."""

import math

import numpy as np

from twoslice.api.holes import SMALLER_MODEL
from twoslice.compute import Bools, Floats, parallel_map, run_job
from twoslice.compute.draws import generator
from twoslice.data.layout import Layout
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data
from twoslice.errors import InputError, at, check_count, check_level, counted, listing, option, warn
from twoslice.inference.mixture.budget import BeamBudget, excess, make_budget
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model
from twoslice.model.sampling import draw_sequences
from twoslice.monitoring.table import read_for_monitor, watch_table
from twoslice.monitoring.watch import Watch, follow, new_watch, new_watched

# The simulation has this many rows over the limit: the most, unless that passes the usual cells.
FEWEST_ALARMS, MOST_ALARMS, USUAL_CELLS = 20, 100, 2_000_000
SIMULATED_STEPS = 250  # in a sequence, beyond the longest lag: few, as a model may be explosive
MOST_SIMULATED_ROWS, MOST_SIMULATED_CELLS = 2_000_000, 200_000_000
SELDOM = 0.1  # of the normal steps
EXPLODED = 1e13  # deviations, at which rounding shows in a residual


def checked_budget(model: Model, false_alarms: float, known_labels: bool, seed: int) -> BeamBudget:
    """Check the options that `monitor` and `OnlineMonitor` share."""
    check_model(model)
    check_level("false_alarms", false_alarms)
    check_count("seed", seed, least=0)
    if known_labels and model.class_variable is None:
        raise InputError(f"{option('known_labels', True)} needs a model with a class")
    return make_budget(compile_model(model))


def calibrate(
    model: Model,
    budget: BeamBudget,
    normal: Data | None,
    layout: Layout,
    false_alarms: float,
    known_labels: bool,
    threads: int,
    seed: int,
) -> tuple[Watch, float]:
    """The watch for a sequence's start, and the limit."""
    if normal is None:
        start = new_watch(budget, np.zeros(len(model.variables)))
        scores = _simulated_scores(model, start, false_alarms, known_labels, threads, seed)
        warn(
            "the limit comes from the model's own simulation, and real data exceed it more often; "
            f"give normal data that the model was not fitted to as {option('normal')}"
        )
        return start, _limit(scores, false_alarms)
    with at(option("normal").rstrip("=")):
        table = read_for_monitor(model, budget, read_sequences(normal, layout, model), known_labels)
        inputs = _set_points(model, table.values)
        unfrozen = new_watch(budget, np.full(len(model.variables), np.inf), inputs)
        watched, repeats = watch_table(unfrozen, table, threads)
        limit = _limit(watched.scores, false_alarms)
        if math.isinf(limit):
            name = model.variables[int(np.isinf(watched.blame).sum(axis=0).argmax())]
            raise InputError(
                f"{np.isinf(watched.scores).mean():.1%} of the rows are impossible in the model, "
                f"so no limit gives {option('false_alarms', false_alarms)}; look at {name!r}"
            )
        if not limit:
            raise InputError("too few rows have a score; a sequence's first steps have none")
    if (rows := len(table.values)) < (needed := 1 / false_alarms):
        warn(
            f"{option('false_alarms', false_alarms)} needs at least {np.ceil(needed):,.0f} normal "
            f"rows, so the limit is only the highest score of {counted(rows, 'row')}"
        )
    return new_watch(budget, repeats, inputs), limit


def _set_points(model: Model, values: Floats) -> Bools:
    """Readings that drive others, have only their own past as parents, and seldom move.

    Each move is far out for a Gaussian, and would raise the limit over the others' faults.
    """
    transition, moves = model._slices[1], np.mean(abs(np.diff(values, axis=0)) > 0, axis=0)
    causes = {p.name for name, own in transition.items() for p in own.parents if p.name != name}
    found = (moves > 0) & (moves < SELDOM)
    for index in np.flatnonzero(found):
        name = model.variables[index]
        is_noisy = all(getattr(row, "variance", 0) for row in transition[name].rows)
        has_parents = any(parent.name != name for parent in transition[name].parents)
        found[index] = name in causes and is_noisy and not has_parents
    if found.any():
        names = listing(np.array(model.variables)[found])
        warn(
            f"taken as set points, as they drive others and seldom move, and never blamed: {names}"
        )
    return found


def _limit(scores: Floats, false_alarms: float) -> float:
    """The lowest that at most this share of the scores exceed."""
    above = min(int(len(scores) * false_alarms + 1e-9), len(scores) - 1)
    return float(np.sort(scores)[-1 - above])


def _simulated_scores(
    model: Model, start: Watch, false_alarms: float, known_labels: bool, threads: int, seed: int
) -> Floats:
    network, size = start.budget.network, len(model.variables)
    alarms = min(max(false_alarms * USUAL_CELLS / size, FEWEST_ALARMS), MOST_ALARMS)
    rows, length = alarms / false_alarms, SIMULATED_STEPS + network.depth
    if rows > (most := min(MOST_SIMULATED_ROWS, MOST_SIMULATED_CELLS // size)):
        raise InputError(
            f"{option('false_alarms', false_alarms)} needs {rows:,.0f} simulated rows, and the "
            f"limit is {most:,}; raise it, or give {option('normal')}"
        )
    read = set(model.observed or model.variables) - {model.class_variable}
    hidden = np.array([name not in read for name in model.variables])
    if known_labels:
        hidden[network.target] = False
    if too_large := excess(start.budget, np.tile(np.where(hidden, np.nan, 0), (length, 1))):
        raise InputError(f"{too_large}; use {SMALLER_MODEL}")

    noise = np.maximum.reduceat(network.deviations, network.first_row[1])
    noise = np.where(noise > 0, noise, np.inf)

    def scores(number: int) -> Floats:
        drawn = draw_sequences(network, length, 1, generator(seed, f"limit {number}"))[0]
        if not (abs(drawn - drawn[0]) < EXPLODED * noise).all():
            raise InputError(
                f"the model is unstable, so its simulation gives no limit; give {option('normal')}"
            )
        readings = np.ascontiguousarray(np.where(hidden, np.nan, drawn))
        follow(start, readings, None, watched := new_watched(length, size))
        return watched.scores[network.depth :]

    numbers = range(math.ceil(rows / SIMULATED_STEPS))
    return np.concatenate(run_job(lambda: parallel_map(scores, numbers, threads, "Limit")))
