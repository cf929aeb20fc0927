"""Reading a user's table of forbidden and required edges."""

import re
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import compress, product
from typing import NamedTuple

from twoslice.data.cells import as_text, unescaped
from twoslice.data.formats import is_frame, to_frame
from twoslice.data.table import Data, Layout, Table, read_table
from twoslice.errors import InputError, at, listing, nearest, option
from twoslice.learning.design import Design
from twoslice.learning.knowledge import ANY, ANY_PAST, Knowledge, NamedEdge
from twoslice.structure.scores import MOST_REQUIRED

COLUMNS = ("rule", "source", "target", "lag")


class Statement(NamedTuple):
    """A row of the table, at one lag."""

    place: str
    rule: str
    source: str
    target: str
    lag: int


def read_knowledge(
    given: Data | None, design: Design, read: set[str], others: set[str], layout: Layout
) -> Knowledge:
    """Rules may name any column that was `read`, and may forbid edges at `others` too."""
    if given is None or (is_frame(given) and not len(to_frame(given))):
        return Knowledge()
    table = read_table(given, "knowledge", Layout(encoding=layout.encoding, labels=COLUMNS))
    class_column = design.class_column
    readings = [name for name in design.names if name != class_column]
    with at(table.name):
        statements = [*_parse(table, sorted({*design.names, *read}), others)]
        rules = [each for each in statements if not _is_class_past(each, class_column)]
        required = _required(rules, readings)
        forbidden = {rule[2:]: rule.place for rule in rules if rule.rule == "forbid"}
        _check_consistent(forbidden, required, class_column)
        _check_possible(required, design)
    return Knowledge(tuple(forbidden), tuple(sorted(required)))


def _is_class_past(statement: Statement, class_column: str | None) -> bool:
    """Such a rule can only agree with the model, or be refused."""
    place, rule, source, target, lag = statement
    if source != class_column or not lag:
        return False
    is_chain = source == target and lag in (1, ANY_PAST)
    if (rule == "require") != is_chain:
        raise InputError(
            f"{place}: the class always has its own last value as a parent, and changes readings "
            "only at lag 0"
        )
    return True


def _parse(table: Table, names: list[str], others: set[str]) -> Iterator[Statement]:
    columns = {name.lower(): name for name in table.frame}
    if absent := [name for name in COLUMNS if name not in columns]:
        raise InputError(f"the columns are {listing(COLUMNS)}, and {listing(absent)} is not there")
    known = {*names, ANY}
    cells = zip(*(as_text(table.frame[columns[name]]) for name in COLUMNS), strict=True)
    for row, (rule, *ends, lag) in enumerate(cells):
        if not any([rule, *ends, lag]):
            continue
        if (rule := rule.lower()) not in ("forbid", "require"):
            raise table.fault("rule", row, f"{rule!r} is neither forbid nor require")
        if lag != ANY and not re.fullmatch(r"[0-9]{1,9}(\.0)?", lag):
            raise table.fault("lag", row, f"{lag!r} is not a whole number from 0 up, or {ANY}")
        lags = [0, ANY_PAST] if lag == ANY else [int(float(lag))]
        source, target = map(unescaped, ends)
        for column, name in (("source", source), ("target", target)):
            if name not in known and not (rule == "forbid" and name in others):
                raise table.fault(
                    column, row, f"{name!r} is not a variable; {nearest(name, names)}"
                )
        if rule == "require" and source == target != ANY and lags == [0]:
            raise table.fault("lag", row, f"{source!r} cannot be its own parent within a step")
        yield from (Statement(table.place(row), rule, source, target, each) for each in lags)


def _required(rules: list[Statement], names: list[str]) -> dict[NamedEdge, str]:
    """Each required edge, with the place of its rule."""
    edges: dict[NamedEdge, str] = {}
    parents = Counter[str]()
    for place, rule, *ends, lag in rules:
        choices = (names if end == ANY else [end] for end in ends)
        for source, target in product(*choices) if rule == "require" else ():
            if (lag or source != target) and (source, target, lag) not in edges:
                edges[source, target, lag] = place
                parents[target] += 1
                if parents[target] > MOST_REQUIRED:
                    raise InputError(f"{place}: {target!r} would need over {MOST_REQUIRED} parents")
    return edges


def _check_consistent(
    forbidden: dict[NamedEdge, str], required: dict[NamedEdge, str], class_column: str | None
) -> None:
    within: TopologicalSorter[str] = TopologicalSorter()
    lagged = sorted({lag for *_, lag in forbidden if lag})
    for (source, target, lag), place in required.items():
        overlapping = lagged if lag == ANY_PAST else [lag, ANY_PAST] if lag else [0]
        sources, targets = (
            [end] if end == class_column else [end, ANY] for end in (source, target)
        )
        for edge in product(sources, targets, overlapping):
            if edge in forbidden:
                shown = max(lag, edge[2], 1) if lag else 0  # either may be ANY_PAST
                raise InputError(
                    f"{place} requires the edge from {source!r} to {target!r} at lag "
                    f"{shown}, and {forbidden[edge]} forbids it"
                )
        if not lag:
            within.add(target, source)
    try:
        within.prepare()
    except CycleError as error:
        raise InputError(f"the required edges form a cycle: {' -> '.join(error.args[1])}") from None


def _check_possible(required: dict[NamedEdge, str], design: Design) -> None:
    for (source, target, lag), place in required.items():
        if target in design.drivers and source != target:
            raise InputError(f"{place} requires an edge into {option('driver', target)}")
        if target == design.class_column and design.regimes:
            raise InputError(f"{place} requires an edge into a regime, which follows only its past")
        if target in design.categories and source in compress(design.names, design.is_numeric):
            raise InputError(
                f"{place} requires an edge from {source!r} to {target!r}, but a categorical "
                "variable has only categorical parents"
            )
        if target in design.steady - design.drivers and source != target:
            raise InputError(f"{place} requires an edge into {target!r}, which never changes")
        if (
            source in design.steady
            and lag
            and (source != target or source not in design.categories)
        ):
            name = option("driver", source) if source in design.drivers else repr(source)
            raise InputError(
                f"{place} requires a lag of {name}, whose past says no more than its present; "
                "use lag 0"
            )
