"""How likely a design's rows are under each class."""

import math

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, parallel_map, spans, squared, unsigned
from twoslice.learning.regressions import Regressions

ROWS_PER_PIECE = 256  # whose cells stay in the processor's cache


def log_likelihoods(
    fit: Regressions, values: Floats, rows: Ints, subsets: Bools, threads: int = 1
) -> Floats:
    """Shape (subsets of the variables, rows, classes), but for a constant.

    A family with an empty cell is left out.
    """

    def of_piece(span: slice) -> Floats:
        return _log_likelihoods(fit, values, rows[span], np.ascontiguousarray(subsets.T))

    pieces = parallel_map(of_piece, spans(0, len(rows), ROWS_PER_PIECE), threads)
    return np.concatenate(pieces, axis=2).mT.copy()


@kernel
def _log_likelihoods(fit: Regressions, values: Floats, rows: Ints, counted: Bools) -> Floats:
    """`counted` is by variable and subset. The innermost loops run over rows, and vectorise."""
    flat, bases, count = values.ravel(), rows * values.shape[1], len(rows)
    classes, subsets = len(fit.variances), counted.shape[1]
    cells, totals = np.empty(count), np.zeros((subsets, classes, count))
    terms = np.empty((classes, count))
    for variable in range(len(counted)):
        distinct = classes if fit.class_effects[variable] else 1
        for row in range(count):
            cells[row] = flat[unsigned(bases[row] + variable)]
        for label in range(distinct):
            intercept = fit.intercepts[label, variable]
            for row in range(count):
                terms[label, row] = cells[row] - intercept
        for edge in range(fit.starts[variable], fit.starts[variable + 1]):
            offset = fit.offsets[edge]
            for row in range(count):
                cells[row] = flat[unsigned(bases[row] + offset)]
            for label in range(distinct):
                weight = fit.weights[label, edge]
                for row in range(count):
                    terms[label, row] -= weight * cells[row]
        for label in range(distinct):
            variance = fit.variances[label, variable]
            precision, log_variance = 1 / variance, math.log(variance)
            for row in range(count):
                term = -(precision * squared(terms[label, row]) + log_variance) / 2
                terms[label, row] = 0 if math.isnan(term) else term
        for subset in range(subsets):
            for label in range(classes if counted[variable, subset] else 0):
                source = min(label, distinct - 1)
                for row in range(count):
                    totals[subset, label, row] += terms[source, row]
    return totals
