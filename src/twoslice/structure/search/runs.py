"""A round's annealing runs, and how threads share them."""

from functools import cache
from itertools import pairwise
from threading import get_ident
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map
from twoslice.structure.correlations import AnyCorrelations
from twoslice.structure.families import Families
from twoslice.structure.scores import Scorer
from twoslice.structure.search.annealing import (
    RENUMBER,
    Move,
    Run,
    empty_move,
    empty_run,
    store,
    sweep,
)
from twoslice.structure.search.choices import ChoiceCache, make_cache, nothing_known
from twoslice.structure.search.shortlists import Contacts, Shortlists, find_contacts, with_blocks

WHOLE_UP_TO = 2000  # nodes; in a graph with no more, each run is one piece of work
LEAST_SHARE = 48  # nodes that are worth a thread
GROUP = 32  # nodes at most, that lie together and move in turn
FREE = -1


class RoundStart(NamedTuple):
    scorer: Scorer
    correlations: AnyCorrelations
    graph: Families  # that every run starts from
    places: Floats  # an order with its parents first
    nodes: Ints  # the columns that can have parents
    active: Ints  # those of them that move
    temperatures: Floats


class Stage(NamedTuple):
    """Groups of nodes. No node is a member or a contact of two, so their moves are independent."""

    nodes: Ints
    starts: Ints  # of each group, and then the end

    def shares(self, count: int) -> list[Ints]:
        """At most so many lists of whole groups, of about the same length."""
        ends = self.starts[self.starts.searchsorted(np.linspace(0, len(self.nodes), count + 1))]
        return [self.nodes[start:end] for start, end in pairwise(np.unique(ends))]


def anneal(
    start: RoundStart, lists: Shortlists, keys: list[np.uint64], threads: int
) -> list[Families]:
    """A DAG for each key.

    In a large graph, distant nodes move at the same time, as if they had taken turns.
    """
    scorer, correlations, graph, places, nodes, active, temperatures = start
    if is_large := len(nodes) > WHOLE_UP_TO:
        nodes = nodes[lists.with_contacts(active)[nodes]]
    lists = with_blocks(lists.of(nodes), scorer, correlations, threads)
    rows = np.full(scorer.size, -1, np.int32)
    rows[nodes] = everyone = np.arange(len(nodes))
    contacts, moving = find_contacts(rows[lists.columns], lists.counts), everyone[rows[active]]
    most_contacts = int(np.diff(contacts.starts).max())
    numbers = moving.searchsorted(everyone)
    runs = [empty_run(lists, contacts, places, key) for key in keys]
    known = {key: nothing_known(len(nodes)) for key in keys}

    @cache
    def workspace(thread: int) -> tuple[ChoiceCache, Move]:
        return make_cache(known[keys[0]], lists, scorer), empty_move(most_contacts)

    def move(run: Run, some: Ints, first: int, end: int, new: Ints = everyone[:0]) -> None:
        choices, work = workspace(get_ident())
        choices, opening = choices._replace(known=known[run.key]), (graph, places, new)
        sweep(run, choices, work, contacts, opening, some, numbers, temperatures, first, end)

    def prepare(run: Run, some: Ints) -> None:
        move(run, some, 0, 0, some)

    def renumber(run: Run) -> None:
        run.places[run.places.argsort()] = run.ladder

    def whole(run: Run) -> None:
        move(run, moving, 0, len(temperatures), everyone)

    def finish(run: Run) -> Families:
        store(run.current, lists, found := graph.copy())
        return found

    if not is_large:
        parallel_map(whole, runs, threads)
        return parallel_map(finish, runs, 1)
    singly = Stage(everyone, np.arange(len(nodes) + 1))
    parallel_map(lambda piece: prepare(*piece), _pieces(runs, singly, threads), threads)
    stages = [_pieces(runs, stage, threads) for stage in schedule(contacts, moving)]
    for number in range(len(temperatures)):
        for pieces in stages:
            moves = [(*piece, number, number + 1) for piece in pieces]
            parallel_map(lambda arguments: move(*arguments), moves, threads)
        if number % RENUMBER == RENUMBER - 1:
            parallel_map(renumber, runs, threads)
    return parallel_map(finish, runs, threads)


def schedule(contacts: Contacts, nodes: Ints) -> list[Stage]:
    """Stages that move each of the nodes once."""
    stages: list[Stage] = []
    while len(nodes):
        stage = Stage(*_independent_groups(contacts, nodes))
        if len(stage.starts) <= 3:  # the rest lie round a hub or two
            return [*stages, Stage(nodes, np.array([0, len(nodes)]))]
        stages.append(stage)
        nodes = nodes[~np.isin(nodes, stage.nodes)]
    return stages


@kernel
def _independent_groups(contacts: Contacts, nodes: Ints) -> tuple[Ints, Ints]:
    """Greedily: a group spreads over contacts, to nodes that touch nothing that another claims."""
    size = len(contacts.starts) - 1
    claims, is_waiting = np.full(size, FREE), np.zeros(size, np.bool_)
    for node in nodes:
        is_waiting[node] = True
    taken, starts = np.empty(len(nodes), np.int64), np.zeros(len(nodes) + 1, np.int64)
    queue, group, count = np.empty(size + 1, np.int64), 0, 0
    for seed in nodes:
        queue[0], head, tail = seed, 0, 1
        while head < tail and count - starts[group] < GROUP:
            node, head = queue[head], head + 1
            near = contacts.others[contacts.starts[node] : contacts.starts[node + 1]]
            may_join = is_waiting[node] and claims[node] in (FREE, group)
            for other in near:
                may_join = may_join and claims[other] in (FREE, group)
            is_waiting[node] = False
            if may_join:
                taken[count], claims[node], count = node, group, count + 1
                for other in near:
                    if claims[other] == FREE:
                        claims[other], queue[tail], tail = group, other, tail + 1
        if count > starts[group]:
            group += 1
            starts[group] = count
    return taken[:count], starts[: group + 1]


def _pieces(runs: list[Run], stage: Stage, threads: int) -> list[tuple[Run, Ints]]:
    """How the groups are shared out depends on the threads, but cannot change what they do."""
    count = min(-(-threads // len(runs)), 1 + len(stage.nodes) // LEAST_SHARE)
    return [(run, nodes) for nodes in stage.shares(count) for run in runs]
