"""A hash table of the fits that a search has made, as its runs and rounds ask for the same ones.

A key is the exclusive or of a random number for each member of the family (Zobrist, 1970). Threads
share the table without a lock: an entry is stored with the exclusive or of its key and its fit, so
that one half written matches no key (Hyatt and Mann, 2002). A fit is the same whoever makes it.
"""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel
from twoslice.compute.draws import generator
from twoslice.structure.mixed.scoring import Fitter, fit_with_each

MOST_ENTRIES = 2**22
ENTRIES_PER_PAIR = 8  # of columns
NODE, PARENT, CANDIDATE = 0, 1, 2


class Memo(NamedTuple):
    keys: Ints  # (3, columns + 1): for each column in each role
    entries: Ints  # (a power of 2, 4): a fit's bits, and then their check


class Unknown(NamedTuple):
    """One thread's workspace."""

    candidates: Ints
    places: Ints
    fits: Floats


def empty_memo(columns: int) -> Memo:
    size = min(2 ** (ENTRIES_PER_PAIR * columns**2).bit_length(), MOST_ENTRIES)
    keys = generator(0, "memo").integers(2**63, size=(3, columns + 1))
    return Memo(keys, np.zeros((size, 4), np.int64))


def empty_unknown(candidates: int) -> Unknown:
    columns, places = np.empty((2, candidates), np.int32)
    return Unknown(columns, places, np.empty((candidates, 3)))


@inner_kernel
def recall_or_fit(
    memo: Memo,
    unknown: Unknown,
    fitter: Fitter,
    node: int,
    parents: Ints,
    candidates: Ints,
    fits: Floats,
) -> None:
    """As `fit_with_each`. It sorts the parents, as their order would change the last bits."""
    family, last, count = memo.keys[NODE, node], len(memo.entries) - 1, 0
    for place, parent in enumerate(parents):
        family ^= memo.keys[PARENT, parent]
        while place and parents[place - 1] > parent:
            parents[place] = parents[place - 1]
            place -= 1
        parents[place] = parent
    bits, new_bits = fits.view(np.int64), unknown.fits.view(np.int64)
    for index, candidate in enumerate(candidates):
        key = family ^ memo.keys[CANDIDATE, candidate]
        entry = memo.entries[key & last]
        for part in range(3):
            bits[index, part] = entry[part]
            key ^= bits[index, part]
        unknown.candidates[count], unknown.places[count] = candidate, index
        count += key != entry[3]
    if count:
        fit_with_each(fitter, node, parents, unknown.candidates[:count], unknown.fits)
    for index in range(count):
        key = family ^ memo.keys[CANDIDATE, unknown.candidates[index]]
        entry = memo.entries[key & last]
        for part in range(3):
            entry[part] = bits[unknown.places[index], part] = new_bits[index, part]
            key ^= new_bits[index, part]
        entry[3] = key
