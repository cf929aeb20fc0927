"""What noise that is not Gaussian says of the edges between numbers.

It shows directions within a step (Hyvärinen and Smith, JMLR 14, 2013): regressing the wrong way
round mixes two noises, and a mixture is nearer to a Gaussian. And its few large values can make an
edge by themselves.
"""

from collections.abc import Iterable, Iterator, Sequence, Set

import numpy as np

from twoslice.compute import Floats, Ints, spans
from twoslice.compute.draws import generator
from twoslice.compute.jobs import check_stop
from twoslice.learning.design import Design
from twoslice.structure.correlations import shared_parts
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Rules
from twoslice.structure.scores import default_penalty

# A Gaussian fit tells a direction only from the other parents, and so only if the model is right.
# In series that are noisy or sampled slowly it is often confident and wrong, so it counts for less.
DEVIANCE_PER_Z = 30
DECISIVE = 3  # a z-score
PASSES = 20  # a variable's arcs turn one in each
# Of Hyvärinen's approximation to the entropy.
TAILS_SCALE, SKEW_SCALE, GAUSSIAN_LOG_COSH, LOG_COSH_SLOPE = 12.574, 3.8504, 0.37457, 0.30285
SCREENED, TESTED, FEW = 125, 400, 200  # a sample's rows, which grow where the variables are few
MOST_ROWS = 4000  # a shape that takes more to show may as well come from the measuring
SHARED_SKEW, WIDEST = 0.4, 14  # more than Gaussians have: a mean z-score; a range in deviations
ROBUST_SHARE = 0.5  # of the penalty, which a robust test must still show; it is the noisier
CELLS = 500_000  # in a batch
RIDGE = 1e-10


