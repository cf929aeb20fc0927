"""The very best DAG on a few columns, by dynamic programming over sets of them.

A set is the bits of an integer. The method is Silander and Myllymäki's (2006).
"""

import numpy as np

from twoslice.structure.families import Families, families_of
from twoslice.structure.rules import Rules
from twoslice.structure.scores import Scorer

MOST_COLUMNS = 12
MOST_READ = 2**23  # sets × rows, where each set takes a pass over the rows


def can_list_all(scorer: Scorer) -> bool:
    is_small = scorer.size <= MOST_COLUMNS and scorer.score.terms == 1
    return is_small and 2**scorer.size * scorer.rows_read <= MOST_READ


def best_dag(scorer: Scorer, past: int, rules: Rules) -> Families:
    size, most = scorer.size, scorer.score.most_parents
    sets, required = np.arange(2**size), rules.required_matrix(size)
    members = (sets[:, None] >> np.arange(size) & 1).astype(bool)
    barred = members | members @ rules.forbidden_matrix(size).T | ~members @ required.T
    barred[members.sum(axis=1) > most] = barred[:, :past] = True
    local = scorer.score_sets(members, ~barred, required)
    # Each node's best score with parents from within each set.
    within = local.copy()
    for column, holding in enumerate(members.T):
        within[holding] = np.minimum(within[holding], within[sets[holding] ^ 1 << column])

    # The best score of each set as the start of an order, and the node that then comes last.
    earlier = 2**past - 1
    total, last = np.where(sets == earlier, 0, np.inf), np.zeros(len(sets), np.int64)
    later = np.arange(past, size)
    for count in range(past + 1, size + 1):
        starts = sets[(np.bitwise_count(sets) == count) & (sets & earlier == earlier)]
        rest = starts[:, None] ^ 1 << later
        options = np.where(members[starts, past:], total[rest] + within[rest, later], np.inf)
        total[starts], last[starts] = options.min(axis=1), past + options.argmin(axis=1)

    arcs, scores, left = dict.fromkeys(rules.required), np.zeros(size), len(sets) - 1
    while left != earlier:
        node = int(last[left])
        left ^= 1 << node
        parents = np.where(sets & left == sets, local[:, node], np.inf).argmin()
        arcs |= {(source, node): None for source in np.flatnonzero(members[parents]).tolist()}
        scores[node] = local[parents, node]
    return families_of(size, arcs, most)._replace(scores=scores)
