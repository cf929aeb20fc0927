"""The graph on which EM starts.

Where dependences change over time, a search of all rows together finds many weak, false edges. It
also misses those that cancel.
"""

from graphlib import TopologicalSorter

import numpy as np
from scipy.special import chdtri

from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.regimes.windows import standardised, windows_of
from twoslice.learning.regressions import Regressions, innovations
from twoslice.learning.statistics import gather
from twoslice.structure.pdag import Edge, Pdag

LENGTH = 32  # of the windows, in rows
MOST_ADDED = 2  # parents of each reading


def starting_graph(design: Design, dag: Pdag, learner: Learner) -> Pdag:
    """Each reading keeps as many of its strongest parents as a draft may have."""
    fit = gather(design, dag, threads=learner.threads).regressions
    targets, order = fit.targets, np.lexsort((-fit.strengths, fit.targets))
    kept = order[np.arange(len(order)) - fit.starts[targets] < learner.draft]
    strongest = {
        *zip(fit.sources[kept].tolist(), (design.past + targets[kept]).tolist(), strict=True)
    }
    return Pdag(dag.size, [*(strongest & {*dag.arcs()}), *_unsteady_edges(design, dag, fit)])


def _unsteady_edges(design: Design, dag: Pdag, fit: Regressions) -> list[Edge]:
    """From the columns whose products with a residual keep their sign within windows.

    Without a dependence, the square of a window's sum is on average the sum of its squares.
    """
    windows = windows_of(design.rows, LENGTH)
    errors = innovations(fit, design)[windows.steps]
    columns = standardised(design, windows.steps, np.arange(design.size))
    squared_sums = np.zeros((len(design.names), design.size), np.float32)
    for end, size in zip(windows.sizes.cumsum(), windows.sizes, strict=True):
        squared_sums += (errors[end - size : end].T @ columns[end - size : end]) ** 2
    ratios = squared_sums / np.maximum((errors**2).T @ columns**2, np.finfo(np.float32).tiny)

    ranks = np.argsort([*TopologicalSorter(dict(enumerate(dag.parents))).static_order()])
    ranks[: design.past] = -1
    ratios[(ranks >= ranks[design.past :, None]) | ~design.responds[:, None]] = 0
    ratios[:, design.is_factor] = ratios[fit.targets, fit.sources] = 0
    count = len(windows.sizes)
    least = chdtri(count, 0.1 / design.size) / count
    return [
        (int(source), design.past + target)
        for target, own in enumerate(ratios)
        for source in np.argsort(-own)[:MOST_ADDED]
        if own[source] > least
    ]