class FamilyCells:
    """A design's standardised columns, less what a constant, the class and the factors explain."""

    def __init__(self, design: Design, sample: int = 0) -> None:
        if sample:
            count = min(sample * max(FEW / len(design.names), 1), MOST_ROWS)
            design = design.take(generator(0, "noise").permutation(len(design.rows)) < count)
        self.design = design
        factors = self._cells(np.flatnonzero(design.is_factor))
        classes = design.indicators(labels=False)[design.rows].T
        given = np.vstack([np.ones(len(design.rows)), classes, factors])
        self._basis = shared_parts(given, given @ given.T)

    def batches(self, families: Sequence[Sequence[int]]) -> Iterator[tuple[list[int], Floats]]:
        """The places of some families of one size, and their cells: (families, columns, rows).

        A family's first column is taken less its bends.
        """
        by_size: dict[int, list[int]] = {}
        for place, family in enumerate(families):
            by_size.setdefault(len(family), []).append(place)
        for size, places in by_size.items():
            for span in spans(0, len(places), 1 + CELLS // (size * len(self.design.rows))):
                check_stop()
                columns, where = np.unique([families[i] for i in places[span]], return_inverse=True)
                cells = self._cells(columns)
                cells -= cells @ self._basis.T @ self._basis
                cells, design = cells[where.reshape(-1, size)], self.design
                for family, place in zip(cells, places[span] if design.bends else (), strict=False):
                    variable = design.variables[families[place][0]]
                    family[0] -= (bend := design.bend(variable) / design.scales[variable])
                    family[0] += bend @ self._basis.T @ self._basis if bend.size > 1 else 0
                yield places[span], cells

    def _cells(self, columns: Ints) -> Floats:
        design, variables = self.design, self.design.variables[columns, None]
        return (design.cells(columns) - design.centres[variables]) / design.scales[variables]


def innovation_shapes(design: Design, dag: Pdag) -> Floats:
    """Shape (numbers, 2), in any order: z-scores for tails and skew, on a sample of the rows."""
    is_numeric = design.is_numeric[design.variables].tolist()
    nodes = (design.past + np.flatnonzero(design.is_numeric)).tolist()
    families = [[node, *(a for a in sorted(dag.parents[node]) if is_numeric[a])] for node in nodes]
    batches = FamilyCells(design, SCREENED).batches(families)
    terms = (_shape_terms(_standardised(_residuals(cells, 1)[:, 0])) for _, cells in batches)
    return np.vstack([each.sum(axis=-1) / each.shape[-1] ** 0.5 for each in terms])


def looks_gaussian(shapes: Floats) -> bool:
    is_shaped = (shapes**2).mean() > 1.25 + 2.5 / len(shapes) ** 0.5
    return not (is_shaped or abs(shapes[:, 1].mean()) > SHARED_SKEW)


def has_wild_value(design: Design) -> bool:
    """The sample of `innovation_shapes` may miss it."""
    ranges = np.fmax.reduce(design.values) - np.fmin.reduce(design.values)
    return bool((design.is_numeric & (ranges > WIDEST * design.scales)).any())


def direct_by_noise(
    design: Design, dag: Pdag, rules: Rules, kept: Set[int], shapes: Floats
) -> tuple[Pdag, set[Edge], set[Edge]]:
    """The DAG with some arcs turned; the arcs that the noise decides; and those left in doubt.

    The DAG has only the arcs between numbers. Those at the `kept` nodes stay as they are.
    """
    original, dag, family_cells = dag, Pdag(dag.size, dag.arcs()), FamilyCells(design, TESTED)
    fixed = rules.directions(dag) | {arc for arc in dag.arcs() if kept & {*arc}}
    # Readings tend to share the sign of their skew, which few rows of one pair cannot show.
    usual, spread = np.clip([0, 4] * shapes.mean(axis=0), -2, 2), min((shapes**2).mean() / 1.5, 2)
    z_scores: dict[Edge, float] = {}
    unsettled = set(range(design.past, design.size))
    for _ in range(PASSES):
        arcs = [(a, b) for b in unsettled for a in dag.parents[b] if a >= design.past]
        arcs += [(a, b) for a in unsettled for b in dag.children[a]]
        arcs = sorted(arc for arc in {*arcs} - fixed if not has_detour(dag, *arc))
        # Given both ends' other parents, the two directions fit alike if the noise is Gaussian.
        pairs = [[a, b, *sorted((dag.parents[a] | dag.parents[b]) - {a})] for a, b in arcs]
        for places, cells in family_cells.batches(pairs):
            found = _direction_z_scores(_residuals(cells, 2), usual)
            z_scores.update(zip((arcs[place] for place in places), found.tolist(), strict=True))
        # Independent noises spread the z-scores. A shape from volatility or measuring does not.
        if sum(spread - z**2 for z in z_scores.values()) > 2:
            return original, set(), set()
        opposed = sorted((arc for arc in arcs if z_scores[arc] < 0), key=z_scores.__getitem__)
        turns = [_reversed_parents(design, dag, *arc, rules) for arc in opposed]
        unsettled, losses = set(), _losses(family_cells, dag, turns)
        for (a, b), turn, loss in zip(opposed, turns, losses, strict=True):
            is_covered = dag.parents[b] - {a} == dag.parents[a]
            is_worth = -z_scores[a, b] > (DECISIVE if is_covered else loss / DEVIANCE_PER_Z)
            if is_worth and not {a, b} & unsettled and not has_detour(dag, a, b):
                for node, parents in turn.items():
                    dag.replace_parents(node, parents)
                z_scores[b, a] = -z_scores.pop((a, b))
                unsettled |= {a, b}
    decided = {arc for arc, z in z_scores.items() if z > DECISIVE}
    return dag, decided, {(a, b) for a, b in z_scores if b in original.parents[a]} - decided


def drop_fragile(design: Design, dag: Pdag, rules: Rules, targets: list[int]) -> Pdag:
    """Each edge into these from another variable must pass a test that allows for uneven noise."""
    dag, required, variables = Pdag(dag.size, dag.arcs()), set(rules.required), design.variables
    least = ROBUST_SHARE * default_penalty(len(design.rows), design.size) / design.efficiency

    def weakest_failures(family_cells: FamilyCells, nodes: Iterable[int]) -> Iterator[Edge]:
        families = [[node, *sorted(dag.parents[node])] for node in nodes if dag.parents[node]]
        for places, cells in family_cells.batches(families):
            for place, scores in zip(places, robust_scores(cells).tolist(), strict=True):
                target, *sources = families[place]
                if fragile := [
                    (score, source)
                    for score, source in zip(scores, sources, strict=True)
                    if score < least
                    and variables[source] != variables[target]
                    and (source, target) not in required
                ]:
                    yield min(fragile)[1], target

    # What passes on a sample need not be tested on all rows.
    arcs, whole = [*weakest_failures(FamilyCells(design, TESTED), targets)], FamilyCells(design)
    while arcs := [*weakest_failures(whole, (target for _, target in arcs))]:
        for arc in arcs:
            dag.remove(*arc)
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


def _direction_z_scores(pairs: Floats, usual: Floats) -> Floats:
    """Vuong's test, for the first of each pair as the cause. The shape is (pairs, 2, rows).

    Each density has its series' own shape, plus the `usual` one. A volatility that the two share
    makes the log-likelihood ratio large, but its standard error too.
    """
    pairs, rows, signs = _standardised(pairs), pairs.shape[2], np.array([[1], [-1], [1], [-1]])
    slopes = np.vecdot(pairs[:, :1], pairs[:, 1:])[..., None] / rows
    terms = _shape_terms(np.hstack([pairs, _standardised(pairs[:, ::-1] - slopes * pairs)]))
    shapes = terms.sum(axis=-1) / rows**0.5
    errors = np.einsum("psk,pskr->pr", signs * (shapes + usual), terms).std(axis=1)
    return (signs * shapes * (shapes / 2 + usual)).sum(axis=(1, 2)) / np.maximum(errors, 1e-3)


def _standardised(values: Floats) -> Floats:
    deviations = np.sqrt(np.vecdot(values, values) / values.shape[-1])[..., None]
    return (values / np.where(deviations > 1e-6, deviations, np.inf)).astype(np.float32)


def _shape_terms(values: Floats) -> Floats:
    """Shape (..., 2, rows): for tails and skew. A Gaussian gives each mean 0 and variance 1."""
    squares = values**2
    tails = np.log(np.cosh(values)) - LOG_COSH_SLOPE * (squares - 1) - GAUSSIAN_LOG_COSH
    skew = values * (np.exp(-squares.clip(max=50) / 2) - 8**-0.5)
    return np.stack([TAILS_SCALE * tails, SKEW_SCALE * skew], axis=-2)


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


def has_detour(dag: Pdag, source: int, target: int) -> bool:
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
