"""EM as the search for a fixed point, accelerated by SQUAREM (Varadhan and Roland, 2008).

Two plain steps show how fast the steps shrink, and so how far off their limit lies. A leap there is
kept only if, after one more step, it has done better than the plain ones.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from twoslice.compute import Floats

GROWTH = 4  # of the longest leap allowed, whenever one so long succeeds
PATIENCE = 2  # leaps with no gain, as any one may fail
ROUNDING = 1e-10  # of a score

Result = TypeVar("Result")


class Step(NamedTuple, Generic[Result]):
    """An E-step at one point, and the M-step from there."""

    point: Floats
    score: float  # its log-likelihood, less any penalty; minus infinity if it is impossible
    following: Floats  # the next point
    result: Result  # whatever else the caller wants to know of the point
    tolerance: float  # a gain in score that is not worth more steps
    exact: bool = False  # whether the next point is sure to score no lower
    scales: Floats | float = 1  # that put the coordinates in like units
    least: Floats | float = -math.inf  # the bounds of a leap

    def beats(self, other: "Step[Result]") -> bool:
        return self.score - other.score > other.tolerance + ROUNDING * abs(other.score)


class EmRun(NamedTuple, Generic[Result]):
    best: Step[Result]
    history: list[float]  # the score at the start, and after each plain step or kept leap
    converged: bool
    fall: float = 0  # the greatest in an exact step, beyond rounding


def run_em(
    step: Callable[[Floats], Step[Result]],
    start: Floats,
    most_iterations: int,
    escapes: Callable[[Step[Result]], Iterable[Floats]] = lambda _: (),
) -> EmRun[Result]:
    """Where EM stalls, it goes on from the first of the `escapes` that scores higher."""
    best = last = step(start)
    history, fall = [best.score], 0.0

    def iterations() -> Iterator[Step[Result]]:
        while best.score > -math.inf:
            yield from _squarem(step, best)
            if not (found := next((s for s in map(step, escapes(best)) if s.beats(best)), None)):
                return
            yield found

    for here in iterations():
        history.append(here.score)
        if last.exact and here.exact and last.beats(here):
            fall = max(fall, last.score - here.score)
        best, last = here if here.score >= best.score else best, here
        if len(history) > most_iterations:
            return EmRun(best, history, False, fall)
    return EmRun(best, history, last.score > -math.inf, fall)


def _squarem(step: Callable[[Floats], Step[Result]], here: Step[Result]) -> Iterator[Step[Result]]:
    longest, idle, top = float(GROWTH), 0, here
    while idle < PATIENCE:
        before, here = here, step(here.following)
        yield here
        if not here.score > -math.inf:
            return
        slope = here.point - before.point
        bend = here.following - here.point - slope
        sizes = [float(np.linalg.norm(each * here.scales)) for each in (slope, bend)]
        length = max(sizes[0] / max(sizes[1], 1e-100), 1)  # in plain steps
        if here.exact and (here.score - before.score) * length <= here.tolerance:
            return
        if (length := min(length, longest)) > 1:
            leap = step(
                np.maximum(before.point + 2 * length * slope + length**2 * bend, here.least)
            )
            landed = step(leap.following) if leap.score > -math.inf else leap
            if landed.score >= here.score:
                yield (here := landed)
                longest *= GROWTH if length == longest else 1
            else:
                longest = max(GROWTH, length / GROWTH)
        idle, top = (0, here) if here.beats(top) else (idle + 1, top)
