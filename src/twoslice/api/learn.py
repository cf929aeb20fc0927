"""`twoslice.learn`: from a table to two graphs, ranked candidates and a fitted model."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from twoslice.api.edges import candidate_table, edge_table
from twoslice.api.knowledge import read_knowledge
from twoslice.api.limits import check_design, check_size, within_memory
from twoslice.api.summary import describe_class, describe_data, describe_graphs
from twoslice.compute import one_blas_thread, run_job, thread_count
from twoslice.data.design import Design, make_design
from twoslice.data.oddities import warn_of_oddities
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, source_name
from twoslice.errors import InputError, at, check_count, listing, option, warn
from twoslice.estimate.class_selection import choose_classifier
from twoslice.estimate.graphs import learn_graph, too_few_first_rows
from twoslice.estimate.preparation import prepare
from twoslice.estimate.screening import usable_variables
from twoslice.estimate.statistics import FamilyStatistics, gather
from twoslice.files import PathName
from twoslice.graph.pdag import Pdag
from twoslice.model.model import Model
from twoslice.stats.independence import critical_correlation, critical_z
from twoslice.structure.methods import Learner, choose_learner
from twoslice.structure.ranking import discount_reversed, weigh_pairs
from twoslice.structure.rules import Graph
from twoslice.structure.stability import weigh_by_stability

STRONG = 0.5  # a correlation that any useful amount of data should show


@dataclass(frozen=True, eq=False)
class Learned:
    """The result of `learn`.

    Attributes:
        edges: A row for each edge of the initial and of the transition graph.
        candidates: The kept and the rejected transition edges, best first.
        model: The fitted model, for `simulate` and `decode`.
        transitions: How many pairs of consecutive steps were used.
        accuracy: The share of held-out labels that were decoded rightly; None without a class.
        complete: False if `max_tests` cut a search short.
        summary: A few lines for people. Their wording may change.
    """

    edges: pd.DataFrame
    candidates: pd.DataFrame
    model: Model
    transitions: int
    accuracy: float | None
    complete: bool
    summary: str


def learn(
    data: Data,
    *,
    method: str = "search",
    class_column: str | None = None,
    knowledge: pd.DataFrame | PathName | None = None,
    stability: int = 0,
    alpha: float | None = None,
    fusion_alpha: float | None = None,
    base_learner: str | None = None,
    max_tests: float | None = None,
    sequence: str | None = None,
    time: str | None = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Learned:
    """Learn the initial and the transition graph, rank the candidate edges, and fit a model.

    Args:
        data: A DataFrame, a file's path, an array of shape (steps, variables) or (sequences, steps,
            variables), or a list of these, which are then separate sequences.
        method: "search", the most accurate; "pef", the first paper's; or "pc", PC-Stable with time.
        class_column: A column of labels, for the model to decode.
        knowledge: A table of `rule` (forbid or require), `source`, `target` and `lag`.
        stability: How many resamples rank the candidates.
        alpha: The level of PC-Stable's tests: by default 0.05 within "pef", and 0.0001 for "pc".
        fusion_alpha: The level of the tests in the fusion of "pef", by default 0.001.
        base_learner: What "pef" runs in each cluster: "pc" by default, "search", "causal-learn-pc",
            "causal-learn-ges" or "pgmpy-hill-climbing".
        max_tests: The budget of each run of PC-Stable, by default 2e10.
        sequence: The column that tells sequences apart, by default one named `sequence`.
        time: The column of times, by default one named `time`, or a sole column of dates.
        ignore: Columns to leave out.
        even: Take the rows as equally spaced, whatever their times.
        encoding: That of text files, by default UTF-8.
        threads: By default, all cores. It changes the speed, and never the result.
        seed: That of any random draws.

    Returns:
        The edges, the candidates, the model and a summary.

    Example:
        >>> import numpy, twoslice
        >>> values = numpy.random.default_rng(0).normal(size=(500, 2))
        >>> values[1:, 1] += values[:-1, 0]
        >>> twoslice.learn(values).edges[["source", "target", "lag"]]
          source target  lag
        0     x0     x1    1
    """
    learner = choose_learner(method, alpha, fusion_alpha, base_learner, max_tests, seed)
    learner = learner._replace(threads=thread_count(threads))
    check_count("stability", stability, least=0)
    class_column = None if class_column is None else str(class_column)
    sequences = read_sequences(
        data, sequence, time, ignore, even, encoding, class_column=class_column
    )
    columns = sequences.columns
    with at(source_name(data)):
        rows, variables = sequences.table.frame.shape
        check_size(method, variables - (class_column is not None), rows)
        design = make_design(sequences, class_column)
        del sequences  # at 10,000 variables, each copy of the data counts
        if class_column is not None:
            check_size(method, len(design.names), rows, len(design.states))
        check_design(design, stability)
    learner = learner._replace(knowledge=read_knowledge(knowledge, design, columns, encoding))
    warn_of_oddities(design, learner.threads)
    # BLAS is limited here and in `_learn`: some limits hold for a thread, and some for a process.
    with at(source_name(data)), one_blas_thread():
        return run_job(lambda: _learn(design, learner, stability))


@one_blas_thread()
def _learn(whole: Design, learner: Learner, resamples: int) -> Learned:
    whole, correlations = prepare(whole, learner)
    usable = usable_variables(whole, correlations)
    if not usable.any():
        raise InputError("no column varies from step to step, so there is nothing to learn")
    design = whole.only(usable)
    later, first = design.labelled(), design.first_steps().labelled()
    _warn_if_few(later, learner)

    classifier = None
    if design.class_column is None and usable.all():
        graph = learner.learn(correlations, later.past, learner.knowledge.rules(later))
    else:
        del correlations  # others take their place, and each may fill much of the memory
        if design.class_column is None:
            correlations, graph = learn_graph(later, learner, None)
        else:
            correlations, classifier = choose_classifier(design, learner)
            graph = classifier.graph
    class_edges = classifier.class_edges if classifier else None
    transition = gather(later, graph.dag, class_edges, learner.threads)

    pairs = weigh_pairs(later, learner, correlations, graph.dag, transition.regressions.strengths)
    del correlations
    if resamples:
        relearn = partial(learn_graph, classifier=classifier)
        pairs = weigh_by_stability(pairs, later, within_memory(learner, later), resamples, relearn)
    else:
        pairs = discount_reversed(pairs, graph.pattern)

    if shortage := too_few_first_rows(first):
        first = design.at_lags(0).labelled()
        first_graph = Graph(Pdag(first.size, learner.knowledge.rules(first).required))
    else:
        _, first_graph = learn_graph(first, learner, classifier)
    initial = gather(first, first_graph.dag, class_edges, learner.threads)

    rest = whole.only(~usable).at_lags(0).labelled()
    model = transition.maximise(initial, gather(rest, Pdag(rest.size), np.zeros(rest.size)))
    complete = graph.complete and first_graph.complete
    _warn_of_result(transition, learner, complete)
    edges = edge_table(
        {"initial": (first_graph.pattern, initial), "transition": (graph.pattern, transition)}
    )
    candidates = candidate_table(later, pairs)
    summary = [
        *describe_data(whole, rest.names),
        *(describe_class(whole, edges, classifier) if classifier else []),
        *describe_graphs(later, learner, edges, candidates, shortage),
    ]
    accuracy = classifier.accuracy if classifier else None
    return Learned(
        edges, candidates, model, len(later.rows), accuracy, complete, "\n".join(summary)
    )


def _warn_if_few(design: Design, learner: Learner) -> None:
    rows = len(design.rows)
    weakest = critical_correlation(critical_z(learner.chance(design)), rows, 0)
    if weakest > STRONG:
        warn(f"{rows} transitions can show little: only correlations above {weakest:.2f} are found")


def _warn_of_result(transition: FamilyStatistics, learner: Learner, complete: bool) -> None:
    if not complete:
        warn(
            f"PC-Stable stopped before it would pass {learner.max_tests:,} tests, so some edges "
            f"may be indirect; raise {option('max_tests')} or lower {option('alpha')}"
        )
    design = transition.design
    stuck = transition.regressions.stuck_within_class(design)
    for label in np.flatnonzero(stuck.any(axis=1)):
        state, names = design.states[label], listing(compress(design.names, stuck[label]))
        warn(f"constant in the class {state!r}, and given a small variance there: {names}")
