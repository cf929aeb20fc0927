"""Correlations, which are all that the structure learners see of a numeric table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from twoslice.compute import Floats, Ints, kernel, one_blas_thread, parallel_map, spans, squared
from twoslice.structure.independence import DETERMINED

BLOCK = 384  # columns at most; wider blocks multiply faster, but give fewer threads work
MOST_IN_DOUBLE = 12_000  # columns; a larger matrix is stored in single precision
DETERMINED_IN_SINGLE = 1e-6

Parts = Sequence[tuple[Ints, slice]]  # the rows and the columns of each


@dataclass(frozen=True, eq=False)
class Correlations:
    matrix: Floats
    rows: int

    @property
    def size(self) -> int:
        return len(self.matrix)

    @property
    def floor(self) -> float:
        """A share of variance that rounding alone can leave."""
        return DETERMINED_IN_SINGLE if self.matrix.itemsize < 8 else DETERMINED

    def among(self, columns: Ints) -> "Correlations":
        return Correlations(self.matrix[np.ix_(columns, columns)], self.rows)

    def rough(self, rows: Ints, columns: Ints) -> Floats:
        """A block of the matrix, to four digits or more."""
        first, end = columns.min(), columns.max() + 1
        return self.matrix[rows, first:end].take(columns - first, axis=1)

    def pairs(self, firsts: Ints, seconds: Ints) -> Floats:
        return self.matrix[firsts, seconds]

    def fill_blocks(self, columns: Ints, counts: Ints, blocks: Floats) -> None:
        """The matrices among so many of each row of `columns`, flattened and end to end."""
        _look_up_blocks(self.matrix, columns, counts, blocks)

    def whole(self, threads: int) -> "Correlations":
        return self

    def given(self, columns: Ints) -> "Correlations":
        """Partial correlations. These columns stay in place, as constants."""
        if not len(columns):
            return self
        return self.less(shared_parts(self.matrix[columns], self.matrix[np.ix_(columns, columns)]))

    def less(self, shared: Floats) -> "Correlations":
        """Of what is left of each column without `shared`, from `shared_parts`."""
        left = np.matmul(-shared.T.astype(self.matrix.dtype), shared.astype(self.matrix.dtype))
        left += self.matrix
        return normalised(left, max(self.rows - len(shared), 3))


@dataclass(frozen=True, eq=False)
class TableCorrelations(Correlations):
    """As measured, with each column's moments. A constant has deviation 0, and correlations 0."""

    means: Floats
    deviations: Floats


@dataclass(frozen=True, eq=False)
class WideCorrelations:
    """As `TableCorrelations`, where a matrix would not fit. They are computed as needed."""

    standardised: Floats  # (columns, rows) in single precision, each at mean 0 and length 1
    rows: int
    means: Floats
    deviations: Floats
    floor = DETERMINED_IN_SINGLE

    @property
    def size(self) -> int:
        return len(self.standardised)

    @one_blas_thread()
    def among(self, columns: Ints) -> Correlations:
        return Correlations(products_among(self.standardised, columns), self.rows)

    def rough(self, rows: Ints, columns: Ints) -> Floats:
        first, end = columns.min(), columns.max() + 1
        block = self.standardised[rows] @ self.standardised[first:end].T
        return block.take(columns - first, axis=1)

    def pairs(self, firsts: Ints, seconds: Ints) -> Floats:
        return _products_of_pairs(self.standardised, firsts, seconds)

    def fill_blocks(self, columns: Ints, counts: Ints, blocks: Floats) -> None:
        _multiply_blocks(self.standardised, columns, counts, blocks)

    def whole(self, threads: int) -> Correlations:
        """With a matrix, however large."""
        matrix = correlate(self.standardised.T.astype(float, order="C"), threads).matrix
        return Correlations(matrix, self.rows)


AnyCorrelations = Correlations | WideCorrelations
Measured = TableCorrelations | WideCorrelations


def shared_parts(covariances: Floats, among: Floats) -> Floats:
    """From some variables' covariances with all columns, to those of their orthonormal basis."""
    sizes, directions = np.linalg.eigh(among.astype(float))
    real = sizes > DETERMINED * sizes.max(initial=0)
    return (directions[:, real] / np.sqrt(sizes[real])).T @ covariances


def normalised(covariance: Floats, rows: int) -> Correlations:
    """In place, from the covariances of columns whose variances were near 1."""
    result, variances = Correlations(covariance, rows), covariance.diagonal()
    scales = 1 / np.sqrt(np.where(variances > result.floor, variances, np.inf))
    covariance *= scales
    covariance *= scales[:, None]
    np.fill_diagonal(covariance, 1)
    return result


def matrix_bytes(columns: int) -> int:
    return columns**2 * _precision(columns).itemsize


def correlate(values: Floats, threads: int = 1) -> TableCorrelations:
    """Of the columns of an array of shape (rows, columns)."""
    return correlate_parts(values, [(np.arange(len(values)), slice(0, values.shape[1]))], threads)


