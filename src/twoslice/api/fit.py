"""From a model and a user's table to the model's most likely numbers."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from twoslice.compute import thread_count
from twoslice.data.table import Codes, Data, Names, make_layout
from twoslice.errors import InputError, check_count, listed, option
from twoslice.inference.evidence import read_evidence
from twoslice.learning.em.table import fit_table
from twoslice.model.model import Model, check_model

MOST_RESTARTS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """What `fit` returns; see its example.

    Attributes:
        model: The given model's structure, with the best numbers found.
        log_evidence: The log-likelihood of the table's filled cells under that model.
        converged: Whether the likelihood had stopped rising.
        history: The `log_evidence` at each `iteration` of each `restart`. Both count from 0, which
            is the given model. Where `beam` merges components, most of these are rough estimates.
    """

    model: Model
    log_evidence: float
    converged: bool
    history: pd.DataFrame

    def __repr__(self) -> str:
        outcome = "converged" if self.converged else "not converged"
        return f"<Fitted: log_evidence {self.log_evidence:.2f}, {outcome}>"


def fit(
    model: Model,
    data: Data,
    *,
    fix: str | Iterable[str] = (),
    restarts: int = 0,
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
) -> Fitted:
    """Estimate a model's numbers by EM, starting from its own and keeping its structure.

    Args:
        model: From `load_model` or `learn`. A probability, weight or variance of 0 stays 0.
        data: A DataFrame, a file's path, an array, or a list of these, with a row for each step.
            Every filled cell is evidence, the class's too.
        fix: What to keep: "initial", or "VARIABLE.PART" with "*" for any of either, where the
            part is intercept, weights, variance or probabilities; or a list of these. With under 5
            sequences, the initial slice is always kept.
        restarts: How many random starts to try as well.
        sequence: The column that tells sequences apart; by default `sequence`, if there is one.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model keeps them.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of text files; UTF-8 by default.
        threads: All cores by default; they share the sequences. It changes no result.
        seed: That of the random starts.

    Returns:
        A `Fitted`.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> table = twoslice.simulate(model, length=100)
        >>> fitted = twoslice.fit(model, table, fix=["*.weights", "*.intercept"])
        >>> bool(fitted.log_evidence > fitted.history.log_evidence[0])
        True
    """
    check_model(model)
    check_count("restarts", restarts, least=0)
    check_count("seed", seed, least=0)
    if restarts > MOST_RESTARTS:
        raise InputError(
            f"{option('restarts')} must be at most {MOST_RESTARTS:,}, not {restarts:,}"
        )
    threads, fix = thread_count(threads), listed(fix)
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    evidence = read_evidence(model, data, layout, known_labels=None)
    return Fitted(*fit_table(evidence, fix, restarts, seed, threads))
