"""One learner on categorical and mixed tables, on one thread and in processor time."""

from functools import cache
from itertools import product
from time import process_time
from typing import Any

import pandas as pd

from twoslice.structure.pdag import Pdag
from twoslice_experiments.benchmarks.categorical_ours import OURS
from twoslice_experiments.benchmarks.categorical_peers import PEERS
from twoslice_experiments.benchmarks.isolation import isolated, processor_limit
from twoslice_experiments.config import CategoricalTables
from twoslice_experiments.structure.learners import PAPER_SAMPLE
from twoslice_experiments.structure.metrics import compare
from twoslice_experiments.structure.mixed import CATEGORICAL_SHARE, MixedInstance, generate_mixed

LEARNERS = OURS | PEERS
MEASURES = ("f1_adjacent", "precision_adjacent", "recall_adjacent", "f1_arrowhead")


def run(learner: str, settings: CategoricalTables) -> pd.DataFrame:
    rows = []
    for trial in (trial for trial in settings.trials if learner in trial.learners):
        for kind, network, seed in product(trial.kinds, trial.networks, range(settings.seeds)):
            instance = generate_mixed(network, kind, seed, trial.variables, *PAPER_SAMPLE)
            result: dict[str, Any] = dict.fromkeys(["status", "seconds", *MEASURES])
            if learner in OURS:  # a process for each would spend more on loading than on learning
                _warm_up(learner)
                result |= _scored(learner, instance)
            else:
                result |= isolated(_limited, learner, instance, trial.seconds)
                result |= {"seconds": trial.seconds} if result["status"] == "time-out" else {}
            case = {"kind": kind, "size": trial.variables, "network": network, "seed": seed}
            rows.append(case | {"variables": len(instance.states), "method": learner} | result)
    return pd.DataFrame(rows)


def _limited(learner: str, instance: MixedInstance, seconds: int) -> dict[str, Any]:
    _warm_up(learner)
    return _scored(learner, instance, seconds)


@cache
def _warm_up(learner: str) -> None:
    """Compile or load what it needs, so that no timing includes that."""
    # Our search has other kernels for a handful of variables, and pgmpy is slow with more.
    variables = 30 if learner in OURS else 5
    for kind in CATEGORICAL_SHARE:
        LEARNERS[learner](generate_mixed("cancer", kind, 0, variables, 200, 3))()


def _scored(learner: str, instance: MixedInstance, limit: int = 0) -> dict[str, Any]:
    call = LEARNERS[learner](instance)
    with processor_limit(limit):
        start, arcs = process_time(), call()
        seconds = process_time() - start
    true = instance.coded.transition
    found = Pdag(true.size, arcs)
    scores = compare(found, found, true, true)
    return {"status": "ok", "seconds": seconds} | {name: scores[name] for name in MEASURES}
