"""Checking a user's choice of decoder against the model and the data."""

import math
from numbers import Real

import numpy as np

from twoslice.compute import Floats
from twoslice.errors import (
    InputError,
    check_choice,
    check_count,
    check_unused,
    listing,
    option,
    options,
)
from twoslice.inference.exact import check_enumerable
from twoslice.inference.methods import Decoder
from twoslice.inference.mixture.budget import BeamBudget, check_storage, excess, is_within_reach
from twoslice.model.conditional import Parent
from twoslice.model.model import Model
from twoslice.model.network import (
    NO_CLASS,
    Network,
    class_count,
    class_is_chain,
    has_curves,
    is_noiseless,
    longest_lags,
)

METHODS = ("beam", "exact", "grouped", "iterative")
BELIEFS = ("is", "vmp", "exact")
DEFAULT_BELIEF, DEFAULT_GROUP, DEFAULT_SAMPLES = "is", 2, 10_000
EFFORTS = (0.01, 1000)
MAX_CELLS = 5_000_000  # steps × variables, for the paper's methods
MAX_WINDOW_ENTRIES = 2**25  # windows × classes ** group
MAX_ITERATIVE_STEPS = 1_000  # its time grows with the square
ADVISED_UPDATES = 3e7  # of a cell, by the iterative method: about a minute


def choose_decoder(
    method: str,
    belief: str | None,
    group: int | None,
    samples: int | None,
    effort: float | None,
    online: bool,
) -> Decoder:
    check_choice("method", method, METHODS)
    if method in ("beam", "exact"):
        check_unused(option("method", method), belief=belief, group=group, samples=samples)
    if method == "beam":
        return Decoder(method, online=online)
    check_unused(option("method", method), effort=effort, online=online or None)
    if method == "exact":
        return Decoder(method)
    if method == "iterative":
        check_unused(option("method", method), group=group)
    decoder = Decoder(
        method,
        DEFAULT_BELIEF if belief is None else belief,
        DEFAULT_GROUP if group is None else group,
        DEFAULT_SAMPLES if samples is None else samples,
    )
    check_choice("belief", decoder.belief, BELIEFS)
    if decoder.belief != "is":
        check_unused(option("belief", belief), samples=samples)
    check_count("group", decoder.group)
    check_count("samples", decoder.samples)
    return decoder


def choose_effort(effort: float | None) -> float:
    if effort is None:
        return 1.0
    if not isinstance(effort, Real) or not EFFORTS[0] <= effort <= EFFORTS[1]:
        raise InputError(
            f"{option('effort')} must be from {EFFORTS[0]} to {EFFORTS[1]}, not {effort!r}"
        )
    return float(effort)


def check_applies(decoder: Decoder, model: Model, network: Network) -> None:
    if decoder.method == "grouped" and not class_is_chain(network):
        name = model.variables[network.target]
        parents = model.conditional(name, initial=True).parents + model.conditional(name).parents
        others = dict.fromkeys(parent for parent in parents if parent != Parent(name, 1))
        past = "previous step" if any(parent.name == name for parent in others) else "past"
        raise InputError(
            f"the grouped method needs a class with no parent but its own {past}, and {name!r} has "
            f"{listing(others)}; use {option('method', 'beam')}"
        )
    if decoder.belief == "vmp" and (obstacle := _mean_field_obstacle(network)):
        raise InputError(
            f"{option('belief', 'vmp')} cannot take {obstacle}; use {option('method', 'beam')}"
        )


def check_reach(budget: BeamBudget, evidence: Floats) -> None:
    """Refuse a sequence with a step that is too large for beam."""
    if cause := excess(budget, evidence):
        raise InputError(f"{cause}; use {_instead(budget.network, evidence)}")


def check_length(decoder: Decoder, budget: BeamBudget, evidence: Floats) -> None:
    """Refuse a sequence that the decoder could not finish. For beam, it must be within reach."""
    if decoder.method == "beam":
        if not decoder.online:
            check_storage(budget, evidence)
        return
    network, steps = budget.network, len(evidence)
    beam = option("method", "beam")
    instead = beam if is_within_reach(budget, evidence) else _instead(network, evidence)
    if decoder.belief == "exact":
        check_enumerable(network, evidence, instead)
    if decoder.belief == "is" and _has_noiseless_reading(network, evidence):
        raise InputError(
            f"{option('belief', 'is')} cannot weigh a reading of variance 0; use {beam}"
        )
    if steps > (most := _most_steps(decoder.method, network)):
        raise InputError(
            f"has {steps:,} steps, and the {decoder.method} method takes at most {most:,} here; "
            f"split it, or use {beam}"
        )
    group, classes = decoder.group_for(steps), class_count(network)
    digits = np.log(steps - group + 1) + group * np.log(classes)
    if decoder.method != "iterative" and digits > math.log(MAX_WINDOW_ENTRIES) + 1e-9:
        if decoder.method == "exact":
            raise InputError(
                f"the exact method holds all {classes}^{steps} class sequences, even with known "
                f"labels, and its limit is {MAX_WINDOW_ENTRIES:,}; use {instead}"
            )
        raise InputError(
            f"{steps - group + 1:,} windows of {classes}^{group} class combinations pass the "
            f"limit of {MAX_WINDOW_ENTRIES:,} entries; lower {option('group')}"
        )


def _most_steps(method: str, network: Network) -> int:
    most = MAX_CELLS // len(network.states)
    is_quadratic = method == "iterative" and network.target != NO_CLASS
    return min(most, MAX_ITERATIVE_STEPS) if is_quadratic else most


def _has_noiseless_reading(network: Network, evidence: Floats) -> bool:
    seen = ~np.isnan(evidence)
    return bool((is_noiseless(network) & [seen[0], seen[1:].any(axis=0)]).any())


def _mean_field_obstacle(network: Network) -> str:
    if is_noiseless(network).any():
        return "a variance of 0"
    if has_curves(network):
        return "a curve"
    if network.target != NO_CLASS and longest_lags(network)[network.target] > 1:
        return "the class as a parent at a lag above 1"
    return ""


def mean_field(network: Network, steps: int) -> str:
    """The options that take a sequence for which beam is out of reach, or "" if none do."""
    method = "grouped" if class_is_chain(network) else "iterative"
    if _mean_field_obstacle(network) or steps > _most_steps(method, network):
        return ""
    if method == "iterative" and steps**2 * len(network.states) > ADVISED_UPDATES:
        return ""
    return options(method=method, belief="vmp")


def _instead(network: Network, evidence: Floats) -> str:
    smaller = "a model with fewer hidden variables or shorter lags, or a table with fewer holes"
    return mean_field(network, len(evidence)) or smaller
