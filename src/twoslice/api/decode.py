"""Class sequences and posteriors, of a table or as the steps arrive; and a given path's score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, thread_count
from twoslice.data.table import Codes, Data, Names, make_layout
from twoslice.errors import InputError, at, check_count
from twoslice.inference.decoding import accuracy, class_column, decode_table, log_joint_of
from twoslice.inference.evidence import read_evidence
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.options import check_applies, choose_decoder, choose_effort
from twoslice.inference.outliers import without_spikes
from twoslice.inference.stream import Stream, StreamDecoder
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model
from twoslice.report import notebook

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Decoded:
    """What `decode` returns; see its example. docs/decoding.md explains the columns.

    Attributes:
        steps: For each row of the data, its class on the path and the hidden variables' marginals.
        sequences: For each sequence, its `log_joint`, `log_evidence` and `status`, among others.
        accuracy: The share of the class column's filled cells that the paths match, or None.
    """

    steps: pd.DataFrame
    sequences: pd.DataFrame
    accuracy: float | None
    _model: Model = field(repr=False)
    _readings: Floats = field(repr=False)  # as in `Evidence`, row by row with `steps`
    _labels: Floats = field(repr=False)  # likewise, as from `class_column`
    _follows_gap: Bools = field(repr=False)
    _time_pattern: str = field(repr=False)

    def plot(self, variables: Names = None, *, sequence: object = None) -> "Figure":
        """Draw one sequence's decoded classes beside its labels, with readings and posteriors.

        Args:
            variables: One or several, up to 24. By default, the four readings that say most of
                the class, and three hidden variables.
            sequence: Its label. By default, the first that has an answer.

        Returns:
            A matplotlib figure.

        Example:
            >>> import twoslice
            >>> model = twoslice.load_model("examples/season.yaml")
            >>> decoded = twoslice.decode(model, twoslice.simulate(model, length=50))
            >>> figure = decoded.plot("humidity_sensor")
        """
        from twoslice.report.decoded import draw  # matplotlib is slow to load

        table = self._readings, self._labels, self._follows_gap, self._time_pattern
        return draw(self._model, self.steps, self.sequences, *table, variables, sequence)

    def _repr_html_(self) -> str:
        return notebook.decoded(self.steps, self.sequences, self.accuracy)


def decode(
    model: Model,
    data: Data,
    *,
    method: str = "beam",
    effort: float | None = None,
    online: bool = False,
    known_labels: bool = False,
    belief: str | None = None,
    group: int | None = None,
    samples: int | None = None,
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
) -> Decoded:
    """Find each sequence's most probable classes, and the posteriors of all that is hidden.

    Args:
        model: From `load_model` or `learn`.
        data: A DataFrame, a file's path, an array, or a list of these, with a row for each step.
        method: "beam" for any length, "exact" for few steps, "grouped" or "iterative".
        effort: From 0.01 to 1,000, and 1 by default. More makes beam slower and closer to exact.
        online: Whether each row of beam's result uses only the evidence up to its own step.
        known_labels: Whether the class column is evidence. Otherwise it only gives the accuracy.
        belief: For grouped and iterative: "is" (importance sampling; the default), "vmp", "exact".
        group: How many steps' classes grouped takes as one variable; 2 by default.
        samples: How many "is" draws in each belief update; 10,000 by default.
        sequence: The column that tells sequences apart; by default `sequence`, if there is one.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model's own need no repeating.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of text files; UTF-8 by default.
        threads: All cores by default. It changes no result.
        seed: The seed of the draws of "is".

    Returns:
        A `Decoded`. A sequence with no answer gets the cause as its status.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/finances.yaml")
        >>> twoslice.decode(model, twoslice.simulate(model, length=2)).steps.situation.tolist()
        ['good', 'bad']
    """
    check_model(model, known_labels)
    decoder = choose_decoder(method, belief, group, samples, effort, online)
    threads = thread_count(threads)
    check_count("seed", seed, least=0)
    budget = make_budget(compile_model(model), choose_effort(effort))
    check_applies(decoder, model, budget.network)
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    evidence = read_evidence(model, data, layout, bool(known_labels))
    labels = class_column(evidence)
    steps, sequences, path = decode_table(decoder, budget, evidence, threads, seed)
    rows = evidence.sequences
    table = evidence.readings, labels, rows.skipped > 0, rows.clock.pattern
    return Decoded(steps, sequences, accuracy(path, labels), model, *table)


def score_path(
    model: Model,
    one_sequence: Data,
    labels: Iterable[object],
    *,
    effort: float | None = None,
    sequence: Names = None,
    time: Names = None,
    time_format: str | None = None,
    long: tuple[str, str] | None = None,
    missing: Codes = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
) -> float:
    """Find the probability of a given class sequence together with the readings.

    Args:
        model: A model with a class.
        one_sequence: A table of one sequence, in any form that `decode` takes.
        labels: A state for each row, in order of time as in `Decoded.steps`. None is summed out.
        effort: From 0.01 to 1,000, and 1 by default. More is slower and closer to exact.
        sequence: The column that names the sequence; by default `sequence`, if there is one.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model's own need no repeating.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of a text file; UTF-8 by default.

    Returns:
        log p(labels, evidence), with every other hidden variable summed out; -inf if impossible.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> table = twoslice.simulate(model, length=2)
        >>> print(round(twoslice.score_path(model, table, ["winter", "spring"]), 1))
        -13.4
    """
    check_model(model)
    if model.class_variable is None:
        raise InputError("score_path needs a model with a class")
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list of states, one for each row, not {labels!r}")
    budget = make_budget(compile_model(model), choose_effort(effort))
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    evidence = read_evidence(model, one_sequence, layout, known_labels=False)
    if (count := len(evidence.spans)) > 1:
        raise InputError(
            f"{evidence.source}: score_path takes one sequence, and there are {count:,}"
        )
    return log_joint_of(budget, evidence, list(labels))


class OnlineDecoder:
    """Follows one sequence in constant memory. Its rows are those of `decode(online=True)`.

    `pickle` saves and restores it between any two steps.

    Args:
        model: From `load_model` or `learn`.
        effort: From 0.01 to 1,000, and 1 by default. More is slower and closer to exact.
        known_labels: Whether a step's class, where it is given, is evidence.

    Example:
        >>> import twoslice
        >>> decoder = twoslice.OnlineDecoder(twoslice.load_model("examples/season.yaml"))
        >>> decoder.step({"temperature_sensor": 16.0, "humidity_sensor": 63.0})["season"]
        'winter'
    """

    def __init__(
        self, model: Model, *, effort: float | None = None, known_labels: bool = False
    ) -> None:
        check_model(model)
        self._stream = Stream(model, known_labels)
        budget = make_budget(compile_model(model), choose_effort(effort))
        self._start = self._decoder = StreamDecoder.start(model, budget)
        self._recent = self._start.recent  # as it has them, but longer, and with any spikes

    def step(self, readings: Mapping[str, Any]) -> dict[str, Any]:
        """Take in the next step. An error or Ctrl-C leaves the decoder as it was.

        Args:
            readings: Values by variable; an absent, None or NaN one is missing. `sequence` and
                `time` are copied. Pass `{}` for each skipped step, unless the model's trends or
                seasons follow a time column: then the first step needs a `time`, and a later one
                may skip ahead.

        Returns:
            A row of `Decoded.steps`, for the class and each variable that has been missing so far.

        Example:
            >>> import twoslice
            >>> twoslice.OnlineDecoder(twoslice.load_model("examples/season.yaml")).step({})["time"]
            0
        """
        with at(f"step {self._stream.steps}"):
            stream, arrivals = self._stream.read(readings)
            decoder = self._start if arrivals[1:] else self._decoder
            recent, network = (
                self._recent[:0] if arrivals[1:] else self._recent,
                decoder.budget.network,
            )
            for arrival in arrivals:
                recent = np.vstack([recent[-2 * network.depth :], arrival.by_step()[1]])
                values = without_spikes(stream.model, network, recent, None)[-1:]
                decoder, row = decoder.step(stream.model, arrival._replace(values=values))
        self._stream, self._decoder, self._recent = stream, decoder, recent
        return row
