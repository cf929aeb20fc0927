"""A conditional linear Gaussian network of two slices, and the units in which it sees a table.

*Readings* are in the table's units, and *values* in the network's. Only `Model.encode` and its
neighbours know how the two differ: by a scale, and then by the baseline. Their `times` have an
entry for each row, in the steps of `Model.timeline`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import yaml

from twoslice.compute import Floats
from twoslice.compute.memory import rare_collection
from twoslice.errors import InputError, listing, option, warn
from twoslice.files import PathName, write_files
from twoslice.model.baseline import DATE_UNITS, Baseline, Timeline, baseline_entry
from twoslice.model.conditional import Conditional, Parameters, Row
from twoslice.model.curves import Parent, parents_of
from twoslice.model.doubt import Doubt
from twoslice.model.normal import Normal
from twoslice.model.scales import Components, Scale

FORMATS = (1, 2, 3)  # each adds to the last, so one reader serves all. The newest is written
MOST_LAG = 1000
PREVIOUS = "[t-1]"
NEW_LABEL = np.inf  # among readings, one that is not a state of the model
LAGGED = re.compile(r"(?P<name>.+)\[t-(?P<lag>[1-9][0-9]{0,99})\]", re.DOTALL)

Slice = Mapping[str, Conditional]


def is_reserved(name: str) -> bool:
    """Whether tables or model files give the name a meaning of their own."""
    return name.lower() in ("sequence", "time") or name.endswith(PREVIOUS)


def parents_first(variables: Iterable[str], conditionals: Slice) -> list[str]:
    """The variables, each after its parents in the step. A cycle raises `CycleError`."""
    within = {
        name: [parent.name for parent in conditionals[name].parents if not parent.lag]
        for name in variables
    }
    return list(TopologicalSorter(within).static_order())


@dataclass(frozen=True, repr=False)
class Model:
    """A model, from `load_model` or `learn`. Any member that the manual omits is internal.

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
    _scales: Mapping[str, Scale] = field(default_factory=dict)
    _codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # `_missing`, by variable
    doubt: Doubt | None = None  # if it was learned
    normal: Normal | None = None  # likewise
    forecasting: "Model | None" = None  # with the terms that were left out to decode better

    @cached_property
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

    @property
    def inputs(self) -> tuple[str, ...]:
        """The variables that only stand for a baseline. No table has them, and no result."""
        return self._baseline.inputs if self._baseline else ()

    @cached_property
    def named(self) -> tuple[str, ...]:
        """The variables that users see: all but the inputs."""
        return tuple(name for name in self.variables if name not in self.inputs)

    @cached_property
    def curved(self) -> tuple[str, ...]:
        """The variables whose means have curves."""
        return tuple(name for name in self.continuous if self.conditional(name).curves)

    @property
    def season(self) -> int:
        """The steps in its longest season, or 0."""
        waves = self._baseline.waves if self._baseline else ()
        return round(max((wave.period for wave in waves), default=0))

    @property
    def date_step(self) -> tuple[str, float] | None:
        """The step of the dates in the model's tables: a unit, and how many of it."""
        return self._step

    def for_tables(self, missing_codes: tuple[str, ...], times: Timeline | None = None) -> "Model":
        """A copy that remembers these codes, and the step of these times if they are dates."""
        step = (times.unit, times.step) if times and times.unit in DATE_UNITS else self._step
        return replace(self, _missing=missing_codes, _step=step)

    def with_units(
        self, scales: Mapping[str, Scale], codes: Mapping[str, Iterable[float]]
    ) -> "Model":
        """A copy whose network is on these scales, and that takes these codes for empty cells."""
        names = self.continuous
        return replace(
            self,
            _scales={name: scales[name] for name in names if scales.get(name, Scale()) != Scale()},
            _codes={name: tuple(map(float, codes[name])) for name in names if name in codes},
        )

    def scales_of(self, names: Sequence[str]) -> list[tuple[int, Scale]]:
        """Each of these variables that has a scale: its position, and that scale."""
        scales = self._scales
        return [
            (n, scales[name]) for n, name in enumerate(names if scales else ()) if name in scales
        ]

    def admitting(self, readings: Floats) -> "Model":
        """Without the bounds that these readings pass: a column may be positive by chance."""
        scales = {
            self.variables[column]: scale.admitting(readings[..., column])
            for column, scale in self.scales_of(self.variables)
        }
        return self if scales == self._scales else replace(self, _scales=scales)

    def empty_codes(self, readings: Floats) -> None:
        """In place, for readings of shape (rows, variables). A table may have single precision."""
        for name, codes in self._codes.items():
            cells = readings[:, self.variables.index(name)]
            with np.errstate(over="ignore"):
                is_code = np.isin(cells, np.append(codes, np.array(codes, np.float32)))
            if is_code.any():
                warn(f"cells of {name!r} are taken as empty, by the model's codes {list(codes)}")
                cells[is_code] = np.nan

    def conditional(self, name: str, initial: bool = False) -> Conditional:
        """A variable given its parents, at the first step or at any later one."""
        return self._slices[not initial][name]

    def conditionals(self) -> list[Conditional]:
        """The initial slice's, and then the transition's, each in the order of `variables`."""
        return [each_slice[name] for each_slice in self._slices for name in self.variables]

    def parameters(self) -> Parameters:
        """The rows of all `conditionals`, as arrays."""
        return Parameters.pack([row for each in self.conditionals() for row in each.rows])

    def checksum(self) -> float:
        """Of its graph, parameters, scales and baseline, to tell whether they have been changed."""
        (*others, variances), probe = self.parameters(), np.full((1, len(self.variables)), np.pi)
        parts = *others, np.log(variances + 1e-300), self.encode(probe, probe[0, :1])
        terms = [each.parents + each.curves for each in self.conditionals()]
        graph = crc32(repr(terms).encode()) % 1000
        return graph + float(sum(np.arcsinh(part).sum() for part in parts))

    @property
    def is_as_learned(self) -> bool:
        return bool(self.normal and np.isclose(self.normal.checksum, self.checksum(), 1e-9, 0))

    def for_forecasts(self) -> "Model":
        """An edited model is taken at its word."""
        if (self.normal or self.forecasting) and not self.is_as_learned:
            return self.with_rows(lambda _, row: row)
        return replace(self.forecasting or self, _missing=self._missing, _step=self._step)

    def with_parameters(self, parameters: Parameters) -> "Model":
        """A copy with the same structure, and these `parameters`."""
        rows = parameters.unpack([row for each in self.conditionals() for row in each.rows])
        return self.with_rows(lambda *_: next(rows))

    def with_rows(self, change: Callable[[str, Row], Row]) -> "Model":
        """A copy for which `change` gets each row in turn, with its variable's name."""
        initial, transition = (
            {
                name: each[name]._replace(rows=tuple(change(name, row) for row in each[name].rows))
                for name in self.variables
            }
            for each in self._slices
        )
        doubt = self.doubt and replace(self.doubt, weights={}, stretches={}, moves={})
        return replace(self, _slices=(initial, transition), doubt=doubt, forecasting=None)

    def encode(self, readings: Floats, times: Floats) -> Floats:
        """Readings of shape (rows, variables) as the network's values. A new label becomes NaN."""
        if self.discrete and (is_new := readings == NEW_LABEL).any():
            readings = np.where(is_new, np.nan, readings)
        values = readings.copy() if self._scales or self.inputs else readings
        for name in self.inputs:
            values[:, self.variables.index(name)] = 0
        for column, scale in self.scales_of(self.variables):
            values[:, column] = scale.apply(readings[:, column])
        return values - self.baseline_at(times, self.variables) if self._baseline else values

    def blank(self, times: Floats) -> Floats:
        """The values of steps that have no readings."""
        readings = np.full((len(times), len(self.variables)), np.nan)
        return self.encode(readings, times) if self.inputs else readings

    def unwrap(self, values: Floats, before: Floats) -> Floats:
        """In place: one sequence's angles that turn go on from its values `before`."""
        for column, scale in self.scales_of(self.variables):
            if scale.turns:
                values[:, column] = scale.unwrap(values[:, column], before[:, column])
        return values

    def restore(
        self, values: Floats, times: Floats, names: Sequence[str], rounded: bool = False
    ) -> Floats:
        """The inverse of `encode`, for values or quantiles of shape (..., rows, names)."""
        if not (self._baseline or self._scales):
            return values
        readings = values + self.baseline_at(times, names)
        for column, scale in self.scales_of(names):
            cells = scale.invert(readings[..., column])
            readings[..., column] = scale.confine(
                cells.round() if rounded and scale.whole else cells
            )
        return readings

    def restore_moments(
        self,
        means: Floats,
        deviations: Floats,
        shifts: Floats,
        names: Sequence[str],
        mixture: Components | None = None,
    ) -> tuple[Floats, Floats]:
        """The readings' means and standard deviations, from those of the network's values.

        These are taken as Gaussian, unless there is one row, and that is given as a `mixture`.
        `shifts` are from `baseline_at`.
        """
        weights, *parts = mixture or (np.ones(1), means[:, None], deviations[:, None])
        means, spreads = means + shifts, deviations.copy()
        for column, scale in self.scales_of(names):
            if scale.bends:
                centres = parts[0][..., column] + shifts[:, [column]]
                moments = scale.moments(weights, centres, parts[1][..., column])
                means[:, column], spreads[:, column] = moments
            means[:, column] = scale.confine(means[:, column])
        return means, spreads

    def log_jacobians(self, readings: Floats) -> Floats:
        """For each row, its readings' log density less its values'."""
        scales = self.scales_of(self.variables)
        logs = (np.nan_to_num(scale.log_slopes(readings[:, column])) for column, scale in scales)
        return sum(logs, np.zeros(len(readings)))

    def baseline_at(self, times: Floats, names: Sequence[str]) -> Floats:
        """The shift between values and readings on their scales, as (rows, names)."""
        if self._baseline:
            return self._baseline.at(times, names)
        return np.zeros((len(times), len(names)))

    def __repr__(self) -> str:
        sizes = f"{len(self.discrete)} discrete, {len(self.named) - len(self.discrete)} continuous"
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
        if self._codes:
            document["codes"] = {name: list(codes) for name, codes in self._codes.items()}
        if self._scales:
            document["scales"] = {name: scale.entry() for name, scale in self._scales.items()}
        if self._step:
            document["step"] = {"unit": self._step[0], "length": float(self._step[1])}
        if self._baseline:
            document["baseline"] = baseline_entry(self._baseline)
        for key, conditionals in zip(("initial", "transition"), self._slices, strict=True):
            document[key] = {
                name: list(conditionals[name].entries(self.discrete)) for name in self.variables
            }
        records = {"doubt": self.doubt, "normal": self.normal}
        document |= {key: asdict(record) for key, record in records.items() if record}
        return document | ({"forecasting": self.forecasting.to_dict()} if self.forecasting else {})

    @rare_collection()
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


