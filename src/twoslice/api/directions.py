"""Links within the step, whose direction a forecast or the blame for a fault may rest on."""

from collections import defaultdict
from collections.abc import Iterable

from twoslice.errors import listing, option, warn
from twoslice.model.model import Gaussian, Model


def links_within_step(model: Model) -> dict[str, list[str]]:
    """For each variable, its edges at lag 0 that join it to a reading and could be turned."""
    transition, links = model._slices[1], defaultdict(list)
    readings = set(model.observed or model.variables)

    def could_turn(parent: str, child: str) -> bool:
        if parent in model.discrete:
            return child in model.discrete and model.class_variable not in (parent, child)
        return any(isinstance(row, Gaussian) and row.variance for row in transition[parent].rows)

    for child in model.variables:
        for parent, lag in transition[child].parents:
            if not lag and could_turn(parent, child):
                for end, other in ((parent, child), (child, parent)):
                    if other in readings:
                        links[end].append(f"{parent} -> {child}")
    return dict(links)


def warn_of_directions(links: dict[str, list[str]], claim: str, names: Iterable[str]) -> bool:
    """Returns whether any of the variables has a link. `claim` is such as "the blame on"."""
    touched = [name for name in dict.fromkeys(names) if name in links]
    if touched:
        doubtful = dict.fromkeys(link for name in touched for link in links[name])
        warn(
            f"{claim} {listing(touched, 3)} rests on the direction of {listing(doubtful, 3)} "
            "within the step, which data seldom settle; it is safe if the model has it from "
            f"{option('driver')}, {option('knowledge')} or yourself"
        )
    return bool(touched)
