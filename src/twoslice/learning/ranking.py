"""Ranking the kept and the rejected edges by the evidence for each."""

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.structure.pdag import Pdag
from twoslice.structure.scores import Score, Scorer

EVERY_PAIR_UP_TO = 200  # variables
BEST_FOR_EACH = 8  # rejected parents of each variable, where there are more variables
WITHIN_STEP = 0.5  # an edge at lag 0 needs more assumptions than one that time directs


def weigh_pairs(
    design: Design, learner: Learner, scorer: Scorer, dag: Pdag, kept_strengths: Floats
) -> pd.DataFrame:
    """A table of `source` and `target`, which are columns of the design, and their `evidence`.

    Each pair is weighed given the target's parents.
    `kept_strengths` has the DAG's absolute partial correlations, by target and then by source.
    """
    rules = learner.knowledge.rules(design)
    count = design.size if len(design.names) <= EVERY_PAIR_UP_TO else BEST_FOR_EACH
    sources, targets, strengths = scorer.weigh_edges(
        dag, design.past, rules, kept_strengths, count, learner.threads
    )

    # A pair at lag 0 is listed in both directions, with the weaker of the strengths found for it.
    mirrored = (design.lags[sources] == 0) & ~rules.forbids(sources, targets)
    keys = np.append(targets * design.size + sources, (sources * design.size + targets)[mirrored])
    strengths = np.append(strengths, strengths[mirrored])
    order = np.lexsort((strengths, keys))
    weakest = order[np.diff(keys[order], prepend=-1) > 0]
    targets, sources = np.divmod(keys[weakest], design.size)

    evidence = evidence_of(strengths[weakest], scorer.score, design.lags[sources])
    pairs = pd.DataFrame({"source": sources, "target": targets, "evidence": evidence})
    return pairs.assign(stability=np.nan, agreement=np.nan)


def evidence_of(strengths: Floats, score: Score, lags: Ints) -> Floats:
    """The root of the fit that each edge gains, over the penalty of an edge."""
    unexplained = np.maximum(1 - strengths**2, score.floor)
    gains = abs(score.rows * np.log(unexplained)) / score.penalty
    return np.sqrt(gains) * np.where(lags, 1, WITHIN_STEP)


def discount_reversed(pairs: pd.DataFrame, pattern: Pdag) -> pd.DataFrame:
    """Halve the evidence of a pair that runs against a direction which the data show."""
    against = np.array(pattern.arcs(), np.int64).reshape(-1, 2) @ [pattern.size, 1]
    is_reversed = (pairs.target * pattern.size + pairs.source).isin(against)
    return pairs.assign(evidence=pairs.evidence / (1 + is_reversed))
