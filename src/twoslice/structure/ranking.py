"""Ranking the kept and the rejected edges by the evidence for each."""

from functools import partial

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, parallel_map, spans, squared
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.structure.correlations import Correlations
from twoslice.structure.mixed.scoring import SURPRISE, Scorer, scorer_of, weigh_columns
from twoslice.structure.pdag import NodeLists, Pdag
from twoslice.structure.pools import visit_pools
from twoslice.structure.products import products_among
from twoslice.structure.rules import Forbidden
from twoslice.structure.scores import default_score
from twoslice.structure.stepwise import (
    NODES_PER_PIECE,
    Stepwise,
    empty_stepwise,
    insert_ranked,
    mark_allowed,
    regress_on,
)

EVERY_PAIR_UP_TO = 200  # variables
BEST_FOR_EACH = 8  # rejected parents of each variable, where there are more variables
WITHIN_STEP = 0.5  # an edge at lag 0 needs more assumptions than one that time directs


def weigh_pairs(
    design: Design, learner: Learner, correlations: Correlations, dag: Pdag, kept_strengths: Floats
) -> pd.DataFrame:
    """A table of `source` and `target`, which are columns of the design, and their `evidence`.

    Each pair is weighed given the target's parents.
    `kept_strengths` has the DAG's absolute partial correlations, by target and then by source.
    """
    parents, rules = dag.adjacency(), learner.knowledge.rules(design)
    children, forbidden = parents.tocsc(), rules.forbidden(design.size)
    lists = (parents.indptr, parents.indices), (children.indptr, children.indices)
    width = design.size if len(design.names) <= EVERY_PAIR_UP_TO else BEST_FOR_EACH
    best, found = np.zeros((design.size, width), np.int64), np.full((design.size, width), -1.0)

    kept_strengths = kept_strengths.copy()

    def fill(span: slice) -> None:
        nodes, matrix = np.arange(span.start, span.stop), correlations.matrix
        if design.categories:
            _weigh_mixed(scorer_of(design), forbidden, *lists, nodes, best, found, kept_strengths)
        else:
            _best_rejected(matrix, correlations.floor, forbidden, *lists, nodes, best, found)

    if correlations.is_wide:
        known = correlations.standardised, correlations.floor, parents.indptr
        nodes = np.arange(design.past, design.size)
        rank = partial(_best_in_pools, *known, best, found)
        visit_pools(correlations, forbidden, *lists, nodes, rank, learner.threads)
    else:
        parallel_map(fill, spans(design.past, design.size, NODES_PER_PIECE), learner.threads)
    listed, (kept_targets, kept_sources) = found >= 0, parents.nonzero()
    targets = np.append(np.nonzero(listed)[0], kept_targets)
    sources = np.append(best[listed], kept_sources)
    strengths = np.append(found[listed], kept_strengths)

    # A pair at lag 0 is listed in both directions, with the weaker of the strengths found for it.
    mirrored = (design.lags[sources] == 0) & ~rules.forbids(sources, targets)
    keys = np.append(targets * design.size + sources, (sources * design.size + targets)[mirrored])
    strengths = np.append(strengths, strengths[mirrored])
    order = np.lexsort((strengths, keys))
    weakest = order[np.diff(keys[order], prepend=-1) > 0]
    targets, sources = np.divmod(keys[weakest], design.size)

    evidence = evidence_of(strengths[weakest], correlations, design.lags[sources])
    pairs = pd.DataFrame({"source": sources, "target": targets, "evidence": evidence})
    return pairs.assign(stability=np.nan, agreement=np.nan)


def evidence_of(strengths: Floats, correlations: Correlations, lags: Ints) -> Floats:
    """The root of the fit that each edge gains, over the penalty of an edge."""
    unexplained = np.maximum(1 - strengths**2, correlations.floor)
    gains = abs(correlations.rows * np.log(unexplained)) / default_score(correlations).penalty
    return np.sqrt(gains) * np.where(lags, 1, WITHIN_STEP)


