"""The graph of a table with labels, and two corrections to their edges to numbers."""

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc

from twoslice.compute import Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.sums import group_numbers
from twoslice.structure.families import piece_of
from twoslice.structure.pdag import Edge, Pdag, renumbered
from twoslice.structure.rules import Rules
from twoslice.structure.search import search, try_parents

GAUSSIAN_KURTOSIS = 3.5  # or less; a normal distribution has 3


def search_mixed(design: Design, learner: Learner) -> Pdag:
    """No label has a numeric parent, so the parents of either kind are searched for apart."""
    scorer, rules = design.mixed_scorer, learner.knowledge.rules(design)
    labels = design.columns_of(~design.is_numeric)
    nodes = np.arange(design.past, design.size)
    arcs = _search_among(design, learner, rules, labels, nodes[~design.is_numeric])
    arcs += _search_among(design, learner, rules, np.arange(design.size), nodes[design.is_numeric])
    dag = Pdag(design.size, arcs)
    slopes = _reversed_slopes(design, rules, dag)
    if offered := [(parent, node) for node, *parents in slopes for parent in parents]:
        dag = try_parents(scorer, design.past, rules, dag, offered, only_offered=True)
    return _without_chance_variances(design, rules, dag)


def _search_among(
    design: Design, learner: Learner, rules: Rules, columns: Ints, nodes: Ints
) -> list[Edge]:
    """The arcs into these nodes. The rest of the columns count as the past."""
    if not len(nodes):
        return []
    columns = np.append(np.setdiff1d(columns, nodes), nodes)
    past, rules = len(columns) - len(nodes), rules.among(columns)
    rules = rules._replace(required=tuple(arc for arc in rules.required if arc[1] >= past))
    scorer = design.mixed_scorer.among(columns)
    dag = search(scorer, past, rules, learner.seed, learner.threads, learner.draft)
    return renumbered(dag.arcs(), columns)


def labels_act_on_numbers(design: Design, rules: Rules, dag: Pdag) -> bool:
    """Whether any number would gain by a label as a parent, beside its parents in the DAG."""
    labels = design.columns_of(design.is_label)
    if any(a in labels and design.is_numeric[design.variables[b]] for a, b in rules.required):
        return True
    for node in _numeric_nodes(design):
        parents, allowed = sorted(dag.parents[node]), labels[~rules.forbids(node, labels)]
        gains = design.mixed_scorer.weigh_columns(node, parents, allowed).score_gained
        for label in allowed[gains[len(parents) :] > 0].tolist():
            if _robust_gain(design, node, parents, label) > 0:
                return True
    return any(
        label in labels and _robust_gain(design, node, [*dag.parents[node], number], label) > 0
        for node, number, label in _reversed_slopes(design, rules, dag)
    )


def moved_by_labels(design: Design, dag: Pdag) -> set[int]:
    """The numbers' nodes that have a categorical parent other than the class."""
    labels = design.columns_of(design.is_label).tolist()
    children = {child for label in labels for child in dag.children[label]}
    return {child for child in children if design.is_numeric[design.variables[child]]}


def _numeric_nodes(design: Design) -> list[int]:
    return (design.past + np.flatnonzero(design.is_numeric)).tolist()


def _reversed_slopes(design: Design, rules: Rules, dag: Pdag) -> list[tuple[int, int, int]]:
    """Each node on which a number's slope is reversed by a label, with those two.

    Neither tells anything alone, so a search that adds one parent at a time misses them. But the
    larger the number is, the larger are the errors. So each variable tries the number whose size
    best follows theirs.
    """
    if not design.is_numeric.any():
        return []
    scorer, found = design.mixed_scorer, []
    numeric, labels = design.columns_of(design.is_numeric), design.columns_of(~design.is_numeric)
    nodes, arcs = _numeric_nodes(design), dag.adjacency()
    further = piece_of(arcs, arcs.tocsc(), rules.forbidden(design.size), np.array(nodes)).further()
    errors = np.array([np.divide(*scorer.errors(node, dag.parents[node])) for node in nodes])
    followings = _sizes(errors) @ _sizes(scorer.numbers(numeric)).T
    for node, allowed, following in zip(nodes, further, followings, strict=True):
        parents = sorted(dag.parents[node])
        following *= allowed[numeric] & (following > 0)
        if len(design.rows) * following.max() ** 2 > scorer.score.penalty:
            number, tried = int(numeric[following.argmax()]), labels[allowed[labels]]
            gains = scorer.weigh_columns(node, [*parents, number], tried).score_gained
            if (gains := gains[len(parents) + 1 :]).max(initial=0) > 0:
                found.append((node, number, int(tried[gains.argmax()])))
    return found


