"""Where a sequence with no times starts, among the rows that a learned baseline counts.

Other starts challenge the usual one in Wald's sequential test, on the errors of the model's
regressions. So the earliest rows decide, and a fault that comes later cannot move the sequence.
"""

import math
from functools import reduce

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import InputError
from twoslice.model.conditional import Parameters
from twoslice.model.model import Model

OPENING = 150  # the rows that count
EARLY, SETTLED = 4, 40  # rows that outweigh an outlier, and rows that show a level and a shape
WITNESSES = 8  # the readings that count: those whose baselines stand out most
LONGEST_CYCLE = 500  # in which several seasons come round together
TOGETHER = 32  # sequences
JUMP, FOLLOWING = 4, 5  # in deviations, and in rows
FREEDOM = 6  # of Student's t
# In nats:
LEAD, REFUSAL = 6, 14  # the lead at which a challenger wins
DEFICIT, LEAST_DEFICIT = 8, 3  # at which it loses, if there is a reason to expect it or none
SHIFT = 16  # the cost of a reading that is off by a constant, so that none outvotes the others


def is_placed(model: Model) -> bool:
    """Whether the model knows where its training rows end. If not, every sequence starts at 0."""
    return bool(model._baseline and model._baseline.training_rows)


def find_starts(model: Model, sequences: list[Floats], index: int = 0) -> list[int]:
    """From each one's readings. `index` is the number that the table gives to its first row."""
    starts, lead = list[int](), LEAD + math.log(len(sequences))
    for first in range(0, len(sequences), TOGETHER):
        openings = [each[:OPENING] for each in sequences[first : first + TOGETHER]]
        scaled = np.full((len(openings), max(map(len, openings)), len(model.variables)), np.nan)
        for rows, readings in zip(scaled, openings, strict=True):
            rows[: len(readings)] = model.admitting(readings).encode(readings, np.zeros(1))
        scaled += model.baseline_at(np.zeros(1), model.variables)
        starts += _starts(model, scaled, index, lead).tolist()
    return starts


