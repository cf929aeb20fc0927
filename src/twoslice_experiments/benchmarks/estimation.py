"""PEF's estimation step alone, on each thread count."""

from functools import partial

import pandas as pd

from twoslice.stats.correlation import correlate
from twoslice.structure.methods import DEFAULT_ALPHA, DEFAULT_MAX_TESTS
from twoslice.structure.pc.stable import pc_stable
from twoslice.structure.pef.partition import partition
from twoslice.structure.pef.stages import estimate_subgraphs
from twoslice_experiments.config import Scaling
from twoslice_experiments.structure.instances import generate, transitions
from twoslice_experiments.structure.learners import PAPER_SAMPLE
from twoslice_experiments.timing import timed


def run(network: str, settings: Scaling) -> pd.DataFrame:
    """Each repetition times every thread count, so that a busy machine slows all of them alike."""
    values = generate(network, 0, settings.threads_at, *PAPER_SAMPLE).values
    correlations = correlate(transitions(values))
    clusters = partition(correlations.matrix)
    base = partial(pc_stable, alpha=DEFAULT_ALPHA["pef"], max_tests=DEFAULT_MAX_TESTS)
    estimate = partial(estimate_subgraphs, correlations, clusters, base)
    estimate(1)  # loads the kernels
    slowest = max(timed(partial(base, correlations.among(nodes)))[1] for nodes in clusters)
    return pd.DataFrame(
        {"network": network, "variables": values.shape[2], "clusters": len(clusters)}
        | {"repetition": repetition, "threads": threads}
        | {"seconds": timed(partial(estimate, threads))[1], "slowest_cluster_seconds": slowest}
        for repetition in range(settings.repetitions)
        for threads in settings.threads
    )
