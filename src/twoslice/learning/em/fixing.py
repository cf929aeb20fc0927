"""Which of a model's parameters `fit` may change, and those as one vector."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.errors import InputError, listing, nearest, option
from twoslice.model.conditional import Parameters
from twoslice.model.model import Model
from twoslice.model.network import Network, is_line, is_noisy, row_owners, weighted_parents

INITIAL, ANY = "initial", "*"
PARTS = Parameters._fields
LEAST_PROBABILITY = 1e-12  # so that what the model allowed stays possible
MOST_LOG_VARIANCE = 690


def free_parameters(
    model: Model, network: Network, parameters: Parameters, fix: Iterable[str]
) -> Parameters:
    """Masks. A zero stays zero, and a variance of 0 leaves EM no way to move its regression."""
    slices, variables = row_owners(network)
    noisy = (network.states[variables] == 0) & is_noisy(parameters)
    possible = parameters.probabilities > 0
    free = Parameters(
        possible & (possible.sum(axis=1, keepdims=True) > 1),
        noisy.copy(),
        noisy[:, None] & (parameters.weights != 0),
        noisy,
    )
    for pattern in fix:
        if pattern == INITIAL:
            for mask in free:
                mask[slices == 0] = False
            continue
        name, part = _read_pattern(model, pattern)
        rows = slice(None) if name == ANY else variables == model.variables.index(name)
        for field in PARTS if part == ANY else [part]:
            getattr(free, field)[rows] = False
    return free


def _read_pattern(model: Model, pattern: object) -> tuple[str, str]:
    name, dot, part = str(pattern).rpartition(".")
    given = option("fix", pattern)
    if not dot:
        raise InputError(
            f"{given} must be {INITIAL!r} or VARIABLE.PART, with {ANY!r} for any variable; the "
            f"parts are {listing(PARTS)}"
        )
    if part not in (*PARTS, ANY):
        raise InputError(f"{given}: there is no part {part!r}; {nearest(part, PARTS)}")
    if name == ANY:
        return name, part
    if name not in model.variables:
        hint = nearest(name, model.variables)
        raise InputError(f"{given}: the model has no variable {name!r}; {hint}")
    parts = PARTS[:1] if name in model.discrete else PARTS[1:]
    if part not in (*parts, ANY):
        raise InputError(f"{given}: {name!r} has only {listing(parts)}")
    return name, part


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The free parameters as a vector, in which a straight line stays valid and means much.

    A probability is its square root, a variance its logarithm, and an intercept is taken with every
    variable at its centre.
    """

    network: Network
    given: Parameters
    free: Parameters  # masks
    centres: Floats  # (variables,)

    @cached_property
    def variables(self) -> Ints:
        """By row."""
        return row_owners(self.network)[1]

    @cached_property
    def parents(self) -> Ints:
        """The variable that each weight multiplies."""
        return weighted_parents(self.network)

    @cached_property
    def parent_centres(self) -> Floats:
        """Of what each weight multiplies. A curve is taken as it is."""
        return self.centres[self.parents] * is_line(self.network)

    def shifts(self, weights: Floats) -> Floats:
        """What each intercept gains, when the variables are measured from their centres."""
        inherited = np.einsum("ij,ij->i", weights, self.parent_centres)
        return inherited - self.centres[self.variables]

    def pick(self, parts: Parameters) -> Floats:
        """The free entries, end to end."""
        return np.concatenate([part[free] for part, free in zip(parts, self.free, strict=True)])

    def point(self, parameters: Parameters) -> Floats:
        probabilities, intercept, weights, variance = parameters
        log_variance = np.log(np.where(self.free.variance, variance, 1))
        intercept = intercept + self.shifts(weights)
        return self.pick(Parameters(np.sqrt(probabilities), intercept, weights, log_variance))

    def parameters(self, point: Floats) -> Parameters:
        """Those that are not free are as given, to the last bit."""
        free, parameters = self.free, Parameters(*(part.copy() for part in self.given))
        ends = np.cumsum([np.count_nonzero(mask) for mask in free])
        roots, centred, weights, log_variance = np.split(point, ends[:-1])
        parameters.probabilities[free.probabilities] = np.maximum(roots**2, LEAST_PROBABILITY)
        rows = free.probabilities.any(axis=1)
        parameters.probabilities[rows] /= parameters.probabilities[rows].sum(axis=1, keepdims=True)
        parameters.weights[free.weights] = weights
        parameters.intercept[free.intercept] = (
            centred - self.shifts(parameters.weights)[free.intercept]
        )
        parameters.variance[free.variance] = np.exp(np.minimum(log_variance, MOST_LOG_VARIANCE))
        return parameters