def correlate_parts(values: Floats, parts: Parts, threads: int) -> TableCorrelations:
    """Of the columns of `values[rows, columns]` for each of the parts, side by side.

    Fixed blocks, each on one BLAS thread, give the same bits on any number of threads. They also
    avoid a crash of threaded OpenBLAS at 20,000 columns.
    """
    blocks, means, deviations = _in_blocks(values, parts, threads, lambda *block: block)
    matrix = np.empty((len(means),) * 2, _precision(len(means)))

    def multiply(pair: tuple[tuple[slice, Floats], ...]) -> None:
        (left, first), (right, second) = pair
        matrix[left, right] = product = (first.T @ second).clip(-1, 1)
        matrix[right, left] = product.T

    with one_blas_thread():
        parallel_map(multiply, combinations_with_replacement(blocks, 2), threads, "Correlating")
    np.fill_diagonal(matrix, 1)
    return TableCorrelations(matrix, len(parts[0][0]), means, deviations)


def standardise_parts(values: Floats, parts: Parts, threads: int) -> WideCorrelations:
    """As `correlate_parts`, for a wide table."""
    size, rows = sum(columns.stop - columns.start for _, columns in parts), len(parts[0][0])
    standardised: Floats = np.empty((size, rows), np.float32)

    def keep(place: slice, block: Floats) -> None:
        standardised[place] = block.T

    _, means, deviations = _in_blocks(values, parts, threads, keep)
    return WideCorrelations(standardised, rows, means, deviations)


def _in_blocks(
    values: Floats, parts: Parts, threads: int, keep: Callable[[slice, Floats], Any]
) -> tuple[list[Any], Floats, Floats]:
    """Call `keep` with the place of each block of columns, and the block, standardised.

    Returns what it gave, and the columns' means and deviations.
    """
    pieces, size = [], 0
    for rows, columns in parts:
        width = columns.stop - columns.start
        for place in spans(size, size + width, math.ceil(width / math.ceil(width / BLOCK))):
            pieces.append((rows, columns.start + place.start - size, place))
        size += width
    means, deviations = np.empty(size), np.empty(size)

    def standardise(piece: tuple[Ints, int, slice]) -> Any:
        rows, first, place = piece
        block = np.empty((len(rows), place.stop - place.start))
        scratch = np.zeros((3, block.shape[1]))
        _standardise(values, rows, first, block, means[place], deviations[place], scratch)
        return keep(place, block)

    return parallel_map(standardise, pieces, threads), means, deviations


def _precision(columns: int) -> np.dtype:
    return np.dtype(np.float64 if columns <= MOST_IN_DOUBLE else np.float32)


@kernel
def _standardise(
    values: Floats,
    rows: Ints,
    first: int,
    block: Floats,
    means: Floats,
    deviations: Floats,
    scratch: Floats,
) -> None:
    """Fill `block` with the columns from `first` on, at mean 0 and length 1."""
    count, width = block.shape
    origin = values[rows[0], first : first + width]
    extent, centre, scale = scratch[0], scratch[1], scratch[2]
    for index, row in enumerate(rows):
        cells, shifted = values[row, first : first + width], block[index]
        for column in range(width):
            shifted[column] = cells[column] - origin[column]
        for column in range(width):
            extent[column] = max(extent[column], abs(shifted[column]))
            centre[column] += shifted[column]
    # Dividing by the range first keeps the squares finite in any units.
    for column in range(width):
        centre[column] /= count
        scale[column] = 1 / extent[column] if extent[column] else 0.0
        means[column], deviations[column] = origin[column] + centre[column], 0
    for shifted in block:
        for column in range(width):
            deviations[column] += squared((shifted[column] - centre[column]) * scale[column])
    for column in range(width):
        scale[column] /= math.sqrt(deviations[column]) if extent[column] else 1.0
        deviations[column] = math.sqrt(deviations[column] / count) * extent[column]
    for shifted in block:
        for column in range(width):
            shifted[column] = (shifted[column] - centre[column]) * scale[column]


@kernel
def _look_up_blocks(matrix: Floats, columns: Ints, counts: Ints, blocks: Floats) -> None:
    for index, width in enumerate(counts):
        listed, block, blocks = columns[index], blocks[: width * width], blocks[width * width :]
        for i in range(width):
            for j in range(i + 1):
                block[i * width + j] = block[j * width + i] = matrix[listed[i], listed[j]]


@kernel
def _multiply_blocks(standardised: Floats, columns: Ints, counts: Ints, blocks: Floats) -> None:
    place = 0
    for index, width in enumerate(counts):
        for value in products_among(standardised, columns[index, :width]).ravel():
            blocks[place] = value
            place += 1


@kernel
def _products_of_pairs(standardised: Floats, firsts: Ints, seconds: Ints) -> Floats:
    products = np.empty(len(firsts))
    for pair in range(len(products)):
        first, second, total = standardised[firsts[pair]], standardised[seconds[pair]], 0.0
        for row in range(len(first)):
            total += np.float64(first[row]) * np.float64(second[row])
        products[pair] = total
    return products


@kernel
def products_among(standardised: Floats, columns: Ints) -> Floats:
    """Their correlations, summed in double precision so that a pair has the same in any block."""
    cells = np.empty((len(columns), standardised.shape[1]))
    for place in range(len(columns)):
        single, copy = standardised[columns[place]], cells[place]
        for row in range(len(single)):
            copy[row] = single[row]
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
