"""The route of `learn`: from a table to two graphs, ranked candidates and a model."""

from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import one_blas_thread, run_job
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, Layout, source_name
from twoslice.errors import at, listing, option, warn
from twoslice.learning import limits, ranking
from twoslice.learning.auto import fit_best
from twoslice.learning.baseline import warn_of_clock_change
from twoslice.learning.checks import Diagnosis, diagnose
from twoslice.learning.checks.regimes import warn_of_regimes
from twoslice.learning.classifier import Classifier, choose_classifier
from twoslice.learning.cleaning import Cleaned, clean
from twoslice.learning.design import CLASS, Design
from twoslice.learning.drivers import constant_labels, with_drivers
from twoslice.learning.edges import (
    candidate_table,
    edge_table,
    factor_table,
    only_causes,
    with_agreement,
    with_doubt,
)
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.fitting import Fit
from twoslice.learning.graphs import learn_graph, with_class_edges
from twoslice.learning.knowledge_table import read_knowledge
from twoslice.learning.label_graph import moved_by_labels
from twoslice.learning.learner import Learner
from twoslice.learning.modelling import Modeller
from twoslice.learning.options import AUTO, Choices, Request
from twoslice.learning.posterior import add_near_misses, posterior
from twoslice.learning.reading import make_design
from twoslice.learning.refinement import refine, without_faint_directions
from twoslice.learning.regimes import MOST_CHOSEN, with_hidden_class
from twoslice.model.doubt import Doubt
from twoslice.model.model import Model
from twoslice.structure.independence import critical_correlation, critical_z
from twoslice.structure.pdag import Pdag, edges_among
from twoslice.structure.rules import Graph
from twoslice.structure.scores import MOST_MIXED_PARENTS

LEAST_FIRST_ROWS_PER_CLASS = 20
FEW_CELLS = 20_000  # in so few, faint lags can escape their check
INTERPRETED_CELLS = 20_000  # with more, plain Python would seldom finish before the compiler
STRONG = 0.5  # a correlation that any useful amount of data should show


class Outcome(NamedTuple):
    """The results, and then what the summary says of the way to them."""

    model: Model
    edges: pd.DataFrame
    candidates: pd.DataFrame
    factors: pd.DataFrame
    complete: bool
    cleaned: Cleaned
    extent: tuple[int, int]  # the table's rows and gaps, before any cell was set aside
    raw: Design
    learner: Learner
    fit: Fit
    transition: SliceFit  # of the data's graph
    classifier: Classifier | None
    resamples: int
    why_no_initial: str  # empty if an initial graph was learned
    diagnosis: Diagnosis
    declined: list[str]  # as from `fit_best`
    has_memory: bool


def learn_from(data: Data, layout: Layout, request: Request, learner: Learner) -> Outcome:
    """Read the table, refuse what cannot be done, and run `learn_network` as a job."""
    class_column, has_regimes = request.class_column, request.regimes is not None
    declared = [*request.categorical, *request.drivers, *filter(None, [class_column])]
    sequences = read_sequences(data, layout, declared=declared)
    taken, read = sequences.columns, {*sequences.table.frame}
    with at(source_name(data)):
        rows, variables = sequences.table.frame.shape
        variables -= class_column is not None
        limits.check_size(learner.method, variables, rows, request.choices)
        raw = make_design(
            sequences,
            class_column,
            has_regimes,
            request.categorical,
            request.drivers,
            learner.threads,
        )
        until = float(sequences.positions.max())
        del sequences  # at 10,000 variables, each copy of the data counts
        limits.check_labels(raw, learner.method)
        raw = with_drivers(raw, request.drivers)
        if request.regimes is not None:
            raw, counts = with_hidden_class(raw, request.regimes, taken)
            learner = learner._replace(regimes=counts)
    knowledge = read_knowledge(request.knowledge, raw, read, taken, layout)
    learner = learner._replace(knowledge=knowledge)
    with at(source_name(data)):
        request = limits.fit_request(request, raw, learner.knowledge)
        learner = learner._replace(regimes=limits.possible_regimes(raw, request.choices, learner))
        limits.check_choices(raw, request.choices, learner, request.stability or 0)
        work = partial(learn_network, raw, request, learner, taken, until)
        # BLAS is limited here and in the job: some limits hold for a thread, some for a process.
        with one_blas_thread():
            return run_job(work, is_small=raw.values.size <= INTERPRETED_CELLS)


