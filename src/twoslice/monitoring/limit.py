"""The score above which a row is an alarm: from normal data, or else from the model itself."""

import math

import numpy as np

from twoslice.compute import Bools, Floats, parallel_map, run_job
from twoslice.compute.draws import generator
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, Layout
from twoslice.errors import InputError, at, check_count, check_level, counted, listing, option, warn
from twoslice.inference.evidence import SMALLER_MODEL, as_evidence
from twoslice.inference.mixture.budget import BeamBudget, excess, make_budget
from twoslice.model.model import Model, check_model
from twoslice.model.network import Network, compile_model, edges_of, is_noiseless
from twoslice.model.sampling import draw_sequences
from twoslice.monitoring.alarms import check_table, watch_table
from twoslice.monitoring.watch import Watch, follow, new_watch, new_watched

# The simulation has this many rows over the limit: the most, unless that passes the usual cells.
FEWEST_ALARMS, MOST_ALARMS, USUAL_CELLS = 20, 100, 2_000_000
SIMULATED_STEPS = 250  # in a sequence, beyond the longest lag: few, as a model may be explosive
MOST_SIMULATED_ROWS, MOST_SIMULATED_CELLS = 2_000_000, 200_000_000
SELDOM = 0.1  # of the normal steps
EXPLODED = 1e13  # deviations, at which rounding shows in a residual


def checked_budget(model: Model, false_alarms: float, known_labels: bool, seed: int) -> BeamBudget:
    """Check the options that `monitor` and `OnlineMonitor` share."""
    check_model(model, known_labels)
    check_level("false_alarms", false_alarms)
    check_count("seed", seed, least=0)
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
    hidden = ~np.isin(model.variables, model.observed or model.variables)
    if normal is None:
        start = new_watch(budget, np.zeros(len(model.variables)), hidden=hidden)
        scores = _simulated_scores(model, start, false_alarms, known_labels, threads, seed)
        warn(
            "the limit comes from the model's own simulation, and real data exceed it more often; "
            f"give normal data that the model was not fitted to as {option('normal')}"
        )
        return start, _limit(scores, false_alarms)
    with at(source := option("normal").rstrip("=")):
        sequences = read_sequences(normal, layout, model)
    evidence = as_evidence(model, sequences, source, known_labels)
    check_table(budget, evidence)
    set_points = _set_points(model, budget.network, evidence.readings)
    unfrozen = new_watch(budget, np.full(len(model.variables), np.inf), set_points, hidden)
    watched, repeats = watch_table(unfrozen, evidence, threads)
    limit = _limit(watched.scores, false_alarms)
    if math.isinf(limit):
        name = model.variables[int(np.isinf(watched.blame).sum(axis=0).argmax())]
        raise InputError(
            f"{source}: {np.isinf(watched.scores).mean():.1%} of the rows are impossible in the "
            f"model, so no limit gives {option('false_alarms', false_alarms)}; look at {name!r}"
        )
    if not limit:
        raise InputError(f"{source}: too few rows have a score; a sequence's first steps have none")
    if (rows := len(evidence.readings)) < (needed := 1 / false_alarms):
        warn(
            f"{option('false_alarms', false_alarms)} needs at least {np.ceil(needed):,.0f} normal "
            f"rows, so the limit is only the highest score of {counted(rows, 'row')}"
        )
    return new_watch(budget, repeats, set_points, hidden), limit


def _set_points(model: Model, network: Network, readings: Floats) -> Bools:
    """Readings that drive others, have only their own past as parents, and seldom move.

    Each move is far out for a Gaussian, and would raise the limit over the others' faults.
    """
    slices, children, parents, *_ = edges_of(network)
    links = (slices == 1) & (parents != children)
    moves = np.mean(abs(np.diff(readings, axis=0)) > 0, axis=0)
    is_driver = np.isin(np.arange(len(moves)), np.setdiff1d(parents[links], children[links]))
    is_noisy = (network.states == 0) & ~is_noiseless(network)[1]
    found = is_driver & is_noisy & (moves > 0) & (moves < SELDOM)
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

    noise = [max(model.conditional(name).deviations, default=0) for name in model.variables]
    bounds = EXPLODED * np.where(noise, noise, np.inf)

    def scores(number: int) -> Floats:
        drawn = draw_sequences(network, length, 1, generator(seed, f"limit {number}"))[0]
        if not (abs(drawn - drawn[0]) < bounds).all():
            raise InputError(
                f"the model is unstable, so its simulation gives no limit; give {option('normal')}"
            )
        values = np.ascontiguousarray(np.where(hidden, np.nan, drawn))
        follow(start, values, values, watched := new_watched(length, size))
        return watched.scores[network.depth :]

    numbers = range(math.ceil(rows / SIMULATED_STEPS))
    return np.concatenate(run_job(lambda: parallel_map(scores, numbers, threads, "Limit")))
