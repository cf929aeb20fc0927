"""Products of standardised columns, which are their correlations.

They are summed in double precision, so that a pair has one correlation in any block.
"""

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel


@inner_kernel
def product(standardised: Floats, first: int, second: int) -> float:
    total = 0.0
    for row in range(standardised.shape[1]):
        total += np.float64(standardised[first, row]) * np.float64(standardised[second, row])
    return total


@kernel
def products_of_pairs(standardised: Floats, firsts: Ints, seconds: Ints) -> Floats:
    products = np.empty(len(firsts))
    for pair in range(len(products)):
        products[pair] = product(standardised, firsts[pair], seconds[pair])
    return products


@kernel
def products_among(standardised: Floats, columns: Ints) -> Floats:
    cells = np.empty((len(columns), standardised.shape[1]))
    for place in range(len(columns)):
        own, copy = standardised[columns[place]], cells[place]
        for row in range(len(own)):
            copy[row] = own[row]
    products, scales = np.dot(cells, cells.T), np.zeros(len(columns))
    # Rounding has left the lengths near 1. Taking them for 1 could make a variance negative.
    for place in range(len(columns)):
        if products[place, place]:
            scales[place] = 1 / np.sqrt(products[place, place])
    for place in range(len(columns)):
        for other in range(len(columns)):
            products[place, other] *= scales[place] * scales[other]
        products[place, place] = 1
    return products
