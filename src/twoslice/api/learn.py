"""`twoslice.learn`: from a table to two graphs, ranked candidates and a fitted model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from twoslice.compute import thread_count
from twoslice.data.table import Codes, Data, Names, make_layout
from twoslice.errors import InputError
from twoslice.files import PathName
from twoslice.learning.bends import Bender
from twoslice.learning.families import SliceFit
from twoslice.learning.learner import choose_learner
from twoslice.learning.options import AUTO, given_options, make_request
from twoslice.learning.pipeline import learn_from
from twoslice.learning.scaling import scale_option
from twoslice.model.model import Model
from twoslice.report import notebook
from twoslice.report.summary import summarise

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        set_aside: The cells that were taken as empty, and why.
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
    set_aside: pd.DataFrame
    _fitted: tuple[SliceFit, Bender] | None = field(repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fitted": None}  # a pickle must not carry the training table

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

    def plot_link(self, source: str, target: str, lag: int | None = None) -> "Figure":
        """Draw one link's shape, over what the target's other parents leave unexplained.

        Args:
            source: A numeric parent, as in `edges`.
            target: Its child.
            lag: By default the strongest at which the link is no line, or else the strongest.

        Returns:
            A matplotlib figure.

        Example:
            >>> import numpy, twoslice
            >>> values = numpy.random.default_rng(0).normal(size=(500, 2))
            >>> values[1:, 1] += values[:-1, 0] ** 2
            >>> twoslice.learn(values).plot_link("x0", "x1").axes[0].get_title("left")
            'x0[t-1] → x1: a curve'
        """
        from twoslice.report.link import draw

        if self._fitted is None:
            raise InputError("a copied or pickled result lacks the rows to draw; learn it again")
        return draw(self.model, self.edges, *self._fitted, source, target, lag)

    def _repr_html_(self) -> str:
        return notebook.learned(self.edges, self.summary)


def learn(
    data: Data,
    *,
    method: str = "search",
    class_column: str | None = None,
    knowledge: pd.DataFrame | PathName | None = None,
    auto: bool | None = None,
    lags: int | Iterable[int] | str | None = None,
    factors: int | str | None = None,
    trend: bool | None = None,
    period: float | Iterable[float] | None = None,
    levels: bool | None = None,
    drift: bool | None = None,
    curves: bool | None = None,
    memory: bool | None = None,
    scale: Mapping[str, str] | Iterable[str] | None = None,
    keep_outliers: bool = False,
    driver: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    min_strength: float = 0,
    regimes: int | str | None = None,
    lasting: int | None = None,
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
        auto: On by default for "search": the data choose whichever of the next eight and
            `stability` are left out. False fits just what is given, by default the papers' model.
        lags: 3 is lags 1 to 3, a list is just those, and 0 is none; or "auto".
        factors: How many hidden common causes there are, or "auto".
        trend: Whether each reading may have a linear trend in time.
        period: The length of a season in steps, or several lengths. 0 is none.
        levels: Whether each sequence has its own level for each reading.
        drift: Whether each reading's level and season may wander or step.
        curves: Whether a number may act through a curve, or through a product with another.
        memory: Whether the model may have faint own lags up to 12; by default, if `lags` is free.
        scale: By column, with "*" for all: "linear", "log", "power:0.5", "share:0:100" or
            "angle:360". Numbers that are left out are estimated.
        keep_outliers: Set no cell aside.
        driver: A column that nothing else affects, or several.
        categorical: A column of numbers to read as labels, or several. Words are labels anyway.
        min_strength: No edge with a smaller partial correlation is kept, unless it is required.
        regimes: How many states a hidden class has, or "auto". With `class_column`, that column is
            the class, its labels are among the states, and rows without one count too.
        lasting: With `regimes`: look for those that last about so many rows or more, and not for
            phases within them. `decode` then keeps to that.
        stability: How many resamples rank the candidates and test the directions.
        alpha: The level of PC-Stable's tests: by default 0.05 within "pef", and 0.0001 for "pc".
        fusion_alpha: The level of the tests in the fusion of "pef", by default 0.001.
        base_learner: What "pef" runs in each cluster: "pc" by default, "search", "causal-learn-pc",
            "causal-learn-ges" or "pgmpy-hill-climbing".
        max_tests: The budget of each run of PC-Stable, by default 2e10. A run that spends it keeps
            its last finished level, with a warning.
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
    auto = method == "search" if auto is None else auto
    keywords = dict(locals())
    learner = choose_learner(method, alpha, fusion_alpha, base_learner, max_tests, seed)
    request = make_request(keywords)
    learner = learner._replace(
        threads=thread_count(threads), auto=bool(auto), min_strength=float(min_strength)
    )
    learner = learner._replace(lasting=int(lasting or 0))
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    outcome = learn_from(data, layout, request, learner)

    fitted, classifier = outcome.transition.design, outcome.classifier
    options = {
        "auto": learner.auto,
        **outcome.fit.choices.keywords(),
        "stability": outcome.resamples,
    }
    options |= {"regimes": len(fitted.class_states)} if regimes is not None else {}
    options |= {"memory": True} if outcome.has_memory else {}
    scale_given = scale_option(outcome.cleaned.scales, outcome.raw)
    if scale_given and (scale or {*scale_given.values()} != {"linear"}):
        options["scale"] = scale_given
    options |= given_options(keywords, request, layout)
    return Learned(
        outcome.edges,
        outcome.candidates,
        outcome.model.for_tables(layout.missing, fitted.timeline),
        len(fitted.rows),
        classifier.held_out.accuracy if classifier else None,
        outcome.complete,
        summarise(outcome, options, were_chosen=bool(request.free) or request.regimes == AUTO),
        outcome.factors,
        options,
        outcome.cleaned.set_aside,
        (outcome.transition, outcome.fit.bender),
    )
