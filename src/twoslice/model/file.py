"""From a model file to a checked model."""

import math
from collections.abc import Collection, Iterable
from graphlib import CycleError

from twoslice.errors import InputError, at, check_distinct, listing, nearest
from twoslice.files import PathName, reading
from twoslice.model.document import Document, Row, parse_document
from twoslice.model.model import (
    PREVIOUS,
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


def load_model(path: PathName) -> Model:
    """Read a model file. A fault in it raises `InputError`, with the place and the cause.

    Args:
        path: A YAML file, as docs/model.md describes.

    Returns:
        The model.

    Example:
        >>> import twoslice
        >>> twoslice.load_model("examples/season.yaml")
        <Model: 2 discrete, 4 continuous, class 'season'>
    """
    with reading(path) as file:
        text = file.read_text(encoding="utf-8-sig")
    with at(path):
        return parse_model(text)


def parse_model(text: str) -> Model:
    document = parse_document(text)
    variables = [*document.discrete, *document.continuous]
    _check_declarations(document, variables)
    slices = []
    for lags, key in enumerate(("initial", "transition"), start=1):
        parents = (Parent(name, lag) for name in variables for lag in range(lags))
        with at(key):
            slices.append(_slice(document, getattr(document, key), {str(p): p for p in parents}))
    return Model(
        document.class_variable,
        tuple(document.observed),
        {name: tuple(states) for name, states in document.discrete.items()},
        tuple(document.continuous),
        (slices[0], slices[1]),
    )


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
        _check_known(document.observed, variables, "variable")
    if document.class_variable is not None:
        with at("class"):
            _check_known([document.class_variable], document.discrete, "discrete variable")


def _check_known(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{name!r} is not a {kind}; {nearest(name, known)}")


def _slice(document: Document, rows_of: dict[str, list[Row]], parents: dict[str, Parent]) -> Slice:
    variables = dict.fromkeys([*document.discrete, *document.continuous])
    _check_known(rows_of, variables, "variable")
    conditionals = {}
    for name in variables:
        with at(name):
            conditionals[name] = _conditional(document, name, rows_of.get(name, []), parents)
    try:
        parents_first(conditionals)
    except CycleError as error:
        raise InputError(f"the parents form a cycle: {' -> '.join(error.args[1])}") from error
    return conditionals


def _conditional(
    document: Document, name: str, rows: list[Row], parents: dict[str, Parent]
) -> Conditional:
    if not rows:
        raise InputError("has no rows")
    given = _parents((key for row in rows for key in row.given), parents)
    inputs = _parents((key for row in rows for key in row.weights), parents)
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


def _parents(keys: Iterable[str], parents: dict[str, Parent]) -> tuple[Parent, ...]:
    mentioned = dict.fromkeys(keys)
    for key in mentioned:
        if key not in parents and key.removesuffix(PREVIOUS) in parents:
            raise InputError(f"{key!r} cannot be a parent, as the first step has no previous one")
    _check_known(mentioned, parents, "variable")
    return tuple(parents[key] for key in mentioned)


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
