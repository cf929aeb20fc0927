"""From a table's design and the choices to the transition graph."""

from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.cells import unused_names
from twoslice.errors import InputError, held_warnings, listing, option, warn
from twoslice.learning.baseline import remove_baseline
from twoslice.learning.bends import Bender
from twoslice.learning.curves import with_curves
from twoslice.learning.design import Design
from twoslice.learning.drift import remove_drift
from twoslice.learning.drivers import constant_drivers, with_counters
from twoslice.learning.factors import FactorSample, fit_factors, most_factors, score_without_factors
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.graphs import learn_graph, with_class_edges
from twoslice.learning.identities import find_identities
from twoslice.learning.imputation import redraw
from twoslice.learning.learner import Learner
from twoslice.learning.levels import level_redraws, redraw_levels, remove_levels
from twoslice.learning.options import Choices
from twoslice.learning.preparation import prepare, usable_variables
from twoslice.learning.redundancy import find_redundant
from twoslice.learning.refinement import with_changes
from twoslice.learning.regimes import find_regimes, refit
from twoslice.learning.regimes.switching import label_agreement, with_regimes
from twoslice.model.baseline import Baseline
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer

REDRAWS = 3  # of empty cells, as the first regimes rest on cells that were drawn without any
CERTAIN = 1e280  # a count beside which no prior shows, even in the least probability


class RegimeSearch(NamedTuple):
    scores: Mapping[int, float]  # as from `find_regimes`
    agreement: float  # as from `label_agreement`


@dataclass(frozen=True, eq=False)
class Fit:
    choices: Choices
    whole: Design  # of all the table's variables, less baseline and levels, with every cell filled
    usable: Bools  # which of those the search sees
    redundant: dict[int, Ints]  # those that are linear functions of others, and their sources
    design: Design  # of the usable variables, less any drift, and the factors
    baseline: Baseline | None
    levels: Floats | None  # (sequences, all the table's variables)
    graph: Graph  # before `refine`
    factor_score: float  # as from `fit_factors`, if there are factors
    bender: Bender
    regimes: RegimeSearch | None = None

    @cached_property
    def judged(self) -> dict[Hashable, tuple[SliceFit, Floats, Floats]]:
        """What the judge last found, by the rows held out. The best fit meets many rivals."""
        return {}

    def refit(self, design: Design, dag: Pdag) -> SliceFit:
        """To some of its design's rows, curves and all."""
        return fit_dag(self.bender.refitted(design, dag), dag)


def fit_choices(
    raw: Design, choices: Choices, learner: Learner, taken: set[str], hasty: int = 0
) -> tuple[Fit, Scorer]:
    """Also returns the graph's scorer. No factor gets a name that is `taken`.

    A `hasty` search gives up on a crowded graph, which is then not `complete`.
    """
    if not learner.regimes:
        return _fit_given_labels(raw, choices, learner, taken, hasty)
    with held_warnings():  # the second fit repeats those that still hold
        plain = _fit_given_labels(raw.only(~raw.is_class), choices, learner, taken)[0]
    found = find_regimes(raw, plain.design, plain.graph.dag, choices, learner)
    del plain
    seen = found.problem.labels
    if lost := listing(state for label, state in enumerate(raw.class_states) if label not in seen):
        warn(f"no row with all its lags has these labels, so they name regimes at random: {lost}")
    # The baseline, the empty cells and the factors are all estimated better given the regimes.
    for rounds_left in reversed(range(REDRAWS if raw.empty_share else 1)):
        with held_warnings() if rounds_left else nullcontext():
            drawn = with_regimes(raw, found, learner.seed)
            fit, scorer = _fit_given_labels(drawn, choices, learner, taken)
        found = refit(found, fit.design, fit.graph.dag, learner)
    whole, design = (with_regimes(each, found, learner.seed) for each in (fit.whole, fit.design))
    if learner.lasting and whole.regimes:  # the model's chain is counted from these changes
        changes = CERTAIN * found.solution.result.chain[:-1]
        whole = replace(whole, regimes=whole.regimes._replace(changes=changes))
    graph = with_class_edges(design, learner, fit.graph)
    regimes = RegimeSearch(found.scores, label_agreement(found))
    return replace(fit, whole=whole, design=design, graph=graph, regimes=regimes), scorer


