"""What the user knows of the edges, by name, and the rules that follow for a design's columns."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.data.design import Design
from twoslice.errors import InputError, listing, option
from twoslice.structure.rules import NO_RULES, Rules

ANY = "*"

NamedEdge = tuple[str, str, int]  # source, target, lag


class Knowledge(NamedTuple):
    forbidden: tuple[NamedEdge, ...] = ()  # either end may be ANY reading
    required: tuple[NamedEdge, ...] = ()
    class_targets: tuple[
        tuple[str, bool], ...
    ] = ()  # readings that the class must or must not move

    def rules(self, design: Design) -> Rules:
        """A rule about a lag that the design lacks has no effect."""
        if not (self.forbidden or self.required):
            return NO_RULES
        if lost := sorted({end for edge in self.required for end in edge[:2]} - {*design.names}):
            raise InputError(
                f"{option('knowledge')} requires edges at {listing(lost)}, which can have none"
            )
        columns: dict[tuple[str, int], list[int]] = defaultdict(list)
        for column, (variable, lag) in enumerate(zip(design.variables, design.lags, strict=True)):
            for name in (design.names[variable], ANY):
                columns[name, lag].append(column)
        forbidden = np.zeros((design.size, design.size), dtype=bool)
        for source, target, lag in self.forbidden:
            forbidden[np.ix_(columns[target, 0], columns[source, lag])] = True
            if lag:  # for the learners that do not know time
                forbidden[np.ix_(columns[source, lag], columns[target, 0])] = True
        required = tuple(
            (column, columns[target, 0][0])
            for source, target, lag in self.required
            for column in columns[source, lag]
        )
        return Rules(required, forbidden)

    def class_edges(self, design: Design) -> Floats:
        """For each reading: 1 if the class must change it, 0 if it must not, NaN if unknown."""
        known = dict(self.class_targets)
        return np.array([known.get(name, np.nan) for name in design.names], float)
