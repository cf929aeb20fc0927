"""Which variables and which sequence a picture shows."""

from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from twoslice.api.showing import Variables
from twoslice.errors import InputError, nearest
from twoslice.model.model import Model

MOST_CHOSEN = 24


def chosen_variables(
    variables: Variables, known: Collection[str], most: int = MOST_CHOSEN
) -> list[str]:
    """The user's choice, checked. None gives an empty list."""
    if variables is None:
        return []
    several = isinstance(variables, Iterable) and not isinstance(variables, str)
    names = list(dict.fromkeys(map(str, variables if several else [variables])))
    if not 0 < len(names) <= most:
        raise InputError(f"a picture takes 1 to {most} variables, not {len(names):,}")
    for name in names:
        if name not in known:
            raise InputError(f"there is no variable {name!r} to draw; {nearest(name, known)}")
    return names


def chosen_sequence(sequence: object, labels: pd.Series, default: int) -> int:
    """The position of the user's choice among the sequences' labels."""
    if sequence is None:
        return default
    known = list(map(str, labels))
    if str(sequence) not in known:
        raise InputError(
            f"there is no sequence {str(sequence)!r} to draw; {nearest(sequence, known)}"
        )
    return known.index(str(sequence))


def link_counts(model: Model) -> Counter[str]:
    """How many edges join each variable to others."""
    return Counter(
        end
        for name, conditional in model._slices[1].items()
        for parent in conditional.parents
        if parent.name != name
        for end in (name, parent.name)
    )