def discount_reversed(pairs: pd.DataFrame, pattern: Pdag) -> pd.DataFrame:
    """Halve the evidence of a pair that runs against a direction which the data show."""
    against = np.array(pattern.arcs(), np.int64).reshape(-1, 2) @ [pattern.size, 1]
    is_reversed = (pairs.target * pattern.size + pairs.source).isin(against)
    return pairs.assign(evidence=pairs.evidence / (1 + is_reversed))


def _weigh_mixed(
    scorer: Scorer,
    forbidden: Forbidden,
    parents: NodeLists,
    children: NodeLists,
    nodes: Ints,
    best: Ints,
    strengths: Floats,
    kept: Floats,
) -> None:
    """As `_best_rejected`, and for the `kept` edges too.

    Each strength is that of a numeric edge with the same z-score.
    """
    for node in nodes.tolist():
        edges = slice(*parents[0][node : node + 2])
        given = parents[1][edges].astype(np.int64)
        others = np.setdiff1d(np.flatnonzero(_allowed(forbidden, children, node)), given)
        surprises = weigh_columns(scorer, node, given, others)[:, SURPRISE]
        own = np.sqrt(-np.expm1(-surprises / scorer.score.rows))
        kept[edges], own = own[: len(given)], own[len(given) :]
        order = np.argsort(-own, kind="stable")[: best.shape[1]]
        best[node, : len(order)], strengths[node, : len(order)] = others[order], own[order]


@kernel
def _allowed(forbidden: Forbidden, children: NodeLists, node: int) -> Bools:
    allowed = np.empty(len(forbidden[0]), np.bool_)
    mark_allowed(forbidden, children, node, allowed, np.empty(len(allowed), np.int64))
    return allowed


@kernel
def _best_rejected(
    matrix: Floats,
    floor: float,
    forbidden: Forbidden,
    parents: NodeLists,
    children: NodeLists,
    nodes: Ints,
    best: Ints,
    strengths: Floats,
) -> None:
    """Fill each node's row of `best` with the other columns that tell most, given its parents.

    Its descendants are left out, as they would correlate with it through their paths.
    """
    size, (starts, sources) = len(matrix), parents
    work = empty_stepwise((starts[1:] - starts[:-1]).max() + 1, size)
    allowed, stack = np.empty(size, np.bool_), np.empty(size, np.int64)
    for node in nodes:
        given = sources[starts[node] : starts[node + 1]]
        mark_allowed(forbidden, children, node, allowed, stack)
        for parent in given:
            allowed[parent] = False
        regress_on(matrix, node, size, given, floor, work)
        _rank(work, node, floor, allowed, best[node], strengths[node])


@kernel
def _best_in_pools(
    standardised: Floats,
    floor: float,
    starts: Ints,
    best: Ints,
    strengths: Floats,
    pools: NodeLists,
) -> None:
    """As `_best_rejected`. `starts` are those of the lists of parents."""
    for index in range(len(pools[0]) - 1):
        pool = pools[1][pools[0][index] : pools[0][index + 1]]
        node, places = pool[0], np.arange(len(pool))
        count = starts[node + 1] - starts[node]
        work, block = empty_stepwise(count, len(pool)), products_among(standardised, pool)
        regress_on(block, places[0], len(pool), places[1 : count + 1], floor, work)
        _rank(work, places[0], floor, places > count, best[node], strengths[node])
        for place in range(best.shape[1]):
            best[node, place] = pool[best[node, place]]


@inner_kernel
def _rank(
    work: Stepwise, target: int, floor: float, allowed: Bools, best: Ints, strengths: Floats
) -> None:
    """Fill the last two with the strongest partial correlations in a regression's workspace."""
    left = max(work.variance[target], floor)
    for column in range(len(allowed)):
        square = squared(work.covariance[column]) / (left * max(work.variance[column], floor))
        if square > strengths[-1] and allowed[column]:
            insert_ranked(best, strengths, column, square)
    for place in range(len(strengths)):
        if strengths[place] > 0:
            strengths[place] = np.sqrt(strengths[place])
