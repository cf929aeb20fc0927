"""From a DAG to its Markov equivalence class, and back.

A *pattern* stands for the class: it has a link wherever the DAGs in it disagree. Throughout, the
first `past` nodes lie in earlier steps, so time orients every edge that leaves them.
"""

from collections.abc import Collection
from heapq import heapify, heappop, heappush

from scipy.sparse.csgraph import connected_components

from twoslice.structure.pdag import Edge, Pdag


def equivalence_class(dag: Pdag, past: int = 0, known: Collection[Edge] = ()) -> Pdag:
    """Keep the arcs that every equivalent DAG shares, given time and `known`; link the others."""
    colliding = {
        (parent, node)
        for node, parents in enumerate(dag.parents)
        for parent in parents
        if len(parents - dag.parents[parent] - dag.children[parent]) > 1
    }
    compelled = [*known, *(arc for arc in dag.arcs() if arc[0] < past or arc in colliding)]
    return _close(Pdag(dag.size, compelled, dag.arcs()), set(), known)


def complete_pattern(
    skeleton: Pdag, colliding: set[Edge], past: int, known: Collection[Edge] = ()
) -> Pdag:
    """Orient a skeleton by time and `known`, then by its colliders' arcs, then by Meek's rules.

    Noisy tests can demand both directions of an edge, or a cycle. Such edges stay links. Each
    round's demands are judged together, so that the order of the nodes does not matter.
    """
    forward = [(a, b) for a, b in skeleton.links() if a < past <= b]
    return _close(Pdag(skeleton.size, [*forward, *known], skeleton.links()), colliding, known)


def _close(graph: Pdag, colliding: set[Edge], known: Collection[Edge]) -> Pdag:
    undecided = {arc for a, b in graph.links() for arc in ((a, b), (b, a))}
    demanded = colliding & undecided
    while True:
        for source, target in demanded:
            undecided -= {(source, target), (target, source)}
            if (target, source) not in demanded:
                graph.orient(source, target)
        demanded = {arc for arc in undecided if meek_demands(graph, *arc, fourth=bool(known))}
        if not demanded:
            break
    for arc in set(arcs_on_cycles(graph)).difference(known):
        graph.link(*arc)
    return graph


def meek_demands(graph: Pdag, a: int, b: int, fourth: bool = False) -> bool:
    """Meek's rules for a -> b. Only knowledge other than time ever needs the fourth."""
    if any(not graph.adjacent(parent, b) for parent in graph.parents[a]):
        return True
    if graph.children[a] & graph.parents[b]:
        return True
    between = graph.linked[a] & graph.parents[b]
    if any(not graph.adjacent(c, d) for c in between for d in between if c < d):
        return True
    return fourth and any(
        not graph.adjacent(c, b) for d in between for c in graph.parents[d] & graph.linked[a]
    )


def arcs_on_cycles(graph: Pdag) -> list[Edge]:
    _, component = connected_components(graph.adjacency(), connection="strong")
    return [(a, b) for a, b in graph.arcs() if component[a] == component[b]]


def extend_to_dag(pattern: Pdag) -> Pdag:
    """Direct the links without a cycle, and without a new collider wherever that is possible.

    Dor and Tarsi's method: peel off sinks. The pattern's own arcs must be acyclic. Leaves go first,
    so links point away from their centre, as they do in most members of the class.
    """
    dag = Pdag(pattern.size, pattern.arcs())
    children = [*map(len, pattern.children)]  # of those not yet peeled
    peeled: set[int] = set()
    waiting = [(len(pattern.linked[node]), node) for node in range(dag.size) if not children[node]]
    heapify(waiting)
    blocked: dict[int, None] = {}
    while waiting or blocked:
        forced = not waiting
        node = next(iter(blocked)) if forced else heappop(waiting)[1]
        if children[node] or node in peeled:
            continue
        linked = pattern.linked[node] - peeled
        neighbours = linked | pattern.parents[node]
        if linked and not forced and _would_collide(pattern, linked, neighbours):
            blocked[node] = None
            continue
        blocked.pop(node, None)
        peeled.add(node)
        for neighbour in neighbours:
            if neighbour in linked:
                dag.orient(neighbour, node)
            else:
                children[neighbour] -= 1
            heappush(waiting, (len(pattern.linked[neighbour]), neighbour))
    return dag


def _would_collide(graph: Pdag, linked: Collection[int], neighbours: Collection[int]) -> bool:
    return any(not graph.adjacent(a, b) for a in linked for b in neighbours if a != b)
