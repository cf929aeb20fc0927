"""From a model and a user's table to the model's most likely numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from twoslice.api.history import History, check_steps, describe_impossible, read_history
from twoslice.compute import Floats, run_job, thread_count
from twoslice.compute.draws import generator
from twoslice.compute.memory import check_memory
from twoslice.data.layout import Codes, Names, make_layout
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, source_name
from twoslice.errors import InputError, at, check_count, listing, option, warn
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.budget import BeamBudget, make_budget, stored_numbers
from twoslice.inference.mixture.lattice import filter_steps
from twoslice.inference.posterior import UndecodableError
from twoslice.learning.em.checks import (
    warn_if_misnamed,
    warn_of_runs,
    warn_of_states,
    warn_of_variances,
)
from twoslice.learning.em.fixing import INITIAL, free_parameters
from twoslice.learning.em.runs import fit_parameters
from twoslice.learning.preparation import EXTREME
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model, reparameterised
from twoslice.model.parameters import parameters_of, with_parameters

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
    threads, network, given = thread_count(threads), compile_model(model), parameters_of(model)
    fix = [*fix] if isinstance(fix, Iterable) and not isinstance(fix, str) else [fix]
    free = free_parameters(model, network, given, fix)
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    sequences = read_sequences(data, layout, model)
    if (count := len(sequences.spans())) < LEAST_SEQUENCES:
        free = free_parameters(model, network, given, [*fix, INITIAL])
    with at(source_name(data)):
        table = read_history(model, sequences, model.class_variable in sequences.table.frame)
        for index in range(count):
            check_steps(table, index)
        evidence = [table.evidence(index) for index in range(count)]
        _check_evidence(table, evidence)
        if gaps := table.sequences.describe_gaps():
            warn(gaps)
        try:
            runs = run_job(
                lambda: fit_parameters(network, given, free, evidence, restarts, seed, threads)
            )
        except UndecodableError as error:
            raise InputError(run_job(partial(_describe_impossible, table, error))) from None
    best = runs.best.best
    warn_of_runs(runs)
    warn_of_variances(model, network, free, best.result)
    hidden = np.any([np.isnan(own).any(axis=0) for own in evidence], axis=0)
    warn_of_states(model, network, free, best.result, hidden)
    if model.class_variable:
        budget = make_budget(reparameterised(network, best.result.numbers))
        run_job(partial(_check_names, model, budget, evidence))
    rows = [(i, j, score) for i, own in enumerate(runs.histories) for j, score in enumerate(own)]
    history = pd.DataFrame(rows, columns=["restart", "iteration", "log_evidence"])
    fitted = replace(
        with_parameters(model, best.result.numbers), _missing=sequences.table.layout.missing
    )
    return Fitted(fitted, best.score, runs.best.converged, history)


def _check_evidence(table: History, evidence: list[Floats]) -> None:
    if np.isnan(table.values).all():
        raise InputError("every cell of the model's variables is empty, so there is nothing to fit")
    if (sizes := np.fmax.reduce(abs(table.values), initial=0)).max() > EXTREME:
        names = listing(compress(table.model.variables, sizes > EXTREME))
        raise InputError(f"the values of {names} are too large; rescale them")
    longest = max(evidence, key=len)
    what = f"the hidden variables of {len(longest):,} steps"
    check_memory(what, 8 * stored_numbers(table.budget, longest))


def _describe_impossible(table: History, error: UndecodableError) -> str:
    for index in range(len(table.shown)):
        try:
            filter_steps(table.budget, table.evidence(index))
        except UndecodableError:
            cause = describe_impossible(table, index, error)
            return f"{cause}; a probability or variance of 0 stays 0, so change it in the model"
    return str(error)


def _check_names(model: Model, budget: BeamBudget, evidence: list[Floats]) -> None:
    """A few labels cost too little likelihood to undo a start that has the states swapped."""
    target = budget.network.target
    labelled = [own for own in evidence if not np.isnan(own[:, target]).all()]
    if labelled and any(np.isnan(own[:, target]).any() for own in evidence):
        blind = (np.where(np.arange(own.shape[1]) == target, np.nan, own) for own in labelled)
        decoder, rng = Decoder("beam", path_only=True), generator(0, "fit")
        paths = np.concatenate([decode_sequence(decoder, budget, own, rng).path for own in blind])
        labels = np.concatenate([own[:, target] for own in labelled])
        known = ~np.isnan(labels)
        warn_if_misnamed(model.variables[target], labels[known].astype(int), paths[known])