@one_blas_thread()
def learn_network(
    raw: Design, request: Request, learner: Learner, taken: set[str], until: float
) -> Outcome:
    """Learn both slices, rank the edges, build the model and check it.

    `taken` holds the table's column names, which no hidden variable may get. `until` is its last
    time.
    """
    cleaned, extent = clean(raw, request, learner), (len(raw.present), raw.gaps)
    readings, raw = raw.values, cleaned.design

    # The transition graph, under the choices that are given or that fit best.
    check = partial(limits.check_remedy, raw, learner, request.stability or 0)
    residuals, scorer, settled, declined, untried, was_sound = fit_best(
        raw, request, learner, taken, check
    )
    fit = residuals.fit
    design = fit.design.labelled()
    _warn_if_few(design, learner)
    graph = refine(design, fit.graph, learner)
    is_same = graph.dag == fit.graph.dag
    transition = residuals.conditionals if is_same else fit_dag(design, graph.dag, learner.threads)

    # The ranking of kept and rejected edges.
    pairs = ranking.weigh_pairs(transition, learner, scorer)
    del scorer  # it may fill much of the memory
    weighed, resamples = pairs, request.stability
    if resamples is None:
        resamples = ranking.usual_resamples(design, was_sound)
    pairs = ranking.rank(
        pairs, transition, graph, fit.bender, limits.within_memory(learner, design), resamples
    )

    corrected, doubts = posterior(transition, fit.choices, learner.auto)
    if learner.auto:
        pairs = ranking.with_reasons(pairs, transition, corrected, learner)
    transition = corrected

    # The initial graph. With a class, the model keeps the edges that decode best.
    first_learner = learner.with_class_children(design, transition.class_children)
    first_graph, initial, why_no_initial = _learn_initial(fit.design, graph, first_learner)
    classifier = None
    if request.class_column is not None and not learner.regimes:
        classifier = choose_classifier(fit, raw, initial, transition, learner, taken)
    modelled = (classifier.initial, classifier.transition) if classifier else (initial, transition)

    # The checks.
    complete = graph.complete and first_graph.complete
    if learner.regimes:
        most = MOST_CHOSEN if request.regimes == AUTO else learner.regimes[0]
        warn_of_regimes(fit, transition, raw, learner.regimes, most)
    if classifier:
        classifier.held_out.warn_if_overconfident()
    _warn_of_limits(modelled[1], learner, complete)
    if fit.choices.period:
        warn_of_clock_change(raw)
    if fit.choices.levels:
        _warn_of_levels(design)
    diagnosis = Diagnosis()
    if learner.method == "search":
        diagnosis = diagnose(residuals, limits.objections_to(raw) | untried, settled)

    # The model, with what it knows of its own errors.
    add_near_misses(doubts, transition, weighed)
    doubt = Doubt(until, doubts, triggers={**diagnosis.turned}, unsettled=design.unsettled)
    is_plain = fit.choices == Choices() and not (resamples or declined or diagnosis.faults)
    may_hide_lags = not was_sound or design.values.size <= FEW_CELLS
    if (remembers := request.memory) is None:
        remembers = learner.auto and "lags" in request.free - request.barred and may_hide_lags
    modeller = Modeller(fit, cleaned, readings, learner, taken)
    model, unsearched, has_memory = modeller.build(
        (initial, transition), modelled, doubt, is_plain, remembers
    )

    pattern = graph.pattern
    if learner.auto and diagnosis.faults:
        pattern = without_faint_directions(pattern, transition, learner)
    edges = edge_table((first_graph.pattern, initial), (pattern, transition), unsearched)
    edges = with_agreement(edges, design, pairs) if resamples else edges
    candidates = candidate_table(transition, pairs, unsearched)
    return Outcome(
        model,
        only_causes(with_doubt(edges, design, (*diagnosis.turned,)), candidates),
        candidates,
        factor_table(transition),
        complete,
        cleaned,
        extent,
        raw,
        learner,
        fit,
        transition,
        classifier,
        resamples,
        why_no_initial,
        diagnosis,
        declined,
        has_memory,
    )


