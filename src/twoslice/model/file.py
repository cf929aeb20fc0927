"""A model file: its shape, and reading it into a checked model. `Model.to_dict` writes it."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache, partial
from graphlib import CycleError
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from twoslice.compute.memory import rare_collection
from twoslice.errors import InputError, at, check_distinct, nearest
from twoslice.files import PathName, reading
from twoslice.model.baseline import DATE_UNITS, Baseline, Wave, read_timeline
from twoslice.model.conditional import Conditional, Parent, RowEntry, check_known
from twoslice.model.curves import PolylineEntry
from twoslice.model.doubt import Doubt
from twoslice.model.model import FORMATS, LAGGED, MOST_LAG, Model, Slice, is_reserved, parents_first
from twoslice.model.normal import Normal
from twoslice.model.scales import FORMS, Scale, domain, parse_scale

Name = Annotated[str, Field(min_length=1)]
WIDEST = (1e-30, 1e30)  # the knots of a logarithm or a power that is given none
UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")  # in pydantic's words
OPTIONAL = (
    *("class", "observed", "discrete", "continuous", "missing", "given", "weights"),
    *("baseline", "timeline", "trend", "waves", "cosine", "sine", "scales", "codes"),
    *("curves", "less", "inputs"),
)


class TimelineEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    unit: str = "rows"
    origin: str = "0"
    step: Annotated[float, Field(gt=0)] = 1
    zone: str = ""


class StepEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    unit: str
    length: Annotated[float, Field(gt=0)] = 1


class WaveEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    period: Annotated[float, Field(gt=0)]
    cosine: dict[str, float] = {}
    sine: dict[str, float] = {}
    local: bool = False


class BaselineEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    timeline: TimelineEntry = TimelineEntry()
    trend: dict[str, float] = {}
    waves: list[WaveEntry] = []
    training_rows: Annotated[int, Field(ge=0, le=10**12)] = 0
    inputs: list[str] = []


class ScaleEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    kind: str = "linear"
    knots: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    least: float | None = None
    most: float | None = None
    median: float | None = None
    whole: bool = False
    turns: bool = False


KindOrEntry = Annotated[
    ScaleEntry, BeforeValidator(lambda entry: {"kind": entry} if isinstance(entry, str) else entry)
]


class Document(BaseModel, extra="forbid", allow_inf_nan=False):
    format: int
    class_variable: Name | None = Field(None, alias="class")
    observed: list[Name] = []
    discrete: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    continuous: list[Name] = []
    missing: list[str] = []
    codes: dict[str, list[float]] = {}
    scales: dict[str, KindOrEntry] = {}
    step: StepEntry | None = None
    baseline: BaselineEntry | None = None
    initial: dict[str, list[RowEntry]]
    transition: dict[str, list[RowEntry]]
    doubt: Doubt | None = None
    normal: Normal | None = None
    forecasting: "Document | None" = None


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
        try:
            return _model(_validated(_as_text(path)))
        except RecursionError as error:
            raise InputError("the dict contains itself") from error
    with reading(path) as file:
        text = file.read_text(encoding="utf-8-sig")
    with at(path):
        return parse_model(text)


@rare_collection()
def parse_model(text: str) -> Model:
    return _model(_validated(_parse_yaml(text)))


def _model(document: Document) -> Model:
    variables = [*document.discrete, *document.continuous]
    _check_declarations(document, variables)
    with at("initial"):
        initial = _slice(document, document.initial, most_lag=0)
    with at("transition"):
        transition = _slice(document, document.transition, MOST_LAG)
    with at("baseline"):
        baseline = _baseline(document)
    with at("step"):
        check_known([document.step.unit] if document.step else [], DATE_UNITS, "unit of dates")
    for key, names in (("scales", document.scales), ("codes", document.codes)):
        with at(key):
            check_known(names, dict.fromkeys(document.continuous), "continuous variable")
    scales = {}
    for name, entry in document.scales.items():
        with at(f"scales: {name}"):
            scales[name] = _scale(entry)
    return Model(
        document.class_variable,
        tuple(document.observed),
        {name: tuple(states) for name, states in document.discrete.items()},
        tuple(document.continuous),
        (initial, transition),
        baseline,
        tuple(document.missing),
        (document.step.unit, document.step.length) if document.step else None,
        doubt=document.doubt,
        normal=document.normal,
        forecasting=_model(document.forecasting) if document.forecasting else None,
    ).with_units(scales, document.codes)


def _scale(entry: ScaleEntry) -> Scale:
    scale = parse_scale(entry.kind)
    if len(scale.numbers) < len(form := FORMS[scale.kind]):
        raise InputError(f"in a model, {entry.kind!r} needs its numbers: {', '.join(form)}")
    low, high = domain(scale)
    if (entry.knots and not scale.bends) or (entry.turns and scale.kind != "angle"):
        raise InputError("only log, power and share take knots, and only an angle turns")
    if scale.bends:
        margin = 1e-9 * (high - low)
        first, last = entry.knots or ((low + margin, high - margin) if margin < np.inf else WIDEST)
        if not low < first <= last < high:
            raise InputError(f"the knots must rise, and lie strictly between {low:g} and {high:g}")
        scale = scale._replace(knots=(first, last))
    if scale.kind == "angle":
        low = entry.least or 0.0
        high += low
        if entry.most is not None and not np.isclose(entry.most, high):
            raise InputError("an angle's most must be its least plus its period")
    else:
        # The knots say that the scale goes on, so there only the given bounds hold.
        low, high = Scale().range if entry.knots else (low, high)
        low = low if entry.least is None else entry.least
        high = high if entry.most is None else entry.most
    if low >= high:
        raise InputError("least must be under most")
    return Scale(*scale[:3], (low, high), entry.median, entry.whole, entry.turns)


def _baseline(document: Document) -> Baseline | None:
    if (entry := document.baseline) is None:
        return None
    names = [*entry.trend, *(name for wave in entry.waves for name in wave.cosine | wave.sine)]
    check_known(names + entry.inputs, dict.fromkeys(document.continuous), "continuous variable")
    with at("timeline"):
        timeline = read_timeline(**dict(entry.timeline))
    waves = tuple(Wave(**dict(wave)) for wave in entry.waves)
    if not timeline.zone and any(wave.local for wave in waves):
        raise InputError("a wave that is local needs a zone in the timeline")
    if entry.training_rows and timeline.unit != "rows":
        raise InputError(f"training_rows goes with a timeline of rows, not of {timeline.unit}")
    return Baseline(timeline, entry.trend, waves, entry.training_rows, (*entry.inputs,)) or None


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
        check_known(document.observed, dict.fromkeys(variables), "variable")
    if document.class_variable is not None:
        with at("class"):
            check_known([document.class_variable], document.discrete, "discrete variable")


def _slice(document: Document, rows_of: dict[str, list[RowEntry]], most_lag: int) -> Slice:
    variables = dict.fromkeys([*document.discrete, *document.continuous])
    check_known(rows_of, variables, "variable")
    conditionals, read_parent = {}, cache(partial(_parent, variables, most_lag))
    for name in variables:
        with at(name):
            entries = rows_of.get(name, [])
            conditionals[name] = Conditional.read(name, entries, document.discrete, read_parent)
            if conditionals[name].curves and not most_lag:
                raise InputError("only the transition can have curves")
            less = (line.less for curve in conditionals[name].curves for line in curve)
            inputs = document.baseline.inputs if document.baseline else []
            check_known((each.name for each in less if each), inputs, "name among the inputs")
    try:
        parents_first(variables, conditionals)
    except CycleError as error:
        raise InputError(f"the parents form a cycle: {' -> '.join(error.args[1])}") from error
    return conditionals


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


def _plain(node: Any, done: dict[int, object]) -> object:
    """Every scalar stays as typed, so that the labels `no` and `01` stay text.

    PyYAML's constructor would double the time. `done` has the nodes that an alias may repeat.
    """
    if isinstance(node.value, str):
        return node.value
    if id(node) not in done:
        is_list = isinstance(node, yaml.SequenceNode)
        done[id(node)] = (
            [_plain(each, done) for each in node.value] if is_list else _mapping(node, done)
        )
    return done[id(node)]


def _mapping(node: yaml.MappingNode, done: dict[int, object]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in node.value:
        if not isinstance(name := key.value, str):
            raise yaml.MarkedYAMLError(problem="found unhashable key", problem_mark=key.start_mark)
        # YAML reads {x: 0,5} as x: 0, and a key 5 with no value.
        if value.value == "" and node.flow_style and name[:1].isdigit():
            raise InputError(
                f"line {key.start_mark.line + 1}: a number has a comma; write it as in 1234.5"
            )
        if name in mapping:
            raise InputError(f"line {key.start_mark.line + 1}: {name!r} is given twice")
        mapping[name] = _plain(value, done)
    return _without_blanks(mapping)


def _parse_yaml(text: str) -> object:
    try:
        root = yaml.compose(text, yaml.CBaseLoader)
        return root and _plain(root, {})
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        hint = ""
        if any("[t-" in row for row in text.splitlines()[line : line + 1]):
            hint = "; inside braces, quote a name such as 'x[t-1]'"
        raise InputError(f"line {line + 1}: not valid YAML: {error.problem}{hint}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError("not a YAML file") from error


def _as_text(content: object) -> object:
    """As in a file, the state 0 is the text '0'."""
    if isinstance(content, Mapping):
        return _without_blanks({str(key): _as_text(value) for key, value in content.items()})
    if isinstance(content, np.ndarray):
        return _as_text(content.tolist())
    if isinstance(content, list | tuple):
        return list(map(_as_text, content))
    return "" if content is None else str(content)


def _without_blanks(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """An optional key with nothing after it counts as left out."""
    return {key: value for key, value in mapping.items() if value != "" or key not in OPTIONAL}


def _validated(content: object) -> Document:
    if not isinstance(content, dict):
        raise InputError("not a model file, which has the keys format, initial and transition")
    if content.get("format", "1") not in (known := list(map(str, FORMATS))):
        raise InputError(
            f"format {content['format']!r} is unknown; this version reads 1 to {known[-1]}"
        )
    try:
        return Document.model_validate(content)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] not in UNKNOWN_KEY)
        raise InputError(_describe(fault)) from error


def _describe(fault: Any) -> str:
    path = fault["loc"]
    place = ", ".join(
        f"{'row' if depth == 2 and path[0] in ('initial', 'transition') else 'entry'} {key + 1}"
        if isinstance(key, int)
        else key
        for depth, key in enumerate(path)
    )
    if fault["type"] in UNKNOWN_KEY:
        return f"{place}: unknown key; {nearest(path[-1], _keys(path[:-1]))}"
    if fault["type"] == "missing":
        return f"the key {place!r} is missing"
    is_record = path == ("normal",) or "curves" in path[3:]
    if fault["type"] == "model_type" or (fault["type"] == "dataclass_type" and is_record):
        return f"{place}: must have keys, among {', '.join(_keys(path))}"
    if fault["type"] == "dataclass_type":
        return f"{place}: a row has keys such as probabilities, or intercept and variance"
    if fault["type"] == "list_type":
        return f"{place}: must be a list, in square brackets or with a dash before each entry"
    found = f", not {fault['input']!r}" if isinstance(fault["input"], str) else ""
    return f"{place}: {fault['msg'][0].lower()}{fault['msg'][1:]}{found}"


def _keys(path: tuple[str | int, ...]) -> list[str]:
    """Those that the mapping at this place may have."""
    shapes: dict[tuple[str | int, ...], type[BaseModel]] = {
        (): Document,
        ("step",): StepEntry,
        ("baseline",): BaselineEntry,
        ("baseline", "timeline"): TimelineEntry,
        ("baseline", "waves"): WaveEntry,
    }
    if path[:1] == ("forecasting",):
        return _keys(path[1:])
    if path[3:4] == ("curves",):
        return [field.name for field in fields(PolylineEntry)]
    if path[:1] == ("scales",):
        return list(ScaleEntry.model_fields)
    if path[:2] not in shapes:
        return [field.name for field in fields(Normal if path[0] == "normal" else RowEntry)]
    return [field.alias or name for name, field in shapes[path[:2]].model_fields.items()]
