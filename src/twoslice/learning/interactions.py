"""Slopes that a label reverses, so that neither the label nor the number tells anything alone.

The search adds one parent at a time, and misses such a pair. But the larger the number is, the
larger are the errors. So each variable tries the number whose size best follows theirs.
"""

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.mixed_families import gather_mixed
from twoslice.structure.mixed import MixedScorer
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Rules
from twoslice.structure.search import try_parents


def with_interactions(design: Design, rules: Rules, dag: Pdag) -> Pdag:
    is_numeric, scorer = design.is_numeric[design.variables], design.mixed_scorer
    if not is_numeric.any():
        return dag
    numeric, sizes = np.flatnonzero(is_numeric), _sizes(scorer.numbers(np.flatnonzero(is_numeric)))
    offered: list[Edge] = []
    for node in numeric[numeric >= design.past].tolist():
        parents = sorted(dag.parents[node])
        means, deviations = gather_mixed(design, np.array([*parents, node])).predictions()
        errors = (design.cells(np.array([node])) - means) / deviations
        allowed = ~rules.forbids(node, np.arange(design.size))
        allowed[[*parents, node]] = False
        evidence = (
            len(design.rows) * (sizes @ _sizes(errors)[0] * allowed[numeric]).clip(min=0) ** 2
        )
        if evidence.max() > scorer.score.penalty:
            number, labels = int(numeric[evidence.argmax()]), np.flatnonzero(allowed & ~is_numeric)
            offered += _with_best_label(scorer, node, [*parents, number], labels)
    return try_parents(scorer, design.past, rules, dag, offered) if offered else dag


def _sizes(cells: Floats) -> Floats:
    """Each row's absolute values, at mean 0 and length 1."""
    sizes = abs(cells) - abs(cells).mean(axis=1, keepdims=True)
    return sizes / np.maximum(np.linalg.norm(sizes, axis=1, keepdims=True), 1e-9)


def _with_best_label(
    scorer: MixedScorer, node: int, parents: list[int], labels: Ints
) -> list[Edge]:
    """The edges from the last parent and from that label, or none."""
    gains = scorer.weigh_columns(node, parents, labels).score_gained[len(parents) :]
    if not gains.max(initial=0):
        return []
    return [(parents[-1], node), (int(labels[gains.argmax()]), node)]