def _starts(model: Model, scaled: Floats, index: int, lead: float) -> Ints:
    """`scaled` has shape (sequences, rows, variables), and still holds the baseline."""
    assert model._baseline
    _, trend, waves, end = model._baseline
    periods = [math.ceil(wave.period) for wave in waves] or [1]
    cycle = max(*periods, min(math.lcm(*periods), LONGEST_CYCLE))
    expected = np.array([*dict.fromkeys([end, 0] if index == end else [0, end, index])])
    phases = expected[:, None] + np.arange(max(periods)) if trend else np.arange(cycle)
    starts, witnesses = np.append(expected, phases), _witnesses(model, end)
    if not witnesses:
        return np.zeros(len(scaled), int)
    _, shapes, costs = _total_costs(model, witnesses, scaled, starts[None])

    each, held = np.arange(len(scaled)), np.zeros(len(scaled), int)
    shapes = shapes[..., :SETTLED][..., -1]
    for other in range(1, len(expected)):
        # Over a part of a season, a reading that is off can pass for another phase.
        by_shape = shapes[each, held] - shapes[:, other]
        wins = _wins(costs[each, held] - costs[:, other], lead, DEFICIT) & (by_shape > -lead)
        held[wins | (by_shape > lead + DEFICIT)] = other
    best, lead = costs[..., -1].argmin(axis=1), lead + math.log(phases.size)
    wins = _wins(costs[each, held] - costs[each, best], lead, LEAST_DEFICIT)
    held = np.where(wins & (shapes[each, best] < shapes[each, held]), best, held)
    if trend and index < end:
        scaled, found = scaled[:, :SETTLED], starts[held, None]
        steps = _along_trend(model, witnesses, scaled, found)
        others = np.hstack([found, found + steps + np.arange(max(periods)) - max(periods) // 2])
        as_read, _, costs = _total_costs(model, witnesses, scaled, others)
        leads = costs[:, 0] - as_read[each, as_read[..., -1].argmin(axis=1)]
        is_elsewhere = _wins(leads, REFUSAL, LEAST_DEFICIT) & (leads[:, -1] > REFUSAL)
        is_elsewhere &= leads[:, : 3 * EARLY][:, -1] > LEAST_DEFICIT
        if steps[is_elsewhere].any():
            raise InputError(
                "the model's trend counts rows, and these have no times and fit neither the start "
                f"of the {end:,} training rows nor what follows them; they are another stretch, or "
                f"faulty from the first; number them in a column 'time', in which {end} is the row "
                "after the training rows"
            )
    return starts[held]


def _wins(leads: Floats, lead: float, deficit: float) -> Bools:
    leads = leads[:, min(EARLY, leads.shape[1] - 1) :]
    decisive = np.argmax((leads > lead) | (leads < -deficit), axis=1)
    return leads[np.arange(len(leads)), decisive] > lead


def _witnesses(model: Model, end: int) -> list[str]:
    times = np.geomspace(1, end + 1, 100)  # even steps could keep meeting one phase
    swings = zip(
        model.variables, model.baseline_at(times, model.variables).std(axis=0), strict=True
    )
    sizes = {name: swing / _variances(model, name)[0] ** 0.5 for name, swing in swings if swing}
    return sorted(sizes, key=sizes.__getitem__)[-WITNESSES:]


def _along_trend(model: Model, witnesses: list[str], scaled: Floats, starts: Ints) -> Ints:
    """The further steps that fit best by least squares, or 0 if they move less than the noise."""
    assert model._baseline
    pull, weight, rises = np.zeros(starts.shape), np.zeros(starts.shape), model._baseline.trend
    for name in witnesses:
        slope = sum(size * rises.get(each, 0) for (each, _), size in _terms(model, name).items())
        errors, noise = _errors(model, name, scaled, starts), sum(_variances(model, name))
        counts = np.isfinite(errors).sum(axis=-1)
        pull += slope / noise * np.nansum(errors, axis=-1) / counts.clip(1)
        weight += slope**2 / noise * (counts > 0)
    steps = np.divide(pull, weight, np.zeros_like(pull), where=abs(pull) > np.sqrt(weight))
    return np.rint(steps.clip(-1e15, 1e15)).astype(int)


def _total_costs(model: Model, witnesses: list[str], scaled: Floats, starts: Ints) -> Floats:
    return reduce(np.add, (_costs(model, name, scaled, starts) for name in witnesses))


def _costs(model: Model, name: str, scaled: Floats, starts: Ints) -> Floats:
    """Shape (3, sequences, starts, rows): how badly a reading has fitted so far, in nats.

    That is as it was read, at whatever level suits it, and by the better of those accounts.
    """
    noise, doubt, wander = _variances(model, name)
    errors = _errors(model, name, scaled, starts)
    doubts, levels = np.reshape([doubt, 1e6 * noise + doubt], (2, 1, 1)), np.zeros(1)
    scores = np.zeros((2, *errors.shape))
    first = _errors(model, name, scaled[:, :1], starts, initial=True)[..., 0]
    scores[0, ..., 0] = np.nan_to_num(first) / sum(_variances(model, name, initial=True)) ** 0.5
    for row in range(1, scaled.shape[1]):  # a Kalman filter for the level
        is_read = np.isfinite(errors[:, :1, row])
        misses = np.where(is_read, errors[..., row] - levels, 0)
        scores[..., row] = misses / np.sqrt(noise + doubts)
        gains = is_read * doubts / (noise + doubts)
        levels, doubts = levels + gains * misses, (1 - gains) * doubts + wander
        # The free level goes with a jump at once, and with a lesser shift soon.
        levels[1] = np.where(abs(scores[1, ..., row]) > JUMP, errors[..., row], levels[1])
        doubts[1] += noise / FOLLOWING**2
    as_read, shifted = (FREEDOM + 1) * np.log(np.hypot(1, scores / FREEDOM**0.5)).cumsum(axis=-1)
    # A fault may begin at any row.
    sound = np.minimum.accumulate(np.minimum(as_read - shifted, 0), axis=-1)
    return np.array([as_read, shifted, np.minimum(as_read, sound + shifted + SHIFT)])


def _errors(model: Model, name: str, scaled: Floats, starts: Ints, initial: bool = False) -> Floats:
    """Shape (sequences, starts, rows); NaN where an observed parent is missing."""
    terms, rows = _terms(model, name, initial), np.arange(scaled.shape[1])
    times, places = np.unique(starts[..., None] + rows, return_inverse=True)
    baselines = model.baseline_at(times.astype(float), [each for each, _ in terms]).T
    errors = -Parameters.pack(model.conditional(name, initial).rows).intercept.mean()
    for ((each, lag), size), baseline in zip(terms.items(), baselines, strict=True):
        values = scaled[:, None, :, model.variables.index(each)] - baseline[places]
        errors = errors + size * np.where(rows < lag, np.nan, np.roll(values, lag, axis=-1))
    return np.asarray(errors)


def _terms(model: Model, name: str, initial: bool = False) -> dict[tuple[str, int], float]:
    """A reading less what its observed parents add, by variable and lag."""
    weights = model.conditional(name, initial).mean_weights.items()
    return {(name, 0): 1.0} | {each: -size for each, size in weights if each.name in model.observed}


def _variances(model: Model, name: str, initial: bool = False) -> tuple[float, float, float]:
    """Of the noise, and of the first value and the steps of one level for the other parents."""
    conditional = model.conditional(name, initial)
    rows = Parameters.pack(conditional.rows)
    first, steps = (
        sum(
            (size * max(model.conditional(parent.name, at_first).deviations)) ** 2
            for parent, size in conditional.mean_weights.items()
            if parent.name not in model.observed
        )
        for at_first in (True, False)
    )
    spread = float(rows.intercept.var())
    return float(rows.variance.max() + spread + steps) or 1e-18, first + spread, steps
