"""Where a sequence with no times starts, among the rows that a learned baseline counts.

The start is the one under which the model's regressions fit best. The first rows choose, and
later ones only break their ties, so that a fault which comes later cannot move the sequence.
"""

import math
from functools import cache

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.model.conditional import Parameters
from twoslice.model.model import Model

FIRST, OPENING = 20, 160  # the rows that choose, and all that count
WITNESSES = 8  # the readings that count: those whose baselines stand out most
NEAR, REACH = 2000, 100  # the search: in rows tried one by one, and in training lengths
FREEDOM = 10  # of Student's t, under which a reading that fits no start has little say
LEAD = 4  # in nats: what a likely start needs over the usual one, and any other over that


def is_placed(model: Model) -> bool:
    """Whether the model knows where its training rows end. If not, every sequence starts at 0."""
    return bool(model._baseline and model._baseline.training_rows)


def find_starts(model: Model, sequences: list[Floats], index: int = 0) -> list[int]:
    """From each one's readings. `index` is the number that the table gives to its first row."""
    search, lead = _Search(model), LEAD + math.log(len(sequences))
    return [search.start(readings[:OPENING], index, lead) for readings in sequences]


class _Search:
    def __init__(self, model: Model) -> None:
        assert model._baseline
        _, trend, waves, self.end, _ = model._baseline
        self.model, self.moments = model, cache(self._moments)
        span = math.ceil(max([self.end, *(wave.period for wave in waves)]))
        self.last, near = REACH * span if trend else span, min(2 * span, NEAR)
        steps = np.append(np.arange(near), np.geomspace(near, self.last, 100).astype(int))
        self.steps = np.append(-steps, steps)
        times = np.geomspace(1, span + 1, 100)  # even steps could keep meeting one phase
        swings = zip(model.variables, model.baseline_at(times, model.variables).var(0), strict=True)
        sizes = {name: swing / self.moments(name, False)[1] for name, swing in swings if swing}
        self.witnesses = sorted(sizes, key=sizes.__getitem__)[-WITNESSES:]

    def start(self, readings: Floats, index: int, lead: float) -> int:
        model, zero, tail = self.model, np.zeros(1), max(self.end - len(readings), 0)
        scaled = model.admitting(readings).encode(readings, zero)
        scaled = scaled + model.baseline_at(zero, model.variables)
        likely = np.array([index, 0, self.end, tail] if index else [0, self.end, tail])
        handicaps = np.where(likely == (index if index == self.end else 0), 0, lead)
        starts, first, new = likely[:0], zero[:0], likely
        while len(new):  # the steps grow, so the best start so far soon reaches the best of all
            starts = np.append(starts, new)
            first = np.append(first, self._costs(scaled[:FIRST], 0, new)[0])
            new = np.setdiff1d((starts[first.argmin()] + self.steps).clip(0, self.last), starts)
        handicaps = np.append(handicaps, np.full(len(starts) - len(likely), 2 * lead))
        kept = first <= first.min() + 3 * lead
        starts, costs = starts[kept], first[kept] + handicaps[kept]
        if len(scaled) > FIRST:
            as_read, shapes, capped = self._costs(scaled, FIRST, starts)
            levels = as_read - shapes  # a fault may have shifted them, so their say is limited
            costs += capped + np.minimum(levels - levels.min(), LEAD)
        return int(starts[costs.argmin()])

    def _costs(self, scaled: Floats, begin: int, starts: Ints) -> Floats:
        """Shape (3, starts): the misfit of the rows from `begin` on, in nats.

        That is as read, at the best level, and the latter capped at what noise can give: so faulty
        rows, which fit no start, favour none.
        """
        model, rows, costs = self.model, np.arange(begin, len(scaled)), np.zeros((3, len(starts)))
        times, places = np.unique(starts[:, None] + rows, return_inverse=True)
        for name in self.witnesses:
            intercept, noise = self.moments(name, False)
            errors, variances = np.full(places.shape, intercept), np.full(len(rows), noise)
            doubt = 0.0  # the variance of a level that the errors share
            terms = [((name, 0), -1.0), *model.conditional(name).mean_weights.items()]
            for (each, lag), size in (term for term in terms if term[0][0] not in model.inputs):
                column = scaled[(rows - lag).clip(0), model.variables.index(each)]
                is_read, (mean, spread) = (
                    np.isfinite(column) & (rows >= lag),
                    self.moments(each, True),
                )
                baseline = model.baseline_at(times - float(lag), [each])[places, 0]
                errors += size * np.where(is_read, column.clip(-1e50, 1e50) - baseline, mean)
                if not is_read.any():  # it may persist, and only its steps are sure to be noise
                    doubt, spread = doubt + size**2 * spread, self.moments(each, False)[1]
                variances += size**2 * spread * ~is_read
            weights = np.isfinite(scaled[rows, model.variables.index(name)]) / variances
            doubts = np.array([[doubt], [doubt + 1e12 * noise]])
            explained = (errors @ weights) ** 2 * doubts / (1 + doubts * weights.sum())
            squares = np.maximum(errors**2 @ weights - explained, 0)
            count = np.count_nonzero(weights)
            squares = np.vstack([squares, np.minimum(squares[1], count + 3 * (2 * count) ** 0.5)])
            costs += (FREEDOM + count) / 2 * np.log1p(squares / FREEDOM)
        return costs

    def _moments(self, name: str, initial: bool) -> tuple[float, float]:
        """The mean and variance of a first value, or of what a later step adds to its parents."""
        conditional = self.model.conditional(name, initial)
        rows = Parameters.pack(conditional.rows)
        mean, variance = rows.intercept.mean(), rows.variance.max() + rows.intercept.var()
        for parent, size in conditional.mean_weights.items() if initial else ():
            its_mean, its_variance = self.moments(parent.name, True)
            mean, variance = mean + size * its_mean, variance + size**2 * its_variance
        return float(mean), float(variance) or 1e-18
