"""The very best DAG on a few columns, by dynamic programming over sets of them.

A set is the bits of an integer. The method is Silander and Myllymäki's (2006).
"""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.structure.families import Families, families_of
from twoslice.structure.mixed.scoring import make_fitter, score_sets
from twoslice.structure.rules import Rules
from twoslice.structure.search.problem import Problem

MOST_COLUMNS = 12
MOST_READ = 2**23  # sets × rows, where each set takes a pass over the rows


def can_list_all(problem: Problem) -> bool:
    size = problem.size
    return size <= MOST_COLUMNS and (
        problem.columns is None or 2**size * problem.score.rows <= MOST_READ
    )


def best_dag(problem: Problem, rules: Rules) -> Families:
    size, past = problem.size, problem.past
    sets = np.arange(2**size)
    members = (sets[:, None] >> np.arange(size) & 1).astype(bool)
    local = _local_scores(problem, rules, members)
    # Each node's best score with parents from within each set.
    within = local.copy()
    for holding, column in zip(members.T, range(size), strict=True):
        within[holding] = np.minimum(within[holding], within[sets[holding] ^ 1 << column])

    # The best score of each set as the start of an order, and the node that then comes last.
    earlier = 2**past - 1
    total, last = np.where(sets == earlier, 0, np.inf), np.zeros(len(sets), np.int64)
    later = np.arange(past, size)
    for count in range(past + 1, size + 1):
        own = sets[(np.bitwise_count(sets) == count) & (sets & earlier == earlier)]
        rest = own[:, None] ^ 1 << later
        options = np.where(members[own, past:], total[rest] + within[rest, later], np.inf)
        total[own], last[own] = options.min(axis=1), past + options.argmin(axis=1)

    arcs, scores, left = dict.fromkeys(rules.required), np.zeros(size), len(sets) - 1
    while left != earlier:
        node = int(last[left])
        left ^= 1 << node
        parents = np.where(sets & left == sets, local[:, node], np.inf).argmin()
        arcs |= dict.fromkeys(
            (source, node) for source in np.flatnonzero(members[parents]).tolist()
        )
        scores[node] = local[parents, node]
    return families_of(size, arcs, problem.score.most_parents)._replace(scores=scores)


def _local_scores(problem: Problem, rules: Rules, members: Bools) -> Floats:
    """Shape (sets of parents, nodes), and infinite where a set is not allowed."""
    size, counts = problem.size, members.sum(axis=1, keepdims=True)
    required = rules.required_matrix(size)
    broken = members @ rules.forbidden_matrix(size).T | ~members @ required.T
    barred = members | broken | (counts > problem.score.most_parents)
    if problem.columns is None:
        return np.where(barred, np.inf, _numeric_scores(problem, members))
    fitter = make_fitter(problem.columns, problem.score, problem.score.most_parents)
    local = np.full(barred.shape, np.inf)
    for node in range(problem.past, size):
        sets, fixed = np.flatnonzero(~barred[:, node]), required[node] @ 2 ** np.arange(size)
        local[sets, node] = score_sets(fitter, node, sets, fixed)
    return local


def _numeric_scores(problem: Problem, members: Bools) -> Floats:
    size, score = problem.size, problem.score
    padded = (
        problem.wide().whole(1) if problem.is_wide else problem
    ).matrix + score.floor * np.eye(size)
    minors = np.where(members[:, :, None] & members[:, None, :], padded, np.eye(size))
    volumes, counts = np.linalg.slogdet(minors)[1], members.sum(axis=1, keepdims=True)
    with_node = np.arange(len(members))[:, None] | 1 << np.arange(size)
    return score.rows * (volumes[with_node] - volumes[:, None]) + score.penalty * counts
