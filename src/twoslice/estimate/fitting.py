"""From a table's design and the choices to the transition graph."""

from dataclasses import dataclass, replace

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.data.design import Design
from twoslice.errors import InputError, option
from twoslice.estimate.baseline import remove_baseline, remove_levels
from twoslice.estimate.choices import Choices, most_factors
from twoslice.estimate.class_selection import Classifier, choose_classifier
from twoslice.estimate.drivers import constant_drivers
from twoslice.estimate.factor_sample import FactorSample
from twoslice.estimate.factors import fit_factors, score_without_factors
from twoslice.estimate.graphs import learn_graph
from twoslice.estimate.imputation import redraw
from twoslice.estimate.preparation import prepare
from twoslice.estimate.screening import usable_variables
from twoslice.graph.pdag import Pdag
from twoslice.model.baseline import Baseline
from twoslice.model.names import unused_names
from twoslice.stats.correlation import Correlations
from twoslice.structure.methods import Learner
from twoslice.structure.rules import Graph


@dataclass(frozen=True, eq=False)
class Fit:
    choices: Choices
    whole: Design  # of all the table's variables, less baseline and levels, with every cell filled
    usable: Bools  # which of those may have edges
    design: Design  # of those, and the factors
    baseline: Baseline | None
    levels: Floats | None  # (sequences, all the table's variables)
    graph: Graph  # before `refine`
    classifier: Classifier | None
    factor_score: float  # as from `fit_factors`, if there are factors

    @property
    def fullest_dag(self) -> Pdag:
        """With every edge that the data show, even where a class decodes better with fewer."""
        return self.classifier.fullest_dag if self.classifier else self.graph.dag


def fit_choices(
    raw: Design, choices: Choices, learner: Learner, taken: set[str]
) -> tuple[Fit, Correlations]:
    """Also returns the graph's correlations. No factor gets a name that is `taken`."""
    whole, baseline = remove_baseline(raw.at_lags(*choices.lags, 0), choices)
    levels, between = None, constant_drivers(raw) & choices.levels
    if choices.levels:
        whole, levels = remove_levels(whole, between)
    # Until the factors are known, the graph is dense and a whole search slow.
    whole, correlations = prepare(
        whole, learner.drafting(choices.lags) if choices.factors else learner
    )
    usable = usable_variables(whole, correlations, baseline is not None) & ~between
    if not (usable & whole.responds).any():
        raise InputError("no column varies from step to step, so there is nothing to learn")
    design, classifier, score = whole.only(usable), None, float("nan")
    if design is whole and not choices.factors and design.class_column is None:
        graph = learner.learn(correlations, design.past, learner.knowledge.rules(design))
    else:
        del correlations  # others take their place, and each may fill much of the memory
        if choices.factors:
            design, score = _with_factors(design, learner, choices.factors, taken)
        if design.class_column is None:
            correlations, graph = learn_graph(design, learner, None)
        else:
            correlations, classifier = choose_classifier(design, learner)
            graph = classifier.graph
    fit = Fit(choices, whole, usable, design, baseline, levels, graph, classifier, score)
    return fit, correlations


def factor_sample(design: Design, threads: int) -> FactorSample:
    """Of the design's readings alone."""
    readings = design.only(~design.is_factor[design.past :]).labelled()
    return FactorSample(readings, readings.block(threads=threads))


def factor_score(fit: Fit, learner: Learner) -> float:
    """Also without factors. Lower is better, among fits that differ in nothing else."""
    if fit.choices.factors:
        return fit.factor_score
    return score_without_factors(factor_sample(fit.design, learner.threads), fit.fullest_dag)


def _with_factors(
    design: Design, learner: Learner, count: int, taken: set[str]
) -> tuple[Design, float]:
    if count > most_factors(readings := int(design.responds.sum())):
        raise InputError(
            f"{option('factors', count)} takes {2 * count + 1} or more readings that vary and are "
            f"no drivers, and there are {readings}"
        )
    names = unused_names([f"factor_{number + 1}" for number in range(count)], taken)
    values, score = fit_factors(factor_sample(design, learner.threads), learner, count)
    if design.empty is not None:
        wider = design.with_factors(names, values)
        redraw(
            wider, learner.drafting(design.past_lags), np.pad(design.empty, [(0, 0), (0, count)])
        )
        design = replace(design, values=wider.values[:, : len(design.names)].copy())
        values, score = fit_factors(factor_sample(design, learner.threads), learner, count)
    return design.with_factors(names, values), score