def _fit_given_labels(
    raw: Design, choices: Choices, learner: Learner, taken: set[str], hasty: int = 0
) -> tuple[Fit, Scorer]:
    whole = with_counters(raw.at_lags(choices.lags), choices)
    whole, baseline = remove_baseline(whole, choices)
    levels, between = None, constant_drivers(raw) & choices.levels
    if choices.levels:
        whole, levels = remove_levels(whole, between | ~whole.is_numeric | whole.is_counter)
    # Until the drift and the factors are known, the graph is dense and a whole search slow.
    is_staged = choices.factors or choices.drift
    last = learner._replace(hasty=0 if raw.has_labels else hasty)
    drafting = learner._replace(method="search").drafting(choices.lags)
    first = drafting if is_staged else last
    whole, correlations = prepare(whole, drafting if is_staged or learner.auto else learner)
    usable = usable_variables(whole, correlations, baseline is not None) & ~between
    ends = {end for edge in learner.knowledge.required for end in edge[:2]}
    redundant = find_redundant(whole, correlations, usable, ends, learner.threads)
    usable[list(redundant)] = False
    if lost := listing(sorted(ends - {*compress(whole.names, usable | between)})):
        warn(f"the required edges at {lost} are left out, as those columns can have none")
    if not (usable & whole.responds & ~whole.is_class).any():
        raise InputError("no column varies from step to step, so there is nothing to learn")
    design = whole.only(usable)
    if design is whole and not design.categories:
        scorer = numeric_scorer(correlations)
        graph = first.learn(scorer, design.past, learner.knowledge.rules(design))
    del correlations  # others take their place, and each may fill much of the memory
    if design is not whole or design.categories:
        scorer, graph = learn_graph(design.labelled(), first)
    unfilled = raw.at_lags(choices.lags).only(usable)
    while found := find_identities(unfilled, graph.dag, learner.knowledge):
        del scorer
        identities = {**design.identities, **found}
        design, unfilled = (replace(each, identities=identities) for each in (design, unfilled))
        scorer, graph = learn_graph(design.labelled(), first)
    score = float("nan")
    if is_staged:
        del scorer
        if choices.drift:
            design = remove_drift(design, choices, learner)
        if choices.factors:
            design, score = _with_factors(design, learner, choices.factors, taken)
        scorer, graph = learn_graph(design.labelled(), last)
    for _ in range(level_redraws(design) if choices.levels and not choices.drift else 0):
        del scorer
        design = redraw_levels(design, graph.dag, learner.seed)
        was_complete, (scorer, graph) = graph.complete, learn_graph(design.labelled(), last)
        graph = replace(graph, complete=graph.complete and was_complete)
    if graph.complete:
        graph = with_changes(design.labelled(), scorer, graph, learner)
    readings = _readings(raw, whole, baseline, levels)
    bender = Bender(design.labelled(), readings, baseline, choices.levels, graph.dag)
    if choices.curves:
        bent, scorer, graph = with_curves(bender, scorer, graph, learner)
        design = replace(design, bends=bent.bends)
    fit = Fit(choices, whole, usable, redundant, design, baseline, levels, graph, score, bender)
    return fit, scorer


def _readings(
    raw: Design, whole: Design, baseline: Baseline | None, levels: Floats | None
) -> dict[str, Floats]:
    """On their scales, with every cell filled."""
    values = raw.values
    if raw.empty is not None:
        steps, values = np.flatnonzero(raw.empty.any(axis=1)), values.copy()
        filled = whole.values[steps] + (baseline.at(raw.times[steps], raw.names) if baseline else 0)
        filled += 0 if levels is None else levels[raw.sequences[steps]]
        values[raw.empty] = filled[raw.empty[steps]]
    return dict(zip(raw.names, values.T, strict=True))


def factor_score(fit: Fit, sample: FactorSample) -> float:
    """Also without factors. Lower is better, among fits that differ in nothing else."""
    if fit.choices.factors:
        return fit.factor_score
    return score_without_factors(sample, fit.graph.dag.among(sample.columns))


def _with_factors(
    design: Design, learner: Learner, count: int, taken: set[str]
) -> tuple[Design, float]:
    if count > most_factors(readings := int(np.sum(design.responds & design.is_numeric))):
        raise InputError(
            f"{option('factors', count)} takes {2 * count + 1} or more readings that vary and are "
            f"numbers and no drivers, and there are {readings}"
        )
    draft = Pdag(design.size)
    if design.has_labels:  # a factor must not stand in for those that move numbers
        draft = learn_graph(design.labelled(), learner.drafting(design.past_lags))[1].dag
    names = unused_names([f"factor_{number + 1}" for number in range(count)], taken)
    values, score = fit_factors(FactorSample(design, draft, learner.threads), learner, count)
    if design.empty is not None and design.empty_share:
        wider = design.with_factors(names, values)
        redraw(
            wider, learner.drafting(design.past_lags), np.pad(design.empty, [(0, 0), (0, count)])
        )
        design = replace(design, values=wider.values[:, : len(design.names)].copy())
        values, score = fit_factors(FactorSample(design, draft, learner.threads), learner, count)
    return design.with_factors(names, values), score
