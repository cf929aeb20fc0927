"""How often each edge is chosen on resamples of the data."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from twoslice.compute import Floats, parallel_map
from twoslice.compute.draws import generator
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer
from twoslice.structure.search import select_parents

SHARE = 0.7  # of the units, drawn without replacement: a repeated row would count as evidence
LEAST_SEQUENCES, BLOCKS = 8, 20
NEVER_CHOSEN = 0.05  # added to the stability, so that the evidence still ranks what has none


def weigh_by_stability(
    pairs: pd.DataFrame,
    design: Design,
    learner: Learner,
    resamples: int,
    learn_graph: Callable[[Design, Learner], tuple[Scorer, Graph]],
) -> pd.DataFrame:
    """Give the pairs of `weigh_pairs` a `stability` and an `agreement`, and revise `evidence`.

    The units to draw are whole sequences or, where those are few, blocks of consecutive rows.
    """
    _, units = np.unique(design.sequences[design.rows], return_inverse=True)
    if units.max() + 1 < LEAST_SEQUENCES:
        units = np.arange(len(units)) * min(BLOCKS, len(units)) // len(units)
    total, ends = units.max() + 1, (pairs.target.to_numpy(), pairs.source.to_numpy())
    only_lagged = learner.knowledge.rules(design)._replace(required=())
    only_lagged = only_lagged.without_sources(design.lags == 0)

    def vote(index: int) -> Floats:
        rng = generator(learner.seed, f"resample {index}")
        drawn = design.take(rng.permutation(total)[units] < np.ceil(SHARE * total))
        scorer, graph = learn_graph(drawn, learner._replace(threads=1))
        links = Pdag(design.size, graph.pattern.links()).adjacency()
        chosen = graph.pattern.adjacency() + (links + links.T) / 2
        # Whether the source predicts the target from earlier steps alone, at each of two penalties.
        predicts = sum(
            select_parents(each, design.past, only_lagged).adjacency()[ends]
            for each in (scorer, scorer.with_penalty(scorer.score.penalty / 2))
        )
        return np.array([chosen[ends], chosen[ends[::-1]], predicts], np.float32)

    if pairs.empty:
        return pairs
    votes = parallel_map(vote, range(resamples), learner.threads, "Resampling")
    stability, reverse, predicts = np.sum(votes, axis=0, dtype=float) / resamples
    evidence = pairs.evidence * (stability + NEVER_CHOSEN) + predicts
    agreement = stability / np.where(stability + reverse > 0, stability + reverse, np.nan)
    return pairs.assign(evidence=evidence, stability=stability, agreement=agreement)
