"""How much of a step in a gap the next row still remembers.

With no reading to thin it out, the mixture of a gap grows large. But a merge keeps its mean and
covariance, and loses only its shape. That matters no more than as far as the model remembers it.
"""

import numpy as np

from twoslice.compute import Bools, Floats, kernel
from twoslice.inference.mixture.budget import BeamBudget, make_budget
from twoslice.inference.mixture.lattice import filter_sequence
from twoslice.inference.posterior import VARIANCE, marginal_starts
from twoslice.model.network import Network, at_rest, has_curves, lenient

LONG_GAP = 32  # steps; a shorter one would not repay finding out
# A step back costs the cube of the hidden cells, so that a day's gap would take minutes. Where a
# step's budget is under so many covariances, a gap keeps one component for each discrete state,
# and only that state's evidence is carried back through more than a LONG_GAP, unless a number that
# is never read, such as a level, joins the gap's two sides.
WIDE, FAINT = 5000, 1e-100
# The fading is followed for so many steps, and for this share of the gap. It is then held level.
LEAST_FOLLOWED, FOLLOWED_SHARE = 128, 1 / 8
# A broad component shrinks along with the distances that are measured in its deviations. They fall
# only once it is as narrow as the noise, whose variance is taken to be at most so many times less.
BREADTH = 1e8


def with_fading(budget: BeamBudget, evidence: Floats, shown: Bools) -> BeamBudget:
    """For a sequence in which the steps that are not `shown` are gaps."""
    network, may_merge = budget.network, budget.most_dimensions and budget.most_branches > 1
    if shown.all() or not may_merge:
        return budget
    rows, steps = np.append(np.flatnonzero(shown), len(shown)), np.arange(len(shown))
    ahead = (rows[rows.searchsorted(steps)] - steps - network.depth).clip(min=0)
    if budget.most_dimensions**2 * WIDE > budget.operations:
        remembered = (network.states == 0) & (budget.reach > 0)
        is_joined = np.isnan(evidence[:, remembered]).all(axis=0).any()
        return budget._replace(fading=np.where(shown, 1, FAINT * (is_joined | (ahead < LONG_GAP))))
    if (longest := int(ahead.max())) < LONG_GAP or has_curves(network):
        return budget
    followed = min(longest, LEAST_FOLLOWED + int(FOLLOWED_SHARE * longest))
    # The past is forgotten at once, where a state has weights of 0, or else it shrinks.
    unbroken = _surviving(network._replace(weights=_links(network)), followed)
    shrunk = BREADTH * _surviving(network, followed)
    return budget._replace(fading=np.minimum(unbroken, shrunk).take(ahead, mode="clip"))


@kernel
def _links(network: Network) -> Floats:
    """A weight of 1 for each that is not 0."""
    return np.abs(np.sign(network.weights))


def _surviving(network: Network, steps: int) -> Floats:
    """After 0 to so many steps: at most what share of a disturbance's variance is left.

    One component for each discrete state is exact for that, as it needs only moments.
    """
    budget, past = make_budget(at_rest(network))._replace(components=1), network.depth
    blank = np.full((past + steps, len(network.states)), np.nan)
    # Every discrete state is disturbed, however rare: later readings may confirm it.
    anywhere = budget._replace(network=lenient(budget.network, blank[0], least=0.0))
    start = filter_sequence(anywhere, blank[:past]).filtered
    assert start is not None
    start.means[:], start.covariances[:] = 0, np.eye(start.means.shape[1])
    starts = marginal_starts(network, remembered := (network.states == 0) & (budget.reach > 0))
    marginals = filter_sequence(budget._replace(starts=starts), blank, start, past).marginals
    variances = marginals[:, starts[:-1][remembered] + VARIANCE]
    with np.errstate(invalid="ignore"):  # it may have grown beyond all numbers
        # The variance is a mean over those states, and one alone may hold all of it.
        shares = len(start.means) * (variances / variances.max(axis=0, initial=1)).max(axis=1)
    return np.append(1, np.maximum.accumulate(np.fmin(shares, 1)[::-1])[::-1])
