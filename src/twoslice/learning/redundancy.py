"""Readings that are linear functions of others.

They would mislead the search, which therefore never sees them. The model keeps each as its function
with a small noise, so that data in which the relation breaks are improbable.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy.linalg import cholesky, inv, solve_triangular

from twoslice.compute import Bools, Floats, Ints, one_blas_thread, parallel_map, spans
from twoslice.compute.memory import threads_within_memory
from twoslice.errors import listing, warn
from twoslice.learning.design import Design
from twoslice.structure.correlations import AnyCorrelations
from twoslice.structure.scores import default_score

REDUNDANT = 1e-6  # the share of a reading's variance that others leave, and that of its noise
OF_A_STEP = 0.1  # the most that others leave, as a share of what its own past leaves
SUSPECT = 0.01  # a share that may hide a function, if a small part comes after its total
MOST_ROUNDS = 5  # of choosing functions, as a total may be a part of another
MOST_PARTS = 100  # that are weighed against each other
MOST_DIGITS = 7  # after the point, of a reading that counts as rounded
MOST_EXPLAINED = 8
NEARLY_ONE = 0.999  # a rough correlation that is worth computing exactly
AT_ONCE = 192  # columns
SPARE_ROWS = 20  # with fewer rows than this beyond the columns, chance makes some redundant


def find_redundant(
    design: Design, correlations: AnyCorrelations, usable: Bools, wanted: set[str], threads: int
) -> dict[int, Ints]:
    """Each usable variable that is a linear function of others, and those. They are warned of.

    Drivers are the last to be taken for functions, and before them the `wanted` variables.
    """
    if not (usable := usable & design.is_numeric).any():
        return {}
    ranks = design.responds * np.array([1 if name in wanted else 2 for name in design.names])
    order = np.flatnonzero(usable)[np.argsort(ranks[usable], kind="stable")]
    if correlations.rows < len(order) + SPARE_ROWS:
        found = _multiples(correlations, design.past + order, threads)
        sources: dict[int, Ints] = {int(order[v]): order[first] for v, first in found.items()}
    else:
        sources = _functions(design, correlations, order, ranks)
    warn_of_functions({design.names[v]: [design.names[u] for u in sources[v]] for v in sources})
    return sources


def warn_of_functions(
    sources: Mapping[str, Iterable[object]], gets: str = "no other edges"
) -> None:
    for name in [*sources][:MOST_EXPLAINED]:
        others = listing(map(str, sources[name]))
        warn(f"{name!r} is a linear function of {others}, so it gets {gets}")
    if rest := [*sources][MOST_EXPLAINED:]:
        warn(f"also linear functions of other columns, with {gets}: {listing(rest)}")


@one_blas_thread()
def _multiples(correlations: AnyCorrelations, columns: Ints, threads: int) -> dict[int, Ints]:
    """By their places: the columns that are a multiple of an earlier one, and the first such."""
    least = np.sqrt(1 - correlations.floor)

    def among(span: slice) -> dict[int, Ints]:
        found = {}
        for place, row in enumerate(
            correlations.rough(columns[span], columns[: span.stop]), span.start
        ):
            for earlier in np.flatnonzero(abs(row[:place]) > NEARLY_ONE):
                if abs(correlations.pairs(columns[[place]], columns[[earlier]])) >= least:
                    found[place] = np.array([earlier])
                    break
        return found

    threads = threads_within_memory(threads, 16 * AT_ONCE * len(columns))
    pieces = parallel_map(among, spans(0, len(columns), AT_ONCE), threads)
    return {place: source for piece in pieces for place, source in piece.items()}


@one_blas_thread()
def _functions(
    design: Design, correlations: AnyCorrelations, order: Ints, ranks: Ints
) -> dict[int, Ints]:
    """Any member of a relation can be written as its function. That is the last one in `order`."""
    least = _allowed_misfits(design, correlations)
    best, tightness = _combinations(design, correlations, order, least)
    if tightness.max() < 1:
        return {}
    order = order[np.lexsort([tightness, ranks[order]])]
    for _ in range(MOST_ROUNDS):
        found = _combinations(design, correlations, order, least)[0]
        if len(found) < len(best):  # rounding may be too much for a smaller member
            break
        best = found
        chosen = [_choose(design, correlations, np.append(found[v], v), ranks) for v in found]
        if chosen == [*found]:
            break
        order = order[np.lexsort([order, np.isin(order, chosen), ranks[order]])]
    return dict(sorted(best.items()))


def _allowed_misfits(design: Design, correlations: AnyCorrelations) -> Floats:
    """As shares of each variance. Readings that rise slowly all lie near one line, and get less."""
    variables, shares = design.variables[: design.past], np.full(len(design.names), REDUNDANT)
    memory = correlations.pairs(np.arange(design.past), design.past + variables)
    np.minimum.at(shares, variables, OF_A_STEP * (1 - memory**2) + design.is_steady[variables])
    for slow in np.flatnonzero(shares < REDUNDANT):  # the last digit may be off, however slow it is
        cells = design.values[design.present, slow]
        digits = (n for n in range(MOST_DIGITS) if np.allclose(cells, cells.round(n), 1e-14, 0))
        shares[slow] += (10.0 ** -next(digits, np.inf) / design.scales[slow]) ** 2
    return shares.clip(max=REDUNDANT)


def _choose(design: Design, correlations: AnyCorrelations, members: Ints, ranks: Ints) -> int:
    """The total, unless the others are less related without the widest member, as in a balance."""
    is_free = ranks[members] == ranks[members].max()
    if not 2 < len(members) <= MOST_PARTS:  # nothing but its name tells a copy from its original
        return int(members[is_free].max() if len(members) == 2 else members[-1])
    past = np.flatnonzero(np.isin(design.variables[: design.past], members))[-len(members) :]
    both = correlations.among(np.append(design.past + members, past))
    news = both.given(np.arange(len(members), both.size)).among(np.arange(len(members)))
    weights = np.linalg.eigh(news.matrix)[1][:, 0]
    if (weights * weights[0] > 0).all():  # shares of a fixed whole: the narrowest says least
        return int(members[np.argmin(np.where(is_free, abs(weights), np.inf))])
    totals = np.flatnonzero(is_free & ((weights[:, None] * weights > 0).sum(axis=1) == 1))
    links = (news.rows * news.matrix**2 > default_score(news).penalty).sum(axis=1)
    return int(members[max([*totals, np.argmax(abs(weights) * is_free)], key=links.item)])


def _combinations(
    design: Design, correlations: AnyCorrelations, order: Ints, least: Floats
) -> tuple[dict[int, Ints], Floats]:
    """The variables that earlier ones explain but for their `least`; and every tightness."""
    among = correlations.among(design.past + order)
    matrix, ridge = among.matrix, among.floor * (10 if among.matrix.itemsize < 8 else 0.1)
    least, padded = np.maximum(least[order], 10 * ridge), matrix.astype(float)
    np.fill_diagonal(padded, 1 + ridge)
    padded = cholesky(padded.T, lower=True, overwrite_a=True, check_finite=False)
    left = padded.diagonal() ** 2
    suspects = 1.0 * (np.arange(len(order))[:, None] == np.flatnonzero(left < SUSPECT))
    weights = solve_triangular(padded, suspects, "T", lower=True, check_finite=False)
    tightness = least * np.vecdot(weights, weights)  # over 1 if it would be explained as the last
    del padded, weights
    redundant, others = np.flatnonzero(left < least), np.flatnonzero(left >= least)
    if not len(redundant):
        return {}, tightness
    padded = matrix[np.ix_(others, others)].astype(float, copy=False)
    np.fill_diagonal(padded, 1 + ridge)
    precision = inv(padded.T, overwrite_a=True, check_finite=False)
    slopes = matrix[np.ix_(redundant, others)] @ precision
    # As in the search, a source must be worth its penalty, here against the small noise.
    gains = among.rows * slopes**2 / precision.diagonal() / least[redundant, None]
    needs = (np.sort(order[others[row]]) for row in gains > default_score(among).penalty)
    return dict(zip(order[redundant].tolist(), needs, strict=True)), tightness
