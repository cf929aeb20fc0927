"""From a model file to a checked model."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, partial
from graphlib import CycleError
from typing import Any

from twoslice.compute.memory import without_collection
from twoslice.errors import InputError, at, check_distinct, listing, nearest
from twoslice.files import PathName, reading
from twoslice.model.baseline import DATE_UNITS, Baseline, Wave
from twoslice.model.baseline_file import read_timeline
from twoslice.model.document import Document, Row, document_of, parse_document
from twoslice.model.model import (
    LAGGED,
    MOST_LAG,
    Categorical,
    Conditional,
    Gaussian,
    Model,
    Parent,
    Slice,
    combinations,
    is_reserved,
    parents_first,
)

SUM_TOLERANCE = 1e-6

ParentReader = Callable[[str], Parent]


def load_model(path: PathName | Mapping[str, Any]) -> Model:
    """Read a model file. A fault in it raises `InputError`, with the place and the cause.

    Args:
        path: A YAML file, as docs/model.md describes, or a dict in the same layout.

    Returns:
        The model.

    Example:
        >>> import twoslice
        >>> twoslice.load_model("examples/season.yaml")
        <Model: 2 discrete, 4 continuous, class 'season'>
    """
    if isinstance(path, Mapping):
        return _model(document_of(path))
    with reading(path) as file:
        text = file.read_text(encoding="utf-8-sig")
    with at(path):
        return parse_model(text)


@without_collection()
def parse_model(text: str) -> Model:
    return _model(parse_document(text))


def _model(document: Document) -> Model:
    variables = [*document.discrete, *document.continuous]
    _check_declarations(document, variables)
    slices = []
    for key, most_lag in (("initial", 0), ("transition", MOST_LAG)):
        read_parent = cache(partial(_parent, dict.fromkeys(variables), most_lag))
        with at(key):
            slices.append(_slice(document, getattr(document, key), read_parent))
    with at("baseline"):
        baseline = _baseline(document)
    with at("step"):
        _check_known([document.step.unit] if document.step else [], DATE_UNITS, "unit of dates")
    return Model(
        document.class_variable,
        tuple(document.observed),
        {name: tuple(states) for name, states in document.discrete.items()},
        tuple(document.continuous),
        (slices[0], slices[1]),
        baseline,
        tuple(document.missing),
        (document.step.unit, document.step.length) if document.step else None,
    )


def _baseline(document: Document) -> Baseline | None:
    if (entry := document.baseline) is None:
        return None
    names = [*entry.trend, *(name for wave in entry.waves for name in wave.cosine | wave.sine)]
    _check_known(names, dict.fromkeys(document.continuous), "continuous variable")
    with at("timeline"):
        timeline = read_timeline(entry.timeline.unit, entry.timeline.origin, entry.timeline.step)
    waves = tuple(Wave(wave.period, wave.cosine, wave.sine) for wave in entry.waves)
    return Baseline(timeline, entry.trend, waves) or None


def _check_declarations(document: Document, variables: list[str]) -> None:
    if not variables:
        raise InputError("no variable is declared under discrete or continuous")
    check_distinct("discrete and continuous declare", variables)
    for name in variables:
        if is_reserved(name):
            raise InputError(f"a variable cannot be named {name!r}, which has another meaning")
    for name, states in document.discrete.items():
        check_distinct(f"discrete: {name} has the state", states)
    check_distinct("observed lists", document.observed)
    with at("observed"):
        _check_known(document.observed, dict.fromkeys(variables), "variable")
    if document.class_variable is not None:
        with at("class"):
            _check_known([document.class_variable], document.discrete, "discrete variable")


def _check_known(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{name!r} is not a {kind}; {nearest(name, known)}")


def _slice(document: Document, rows_of: dict[str, list[Row]], read_parent: ParentReader) -> Slice:
    variables = dict.fromkeys([*document.discrete, *document.continuous])
    _check_known(rows_of, variables, "variable")
    conditionals = {}
    for name in variables:
        with at(name):
            conditionals[name] = _conditional(document, name, rows_of.get(name, []), read_parent)
    try:
        parents_first(conditionals)
    except CycleError as error:
        raise InputError(f"the parents form a cycle: {' -> '.join(error.args[1])}") from error
    return conditionals


def _conditional(
    document: Document, name: str, rows: list[Row], read_parent: ParentReader
) -> Conditional:
    if not rows:
        raise InputError("has no rows")
    given = tuple(map(read_parent, dict.fromkeys(key for row in rows for key in row.given)))
    inputs = tuple(map(read_parent, dict.fromkeys(key for row in rows for key in row.weights)))
    if wrong := [parent for parent in given if parent.name not in document.discrete]:
        raise InputError(f"given takes only discrete parents, not {listing(wrong)}")
    if wrong := [parent for parent in inputs if parent.name in document.discrete]:
        raise InputError(f"weights takes only continuous parents, not {listing(wrong)}")

    by_states: dict[tuple[str, ...], Gaussian | Categorical] = {}
    for number, row in enumerate(rows, start=1):
        with at(f"row {number}"):
            states = _given_states(document, row, given)
            if states in by_states:
                raise InputError(f"repeats an earlier row's given, {row.given}")
            by_states[states] = (
                _categorical(row, document.discrete[name])
                if name in document.discrete
                else _gaussian(row, inputs)
            )
    ordered = []
    for combination in combinations(given, document.discrete):
        if (states := tuple(combination.values())) not in by_states:
            raise InputError(f"the row for {combination} is missing")
        ordered.append(by_states[states])
    return Conditional(given, inputs, tuple(ordered))


def _parent(variables: Collection[str], most_lag: int, key: str) -> Parent:
    match = None if key in variables else LAGGED.fullmatch(key)
    parent = Parent(match["name"], int(match["lag"])) if match else Parent(key, 0)
    if parent.name not in variables:
        suffix = key.removeprefix(parent.name)
        hint = nearest(key, [name + suffix for name in variables])
        raise InputError(f"{key!r} is not a variable; {hint}")
    if parent.lag <= most_lag:
        return parent
    if not most_lag:
        raise InputError(f"{key!r} cannot be a parent, as the first step has no previous one")
    raise InputError(f"{key!r} lies too far back; the limit of a lag is {MOST_LAG:,}")


def _given_states(document: Document, row: Row, given: tuple[Parent, ...]) -> tuple[str, ...]:
    for parent in given:
        if str(parent) not in row.given:
            raise InputError(f"given lacks {str(parent)!r}, which other rows have")
        states = document.discrete[parent.name]
        _check_known([row.given[str(parent)]], states, f"state of {parent.name}")
    return tuple(row.given[str(parent)] for parent in given)


def _categorical(row: Row, states: list[str]) -> Categorical:
    if row.weights:
        raise InputError("a discrete variable cannot have a continuous parent")
    if row.probabilities is None or (row.intercept, row.variance) != (None, None):
        raise InputError("a discrete variable takes probabilities, and no intercept or variance")
    if len(row.probabilities) != len(states):
        raise InputError(f"has {len(row.probabilities)} probabilities for {len(states)} states")
    if abs((total := math.fsum(row.probabilities)) - 1) > SUM_TOLERANCE:
        raise InputError(f"the probabilities sum to {total:.8g}, not 1")
    return Categorical(tuple(row.probabilities))


def _gaussian(row: Row, inputs: tuple[Parent, ...]) -> Gaussian:
    if row.intercept is None or row.variance is None or row.probabilities is not None:
        raise InputError("a continuous variable takes intercept and variance, and no probabilities")
    weights = tuple(row.weights.get(str(parent), 0.0) for parent in inputs)
    return Gaussian(row.intercept, weights, row.variance)