def _sizes(cells: Floats) -> Floats:
    """Each row's absolute values, at mean 0 and length 1."""
    sizes = np.abs(cells, dtype=np.float32)
    sizes -= sizes.mean(axis=1, keepdims=True)  # in place, as the cells may be the whole design
    sizes /= np.maximum(np.sqrt(np.vecdot(sizes, sizes)), 1e-9)[:, None]
    return sizes


def _without_chance_variances(design: Design, rules: Rules, dag: Pdag) -> Pdag:
    """A variable loses one parent at a time. A number goes too, if it gained only beside labels."""
    dag, required = Pdag(dag.size, dag.arcs()), set(rules.required)
    is_numeric = design.is_numeric[design.variables]
    for node in _numeric_nodes(design):
        suspects = [parent for parent in dag.parents[node] if not is_numeric[parent]]
        while suspects := [parent for parent in suspects if (parent, node) not in required]:
            gain, weakest = min(
                (_robust_gain(design, node, sorted(dag.parents[node] - {parent}), parent), parent)
                for parent in suspects
            )
            if gain > 0:
                break
            dag.remove(weakest, node)
            suspects = list(dag.parents[node])
    return dag


def _robust_gain(design: Design, node: int, others: list[int], parent: int) -> float:
    """The score that one parent gains beside the others, less what heavy tails can explain.

    The score takes each group's noise as Gaussian. Where it is not, a few large errors make the
    groups' variances and slopes differ by chance. So a label's gain counts only as far as two tests
    that assume nothing of the tails bear it out: Koenker's (1981), and `_robust_score_test`.
    """
    scorer, parents = design.mixed_scorer, sorted([*others, parent])
    fewer, more = scorer.fit_family(node, others), scorer.fit_family(node, parents)
    gained = fewer.score - more.score
    if design.is_numeric[design.variables[parent]]:
        return gained
    errors, deviations = scorer.errors(node, others)
    errors /= deviations
    before = errors**2
    if np.mean(before**2) <= GAUSSIAN_KURTOSIS * before.mean() ** 2:
        return gained
    is_numeric = design.is_numeric[design.variables]
    labels, numbers = (np.array(others, int)[is_numeric[others] == kind] for kind in (False, True))
    earlier_groups, states = group_numbers(design, labels), design.cells(np.array([parent]))[0]
    groups = states.astype(np.int64) * (earlier_groups.max() + 1) + earlier_groups
    excess = before - before.mean()
    between = np.bincount(groups, excess) ** 2 / np.maximum(np.bincount(groups), 1)
    by_variances = between.sum() / (excess @ excess)
    unproven = fewer.deviance - more.deviance - scorer.score.rows * by_variances
    if unproven < gained:  # which settles that it stays, without the costlier test
        return gained - max(unproven, 0)
    after = (scorer.errors(node, parents)[0] / deviations) ** 2
    by_means = -np.log(np.clip(after.sum() / before.sum(), scorer.score.floor, 1))
    cells = scorer.numbers(numbers)
    tests = [
        _robust_score_test(errors[rows], cells[:, rows], states[rows])
        for rows in (earlier_groups == each for each in np.unique(earlier_groups))
    ]
    statistic, freedom = np.sum(tests, axis=0)
    if not chdtrc(freedom, statistic) < chdtrc(1, scorer.score.penalty):  # the level of any edge
        by_means = min(by_means, statistic / len(errors))
    return gained - max(unproven - scorer.score.rows * by_means, 0)


def _robust_score_test(errors: Floats, parents: Floats, labels: Floats) -> tuple[float, int]:
    """Whether each label has its own regression: a chi-squared, and its degrees of freedom.

    As in Wooldridge (1990), the variance comes from each row's squared error, so no row can add
    more than 1. `parents` has shape (continuous parents, rows).
    """
    regressors = np.linalg.qr(np.vstack([np.ones(len(errors)), parents]).T).Q
    parts = [(regressors[labels == each], errors[labels == each]) for each in np.unique(labels)]
    scores = np.concatenate([part.T @ left for part, left in parts])
    variance = block_diag(*((part.T * left**2) @ part for part, left in parts))
    # Of each label's regressors, only what those of all rows leave can explain more.
    shared = np.vstack([part.T @ part for part, _ in parts])
    remainder = np.eye(len(scores)) - np.tile(shared, len(parts))
    scores, variance = remainder @ scores, remainder @ variance @ remainder.T
    solution, _, rank, _ = np.linalg.lstsq(variance, scores, rcond=1e-10)
    return float(scores @ solution), int(rank)
