"""The option `regimes` of `learn`: the hidden class that it adds, and what the summary says."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from twoslice.compute import Floats
from twoslice.data.labels import UNLABELLED
from twoslice.errors import InputError, counted, listing, option
from twoslice.learning.checks.regimes import durations, sizes
from twoslice.learning.design import Design
from twoslice.learning.fitting import Fit
from twoslice.learning.regressions import Regressions
from twoslice.learning.request import AUTO
from twoslice.model.model import Parent
from twoslice.model.names import unused_names

MOST_CHOSEN = 16  # regimes
SHOWN = 3  # differences, for each regime
ROUNDING = 1e-6
NOTABLE = 0.01  # nats a row


def with_hidden_class(design: Design, regimes: int | str, taken: set[str]) -> tuple[Design, range]:
    """Also returns the numbers of regimes to try. The design's states are only the user's."""
    if design.class_column is None:
        (name,), nothing = unused_names(["regime"], taken), np.full_like(design.classes, UNLABELLED)
        design = replace(design, class_column=name, classes=nothing, states=())
    labels = len(design.states)
    if regimes == AUTO:
        least = max(labels, 1)
        return design, range(least, max(least, MOST_CHOSEN) + 1)
    if int(regimes) < labels:
        raise InputError(
            f"{option('regimes', regimes)} counts the labels of "
            f"{option('class_column', design.class_column)} too, and there are {labels}"
        )
    return design, range(int(regimes), int(regimes) + 1)


def describe_regimes(fit: Fit, regressions: Regressions, labels: int) -> Iterator[str]:
    """`labels` is how many of the states the user named."""
    assert fit.regimes
    design, (scores, agreement) = fit.design, fit.regimes
    if len(scores) > 1:
        best = max(scores.values())
        shortfalls = "; ".join(f"{count}: {best - score:,.0f}" for count, score in scores.items())
        yield f"Penalised log-likelihood below the best, by number of regimes: {shortfalls}."
    if not design.has_classes:
        yield "One regime: the model does not switch."
        return
    changed = listing(compress(design.names, regressions.class_effects)) or "no reading"
    order = "the labels first, and then the commonest" if labels else "the commonest first"
    yield f"The class {design.class_column!r} has {len(design.states)} regimes, {order}."
    yield f"It changes {changed}."
    if not np.isnan(agreement):
        yield f"From the readings alone, {agreement:.1%} of the fitted labels are decoded."
    shares = sizes(design) / sizes(design).sum()
    for regime, (state, duration) in enumerate(zip(design.states, durations(design), strict=True)):
        lasting = f", {counted(round(duration), 'row')} at a time on average" * bool(duration)
        yield f"  {state}: {shares[regime]:.1%} of the rows{lasting}"
        for difference in _differences(design, regressions, shares, regime):
            yield f"    {difference}"


def _differences(design: Design, fit: Regressions, shares: Floats, regime: int) -> list[str]:
    """From the other regimes' average. The largest come first, in about nats a row."""
    assert design.regimes is not None
    others = np.where(np.arange(len(shares)) == regime, 0, shares)
    if not (shares[regime] and others.sum()):
        return []
    memberships = design.regimes.memberships[design.rows]
    groups = np.array([memberships[:, regime], 1 - memberships[:, regime]])
    means = groups @ design.values[design.rows] / np.maximum(groups.sum(axis=1, keepdims=True), 1)
    weights, noises = (
        np.array([each[regime], others @ each / others.sum()])
        for each in (fit.weights, np.sqrt(fit.variances))
    )
    means[abs(means) < ROUNDING * design.scales] = 0
    parents, shifts = design.variables[fit.sources], (means[0] - means[1]) / design.scales
    within = np.maximum(1 - shares[regime] * others.sum() * shifts**2, ROUNDING)
    # By their errors, as the weights of parents that move together can be large and cancel.
    by_weight = (weights[0] - weights[1]) / fit.errors / np.sqrt(len(memberships))
    divergences = np.concatenate(
        [
            shifts**2 / within / 2 * (fit.class_effects > 0),
            np.log(noises[0] / noises[1]) ** 2,
            by_weight**2 / 2 * ~design.is_factor[fit.sources],
        ]
    )
    subjects = [
        *(f"the mean of {name}" for name in design.names),
        *(f"the noise of {name}" for name in design.names),
        *(
            f"the weight of {Parent(design.names[parent], lag)} -> {design.names[target]}"
            for parent, lag, target in zip(
                parents, design.lags[fit.sources], fit.targets, strict=True
            )
        ),
    ]
    own, elsewhere = np.hstack([means, noises, weights])
    return [
        f"{subjects[index]} is {own[index]:.4g}, against {elsewhere[index]:.4g} elsewhere"
        for index in np.argsort(-divergences, kind="stable")[:SHOWN]
        if divergences[index] > NOTABLE
    ]
