"""PEF's fusion: the pairs to consider, and their edges (Algorithms 2 and 3, and Section 3.2.3)."""

import math

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Bools, Floats, Ints, kernel, squared
from twoslice.structure.correlations import Correlations
from twoslice.structure.families import TIE
from twoslice.structure.independence import (
    DETERMINED,
    critical_correlation,
    critical_z,
    dependent,
    partial_correlation,
)
from twoslice.structure.pdag import NodeLists, Pdag, node_lists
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


def fuse(
    correlations: Correlations,
    subgraphs: Pdag,
    candidates: Ints,
    alpha: float,
    past: int,
    rules: Rules = NO_RULES,
) -> Pdag:
    """A DAG on the candidate pairs. The subgraphs' own arcs must be acyclic."""
    matrix, rows, size = correlations.matrix, correlations.rows, correlations.size
    penalty = 2 * math.log(size) if size > math.sqrt(rows) else math.log(rows)
    forbidden, required = rules.forbidden_matrix(size), rules.required_matrix(size)
    incoming = incoming_matrix(subgraphs) & ~required.T | required
    candidates = candidates[~(required | required.T)[tuple(candidates.T)]]
    z = critical_z(alpha)
    nearby = _possible_parents(incoming, candidates, past)
    seen: set[bytes] = set()
    while True:
        a, b = candidates.T
        arcs = np.vstack([candidates[incoming[b, a]], candidates[incoming[a, b], ::-1]])
        # The paper stops at an unchanged graph. Its sweeps can also go round in a loop.
        if arcs.tobytes() in seen:
            return Pdag(size, [*arcs.tolist(), *rules.required])
        seen.add(arcs.tobytes())
        kept = _sweep(matrix, rows, z, penalty, past, candidates, incoming, forbidden, nearby)
        candidates = candidates[kept]


def _possible_parents(incoming: Bools, pairs: Ints, past: int) -> NodeLists:
    """Within the later slice, in any sweep. The search for cycles looks at no others."""
    possible = incoming.copy()
    a, b = pairs.T
    possible[a, b] = possible[b, a] = True
    possible[:, :past] = False
    return node_lists(csr_array(possible))


@kernel
def _sweep(
    matrix: Floats,
    rows: int,
    z: float,
    penalty: float,
    past: int,
    pairs: Ints,
    incoming: Bools,
    forbidden: Bools,
    nearby: NodeLists,
) -> Bools:
    """Lines 4 to 22: decide each pair anew, in `incoming`. Returns which stay candidates."""
    kept = np.zeros(len(pairs), np.bool_)
    for index, (a, b) in enumerate(pairs):
        was_backward = incoming[a, b] and not incoming[b, a]
        incoming[a, b] = incoming[b, a] = False
        if not dependent(matrix, rows, z, a, b, np.flatnonzero(incoming[a] | incoming[b])):
            continue
        kept[index] = True
        forward = _fit_gained(matrix, rows, a, b, incoming)
        if a < past:
            incoming[b, a] = forward > penalty and not forbidden[b, a]
            continue
        backward = _fit_gained(matrix, rows, b, a, incoming)
        if min(forward, backward) <= penalty:
            continue
        # Equivalent directions score alike but for rounding, which must not choose between them.
        turn = was_backward if abs(forward - backward) < TIE else backward > forward
        source, target = (b, a) if turn else (a, b)
        for _ in range(2):
            if not (forbidden[target, source] or is_ancestor(incoming, nearby, target, source)):
                incoming[target, source] = True
                break
            source, target = target, source
    return kept


@kernel
def _fit_gained(matrix: Floats, rows: int, source: int, target: int, incoming: Bools) -> float:
    """Twice the log-likelihood that an arc adds. The paper's score, the RIC, needs the penalty."""
    partial = partial_correlation(matrix, source, target, np.flatnonzero(incoming[target]))
    return -rows * math.log(max(1 - squared(partial), DETERMINED))


@kernel
def is_ancestor(incoming: Bools, nearby: NodeLists, ancestor: int, node: int) -> bool:
    """Whether arcs within the later slice lead from `ancestor` to `node`."""
    starts, parents = nearby
    seen = np.zeros(len(incoming), np.bool_)
    frontier = [node]
    while frontier:
        child = frontier.pop()
        for parent in parents[starts[child] : starts[child + 1]]:
            if incoming[child, parent] and not incoming[parent, child] and not seen[parent]:
                if parent == ancestor:
                    return True
                seen[parent] = True
                frontier.append(int(parent))
    return False
