"""The one place that chooses a structure learner, and checks its options."""

import math
from collections.abc import Sized
from functools import partial
from itertools import compress
from typing import NamedTuple

from twoslice.compute import Bools
from twoslice.errors import check_choice, check_count, check_level, check_unused, option
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit, fit_with_class
from twoslice.learning.knowledge import Knowledge
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pc import pc_stable
from twoslice.structure.pdag import Pdag
from twoslice.structure.pef import pef
from twoslice.structure.pef.base_learners import PACKAGES, check_installed, estimate_with
from twoslice.structure.rules import Graph, Rules
from twoslice.structure.scores import Scorer, chance, default_penalty
from twoslice.structure.search import is_crowded, search

METHODS = ("search", "pef", "pc")
DEFAULT_ALPHA = {"pef": 0.05, "pc": 0.0001}
DEFAULT_FUSION_ALPHA = 0.001
DRAFT_PARENTS = 6  # of a variable, and two more for each lag
DEFAULT_MAX_TESTS = 20_000_000_000  # a minute or two of one core


class Learner(NamedTuple):
    """A method, and all that the user chose for it."""

    method: str
    alpha: float = 0
    fusion_alpha: float = 0
    max_tests: float = 0
    seed: int = 0
    base_learner: str = "pc"
    knowledge: Knowledge = Knowledge()
    threads: int = 1
    min_strength: float = 0
    auto: bool = False  # whether scales are chosen, and the graph refined and cleared of non-causes
    draft: int = 0  # see `search`
    hasty: int = 0  # see `search`
    regimes: range = range(0)  # the numbers of regimes to try, if the class is hidden
    lasting: int = 0  # how many rows a regime should last, if that is given

    def drafting(self, lags: Sized, parents: int = 0) -> "Learner":
        """For a rough graph. Where the model is wrong, a whole search is dense and slow."""
        return self._replace(draft=max(parents, DRAFT_PARENTS + 2 * len(lags)))

    def with_class_children(self, design: Design, children: Bools) -> "Learner":
        """The class is offered to no other of the design's variables than these."""
        unchanged = frozenset(compress(design.names, ~children))
        return self._replace(knowledge=self.knowledge._replace(unchanged=unchanged))

    def penalty(self, rows: int, columns: int) -> float:
        """What an edge of `search` must gain to be kept."""
        return max(default_penalty(rows, columns), -rows * math.log1p(-(self.min_strength**2)))

    def chance(self, design: Design) -> float:
        """The probability that an unrelated pair passes for an edge, before `min_strength`."""
        if self.method == "search":
            return chance(len(design.rows), default_penalty(len(design.rows), design.size))
        return self.alpha if self.method == "pc" else self.fusion_alpha

    def fit(self, design: Design, dag: Pdag) -> SliceFit:
        """The DAG's conditionals, with the edges from the class that they gain by."""
        return fit_with_class(design, dag, self.knowledge.class_edges(design), self.threads)

    def learn(self, scorer: Scorer, past: int, rules: Rules) -> Graph:
        if self.method == "search":
            dag = search(scorer, past, rules, self.seed, self.threads, self.draft, self.hasty)
            pattern = equivalence_class(dag, past, rules.directions(dag))
            return Graph(pattern, complete=not (self.hasty and is_crowded(dag, past)))
        correlations = scorer.correlations(self.threads).whole(self.threads)
        run_pc = partial(pc_stable, alpha=self.alpha, max_tests=self.max_tests)
        if self.method == "pc":
            return run_pc(correlations, past=past, threads=self.threads, rules=rules)
        other = partial(estimate_with, self.base_learner, alpha=self.alpha, seed=self.seed)
        base = run_pc if self.base_learner == "pc" else other
        return pef(correlations, base, self.fusion_alpha, past, self.threads, rules)


def choose_learner(
    method: str,
    alpha: float | None,
    fusion_alpha: float | None,
    base_learner: str | None,
    max_tests: float | None,
    seed: int,
) -> Learner:
    check_choice("method", method, METHODS)
    check_count("seed", seed, least=0)
    if method != "pef":
        check_unused(option("method", method), base_learner=base_learner)
    elif base_learner not in (None, "pc"):
        check_choice("base_learner", base_learner, PACKAGES)
        level = None if base_learner == "causal-learn-pc" else alpha
        check_unused(option("base_learner", base_learner), alpha=level, max_tests=max_tests)
        check_installed(str(base_learner))
    if method == "search":
        check_unused(
            option("method", method), alpha=alpha, fusion_alpha=fusion_alpha, max_tests=max_tests
        )
        return Learner(method, seed=seed)
    if method == "pc":
        check_unused(option("method", method), fusion_alpha=fusion_alpha)
    if isinstance(max_tests, float) and max_tests.is_integer():
        max_tests = int(max_tests)  # as in 1e9
    learner = Learner(
        method,
        DEFAULT_ALPHA[method] if alpha is None else alpha,
        DEFAULT_FUSION_ALPHA if fusion_alpha is None else fusion_alpha,
        DEFAULT_MAX_TESTS if max_tests is None else max_tests,
        seed,
        base_learner or "pc",
    )
    check_level("alpha", learner.alpha)
    check_level("fusion_alpha", learner.fusion_alpha)
    check_count("max_tests", learner.max_tests)
    return learner