def visible_variables(model: Model) -> list[str]:
    """The class and the observed variables, in the model's order."""
    visible = {model.class_variable, *model.observed}
    return [name for name in model.variables if name in visible]


def links_within_step(model: Model) -> dict[str, list[str]]:
    """For each variable, its edges at lag 0 that join it to a reading and could be turned."""
    links, readings = defaultdict(list), set(model.observed or model.variables)

    def could_turn(parent: str, child: str) -> bool:
        if parent in model.discrete:
            return child in model.discrete and model.class_variable not in (parent, child)
        return any(model.conditional(parent).deviations)

    for child in model.variables:
        conditional = model.conditional(child)
        curves = () if model.doubt and child in model.doubt.unsettled else conditional.curves
        settled = {parent for curve in curves for parent in parents_of(curve)}
        for parent, lag in conditional.parents:
            is_open = Parent(parent, lag) not in settled and parent not in model.inputs
            if not lag and is_open and could_turn(parent, child):
                for end, other in ((parent, child), (child, parent)):
                    if other in readings:
                        links[end].append(f"{parent} -> {child}")
    return dict(links)


def warn_of_directions(links: dict[str, list[str]], claim: str, names: Iterable[str]) -> bool:
    """Returns whether any of the variables has a link. `claim` is such as "the blame on"."""
    touched = [name for name in dict.fromkeys(names) if name in links]
    if touched:
        doubtful = dict.fromkeys(link for name in touched for link in links[name])
        warn(
            f"{claim} {listing(touched, 3)} rests on the direction of {listing(doubtful, 3)} "
            "within the step, which data seldom settle; ignore this if you set that direction, "
            f"by {option('driver')}, by {option('knowledge')} or in the model's file"
        )
    return bool(touched)


def check_model(model: object, known_labels: bool = False) -> None:
    if not isinstance(model, Model):
        raise InputError(
            "model must come from twoslice.load_model(path) or twoslice.learn(data).model, "
            f"not be a {type(model).__name__}"
        )
    if known_labels and model.class_variable is None:
        raise InputError(f"{option('known_labels', True)} needs a model with a class")
