"""`twoslice.learn`: from a table to two graphs, ranked candidates and a fitted model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from twoslice.compute import one_blas_thread, run_job, thread_count
from twoslice.data.layout import Codes, Names, make_layout
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, source_name
from twoslice.errors import at, listing, option, warn
from twoslice.files import PathName
from twoslice.learning.assembly import assemble
from twoslice.learning.auto import fit_best
from twoslice.learning.checks.calibration import warn_if_overconfident
from twoslice.learning.checks.cancelling import discount_cancelling, undone_shares
from twoslice.learning.checks.diagnosis import Diagnosis, diagnose
from twoslice.learning.checks.oddities import warn_of_oddities
from twoslice.learning.checks.regimes import warn_of_regimes
from twoslice.learning.checks.residuals import Residuals
from twoslice.learning.class_selection import choose_classifier
from twoslice.learning.design import Design, make_design
from twoslice.learning.drivers import with_drivers
from twoslice.learning.edges import (
    candidate_table,
    edge_table,
    factor_table,
    with_agreement,
    with_doubt,
)
from twoslice.learning.fitting import fit_choices
from twoslice.learning.graphs import initial_slice, learn_refined
from twoslice.learning.knowledge_table import read_knowledge
from twoslice.learning.learner import Learner, choose_learner
from twoslice.learning.levels import warn_of_short_sequences, warn_of_steady_labels
from twoslice.learning.limits import (
    check_categories,
    check_choices,
    check_class,
    check_lag_names,
    check_names,
    check_size,
    fit_request,
    is_possible,
    objections_to,
    possible_regimes,
    within_memory,
)
from twoslice.learning.mixed_class import choose_mixed_classifier
from twoslice.learning.ranking import discount_reversed, weigh_pairs
from twoslice.learning.refinement import refine_transition
from twoslice.learning.request import AUTO, Request, make_request, usual_resamples
from twoslice.learning.stability import weigh_by_stability
from twoslice.learning.statistics import FamilyStatistics, gather
from twoslice.model.baseline import DATE_UNITS
from twoslice.model.model import Model
from twoslice.report import notebook
from twoslice.report.category_summary import describe_assumed, describe_categories
from twoslice.report.class_summary import describe_class
from twoslice.report.regime_summary import MOST_CHOSEN, describe_regimes, with_hidden_class
from twoslice.report.summary import (
    describe_checks,
    describe_data,
    describe_graphs,
    describe_options,
)
from twoslice.structure.independence import critical_correlation, critical_z
from twoslice.structure.scores import MOST_MIXED_PARENTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRONG = 0.5  # a correlation that any useful amount of data should show


@dataclass(frozen=True, eq=False)
class Learned:
    """The result of `learn`.

    Attributes:
        edges: A row for each edge of the initial and of the transition graph.
        candidates: The kept and the rejected transition edges, best first.
        model: The fitted model, for `simulate` and `decode`. With a class, it may leave out edges
            to decode better, which the summary then says.
        transitions: How many rows were fitted: those with all their lags.
        accuracy: The share of held-out labels that were decoded rightly; None without a class, and
            with regimes.
        complete: False if `max_tests` cut a search short.
        summary: A few lines for people. Their wording may change.
        factors: Each hidden factor's weight in each reading's regression; empty without factors.
        options: `auto`, every choice, and any other keyword given. They repeat the run.
    """

    edges: pd.DataFrame
    candidates: pd.DataFrame
    model: Model
    transitions: int
    accuracy: float | None
    complete: bool
    summary: str
    factors: pd.DataFrame
    options: dict[str, Any]

    def plot(self, variables: Names = None) -> "Figure":
        """Draw the transition graph, with each link's sign, lag and strength.

        Args:
            variables: Up to 24, to draw with their neighbours. By default all are drawn, or of a
                large graph its strongest links.

        Returns:
            A matplotlib figure.

        Example:
            >>> import twoslice
            >>> learned = twoslice.learn("examples/macrodata.csv")
            >>> figure = learned.plot("unemployment")
        """
        from twoslice.report.graph import draw  # matplotlib is slow to load

        return draw(self.model, self.edges, self.factors, variables)

    def _repr_html_(self) -> str:
        return notebook.learned(self.edges, self.summary)


def learn(
    data: Data,
    *,
    method: str = "search",
    class_column: str | None = None,
    knowledge: pd.DataFrame | PathName | None = None,
    auto: bool = False,
    lags: int | Iterable[int] | str | None = None,
    factors: int | str | None = None,
    trend: bool | None = None,
    period: float | Iterable[float] | None = None,
    levels: bool | None = None,
    driver: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    min_strength: float = 0,
    regimes: int | str | None = None,
    stability: int | None = None,
    alpha: float | None = None,
    fusion_alpha: float | None = None,
    base_learner: str | None = None,
    max_tests: float | None = None,
    sequence: Names = None,
    time: Names = None,
    time_format: str | None = None,
    long: tuple[str, str] | None = None,
    missing: Codes = None,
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
        auto: Let the data choose whichever of the next five and `stability` are left out, and
            take directions from noise that is not Gaussian.
        lags: 3 is lags 1 to 3, and a list is just those; or "auto". By default, 1.
        factors: How many hidden common causes there are, or "auto". By default, none.
        trend: Whether each reading may have a linear trend in time.
        period: The length of a season in steps, or several lengths. 0 is none.
        levels: Whether each sequence has its own level for each reading.
        driver: A column that nothing else affects, or several.
        categorical: A column of numbers to read as labels, or several. Words are labels anyway.
        min_strength: No edge with a smaller partial correlation is kept, unless it is required.
        regimes: How many states a hidden class has, or "auto". With `class_column`, that column is
            the class, its labels are among the states, and rows without one count too.
        stability: How many resamples rank the candidates and test the directions.
        alpha: The level of PC-Stable's tests: by default 0.05 within "pef", and 0.0001 for "pc".
        fusion_alpha: The level of the tests in the fusion of "pef", by default 0.001.
        base_learner: What "pef" runs in each cluster: "pc" by default, "search", "causal-learn-pc",
            "causal-learn-ges" or "pgmpy-hill-climbing".
        max_tests: The budget of each run of PC-Stable, by default 2e10.
        sequence: The column that tells sequences apart, by default one named `sequence`.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model keeps them.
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
    given = {"lags": lags, "factors": factors, "trend": trend, "period": period, "levels": levels}
    request = make_request(
        method, auto, min_strength, driver, categorical, regimes, stability=stability, **given
    )
    learner = learner._replace(
        threads=thread_count(threads), auto=bool(auto), min_strength=float(min_strength)
    )
    class_column = None if class_column is None else str(class_column)
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    declared = [*request.categorical, *request.drivers, *filter(None, [class_column])]
    sequences = read_sequences(data, layout, declared=declared)
    columns = sequences.columns
    with at(source_name(data)):
        check_class(class_column, sequences)
        rows, variables = sequences.table.frame.shape
        variables -= class_column is not None
        check_size(method, variables, rows, request.choices, auto=bool(auto or request.free))
        design = make_design(
            sequences, class_column, regimes is not None, request.categorical, request.drivers
        )
        del sequences  # at 10,000 variables, each copy of the data counts
        check_categories(design, method, regimes)
        check_names(design, request.drivers)
        design = with_drivers(design, request.drivers)
        if request.regimes is not None:
            design, counts = with_hidden_class(design, request.regimes, columns)
            learner = learner._replace(regimes=counts)
    learner = learner._replace(knowledge=read_knowledge(knowledge, design, columns, layout))
    with at(source_name(data)):
        request = fit_request(request, design, learner.knowledge)
        learner = learner._replace(regimes=possible_regimes(design, request.choices, learner))
        check_choices(design, request.choices, learner, request.stability or 0)
    warn_of_oddities(design.only(design.is_numeric), learner.threads)
    # BLAS is limited here and in `_learn`: some limits hold for a thread, and some for a process.
    with at(source_name(data)), one_blas_thread():
        learned = run_job(lambda: _learn(design, request, learner, columns))
    others = {"driver": request.drivers, "min_strength": min_strength, "class_column": class_column}
    others |= {"categorical": request.categorical}
    others |= {"method": method != "search" and method, "alpha": alpha, "max_tests": max_tests}
    others |= {"fusion_alpha": fusion_alpha, "base_learner": base_learner, "sequence": sequence}
    others |= {
        "time": time if isinstance(time, str) else [*layout.time],
        "time_format": time_format,
    }
    others |= {"long": layout.long, "missing": [*layout.missing], "ignore": [*layout.ignore]}
    others |= {"even": even, "encoding": encoding, "seed": seed}
    options = learned.options | {keyword: value for keyword, value in others.items() if value}
    options |= {} if knowledge is None else {"knowledge": knowledge}
    were_chosen = bool(request.free) or request.regimes == AUTO
    summary = "\n".join([*describe_options(options, were_chosen), learned.summary])
    unit, _, step = design.timeline
    model = replace(
        learned.model, _missing=layout.missing, _step=(unit, step) if unit in DATE_UNITS else None
    )
    return replace(learned, model=model, options=options, summary=summary)


@one_blas_thread()
def _learn(raw: Design, request: Request, learner: Learner, taken: set[str]) -> Learned:
    if request.free:
        possible = partial(is_possible, raw, learner, request.stability or 0)
        fit, scorer = fit_best(raw, request.choices, request.free, learner, taken, possible)
        check_lag_names(raw, fit.choices)
    else:
        fit, scorer = fit_choices(raw, request.choices, learner, taken)
    later = fit.design.labelled()
    _warn_if_few(later, learner)
    graph, class_edges = refine_transition(later, scorer, fit.graph, learner)
    transition = gather(later, graph.dag, class_edges, learner.threads)

    regressions = transition.regressions
    strengths = regressions.strengths[~later.is_factor[regressions.sources]]
    pairs = weigh_pairs(later, learner, scorer, graph.dag, strengths)
    del scorer
    resamples = usual_resamples(later) if request.stability is None else request.stability
    if resamples:
        each = within_memory(learner, later)
        if learner.auto:
            each = each.drafting(fit.choices.lags, 2 + max(map(len, graph.dag.parents)))
        pairs = weigh_by_stability(pairs, later, each, resamples, learn_refined)
    else:
        pairs = discount_reversed(pairs, graph.pattern)
    undone = undone_shares(transition) if learner.auto else pd.Series()
    pairs = discount_cancelling(pairs, undone) if len(undone) else pairs

    changed = np.where(regressions.class_effects, class_edges, 0)
    first_graph, initial, shortage = initial_slice(fit.design, learner, changed)
    classifier = None
    if learner.regimes:
        most = MOST_CHOSEN if request.regimes == AUTO else learner.regimes[0]
        warn_of_regimes(fit, regressions, raw, learner.regimes, most)
    elif later.has_classes:
        classifier = choose_classifier(fit.design, graph.dag, transition, initial, learner)
    elif later.class_column in later.categories:
        classifier = choose_mixed_classifier(
            fit.design, graph.dag, transition, initial, first_graph.dag, learner
        )
    if classifier:
        warn_if_overconfident(classifier.held_out)
    modelled = (classifier.transition, classifier.initial) if classifier else (transition, initial)
    model, further = assemble(fit, raw, *modelled, learner, taken)
    complete = graph.complete and first_graph.complete
    _warn_of_result(modelled[0], learner, complete)
    if fit.choices.levels:
        warn_of_short_sequences(transition)
        warn_of_steady_labels(later)
    diagnosis = Diagnosis()
    if learner.method == "search":
        known = transition if graph is fit.graph else None
        diagnosis = diagnose(
            Residuals(fit, learner, thorough=False, statistics=known), objections_to(raw)
        )

    candidates = candidate_table(later, pairs, further)
    edges = edge_table((first_graph.pattern, initial), (graph.pattern, transition), further)
    edges = with_agreement(edges, later, pairs) if resamples else edges
    edges = with_doubt(edges, later, diagnosis.turned)
    set_aside, linked = compress(raw.names, ~fit.usable & raw.responds), {*edges.target.unique()}
    summary = [
        *describe_data(fit.whole, [name for name in set_aside if name not in linked]),
        *(describe_categories(raw) if learner.method == "search" else []),
        *(describe_class(fit, transition, classifier) if classifier else []),
        *(describe_regimes(fit, regressions, len(raw.states)) if learner.regimes else []),
        *describe_graphs(later, learner, edges, candidates, shortage, diagnosis),
        *describe_assumed(later, edges),
        *describe_checks(later, diagnosis, undone),
    ]
    return Learned(
        edges,
        candidates,
        model,
        len(later.rows),
        classifier.held_out.accuracy if classifier else None,
        complete,
        "\n".join(summary),
        factor_table(transition),
        {"auto": learner.auto, **fit.choices.keywords(), "stability": resamples}
        | ({"regimes": len(later.states)} if learner.regimes else {}),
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
    is_full = np.diff(transition.regressions.starts) >= MOST_MIXED_PARENTS
    if design.categories and is_full.any():
        warn(
            f"beside categorical columns, a variable gets at most {MOST_MIXED_PARENTS} parents, so "
            f"edges near {listing(compress(design.names, is_full))} may be missed or false"
        )
    stuck = transition.regressions.stuck_within_class(design)
    for label in np.flatnonzero(stuck.any(axis=1)):
        state, names = design.states[label], listing(compress(design.names, stuck[label]))
        warn(f"constant in the class {state!r}, and given a small variance there: {names}")
