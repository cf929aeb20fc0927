"""One learner on ever larger instances, on one thread and under a time limit."""

from typing import Any

import pandas as pd

from twoslice_experiments.benchmarks.adapters import LEARNERS
from twoslice_experiments.benchmarks.isolation import isolated, processor_limit
from twoslice_experiments.config import Peers
from twoslice_experiments.structure.instances import Instance, generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, score_edges, warm_up
from twoslice_experiments.timing import timed


def run(learner: str, settings: Peers) -> pd.DataFrame:
    """Past a time-out or a failure, larger instances are not run."""
    rows: list[dict[str, Any]] = []
    for variables in sorted(settings.variables):
        instance = generate(settings.network, 0, variables, *PAPER_SAMPLE)
        result: dict[str, Any] = {"status": "not run"}
        if not rows or rows[-1]["status"] == "ok":
            result = isolated(_learn, learner, instance, settings.seconds)
            result |= {"seconds": settings.seconds} if result["status"] == "time-out" else {}
            result |= score_edges(result.pop("edges"), instance) if "edges" in result else {}
        case = {"network": settings.network, "variables": instance.initial.size, "method": learner}
        rows.append(case | result)
    return pd.DataFrame(rows)


def _learn(learner: str, instance: Instance, limit: float) -> dict[str, Any]:
    warm_up(LEARNERS[learner])
    with processor_limit(limit):
        edges, seconds = timed(lambda: LEARNERS[learner](instance.values))
    return {"status": "ok", "seconds": seconds, "edges": edges}
