"""One annealing run: nodes are reinserted in the order, while the temperature falls to zero."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, stop_flag
from twoslice.compute.draws import split_mix, uniform
from twoslice.structure.families import TIE, Families
from twoslice.structure.search.choices import (
    ChoiceArrays,
    ChoiceCache,
    anticipate,
    choose,
    empty_choices,
    first_bits,
    get,
    is_still_best,
    put,
)
from twoslice.structure.search.shortlists import Contacts, Shortlists

# A moving node looks no further once a position costs this many penalties, or temperatures, more
# than the best so far.
HOPELESS = 5
# Places are drawn between others, and would in time run out of digits.
RENUMBER = 4  # sweeps between two renumberings


class Run(NamedTuple):
    """The state of a run. Its nodes are the rows of its shortlists."""

    places: Floats  # (nodes,): sorting by these gives the order
    ladder: Floats  # (nodes,): the first places, sorted, which a renumbering gives out again
    order: Ints  # (nodes,): scratch
    end: int  # beyond every place
    available: Ints  # (nodes,): the part of each shortlist that precedes its node
    current: ChoiceArrays  # (nodes,): each one's current parents
    ranked: Ints  # (contacts,): each node's contacts, sorted by place when it last moved
    key: np.uint64
    stop: Bools


class Move(NamedTuple):
    """Workspace for the node that moves. Its position i lies just before its contact i."""

    costs: Floats  # the change in score at each position
    moving: ChoiceArrays  # the node's parents at each position
    passed: ChoiceArrays  # each contact's parents, once the node has passed it


def empty_run(lists: Shortlists, contacts: Contacts, places: Floats, key: np.uint64) -> Run:
    """`places` are those of all columns."""
    size, start = len(lists.counts), places[lists.columns[:, 0]]
    order, ranked = start.argsort(), np.arange(len(contacts.others))
    available, current = np.zeros(size, np.int64), empty_choices(size)
    return Run(
        start, start[order], order, len(places), available, current, ranked, key, stop_flag()
    )


def empty_move(contacts: int) -> Move:
    return Move(np.empty(contacts + 1), empty_choices(contacts + 1), empty_choices(contacts + 1))


@inner_kernel
def _begin(run: Run, cache: ChoiceCache, graph: Families, places: Floats, nodes: Ints) -> None:
    """These nodes choose their parents in the order of `places`, starting from `graph`'s."""
    lists = cache.lists
    for node in nodes:
        for index in range(1, lists.counts[node]):
            run.available[node] |= (places[lists.columns[node, index]] < run.places[node]) << index
        current = lists.current[node]
        put(run.current, node, choose(cache, node, run.available[node], current))
        anticipate(cache, graph, node, current)


@kernel
def sweep(
    run: Run,
    cache: ChoiceCache,
    move: Move,
    contacts: Contacts,
    opening: tuple[Families, Floats, Ints],
    nodes: Ints,
    numbers: Ints,
    temperatures: Floats,
    first: int,
    end: int,
) -> None:
    """Reinsert each of the nodes once at each of `temperatures[first:end]`.

    A node's draws depend on its entry in `numbers`, and not on which others move in this call.
    It renumbers the places only between two of its sweeps, so a single sweep can share the run.
    `opening` is for `_begin`, which as a kernel of its own would take as long again to compile.
    """
    _begin(run, cache, opening[0], opening[1], opening[2])
    for number in range(first, end):
        if run.stop[0]:
            return
        if number > first and number % RENUMBER == 0:
            _renumber(run.places, run.order, run.ladder)
        key = split_mix(run.key, number)
        for node in nodes:
            draws = uniform(key, 2 * numbers[node]), uniform(key, 2 * numbers[node] + 1)
            _reinsert(run, move, contacts, cache, node, temperatures[number], draws)


@kernel
def store(current: ChoiceArrays, lists: Shortlists, graph: Families) -> None:
    """Give a run's nodes their `current` parents in `graph`."""
    for node in range(len(lists.counts)):
        column = lists.columns[node, 0]
        graph.counts[column], graph.scores[column] = 0, current.scores[node]
        for index in range(1, lists.counts[node]):
            if current.parents[node] >> index & 1:
                graph.parents[column, graph.counts[column]] = lists.columns[node, index]
                graph.counts[column] += 1


