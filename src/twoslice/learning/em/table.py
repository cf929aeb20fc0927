"""The job of `fit`: checking a table's evidence, running EM on it, and checking the result."""

from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Floats, run_job
from twoslice.compute.draws import generator
from twoslice.compute.memory import check_memory
from twoslice.errors import InputError, at, listing
from twoslice.inference.evidence import Evidence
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
from twoslice.model.model import Model
from twoslice.model.network import compile_model, reparameterised

LEAST_SEQUENCES = 5  # to estimate the initial slice


def fit_table(
    evidence: Evidence, fix: list[Any], restarts: int, seed: int, threads: int
) -> tuple[Model, float, bool, pd.DataFrame]:
    """The fields of `Fitted`."""
    model, count = evidence.model, len(evidence.spans)
    network, given = compile_model(model), model.parameters()
    free = free_parameters(
        model, network, given, [*fix, INITIAL] if count < LEAST_SEQUENCES else fix
    )
    budget, sequences = make_budget(network), list(map(evidence.by_step, range(count)))
    for index in range(count):
        evidence.check_reach(budget, index)
    with at(evidence.source):
        _check_values(budget, evidence, max(sequences, key=len))
    evidence.warn_of_gaps()
    try:
        runs = run_job(
            lambda: fit_parameters(network, given, free, sequences, restarts, seed, threads)
        )
    except UndecodableError as error:
        raise InputError(run_job(partial(_describe_impossible, budget, evidence, error))) from None

    best = runs.best.best
    warn_of_runs(runs)
    warn_of_variances(model, network, free, best.result)
    hidden = np.any([np.isnan(values).any(axis=0) for values in sequences], axis=0)
    warn_of_states(model, network, free, best.result, hidden)
    if model.class_variable:
        budget = make_budget(reparameterised(network, best.result.parameters))
        run_job(partial(_check_names, model, budget, sequences))

    log_jacobian = float(evidence.log_jacobians.sum())
    rows = [
        (restart, iteration, log_evidence + log_jacobian)
        for restart, run in enumerate(runs.histories)
        for iteration, log_evidence in enumerate(run)
    ]
    history = pd.DataFrame(rows, columns=["restart", "iteration", "log_evidence"])
    codes = evidence.sequences.table.layout.missing
    fitted = model.with_parameters(best.result.parameters).for_tables(codes)
    return fitted, best.score + log_jacobian, runs.best.converged, history


def _check_values(budget: BeamBudget, evidence: Evidence, longest: Floats) -> None:
    if np.isnan(evidence.readings).all():
        raise InputError("every cell of the model's variables is empty, so there is nothing to fit")
    if (sizes := np.fmax.reduce(abs(evidence.readings), initial=0)).max() > EXTREME:
        names = listing(compress(evidence.model.variables, sizes > EXTREME))
        raise InputError(f"the values of {names} are too large; rescale them")
    what = f"the hidden variables of {len(longest):,} steps"
    check_memory(what, 8 * stored_numbers(budget, longest))


def _describe_impossible(budget: BeamBudget, evidence: Evidence, error: UndecodableError) -> str:
    for index in range(len(evidence.spans)):
        try:
            filter_steps(budget, evidence.by_step(index))
        except UndecodableError:
            cause = evidence.describe_impossible(budget, index, error)
            return f"{cause}; a probability or variance of 0 stays 0, so change it in the model"
    return f"{evidence.source}: {error}"


def _check_names(model: Model, budget: BeamBudget, sequences: list[Floats]) -> None:
    """A few labels cost too little likelihood to undo a start that has the states swapped."""
    target = budget.network.target
    labelled = [each for each in sequences if not np.isnan(each[:, target]).all()]
    if labelled and any(np.isnan(each[:, target]).any() for each in sequences):
        blind = (np.where(np.arange(each.shape[1]) == target, np.nan, each) for each in labelled)
        decoder, rng = Decoder("beam", path_only=True), generator(0, "fit")
        paths = np.concatenate([decode_sequence(decoder, budget, each, rng).path for each in blind])
        labels = np.concatenate([each[:, target] for each in labelled])
        known = ~np.isnan(labels)
        warn_if_misnamed(model.variables[target], labels[known].astype(int), paths[known])
