"""Other libraries' learners of categorical and mixed tables, with knowledge of time and of kinds.

Each loads the transitions, and returns the call to time. So no peer's time includes its loading.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from twoslice.structure.pdag import Edge
from twoslice_experiments.structure.instances import transitions
from twoslice_experiments.structure.mixed import MixedInstance

# The call gives arcs between the nodes of the instance's transition graph.
Prepare = Callable[[MixedInstance], Callable[[], list[Edge]]]
BINS = 3  # of equal counts; on another seed, pyAgrum was more accurate with 3 than with 4 or 6


def pyagrum(instance: MixedInstance, settings: tuple[str, ...]) -> Callable[[], list[Edge]]:
    """`settings` are methods of its `BNLearner`. That takes no numbers, so they are binned."""
    from pyagrum import BNLearner

    size, pairs = len(instance.states), transitions(instance.coded.values)
    for column in np.flatnonzero(np.tile(instance.states == 0, 2)):
        pairs[:, column] = pd.qcut(pairs[:, column], BINS, labels=False)
    with TemporaryDirectory() as folder:
        file = Path(folder, "transitions.csv")
        pd.DataFrame(pairs.astype(int)).add_prefix("x").to_csv(file, index=False)
        learner = BNLearner(str(file))
    learner.setNumberOfThreads(1)
    for setting in settings:
        getattr(learner, setting)()
    for node in range(size):
        learner.addNoParentNode(node)
    for source, target in _against_kinds(instance):
        learner.addForbiddenArc(source, target)
    return lambda: sorted(learner.learnDAG().arcs())


def pgmpy_hill_climbing(instance: MixedInstance) -> Callable[[], list[Edge]]:
    """With BIC, its default score for both kinds of table."""
    from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
    from pgmpy.structure_score import BIC, BICCondGauss

    size, pairs = len(instance.states), pd.DataFrame(transitions(instance.coded.values))
    labelled = np.flatnonzero(np.tile(instance.states, 2)).tolist()
    frame = pairs.astype(dict.fromkeys(labelled, "category")).add_prefix("x")
    score = (BIC if instance.states.all() else BICCondGauss)(frame)
    # Its own cache holds less than one sweep over 100 variables.
    score.local_score = cache(score._local_score)
    into_past = [(a, b) for a in range(2 * size) for b in range(size) if a != b]
    known = ExpertKnowledge([(f"x{a}", f"x{b}") for a, b in into_past + _against_kinds(instance)])
    climber = HillClimbSearch(score, expert_knowledge=known, return_type="dag", show_progress=False)
    return lambda: [(int(a[1:]), int(b[1:])) for a, b in climber.fit(frame).causal_graph_.edges]


def _against_kinds(instance: MixedInstance) -> list[Edge]:
    """The arcs from a numeric node of either slice to a categorical one of the later slice."""
    sources = np.flatnonzero(np.tile(instance.states == 0, 2)).tolist()
    targets = (len(instance.states) + np.flatnonzero(instance.states)).tolist()
    return [(source, target) for source in sources for target in targets]


PYAGRUM = {
    "greedy-bic": ("useGreedyHillClimbing", "useScoreBIC"),
    "tabu-bic": ("useLocalSearchWithTabuList", "useScoreBIC"),
    "tabu-bdeu": ("useLocalSearchWithTabuList", "useScoreBDeu", "useNoPrior"),
    "miic": ("useMIIC", "useNMLCorrection"),
}
PEERS: dict[str, Prepare] = {
    **{f"pyagrum-{name}": partial(pyagrum, settings=options) for name, options in PYAGRUM.items()},
    "pgmpy-hill-climbing": pgmpy_hill_climbing,
}
