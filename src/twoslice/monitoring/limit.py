"""The score above which a row is an alarm: from normal data, or from the model."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.compute import Floats, parallel_map, run_job
from twoslice.compute.draws import generator
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, Layout
from twoslice.errors import InputError, at, check_count, check_level, counted, listing, option, warn
from twoslice.inference.blame import describe_normal, table_checksum
from twoslice.inference.evidence import SMALLER_MODEL, Evidence, as_evidence
from twoslice.inference.mixture.budget import BeamBudget, excess, make_budget
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model
from twoslice.model.normal import Normal
from twoslice.model.sampling import draw_sequences
from twoslice.monitoring.alarms import check_table, watch_table
from twoslice.monitoring.watch import Watch, follow, new_watch, new_watched

# The simulation has this many rows over the limit: the most, unless that passes the usual cells.
FEWEST_ALARMS, MOST_ALARMS, USUAL_CELLS = 20, 100, 2_000_000
SIMULATED_STEPS = 250  # in a sequence, beyond the longest lag: few, as a model may be explosive
MOST_SIMULATED_ROWS, MOST_SIMULATED_CELLS = 2_000_000, 200_000_000
GLITCH, MOST_GLITCHES = 5, 0.01  # in widths of the middle 90% of a reading; a share of its cells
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
    data: Data | None,
    layout: Layout,
    false_alarms: float,
    known_labels: bool,
    adapt: bool,
    threads: int,
    seed: int,
) -> Watch:
    """The watch for a sequence's start, with its limit."""
    normal, evidence = model.normal or Normal(), None
    is_current = bool(normal.limits) and model.is_as_learned
    if data is not None:
        with at(source := option("normal").rstrip("=")):
            sequences = read_sequences(data, layout, model)
        evidence = as_evidence(model, sequences, source, known_labels, lenient=True)
        # The training table flatters the model, which has the limit from its held-out rows.
        checksum = table_checksum(evidence.readings, budget.network.states == 0)
        is_current &= checksum > 0 and math.isclose(normal.table_checksum, checksum)
    if is_current:
        limit = normal.limit(false_alarms)
    elif evidence:
        normal, limit = _from_table(budget, evidence, false_alarms, threads)
    else:
        normal = replace(normal, breadth=Normal().breadth, constants=[])
        start = new_watch(model, budget, normal)
        scores = _simulated_scores(model, start, false_alarms, known_labels, threads, seed)
        limit, cause = _limit(scores, false_alarms), "the model has changed since it was learned; "
        warn(
            f"{cause if normal.limits else ''}the limit comes from the model's own simulation, and "
            f"real data exceed it more often; give other normal data as {option('normal')}"
        )
    if names := listing(name for name, weight in normal.weights.items() if not weight):
        warn(f"never blamed, as they are set points, which drive others and seldom move: {names}")
    return new_watch(model, budget, normal, limit, bool(adapt))


def _from_table(
    budget: BeamBudget, evidence: Evidence, false_alarms: float, threads: int
) -> tuple[Normal, float]:
    model, source = evidence.model, evidence.source
    names, is_learned = model.variables, bool(model.normal)
    check_table(budget, evidence)
    _empty_glitches(evidence)
    watched = watch_table(new_watch(model, budget, Normal()), evidence, threads)
    impossible = np.isinf(watched.blame[np.isinf(watched.scores)])
    normal, scores = describe_normal(model, names, evidence.readings, watched.blame, is_learned)
    scores[np.isinf(watched.scores)] = np.inf
    if math.isinf(limit := _limit(scores, false_alarms)):
        name = names[int(impossible.sum(axis=0).argmax())]
        raise InputError(
            f"{source}: {np.isinf(scores).mean():.1%} of the rows are impossible in the "
            f"model, so no limit gives {option('false_alarms', false_alarms)}; look at {name!r}"
        )
    if not limit:
        raise InputError(f"{source}: too few rows have a score; a sequence's first steps have none")
    if (rows := len(evidence.readings)) < (needed := 1 / false_alarms):
        warn(
            f"{option('false_alarms', false_alarms)} needs at least {np.ceil(needed):,.0f} normal "
            f"rows, so the limit is only the highest score of {counted(rows, 'row')}"
        )
    return normal, limit * (1 + 1e-12)  # or the row that sets it could pass it by rounding


def _empty_glitches(evidence: Evidence) -> None:
    """In place. The charts remember a wild cell for so long that it would set the limit."""
    values = evidence.values
    low, high = pd.DataFrame(values[:: 1 + len(values) // 300]).quantile([0.05, 0.95]).to_numpy()
    is_wild = abs(values - (low + high) / 2) > np.where(high > low, GLITCH * (high - low), np.inf)
    is_wild[:, : len(evidence.model.discrete)] = False
    if is_wild.any() and (is_wild := is_wild & (is_wild.mean(axis=0) <= MOST_GLITCHES)).any():
        values[is_wild] = evidence.readings[is_wild] = np.nan
        names = listing(np.compress(is_wild.any(axis=0), evidence.model.variables))
        warn(f"{evidence.source}: {counted(is_wild.sum(), 'wild cell')} taken as empty, in {names}")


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
    hidden = ~np.isin(model.variables, [*(model.observed or model.variables), *model.inputs])
    hidden[np.arange(size) == network.target] = not known_labels
    if too_large := excess(start.budget, np.tile(np.where(hidden, np.nan, 0), (length, 1))):
        raise InputError(f"{too_large}; use {SMALLER_MODEL}")

    noise = [max(model.conditional(name).deviations, default=0) for name in model.variables]
    bounds = EXPLODED * np.where(noise, noise, np.inf)

    known = model.blank(np.arange(length, dtype=float))

    def scores(number: int) -> Floats:
        drawn = draw_sequences(network, length, 1, generator(seed, f"limit {number}"), known)[0]
        if not (abs(drawn - drawn[0]) < bounds).all():
            raise InputError(
                f"the model is unstable, so its simulation gives no limit; give {option('normal')}"
            )
        values = np.ascontiguousarray(np.where(hidden, np.nan, drawn))
        follow(start, values, values, watched := new_watched(length, size))
        return np.fmax(watched.scores[network.depth :], 0)

    numbers = range(math.ceil(rows / SIMULATED_STEPS))
    return np.concatenate(run_job(lambda: parallel_map(scores, numbers, threads, "Limit")))
