"""A model as arrays for the kernels, what plain code may ask of it, and copies with changes.

Variables are numbered as in `Model.variables`. Unrolled, variable v at step t is the *cell*
t * variables + v, and a discrete value is its state's number. A parent is stored as an offset from
the first cell of its child's step, so one in an earlier step is negative. A `slice_index` is 0 at
the first step, and 1 at all later ones. A conditional has a *row* of parameters for each
combination of its discrete parents' states.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.model.conditional import Categorical, Conditional, Parameters, Parent, padded_rows
from twoslice.model.curves import VAGUE_DEVIATION
from twoslice.model.model import Model, parents_first

NO_CLASS = -1
LEAST_LOG_PROBABILITY = -700.0  # stands for a probability of 0, where no reading may be impossible


class Network(NamedTuple):
    """It never changes. Outside this package, only kernels read the fields after `order`."""

    target: int  # the class, or NO_CLASS
    states: Ints  # (variables,): 0 if continuous
    depth: int  # the longest lag, and at least 1
    lagged: Ints  # (distinct parents in earlier steps, 2): each one's variable and lag
    # By slice, initial then transition:
    order: Ints  # (2, variables): discrete before continuous, and parents before children
    discrete_counts: Ints  # (2, variables)
    discrete_parents: Ints  # (2, variables, most discrete parents)
    continuous_counts: Ints  # (2, variables)
    continuous_parents: Ints  # (2, variables, most continuous parents)
    # The transition's curves. In a row, their weights follow those of the continuous parents.
    curve_spans: Ints  # (variables, 2): each one's first curve, and the end of them
    curve_parents: Ints  # (curves, 2 sides, 2): positions of the parent and of `less`, or -1
    curve_points: Floats  # (curves, 2 sides, 2, most points): `at` and `values`; the last repeats
    first_row: Ints  # (2, variables): the first of the variable's rows
    # By row:
    probabilities: Floats  # (rows, most states)
    log_probabilities: Floats
    intercepts: Floats
    weights: Floats  # (rows, most continuous parents)
    deviations: Floats
    log_peaks: Floats  # the log density at the mean; 0 if the deviation is 0
    magnitudes: Floats  # the size of the intercept and the baselines, which bounds their rounding


class Edges(NamedTuple):
    """An entry for each edge of both slices."""

    slices: Ints
    children: Ints
    parents: Ints
    lags: Ints
    positions: Ints  # among the child's continuous parents; negative for a discrete one


class LinearTransition(NamedTuple):
    """The transition's regressions, by variable."""

    order: Ints
    counts: Ints  # of continuous parents
    offsets: Ints  # (variables, most continuous parents)
    slopes: Floats
    constants: Floats
    noise: Floats  # its deviation


def compile_model(model: Model) -> Network:
    number = {name: index for index, name in enumerate(model.variables)}
    size = len(number)
    conditionals, parameters = model.conditionals(), model.parameters()
    orders = [
        sorted(parents_first(number, each_slice), key=lambda name: name not in model.discrete)
        for each_slice in model._slices
    ]

    def offsets(families: list[tuple[Parent, ...]], width: int = 1) -> tuple[Ints, Ints]:
        cells = [tuple(number[name] - lag * size for name, lag in family) for family in families]
        padded = padded_rows([*cells, (0,) * width])[:-1].astype(np.int64)
        return np.reshape(list(map(len, cells)), (2, size)), np.stack(np.split(padded, 2))

    parents = {parent for conditional in conditionals for parent in conditional.parents}
    lagged = sorted((number[name], lag) for name, lag in parents if lag)
    discrete = offsets([each.discrete_parents for each in conditionals])
    lines = offsets([each.continuous_parents for each in conditionals], parameters.weights.shape[1])
    return Network(
        NO_CLASS if model.class_variable is None else number[model.class_variable],
        np.array([len(model.discrete.get(name, ())) for name in number]),
        max((lag for _, lag in lagged), default=1),
        np.array(lagged, np.int64).reshape(-1, 2),
        np.array([[number[name] for name in order] for order in orders]),
        discrete_counts=discrete[0],
        discrete_parents=discrete[1],
        continuous_counts=lines[0],
        continuous_parents=lines[1],
        **curve_arrays(conditionals[size:]),
        first_row=np.cumsum([0] + [len(each.rows) for each in conditionals[:-1]]).reshape(2, size),
        **parameter_arrays(parameters),
        magnitudes=np.array(list(_magnitudes(model)), dtype=float),
    )


