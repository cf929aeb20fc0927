"""The pairs that PEF's fusion will consider, above all between clusters (Algorithm 2)."""

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.structure.correlations import Correlations
from twoslice.structure.independence import DETERMINED, critical_correlation, critical_z, dependent
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import NO_RULES, Rules


def incoming_matrix(graph: Pdag) -> Bools:
    """Row i marks the paper's N_i: the parents of node i, and the nodes linked to it."""
    incoming = np.zeros((graph.size, graph.size), dtype=bool)
    for node in range(graph.size):
        incoming[node, list(graph.parents[node] | graph.linked[node])] = True
    return incoming


def pairs_to_fuse(
    correlations: Correlations,
    subgraphs: Pdag,
    cluster_of: Ints,
    alpha: float,
    past: int,
    rules: Rules = NO_RULES,
) -> Ints:
    """Pairs, lower node first: those between clusters by p-value, then the subgraphs' edges."""
    z = critical_z(alpha)
    incoming = incoming_matrix(subgraphs)
    strength = abs(_residual_correlations(correlations.matrix, incoming))
    passed = strength > critical_correlation(z, correlations.rows, 0)
    passed &= cluster_of[:, None] != cluster_of
    passed[:past, :past] = False
    forbidden = rules.forbidden_matrix(len(passed))
    passed &= ~(forbidden & forbidden.T)
    pairs = np.argwhere(np.triu(passed))
    pairs = pairs[np.argsort(-strength[pairs[:, 0], pairs[:, 1]], kind="stable")]
    between = pairs[_confirm(correlations.matrix, correlations.rows, z, pairs, incoming)]
    within = np.array([(a, b) for a, b in subgraphs.skeleton() if b >= past], dtype=np.int64)
    return np.vstack([between, within.reshape(-1, 2)])


def _residual_correlations(matrix: Floats, incoming: Bools) -> Floats:
    """Correlations between what is left of each node after regression on its N_i."""
    residuals = np.eye(len(matrix))
    for node, row in enumerate(incoming):
        predictors = np.flatnonzero(row)
        among, shared = matrix[np.ix_(predictors, predictors)], matrix[predictors, node]
        residuals[node, predictors] = -np.linalg.lstsq(among, shared, rcond=DETERMINED)[0]
    sparse = csr_array(residuals)
    covariance = sparse @ (sparse @ matrix).T
    variance = covariance.diagonal()
    deviation = np.sqrt(np.where(variance > DETERMINED, variance, np.inf))
    return covariance / deviation / deviation[:, None]


@kernel
def _confirm(matrix: Floats, rows: int, z: float, pairs: Ints, incoming: Bools) -> Bools:
    """Lines 9 to 14: test each pair given both nodes' N_i and their pairs confirmed so far."""
    around = incoming.copy()
    confirmed = np.zeros(len(pairs), np.bool_)
    for index, (a, b) in enumerate(pairs):
        if dependent(matrix, rows, z, a, b, np.flatnonzero(around[a] | around[b])):
            confirmed[index] = around[a, b] = around[b, a] = True
    return confirmed
