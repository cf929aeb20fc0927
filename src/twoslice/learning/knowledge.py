"""What the user knows of the edges, by name, and the rules that follow for a design's columns."""

import math
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import InputError, listing, option
from twoslice.learning.design import Design
from twoslice.structure.mixed.columns import MOST_GROUPS
from twoslice.structure.pdag import Edge
from twoslice.structure.rules import NO_RULES, Rules
from twoslice.structure.scores import MOST_REQUIRED

ANY = "*"
ANY_PAST = -1  # stands for every lag above 0

NamedEdge = tuple[str, str, int]  # source, target, lag


class Knowledge(NamedTuple):
    forbidden: tuple[NamedEdge, ...] = ()  # either end may be ANY reading
    required: tuple[NamedEdge, ...] = ()
    class_targets: tuple[
        tuple[str, bool], ...
    ] = ()  # readings that the class must or must not move

    def rules(self, design: Design, by_kind: bool = True) -> Rules:
        """A rule about a lag that the design lacks has no effect.

        With `by_kind`, a categorical variable has only categorical parents.
        """
        is_plain = not (design.drivers or design.factors or design.categories)
        if is_plain and not (self.forbidden or self.required):
            return NO_RULES
        if lost := sorted(
            {end for edge in self.required for end in edge[:2]} - {*design.names} - design.steady
        ):
            raise InputError(
                f"{option('knowledge')} requires edges at {listing(lost)}, which can have none"
            )
        columns: dict[tuple[str, int], list[int]] = defaultdict(list)
        for column, (variable, lag) in enumerate(zip(design.variables, design.lags, strict=True)):
            own = design.names[variable]
            for name in (own,) if own == design.class_column else (own, ANY):
                columns[name, lag].append(column)
                columns[name, ANY_PAST] += [column] * bool(lag)
        first, kinds = _kinds(design, {end for edge in self.forbidden for end in edge[:2]})
        forbidden = _ruled_out(design, first, kinds)
        numeric = design.is_numeric[design.variables[first]]
        if by_kind:
            forbidden[np.ix_(~numeric, numeric)] = True
        kinds_of = cache(lambda name, lag: np.unique(kinds[columns[name, lag]]))
        for source, target, lag in self.forbidden:
            forbidden[np.ix_(kinds_of(target, 0), kinds_of(source, lag))] = True
            if lag:  # for the learners that do not know time
                forbidden[np.ix_(kinds_of(source, lag), kinds_of(target, 0))] = True
        required = tuple(
            (column, columns[target, 0][0])
            for source, target, lag in self.required
            for column in columns[source, lag]
        )
        rules = Rules((), forbidden, kinds)
        required = tuple(dict.fromkeys([*required, *_memories(design, rules)]))
        _check_room(design, required)
        return rules._replace(required=required)

    def class_edges(self, design: Design) -> Floats:
        """For each reading: 1 if the class must change it, 0 if it must not, NaN if unknown."""
        known = dict(self.class_targets)
        return np.where(design.responds, [known.get(name, np.nan) for name in design.names], 0)


def _kinds(design: Design, named: set[str]) -> tuple[Ints, Ints]:
    """Each kind's first column, and each column's kind."""
    named = named | design.steady | {str(design.class_column)}
    is_single = ~design.responds | [name in named for name in design.names]
    groups = np.where(is_single, 2 + np.arange(len(is_single)), design.is_numeric)
    keys = groups[design.variables] * (design.lags.max() + 1) + design.lags
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _memories(design: Design, rules: Rules) -> list[Edge]:
    """A steady label, and a class that is one of the variables, follow their own last value."""
    names = sorted({*design.steady, str(design.class_column)} & design.categories.keys())
    nodes = [design.past + design.names.index(name) for name in names if design.past]
    arcs = [(node - len(design.names), node) for node in nodes]
    return [arc for arc in arcs if not rules.forbids(*arc[::-1])]


def _check_room(design: Design, required: tuple[Edge, ...]) -> None:
    states: dict[str, list[int]] = defaultdict(list)
    for source, target in required:
        own = int(design.state_counts[design.variables[source]])
        states[design.names[target - design.past]].append(own or 1)
    for name, of_parents in states.items():
        if len(of_parents) > MOST_REQUIRED:
            raise InputError(f"{name!r} would need over {MOST_REQUIRED} parents")
        if math.prod(of_parents) > MOST_GROUPS:
            raise InputError(
                f"the required parents of {name!r} have {math.prod(of_parents):,} combinations of "
                f"labels, and the limit is {MOST_GROUPS:,}"
            )


def _ruled_out(design: Design, first: Ints, kinds: Ints) -> Bools:
    """A driver's only parent is its own past. The factors' edges are not searched for.

    Where the class is a variable, it acts on the others within a step.
    """
    forbidden = np.zeros((len(first), len(first)), dtype=bool)
    for variable, name in enumerate(design.names):
        node, is_steady = kinds[design.past + variable], name in design.steady
        if not design.responds[variable] or (is_steady and design.past):
            forbidden[node] = design.variables[first] != variable
        if is_steady or name == design.class_column:  # a steady past says no more than the present
            earlier = kinds[(design.variables == variable) & (design.lags > 0)]
            forbidden[:, earlier] = True
            forbidden[node, earlier[-1:]] = name not in design.categories
    forbidden[:, design.is_factor[first]] = True
    return forbidden
