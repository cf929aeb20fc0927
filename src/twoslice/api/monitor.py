"""From a model of normal running to scores, alarms and suspects, for a table or a stream."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from twoslice.compute import Bools, thread_count
from twoslice.data.table import Codes, Data, Names, make_layout
from twoslice.errors import InputError, at
from twoslice.inference.evidence import read_evidence
from twoslice.inference.stream import Stream
from twoslice.model.model import Model, links_within_step, warn_of_directions
from twoslice.monitoring.alarms import check_table, result_tables, watch_step, watch_table
from twoslice.monitoring.limit import calibrate, checked_budget
from twoslice.report import notebook

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Monitored:
    """What `monitor` returns; see its example. docs/monitoring.md explains the columns.

    Attributes:
        steps: For each row of the data, its `log_likelihood`, `score`, `alarm` and `suspect`.
        residuals: For each row, each continuous reading's error in standard deviations.
        alarms: For each stretch of alarms, its `start`, `end`, `peak` and three suspects.
        limit: The score above which a row is an alarm.
    """

    steps: pd.DataFrame
    residuals: pd.DataFrame
    alarms: pd.DataFrame
    limit: float
    _blame: pd.DataFrame  # each reading's own score, row by row with `steps`
    _follows_gap: Bools

    def plot(self, variables: Names = None, *, sequence: object = None) -> "Figure":
        """Draw one sequence's score, the limit, and who is to blame.

        Args:
            variables: Up to 60 readings whose blame is shown; by default the eight highest.
            sequence: Its label. By default, the one with the highest score.

        Returns:
            A matplotlib figure.

        Example:
            >>> import twoslice
            >>> model = twoslice.load_model("examples/season.yaml")
            >>> data, normal = (twoslice.simulate(model, 200, seed=seed) for seed in (1, 2))
            >>> figure = twoslice.monitor(model, data, normal=normal).plot("humidity_sensor")
        """
        from twoslice.report.monitor import draw  # matplotlib is slow to load

        tables = self.steps, self.residuals, self.alarms, self._blame
        return draw(*tables, self.limit, self._follows_gap, variables, sequence)

    def __repr__(self) -> str:
        return f"<Monitored: {notebook.describe_alarms(self.steps, self.alarms, self.limit)}>"

    def _repr_html_(self) -> str:
        title = notebook.describe_alarms(self.steps, self.alarms, self.limit)
        return notebook.monitored(title, self.alarms)


def monitor(
    model: Model,
    data: Data,
    *,
    normal: Data | None = None,
    false_alarms: float = 0.01,
    known_labels: bool = False,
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
) -> Monitored:
    """Score each row against a model of normal running, and name the variable most to blame.

    Args:
        model: From `load_model` or `learn`.
        data: A DataFrame, a file's path, an array, or a list of these, with a row for each step.
        normal: Normal data that the model was not fitted to, read as `data` is. They set the
            limit. Without them the model's own simulation does, and real data exceed it more often.
        false_alarms: The share of normal rows that exceed the limit.
        known_labels: Whether the class column is evidence. Otherwise it is not read.
        sequence: The column that tells sequences apart; by default `sequence`, if there is one.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model's own need no repeating.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of text files; UTF-8 by default.
        threads: All cores by default; they share the sequences. It changes no result.
        seed: The seed of the simulation that stands in for `normal`.

    Returns:
        A `Monitored`. No row of its `steps` or `residuals` depends on a later one, except that
        a table with no times is placed on a learned trend or season by its first 160 rows.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> data, normal = (twoslice.simulate(model, 200, seed=seed) for seed in (1, 2))
        >>> data.loc[150, "humidity_sensor"] += 100
        >>> twoslice.monitor(model, data, normal=normal).steps.suspect[150]
        'humidity_sensor'
    """
    budget, threads = checked_budget(model, false_alarms, known_labels, seed), thread_count(threads)
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    evidence = read_evidence(model, data, layout, bool(known_labels))
    check_table(budget, evidence)
    start, limit = calibrate(
        model, budget, normal, layout, false_alarms, known_labels, threads, seed
    )
    watched, _ = watch_table(start, evidence, threads)
    steps, residuals, alarms, blame = result_tables(evidence, watched, limit)
    return Monitored(steps, residuals, alarms, limit, blame, evidence.sequences.skipped > 0)


class OnlineMonitor:
    """Follows one sequence in constant memory. Its rows are those of `monitor`'s `steps`.

    `pickle` saves and restores it between any two steps.

    Args:
        model: From `load_model` or `learn`.
        normal: Normal data that the model was not fitted to. They set the limit. Without them the
            model's own simulation does, and real data exceed it more often.
        false_alarms: The share of normal rows that exceed the limit.
        known_labels: Whether a step's class, where it is given, is evidence.
        sequence: The column that tells the sequences of `normal` apart.
        time: Its column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model's own need no repeating.
        ignore: A column of it, or several, to leave out.
        even: Whether to take its rows as equally spaced, whatever their times.
        encoding: That of its text files; UTF-8 by default.
        threads: For setting the limit; all cores by default. It changes no result.
        seed: The seed of the simulation that stands in for `normal`.

    Attributes:
        limit: The score above which a step is an alarm.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> online = twoslice.OnlineMonitor(model, normal=twoslice.simulate(model, 200))
        >>> [online.step({"humidity_sensor": value})["alarm"] for value in (63.0, 64.0, 200.0)]
        [False, False, True]
    """

    def __init__(
        self,
        model: Model,
        *,
        normal: Data | None = None,
        false_alarms: float = 0.01,
        known_labels: bool = False,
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
    ) -> None:
        budget = checked_budget(model, false_alarms, known_labels, seed)
        layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
        self._watch, self.limit = calibrate(
            model, budget, normal, layout, false_alarms, known_labels, thread_count(threads), seed
        )
        self._start, self._stream = self._watch, Stream(model, known_labels, layout)
        self._label: object = None  # of the sequence, once a step has named it
        self._links = links_within_step(model)  # of the variables not yet warned of

    def step(self, readings: Mapping[str, Any]) -> dict[str, Any]:
        """Take in the next step. An error or Ctrl-C leaves the monitor as it was.

        Args:
            readings: Values by variable; an absent, None or NaN one is missing. `sequence` and
                `time` are copied. Pass `{}` for each skipped step, unless the model's trends or
                seasons follow a time column: then the first step needs a `time`, and a later one
                may skip ahead.

        Returns:
            A row of `Monitored.steps`. `suspect` is None where the score is 0.

        Example:
            >>> import twoslice
            >>> model = twoslice.load_model("examples/season.yaml")
            >>> list(twoslice.OnlineMonitor(model, normal=twoslice.simulate(model, 200)).step({}))
            ['sequence', 'time', 'log_likelihood', 'score', 'alarm', 'suspect']
        """
        with at(f"step {self._stream.steps}"):
            stream, arrivals = self._stream.read(readings)
            label = readings.get("sequence", self._label)
            if self._label is not None and label != self._label:
                raise InputError(
                    f"the sequence changes from {self._label!r} to {label!r}, and a monitor "
                    "follows one; copy it before its first step, for each sequence"
                )
            watch = self._start if arrivals[1:] else self._watch
            for arrival in arrivals:
                watch, row = watch_step(stream.model, watch, arrival, self.limit)
        if row["alarm"] and warn_of_directions(self._links, "the blame on", [row["suspect"]]):
            del self._links[row["suspect"]]
        self._stream, self._watch, self._label = stream, watch, label
        return row
