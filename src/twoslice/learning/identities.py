"""Readings that are linear functions of others across lags, as a stock is of its flows.

The search finds each such relation as a family with no noise, so other tables pay little. It is
then repeated without the function, whose past stays: a stock may well steer its flows.
"""

from itertools import compress, groupby

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.learning.design import Design
from twoslice.learning.knowledge import Knowledge
from twoslice.learning.redundancy import REDUNDANT, SPARE_ROWS, SUSPECT, warn_of_functions
from twoslice.model.conditional import Parent
from twoslice.structure.pdag import Pdag
from twoslice.structure.scores import default_penalty

SAMPLES = 100, 2000  # rows; the first may miss all moves of a reading that seldom moves
NOTHING = 1e-8  # of a deviation


def find_identities(raw: Design, dag: Pdag, knowledge: Knowledge) -> dict[str, list[Parent]]:
    """Each function's sources. They are warned of. `raw` has NaN in its empty cells."""
    exact = [each for family in _suspects(raw, dag) if (each := _identity(raw, family))]
    noisy = set(raw.variables.tolist()) - {raw.variables[family[-1]] for family, _ in exact}
    required = {end for edge in knowledge.required for end in edge[:2]}
    found: dict[int, list[int]] = {}
    for family, node in sorted(exact, key=lambda each: len(each[0])):
        sources = [column for column in family if column != node]
        if (
            noisy.intersection(raw.variables[family])  # or it is a motion of its own, like a wave
            and not found.keys() & family
            and len(sources) == len(next(iter(found.values()), sources))  # longer ones may be sums
            and raw.names[node - raw.past] not in required
            and not knowledge.rules(raw).forbids(node, np.array(sources)).any()
        ):
            found[node] = sources
    if len(found) == np.sum(raw.responds & ~raw.is_class):  # nothing would be left to search
        return {}
    named = {raw.as_parent(node).name: [*map(raw.as_parent, found[node])] for node in found}
    warn_of_functions(named, "other edges only from its past")
    return named


def _suspects(raw: Design, dag: Pdag) -> list[list[int]]:
    """The families, with the child last, in which the parents' changes give the child's."""
    rows, is_numeric = raw.rows[1:][np.diff(raw.rows) == 1], raw.is_numeric[raw.variables].tolist()
    families = [
        [*(parent for parent in sorted(parents) if is_numeric[parent]), node]
        for node, parents in enumerate(dag.parents)
        if is_numeric[node] and min(parents, default=node) < raw.past and len(rows) > SPARE_ROWS
    ]
    for sample in SAMPLES:
        batches, families = [list(each) for _, each in groupby(sorted(families, key=len), len)], []
        starts = rows[:: len(rows) // sample + 1, None] * len(raw.names)
        for batch in batches:
            places = starts + raw.offsets[batch][:, None]
            cells = raw.values.take(places) - raw.values.take(places - len(raw.names))
            cells[np.isnan(cells).any(axis=2)] = 0
            last = np.asarray(np.linalg.qr(cells, "r"))[..., -1]
            families += compress(batch, last[:, -1] ** 2 <= SUSPECT * np.vecdot(last, last))
    return families


def _identity(raw: Design, family: list[int]) -> tuple[list[int], int] | None:
    """The members that it needs, and the function, if it holds in the rows that have them all."""
    members: Ints = np.array(family, int)
    cells = pd.DataFrame(raw.cells(members).T, raw.rows).dropna()
    if len(cells) < len(family) + SPARE_ROWS or members.min(initial=raw.past) >= raw.past:
        return None
    terms = ((cells - cells.mean()) / cells.std()).fillna(0).to_numpy()
    weights = np.append(-np.linalg.lstsq(terms[:, :-1], terms[:, -1])[0], 1)
    misfit = np.std(terms @ weights)
    if not (is_needed := abs(weights) > min(misfit + NOTHING, SUSPECT)).all():
        return _identity(raw, members[is_needed].tolist())

    # A stock is the function, but not of a single flow that pulls it back: that is its difference.
    variables, is_now = raw.variables[members], members >= raw.past
    is_own_past = (variables[:, None] == variables) & ~is_now & is_now[:, None]
    has_past, carried = is_own_past.any(axis=1), -(is_own_past @ weights) / weights
    is_stock = (carried > 0) & (has_past.sum() == 1)
    if is_stock.any() and is_now.sum() == len({*variables}) == 2:
        flow, past = np.argmax(is_now & ~is_stock), np.argmax(is_own_past[is_stock])
        pull = np.mean(terms[:, flow] * terms[:, past]) * np.sign(weights[[flow, past]].prod())
        is_stock &= pull > -np.sqrt(default_penalty(len(cells), len(family)) / len(cells))
    last = np.lexsort([abs(weights), ~has_past, is_stock, raw.responds[variables], is_now])[-1]

    steps = cells[last].diff()[cells.index.diff() == 1].dropna()
    gaps = np.diff(np.unique(cells[last]))
    digit = gaps[gaps > NOTHING * cells[last].std()].min(initial=np.ptp(cells[last]))
    allowed = np.clip(len(family) * digit**2 / 6, REDUNDANT * steps.var(), SUSPECT * steps.var())
    holds = (misfit / weights[last] * cells[last].std()) ** 2 <= allowed
    is_often = np.count_nonzero(steps) >= SPARE_ROWS  # rare flags may follow each other by chance
    if not (holds and is_often and raw.responds[variables[last]]):
        return None
    is_recent = raw.lags[members] < raw.lags[members].max()  # a longer one may be the sum of two
    return _identity(raw, members[is_recent].tolist()) or (family, family[last])
