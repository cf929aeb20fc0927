"""A design's standardised columns, as the factors' EM needs them: in products with a few series."""

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Floats
from twoslice.learning.design import Design, factor_lags
from twoslice.structure.correlations import TableCorrelations, shared_parts
from twoslice.structure.pdag import Pdag

LEAST_VARIANCE = 1e-6  # of a reading's own noise, where the reading's variance is 1


class FactorSample:
    """Steps are numbered by their place in `design.present`. All is given the class."""

    def __init__(self, design: Design, correlations: TableCorrelations) -> None:
        """The design must be labelled, and the correlations are its `whole_block`."""
        self.design, self.correlations = design, correlations
        self.lags = factor_lags(design.past_lags)
        self.targets = design.past + np.flatnonzero(design.responds)
        self.values = (design.values[design.present] - design.centres) / design.scales
        is_row = np.isin(design.present, design.rows)
        self.rows, self.others = np.flatnonzero(is_row), np.flatnonzero(~is_row)
        deviations = np.where(correlations.deviations > 0, correlations.deviations, np.inf)
        self._stretch = design.scales[design.variables] / deviations
        self._column_lags = [*reversed(design.past_lags), 0]
        classes = design.classes[design.rows]
        marks = classes[:, None] == np.unique(classes)
        self._marks = marks / np.sqrt(marks.sum(axis=0))
        contrasts = marks[:, 1:] - marks[:, 1:].mean(axis=0)
        among = contrasts.T @ contrasts / len(classes)
        self.class_parts = shared_parts(self.covariances(contrasts), among)

    def centred(self, series: Floats) -> Floats:
        """Series over the rows, less their mean in each class."""
        return series - self._marks @ (self._marks.T @ series)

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

        `shared` is the part of each column that the class and the factors explain.
        """
        arcs = dag.adjacency()[self.targets]
        counts, variances = np.diff(arcs.indptr), np.empty(len(self.targets))
        for count in np.unique(counts):
            own = np.flatnonzero(counts == count)
            edges = arcs.indptr[own, None] + np.arange(count)
            family = np.column_stack([arcs.indices[edges], self.targets[own]])
            parts = shared.T[family]
            left = self.correlations.matrix[family[:, :, None], family[:, None]] - parts @ parts.mT
            among = left[:, :-1, :-1] + self.correlations.floor * np.eye(count)
            arcs.data[edges] = slopes = np.linalg.solve(among, left[:, :-1, -1:])[..., 0]
            variances[own] = left[:, -1, -1] - (slopes * left[:, -1, :-1]).sum(axis=1)
        places = np.arange(len(counts)), self.targets
        whole = csr_array((np.ones(len(counts)), places), shape=arcs.shape)
        return whole - arcs, np.maximum(variances, LEAST_VARIANCE)
