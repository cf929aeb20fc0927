"""Decoding held-out rows where the class is one of several categorical variables."""

import numpy as np

from twoslice.compute import Bools, Ints, parallel_map
from twoslice.data.design import Design
from twoslice.data.labels import UNLABELLED
from twoslice.estimate.held_out import HeldOut, assign_folds, with_margin
from twoslice.estimate.statistics import FamilyStatistics, gather
from twoslice.graph.pdag import Pdag
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.plan import is_within_reach, make_plan
from twoslice.model.model import Model
from twoslice.model.network import compile_model
from twoslice.stats.draws import generator


def known_labels(design: Design) -> Ints:
    """Each step's class, as the table gave it."""
    variable = design.names.index(str(design.class_column))
    is_known = ~np.isnan(design.values[:, variable])
    is_known &= True if design.empty is None else ~design.empty[:, variable]
    return np.where(is_known, design.values[:, variable], UNLABELLED).astype(np.int64)


def decode_held_out(design: Design, dag: Pdag, initial: FamilyStatistics, threads: int) -> HeldOut:
    labels = known_labels(design)[design.rows]
    folds = assign_folds(labels)

    def of_fold(fold: int) -> list[HeldOut]:
        held = folds == fold
        model = gather(design if held.all() else design.take(~held), dag).maximise(initial)
        near = with_margin(held)
        return _decode(design, model, design.rows[near], np.where(held, labels, UNLABELLED)[near])

    parts = parallel_map(of_fold, np.unique(folds).tolist(), threads)
    return HeldOut(*map(np.concatenate, zip(*(own for part in parts for own in part), strict=True)))


def _decode(design: Design, model: Model, rows: Ints, labels: Ints) -> list[HeldOut]:
    """One for each stretch of the rows. Only those with a label count."""
    plan, depth, found = make_plan(compile_model(model)), design.past_lags[-1], []
    order, target = [design.names.index(name) for name in model.variables], plan.network.target
    breaks, rng = np.flatnonzero(np.diff(rows) != 1) + 1, generator(0, "unused")
    for own, truth in zip(np.split(rows, breaks), np.split(labels, breaks), strict=True):
        scored: Bools = truth != UNLABELLED
        if not scored.any():
            continue
        steps = slice(own[0] - depth, own[-1] + 1)
        evidence = design.values[steps].take(order, axis=1)
        evidence[:, target] = np.nan
        # A filled cell was drawn knowing its row's label, and would give it away.
        if design.empty is not None:
            holed = np.where(design.empty[steps][:, order], np.nan, evidence)
            evidence = holed if is_within_reach(plan, holed) else evidence
        posterior = decode_sequence(Decoder("beam"), plan, evidence, rng)
        path = posterior.path[depth:][scored]
        chances = posterior.marginals[depth:][scored, posterior.starts[target] + path]
        found.append(HeldOut(truth[scored], path, chances))
    return found
