"""The default of `learn` on the first paper's networks, with numbers and with words."""

from functools import partial

import numpy as np

from twoslice.api.learn import learn
from twoslice_experiments.benchmarks.categorical_ours import OURS
from twoslice_experiments.benchmarks.categorical_peers import PEERS
from twoslice_experiments.benchmarks.speed.measuring import Rows, beside, in_turns
from twoslice_experiments.config import Benchmarks
from twoslice_experiments.structure.instances import generate, transitions
from twoslice_experiments.structure.learners import PAPER_SAMPLE, ours, score_edges
from twoslice_experiments.structure.mixed import generate_mixed

TABU_SEARCHES = "pyagrum-tabu-bdeu", "pyagrum-tabu-bic"


def networks(settings: Benchmarks) -> Rows:
    for network in settings.speed.networks:
        instance = generate(network, 0, settings.scaling.threads_at, *PAPER_SAMPLE)
        floor = partial(np.corrcoef, transitions(instance.values), rowvar=False)
        learning, other = in_turns(
            settings.scaling.repetitions, partial(ours, instance.values), floor
        )
        row = {"job": network, "variables": instance.initial.size} | beside(learning, other)
        yield row | {"f1_adjacent": score_edges(learning.result, instance)["f1_adjacent"]}


def words(settings: Benchmarks) -> Rows:
    sizes = settings.speed.words
    for network in sizes.networks:
        both = [
            generate_mixed(network, kind, 0, sizes.variables, *PAPER_SAMPLE)
            for kind in ("mixed", "categorical")
        ]
        calls = (partial(learn, instance.table(), threads=1) for instance in both)
        costs = in_turns(settings.speed.repetitions, *map(OURS["search"], both), *calls)
        searches = in_turns(1, *(PEERS[name](both[0]) for name in TABU_SEARCHES))
        peer = min(searches, key=lambda cost: cost.seconds)
        scores = score_edges(costs[2].result.edges.query("lag < 2"), both[0].coded)
        for method, (mixed, categorical) in {"search": costs[:2], "learn": costs[2:]}.items():
            yield beside(mixed, peer) | {
                "job": network,
                "method": method,
                "variables": len(both[0].states),
                "plain_seconds": categorical.seconds,
                "f1_adjacent": scores["f1_adjacent"] if method == "learn" else None,
            }
