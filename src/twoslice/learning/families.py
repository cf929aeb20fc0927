"""The conditionals of one slice, fitted to a design's rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twoslice.compute import Bools, Floats, Ints, kernel, parallel_map, spans
from twoslice.learning.design import CLASS, Design
from twoslice.learning.solver import Solved, Summed, solve
from twoslice.learning.sums import count_states, group_numbers, sum_products
from twoslice.model.batch import network_of
from twoslice.model.conditional import Conditional
from twoslice.model.densities import residual_of, row_of
from twoslice.model.network import NO_CLASS, Network
from twoslice.structure.pdag import Pdag

ROWS_PER_PIECE = 512


class ClassEdges(NamedTuple):
    """For each variable."""

    offered: Bools  # whether the BIC decides on its edge from the class
    required: Bools


class FittedEdges(NamedTuple):
    """By target, and then by source. One from a categorical variable has no weight or error."""

    sources: Ints  # columns
    targets: Ints  # variables
    weights: Floats  # averaged over the rows
    errors: Floats
    strengths: Floats  # absolute partial correlations, or those that explain as much


@dataclass(frozen=True, eq=False)
class SliceFit:
    design: Design
    batches: list[Solved]

    @cached_property
    def dag(self) -> Pdag:
        """Without the factors' edges, which no search decides."""
        arcs, is_factor = [], self.design.is_factor
        for (nodes, discrete, continuous, *_), _, _ in self.batches:
            for node, parents in zip(nodes.tolist(), continuous.tolist(), strict=True):
                arcs += [(p, node) for p in [*discrete.tolist(), *parents] if not is_factor[p]]
        return Pdag(self.design.size, arcs)

    @cached_property
    def edges(self) -> FittedEdges:
        design, parts = self.design, []
        for batch in self.batches:
            nodes, discrete, continuous, *_ = batch.summed
            weights, errors, strengths = batch.over_groups(design)
            targets = design.variables[nodes]
            parts.append(
                (continuous, targets.repeat(continuous.shape[1]), weights, errors, strengths)
            )
            for parent in discrete.tolist():
                none, strengths = np.full(len(nodes), np.nan), _strengths(design, batch, parent)
                parts.append((np.full(len(nodes), parent), targets, none, none, strengths))
        sources, targets, *numbers = (
            np.concatenate(each, axis=None) for each in zip(*parts, strict=True)
        )
        for edge, link in design.links(sources, targets):
            numbers[-1][edge] = link.strength
        order = np.lexsort((sources, targets))
        return FittedEdges(*(part[order] for part in (sources, targets, *numbers)))

    def by_variable(self, values: Iterable[ArrayLike]) -> Floats:
        """From an array for each batch. It is 0 for a variable that was not fitted."""
        result = np.zeros(len(self.design.names))
        for batch, value in zip(self.batches, values, strict=True):
            result[batch.summed.nodes - self.design.past] = value
        return result

    @property
    def scores(self) -> Floats:
        """Each variable's extended BIC, in which choosing a parent has a cost too."""
        return self.by_variable(_score(self.design, batch) for batch in self.batches)

    @property
    def noise(self) -> Floats:
        """Each variable's deviation, from the mean variance of its regressions."""
        return self.by_variable(each.parameters.variance.mean(1) ** 0.5 for each in self.batches)

    @property
    def is_separate(self) -> Bools:
        """For each variable: whether its discrete parents change more than its intercept."""
        return self.by_variable(batch.solution.is_separate for batch in self.batches) > 0

    @property
    def class_children(self) -> Bools:
        """For each variable: whether the class changes it."""
        is_class = self.design.is_class
        parents = (self.design.variables[each.summed.discrete_parents] for each in self.batches)
        return (self.by_variable(is_class[each].any() for each in parents) > 0) & ~is_class

    def family(self, variable: int) -> Solved:
        node = self.design.past + variable
        batch = next(each for each in self.batches if node in each.summed.nodes)
        return batch.take(batch.summed.nodes == node)

    def conditionals(self) -> dict[str, Conditional]:
        named = (batch.conditionals(self.design).named(self.design.names) for batch in self.batches)
        return {name: conditional for each in named for name, conditional in each.items()}

    def network(self, initial: "SliceFit | None" = None) -> Network:
        """For kernels, with the design's order of variables. By default it is both slices."""
        fits = [self] if initial is None else [initial, self]
        slices = ([batch.conditionals(fit.design) for batch in fit.batches] for fit in fits)
        target = NO_CLASS if self.design.class_column is None else CLASS
        return network_of(self.design.state_counts, target, *slices)

    def residuals(self, design: Design) -> tuple[Floats, Floats]:
        """In the rows of a design like its own: each variable less its mean, and its deviation."""
        means, deviations = np.zeros((2, len(design.rows), len(design.names)))
        for batch in self.batches:
            for place, variable in enumerate(design.variables[batch.summed.nodes].tolist()):
                means[:, variable], deviations[:, variable] = batch.predict(design, place)
                means[:, variable] += self.design.bend(variable, design)
        return design.values[design.rows] - means, deviations

    def innovations(self, threads: int = 1) -> Floats:
        """Each reading less its prediction, in standard deviations and single precision.

        The shape is (steps, variables), with 0 outside the rows. A label counts as its number.
        """
        design, network = self.design, self.network()
        result: Floats = np.zeros(design.values.shape, np.float32)

        def fill(span: slice) -> None:
            _fill_innovations(network, design.values, design.rows[span], result)

        parallel_map(fill, spans(0, len(design.rows), ROWS_PER_PIECE), threads)
        for batch in self.batches if design.bends else []:
            groups = group_numbers(design, batch.summed.discrete_parents)
            for node, noise in zip(batch.summed.nodes, batch.parameters.variance, strict=True):
                bend = design.bend(node - design.past) / np.sqrt(noise)[groups]
                result[design.rows, node - design.past] -= bend
        for batch in self.batches if len(design.rows) else []:  # a regime may have none
            if design.is_label[variable := design.variables[batch.summed.nodes[0]]]:
                left = design.values[design.rows, variable] - batch.predict(design)[0]
                result[design.rows, variable] = left / max(left.std(), np.finfo(np.float32).eps)
        return result


