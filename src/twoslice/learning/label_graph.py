"""The graph of a table with labels, and two corrections to their edges to numbers."""

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc

from twoslice.compute import Floats
from twoslice.learning.design import Design
from twoslice.learning.families import fit_dag, fit_families
from twoslice.learning.learner import Learner
from twoslice.learning.sums import group_numbers
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Rules
from twoslice.structure.search import search, try_parents

GAUSSIAN_KURTOSIS = 3.5  # or less; a normal distribution has 3


def search_mixed(design: Design, learner: Learner) -> Pdag:
    scorer, rules = design.mixed_scorer, learner.knowledge.rules(design)
    dag = search(scorer, design.past, rules, learner.seed, learner.threads, learner.draft)
    slopes = _reversed_slopes(design, rules, dag)
    if offered := [(parent, node) for node, *parents in slopes for parent in parents]:
        dag = try_parents(scorer, design.past, rules, dag, offered)
    return _without_chance_variances(design, rules, dag)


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
    sizes = _sizes(scorer.numbers(numeric))
    errors = _sizes(fit_dag(design, dag, variables=design.is_numeric).innovations()[design.rows].T)
    for node in _numeric_nodes(design):
        parents = sorted(dag.parents[node])
        allowed = ~rules.forbids(node, np.arange(design.size))
        allowed[[*parents, node]] = False
        following = (sizes @ errors[node - design.past] * allowed[numeric]).clip(min=0)
        if len(design.rows) * following.max() ** 2 > scorer.score.penalty:
            number, tried = int(numeric[following.argmax()]), labels[allowed[labels]]
            gains = scorer.weigh_columns(node, [*parents, number], tried).score_gained
            if (gains := gains[len(parents) + 1 :]).max(initial=0) > 0:
                found.append((node, number, int(tried[gains.argmax()])))
    return found


def _sizes(cells: Floats) -> Floats:
    """Each row's absolute values, at mean 0 and length 1."""
    sizes = np.abs(cells, dtype=float)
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
    values = design.values[design.rows, node - design.past]
    (without,) = fit_families(design, {node: others}).batches
    means, deviations = without.predict(design)
    errors = (values - means) / deviations
    before = errors**2
    if np.mean(before**2) <= GAUSSIAN_KURTOSIS * before.mean() ** 2:
        return gained
    (whole,) = fit_families(design, {node: parents}).batches
    after = ((values - whole.predict(design)[0]) / deviations) ** 2
    by_means = -np.log(max(after.sum() / before.sum(), scorer.score.floor))
    groups, excess = group_numbers(design, whole.summed.discrete_parents), before - before.mean()
    between = np.bincount(groups, excess) ** 2 / np.maximum(np.bincount(groups), 1)
    cells = design.cells(np.append(parent, whole.summed.continuous_parents[0]))
    earlier_groups = group_numbers(design, without.summed.discrete_parents)
    tests = [
        _robust_score_test(errors[rows], cells[1:, rows], cells[0, rows])
        for rows in (earlier_groups == each for each in np.unique(earlier_groups))
    ]
    statistic, freedom = np.sum(tests, axis=0)
    if not chdtrc(freedom, statistic) < chdtrc(1, scorer.score.penalty):  # the level of any edge
        by_means = min(by_means, statistic / len(errors))
    robust = scorer.score.rows * (by_means + between.sum() / (excess @ excess))
    return gained - max(fewer.deviance - more.deviance - robust, 0)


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
