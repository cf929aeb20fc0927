"""Residuals from the whole unrolled joint, and control charts from their definitions."""

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_normal

from naive.enumeration import gaussian, histories, readings, row_of


def last_residuals(document, evidence):
    """For each continuous reading of the last step: of the mixture, predicted, and left out."""
    steps, names, values = len(evidence), document["continuous"], readings(document, evidence)
    read = [name for name in names if name in evidence[-1]]
    known = np.flatnonzero(~np.isnan(values))
    past = known[known % steps < steps - 1]
    found = []
    for history, prior in histories(document, evidence):
        mean, covariance = gaussian(document, steps, history)
        # What is observed: the past, and each reading less the effects of the step's others.
        within = np.zeros((len(names),) * 2)
        for child, name in zip(within, names, strict=True):
            weights = row_of(document, name, steps - 1, history)["weights"]
            child[:] = [weights.get(parent, 0) for parent in names]
        seen = np.isin(names, read)
        effects = np.linalg.solve(np.eye(len(names)) - within * ~seen, within * seen)
        cells = np.eye(len(values))
        last = cells[steps - 1 :: steps]
        picks = np.vstack([cells[past], (last - effects @ last)[seen]])
        errors, spread = picks @ (np.nan_to_num(values) - mean), picks @ covariance @ picks.T
        before, present = np.arange(len(past)), range(len(past), len(picks))
        everything = np.arange(len(picks))
        predicted = np.array([_given(errors, spread, i, before) for i in present]).T
        left_out = np.array(
            [_given(errors, spread, i, np.delete(everything, i)) for i in present]
        ).T
        logs = [np.log(prior) + _log_density(errors, spread, part) for part in (before, everything)]
        found.append((*logs, *predicted, *left_out))
    earlier, later, errors, variances, left_errors, left_variances = map(
        np.array, zip(*found, strict=True)
    )
    earlier, later = softmax(earlier), softmax(later)
    error = earlier @ errors
    mixed = error / np.sqrt(earlier @ (variances + (errors - error) ** 2))
    charted = later @ (errors / variances**0.5), later @ (left_errors / left_variances**0.5)
    return dict(zip(read, zip(mixed, *charted, strict=True), strict=True))


def _given(errors, spread, index, others):
    slopes = np.linalg.solve(spread[np.ix_(others, others)], spread[others, index])
    return errors[index] - slopes @ errors[others], spread[index, index] - slopes @ spread[
        others, index
    ]


def _log_density(errors, spread, part):
    return (
        multivariate_normal.logpdf(errors[part], cov=spread[np.ix_(part, part)]) if len(part) else 0
    )


def blame(residuals, values):
    """Of one continuous reading that never repeats in normal running. NaN is an unscored step."""
    sizes = np.nan_to_num(abs(residuals))
    tamed = np.sign(residuals) * np.minimum(sizes, 4 + 4 * np.log(np.maximum(sizes, 4) / 4))
    found = []
    for step in range(len(residuals)):
        weights = 0.1 * 0.9 ** np.arange(step, -1, -1)
        mean = weights @ np.nan_to_num(tamed[: step + 1])
        square = 1 + weights @ np.nan_to_num(tamed[: step + 1] ** 2 - 1)
        variance = max(square - mean**2, 1)
        shift = np.sqrt(19 * (mean**2 + variance - 1 - np.log(variance)))
        filled = values[: step + 1][~np.isnan(values[: step + 1])]
        repeats = np.cumprod(filled[::-1] == values[step])[1:].sum()
        silence = np.cumprod(np.isnan(values[step::-1])).sum()
        found.append(max(sizes[step], shift, repeats, silence))
    return np.array(found)


def held_residuals(values, step_variance, start):
    """Of a hidden walk plus noise of variance 1, by a filter that reads nothing from `start` on."""
    level, doubt, found = 0.0, 1.0, []
    for step, value in enumerate(values):
        doubt += step_variance
        found.append((value - level) / np.sqrt(1 + doubt))
        if step < start:
            doubt /= 1 + doubt
            level += doubt * (value - level)
    return found
