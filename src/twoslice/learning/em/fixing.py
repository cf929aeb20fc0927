"""Which of a model's numbers `fit` may change."""

from collections.abc import Iterable

from twoslice.errors import InputError, listing, nearest, option
from twoslice.model.model import Model
from twoslice.model.network import Network, row_owners
from twoslice.model.parameters import Parameters

INITIAL, ANY = "initial", "*"
PARTS = Parameters._fields


def free_parameters(
    model: Model, network: Network, numbers: Parameters, fix: Iterable[str]
) -> Parameters:
    """Masks. A zero stays zero, and a variance of 0 leaves EM no way to move its regression."""
    slices, variables = row_owners(network)
    noisy = (network.states[variables] == 0) & (numbers.variance > 0)
    possible = numbers.probabilities > 0
    free = Parameters(
        possible & (possible.sum(axis=1, keepdims=True) > 1),
        noisy.copy(),
        noisy[:, None] & (numbers.weights != 0),
        noisy,
    )
    for pattern in fix:
        if pattern == INITIAL:
            for mask in free:
                mask[slices == 0] = False
            continue
        name, part = _read_pattern(model, pattern)
        rows = slice(None) if name == ANY else variables == model.variables.index(name)
        for own in PARTS if part == ANY else [part]:
            getattr(free, own)[rows] = False
    return free


def _read_pattern(model: Model, pattern: object) -> tuple[str, str]:
    name, dot, part = str(pattern).rpartition(".")
    given = option("fix", pattern)
    if not dot:
        raise InputError(
            f"{given} must be {INITIAL!r} or VARIABLE.PART, with {ANY!r} for any variable; the "
            f"parts are {listing(PARTS)}"
        )
    if part not in (*PARTS, ANY):
        raise InputError(f"{given}: there is no part {part!r}; {nearest(part, PARTS)}")
    if name == ANY:
        return name, part
    if name not in model.variables:
        hint = nearest(name, model.variables)
        raise InputError(f"{given}: the model has no variable {name!r}; {hint}")
    own = PARTS[:1] if name in model.discrete else PARTS[1:]
    if part not in (*own, ANY):
        raise InputError(f"{given}: {name!r} has only {listing(own)}")
    return name, part
