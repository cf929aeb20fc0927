"""One chain of reinsertions, from a temperature down to none."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.stats.draws import fill_uniform
from twoslice.stats.selection import TIE
from twoslice.structure.search.choices import (
    Choice,
    Memory,
    anticipate,
    choose,
    empty_memory,
    first_bits,
    stands,
)
from twoslice.structure.search.families import Families
from twoslice.structure.search.problem import Problem
from twoslice.structure.search.shortlists import Contacts, Shortlists

# Penalties or temperatures above the best slot so far, past which a node looks no further.
HOPELESS = 5
RENUMBER = 4  # sweeps


class Choices(NamedTuple):
    parents: Ints
    wanted: Ints
    scores: Floats


class Chain(NamedTuple):
    places: Floats  # (nodes,): the order
    available: Ints  # (nodes,): the part of each shortlist that precedes its node
    held: Choices  # (nodes,)
    ranked: Ints  # (contacts,): each node's, as they were last sorted by place
    # Scratch, for the node that moves. Slot i lies just before its contact i.
    costs: Floats
    own: Choices  # the node's in each slot
    passed: Choices  # each contact's, once the node has passed it


@kernel
def anneal(
    problem: Problem,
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
    memory = empty_memory(problem, lists)
    chain = Chain(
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
            chain.available[node] |= (places[lists.columns[node, index]] < places[node]) << index
        held = lists.held[node]
        _put(chain.held, node, choose(memory, node, chain.available[node], held))
        anticipate(memory, graph, node, held)

    draws, numbers = np.empty(2 * len(active)), np.arange(2 * len(active))
    for sweep, temperature in enumerate(temperatures):
        fill_uniform(key, sweep, numbers, draws)
        for index, node in enumerate(active):
            _reinsert(chain, contacts, memory, node, temperature, draws[2 * index : 2 * index + 2])
        # Places are drawn between others, and would in time run out of digits.
        if sweep % RENUMBER == RENUMBER - 1:
            for place, node in enumerate(np.argsort(chain.places[past:])):
                chain.places[past + node] = past + place

    for node in range(past, size):
        graph.counts[node], graph.scores[node] = 0, chain.held.scores[node]
        for index in range(1, lists.counts[node]):
            if chain.held.parents[node] >> index & 1:
                graph.parents[node, graph.counts[node]] = lists.columns[node, index]
                graph.counts[node] += 1


@inner_kernel
def _reinsert(
    chain: Chain, contacts: Contacts, memory: Memory, node: int, temperature: float, draws: Floats
) -> None:
    ranked = chain.ranked[contacts.starts[node] : contacts.starts[node + 1]]
    if not len(ranked):
        return
    here = _sort_contacts(chain.places, contacts.others, ranked, node)
    chain.costs[here] = 0
    _put(chain.own, here, _get(chain.held, node))
    reach = HOPELESS * max(temperature, memory.score.penalty)
    low = high = here
    for step in range(-1, 2, 2):
        low, high = high, _explore(chain, contacts, memory, node, ranked, here, step, reach)
    slot = low + _draw_slot(chain.costs[low : high + 1], temperature, draws[0])

    for index in range(min(slot, here), max(slot, here)):
        contact = ranked[index]
        chain.available[node] ^= contacts.own_bits[contact]
        chain.available[contacts.others[contact]] ^= contacts.their_bits[contact]
        _put(chain.held, contacts.others[contact], _get(chain.passed, index))
    _put(chain.held, node, _get(chain.own, slot))
    before = chain.places[contacts.others[ranked[slot - 1]]] if slot else -1.0
    after = chain.places[contacts.others[ranked[slot]]] if slot < len(ranked) else len(chain.places)
    chain.places[node] = before + (0.1 + 0.8 * draws[1]) * (after - before)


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
    chain: Chain,
    contacts: Contacts,
    memory: Memory,
    node: int,
    ranked: Ints,
    slot: int,
    step: int,
    reach: float,
) -> int:
    """Cost the slots on one side of the node's own. Returns the last one reached."""
    available, own = chain.available[node], _get(chain.held, node)
    base, lowest, required = -own[2], 0.0, first_bits(memory.required[node])
    while 0 <= slot + step <= len(ranked):
        index = min(slot, slot + step)
        contact = ranked[index]
        other = contacts.others[contact]
        available ^= contacts.own_bits[contact]
        theirs = chain.available[other] ^ contacts.their_bits[contact]
        if required & ~available:
            break
        if memory.required[other] and first_bits(memory.required[other]) & ~theirs:
            break
        if not stands(own, available):
            own = choose(memory, node, available, own[0])
        passed = _get(chain.held, other)
        if not stands(passed, theirs):
            base -= passed[2]
            passed = choose(memory, other, theirs, passed[0])
            base += passed[2]
        slot += step
        chain.costs[slot] = base + own[2]
        _put(chain.own, slot, own)
        _put(chain.passed, index, passed)
        lowest = min(lowest, chain.costs[slot])
        if chain.costs[slot] > lowest + reach:
            break
    return slot


@inner_kernel
def _draw_slot(costs: Floats, temperature: float, draw: float) -> int:
    """By Boltzmann's weights; at no temperature, evenly among the best. It overwrites `costs`."""
    lowest = math.inf
    for cost in costs:
        lowest = min(lowest, cost)
    total, weight, last = 0.0, 0.0, math.nan
    for slot, cost in enumerate(costs):
        if cost != last:
            excess, last = cost - lowest, cost
            weight = 1.0 if excess < TIE else math.exp(-excess / temperature)
        total += weight
        costs[slot] = total
    slot = 0
    while costs[slot] < draw * total:
        slot += 1
    return slot


@kernel
def _empty_choices(count: int) -> Choices:
    return Choices(np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count))


@inner_kernel
def _get(choices: Choices, index: int) -> Choice:
    return choices.parents[index], choices.wanted[index], choices.scores[index]


@inner_kernel
def _put(choices: Choices, index: int, choice: Choice) -> None:
    choices.parents[index], choices.wanted[index], choices.scores[index] = choice
