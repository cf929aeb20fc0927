"""Other libraries' learners, each with our penalty or level, and with time where it takes that."""

import math
from collections.abc import Iterable
from functools import cache, partial
from itertools import permutations

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.learning.learner import DEFAULT_ALPHA
from twoslice.structure.equivalence import complete_pattern
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.pef.base_learners import from_causal_learn
from twoslice.structure.scores import default_penalty
from twoslice_experiments.benchmarks.pcmci import marked_edges
from twoslice_experiments.structure.instances import transitions
from twoslice_experiments.structure.learners import LearnFunction, plain


def flop(values: Floats, restarts: int) -> pd.DataFrame:
    """It takes no knowledge, so time orients its result, and no seed, so its result varies."""
    import flopsearch

    pairs = transitions(values)
    marks = flopsearch.flop(pairs, _in_log_rows(pairs), restarts=restarts)
    size = values.shape[2]
    marks[:size, :size] = 0
    arcs = {(a, b) for a, b in np.argwhere(marks).tolist()}
    directed = {(a, b) for a, b in arcs if (b, a) not in arcs}
    return _table(values, _both_ways(complete_pattern(Pdag(2 * size, [], arcs), directed, size)))


def andrey(values: Floats, method: str, **options: object) -> pd.DataFrame:
    import andrey

    pairs, size = transitions(values), values.shape[2]
    known = andrey.Knowledge(
        tiers=[range(size), range(size, 2 * size)], forbidden=permutations(range(size), 2)
    )
    settings = (
        {"alpha": DEFAULT_ALPHA["pc"]} if method == "pc" else {"lambda_value": _in_log_rows(pairs)}
    )
    found = getattr(andrey, method)(pairs, knowledge=known, **settings, **options).structure
    edges = found.oriented_edges(index=True)
    backwards = [(b, a) for a, b, kind in edges if kind != "directed"]
    return _table(values, [(a, b) for a, b, _ in edges] + backwards)


def causal_learn_pc(values: Floats) -> pd.DataFrame:
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.search.ConstraintBased.PC import pc
    from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge

    known, size = BackgroundKnowledge(), values.shape[2]
    for column in range(2 * size):
        known.add_node_to_tier(GraphNode(f"X{column + 1}"), column // size)
    known.forbid_within_tier(0)
    found = pc(
        transitions(values), DEFAULT_ALPHA["pc"], background_knowledge=known, show_progress=False
    )
    return _table(values, _both_ways(from_causal_learn(found.G.graph)))


def pgmpy_hill_climbing(values: Floats) -> pd.DataFrame:
    from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
    from pgmpy.structure_score import BICGauss

    pairs, size = transitions(values), values.shape[2]
    extra = (default_penalty(*pairs.shape) - math.log(len(pairs))) / 2
    frame = pd.DataFrame(pairs).add_prefix("x")
    score = BICGauss(frame)
    # Its own cache holds less than one sweep over 100 variables.
    score.local_score = cache(
        lambda variable, parents: score._local_score(variable, parents) - extra * len(parents)
    )
    known = ExpertKnowledge([(a, b) for a in frame for b in frame.columns[:size] if a != b])
    climber = HillClimbSearch(score, expert_knowledge=known, return_type="dag", show_progress=False)
    arcs = [(int(a[1:]), int(b[1:])) for a, b in climber.fit(frame).causal_graph_.edges]
    return _table(values, arcs).drop(columns="oriented")


def robust_pcmci_plus(values: Floats) -> pd.DataFrame:
    """For one sequence, at lags 0 and 1, with tests on each column's normal scores."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.robust_parcorr import RobustParCorr
    from tigramite.pcmci import PCMCI

    # It would rank a column anew for each test. Remembering is quicker, for the same result.
    test, transform = RobustParCorr(), RobustParCorr().trafo2normal
    normal_scores = cache(lambda column: transform(np.frombuffer(column)))
    test.trafo2normal = lambda columns: np.stack(
        [normal_scores(each.tobytes()) for each in columns]
    )
    found = PCMCI(DataFrame(values), test).run_pcmciplus(tau_max=1, pc_alpha=DEFAULT_ALPHA["pc"])
    return marked_edges(found["graph"])


LEARNERS: dict[str, LearnFunction] = {
    **{method: partial(plain, method=method) for method in ("search", "pef", "pc")},
    "flop": partial(flop, restarts=0),
    "flop-restarts": partial(flop, restarts=20),  # as in its own example
    "andrey-xges": partial(andrey, method="xges"),
    "andrey-xges-base": partial(andrey, method="xges", extended_search=False),
    "andrey-boss": partial(andrey, method="boss", seed=0),
    "andrey-pc": partial(andrey, method="pc"),
    "causal-learn-pc": causal_learn_pc,
    "pgmpy-hill-climbing": pgmpy_hill_climbing,
}


def _in_log_rows(pairs: Floats) -> float:
    return default_penalty(*pairs.shape) / math.log(len(pairs))


def _both_ways(graph: Pdag) -> list[Edge]:
    return [*graph.arcs(), *graph.links(), *(link[::-1] for link in graph.links())]


def _table(values: Floats, arcs: Iterable[Edge]) -> pd.DataFrame:
    """A link comes as both arcs. In a peer's favour, time overrules it and slice t is left out."""
    size, found = values.shape[2], {(a, b) for a, b in arcs}
    rows = {
        (min(a, b), max(a, b) - size, 1, True)
        if min(a, b) < size
        else (a - size, b - size, 0, (b, a) not in found)
        for a, b in found
        if max(a, b) >= size and (a < b or (b, a) not in found)
    }
    return pd.DataFrame(sorted(rows), columns=["source", "target", "lag", "oriented"])
