"""Ranking the kept and the rejected edges: by their support, and by resampling.

An edge's *support* becomes the `score` of the candidates. It starts as `support_of` its strength.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from twoslice.compute import Floats, Ints, parallel_map
from twoslice.compute.draws import generator
from twoslice.learning.bends import Bender
from twoslice.learning.causes import bookkeeping, chance_matches
from twoslice.learning.curves import with_curves
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit
from twoslice.learning.graphs import learn_graph
from twoslice.learning.learner import Learner
from twoslice.learning.refinement import refine, with_changes
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Score, Scorer, default_penalty
from twoslice.structure.search import select_parents

EVERY_PAIR_UP_TO = 200  # variables
BEST_FOR_EACH = 8  # rejected parents of each variable, where there are more variables
WITHIN_STEP = 0.5  # an edge at lag 0 needs more assumptions than one that time directs
LEAST_RESAMPLED = 20  # rows
SHARE = 0.7  # of the units, drawn without replacement: a repeated row would count twice
LEAST_SEQUENCES, BLOCKS = 8, 20
NEVER_CHOSEN = 0.05  # added to the stability, so that the support still ranks what has none


def weigh_pairs(fit: SliceFit, learner: Learner, scorer: Scorer) -> pd.DataFrame:
    """A table of `source` and `target`, which are columns of the design, and their `support`.

    Each pair is weighed given the target's parents.
    """
    design, edges = fit.design, fit.edges
    rules, kept = learner.knowledge.rules(design), edges.strengths[~design.is_factor[edges.sources]]
    if design.class_column is not None:  # its edges were decided apart from the scorer
        rules = rules.without_sources(design.is_class[design.variables])
    count = design.size if len(design.names) <= EVERY_PAIR_UP_TO else BEST_FOR_EACH
    sources, targets, strengths = scorer.weigh_edges(
        fit.dag, design.past, rules, kept, count, learner.threads
    )

    # A pair at lag 0 is listed in both directions, with the weaker of the strengths found for it.
    mirrored = (design.lags[sources] == 0) & ~rules.forbids(sources, targets)
    keys = np.append(targets * design.size + sources, (sources * design.size + targets)[mirrored])
    strengths = np.append(strengths, strengths[mirrored])
    order = np.lexsort((strengths, keys))
    weakest = order[np.diff(keys[order], prepend=-1) > 0]
    targets, sources = np.divmod(keys[weakest], design.size)

    support = support_of(strengths[weakest], scorer.score, design.lags[sources])
    pairs = pd.DataFrame({"source": sources, "target": targets, "support": support})
    pairs = pairs.assign(stability=np.nan, agreement=np.nan, reason=np.nan, predicts=0.0)
    if design.strongly_bent and count == design.size:  # in place of resamples, which would be slow
        pairs["predicts"] = _predicts(scorer, design, learner)[targets, sources]
    return pairs


def _predicts(scorer: Scorer, design: Design, learner: Learner) -> csr_array:
    """By target and source: at how many of two penalties it is chosen from earlier steps alone."""
    rules = learner.knowledge.rules(design)._replace(required=()).without_sources(design.lags == 0)
    scorers = scorer, scorer.with_penalty(scorer.score.penalty / 2)
    return sum(select_parents(each, design.past, rules).adjacency() for each in scorers)


def rank(
    pairs: pd.DataFrame,
    transition: SliceFit,
    graph: Graph,
    bender: Bender,
    learner: Learner,
    resamples: int,
) -> pd.DataFrame:
    """Revise the pairs of `weigh_pairs`, by any resamples, or else by the graph's directions."""
    if not resamples:
        return _discount_reversed(pairs, graph.pattern)
    design, most_parents = transition.design, 2 + max(map(len, graph.dag.parents))  # with room
    resampler = learner.drafting(design.past_lags, most_parents) if learner.auto else learner
    return _weigh_by_stability(pairs, design, bender, resampler, resamples)


