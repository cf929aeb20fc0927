"""A design's standardised columns, as the factors' EM needs them: in products with a few series."""

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Floats
from twoslice.learning.design import Design, factor_lags
from twoslice.structure.correlations import shared_parts
from twoslice.structure.pdag import Pdag

LEAST_VARIANCE = 1e-6  # of a reading's own noise, where the reading's variance is 1


class FactorSample:
    """Steps are numbered by their place in `design.present`. All is given any class."""

    def __init__(self, whole: Design, dag: Pdag, threads: int) -> None:
        """Of the numbers but the factors, given the labels that move them in the DAG."""
        chosen, labelled = whole.is_numeric & ~whole.is_factor[whole.past :], whole.labelled()
        self.design = design = labelled.only(chosen)
        self.columns = whole.columns_of(chosen)
        self.correlations = correlations = design.whole_block(threads)
        self.lags = factor_lags(design.past_lags)
        self.targets = design.past + np.flatnonzero(design.responds)
        self.values = (design.values[design.present] - design.centres) / design.scales
        is_row = np.isin(design.present, design.rows)
        self.rows, self.others = np.flatnonzero(is_row), np.flatnonzero(~is_row)
        deviations = np.where(correlations.deviations > 0, correlations.deviations, np.inf)
        self._stretch = design.scales[design.variables] / deviations
        self._column_lags = [*reversed(design.past_lags), 0]
        marks = _moving_labels(labelled, dag).T
        marks -= marks.mean(axis=1, keepdims=True)
        self._contrasts = shared_parts(marks, marks @ marks.T)  # orthonormal
        self.label_parts = self.covariances(self._contrasts.T * np.sqrt(len(design.rows)))

    def centred(self, series: Floats) -> Floats:
        """Series over the rows, less what a constant and the labels explain."""
        return series - series.mean(axis=0) - self._contrasts.T @ (self._contrasts @ series)

    def windows(self, series: Floats) -> Floats:
        """From shape (steps, factors, ...) to (rows, factor lags × factors, ...)."""
        return np.concatenate([series[self.rows - lag] for lag in self.lags], axis=1)

    def covariances(self, centred: Floats) -> Floats:
        """Of series over the rows with every column, shape (series, columns)."""
        spread = np.zeros((len(self.values), len(self._column_lags), centred.shape[1]))
        for index, lag in enumerate(self._column_lags):
            spread[self.rows - lag, index] = centred
        sums = np.tensordot(spread, self.values, (0, 0)).swapaxes(0, 1)
        return sums.reshape(centred.shape[1], self.design.size) * self._stretch / len(self.rows)

    def combine(self, weights: Floats) -> Floats:
        """Sums of the columns, with weights of shape (columns, sums), over the rows."""
        by_lag = (weights * self._stretch[:, None]).reshape(
            -1, self.values.shape[1], len(weights.T)
        )
        sums = np.tensordot(self.values, by_lag, (1, 1))
        places = enumerate(self._column_lags)
        return self.centred(np.sum([sums[self.rows - lag, index] for index, lag in places], axis=0))

    def regress(self, dag: Pdag, shared: Floats) -> tuple[csr_array, Floats]:
        """The weights that turn the columns into the targets' residuals, and their variances.

        `shared` is the part of each column that the labels and the factors explain.
        """
        arcs = dag.adjacency()[self.targets]
        counts, variances = np.diff(arcs.indptr), np.empty(len(self.targets))
        for count in np.unique(counts):
            alike = np.flatnonzero(counts == count)
            edges = arcs.indptr[alike, None] + np.arange(count)
            family = np.column_stack([arcs.indices[edges], self.targets[alike]])
            parts = shared.T[family]
            left = self.correlations.matrix[family[:, :, None], family[:, None]] - parts @ parts.mT
            among = left[:, :-1, :-1] + self.correlations.floor * np.eye(count)
            arcs.data[edges] = slopes = np.linalg.solve(among, left[:, :-1, -1:])[..., 0]
            variances[alike] = left[:, -1, -1] - (slopes * left[:, -1, :-1]).sum(axis=1)
        places = np.arange(len(counts)), self.targets
        whole = csr_array((np.ones(len(counts)), places), shape=arcs.shape)
        return whole - arcs, np.maximum(variances, LEAST_VARIANCE)


def _moving_labels(design: Design, dag: Pdag) -> Floats:
    """Indicators over the rows: of the class, and of each label at the lags where it acts."""
    sources = [a for a, b in dag.arcs() if design.is_numeric[design.variables[b]]]
    moving = np.zeros((design.depth + 1, len(design.names)), bool)
    moving[design.lags[sources], design.variables[sources]] = True
    lags = sorted({0, *np.flatnonzero((moving & design.is_label).any(axis=1))})
    return np.hstack([design.indicators(moving[lag])[design.rows - lag] for lag in lags])
