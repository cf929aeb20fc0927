"""A model's free numbers as a vector, in which a straight line stays valid and means much.

A probability is its square root, a variance its logarithm, and an intercept is taken with every
variable at its centre.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.model.network import Network, row_owners
from twoslice.model.parameters import Parameters

LEAST_PROBABILITY = 1e-12  # so that what the model allowed stays possible
MOST_LOG_VARIANCE = 690


@dataclass(frozen=True, eq=False)
class Coordinates:
    network: Network
    given: Parameters
    free: Parameters  # masks
    centres: Floats  # (variables,)

    @cached_property
    def variables(self) -> Ints:
        """By row."""
        return row_owners(self.network)[1]

    @cached_property
    def inputs(self) -> Ints:
        """The variable that each weight multiplies."""
        return self.network.continuous_parents[row_owners(self.network)] % len(self.centres)

    def shifts(self, weights: Floats) -> Floats:
        """What each intercept gains, when the variables are measured from their centres."""
        return (
            np.einsum("ij,ij->i", weights, self.centres[self.inputs]) - self.centres[self.variables]
        )

    def pick(self, parts: Parameters) -> Floats:
        """The free entries, end to end."""
        return np.concatenate([part[free] for part, free in zip(parts, self.free, strict=True)])

    def point(self, numbers: Parameters) -> Floats:
        probabilities, intercept, weights, variance = numbers
        log_variance = np.log(np.where(self.free.variance, variance, 1))
        intercept = intercept + self.shifts(weights)
        return self.pick(Parameters(np.sqrt(probabilities), intercept, weights, log_variance))

    def numbers(self, point: Floats) -> Parameters:
        """Those that are not free are as given, to the last bit."""
        free, numbers = self.free, Parameters(*(part.copy() for part in self.given))
        ends = np.cumsum([np.count_nonzero(mask) for mask in free])
        roots, centred, weights, log_variance = np.split(point, ends[:-1])
        numbers.probabilities[free.probabilities] = np.maximum(roots**2, LEAST_PROBABILITY)
        rows = free.probabilities.any(axis=1)
        numbers.probabilities[rows] /= numbers.probabilities[rows].sum(axis=1, keepdims=True)
        numbers.weights[free.weights] = weights
        numbers.intercept[free.intercept] = centred - self.shifts(numbers.weights)[free.intercept]
        numbers.variance[free.variance] = np.exp(np.minimum(log_variance, MOST_LOG_VARIANCE))
        return numbers
