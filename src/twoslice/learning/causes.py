"""Which terms of the model are no causes.

Where y follows the innovation of m, and not its value, it also needs each parent p of m, to take
out what p gave to m. So effect(p, y) = weight(p, y) + the sum of weight(p, m) × effect(m, y) is 0.
"""

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.dynamics import is_integrated
from twoslice.learning.families import FittedEdges, SliceFit
from twoslice.learning.noise import FamilyCells

MOST_LEFT = 0.25  # of its weight, as the effect of a term that undoes paths
LEAST_UNDONE = 1 / 3  # of what all paths carry, for the table to show that this is its way
OWN_LAGS, ROWS_PER_LAG = 64, 20  # at most, and at least, in a test against a reading's own past
SMOOTH = 0.85  # a reading's weight on its own last value
VANISHED = 0.1  # of a term's strength, once the fit allows for random walks
REASONS = [
    "undoes a path",
    "uncorrelated with the target",
    "no stronger than the shared noise",
    "stands in for the target's own past",
]


def chance_matches(plain: SliceFit, corrected: SliceFit) -> pd.Series:
    """As `bookkeeping`, for terms that `toward_unit_root` all but removes."""
    design, (sources, targets, *_, strengths) = plain.design, plain.edges
    walks = is_integrated(corrected)
    is_void = corrected.edges.strengths < VANISHED * strengths
    is_void &= walks[design.variables[sources]] & walks[targets]
    keys = sources * design.size + design.past + targets
    return pd.Series("two random walks that match by chance", keys[is_void], object)


def bookkeeping(transition: SliceFit, penalty: float) -> pd.Series:
    """The reason for each such term, by its columns: source × design.size + target."""
    design, edges = transition.design, transition.edges
    # A mean of weights that differ by label or by class says nothing of paths.
    is_plain = ~design.is_factor[edges.sources] & ~transition.is_separate[edges.targets]
    is_plain &= abs(edges.weights) > 0  # an edge from a label has none
    is_plain &= ~np.isin(design.names, [*design.bends])[edges.targets]
    sources, targets, weights, errors, strengths = FittedEdges._make(a[is_plain] for a in edges)
    starts, lags, margins = design.variables[sources], design.lags[sources], errors * penalty**0.5
    first, last, direct = _paths(starts, targets, lags)

    # Beside a memory at either end, a link to a change seems to undo a path. Its two terms stay.
    is_own = starts == targets
    link, memory = np.where(is_own[first], [last, first], [first, last])
    is_change = (direct >= 0) & is_own[memory] & ~is_own[link] & (weights[memory] > MOST_LEFT)
    is_change &= abs(weights[direct] + weights[link]) < margins[direct]
    is_met, effects = (direct >= 0) & ~is_change, weights
    for _ in range(np.bincount(targets).max(initial=0)):  # each round follows paths one step more
        carried = weights[first[is_met]] * effects[last[is_met]]
        effects = weights + np.bincount(direct[is_met], carried, len(weights))
    undoes = (lags > 0) & (abs(effects) < np.minimum(margins, MOST_LEFT * abs(weights)))

    # A cause may undo a path by chance, as a cycle's second lag does, so other terms must agree.
    sizes = (strengths[first] * (strengths * effects / weights)[last]) ** 2
    sizes *= np.isin(lags[first] + lags[last], design.past_lags) & ~is_own[link]
    is_usual = sizes[is_met & undoes[direct]].sum() > LEAST_UNDONE * sizes.sum()
    is_opposed = (lags > 0) & (effects / weights < 0.5)
    follows = np.bincount(targets, np.where(is_usual, 2 * is_opposed, undoes))[targets] >= 2

    # Where an innovation takes more lags than there are, weights fall short of their paths.
    terms, is_idle = np.column_stack([sources, design.past + targets]), follows.copy()
    is_idle[direct[is_change]] = is_idle[link[is_change]] = False
    is_idle[is_idle] = _is_uncorrelated(design, terms[is_idle], weights[is_idle], penalty)
    is_faint = (lags == 0) & (abs(weights) < _inflation(transition) ** 0.5 * margins)
    stands_in = np.zeros(len(terms), bool)
    remembers = is_own & ((lags > 1) | (weights > SMOOTH)) & np.isin(targets, targets[lags > 1])
    for target in np.intersect1d(targets[remembers], targets[~is_own]):
        is_term = (targets == target) & ~is_own
        stands_in[is_term] = _gains_beside_past(design, target, sources[is_term]) < penalty
    reasons = np.select([follows & undoes, is_idle, is_faint, stands_in], REASONS, "")
    return pd.Series(reasons, terms @ [design.size, 1])[reasons != ""]


def _paths(starts: Ints, ends: Ints, lags: Ints) -> tuple[Ints, Ints, Ints]:
    """For each path of two terms: the first, the last, and the one that spans both, or -1."""
    terms = pd.DataFrame({"start": starts, "end": ends}).reset_index()
    paths = terms.merge(terms, left_on="end", right_on="start")
    first, last = paths.index_x.to_numpy(), paths.index_y.to_numpy()
    spans = pd.MultiIndex.from_arrays([starts[first], ends[last], lags[first] + lags[last]])
    return first, last, pd.MultiIndex.from_arrays([starts, ends, lags]).get_indexer(spans)


def _is_uncorrelated(design: Design, terms: Ints, weights: Floats, penalty: float) -> Bools:
    """Whether the slope on that source alone is worth no edge, and is nearer 0 than the weight."""
    sums, scales = np.empty((len(terms), 2, 2)), design.scales[design.variables[terms]]
    for places, cells in FamilyCells(design).batches(terms.tolist()):
        sums[places] = cells @ cells.mT
    slopes = sums[:, 0, 1] / sums[:, 0, 0]
    is_small = abs(slopes * scales[:, 1] / scales[:, 0]) < abs(weights) / 2
    return is_small & (design.worth * slopes * sums[:, 0, 1] < penalty * sums[:, 1, 1])


def _gains_beside_past(design: Design, target: int, sources: Ints) -> Floats:
    """A reading with a long memory can borrow one, from another that is smooth or follows it."""
    rows, depth = design.rows[:, None], min(OWN_LAGS, len(design.rows) // ROWS_PER_LAG)
    past = design.values[rows - np.minimum(np.arange(depth + 1), design.preceding[rows]), target]
    among = np.corrcoef(past.T, design.cells(sources))
    precision = np.linalg.inv(among + 1e-12 * np.eye(len(among)))
    return design.worth * (precision[0] ** 2 / precision[0, 0] / precision.diagonal())[depth + 1 :]


def _inflation(transition: SliceFit) -> float:
    """The typical squared correlation of two readings' noises, over chance's. 0 without factors."""
    if not (design := transition.design).factors:
        return 0
    left = transition.innovations()[:, design.responds & design.is_numeric]
    squares = (left.T @ left / len(design.rows))[np.triu_indices(left.shape[1], 1)] ** 2
    share = max(0.5 - len(squares) ** -0.5, 0)  # the median, less two standard errors
    return float(np.quantile(squares, share)) * design.worth / 0.455  # the median of chi-square
