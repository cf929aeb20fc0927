"""Filtering the past, up to the steps that forecasts start from.

Hidden variables that share no family, such as levels, stay independent. A linear model is filtered
in *parts* that hold a few of them each, so that a step does not cost the square of their number.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Bools, Floats, Ints
from twoslice.inference.mixture.lattice import filter_steps
from twoslice.inference.mixture.plan import Plan, make_plan
from twoslice.inference.moments import Mixture
from twoslice.model.interventions import FLAT_ROW, with_flat_rows
from twoslice.model.network import Network

PART = 24  # hidden variables; in a smaller part, the overhead of a step would outweigh its work


class Origin(NamedTuple):
    """All that the steps ahead need to know of the past."""

    recent: Floats  # the evidence of as many steps as the longest lag, or of all steps
    filtered: Mixture
    log_evidence: float


def origins_at(plan: Plan, evidence: Floats, ends: Sequence[int]) -> Iterator[Origin]:
    """The origin after each of these rising numbers of steps, from one pass of the filter."""
    network = plan.network
    parts = _independent_parts(network, np.isnan(evidence).sum(axis=0) > 0)
    if len(parts) < 2:
        yield from _filter_to(plan, evidence, ends)
        return
    numbers, networks = zip(*(_part_of(network, own) for own in parts), strict=True)
    passes = [
        _filter_to(make_plan(own), evidence.take(variables, axis=1), ends)
        for variables, own in zip(numbers, networks, strict=True)
    ]
    for end, *origins in zip(ends, *passes, strict=True):
        filtered = _joined([each.filtered for each in origins], numbers, len(network.states))
        log_evidence = sum(each.log_evidence for each in origins)
        yield Origin(evidence[max(end - network.depth, 0) : end], filtered, log_evidence)


def _filter_to(plan: Plan, evidence: Floats, ends: Iterable[int]) -> Iterator[Origin]:
    done, filtered, total, depth = 0, None, 0.0, plan.network.depth
    for end in ends:
        if end > done:
            past = min(done, depth)
            found = filter_steps(plan, evidence[done - past : end], filtered, past)
            done, filtered, total = end, found.filtered, total + found.log_evidence
        assert filtered is not None
        yield Origin(evidence[max(end - depth, 0) : end], filtered, total)


def _independent_parts(network: Network, hidden: Bools) -> list[Bools]:
    """Sets of variables, each of which holds its own hidden parents."""
    if network.states.any() or hidden.sum() <= PART:
        return [np.ones_like(hidden)]
    children, parents = _edges(network)
    links = children[hidden[parents]], parents[hidden[parents]]
    _, labels = connected_components(coo_array((hidden[links[1]], links), [len(hidden)] * 2))
    sizes = np.bincount(labels, hidden)
    parts = (np.maximum(sizes.cumsum() - 1, 0) // PART)[labels]
    return [parts == part for part in np.unique(parts)]


def _edges(network: Network) -> tuple[Ints, Ints]:
    """Children and their continuous parents, in both slices and at any lag."""
    used = np.arange(network.inputs.shape[2]) < network.input_count[..., None]
    return np.nonzero(used)[1], network.inputs[used] % len(network.states)


def _part_of(network: Network, own: Bools) -> tuple[Ints, Network]:
    """The numbers of these variables and their parents, and a network of just those."""
    (children, parents), kept = _edges(network), own.copy()
    kept[parents[own[children]]] = True
    variables, renumbered = np.flatnonzero(kept), kept.cumsum() - 1
    rows = network.first_row[:, variables].ravel()  # with no discrete parents, each has one
    steps, inputs = np.divmod(network.inputs.take(variables, axis=1), len(own))
    lagged = network.lagged[kept[network.lagged[:, 0]]]
    part = network._replace(
        states=network.states[variables],
        lagged=np.column_stack([renumbered[lagged[:, 0]], lagged[:, 1]]),
        order=renumbered[network.order[kept[network.order]]].reshape(2, -1),
        inputs=steps * len(variables) + renumbered[inputs],
        top_variances=network.top_variances[variables],
        given_count=network.given_count.take(variables, axis=1),
        given=network.given.take(variables, axis=1),
        input_count=network.input_count.take(variables, axis=1),
        first_row=np.arange(len(rows)).reshape(2, -1),
        **{name: getattr(network, name)[rows] for name in FLAT_ROW},
    )
    return variables, with_flat_rows(part, ~own[variables])  # other parts judge those parents


def _joined(parts: Sequence[Mixture], numbers: Sequence[Ints], size: int) -> Mixture:
    cells = [
        part.cells // len(variables) * size + variables[part.cells % len(variables)]
        for part, variables in zip(parts, numbers, strict=True)
    ]
    return parts[0]._replace(
        means=np.hstack([part.means for part in parts]),
        covariances=block_diag(*(part.covariances[0] for part in parts))[None],
        cells=np.concatenate(cells),
    )
