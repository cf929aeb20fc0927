"""A linear Gaussian posterior, from one dense matrix."""

import numpy as np


def dense_posterior(potentials, steps, count):
    """The mean, the covariance, and -2 log of the integral but for its constant."""
    precision, pull = np.zeros((steps * count,) * 2), np.zeros(steps * count)
    for own_steps, lags, own_precision, pulls in potentials:
        for step, own_pull in zip(own_steps, pulls, strict=True):
            cells = [(step - lag) * count + factor for lag in lags for factor in range(count)]
            precision[np.ix_(cells, cells)] += own_precision
            pull[cells] += own_pull
    covariance = np.linalg.inv(precision)
    mean = covariance @ pull
    return mean, covariance, np.linalg.slogdet(precision)[1] - pull @ mean
