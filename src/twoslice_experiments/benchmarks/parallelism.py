"""A bound on what many cores could gain: all of `learn`'s work over its longest chain.

The work is cut up as for many threads, and its pieces are timed one by one. Of pieces that could
run together, only the longest lies on the chain. All work outside the pieces does.
"""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from time import process_time
from typing import Any
from unittest.mock import patch

import pandas as pd

from twoslice.compute import parallel_map
from twoslice.structure.search import search
from twoslice_experiments.config import Scaling
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, ours, warm_up_large


class Clock:
    def __init__(self) -> None:
        self.beside_chain = 0.0  # seconds of work so far

    def measure(self, work: Callable[[], Any]) -> tuple[Any, float, float]:
        """The result, and the seconds of all its work and of its longest chain."""
        start, before = process_time(), self.beside_chain
        result, total = work(), process_time() - start
        return result, total, total - (self.beside_chain - before)

    def map(
        self, function: Callable[[Any], Any], pieces: Iterable[Any], threads: int, task: str = ""
    ) -> list[Any]:
        """In place of `parallel_map`."""
        measured = [self.measure(partial(function, piece)) for piece in pieces]
        if threads > 1 and measured:
            chains = [chain for *_, chain in measured]
            self.beside_chain += sum(chains) - max(chains)
        return [result for result, *_ in measured]


def run(variables: str, settings: Scaling) -> pd.DataFrame:
    values = generate(settings.network, 0, int(variables), *PAPER_SAMPLE).values
    warm_up_large(values)
    clock, rows = Clock(), []

    def timed_search(*arguments: Any) -> Any:
        dag, *seconds = clock.measure(partial(search, *arguments))
        rows.append(["search", *seconds])
        return dag

    with ExitStack() as patches:
        patches.enter_context(patch("twoslice.structure.methods.search", timed_search))
        for name, module in list(sys.modules.items()):
            if name.startswith("twoslice.") and vars(module).get("parallel_map") is parallel_map:
                patches.enter_context(patch.object(module, "parallel_map", clock.map))
        _, *seconds = clock.measure(partial(ours, values, max(settings.threads)))
    table = pd.DataFrame([["learn", *seconds], *rows], columns=["stage", "work", "chain"])
    table = table.groupby("stage", as_index=False).sum()
    return table.assign(
        network=settings.network, variables=values.shape[2], threads=max(settings.threads)
    )
