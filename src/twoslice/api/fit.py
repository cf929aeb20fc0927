"""From a model and a user's table to the model's most likely numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from twoslice.api.fixing import INITIAL, free_numbers
from twoslice.api.history import History, describe_impossible, read_history
from twoslice.compute import Floats, run_job, thread_count
from twoslice.compute.memory import check_memory
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, source_name
from twoslice.errors import InputError, at, check_count, counted, listing, option, warn
from twoslice.estimate.em.runs import Runs, fit_numbers
from twoslice.estimate.preparation import EXTREME
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.lattice import filter_steps
from twoslice.inference.mixture.plan import stored_numbers
from twoslice.inference.posterior import UndecodableError
from twoslice.model.model import Model, check_model
from twoslice.model.network import Network, compile_model, row_owners
from twoslice.model.numbers import numbers_of, with_numbers

LEAST_SEQUENCES = 5  # to estimate the initial slice
MOST_RESTARTS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """What `fit` returns; see its example.

    Attributes:
        model: The given model's structure, with the best numbers found.
        log_evidence: The log-likelihood of the table's filled cells under that model.
        converged: Whether the likelihood had stopped rising.
        history: The `log_evidence` at each `iteration` of each `restart`. Both count from 0, which
            is the given model.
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
    sequence: str | None = None,
    time: str | None = None,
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
        fix: What to keep: "initial", or "VARIABLE.PART" with "*" for any variable, where the part
            is intercept, weights, variance or probabilities; or a list of these. With under 5
            sequences, the initial slice is always kept.
        restarts: How many random starts to try as well.
        sequence: The column that tells sequences apart; by default `sequence`, if there is one.
        time: The column of times; by default `time`, or a sole column of dates.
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
    threads, network, given = thread_count(threads), compile_model(model), numbers_of(model)
    fix = [*fix] if isinstance(fix, Iterable) and not isinstance(fix, str) else [fix]
    free = free_numbers(model, network, given, fix)
    sequences = read_sequences(data, sequence, time, ignore, even, encoding, model.variables)
    if (count := len(sequences.spans())) < LEAST_SEQUENCES:
        free = free_numbers(model, network, given, [*fix, INITIAL])
    with at(source_name(data)):
        table = read_history(model, sequences, model.class_variable in sequences.table.frame)
        evidence = [table.evidence(index) for index in range(count)]
        _check_evidence(table, evidence)
        if gaps := table.sequences.describe_gaps():
            warn(gaps)
        try:
            runs = run_job(
                lambda: fit_numbers(network, given, free, evidence, restarts, seed, threads)
            )
        except UndecodableError as error:
            raise InputError(run_job(partial(_describe_impossible, table, error))) from None
    _warn_of_runs(model, network, runs)
    rows = [(i, j, score) for i, own in enumerate(runs.histories) for j, score in enumerate(own)]
    history = pd.DataFrame(rows, columns=["restart", "iteration", "log_evidence"])
    best = runs.best.best
    return Fitted(
        with_numbers(model, best.result.numbers), best.score, runs.best.converged, history
    )


def _check_evidence(table: History, evidence: list[Floats]) -> None:
    if np.isnan(table.values).all():
        raise InputError("every cell of the model's variables is empty, so there is nothing to fit")
    if (sizes := np.fmax.reduce(abs(table.values), initial=0)).max() > EXTREME:
        names = listing(compress(table.model.variables, sizes > EXTREME))
        raise InputError(f"the values of {names} are too large; rescale them")
    longest = max(evidence, key=len)
    what = f"the hidden variables of {len(longest):,} steps"
    check_memory(what, 8 * stored_numbers(table.plan, longest))


def _describe_impossible(table: History, error: UndecodableError) -> str:
    for index in range(len(table.shown)):
        try:
            filter_steps(table.plan, table.evidence(index))
        except UndecodableError:
            cause = describe_impossible(table, index, error)
            return f"{cause}; a probability or variance of 0 stays 0, so change it in the model"
    return str(error)


def _warn_of_runs(model: Model, network: Network, runs: Runs) -> None:
    estimate, (slices, variables) = runs.best.best.result, row_owners(network)
    if runs.fall:
        warn(
            f"the likelihood fell by {runs.fall:.3g} in one iteration, which exact EM cannot do, "
            "so rounding has spoilt it; rescale the readings, or lower the largest variances"
        )
    if not runs.best.converged:
        warn(
            f"EM stopped after {counted(len(runs.best.history) - 1, 'iteration')} without "
            "converging; fit the result again, or hold what the data cannot settle with "
            f"{option('fix')}"
        )
    if estimate.lost_precision:
        warn(PRECISION_LOST)
    if len(held := np.unique(variables[estimate.collapsing & (slices == 1)])):
        warn(
            f"a variance of {listing(model.variables[i] for i in held)} was kept from collapsing "
            "on to rows that are few or all alike; try fewer states, or other starts with "
            f"{option('restarts')}"
        )
