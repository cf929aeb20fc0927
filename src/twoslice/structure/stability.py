"""How often each transition edge is chosen on resamples of the data."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Ints, parallel_map
from twoslice.estimate.slices import TRANSITION, Task
from twoslice.graph.pdag import Edge
from twoslice.stats.correlation import Correlations
from twoslice.stats.draws import generator
from twoslice.stats.selection import default_score
from twoslice.structure.methods import Graph
from twoslice.structure.ranking import Votes
from twoslice.structure.rules import Rules
from twoslice.structure.search.families import families_of
from twoslice.structure.search.problem import pose
from twoslice.structure.search.scan import scan

SHARE = 0.7  # of the units, drawn without replacement: a repeated row would count as evidence
LEAST_SEQUENCES, BLOCKS = 8, 20

Relearn = Callable[[Task, Ints], tuple[Correlations, Graph]]


def resample(task: Task, rows: Ints, sequences: Ints, count: int, relearn: Relearn) -> Votes:
    """The units are whole sequences or, where those are few, blocks of consecutive rows."""
    _, units = np.unique(sequences[rows], return_inverse=True)
    if units.max() + 1 < LEAST_SEQUENCES:
        units = np.arange(len(rows)) * min(BLOCKS, len(rows)) // len(rows)
    total, size = units.max() + 1, len(task.names)
    forbidden = task.rules(TRANSITION).forbidden_matrix(2 * size).copy()
    forbidden[:, size:] = True
    only_lagged = Rules((), forbidden)

    def vote(index: int) -> tuple[csr_array, csr_array]:
        rng = generator(task.learner.seed, f"resample {index}")
        drawn = rows[rng.permutation(total)[units] < np.ceil(SHARE * total)]
        correlations, graph = relearn(task._replace(threads=1), drawn)
        links = _matrix(graph.pattern.links(), 2 * size)
        chosen = _matrix(graph.pattern.arcs(), 2 * size) + (links + links.T) / 2
        strict = default_score(correlations)
        lagged = [
            scan(pose(correlations, size, only_lagged, score), empty, threads=1).adjacency()
            for score in (strict, strict._replace(penalty=strict.penalty / 2))
            for empty in [families_of(2 * size, (), strict.most_parents)]
        ]
        return chosen, lagged[0] + lagged[1]

    chosen, lagged = zip(*parallel_map(vote, range(count), task.threads, "Resampling"), strict=True)
    return Votes(csr_array(sum(chosen) / count), csr_array(sum(lagged) / count))


def _matrix(edges: list[Edge], size: int) -> csr_array:
    sources, targets = np.array(edges, np.int64).reshape(-1, 2).T
    return csr_array((np.ones(len(edges)), (targets, sources)), shape=(size, size))