@inner_kernel
def _renumber(places: Floats, order: Ints, ladder: Floats) -> None:
    """By Shell's sort. numba's own is slow to compile, and calling numpy's doubles a small run."""
    gap = len(order)
    while gap > 1:
        gap = (gap + 1) // 3
        for index in range(gap, len(order)):
            node = order[index]
            while index >= gap and places[order[index - gap]] > places[node]:
                order[index] = order[index - gap]
                index -= gap
            order[index] = node
    for index in range(len(order)):
        places[order[index]] = ladder[index]


@inner_kernel
def _reinsert(
    run: Run,
    move: Move,
    contacts: Contacts,
    cache: ChoiceCache,
    node: int,
    temperature: float,
    draws: tuple[float, float],
) -> None:
    ranked = run.ranked[contacts.starts[node] : contacts.starts[node + 1]]
    if not len(ranked):
        return
    here = _sort_contacts(run.places, contacts.others, ranked, node)
    move.costs[here] = 0
    put(move.moving, here, get(run.current, node))
    reach = HOPELESS * max(temperature, cache.score.penalty)
    low = high = here
    for step in range(-1, 2, 2):
        low, high = high, _explore(run, move, contacts, cache, node, ranked, here, step, reach)
    position = low + _draw_position(move.costs[low : high + 1], temperature, draws[0])

    for index in range(min(position, here), max(position, here)):
        contact = ranked[index]
        run.available[node] ^= contacts.node_bits[contact]
        run.available[contacts.others[contact]] ^= contacts.other_bits[contact]
        put(run.current, contacts.others[contact], get(move.passed, index))
    put(run.current, node, get(move.moving, position))
    before = run.places[contacts.others[ranked[position - 1]]] if position else -1.0
    after = run.places[contacts.others[ranked[position]]] if position < len(ranked) else run.end
    run.places[node] = before + (0.1 + 0.8 * draws[1]) * (after - before)


@inner_kernel
def _sort_contacts(places: Floats, others: Ints, ranked: Ints, node: int) -> int:
    """By insertion, as little has moved. Returns how many precede the node."""
    preceding = 0
    for index in range(len(ranked)):
        contact = ranked[index]
        place = places[others[contact]]
        preceding += place < places[node]
        while index and places[others[ranked[index - 1]]] > place:
            ranked[index] = ranked[index - 1]
            index -= 1
        ranked[index] = contact
    return preceding


@inner_kernel
def _explore(
    run: Run,
    move: Move,
    contacts: Contacts,
    cache: ChoiceCache,
    node: int,
    ranked: Ints,
    position: int,
    step: int,
    reach: float,
) -> int:
    """Score the positions on one side of the node's own. Returns the last one reached."""
    available, choice = run.available[node], get(run.current, node)
    base, lowest, required = -choice[2], 0.0, first_bits(cache.lists.required[node])
    while 0 <= position + step <= len(ranked):
        index = min(position, position + step)
        contact = ranked[index]
        other = contacts.others[contact]
        available ^= contacts.node_bits[contact]
        theirs = run.available[other] ^ contacts.other_bits[contact]
        if required & ~available:
            break
        if cache.lists.required[other] and first_bits(cache.lists.required[other]) & ~theirs:
            break
        if not is_still_best(choice, available):
            choice = choose(cache, node, available, choice[0])
        passed = get(run.current, other)
        if not is_still_best(passed, theirs):
            base -= passed[2]
            passed = choose(cache, other, theirs, passed[0])
            base += passed[2]
        position += step
        move.costs[position] = base + choice[2]
        put(move.moving, position, choice)
        put(move.passed, index, passed)
        lowest = min(lowest, move.costs[position])
        if move.costs[position] > lowest + reach:
            break
    return position


@inner_kernel
def _draw_position(costs: Floats, temperature: float, draw: float) -> int:
    """By Boltzmann's weights; at no temperature, evenly among the best. It overwrites `costs`."""
    lowest = math.inf
    for cost in costs:
        lowest = min(lowest, cost)
    total, weight, last = 0.0, 0.0, math.nan
    for position, cost in enumerate(costs):
        if cost != last:
            excess, last = cost - lowest, cost
            weight = 1.0 if excess < TIE else math.exp(-excess / temperature)
        total += weight
        costs[position] = total
    position = 0
    while costs[position] < draw * total:
        position += 1
    return position
