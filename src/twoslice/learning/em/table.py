"""The job of `fit`: checking a table's evidence, running EM on it, and checking the result.

EM converges just as readily on a useless optimum, so most of this is the last of the three.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, compress
from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, run_job
from twoslice.compute.draws import generator
from twoslice.errors import InputError, at, counted, listing, option, warn
from twoslice.inference.evidence import Evidence
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.budget import BeamBudget, check_storage, make_budget
from twoslice.inference.mixture.lattice import filter_sequence
from twoslice.inference.outliers import FAR
from twoslice.inference.posterior import UndecodableError, hidden_variables
from twoslice.learning.em.fixing import INITIAL, free_parameters
from twoslice.learning.em.loop import EmRun
from twoslice.learning.em.runs import FittedParameters, fit_parameters
from twoslice.learning.preparation import EXTREME
from twoslice.model.conditional import Parameters
from twoslice.model.curves import parents_of
from twoslice.model.model import Model
from twoslice.model.network import Network, compile_model, reparameterised, row_owners, rows_of

LEAST_SEQUENCES = 5  # to estimate the initial slice
COLLAPSING = 4  # how many times more variance a row has than its steps ask for
ALIKE = 1e-4  # the relative difference of two states' parameters
MISNAMED = 0.25  # the share of labels that another naming of the states would gain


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
        run, runs = run_job(
            lambda: fit_parameters(network, given, free, sequences, restarts, seed, threads)
        )
    except UndecodableError as error:
        raise InputError(run_job(partial(_describe_impossible, budget, evidence, error))) from None

    best = run.best
    _warn_of_runs(run, max(each.fall for each in runs))
    _warn_of_variances(model, network, free, best.result)
    hidden = np.any([hidden_variables(np.isnan(values)) for values in sequences], axis=0)
    _warn_of_states(model, network, free, best.result, hidden)
    unread = {*compress(model.variables, ~hidden_variables(~evidence.empty))}
    for name in model.curved:
        curves = model.conditional(name).curves
        if lacking := listing(sorted(unread & {a.name for c in curves for a in parents_of(c)})):
            warn(f"the transition of {name!r} is kept as given, as its curves need {lacking}")
    if model.class_variable:
        budget = make_budget(reparameterised(network, best.result.parameters))
        run_job(partial(_warn_if_misnamed, model, budget, sequences))

    log_jacobian = float(evidence.log_jacobians.sum())
    rows = [
        (restart, iteration, log_evidence + log_jacobian)
        for restart, each in enumerate(runs)
        for iteration, log_evidence in enumerate(each.history)
    ]
    history = pd.DataFrame(rows, columns=["restart", "iteration", "log_evidence"])
    codes = evidence.sequences.table.layout.missing
    fitted = model.with_parameters(best.result.parameters).for_tables(codes)
    if doubt := fitted.doubt:  # so that a backtest knows these rows for training rows
        until = max(doubt.until, float(evidence.sequences.positions.max()))
        fitted = replace(fitted, doubt=replace(doubt, until=until))
    return fitted, best.score + log_jacobian, run.converged, history


def _check_values(budget: BeamBudget, evidence: Evidence, longest: Floats) -> None:
    if np.isnan(evidence.readings).all():
        raise InputError("every cell of the model's variables is empty, so there is nothing to fit")
    if (extreme := abs(evidence.readings) > EXTREME).any():
        names = listing(compress(evidence.model.variables, np.sum(extreme, axis=0)))
        raise InputError(f"the values of {names} are too large; rescale them")
    check_storage(budget, longest)


def _describe_impossible(budget: BeamBudget, evidence: Evidence, error: UndecodableError) -> str:
    for index in range(len(evidence.spans)):
        try:
            filter_sequence(budget, evidence.by_step(index))
        except UndecodableError:
            cause = evidence.describe_impossible(budget, index, error)
            return f"{cause}; a probability or variance of 0 stays 0, so change it in the model"
    return f"{evidence.source}: {error}"


def _warn_of_runs(run: EmRun[FittedParameters], fall: float) -> None:
    if fall:
        warn(
            f"the likelihood fell by {fall:.3g} in one iteration, which exact EM cannot do, "
            "so rounding has spoilt it; rescale the readings, or lower the largest variances"
        )
    if not run.converged:
        warn(
            f"EM stopped after {counted(len(run.history) - 1, 'iteration')} without "
            "converging; fit the result again, or hold what the data cannot settle with "
            f"{option('fix')}"
        )
    if run.best.result.lost_precision:
        warn(PRECISION_LOST)


def _warn_of_variances(
    model: Model, network: Network, free: Parameters, fitted: FittedParameters
) -> None:
    (slices, variables), variance = row_owners(network), fitted.parameters.variance

    def owners(rows: Bools) -> str:
        return listing(model.variables[index] for index in np.unique(variables[rows]))

    wanted = fitted.wanted_variances
    if held := owners(free.variance & (slices == 1) & (COLLAPSING * wanted < variance)):
        warn(
            f"a variance of {held} was kept from collapsing on to rows that are few, all alike, or "
            f"an exact function of others; try fewer states, {option('restarts')}, or "
            f"{option('fix')}"
        )
    is_kept = ~free.variance & (slices == 0) & (variance > 0)
    if far := owners(is_kept & (wanted > FAR**2 * variance)):
        warn(
            f"the initial slice is kept as given, but the first steps of {far} are far from it, "
            "which distorts the fit; give it a larger variance, or a better intercept"
        )


def _warn_of_states(
    model: Model, network: Network, free: Parameters, fitted: FittedParameters, hidden: Bools
) -> None:
    """`hidden` says which variables are hidden at any step."""
    (_, variables), unused, alike = row_owners(network), [], []
    for index in np.flatnonzero(hidden & (network.states > 0)):
        name, rows = model.variables[index], variables == index
        states = model.discrete[name]
        is_unused = free.probabilities[rows].any(axis=0) & (fitted.counts[rows].sum(axis=0) < 0.5)
        unused += [f"{name} = {states[state]}" for state in np.flatnonzero(is_unused)]
        alike += [
            f"{name} = {a} or {b}" for a, b in _alike(model, network, fitted.parameters, name)
        ]
    advice = f"start them apart and nearer to the data, or try {option('restarts')}"
    if unused:
        warn(f"no step is in these states, so they are not fitted: {listing(unused)}; {advice}")
    if alike:
        warn(f"nothing tells these states apart: {listing(alike)}; {advice}")


def _warn_if_misnamed(model: Model, budget: BeamBudget, sequences: list[Floats]) -> None:
    """A few labels cost too little likelihood to undo a start that has the states swapped."""
    target, name = budget.network.target, model.class_variable
    labelled = [each for each in sequences if not np.isnan(each[:, target]).all()]
    if not (labelled and any(np.isnan(each[:, target]).any() for each in sequences)):
        return
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    blind = (np.where(np.arange(each.shape[1]) == target, np.nan, each) for each in labelled)
    decoder, rng = Decoder("beam", path_only=True), generator(0, "fit")
    paths = np.concatenate([decode_sequence(decoder, budget, each, rng).path for each in blind])
    labels = np.concatenate([each[:, target] for each in labelled])
    known, shares = ~np.isnan(labels), np.zeros((budget.network.states[target],) * 2)
    np.add.at(shares, (labels[known].astype(int), paths[known]), 1 / known.sum())
    if shares[linear_sum_assignment(shares, maximize=True)].sum() - shares.trace() > MISNAMED:
        warn(
            f"the fitted model decodes only {shares.trace():.0%} of the labels of {name!r}, as its "
            f"states have traded names; swap their starting numbers, or try {option('restarts')}"
        )


def _alike(
    model: Model, network: Network, parameters: Parameters, name: str
) -> Iterator[tuple[str, str]]:
    """The pairs of a variable's states under which all its children have the same parameters."""
    states, table = model.discrete[name], np.column_stack(parameters)
    by_state: list[Floats] = []
    for index, child in enumerate(model.variables):
        parents = model.conditional(child).discrete_parents
        sizes = [len(model.discrete[parent.name]) for parent in parents]
        grid = table[rows_of(network, 1, index)].reshape(*sizes, -1)
        axes = [axis for axis, parent in enumerate(parents) if parent.name == name != child]
        by_state += [np.moveaxis(grid, axis, 0).reshape(len(states), -1) for axis in axes]
    for a, b in combinations(range(len(states)), 2) if by_state else ():
        if all(np.allclose(part[a], part[b], rtol=ALIKE, atol=0) for part in by_state):
            yield states[a], states[b]
