"""One annealing run: nodes are reinserted in the order, while the temperature falls to zero."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.stats.draws import fill_uniform
from twoslice.structure.mixed.selection import Selection
from twoslice.structure.scores import TIE
from twoslice.structure.search.choices import (
    Choice,
    ChoiceCache,
    anticipate,
    choose,
    empty_cache,
    first_bits,
    is_still_best,
)
from twoslice.structure.search.families import Families
from twoslice.structure.search.problem import Problem
from twoslice.structure.search.shortlists import Contacts, Shortlists

# A moving node looks no further once a position costs this many penalties, or temperatures, more
# than the best so far.
HOPELESS = 5
RENUMBER = 4  # sweeps between two renumberings of the places


class Choices(NamedTuple):
    """Many choices, as an array for each of their parts."""

    parents: Ints
    improving: Ints
    scores: Floats


class Run(NamedTuple):
    """The state of a run."""

    places: Floats  # (nodes,): sorting by these gives the order
    available: Ints  # (nodes,): the part of each shortlist that precedes its node
    current: Choices  # (nodes,): each one's current parents
    ranked: Ints  # (contacts,): each node's contacts, sorted by place when it last moved
    # Workspace for the node that moves. Its position i lies just before its contact i.
    costs: Floats  # the change in score at each position
    own: Choices  # the node's parents at each position
    passed: Choices  # each contact's parents, once the node has passed it


@kernel
def anneal(
    problem: Problem,
    mixed: Selection | None,
    lists: Shortlists,
    contacts: Contacts,
    graph: Families,
    places: Floats,
    active: Ints,
    temperatures: Floats,
    key: np.uint64,
) -> None:
    """Reinsert each active node once at each temperature, and leave the result in `graph`."""
    size, past = len(places), problem.past
    cache = empty_cache(problem, lists, mixed)
    run = Run(
        places.copy(),
        np.zeros(size, np.int64),
        _empty_choices(size),
        np.arange(len(contacts.others)),
        np.empty(size + 1),
        _empty_choices(size + 1),
        _empty_choices(size + 1),
    )
    for node in range(past, size):
        for index in range(1, lists.counts[node]):
            run.available[node] |= (places[lists.columns[node, index]] < places[node]) << index
        current = lists.current[node]
        _put(run.current, node, choose(cache, node, run.available[node], current))
        anticipate(cache, graph, node, current)

    draws, numbers = np.empty(2 * len(active)), np.arange(2 * len(active))
    for sweep, temperature in enumerate(temperatures):
        fill_uniform(key, sweep, numbers, draws)
        for index, node in enumerate(active):
            _reinsert(run, contacts, cache, node, temperature, draws[2 * index : 2 * index + 2])
        # Places are drawn between others, and would in time run out of digits.
        if sweep % RENUMBER == RENUMBER - 1:
            for place, node in enumerate(np.argsort(run.places[past:])):
                run.places[past + node] = past + place

    for node in range(past, size):
        graph.counts[node], graph.scores[node] = 0, run.current.scores[node]
        for index in range(1, lists.counts[node]):
            if run.current.parents[node] >> index & 1:
                graph.parents[node, graph.counts[node]] = lists.columns[node, index]
                graph.counts[node] += 1


@inner_kernel
def _reinsert(
    run: Run, contacts: Contacts, cache: ChoiceCache, node: int, temperature: float, draws: Floats
) -> None:
    ranked = run.ranked[contacts.starts[node] : contacts.starts[node + 1]]
    if not len(ranked):
        return
    here = _sort_contacts(run.places, contacts.others, ranked, node)
    run.costs[here] = 0
    _put(run.own, here, _get(run.current, node))
    reach = HOPELESS * max(temperature, cache.score.penalty)
    low = high = here
    for step in range(-1, 2, 2):
        low, high = high, _explore(run, contacts, cache, node, ranked, here, step, reach)
    position = low + _draw_position(run.costs[low : high + 1], temperature, draws[0])

    for index in range(min(position, here), max(position, here)):
        contact = ranked[index]
        run.available[node] ^= contacts.own_bits[contact]
        run.available[contacts.others[contact]] ^= contacts.their_bits[contact]
        _put(run.current, contacts.others[contact], _get(run.passed, index))
    _put(run.current, node, _get(run.own, position))
    before = run.places[contacts.others[ranked[position - 1]]] if position else -1.0
    after = (
        run.places[contacts.others[ranked[position]]] if position < len(ranked) else len(run.places)
    )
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
    contacts: Contacts,
    cache: ChoiceCache,
    node: int,
    ranked: Ints,
    position: int,
    step: int,
    reach: float,
) -> int:
    """Score the positions on one side of the node's own. Returns the last one reached."""
    available, own = run.available[node], _get(run.current, node)
    base, lowest, required = -own[2], 0.0, first_bits(cache.required[node])
    while 0 <= position + step <= len(ranked):
        index = min(position, position + step)
        contact = ranked[index]
        other = contacts.others[contact]
        available ^= contacts.own_bits[contact]
        theirs = run.available[other] ^ contacts.their_bits[contact]
        if required & ~available:
            break
        if cache.required[other] and first_bits(cache.required[other]) & ~theirs:
            break
        if not is_still_best(own, available):
            own = choose(cache, node, available, own[0])
        passed = _get(run.current, other)
        if not is_still_best(passed, theirs):
            base -= passed[2]
            passed = choose(cache, other, theirs, passed[0])
            base += passed[2]
        position += step
        run.costs[position] = base + own[2]
        _put(run.own, position, own)
        _put(run.passed, index, passed)
        lowest = min(lowest, run.costs[position])
        if run.costs[position] > lowest + reach:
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


@kernel
def _empty_choices(count: int) -> Choices:
    return Choices(np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count))


@inner_kernel
def _get(choices: Choices, index: int) -> Choice:
    return choices.parents[index], choices.improving[index], choices.scores[index]


@inner_kernel
def _put(choices: Choices, index: int, choice: Choice) -> None:
    choices.parents[index], choices.improving[index], choices.scores[index] = choice
