"""The shape of a model file. What it means is checked in `file`."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, Field, ValidationError

from twoslice.errors import InputError, nearest
from twoslice.model.model import FORMATS

Name = Annotated[str, Field(min_length=1)]
OPTIONAL = (
    *("class", "observed", "discrete", "continuous", "missing", "given", "weights"),
    *("baseline", "timeline", "trend", "waves", "cosine", "sine"),
)


class Row(BaseModel, extra="forbid", allow_inf_nan=False):
    given: dict[str, str] = {}
    probabilities: list[Annotated[float, Field(ge=0, le=1)]] | None = None
    intercept: float | None = None
    weights: dict[str, float] = {}
    variance: Annotated[float, Field(ge=0)] | None = None


class TimelineEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    unit: str = "rows"
    origin: str = "0"
    step: Annotated[float, Field(gt=0)] = 1


class StepEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    unit: str
    length: Annotated[float, Field(gt=0)] = 1


class WaveEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    period: Annotated[float, Field(gt=0)]
    cosine: dict[str, float] = {}
    sine: dict[str, float] = {}


class BaselineEntry(BaseModel, extra="forbid", allow_inf_nan=False):
    timeline: TimelineEntry = TimelineEntry()
    trend: dict[str, float] = {}
    waves: list[WaveEntry] = []


class Document(BaseModel, extra="forbid", allow_inf_nan=False):
    format: int
    class_variable: Name | None = Field(None, alias="class")
    observed: list[Name] = []
    discrete: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    continuous: list[Name] = []
    missing: list[str] = []
    step: StepEntry | None = None
    baseline: BaselineEntry | None = None
    initial: dict[str, list[Row]]
    transition: dict[str, list[Row]]


class _TextLoader(yaml.CBaseLoader):
    """Leaves every scalar as typed, so that the labels `no` and `01` stay text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, value in node.value:
            line = f"line {key.start_mark.line + 1}"
            # YAML reads {x: 0,5} as x: 0, and a key 5 with no value.
            if node.flow_style and key.value[:1].isdigit() and value.value == "":
                raise InputError(f"{line}: a number has a comma; write it as in 1234.5")
            if key.value in seen:
                raise InputError(f"{line}: {key.value!r} is given twice")
            seen.add(key.value)
        return _without_blanks(mapping)


def parse_document(text: str) -> Document:
    try:
        content = yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        hint = ""
        if any("[t-" in row for row in text.splitlines()[line : line + 1]):
            hint = "; inside braces, quote a name such as 'x[t-1]'"
        raise InputError(f"line {line + 1}: not valid YAML: {error.problem}{hint}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError("not a YAML file") from error
    return _validated(content)


def document_of(content: Mapping[Any, Any]) -> Document:
    """From a dict in the file's layout. As in a file, the state 0 is the text '0'."""
    try:
        return _validated(_as_text(content))
    except RecursionError as error:
        raise InputError("the dict contains itself") from error


def _as_text(content: object) -> object:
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
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_describe(fault)) from error


def _describe(fault: Any) -> str:
    path = fault["loc"]
    place = ", ".join(
        f"{'row' if depth == 2 and path[0] in ('initial', 'transition') else 'entry'} {key + 1}"
        if isinstance(key, int)
        else key
        for depth, key in enumerate(path)
    )
    if fault["type"] == "extra_forbidden":
        return f"{place}: unknown key; {nearest(path[-1], _keys(path[:-1]))}"
    if fault["type"] == "missing":
        return f"the key {place!r} is missing"
    if fault["type"] == "model_type" and path[0] in ("baseline", "step"):
        return f"{place}: must have keys, among {', '.join(_keys(path))}"
    if fault["type"] == "model_type":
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
    return [field.alias or name for name, field in shapes.get(path[:2], Row).model_fields.items()]