def _learn_initial(design: Design, later: Graph, learner: Learner) -> tuple[Graph, SliceFit, str]:
    """Also says why its graph is not learned, if so. All rows then stand in for the first."""
    if not design.past_lags:  # a first step is then like any other
        first, step = design.without_past().labelled(), np.arange(design.past, design.size)
        arcs, links = later.pattern.arcs(), later.pattern.links()
        pattern = Pdag(first.size, edges_among(arcs, step), edges_among(links, step))
        graph = Graph(pattern, chosen_dag=later.dag.among(step))
        return graph, fit_dag(first, graph.dag, learner.threads), ""
    first = design.first_steps().labelled()
    if why_no_initial := _too_few(first):
        first, learner = design.without_past().labelled(), learner._replace(auto=False)
        graph = Graph(Pdag(first.size, learner.knowledge.rules(first).required))
        graph = with_class_edges(first, learner, graph)
    else:
        _, graph = learn_graph(first, learner)
    graph = refine(first, graph, learner)
    return graph, fit_dag(first, graph.dag, learner.threads), why_no_initial


def _too_few(first: Design) -> str:
    """Why no initial graph can be learned from these, or nothing."""
    least = limits.LEAST_ROWS * (1 + len(first.factors))  # each factor is in every regression
    if (count := len(first.rows)) < least:
        labelled = "labelled " if first.class_column and not first.regimes else ""
        return f"it takes the {labelled}first rows of {least} or more sequences, not {count}"
    # A class that starts no sequence needs no first rows.
    commonest, classes = np.bincount(first.classes[first.rows]).max(), len(first.class_states)
    if classes > 1 and commonest < LEAST_FIRST_ROWS_PER_CLASS * classes:
        return f"{count} first rows are too few for {classes} classes"
    return ""


def _warn_if_few(design: Design, learner: Learner) -> None:
    rows = len(design.rows)
    weakest = critical_correlation(critical_z(learner.chance(design)), rows, 0)
    if weakest > STRONG:
        warn(f"{rows} transitions can show little: only correlations above {weakest:.2f} are found")


def _warn_of_limits(transition: SliceFit, learner: Learner, complete: bool) -> None:
    if not complete:
        warn(
            f"PC-Stable stopped before it would pass {learner.max_tests:,} tests, so some edges "
            f"may be indirect; raise {option('max_tests')} or lower {option('alpha')}"
        )
    design, dag = transition.design, transition.dag
    is_full = [len(parents) >= MOST_MIXED_PARENTS for parents in dag.parents[design.past :]]
    if any(is_full) and moved_by_labels(design, dag):
        warn(
            f"beside categorical columns, a variable gets at most {MOST_MIXED_PARENTS} parents, so "
            f"edges near {listing(compress(design.names, is_full))} may be missed or false"
        )
    stuck = np.zeros((len(design.class_states), len(design.names)), bool)
    for (nodes, discrete_parents, *_), _, solution in transition.batches:
        if design.class_column and discrete_parents.tolist() == [design.past + CLASS]:
            stuck[:, nodes - design.past] = solution.is_stuck.T
    for state, is_stuck in zip(design.class_states, stuck, strict=True):
        if names := listing(compress(design.names, is_stuck)):
            warn(f"constant in the class {state!r}, and given a small variance there: {names}")


def _warn_of_levels(design: Design) -> None:
    if names := constant_labels(design):
        warn(
            f"{option('levels', True)} takes up what a label that never changes does to the level "
            f"of a number, so such edges from {listing(names)} are missed"
        )
