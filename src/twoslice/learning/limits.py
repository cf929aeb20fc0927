"""What `learn` refuses before it starts."""

from collections.abc import Collection
from itertools import compress

import numpy as np
import pandas as pd

from twoslice.compute.memory import check_memory, free_memory, threads_within_memory
from twoslice.data.categories import FEW_ROWS
from twoslice.errors import InputError, listing, option
from twoslice.learning.design import FACTOR_REACH, MOST_IN_MATRIX, Design
from twoslice.learning.drift import LEAST_STEPS, may_drift
from twoslice.learning.drivers import rises
from twoslice.learning.knowledge import Knowledge
from twoslice.learning.learner import Learner
from twoslice.learning.options import MOST_LAGS, Choices, Request
from twoslice.learning.ranking import LEAST_RESAMPLED
from twoslice.learning.redundancy import SPARE_ROWS
from twoslice.learning.regimes.lasting import SHORTEST
from twoslice.model.model import LAGGED, MOST_LAG
from twoslice.structure.correlations import matrix_bytes

LEAST_ROWS = 5
MAX_VARIABLES = {"search": 120_000, "pef": 5_000, "pc": 5_000}
MAX_COLUMNS = 240_000  # variables × (lags + 1)
MATRICES = {"search": 1.25, "pef": 6, "pc": 3}  # the peak, in correlation matrices
MIXED_COPIES = 3  # of the design's cells, at the peak of a search with labels
CURVED_COPIES = 4  # and for the terms of curves
SEARCH_BYTES = 20_000  # for each variable of a wide table: its shortlist, caches and graphs


def memory_needed(
    method: str,
    variables: int,
    rows: int,
    choices: Choices,
    classes: int = 0,
    has_labels: bool = False,
) -> float:
    """In bytes: the matrices, and the data with its copies for each lag."""
    slices = len(choices.lags) + 1
    columns = slices * variables
    # Further copies of the values, as without their baseline, and for the judge.
    changed = 0 if choices == Choices() else 16 if choices.drift else 10
    if has_labels:  # their matrices take no more than those of one class
        classes = max(classes, 1)
    needs_matrix = method != "search" or classes or choices.factors or choices.curves
    if columns > MOST_IN_MATRIX and not needs_matrix:
        # Among the variables alone there may still be a matrix: for the initial slice, and to
        # find redundant columns.
        initial = MATRICES[method] * matrix_bytes(variables) if variables <= MOST_IN_MATRIX else 0
        redundant = 8 * variables * (rows + 3 * variables) if rows >= variables + SPARE_ROWS else 0
        data = rows * (4 * columns + 8 * (1 + changed) * variables)
        return SEARCH_BYTES * variables + data + max(initial, redundant)
    by_class = (classes + 3) * 8 * columns**2 if classes else 0
    matrices = MATRICES[method] + 2 * bool(choices.factors) + 2 * choices.curves
    band = 3 * choices.factors**2 * (min(max(choices.lags, default=1), FACTOR_REACH) + 1)
    copies = slices * (MIXED_COPIES if has_labels else 1) + 1 + changed
    copies += slices * (CURVED_COPIES * choices.curves + bool(choices.factors))
    return matrices * matrix_bytes(columns) + by_class + 8 * rows * (copies * variables + band)


