"""From a model of normal running to scores, alarms and suspects, for a table or a stream."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from twoslice.compute import thread_count
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Codes, Data, Names, make_layout, source_name
from twoslice.errors import InputError, at
from twoslice.inference.evidence import Evidence, as_evidence
from twoslice.inference.stream import Stream
from twoslice.model.model import Model, links_within_step, warn_of_directions
from twoslice.monitoring import alarms as watching
from twoslice.monitoring.limit import calibrate, checked_budget
from twoslice.report import notebook

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Monitored:
    """What `monitor` returns; see its example. docs/monitoring.md explains the columns.

    Attributes:
        steps: For each row, its `log_likelihood`, `score`, `alarm`, `suspect` and `scored`.
        residuals: For each row, each continuous reading's error in standard deviations.
        alarms: For each incident, its `start`, `end`, `peak` and three suspects.
        blame: For each row, each reading's own score.
        adapted: The `sequence`, `time` and `variable` of each change that was taken as normal.
        limit: The score above which a row is an alarm.
    """

    limit: float
    _evidence: Evidence
    steps: pd.DataFrame
    residuals: pd.DataFrame
    alarms: pd.DataFrame
    blame: pd.DataFrame
    adapted: pd.DataFrame

    def causes(self, start: object, end: object, sequence: object = None) -> pd.DataFrame:
        """Rank the readings as causes of what happened between two times.

        Args:
            start: The first time. With no time column, it is a row's number, from 0.
            end: The last time, which is included.
            sequence: Its label. It may be left out if only one sequence has such times.

        Returns:
            Each `variable` and its `score`, best first.

        Example:
            >>> import twoslice
            >>> model = twoslice.load_model("examples/season.yaml")
            >>> ranking = twoslice.monitor(model, twoslice.simulate(model, 50)).causes(20, 29)
        """
        return watching.rank_causes(self._evidence, self.blame, [start, end], sequence)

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

        tables = self.steps, self.residuals, self.alarms, self.blame.iloc[:, 2:]
        rows = self._evidence.sequences
        return draw(*tables, self.limit, rows.skipped > 0, rows.clock.pattern, variables, sequence)

    def __repr__(self) -> str:
        return f"<Monitored: {notebook.describe_alarms(self)}>"

    def _repr_html_(self) -> str:
        return notebook.monitored(notebook.describe_alarms(self), self.alarms)


def monitor(
    model: Model,
    data: Data,
    *,
    normal: Data | None = None,
    false_alarms: float = 0.01,
    adapt: bool = True,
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
            limit, in place of a learned model's own, or of any other model's simulation.
        false_alarms: The share of normal rows that exceed the limit.
        adapt: Whether a change that has alarmed for long is taken as normal.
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
    sequences = read_sequences(data, layout, model)
    evidence = as_evidence(model, sequences, source_name(data), bool(known_labels), lenient=True)
    watching.check_table(budget, evidence)
    start = calibrate(
        model, budget, normal, layout, false_alarms, known_labels, adapt, threads, seed
    )
    watched, limit = watching.watch_table(start, evidence, threads), start.norms.limit
    return Monitored(limit, evidence, **watching.result_tables(evidence, watched, limit))


class OnlineMonitor:
    """Follows one sequence in constant memory. Its rows are those of `monitor`'s `steps`.

    `pickle` saves and restores it between any two steps.

    Args:
        model: From `load_model` or `learn`.
        normal: Normal data that the model was not fitted to. They set the limit, in place of a
            learned model's own, or of any other model's simulation.
        false_alarms: The share of normal rows that exceed the limit.
        adapt: Whether a change that has alarmed for long is taken as normal.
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
        adapt: bool = True,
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
        threads = thread_count(threads)
        layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
        self._start = self._watch = calibrate(
            model, budget, normal, layout, false_alarms, known_labels, adapt, threads, seed
        )
        self.limit = self._start.norms.limit
        self._stream = Stream(model, known_labels, layout, lenient=True)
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
            ['sequence', 'time', 'log_likelihood', 'score', 'alarm', 'suspect', 'scored']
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
                watch, row = watching.watch_step(stream.model, watch, arrival)
        if row["alarm"] and warn_of_directions(self._links, "the blame on", [row["suspect"]]):
            del self._links[row["suspect"]]
        self._stream, self._watch, self._label = stream, watch, label
        return row
