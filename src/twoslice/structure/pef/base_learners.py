"""What PEF can run within a cluster, beside our PC-Stable."""

from importlib.util import find_spec

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.compute.draws import generator
from twoslice.errors import InputError, option
from twoslice.structure.correlations import Correlations
from twoslice.structure.equivalence import arcs_on_cycles, equivalence_class
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import NO_RULES, Graph, Rules
from twoslice.structure.search import search

PACKAGES = {
    "pc": "twoslice",
    "search": "twoslice",
    "causal-learn-pc": "causallearn",
    "causal-learn-ges": "causallearn",
    "pgmpy-hill-climbing": "pgmpy",
}
RIDGE = 1e-9


def check_installed(name: str) -> None:
    if find_spec(PACKAGES[name]) is None:
        raise InputError(
            f"{option('base_learner', name)} needs {PACKAGES[name]}; install the extra `peers`"
        )


def estimate_with(
    name: str,
    correlations: Correlations,
    alpha: float,
    seed: int,
    threads: int = 1,
    rules: Rules = NO_RULES,
) -> Graph:
    size = correlations.size
    if name == "search" or size == 1:
        dag = search(numeric_scorer(correlations), 0, rules, seed, threads)
        return Graph(equivalence_class(dag, 0, rules.directions(dag)))
    graph, forbidden = _outside(name, _data_with(correlations), alpha), rules.forbidden_matrix(size)
    for a, b in graph.skeleton():
        if forbidden[a, b] and forbidden[b, a]:
            graph.remove(a, b)
    return Graph(graph)


def _outside(name: str, data: Floats, alpha: float) -> Pdag:
    if name == "causal-learn-pc":
        from causallearn.search.ConstraintBased.PC import pc

        return from_causal_learn(pc(data, alpha, show_progress=False).G.graph)
    if name == "causal-learn-ges":
        from causallearn.search.ScoreBased.GES import ges

        return from_causal_learn(ges(data)["G"].graph)
    return equivalence_class(_climb(pd.DataFrame(data)))


def _climb(table: pd.DataFrame) -> Pdag:
    """pgmpy breaks ties in a set's order, which only numbered nodes keep from run to run."""
    from pgmpy.causal_discovery import HillClimbSearch
    from pgmpy.structure_score import BICGauss

    numbered, named = BICGauss(table), BICGauss(table.add_prefix("x"))  # its formulas need names
    numbered.local_score = lambda node, parents: named.local_score(
        f"x{node}", tuple(f"x{parent}" for parent in parents)
    )
    climber = HillClimbSearch(numbered, return_type="dag", show_progress=False)
    return Pdag(table.shape[1], climber.fit(table).causal_graph_.edges)


def from_causal_learn(marks: Ints) -> Pdag:
    """`marks[a, b]` is the end at a of the edge to b: -1 for a tail, 1 for an arrowhead."""
    arcs = [(a, b) for a, b in np.argwhere((marks == -1) & (marks.T == 1)).tolist()]
    graph = Pdag(len(marks), arcs, [(a, b) for a, b in np.argwhere(marks).tolist()])
    for arc in arcs_on_cycles(graph):
        graph.link(*arc)
    return graph


def _data_with(correlations: Correlations) -> Floats:
    """Rows with just these correlations, which are all that a Gaussian method sees of any."""
    matrix, rows = correlations.matrix, correlations.rows
    if rows <= len(matrix) + 3:
        raise InputError(
            f"this base learner needs more rows than a cluster's {len(matrix)} columns"
        )
    noise = generator(0, "rows").standard_normal((rows, len(matrix)))
    white, _ = np.linalg.qr(noise - noise.mean(axis=0))
    return white @ np.linalg.cholesky(matrix + RIDGE * np.eye(len(matrix))).T * np.sqrt(rows)