def check_size(
    method: str,
    variables: int,
    rows: int,
    choices: Choices,
    classes: int = 0,
    has_labels: bool = False,
    categorical: Collection[str] = (),
) -> None:
    """As for `memory_needed`. `categorical` names the class and the labels."""
    size = f"{variables:,} variables and {rows:,} rows"
    if len(choices.lags) > 1:
        size += f" at {len(choices.lags)} lags"
    causes = {
        f"the labels of {listing(categorical)}": categorical,
        option("factors"): choices.factors,
        option("curves", True): choices.curves,
    }
    cause = next((f", with {name}," for name, is_used in causes.items() if is_used), "")
    needed = memory_needed(method, variables, rows, choices, classes, has_labels)
    check_memory(size + cause, needed)
    if variables > (most := min(MAX_VARIABLES[method], MAX_COLUMNS // (len(choices.lags) + 1))):
        raise InputError(f"there are {size}, and the limit of {method} is {most:,} variables")


def within_memory(learner: Learner, design: Design) -> Learner:
    """With no more threads than there is memory for a resample on each."""
    size = learner.method, len(design.names), len(design.rows), Choices(design.past_lags)
    each = memory_needed(*size, len(design.class_states), design.has_labels)
    return learner._replace(threads=threads_within_memory(learner.threads, each))


def check_labels(design: Design, method: str) -> None:
    if method != "search" and design.has_labels:
        raise InputError(
            f"{option('method', method)} takes only numbers, and "
            f"{listing(compress(design.names, design.is_label))} would be read as labels, as by "
            f"{option('categorical')}; {option('ignore')} leaves a column out"
        )


def fit_request(request: Request, design: Design, knowledge: Knowledge) -> Request:
    """With the lags that the knowledge requires, and no choice left open that makes no sense."""
    choices, objections = request.choices, objections_to(design)
    for keyword, objection in objections.items():
        if getattr(choices, keyword):
            raise InputError(objection)
    if absent := sorted({lag for *_, lag in knowledge.required if lag > 0} - {*choices.lags}):
        choices = choices._replace(lags=tuple(sorted([*choices.lags, *absent])))
        if absent[-1] > MOST_LAG or len(choices.lags) > MOST_LAGS:
            raise InputError(
                f"{option('knowledge')} passes the limits of {option('lags')}: "
                f"{MOST_LAGS} of them, and none over {MOST_LAG:,}"
            )
        if "lags" not in request.free:
            raise InputError(
                f"{option('knowledge')} requires an edge at lag {absent[0]}, which the model "
                f"lacks; use {option('lags', choices.keywords()['lags'])}"
            )
    barred = request.barred - ({"trend"} if design.timeline.unit != "rows" else set())
    return request._replace(choices=choices, free=request.free - objections.keys(), barred=barred)


def possible_regimes(design: Design, choices: Choices, learner: Learner) -> range:
    """Those of the learner's numbers for which there are rows and memory, and always the first."""
    rows, counts = len(design.at_lags(choices.lags).rows), learner.regimes
    size = learner.method, len(design.names), len(design.values), choices
    possible = sum(
        count * max(FEW_ROWS, SHORTEST * learner.lasting) <= rows
        and memory_needed(*size, count, has_labels=design.has_labels) <= free_memory()
        for count in counts
    )
    return counts[: max(possible, 1)]


def check_choices(design: Design, choices: Choices, learner: Learner, resamples: int) -> None:
    check_remedy(design, learner, resamples, choices)
    span = round(float(np.ptp(design.times[design.present]))) + 1
    if choices.period and choices.period[-1] > span:
        raise InputError(
            f"{option('period', choices.period[-1])} passes its limit, the {span:,} steps that "
            "the table spans; a period counts steps, whatever the unit of time"
        )


def _check_lag_names(design: Design, choices: Choices) -> None:
    """A model file could not tell a variable named `x[t-2]` from that lag of `x`."""
    names = set(design.names)
    for name in sorted(names):
        match = LAGGED.fullmatch(name)
        if match and match["name"] in names and int(match["lag"]) in choices.lags:
            raise InputError(
                f"the name {name!r} could also be a lag of {match['name']!r}; rename it"
            )


def check_remedy(design: Design, learner: Learner, resamples: int, choices: Choices) -> None:
    _check_lag_names(design, choices)
    regimes = max(learner.regimes, default=0)
    size = learner.method, int(np.sum(~design.is_class)), len(design.values), choices
    classes = regimes or len(design.class_states)
    check_size(*size, classes, design.has_labels, sorted(design.categories))
    design = design.at_lags(choices.lags)
    count = len((design if regimes else design.labelled()).rows)
    least, user = (LEAST_RESAMPLED, option("stability")) if resamples else (LEAST_ROWS, "it")
    each = max(FEW_ROWS, int(SHORTEST * learner.lasting))
    if (regimes > 1 or learner.lasting) and learner.regimes[0] * each > least:
        least, user = learner.regimes[0] * each, option("regimes", learner.regimes[0])
        user += f" with {option('lasting', learner.lasting)}" if learner.lasting else ""
    if count < least:
        rows, last = "pairs of consecutive steps", "second"
        if (longest := design.depth) > 1:
            rows, last = f"stretches of {longest + 1} steps for {option('lags')}", "last"
        labelled = f" with a label on the {last}" if design.class_column and not regimes else ""
        raise InputError(f"{user} takes {least} or more {rows}{labelled}, and there are {count}")


def objections_to(design: Design) -> dict[str, str]:
    """Why a choice would make no sense for this table."""
    levels, objections = option("levels", True), {}
    if counters := [name for name, rise in rises(design).items() if rise]:
        objections["trend"] = (
            f"{option('driver', counters[0])} counts the steps, so what it does cannot be told "
            f"from {option('trend', True)}; leave out one of the two"
        )
    if not design.is_numeric.any():
        reason = (
            f"is for numbers, and every column is read as labels, as by {option('categorical')}"
        )
        keywords = (key for key in Choices._fields if key != "lags")
        return objections | {key: f"{option(key)} {reason}" for key in keywords}
    if design.regimes is not None:
        objections["curves"] = (
            f"{option('regimes')} cannot be combined with {option('curves', True)}, and regimes "
            "may stand in for a curve; leave out one of the two"
        )
    if not may_drift(design):
        objections["drift"] = (
            f"{option('drift', True)} takes {LEAST_STEPS} or more steps in an average sequence; "
            f"for shorter ones, use {levels}"
        )
    labelled = design.without_past().labelled().rows
    if not design.sequences.any():
        objections["levels"] = (
            f"{levels} takes two or more sequences; name the column that tells them apart "
            f"with {option('sequence')}"
        )
    elif len(design.class_states) > 1:
        classes = pd.Series(design.classes[labelled]).groupby(design.sequences[labelled])
        if classes.nunique().max() == 1:
            objections["levels"] = (
                f"{option('class_column', design.class_column)} never changes within a sequence, "
                f"so what it does cannot be told from {levels}; leave out one of the two"
            )
    return objections
