"""The posterior of a transition's numbers, and all else that a model knows of its own errors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.learning.cleaning import Cleaned
from twoslice.learning.dynamics import is_integrated, stabilised, toward_unit_root
from twoslice.learning.families import SliceFit
from twoslice.learning.held_out_errors import HeldOutErrors
from twoslice.learning.options import Choices
from twoslice.learning.stretches import measure_moves, measure_stretches
from twoslice.model.doubt import Doubt, WeightDoubt, half_width, rounded
from twoslice.structure.scores import default_penalty

TREND = 2  # the factor by which a trend widens the doubt about the mean, at the table's end
CURVE = 2.5  # that by which a curve widens the doubt about its slope: the root of its parameters
NEAR_MISS = 7.3  # in deviance, short of an edge's penalty. That leaves a link a chance of 2.5%

Weights = dict[str, WeightDoubt]


def posterior(transition: SliceFit, choices: Choices, auto: bool) -> tuple[SliceFit, Weights]:
    """The transition, which `auto` corrects for the long run, and the doubt about its numbers."""
    transition = stabilised(transition) if auto else transition
    design, integrated, doubts = transition.design, is_integrated(transition) & auto, {}
    names = np.array([str(design.as_parent(column)) for column in range(design.size)])
    curved = [source * design.size + target for source, target in design.curved_arcs]
    batches = [each.take(np.ones(len(each.summed.nodes), bool)) for each in transition.batches]
    for batch in batches:
        variables, parents = design.variables[batch.summed.nodes], batch.summed.continuous_parents
        if not design.is_numeric[variables[0]]:
            continue
        centres, covariances = batch.covariances(design)
        for family in np.flatnonzero(integrated[variables]).tolist():
            toward_unit_root(design, batch, family, covariances[family], integrated)
        covariances[:, 0, 0] *= TREND**2 if choices.trend else 1
        # A curve's slope is in doubt at each place, and its line carries that.
        bends = np.isin(parents * design.size + batch.summed.nodes[:, None], curved)
        widths = np.pad(bends, [(0, 0), (1, 0)]) * (CURVE - 1) + 1
        covariances *= widths[:, None] * widths[..., None]
        jitter = 1 + 1e-5 * np.eye(len(covariances.T))
        roots = np.linalg.cholesky(covariances * jitter).astype(float)
        centres = centres[:, : 0 if choices.drift or choices.levels else None]
        lists = (each.tolist() for each in (variables, names[parents], centres, rounded(roots)))
        for variable, sources, means, root in zip(*lists, strict=True):
            if design.is_varying[variable] and design.names[variable] not in design.identities:
                triangle = [row[:length] for length, row in enumerate(root, 1)]
                doubts[design.names[variable]] = WeightDoubt(sources, means, triangle)
    return SliceFit(design, batches), doubts


def add_near_misses(doubts: Weights, transition: SliceFit, pairs: pd.DataFrame) -> None:
    """In place, from the pairs of `weigh_pairs`. A lagged link that just failed may still be real.

    Its weight stays 0, and its band reaches one standard error past its estimate.
    """
    design = transition.design
    penalty = default_penalty(len(design.rows), design.size)
    gains = pairs.support**2 * penalty
    near = pairs[gains.between(max(penalty - NEAR_MISS, 1), penalty) & (pairs.source < design.past)]
    is_walk = is_integrated(transition)[design.variables]  # whose levels correlate by chance
    near = near[~(is_walk[near.source] & is_walk[near.target])]
    noise = transition.noise
    for source, node, gain in zip(near.source, near.target, gains[near.index], strict=True):
        parent, variable = design.as_parent(source), design.variables[source]
        doubt = doubts.get(design.names[node - design.past])
        if doubt and design.is_numeric[variable] and str(parent) not in doubt.parents:
            error = noise[node - design.past] / design.scales[variable] / len(design.rows) ** 0.5
            if len(doubt.centres) == len(doubt.parents):
                doubt.centres.append(float(design.centres[variable]))
            doubt.parents.append(str(parent))
            reach = rounded((gain**0.5 + 1) * error / half_width(0.95))
            doubt.root.append([0.0] * len(doubt.root) + [float(reach)])


def measure_errors(
    doubt: Doubt, held_out: HeldOutErrors, cleaned: Cleaned, far: bool, threads: int
) -> Doubt:
    """With its moves and stretches. A regime or a label may explain why a sequence moves more."""
    design, scores = held_out.design, held_out.scores * held_out.units
    moves, sizes = measure_moves(held_out.transition.design, design.values, design.rows, threads)
    sizes = np.where(bool(design.categories), 1, sizes)
    held_out = held_out._replace(scores=scores / sizes / design.efficiency**0.5)
    stretches = measure_stretches(held_out, cleaned, far)
    return replace(doubt, moves=moves, stretches=stretches)
