"""The doubt about a transition's numbers, and how far its held-out errors pass those it expects."""

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve

from twoslice.compute import Floats
from twoslice.learning.cleaning import SPIKE, Cleaned
from twoslice.learning.drift import drifting_lags, unfiltered_errors
from twoslice.learning.dynamics import Dynamics, is_integrated, stabilised, toward_unit_root
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit
from twoslice.learning.walks import whitened
from twoslice.model.doubt import COVERAGES, HORIZONS, WeightDoubt, half_width
from twoslice.model.scales import Scale

TREND = 2  # the factor by which a trend widens the doubt about the mean, at the table's end
MOST_ORIGINS, MOST_CELLS = 2000, 10_000_000  # the cells are origins × steps × variables
SHOCKS = 64  # that are followed apart; more share a column
ERRORS = 2  # standard errors, within which a stretch counts as 1
DIGITS = 5


def posterior(
    fit: Fit, transition: SliceFit, auto: bool
) -> tuple[SliceFit, dict[str, WeightDoubt]]:
    """The transition, which `auto` corrects for the long run, and the doubt about its numbers."""
    transition = stabilised(transition) if auto else transition
    design, integrated, doubts = transition.design, is_integrated(transition) & auto, {}
    names = np.array([str(design.as_parent(column)) for column in range(design.size)])
    batches = [each.take(np.ones(len(each.summed.nodes), bool)) for each in transition.batches]
    for batch in batches:
        variables, parents = design.variables[batch.summed.nodes], batch.summed.continuous_parents
        if not design.is_numeric[variables[0]]:
            continue
        centres, covariances = batch.covariances(design)
        for family in np.flatnonzero(integrated[variables]).tolist():
            toward_unit_root(design, batch, family, covariances[family], integrated)
        covariances[:, 0, 0] *= TREND**2 if fit.choices.trend else 1
        roots = _rounded(np.linalg.cholesky(covariances * (1 + 1e-6 * np.eye(len(covariances.T)))))
        centres = centres[:, : 0 if fit.choices.drift or fit.choices.levels else None]
        for v, *parts, root in zip(
            variables, names[parents].tolist(), centres.tolist(), roots.tolist(), strict=True
        ):
            if design.is_varying[v] and design.names[v] not in design.identities:
                doubts[design.names[v]] = WeightDoubt(
                    *parts, [row[:n] for n, row in enumerate(root, 1)]
                )
    return SliceFit(design, batches), doubts


def stretches(
    fit: Fit, transition: SliceFit, cleaned: Cleaned, far: bool
) -> dict[str, list[list[float]]]:
    """As `Doubt` has them; one step ahead unless `far`. A variable whose errors fit is left out.

    A forecast's error is the response to the innovations after its origin, so none need be made.
    """
    design, size = transition.design, len(transition.design.names)
    errors = unfiltered_errors(transition, fit.whole.only(fit.usable))
    deviations = transition.residuals(design)[1]
    noise = np.sqrt(np.mean(deviations**2, axis=0)) * design.is_varying
    errors *= noise / deviations / design.efficiency**0.5
    follows = pd.Series(design.rows).groupby(design.rows - np.arange(len(errors))).cumcount(False)
    horizons = [
        h
        for h in HORIZONS
        if h == 1
        or (
            far
            and 4 * h <= len(errors)
            and 200 * h * size <= MOST_CELLS
            and (follows >= h).mean() > 0.25
        )
    ]
    steps, kernel = horizons[-1], np.eye(horizons[-1], 1) * noise
    if fit.choices.drift:
        errors, kernel = whitened(errors, design, drifting_lags(design, fit.choices), noise, steps)
    origins = np.flatnonzero(follows >= steps - 1)
    origins = origins[:: 1 + len(origins) // min(MOST_ORIGINS, MOST_CELLS // (steps * size))]
    shocks = errors[origins + np.arange(steps)[:, None]].mT
    if fit.choices.drift:
        shocks = fftconvolve(shocks, (kernel / np.where(noise, kernel[0], 1))[..., None], axes=0)[
            :steps
        ]
    dynamics, picked = Dynamics(transition), np.subtract(horizons, 1)
    misses = abs(np.array([*dynamics.respond(shocks)])[picked])
    apart = (
        np.eye(min(size, SHOCKS))[np.arange(size) % SHOCKS]
        * np.sign(np.cos(np.arange(size) ** 2))[:, None]
    )
    squares = [np.vecdot(each, each) for each in dynamics.respond(kernel[..., None] * apart)]
    expected = np.sqrt(np.cumsum(squares, axis=0)[picked]).clip(np.finfo(float).tiny)

    for name, spikes in cleaned.set_aside.query(f"reason == '{SPIKE}'").groupby("variable").value:
        if name in design.names:
            variable, count = (
                design.names.index(name),
                round(len(spikes) * len(origins) / len(errors)),
            )
            values = cleaned.scales.get(name, Scale()).apply(spikes.to_numpy())
            sizes = np.quantile(abs(values - design.centres[variable]), np.linspace(0, 1, count))
            misses[:, variable, :count] = sizes
    levels, widths = np.array(COVERAGES)[:, None, None], half_width(COVERAGES)[:, None, None]
    logs = np.log((np.quantile(misses, COVERAGES, axis=2) / widths / expected).clip(0.01, 1e6))
    # Origins within one horizon of each other share their errors.
    counts = np.minimum(len(origins), 2 * len(errors) / (1 + np.array(horizons)))[:, None]
    variances = levels * (1 - levels) / counts * np.pi / 2 * np.exp(widths**2) / widths**2
    logs *= (1 - ERRORS**2 * variances / (logs**2).clip(1e-9)).clip(0)
    factors = np.exp(logs).T.round(2).tolist()
    return {
        design.names[v]: factors[v]
        for v in np.flatnonzero((abs(logs) > 0.05).any(axis=(0, 1)) & (noise > 0))
    }


def _rounded(numbers: Floats) -> Floats:
    powers = 10.0 ** (DIGITS - np.ceil(np.log10(abs(numbers).clip(1e-300))))
    return np.round(numbers * powers) / powers
