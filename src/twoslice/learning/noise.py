"""What noise that is not Gaussian says of the edges between numbers.

It shows directions within a step (Hyvärinen and Smith, JMLR 14, 2013): regressing the wrong way
round mixes two noises, and a mixture is nearer to a Gaussian. And its few large values can make an
edge by themselves.
"""

from collections.abc import Iterator, Sequence, Set

import numpy as np

from twoslice.compute import Floats, Ints, spans
from twoslice.compute.jobs import check_stop
from twoslice.learning.design import Design
from twoslice.structure.correlations import shared_parts
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Rules
from twoslice.structure.scores import default_penalty

# A Gaussian fit tells a direction only from the other parents, and so only if the model is right.
# In series that are noisy or sampled slowly it is often confident and wrong, so it counts for less.
GAUSSIAN_SHARE = 0.05
PASSES = 20  # a variable's arcs turn one in each
# Of Hyvärinen's approximation to the entropy.
TAILS_WEIGHT, SKEW_WEIGHT, GAUSSIAN_LOG_COSH = 79.047, 7.4129, 0.37457
ROBUST_SHARE = 0.5  # of the penalty, which a robust test must still show; it is the noisier
CELLS = 500_000  # in a batch
RIDGE = 1e-10


class FamilyCells:
    """A design's standardised columns, less what a constant, the class and the factors explain."""

    def __init__(self, design: Design) -> None:
        self.design = design
        factors = self._cells(np.flatnonzero(design.is_factor))
        classes = design.indicators(labels=False)[design.rows].T
        given = np.vstack([np.ones(len(design.rows)), classes, factors])
        self._basis = shared_parts(given, given @ given.T)

    def batches(self, families: Sequence[Sequence[int]]) -> Iterator[tuple[list[int], Floats]]:
        """The places of some families of one size, and their cells: (families, columns, rows)."""
        by_size: dict[int, list[int]] = {}
        for place, family in enumerate(families):
            by_size.setdefault(len(family), []).append(place)
        for size, places in by_size.items():
            for span in spans(0, len(places), 1 + CELLS // (size * len(self.design.rows))):
                check_stop()
                columns, where = np.unique([families[i] for i in places[span]], return_inverse=True)
                cells = self._cells(columns)
                cells -= cells @ self._basis.T @ self._basis
                yield places[span], cells[where.reshape(-1, size)]

    def _cells(self, columns: Ints) -> Floats:
        design, variables = self.design, self.design.variables[columns, None]
        return (design.cells(columns) - design.centres[variables]) / design.scales[variables]


def direct_by_noise(
    design: Design, dag: Pdag, rules: Rules, kept: Set[int]
) -> tuple[Pdag, set[Edge], set[Edge]]:
    """The DAG with some arcs turned; the arcs that the noise decides; and those left in doubt.

    The DAG has only the arcs between numbers. Those at the `kept` nodes stay as they are.
    """
    original, dag, family_cells = dag, Pdag(dag.size, dag.arcs()), FamilyCells(design)
    # An arc's log ratio decides if it would pay for an edge.
    fixed, decisive = rules.directions(dag), default_penalty(len(design.rows), design.size)
    fixed |= {arc for arc in dag.arcs() if kept & {*arc}}
    log_ratios: dict[Edge, float] = {}
    unsettled = set(range(design.past, design.size))
    for _ in range(PASSES):
        arcs = [arc for arc in dag.arcs() if arc[0] >= design.past and arc not in fixed]
        arcs = [(a, b) for a, b in arcs if {a, b} & unsettled and not _has_detour(dag, a, b)]
        # Given both ends' other parents, the two directions fit alike if the noise is Gaussian.
        pairs = [[a, b, *sorted((dag.parents[a] | dag.parents[b]) - {a})] for a, b in arcs]
        for places, cells in family_cells.batches(pairs):
            found = _pairwise_log_ratios(_residuals(cells, 2))
            log_ratios.update(zip((arcs[place] for place in places), found.tolist(), strict=True))
        opposed = sorted((arc for arc in arcs if log_ratios[arc] < 0), key=log_ratios.__getitem__)
        turns = [_reversed_parents(design, dag, *arc, rules) for arc in opposed]
        unsettled = set()
        for (a, b), turn, loss in zip(
            opposed, turns, _losses(family_cells, dag, turns), strict=True
        ):
            is_covered = dag.parents[b] - {a} == dag.parents[a]
            is_worth = -log_ratios[a, b] > (decisive if is_covered else GAUSSIAN_SHARE * loss)
            if is_worth and not {a, b} & unsettled and not _has_detour(dag, a, b):
                for node, parents in turn.items():
                    dag.replace_parents(node, parents)
                log_ratios[b, a] = -log_ratios.pop((a, b))
                unsettled |= {a, b}
    decided = {arc for arc, noise in log_ratios.items() if noise > decisive}
    doubtful = {
        (a, b) for a, b in log_ratios if b in original.parents[a] or log_ratios[a, b] < -decisive
    }
    return dag, decided, doubtful - decided


def drop_fragile(design: Design, dag: Pdag, rules: Rules, targets: list[int]) -> Pdag:
    """Each edge into these from another variable must pass a test that allows for uneven noise."""
    dag, required = Pdag(dag.size, dag.arcs()), set(rules.required)
    least = ROBUST_SHARE * default_penalty(len(design.rows), design.size) / design.efficiency
    family_cells = FamilyCells(design)
    while families := [[node, *sorted(dag.parents[node])] for node in targets if dag.parents[node]]:
        targets = []
        for places, cells in family_cells.batches(families):
            for place, scores in zip(places, robust_scores(cells).tolist(), strict=True):
                target, *sources = families[place]
                if fragile := [
                    (score, source)
                    for score, source in zip(scores, sources, strict=True)
                    if score < least
                    and design.variables[source] != design.variables[target]
                    and (source, target) not in required
                ]:
                    dag.remove(min(fragile)[1], target)
                    targets.append(target)
    return dag


def robust_scores(cells: Floats) -> Floats:
    """Each slope's squared z-score, with a variance from leaving out each row in turn (HC3).

    `cells` has shape (families, columns, rows), and a family's first column is its target.
    """
    output, inputs = cells[:, :1], cells[:, 1:]
    shares = _influences(inputs)
    slopes = output @ shares.mT
    leverages = np.minimum((inputs * shares).sum(axis=1, keepdims=True), 1 - 1e-6)
    # Without a row that alone decides a slope, nothing predicts that row's output.
    is_alone = leverages + 1 / cells.shape[2] > 0.99
    errors = np.where(is_alone, output, (output - slopes @ inputs) / (1 - leverages))
    variances = errors**2 @ (shares**2).mT
    return (slopes**2 / np.maximum(variances, 1e-300))[:, 0]


def _pairwise_log_ratios(pairs: Floats) -> Floats:
    """Twice the log-likelihood ratio, for the first of each pair as the cause of the second.

    The shape is (pairs, 2, rows).
    """
    pairs = _standardised(pairs)
    slopes = pairs.prod(axis=1, keepdims=True).mean(axis=2, keepdims=True)
    by_cause = _negentropy(pairs) + _negentropy(_standardised(pairs[:, ::-1] - slopes * pairs))
    return 2 * pairs.shape[2] * (by_cause[:, 0] - by_cause[:, 1])


def _standardised(values: Floats) -> Floats:
    return values / np.maximum(values.std(axis=-1, keepdims=True), 1e-12)


def _negentropy(values: Floats) -> Floats:
    """How far each series is from a Gaussian."""
    log_cosh = abs(values) + np.log1p(np.exp(-2 * abs(values))) - np.log(2)
    skew = (values * np.exp(-(values**2) / 2)).mean(axis=-1)
    return TAILS_WEIGHT * (log_cosh.mean(axis=-1) - GAUSSIAN_LOG_COSH) ** 2 + SKEW_WEIGHT * skew**2


def _losses(family_cells: FamilyCells, dag: Pdag, turns: list[dict[int, set[int]]]) -> Floats:
    """How much worse the Gaussian fit would be after each turn."""
    families = [
        [node, *sorted(parents)]
        for turn in turns
        for node in turn
        for parents in (turn[node], dag.parents[node])
    ]
    misfits = np.empty(len(families))
    for places, cells in family_cells.batches(families):
        misfits[places] = cells.shape[2] * np.log(_residuals(cells, 1)[:, 0].var(axis=1) + 1e-12)
    return misfits.reshape(-1, 4) @ [1, -1, 1, -1]


def _has_detour(dag: Pdag, source: int, target: int) -> bool:
    """Whether another path joins the two, so that turning their arc would close a cycle."""
    seen = dag.children[source] - {target}
    frontier = list(seen)
    while frontier and target not in seen:
        fresh = dag.children[frontier.pop()] - seen
        seen |= fresh
        frontier += fresh
    return target in seen


def _reversed_parents(
    design: Design, dag: Pdag, source: int, target: int, rules: Rules
) -> dict[int, set[int]]:
    """Both nodes' parents with the arc turned. The source's lags turn with it, where they may."""
    moved = {
        old: new
        for old in dag.parents[target]
        if design.variables[old] == design.variables[source]
        and (new := old + target - source) not in dag.parents[source]
        and (old, target) not in rules.required
        and not rules.forbids(source, new)
    }
    return {
        target: dag.parents[target] - {*moved},
        source: dag.parents[source] | {*moved.values()},
    }


def _influences(inputs: Floats) -> Floats:
    """What each row adds to each slope, for each unit of its output. The shape is the inputs'."""
    among = inputs @ inputs.mT + RIDGE * inputs.shape[-1] * np.eye(inputs.shape[-2])
    return np.linalg.inv(among) @ inputs


def _residuals(cells: Floats, outputs: int) -> Floats:
    """What each family's other columns leave of its first so many."""
    fitted, inputs = cells[:, :outputs], cells[:, outputs:]
    return fitted - fitted @ _influences(inputs).mT @ inputs
