"""A conditional linear Gaussian network of two slices."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from twoslice.compute.memory import without_collection
from twoslice.errors import InputError
from twoslice.files import PathName
from twoslice.model.baseline import Baseline, Timeline
from twoslice.model.baseline_file import baseline_entry
from twoslice.outputs import write_files

FORMATS = (1, 2, 3)  # each adds to the last, so one reader serves all. The newest is written
MOST_LAG = 1000
PREVIOUS = "[t-1]"
LAGGED = re.compile(r"(?P<name>.+)\[t-(?P<lag>[1-9][0-9]{0,99})\]", re.DOTALL)


class Parent(NamedTuple):
    name: str
    lag: int

    def __str__(self) -> str:
        return f"{self.name}[t-{self.lag}]" if self.lag else self.name


class Gaussian(NamedTuple):
    intercept: float
    weights: tuple[float, ...]  # one for each input
    variance: float


class Categorical(NamedTuple):
    probabilities: tuple[float, ...]


class Conditional(NamedTuple):
    """A variable given its parents: a row for each combination of `given`, in odometer order."""

    discrete_parents: tuple[Parent, ...]
    continuous_parents: tuple[Parent, ...]
    rows: tuple[Gaussian | Categorical, ...]

    @property
    def parents(self) -> tuple[Parent, ...]:
        return self.discrete_parents + self.continuous_parents


Slice = Mapping[str, Conditional]


def is_reserved(name: str) -> bool:
    """Whether tables or model files give the name a meaning of their own."""
    return name.lower() in ("sequence", "time") or name.endswith(PREVIOUS)


def parents_first(conditionals: Slice) -> list[str]:
    """The variables, each after its parents in the step. A cycle raises `CycleError`."""
    within = {
        name: [parent.name for parent in conditional.parents if not parent.lag]
        for name, conditional in conditionals.items()
    }
    return list(TopologicalSorter(within).static_order())


def combinations(
    discrete_parents: tuple[Parent, ...], discrete: Mapping[str, Sequence[str]]
) -> Iterator[dict[str, str]]:
    """The discrete parents' states in each row of a conditional."""
    for states in product(*(discrete[parent.name] for parent in discrete_parents)):
        yield dict(zip(map(str, discrete_parents), states, strict=True))


@dataclass(frozen=True, repr=False)
class Model:
    """A model, from `load_model` or `learn`. Its constructor and underscored fields are internal.

    Attributes:
        class_variable: The discrete variable that `decode` finds a path for, or None.
        observed: The variables that `simulate` writes, beside the class.
        discrete: Each discrete variable's states.
        continuous: The continuous variables.

    Example:
        >>> import twoslice
        >>> twoslice.load_model("examples/season.yaml").discrete["season"]
        ('winter', 'spring')
    """

    class_variable: str | None
    observed: tuple[str, ...]
    discrete: Mapping[str, tuple[str, ...]]
    continuous: tuple[str, ...]
    _slices: tuple[Slice, Slice]  # the initial and the transition
    _baseline: Baseline | None = None
    _missing: tuple[str, ...] = ()  # the codes that its tables have for an empty cell
    _step: tuple[str, float] | None = None  # of its dates: a unit, and how many of it

    @property
    def variables(self) -> tuple[str, ...]:
        """The discrete variables, then the continuous."""
        return (*self.discrete, *self.continuous)

    @property
    def missing_codes(self) -> tuple[str, ...]:
        """The values that stand for an empty cell in the model's tables."""
        return self._missing

    @property
    def timeline(self) -> Timeline | None:
        """The origin and step of the model's trends and seasons, if it has any."""
        return self._baseline.timeline if self._baseline else None

    def conditional(self, name: str, initial: bool = False) -> Conditional:
        """A variable given its parents, at the first step or at any later one."""
        return self._slices[not initial][name]

    def __repr__(self) -> str:
        sizes = f"{len(self.discrete)} discrete, {len(self.continuous)} continuous"
        return f"<Model: {sizes}, class {self.class_variable!r}>"

    def to_dict(self) -> dict[str, Any]:
        """Give the model in the layout of its file.

        Returns:
            Plain dicts, lists, text and numbers. `load_model` takes them, edited or not.

        Example:
            >>> import twoslice
            >>> twoslice.load_model("examples/season.yaml").to_dict()["initial"]["season"]
            [{'probabilities': [0.5, 0.5]}]
        """
        document: dict[str, Any] = {"format": FORMATS[-1]}
        if self.class_variable is not None:
            document["class"] = self.class_variable
        document["observed"] = list(self.observed)
        document["discrete"] = {name: list(states) for name, states in self.discrete.items()}
        document["continuous"] = list(self.continuous)
        if self._missing:
            document["missing"] = list(self._missing)
        if self._step:
            document["step"] = {"unit": self._step[0], "length": float(self._step[1])}
        if self._baseline:
            document["baseline"] = baseline_entry(self._baseline)
        for key, conditionals in zip(("initial", "transition"), self._slices, strict=True):
            document[key] = {name: list(self._rows(conditionals[name])) for name in self.variables}
        return document

    @without_collection()
    def save(self, path: PathName) -> None:
        """Write the model file, which `load_model` reads back unchanged. Returns nothing.

        Args:
            path: The file to write or replace.

        Example:
            >>> import tempfile, twoslice
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     twoslice.load_model("examples/season.yaml").save(f"{folder}/copy.yaml")
        """
        text = yaml.dump(
            self.to_dict(),
            Dumper=yaml.CSafeDumper,
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
        )
        write_files({Path(path): lambda draft: draft.write_text(text, encoding="utf-8")})

    def _rows(self, conditional: Conditional) -> Iterator[dict[str, Any]]:
        givens = combinations(conditional.discrete_parents, self.discrete)
        for given, row in zip(givens, conditional.rows, strict=True):
            entry: dict[str, Any] = {"given": given}
            if isinstance(row, Categorical):
                entry["probabilities"] = list(row.probabilities)
            else:
                weights = dict(
                    zip(map(str, conditional.continuous_parents), row.weights, strict=True)
                )
                entry |= {"intercept": row.intercept, "weights": weights, "variance": row.variance}
            yield {key: value for key, value in entry.items() if value != {}}


def visible_variables(model: Model) -> list[str]:
    """The class and the observed variables, in the model's order."""
    visible = {model.class_variable, *model.observed}
    return [name for name in model.variables if name in visible]


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(
            "model must come from twoslice.load_model(path) or twoslice.learn(data).model, "
            f"not be a {type(model).__name__}"
        )
