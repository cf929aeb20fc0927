"""What `auto` and `min_strength` do to a graph after the search."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Floats, by_columns
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.graphs import orient
from twoslice.learning.label_graph import moved_by_labels
from twoslice.learning.learner import Learner
from twoslice.learning.noise import (
    direct_by_noise,
    drop_fragile,
    has_wild_value,
    innovation_shapes,
    looks_gaussian,
)
from twoslice.learning.sums import group_sums
from twoslice.structure.correlations import Correlations
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer
from twoslice.structure.search import try_parents

PASSES = 3
FAINT = 0.1  # a strength that explains 1% of the noise
LEAST_GAIN = 1.5  # penalties, for a change to be tried. It will cost two


def with_changes(design: Design, scorer: Scorer, graph: Graph, learner: Learner) -> Graph:
    """With `auto`, the transition graph gains the links of readings to another's change."""
    is_numeric = design.is_numeric.any() and not moved_by_labels(design, graph.dag)
    if learner.auto and is_numeric and design.class_column is None and not design.is_wide:
        dag = _offer_changes(design, scorer, graph.dag, learner)
        if dag != graph.dag:
            graph = replace(graph, pattern=orient(design, learner, dag), chosen_dag=dag)
    return graph


def refine(design: Design, graph: Graph, learner: Learner) -> Graph:
    dag, decided, doubtful = graph.dag, set[Edge](), set[Edge]()
    is_tested = learner.auto and design.is_numeric.any()
    if is_tested and (
        not looks_gaussian(shapes := innovation_shapes(design, dag)) or has_wild_value(design)
    ):
        dag, decided, doubtful = _heed_noise(design, dag, shapes, learner)
    elif not learner.min_strength:
        return graph
    if learner.min_strength:
        dag = _drop_weak(design, dag, learner)
    arcs = set(dag.arcs())
    pattern = orient(design, learner, dag, decided & arcs)
    for arc in doubtful & arcs:
        pattern.link(*arc)
    return replace(graph, pattern=pattern, chosen_dag=dag)


def directed(design: Design, graph: Graph, learner: Learner) -> Graph:
    """As the noise directs it, with or without `auto`."""
    return refine(design, graph, learner._replace(auto=True, min_strength=0))


def without_faint_directions(pattern: Pdag, fit: SliceFit, learner: Learner) -> Pdag:
    """For a model that fails a check: its misfit can turn a faint link round in every resample."""
    design, (sources, targets, _, _, strengths) = fit.design, fit.edges
    is_faint = (strengths < FAINT) & (design.lags[sources] == 0)
    faint = {
        *zip(sources[is_faint].tolist(), (design.past + targets[is_faint]).tolist(), strict=True)
    }
    faint -= learner.knowledge.rules(design).directions(pattern)
    return Pdag(pattern.size, {*pattern.arcs()} - faint, [*pattern.links(), *faint])


def _heed_noise(
    design: Design, dag: Pdag, shapes: Floats, learner: Learner
) -> tuple[Pdag, set[Edge], set[Edge]]:
    """As `direct_by_noise`, and without the fragile edges.

    A number that labels move is a mixture, whatever its noise, so its edges stay as they are.
    """
    rules = learner.knowledge.rules(design, by_kind=False)
    is_numeric = design.is_numeric[design.variables]
    discrete = [arc for arc in dag.arcs() if not is_numeric[arc[0]]]
    numeric = Pdag(dag.size, [arc for arc in dag.arcs() if is_numeric[arc[0]]])
    kept, tested = moved_by_labels(design, dag), design.responds & design.is_numeric
    decided, doubtful = set[Edge](), set[Edge]()
    fixed = kept | design.strongly_bent
    if not looks_gaussian(shapes):
        numeric, decided, doubtful = direct_by_noise(design, numeric, rules, fixed, shapes)
    _put_flags_first(design, numeric, {*rules.directions(numeric)}, fixed)
    if design.class_column is not None:  # a weight that the class changes may average 0
        tested &= ~learner.fit(design, Pdag(dag.size, [*numeric.arcs(), *discrete])).is_separate
    targets = [node for node in (design.past + np.flatnonzero(tested)).tolist() if node not in kept]
    dag = Pdag(dag.size, [*drop_fragile(design, numeric, rules, targets).arcs(), *discrete])
    return dag if design.class_column is None else learner.fit(design, dag).dag, decided, doubtful