def support_of(strengths: Floats, score: Score, lags: Ints) -> Floats:
    """The root of the fit that each edge gains, over the penalty of an edge."""
    unexplained = np.maximum(1 - strengths**2, score.floor)
    gains = abs(score.rows * np.log(unexplained)) / score.penalty
    return np.sqrt(gains) * np.where(lags, 1, WITHIN_STEP)


def _discount_reversed(pairs: pd.DataFrame, pattern: Pdag) -> pd.DataFrame:
    """Halve the support of a pair that runs against a direction which the data show."""
    against = np.array(pattern.arcs(), np.int64).reshape(-1, 2) @ [pattern.size, 1]
    is_reversed = (pairs.target * pattern.size + pairs.source).isin(against)
    return pairs.assign(support=pairs.support / (1 + is_reversed) + pairs.predicts)


def usual_resamples(design: Design, is_sound: bool) -> int:
    """Many where rows are few, some where a check failed, and none where each would be slow."""
    rows, variables = len(design.rows), len(design.names)
    if rows < LEAST_RESAMPLED or variables > 300 or rows * design.size > 1_000_000:
        return 0
    if design.strongly_bent:
        return 0
    return 200 if rows < 4 * variables else 0 if is_sound else 50 if variables <= 100 else 20


def _weigh_by_stability(
    pairs: pd.DataFrame, design: Design, bender: Bender, learner: Learner, resamples: int
) -> pd.DataFrame:
    """Give the pairs of `weigh_pairs` a `stability` and an `agreement`, and revise `support`.

    The units to draw are whole sequences or, where those are few, blocks of consecutive rows.
    """
    _, units = np.unique(design.sequences[design.rows], return_inverse=True)
    if units.max() + 1 < LEAST_SEQUENCES:
        units = np.arange(len(units)) * min(BLOCKS, len(units)) // len(units)
    total, ends = units.max() + 1, (pairs.target.to_numpy(), pairs.source.to_numpy())
    lines = replace(design, bends={})

    def vote(index: int) -> Floats:
        rng = generator(learner.seed, f"resample {index}")
        drawn = lines.take(rng.permutation(total)[units] < np.ceil(SHARE * total))
        scorer, graph = learn_graph(drawn, serial := learner._replace(threads=1))
        graph = with_changes(drawn, scorer, graph, serial)
        if design.strongly_bent:
            drawn, scorer, graph = with_curves(replace(bender, design=drawn), scorer, graph, serial)
        graph = refine(drawn, graph, serial)
        links = Pdag(design.size, graph.pattern.links()).adjacency()
        chosen = graph.pattern.adjacency() + (links + links.T) / 2
        predicts = _predicts(scorer, drawn, learner)[ends]
        return np.array([chosen[ends], chosen[ends[::-1]], predicts], np.float32)

    if pairs.empty:
        return pairs
    votes = parallel_map(vote, range(resamples), learner.threads, "Resampling")
    stability, reverse, predicts = np.sum(votes, axis=0, dtype=float) / resamples
    support = pairs.support * (stability + NEVER_CHOSEN) + predicts
    agreement = stability / np.where(stability + reverse > 0, stability + reverse, np.nan)
    return pairs.assign(support=support, stability=stability, agreement=agreement)


def with_reasons(
    pairs: pd.DataFrame, transition: SliceFit, corrected: SliceFit, learner: Learner
) -> pd.DataFrame:
    """A term of the model that is no cause gets a `reason`, and less support than any edge."""
    design, edges, support = transition.design, transition.edges, pairs.support
    required = [a * design.size + b for a, b in learner.knowledge.rules(design).required]
    reasons = bookkeeping(transition, default_penalty(len(design.rows), design.size))
    keys = pairs.source * design.size + pairs.target
    reasons = chance_matches(transition, corrected).combine_first(reasons)
    reason = keys.map(reasons).mask(keys.isin(required))
    is_edge = keys.isin(edges.sources * design.size + design.past + edges.targets) & reason.isna()
    lowered = support[is_edge].to_numpy().min(initial=1) * support / (1 + support)
    return pairs.assign(support=support.mask(reason.notna(), lowered), reason=reason)
