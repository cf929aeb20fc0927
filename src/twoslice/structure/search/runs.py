"""A round's annealing runs, and how threads share them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, parallel_map, spans
from twoslice.structure.families import Families
from twoslice.structure.search.annealing import Run, begin, empty_run, store, sweep
from twoslice.structure.search.contacts import Stage, find_contacts, schedule
from twoslice.structure.search.problem import Problem
from twoslice.structure.search.shortlists import WIDTH, Shortlists, with_blocks

WHOLE_UP_TO = 2000  # nodes; in a graph with no more, each run is one piece of work
LEAST_SHARE = 48  # nodes that are worth a thread
RENUMBER = 4  # sweeps between two renumberings of the places


class Round(NamedTuple):
    problem: Problem
    graph: Families  # that every run starts from
    places: Floats  # an order with its parents first
    active: Ints  # the nodes that move
    temperatures: Floats


def anneal(start: Round, lists: Shortlists, keys: list[np.uint64], threads: int) -> list[Families]:
    """A DAG for each key.

    In a large graph, distant nodes move at the same time, as if they had taken turns.
    """
    problem, graph, places, active, temperatures = start
    nodes = np.arange(problem.past, problem.size)
    if is_large := len(nodes) > WHOLE_UP_TO:
        nodes = nodes[lists.with_contacts(active)[nodes]]
    lists = with_blocks(lists, problem, nodes, threads).of(nodes)
    rows = np.full(problem.size, -1, np.int32)
    rows[nodes] = everyone = np.arange(len(nodes))
    contacts, moving = find_contacts(rows[lists.columns], lists.counts), everyone[rows[active]]
    numbers, ladder = moving.searchsorted(everyone), np.sort(places[nodes])

    def prepare(run: Run, own: Ints) -> None:
        begin(run, problem.score, problem.selection(WIDTH), lists, graph, places, own)

    def move(first: int, end: int, run: Run, own: Ints) -> None:
        mixed = problem.selection(WIDTH)
        sweep(run, problem.score, mixed, lists, contacts, own, numbers, temperatures, first, end)

    def renumber(run: Run) -> None:
        # Places are drawn between others, and would in time run out of digits.
        run.places[run.places.argsort()] = ladder

    def whole(run: Run) -> None:
        prepare(run, everyone)
        for span in spans(0, len(temperatures), RENUMBER):
            move(span.start, span.stop, run, moving)
            renumber(run)

    def finish(run: Run) -> Families:
        store(run, lists, found := graph.copy())
        return found

    runs = [empty_run(lists, contacts, places, key) for key in keys]
    if not is_large:
        parallel_map(whole, runs, threads)
        return parallel_map(finish, runs, 1)
    _work_on(prepare, _pieces(runs, Stage(everyone, np.arange(len(nodes) + 1)), threads), threads)
    stages = [_pieces(runs, stage, threads) for stage in schedule(contacts, moving)]
    for number in range(len(temperatures)):
        for pieces in stages:
            _work_on(partial(move, number, number + 1), pieces, threads)
        if number % RENUMBER == RENUMBER - 1:
            parallel_map(renumber, runs, threads)
    return parallel_map(finish, runs, threads)


def _pieces(runs: list[Run], stage: Stage, threads: int) -> list[tuple[Run, Ints]]:
    """How the groups are shared out depends on the threads, but cannot change what they do."""
    count = min(-(-threads // len(runs)), 1 + len(stage.nodes) // LEAST_SHARE)
    return [(run, nodes) for nodes in stage.shares(count) for run in runs]


def _work_on(
    work: Callable[[Run, Ints], None], pieces: list[tuple[Run, Ints]], threads: int
) -> None:
    parallel_map(lambda piece: work(*piece), pieces, threads)
