"""Each method with each belief update, behind one call."""

from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.inference.beliefs import Answer, BeliefUpdate
from twoslice.inference.exact import exact_beliefs
from twoslice.inference.paper.grouped import decode_grouped
from twoslice.inference.paper.importance import importance_beliefs
from twoslice.inference.paper.iterative import decode_iterative
from twoslice.inference.paper.variational import variational_beliefs
from twoslice.model.network import NO_CLASS, Network


class Decoder(NamedTuple):
    method: str  # exact, grouped or iterative
    belief: str = "exact"  # exact, is or vmp
    group: int = 1
    samples: int = 0
    smooth: bool = True  # whether exact beliefs need cover the continuous variables

    def group_for(self, steps: int) -> int:
        """One block of all steps makes the grouped method exact."""
        return steps if self.method == "exact" else min(self.group, steps)

    def is_exact(self, network: Network, steps: int) -> bool:
        one_block = self.method != "iterative" and self.group_for(steps) == steps
        return self.belief == "exact" and (one_block or network.target == NO_CLASS)

    def decode(
        self,
        network: Network,
        evidence: Floats,
        rng: np.random.Generator,
        threads: int = 1,
        shown: Bools | None = None,
    ) -> Answer:
        """Steps that are not `shown` lie in gaps. Their part of the path means nothing."""
        shown = np.ones(len(evidence), dtype=bool) if shown is None else shown
        updates: dict[str, BeliefUpdate] = {
            "exact": partial(exact_beliefs, network, smooth=self.smooth),
            "is": partial(
                importance_beliefs, network, samples=self.samples, rng=rng, threads=threads
            ),
            "vmp": partial(variational_beliefs, network),
        }
        update = updates[self.belief]
        if network.target == NO_CLASS:
            return decode_grouped(network, evidence, update, 1, shown)
        if self.method == "iterative":
            return decode_iterative(network, evidence, update, shown)
        return decode_grouped(network, evidence, update, self.group_for(len(evidence)), shown)
