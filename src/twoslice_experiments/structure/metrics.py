"""How close a graph is to the true one. Precision, recall and F1 are percentages."""

from twoslice.structure.pdag import Edge, Pdag

F1 = ("f1_adjacent", "f1_arrowhead")


def compare(found: Pdag, found_class: Pdag, true: Pdag, true_class: Pdag) -> dict[str, float]:
    """Score a method's graph against the true DAG, and likewise their equivalence classes.

    Arrowheads count as in TETRAD: a reversed arc is a false positive and a false negative, and an
    undirected edge is a false negative. The Hamming distance is between the classes.
    """
    return {
        **_retrieval("adjacent", found.skeleton(), true.skeleton()),
        **_retrieval("arrowhead", found.arcs(), true.arcs()),
        **_retrieval("arrowhead_class", found_class.arcs(), true_class.arcs()),
        "structural_hamming_distance": _hamming(found_class, true_class),
    }


def _retrieval(name: str, found: list[Edge], true: list[Edge]) -> dict[str, float]:
    hits = len(set(found) & set(true))
    return {
        f"f1_{name}": 200 * hits / max(len(found) + len(true), 1),
        f"precision_{name}": 100 * hits / max(len(found), 1),
        f"recall_{name}": 100 * hits / max(len(true), 1),
    }


def _hamming(first: Pdag, second: Pdag) -> int:
    """The number of pairs whose edge is absent from one graph, or directed differently."""
    differing = set(first.arcs()) ^ set(second.arcs()) | set(first.links()) ^ set(second.links())
    return len({frozenset(edge) for edge in differing})