def curve_arrays(conditionals: Sequence[Conditional]) -> dict[str, Any]:
    ends = np.cumsum([0, *(len(each.curves) for each in conditionals)])
    curves = [(each.continuous_parents, curve) for each in conditionals for curve in each.curves]
    most = max((len(line.at) for _, curve in curves for line in curve), default=2)
    positions, points = np.full((len(curves), 2, 2), -1), np.zeros((len(curves), 2, 2, most))
    for number, (parents, curve) in enumerate(curves):
        for side, (parent, at, values, less) in enumerate(curve):
            positions[number, side] = parents.index(parent), parents.index(less) if less else -1
            points[number, side] = [each + each[-1:] * (most - len(at)) for each in (at, values)]
    spans = np.column_stack([ends[:-1], ends[1:]])
    return {"curve_spans": spans, "curve_parents": positions, "curve_points": points}


def parameter_arrays(parameters: Parameters) -> dict[str, Any]:
    totals = parameters.probabilities.sum(axis=1, keepdims=True)
    probabilities = parameters.probabilities / np.maximum(totals, np.finfo(float).tiny)
    with np.errstate(divide="ignore"):
        log_peaks = -0.5 * (np.log(2 * np.pi) + np.log(parameters.variance))
        return {
            "probabilities": probabilities,
            "log_probabilities": np.log(probabilities),
            "intercepts": parameters.intercept,
            "weights": parameters.weights,
            "deviations": np.sqrt(parameters.variance),
            "log_peaks": np.where(is_noisy(parameters), log_peaks, 0),
        }


def is_noisy(parameters: Parameters) -> Bools:
    """By row: whether it has a density, being neither determined nor vague."""
    return (parameters.variance > 0) & (parameters.variance < VAGUE_DEVIATION**2)


def _magnitudes(model: Model) -> Iterator[float]:
    """By row. Only a row of variance 0 needs one."""
    swing = model._baseline.swing if model._baseline else lambda _: 0.0
    for each_slice in model._slices:
        for name in model.variables:
            _, parents, rows, _ = each_slice[name]
            for row in rows:
                if isinstance(row, Categorical) or row.variance:
                    yield 0
                    continue
                inherited = np.abs(row.weights) @ [swing(parent.name) for parent in parents]
                yield abs(row.intercept) + swing(name) + inherited


def class_count(network: Network) -> int:
    return 1 if network.target == NO_CLASS else int(network.states[network.target])


def longest_lags(network: Network) -> Ints:
    """For each variable, its longest lag as a parent; 0 if no later step depends on it."""
    lags = np.zeros(len(network.states), np.int64)
    np.maximum.at(lags, *network.lagged.T)
    return lags


def edges_of(network: Network) -> Edges:
    offsets = np.dstack([network.discrete_parents, network.continuous_parents])
    is_discrete = np.arange(network.discrete_parents.shape[2]) < network.discrete_counts[..., None]
    is_continuous = np.arange(network.weights.shape[1]) < network.continuous_counts[..., None]
    slices, children, positions = np.dstack([is_discrete, is_continuous]).nonzero()
    steps, parents = np.divmod(offsets[slices, children, positions], len(network.states))
    return Edges(slices, children, parents, -steps, positions - network.discrete_parents.shape[2])


def parent_offsets(network: Network, slice_index: int, variable: int) -> Ints:
    """The discrete parents, and then the continuous."""
    key = slice_index, variable
    discrete = network.discrete_parents[key][: network.discrete_counts[key]]
    return np.append(discrete, network.continuous_parents[key][: network.continuous_counts[key]])


def has_children(network: Network) -> Bools:
    """For each variable, in either slice."""
    return np.bincount(edges_of(network).parents, minlength=len(network.states)) > 0


def class_is_chain(network: Network) -> bool:
    """Whether the class, if there is one, has no parent but its own previous value."""
    target = network.target
    return target == NO_CLASS or all(
        offset == target - len(network.states)
        for slice_index in (0, 1)
        for offset in parent_offsets(network, slice_index, target)
    )


