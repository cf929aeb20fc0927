"""A family's sums and likelihoods under each class, one row at a time."""

import numpy as np
from scipy.stats import norm


def family_sums(columns, family, shares):
    """`columns` has a row for each fitted row, and `shares` a column for each class."""
    cells = [np.append(1, row[family]) for row in columns]
    return [
        sum(share * np.outer(row, row) for share, row in zip(by_row, cells, strict=True))
        for by_row in shares.T
    ]


def log_density(row, target, sources, weights, intercept, variance):
    """It is 0 if a cell is empty."""
    density = norm.logpdf(row[target], intercept + row[sources] @ weights, np.sqrt(variance))
    return np.nan_to_num(density)
