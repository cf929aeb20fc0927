"""What the user knows of the edges, by name, and the rules that follow for a design's columns."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.data.design import Design
from twoslice.errors import InputError, listing, option
from twoslice.structure.rules import NO_RULES, Rules

ANY = "*"
ANY_PAST = -1  # stands for every lag above 0
MOST_REQUIRED = 48  # parents of one variable

NamedEdge = tuple[str, str, int]  # source, target, lag


class Knowledge(NamedTuple):
    forbidden: tuple[NamedEdge, ...] = ()  # either end may be ANY reading
    required: tuple[NamedEdge, ...] = ()
    class_targets: tuple[
        tuple[str, bool], ...
    ] = ()  # readings that the class must or must not move

    def rules(self, design: Design) -> Rules:
        """A rule about a lag that the design lacks has no effect."""
        if not (self.forbidden or self.required or design.drivers or design.factors):
            return NO_RULES
        if lost := sorted(
            {end for edge in self.required for end in edge[:2]} - {*design.names} - design.steady
        ):
            raise InputError(
                f"{option('knowledge')} requires edges at {listing(lost)}, which can have none"
            )
        columns: dict[tuple[str, int], list[int]] = defaultdict(list)
        for column, (variable, lag) in enumerate(zip(design.variables, design.lags, strict=True)):
            for name in (design.names[variable], ANY):
                columns[name, lag].append(column)
                columns[name, ANY_PAST] += [column] * bool(lag)
        forbidden = _ruled_out(design)
        for source, target, lag in self.forbidden:
            forbidden[np.ix_(columns[target, 0], columns[source, lag])] = True
            if lag:  # for the learners that do not know time
                forbidden[np.ix_(columns[source, lag], columns[target, 0])] = True
        required = tuple(
            (column, columns[target, 0][0])
            for source, target, lag in self.required
            for column in columns[source, lag]
        )
        for child, count in Counter(child for _, child in set(required)).most_common(1):
            if count > MOST_REQUIRED:
                name = design.names[child - design.past]
                raise InputError(f"{name!r} would need over {MOST_REQUIRED} parents")
        return Rules(tuple(dict.fromkeys(required)), forbidden)

    def class_edges(self, design: Design) -> Floats:
        """For each reading: 1 if the class must change it, 0 if it must not, NaN if unknown."""
        known = dict(self.class_targets)
        return np.where(design.responds, [known.get(name, np.nan) for name in design.names], 0)


def _ruled_out(design: Design) -> Bools:
    """A driver's only parent is its own past. The factors' edges are not searched for."""
    forbidden = np.zeros((design.size, design.size), dtype=bool)
    for variable in np.flatnonzero(~design.responds):
        own = design.variables == variable
        forbidden[design.past + variable] = ~own
        if design.names[variable] in design.steady:  # its past says no more than its present
            forbidden[:, own & (design.lags > 0)] = True
    forbidden[:, design.is_factor] = True
    return forbidden