def rows_of(network: Network, slice_index: int, variable: int) -> slice:
    """The rows of the variable's conditional."""
    firsts, place = network.first_row.ravel(), slice_index * len(network.states) + variable
    return slice(firsts[place], firsts[place + 1] if place + 1 < len(firsts) else None)


def row_owners(network: Network) -> tuple[Ints, Ints]:
    """Each row's slice index and variable."""
    counts = np.diff(network.first_row.ravel(), append=len(network.weights))
    return np.divmod(np.arange(len(counts)).repeat(counts), len(network.states))


def weighted_parents(network: Network) -> Ints:
    """Shape (rows, most continuous parents): the variable that each weight multiplies."""
    return network.continuous_parents[row_owners(network)] % len(network.states)


def is_line(network: Network) -> Bools:
    """Shape (rows, most terms): whether each weight is that of a line, and not of a curve."""
    counts = network.continuous_counts[row_owners(network)]
    return np.arange(network.weights.shape[1]) < counts[:, None]


def has_curves(network: Network) -> bool:
    return len(network.curve_points) > 0


def is_linear(network: Network) -> bool:
    """Whether all its variables are jointly Gaussian."""
    return not (network.states.any() or has_curves(network))


def bends_unseen(network: Network, evidence: Floats, first: int = 1) -> Bools:
    """Shape (steps from `first` on, variables): where a curve needs a hidden cell.

    The filter then approximates it. Without curves, there are no steps.
    """
    if not has_curves(network):
        return np.zeros((0, 0), bool)
    size, steps = len(network.states), np.arange(first, len(evidence))
    unseen = np.zeros((len(steps), size), bool)
    for variable in np.flatnonzero(np.ptp(network.curve_spans, axis=1)):
        positions = network.curve_parents[slice(*network.curve_spans[variable])]
        offsets = network.continuous_parents[1, variable, positions[positions >= 0]]
        cells = evidence[(steps[:, None] + offsets // size).clip(0), offsets % size]
        unseen[:, variable] = np.isnan(cells).any(axis=1)
    return unseen


def parameter_sizes(network: Network) -> tuple[int, int, int]:
    """The number of rows, and the most states and weights in any."""
    return len(network.weights), network.probabilities.shape[1], network.weights.shape[1]


def probability_table(network: Network, slice_index: int, variable: int) -> Floats:
    """A discrete variable's rows, with an axis for each parent and a last one for itself."""
    shape = network.states[parent_offsets(network, slice_index, variable) % len(network.states)]
    rows = network.probabilities[rows_of(network, slice_index, variable)]
    return rows[:, : network.states[variable]].reshape(*shape, -1)


def is_noiseless(network: Network) -> Bools:
    """Shape (2, variables): whether any row of the variable's conditional has variance 0."""
    least = np.minimum.reduceat(network.deviations, network.first_row.ravel())
    return least.reshape(2, -1) == 0


def highest_log_densities(network: Network) -> Floats:
    """For each variable, a bound on its log density in the transition; 0 if it is discrete."""
    return np.where(network.states, 0, np.maximum.reduceat(network.log_peaks, network.first_row[1]))


def has_fixed_weights(network: Network) -> bool:
    """Whether no discrete parent changes a weight in the transition."""
    slices, variables = row_owners(network)
    first_weights = network.weights[network.first_row[1, variables[slices == 1]]]
    return bool((network.weights[slices == 1] == first_weights).all())


def linear_transition(network: Network) -> LinearTransition:
    """By each variable's first row, which is its only one if it has no discrete parent."""
    rows, counts = network.first_row[1], network.continuous_counts[1]
    by_row = network.weights[rows], network.intercepts[rows], network.deviations[rows]
    return LinearTransition(network.order[1], counts, network.continuous_parents[1], *by_row)


def reparameterised(network: Network, parameters: Parameters) -> Network:
    """Rows of variance 0 must be as they were."""
    return network._replace(**parameter_arrays(parameters))


def at_rest(network: Network) -> Network:
    """With no intercepts and no noise."""
    zeros = np.zeros_like(network.intercepts)
    return network._replace(intercepts=zeros, deviations=zeros, log_peaks=zeros)


def intervene(network: Network, settings: Floats) -> Network:
    """In the transition, each variable whose setting is not NaN becomes a parentless constant."""
    if not len(chosen := np.flatnonzero(~np.isnan(settings))):
        return network
    rows, values = network.first_row[1, chosen], settings[chosen]
    certain = values[:, None] == np.arange(network.probabilities.shape[1])
    changes = {
        "discrete_counts": ((1, chosen), 0),
        "continuous_counts": ((1, chosen), 0),
        "curve_spans": (chosen, 0),
        "intercepts": (rows, values),
        "deviations": (rows, 0),
        "probabilities": (rows, certain),
        "log_probabilities": (rows, np.where(certain, 0, -np.inf)),
    }
    arrays = {name: getattr(network, name).copy() for name in changes}
    for name, (place, value) in changes.items():
        arrays[name][place] = value
    return network._replace(**arrays)


def lenient(network: Network, readings: Floats, least: float = LEAST_LOG_PROBABILITY) -> Network:
    """For one step, in which these readings are possible whatever their parents are."""
    exact = ~np.isnan(readings)[row_owners(network)[1]] & (network.deviations == 0)
    return network._replace(
        deviations=np.where(exact, VAGUE_DEVIATION, network.deviations),
        log_probabilities=np.maximum(network.log_probabilities, least),
    )


def uninformative(network: Network, variables: Bools) -> Network:
    """Any reading of these continuous variables has a density of 1, whatever its parents are."""
    rows = variables[row_owners(network)[1]]
    return network._replace(
        continuous_counts=network.continuous_counts * ~variables,
        curve_spans=network.curve_spans * ~variables[:, None],
        deviations=np.where(rows, np.inf, network.deviations),
        log_peaks=np.where(rows, 0, network.log_peaks),
    )


def subnetwork(network: Network, members: Bools) -> tuple[Ints, Network]:
    """These variables and their parents, and a network of just those. All must be continuous.

    A parent that is no member is `uninformative`.
    """
    edges, kept = edges_of(network), members.copy()
    kept[edges.parents[members[edges.children]]] = True
    variables, positions = np.flatnonzero(kept), kept.cumsum() - 1
    by_slice = "discrete_counts", "discrete_parents", "continuous_counts", "continuous_parents"
    by_row = Network._fields[Network._fields.index("first_row") + 1 :]
    rows = network.first_row[:, variables].ravel()  # with no discrete parents, each has one
    arrays: dict[str, Any] = {name: getattr(network, name)[rows] for name in by_row}
    arrays |= {name: getattr(network, name).take(variables, axis=1) for name in by_slice}
    steps, parents = np.divmod(arrays["continuous_parents"], len(kept))
    arrays["continuous_parents"] = steps * len(variables) + positions[parents]
    lagged = network.lagged[kept[network.lagged[:, 0]]]
    part = network._replace(
        states=network.states[variables],
        lagged=np.column_stack([positions[lagged[:, 0]], lagged[:, 1]]),
        order=positions[network.order[kept[network.order]]].reshape(2, -1),
        curve_spans=network.curve_spans[variables],
        first_row=np.arange(len(rows)).reshape(2, -1),
        **arrays,
    )
    return variables, uninformative(part, ~members[variables])


def walk_variances(network: Network, hidden: Bools) -> tuple[Ints, Floats, Floats]:
    """The readings that have random walks, and the variance of those at the start and by step.

    A walk is hidden, follows only its own past with weight 1, and is one reading's parent.
    The variances are in units of the reading's noise.
    """
    size, rows, edges = len(hidden), network.first_row[1], edges_of(network)
    _, children, parents, lags, positions = (
        part[(edges.slices == 1) & (edges.positions >= 0)] for part in edges
    )
    weights, noisy = network.weights[rows[children], positions], ~is_noiseless(network)[1]
    periods = np.bincount(children, lags * (children == parents) * (weights == 1), size)
    is_walk = hidden & noisy & (periods > 0) & (network.continuous_counts[1] == 1)
    is_walk &= np.bincount(parents, minlength=size) == 2
    is_driven = is_walk[parents] & (noisy & ~hidden)[children]
    children, parents, readings = (
        children[is_driven],
        parents[is_driven],
        np.unique(children[is_driven]),
    )
    # A season's mean moves by a step of its walk over the period.
    scales = weights[is_driven] / periods[parents] / network.deviations[rows[children]]
    first, later = (
        np.bincount(children, np.square(scales * deviations[parents]), size)[readings]
        for deviations in network.deviations[network.first_row]
    )
    return readings, first, later