def fit_dag(
    design: Design, dag: Pdag, threads: int = 1, variables: Bools | None = None
) -> SliceFit:
    """Of all variables, or of some. Every row must have a class, or memberships."""
    nodes = design.past + np.arange(len(design.names))
    chosen = nodes if variables is None else nodes[variables]
    return fit_families(design, {node: dag.parents[node] for node in chosen.tolist()}, threads)


def fit_families(
    design: Design, parents_of: Mapping[int, Collection[int]], threads: int = 1
) -> SliceFit:
    """The factors join the parents of each numeric reading, and their past those of each factor."""
    factors = np.flatnonzero(design.is_factor).tolist()
    earlier_factors = [column for column in factors if column < design.past]
    is_numeric, is_factor = design.is_numeric[design.variables].tolist(), design.is_factor.tolist()
    # By their discrete parents, and then by their number of continuous ones.
    shapes: dict[tuple[int, ...], dict[int, list[list[int]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    summed = []
    for node, parents in parents_of.items():
        discrete = sorted(parent for parent in parents if not is_numeric[parent])
        if not is_numeric[node]:
            summed.append(_counted(design, np.array(discrete, np.int64), node))
            continue
        responds = design.responds[node - design.past]
        hidden = factors if responds else earlier_factors if is_factor[node] else []
        continuous = sorted([*(parent for parent in parents if is_numeric[parent]), *hidden])
        shapes[tuple(discrete)][len(continuous)].append([node, *continuous])

    for key, by_size in shapes.items():
        shared, batches = np.array(key, np.int64), [np.array(each) for each in by_size.values()]
        for batch, sums in zip(
            batches, sum_products(design, shared, batches, threads), strict=True
        ):
            least = _least_variances(design, shared, batch[:, 0])
            summed.append(Summed(batch[:, 0], shared, batch[:, 1:], sums, least))
    return SliceFit(design, [solve(design, each) for each in summed])


def fit_with_class(design: Design, dag: Pdag, edges: ClassEdges, threads: int = 1) -> SliceFit:
    """As `fit_dag`, but the class is a parent of just those offered variables that gain by it."""
    if design.class_column is None:
        return fit_dag(design, dag, threads)
    class_node, batches = design.past + CLASS, []
    parents_of = {
        node: {*dag.parents[node], class_node} if is_offered else dag.parents[node]
        for node, is_offered in enumerate(edges.offered.tolist(), design.past)
    }
    for batch in fit_families(design, parents_of, threads).batches:
        optional = (edges.offered & ~edges.required)[batch.summed.nodes - design.past]
        if not optional.any():
            batches.append(batch)
            continue
        pooled = batch.without(design, class_node)
        dropped = optional & (_score(design, pooled) <= _score(design, batch))
        batches += [batch.take(~dropped), pooled.take(dropped)]
    return SliceFit(design, [batch for batch in batches if len(batch.summed.nodes)])


def _counted(design: Design, parents: Ints, node: int) -> Summed:
    counts = count_states(design, parents, node)[None]
    return Summed(np.array([node]), parents, np.empty((1, 0), np.int64), counts, np.zeros(1))


def _least_variances(design: Design, discrete_parents: Ints, nodes: Ints) -> Floats:
    """A regime must not profit from a reading that keeps its value, as a flag does.

    No value can have a probability over 1, so no density may pass 1 / the reading's resolution.
    """
    if not design.is_class[design.variables[discrete_parents]].any():
        return np.zeros(len(nodes))
    names = (design.names[variable] for variable in design.variables[nodes].tolist())
    return np.array([design.resolutions.get(name, 0) for name in names]) ** 2 / (2 * np.pi)


def _score(design: Design, batch: Solved) -> Floats:
    parents = len(batch.summed.discrete_parents) + batch.summed.continuous_parents.shape[1]
    return batch.bic(design) + 2 * np.log(design.size) * parents


def _strengths(design: Design, batch: Solved, parent: int) -> Floats:
    """Of a discrete parent, from the deviance that it explains beyond chance."""
    fewer, rows = batch.without(design, parent), len(design.rows)
    by_chance = np.maximum(batch.solution.sizes - fewer.solution.sizes - 1, 0)
    explained = fewer.solution.deviances - batch.solution.deviances - by_chance
    # A parent can also gain by saving parameters, as the groups then share their weights.
    least = np.maximum(fewer.bic(design) - batch.bic(design) + np.log(rows), 0)
    return np.sqrt(-np.expm1(-np.maximum(explained, least) / rows))


@kernel
def _fill_innovations(network: Network, values: Floats, steps: Ints, result: Floats) -> None:
    flat, size = values.reshape(-1), values.shape[1]
    for step in steps:
        for variable in range(size):
            if not network.states[variable]:
                row = row_of(network, 1, step * size, variable, flat)
                error = residual_of(network, 1, step * size, variable, row, flat)
                result[step, variable] = error / network.deviations[row]