def _put_flags_first(design: Design, dag: Pdag, fixed: set[Edge], kept: set[int]) -> None:
    """In place, where both directions fit alike. A line with noise never gives just two values."""

    def is_flag(node: int) -> bool:
        cells = design.values[design.rows, node - design.past]
        return bool(((cells == cells.min()) | (cells == cells.max())).all())

    for a, b in dag.arcs():
        is_free = a >= design.past and (a, b) not in fixed and not kept & {a, b}
        if is_free and dag.parents[b] - {a} == dag.parents[a] and is_flag(b) and not is_flag(a):
            dag.remove(a, b)
            dag.replace_parents(a, {*dag.parents[a], b})


def _drop_weak(design: Design, dag: Pdag, learner: Learner) -> Pdag:
    """A variable loses one parent at a time, as the others may then be stronger."""
    dag, required = Pdag(dag.size, dag.arcs()), set(learner.knowledge.rules(design).required)
    while True:
        sources, targets, _, _, strengths = fit_dag(design, dag, learner.threads).edges
        weak = np.flatnonzero((strengths < learner.min_strength) & ~design.is_factor[sources])
        weak = weak[np.argsort(-strengths[weak], kind="stable")]
        arcs = zip(sources[weak].tolist(), (design.past + targets[weak]).tolist(), strict=True)
        weakest = {target: source for source, target in arcs if (source, target) not in required}
        if not weakest:
            return dag
        for target, source in weakest.items():
            dag.remove(source, target)


def _offer_changes(design: Design, scorer: Scorer, dag: Pdag, learner: Learner) -> Pdag:
    """A reading may follow another's change, and no single lag of it, so the search misses it.

    Their innovations then correlate, and all lags of the one are offered together to the other.
    """
    rules = learner.knowledge.rules(design)
    if (is_label := design.is_label[design.variables]).any():  # the labels' graph stays as it is
        scorer = numeric_scorer(design.correlations(learner.threads))
        required = dict.fromkeys(
            [*rules.required, *(arc for arc in dag.arcs() if is_label[arc[0]])]
        )
        rules = rules.without_sources(is_label)._replace(required=tuple(required))
    correlations = scorer.correlations(learner.threads).whole(learner.threads)
    lagged: list[list[int]] = [[] for _ in design.names]
    for column, variable in enumerate(design.variables.tolist()):
        lagged[variable].append(column)
    earlier = [[c, *(e for e in lagged[design.variables[c]] if e < c)] for c in range(design.past)]
    for _ in range(PASSES):
        families = earlier + [[node, *dag.parents[node]] for node in range(design.past, dag.size)]
        weights = _innovation_weights(correlations, families)
        sharing = partial(_most_shared, design, correlations, weights)
        shares, sources = by_columns(sharing, len(design.names), learner.threads)
        is_offered = shares * correlations.rows > LEAST_GAIN * scorer.score.penalty
        offered = [
            (column, design.past + target)
            for target in np.flatnonzero(is_offered & design.is_numeric & design.responds).tolist()
            for column in lagged[int(sources[target])]
        ]
        better = try_parents(scorer, design.past, rules, dag, offered) if offered else dag
        if better == dag:
            break
        dag = better
    return dag


def _most_shared(design: Design, among: Correlations, weights: csr_array, targets: slice) -> Floats:
    """For each: the most that its innovation shares with those of a stranger, and that variable."""
    ours = weights[design.past + targets.start : design.past + targets.stop]
    columns, places = np.unique(ours.indices, return_inverse=True)
    across = csr_array((ours.data, places, ours.indptr)) @ among.matrix[columns]
    shared = group_sums((weights @ across.T) ** 2, design.variables) * design.is_numeric[:, None]
    shared[design.variables[ours.indices], np.arange(len(across)).repeat(np.diff(ours.indptr))] = 0
    return np.array([shared.max(axis=0), shared.argmax(axis=0)])


def _innovation_weights(correlations: Correlations, families: list[list[int]]) -> csr_array:
    """A row for each family, which gives what the others leave of its first, at variance 1."""
    sizes, columns = np.array([*map(len, families)]), np.concatenate(families)
    weights = np.empty(len(columns))
    for size in np.unique(sizes):
        members = columns[places := (sizes == size).repeat(sizes)].reshape(-1, size, 1)
        among = correlations.matrix[members, members.mT] + correlations.floor * np.eye(size)
        first = np.linalg.inv(among)[:, 0]
        weights[places] = (first / np.sqrt(abs(first[:, :1]))).ravel()
    return csr_array((weights, columns, np.append(0, sizes.cumsum())))
