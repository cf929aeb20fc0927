"""A round's annealing runs, and how threads share them."""

from functools import cache
from itertools import pairwise
from threading import get_ident
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans
from twoslice.structure.correlations import AnyCorrelations
from twoslice.structure.families import Families
from twoslice.structure.scores import Scorer
from twoslice.structure.search.annealing import (
    Move,
    Run,
    begin,
    empty_move,
    empty_run,
    store,
    sweep,
)
from twoslice.structure.search.choices import ChoiceCache, make_cache
from twoslice.structure.search.shortlists import Contacts, Shortlists, find_contacts, with_blocks

WHOLE_UP_TO = 2000  # nodes; in a graph with no more, each run is one piece of work
LEAST_SHARE = 48  # nodes that are worth a thread
RENUMBER = 4  # sweeps between two renumberings of the places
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
    lists = with_blocks(lists.of(nodes), correlations, threads)
    rows = np.full(scorer.size, -1, np.int32)
    rows[nodes] = everyone = np.arange(len(nodes))
    contacts, moving = find_contacts(rows[lists.columns], lists.counts), everyone[rows[active]]
    most_contacts = int(np.diff(contacts.starts).max())
    numbers, ladder = moving.searchsorted(everyone), np.sort(places[nodes])
    runs = [empty_run(lists, contacts, places, key) for key in keys]

    @cache
    def workspace(thread: int) -> tuple[ChoiceCache, Move]:
        return make_cache(runs[0].known, lists, scorer), empty_move(most_contacts)

    def prepare(run: Run, some: Ints) -> None:
        begin(run, workspace(get_ident())[0]._replace(known=run.known), graph, places, some)

    def move(run: Run, some: Ints, sweeps: slice) -> None:
        choices, work = workspace(get_ident())
        choices = choices._replace(known=run.known)
        sweep(run, choices, work, contacts, some, numbers, temperatures, sweeps.start, sweeps.stop)

    def renumber(run: Run) -> None:
        # Places are drawn between others, and would in time run out of digits.
        run.places[run.places.argsort()] = ladder

    def whole(run: Run) -> None:
        prepare(run, everyone)
        for sweeps in spans(0, len(temperatures), RENUMBER):
            move(run, moving, sweeps)
            renumber(run)

    def finish(run: Run) -> Families:
        store(run, lists, found := graph.copy())
        return found

    if not is_large:
        parallel_map(whole, runs, threads)
        return parallel_map(finish, runs, 1)
    singly = Stage(everyone, np.arange(len(nodes) + 1))
    parallel_map(lambda piece: prepare(*piece), _pieces(runs, singly, threads), threads)
    stages = [_pieces(runs, stage, threads) for stage in schedule(contacts, moving)]
    for sweeps in spans(0, len(temperatures), 1):
        for pieces in stages:
            parallel_map(lambda piece: move(*piece), [(*each, sweeps) for each in pieces], threads)
        if sweeps.stop % RENUMBER == 0:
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
