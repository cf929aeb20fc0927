"""One long sequence whose links bend, and how a graph is scored against it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads `signal` on use
from scipy.special import expit

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice_experiments.benchmarks.violations import (
    BURN_IN,
    OWN_PAST,
    Links,
    f1_adjacent,
    f1_arrowhead,
)

LONGEST_LAG = 2
WEIGHTS = (0.5, 1.0)  # the deviation of a term, beside noise of 1
# Each takes a standardised parent. The last two have no linear part where that is symmetric.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "line": lambda parent: parent,
    "saturation": lambda parent: np.tanh(2 * parent),
    "threshold": lambda parent: np.heaviside(parent, 0),
    "hinge": lambda parent: np.maximum(parent, 0),
    "square": np.square,
    "cosine": lambda parent: np.cos(2 * parent),
}
NOISES: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "gaussian": lambda rng, count: rng.standard_normal(count),
    "skewed": lambda rng, count: rng.standard_exponential(count) - 1,
    "uniform": lambda rng, count: rng.uniform(-(3**0.5), 3**0.5, count),
}
SMALL_SYSTEMS = {
    "additive": "Six shapes, added",
    "product": "Products of two parents",
    "variance": "Through the variance only",
}


class Term(NamedTuple):
    target: int
    parents: tuple[tuple[int, int], ...]  # each one's variable and lag
    shape: str  # one of SHAPES, "product" or "variance"


class Simulated(NamedTuple):
    values: Floats  # (rows, variables)
    shapes: dict[tuple[int, int, int], str]  # by source, target and lag

    @property
    def longest_lag(self) -> int:
        return max(lag for _, _, lag in self.shapes)


def simulate(
    terms: Sequence[Term], variables: int, rows: int, rng: np.random.Generator, noise: str
) -> Simulated:
    """Each variable also follows its own past, by a line.

    The terms must close no other loop. So the process is stable whatever their shapes, and each
    parent's spread is known before its children are drawn.
    """
    into = defaultdict(list)
    for term in terms:
        into[term.target].append(term)
    parents = {
        node: [source for term in into[node] for source, _ in term.parents]
        for node in range(variables)
    }
    values = np.zeros((variables, BURN_IN + rows))
    for node in TopologicalSorter(parents).static_order():
        mean, errors = np.zeros(BURN_IN + rows), NOISES[noise](rng, BURN_IN + rows)
        for term in into[node]:
            inputs = [np.roll(values[source], lag) for source, lag in term.parents]
            if term.shape == "variance":
                errors *= 0.2 + 1.6 * expit(3 * inputs[0])
            else:
                effect = (np.multiply if term.shape == "product" else SHAPES[term.shape])(*inputs)
                mean += rng.choice([-1, 1]) * rng.uniform(*WEIGHTS) * _standardised(effect)
        values[node] = _standardised(
            scipy.signal.lfilter([1], [1, -rng.uniform(*OWN_PAST)], mean + errors)
        )
    shapes = {(node, node, 1): "line" for node in range(variables)}
    shapes |= {(a, term.target, lag): term.shape for term in terms for a, lag in term.parents}
    return Simulated(values[:, BURN_IN:].T.copy(), shapes)


def with_shapes(
    links: Sequence[tuple[int, int, int]], shapes: Sequence[str], rng: np.random.Generator
) -> list[Term]:
    """Each shape gets an equal share of the links."""
    drawn = rng.permutation(np.resize(shapes, len(links))).tolist()
    return [Term(b, ((a, lag),), shape) for (a, b, lag), shape in zip(links, drawn, strict=True)]


def small_system(kind: str, variables: int, rows: int, seed: int) -> Simulated:
    """One of SMALL_SYSTEMS on a random graph. Only the additive one goes beyond lag 1."""
    rng = generator(seed, f"{kind} system of {variables}")
    order = rng.permutation(variables).tolist()
    if kind == "additive":
        pairs = rng.permutation([*combinations(order, 2)])[: variables * 6 // 5].tolist()
        links = [(a, b, index % (LONGEST_LAG + 1)) for index, (a, b) in enumerate(pairs)]
        terms = with_shapes(links, [*SHAPES], rng)
    else:
        count, terms = 2 if kind == "product" else 1, []
        for place in range(count, variables):
            sources = rng.choice(order[:place], count, replace=False).tolist()
            lags = rng.integers(2, size=count).tolist()
            terms.append(Term(order[place], tuple(zip(sources, lags, strict=True)), kind))
    return simulate(terms, variables, rows, rng, "gaussian")


def score_links(edges: pd.DataFrame, true: Simulated) -> dict[str, float]:
    """Each variable's own last value is left out, as those links are many and easy."""
    wanted: Links = {(a, b, lag) for a, b, lag in true.shapes if (a, lag) != (b, 1)}
    edges = edges[(edges.source != edges.target) | (edges.lag != 1)]
    return {
        "true_links": len(wanted),
        "f1_adjacent": f1_adjacent(edges, wanted),
        "f1_arrowhead": f1_arrowhead(edges, wanted),
    }


def count_shapes(edges: pd.DataFrame, true: Simulated) -> dict[str, int]:
    """The edges, those that are true lines, and how many of each are called curves or products."""
    edges = edges[edges.graph == "transition"]
    lines = {(f"x{a}", f"x{b}", lag) for (a, b, lag), each in true.shapes.items() if each == "line"}
    lines |= {(b, a, 0) for a, b, lag in lines if not lag}
    found = zip(edges.source, edges.target, edges.lag, strict=True)
    is_line = np.array([edge in lines for edge in found], bool)
    is_bent = edges["shape"].isin(["curve", "product"]).to_numpy()
    return {
        "edges": len(edges),
        "bent_edges": int(is_bent.sum()),
        "lines": int(is_line.sum()),
        "bent_lines": int((is_line & is_bent).sum()),
    }


def _standardised(series: Floats) -> Floats:
    return (series - series[BURN_IN:].mean()) / series[BURN_IN:].std()
