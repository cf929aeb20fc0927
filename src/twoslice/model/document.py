"""The shape of a model file, format 1. What it means is checked in `file`."""

from typing import Annotated, Any

import yaml
from pydantic import BaseModel, Field, ValidationError

from twoslice.errors import InputError, nearest
from twoslice.model.model import FORMAT

Name = Annotated[str, Field(min_length=1)]
OPTIONAL = ("class", "observed", "discrete", "continuous", "given", "weights")


class Row(BaseModel, extra="forbid", allow_inf_nan=False):
    given: dict[str, str] = {}
    probabilities: list[Annotated[float, Field(ge=0, le=1)]] | None = None
    intercept: float | None = None
    weights: dict[str, float] = {}
    variance: Annotated[float, Field(gt=0)] | None = None


class Document(BaseModel, extra="forbid", allow_inf_nan=False):
    format: int
    class_variable: Name | None = Field(None, alias="class")
    observed: list[Name] = []
    discrete: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    continuous: list[Name] = []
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
        # An optional key with nothing after it counts as left out.
        return {key: value for key, value in mapping.items() if value != "" or key not in OPTIONAL}


def parse_document(text: str) -> Document:
    try:
        content = yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        hint = ""
        if any("[t-1]" in row for row in text.splitlines()[line : line + 1]):
            hint = "; inside braces, quote a name such as 'x[t-1]'"
        raise InputError(f"line {line + 1}: not valid YAML: {error.problem}{hint}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError("not a YAML file") from error
    if not isinstance(content, dict):
        raise InputError("not a model file, which has the keys format, initial and transition")
    if content.get("format", str(FORMAT)) != str(FORMAT):
        raise InputError(f"format {content['format']!r} is unknown; this version reads {FORMAT}")
    try:
        return Document.model_validate(content)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_describe(fault)) from error


def _describe(fault: Any) -> str:
    path = fault["loc"]
    place = ", ".join(
        f"{'row' if depth == 2 and path[0] != 'discrete' else 'entry'} {key + 1}"
        if isinstance(key, int)
        else key
        for depth, key in enumerate(path)
    )
    if fault["type"] == "extra_forbidden":
        fields = (Document if len(path) == 1 else Row).model_fields
        keys = [field.alias or name for name, field in fields.items()]
        return f"{place}: unknown key; {nearest(path[-1], keys)}"
    if fault["type"] == "missing":
        return f"the key {place!r} is missing"
    if fault["type"] == "model_type":
        return f"{place}: a row has keys such as probabilities, or intercept and variance"
    if fault["type"] == "list_type":
        return f"{place}: must be a list, in square brackets or with a dash before each entry"
    found = f", not {fault['input']!r}" if isinstance(fault["input"], str) else ""
    return f"{place}: {fault['msg'][0].lower()}{fault['msg'][1:]}{found}"
