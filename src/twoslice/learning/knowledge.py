"""What the user knows of the edges, by name, and the rules that follow for a design's columns."""

import math
from collections import defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Ints
from twoslice.errors import InputError
from twoslice.learning.design import CLASS, Design
from twoslice.learning.families import ClassEdges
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
    unchanged: frozenset[str] = frozenset()  # readings that are not offered the class as a parent

    def rules(self, design: Design, by_kind: bool = True) -> Rules:
        """A rule about a variable or a lag that the design lacks has no effect.

        With `by_kind`, a categorical variable has only categorical parents. Once a curve is fitted,
        its edges are required, which settles their direction.
        """
        is_plain = not (design.drivers or design.factors or design.categories or design.identities)
        if is_plain and not (self.forbidden or self.required or design.bends):
            return NO_RULES
        columns: dict[tuple[str, int], list[int]] = defaultdict(list)
        for column, (variable, lag) in enumerate(zip(design.variables, design.lags, strict=True)):
            name = design.names[variable]
            for key in (name,) if name == design.class_column else (name, ANY):
                columns[key, lag].append(column)
                if lag:
                    columns[key, ANY_PAST].append(column)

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
        asked = [
            arc
            for source, target, lag in self.required
            for arc in product(columns[source, lag], columns[target, 0])
        ]
        rules = Rules((), forbidden, kinds)
        required = tuple(dict.fromkeys([*asked, *_memories(design, rules), *design.curved_arcs]))
        _check_room(design, required)
        return rules._replace(required=required)

    def class_edges(self, design: Design) -> ClassEdges:
        """A search decides which labels follow a given class, as it may follow them instead."""
        nodes = np.arange(design.past, design.size)
        if design.class_column is None:
            return ClassEdges(nodes < 0, nodes < 0)
        rules, class_node = self.rules(design), design.past + CLASS
        offered = design.is_numeric | (design.is_label & (design.regimes is not None))
        offered &= [name not in self.unchanged for name in design.names]
        required = np.isin(nodes, [b for a, b in rules.required if a == class_node])
        return ClassEdges(offered & ~rules.forbids(nodes, class_node), required)


def _kinds(design: Design, named: set[str]) -> tuple[Ints, Ints]:
    """Each kind's first column, and each column's kind."""
    named = named | design.steady | {str(design.class_column)}
    is_single = ~design.responds | [name in named for name in design.names]
    groups = np.where(is_single, 2 + np.arange(len(is_single)), design.is_numeric)
    keys = groups[design.variables] * (design.lags.max() + 1) + design.lags
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _memories(design: Design, rules: Rules) -> list[Edge]:
    """The class, and a steady label, follow their own last value."""
    remembering = design.is_class | (design.is_steady & design.is_label)
    columns = (np.flatnonzero(design.variables == v).tolist() for v in np.flatnonzero(remembering))
    arcs = [(each[-2], each[-1]) for each in columns if len(each) > 1]
    return [(source, target) for source, target in arcs if not rules.forbids(target, source)]


def _check_room(design: Design, required: tuple[Edge, ...]) -> None:
    states: dict[str, list[int]] = defaultdict(list)
    for source, target in required:
        count = int(design.state_counts[design.variables[source]])
        states[design.names[target - design.past]].append(count or 1)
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

    The class acts on the other variables only within a step.
    """
    forbidden = np.zeros((len(first), len(first)), dtype=bool)
    for variable, name in enumerate(design.names):
        node, is_steady = kinds[design.past + variable], name in design.steady
        if not design.responds[variable] or (is_steady and design.past_lags):
            forbidden[node] = design.variables[first] != variable
        if name in design.identities and design.past_lags:
            forbidden[node] = forbidden[:, node] = True
        if is_steady or name == design.class_column:  # a steady past says no more than the present
            earlier = kinds[(design.variables == variable) & (design.lags > 0)]
            forbidden[:, earlier] = True
            forbidden[node, earlier[-1:]] = name not in design.categories
    forbidden[:, design.is_factor[first]] = True
    return forbidden
