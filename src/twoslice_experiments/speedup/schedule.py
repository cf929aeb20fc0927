"""What many cores could gain at most, told on one: pieces are timed in turn, and then scheduled.

The bound leaves out waking the threads, the interpreter lock, and the memory's bandwidth.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from heapq import heapreplace
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np

from twoslice.compute import Floats, parallel_map

# An event is one of these, or the number of threads of a `parallel_map` whose first piece begins.
MARK, PIECE_ENDS, MAP_ENDS = 0, -1, -2


class Trace:
    """When the pieces of work begin and end, as they run one after the other."""

    def __init__(self) -> None:
        self.events: list[int] = []
        self.times: list[float] = []

    def note(self, event: int = MARK) -> None:
        self.events.append(event)
        self.times.append(perf_counter())

    @contextmanager
    def in_place_of_threads(self) -> Iterator[None]:
        """Only modules that are imported by now are reached, so run the work once before."""
        with ExitStack() as patches:
            for name, module in list(sys.modules.items()):
                if (
                    name.startswith("twoslice.")
                    and vars(module).get("parallel_map") is parallel_map
                ):
                    patches.enter_context(patch.object(module, "parallel_map", self._map))
            yield

    def _map(
        self, function: Callable[[Any], Any], pieces: Iterable[Any], threads: int, task: str = ""
    ) -> list[Any]:
        def run(piece: tuple[int, Any]) -> Any:
            if not piece[0]:
                self.note(threads)
            result = function(piece[1])
            self.note(PIECE_ENDS)
            return result

        if results := parallel_map(run, enumerate(pieces), 1):
            self.note(MAP_ENDS)
        return results


def ideal_seconds(
    work: Callable[[int], object], counts: Sequence[int], replays: int
) -> list[float]:
    """The time of `work` on each number of threads.

    Each stretch counts with its least time in a few turns: one interruption would delay all.
    """
    trace, events = Trace(), {}
    stretches: dict[int, list[Floats]] = {count: [] for count in counts}
    with trace.in_place_of_threads():
        for count in [*counts] * replays:
            trace.events, trace.times = [], []
            trace.note()
            work(count)
            trace.note()
            events[count] = trace.events[1:]
            stretches[count].append(np.diff(trace.times))
    return [scheduled(events[count], np.min(stretches[count], axis=0)) for count in counts]


def scheduled(events: Sequence[int], seconds: Iterable[float], unlimited: bool = False) -> float:
    """The time of the work, of which `seconds` precede each event.

    Each piece goes in turn to the thread that is free first. If `unlimited`, each has its own.
    """
    elapsed = 0.0  # in the current piece, or outside all
    maps: list[tuple[float, int, list[float]]] = []  # the time before, the threads, the pieces
    for event, stretch in zip(events, seconds, strict=True):
        elapsed += stretch
        if event > 0:
            maps.append((elapsed, event, []))
            elapsed = 0.0
        elif event == PIECE_ENDS:
            maps[-1][2].append(elapsed)
            elapsed = 0.0
        elif event == MAP_ENDS:
            before, threads, pieces = maps.pop()
            free = [0.0] * (len(pieces) if unlimited and threads > 1 else threads)
            for piece in pieces:
                heapreplace(free, free[0] + piece)
            elapsed += before + max(free)
    return elapsed
