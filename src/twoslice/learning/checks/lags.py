"""The check for effects that take longer than the model's lags."""

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Bools, Floats, Ints, by_columns, parallel_map
from twoslice.learning.causes import SMOOTH
from twoslice.learning.checks.residuals import FALSE_ALARM, Finding, Residuals, robust_z
from twoslice.learning.design import Design
from twoslice.learning.knowledge import ANY, ANY_PAST
from twoslice.learning.options import MOST_LAGS

# How far back to look: so many steps over the number of variables, within these bounds.
REACH = 3000, 12, 60
LEAST_KEPT = 0.5  # the share of the rows that a longer lag must leave
LEAST_KEPT_WITH_LEVELS = 0.85  # an estimated level correlates the steps of a short sequence
MOST_NEW = 6  # lags at a time
SWINGING = 0.5  # the least weight on its own past, in a reading that swings
CLIP = 2.5  # deviations, or a few large events would outweigh all other rows
SUSPECTS = 3  # sources for each target and lag, by plain correlation


def check_lags(residuals: Residuals) -> Finding | None:
    """Where the lags suffice, no reading's innovation correlates with an earlier one of any."""
    design, choices = residuals.design, residuals.fit.choices
    targets = np.append(residuals.targets, residuals.label_targets)
    if not (lags := _lags_to_try(residuals)) or not len(targets):
        return None
    innovations, others = residuals.innovations, np.setdiff1d(design.present, design.rows)

    def sources(part: slice) -> Floats:
        """A step that is no row has no innovation, and its values stand in."""
        cells = innovations[:, part].copy()
        cells[others] = (design.values[others, part] - design.centres[part]) / design.scales[part]
        return cells

    later, threads = innovations.take(residuals.targets, axis=1), residuals.learner.threads
    earlier = by_columns(sources, len(design.names), threads)[:, _readings(design)]
    critical = -ndtri(FALSE_ALARM / (2 * len(targets) * earlier.shape[1] * len(lags)))

    def strongest(lag: int) -> Floats:
        paired = later[lag:] * (design.preceding[lag:, None] >= lag)
        least = critical * np.sqrt(np.sum(paired**2) / max(paired.shape[1], 1))
        numeric = _strongest(paired, earlier[:-lag], _allowed(residuals, lag), least)
        return np.append(numeric, _strongest_of_labels(residuals, lag))

    scores = np.array(parallel_map(strongest, lags, threads))
    best = scores.max(axis=0)
    if not len(found := np.argsort(-best)[: np.count_nonzero(best > critical)]):
        return None
    shown = np.take(lags, scores.argmax(axis=0)[found]).tolist()
    new = list(dict.fromkeys(lag + (lag in design.past_lags) for lag in shown))
    # A reading that swings shows best half a swing back, but it is lag 2 that explains it.
    may_swing = _smooth(residuals, SWINGING)[targets[found]].any() and 2 not in choices.lags
    new = list(dict.fromkeys(new[:MOST_NEW] + [2] * int(may_swing)))
    new = new[: MOST_LAGS - len(choices.lags)]
    remedy = choices._replace(lags=tuple(sorted([*choices.lags, *new])))
    return Finding(targets[found], remedy)


def _readings(design: Design) -> slice:
    return slice(design.is_class.sum(), len(design.names) - len(design.factors))


def _lags_to_try(residuals: Residuals) -> list[int]:
    design = residuals.design
    budget, least, most = REACH
    depths = design.preceding[design.rows]
    lags = range(1, int(np.clip(budget // len(design.names), least, most)) + 1)
    # The change of a smooth reading over the model's lag takes one lag more.
    known = {*design.past_lags}
    new = (n for n in lags if n not in known or (n + 1 not in known and _smooth(residuals).any()))
    least_kept = LEAST_KEPT_WITH_LEVELS if residuals.fit.choices.levels else LEAST_KEPT
    return [lag for lag in new if np.mean(depths >= lag) >= least_kept]


def _smooth(residuals: Residuals, least: float = SMOOTH) -> Bools:
    design, edges = residuals.design, residuals.conditionals.edges
    is_memory = (design.variables[edges.sources] == edges.targets) & (edges.weights > least)
    return np.isin(np.arange(len(design.names)), edges.targets[is_memory])


def _allowed(residuals: Residuals, lag: int) -> Bools:
    """Shape (targets, sources): the edges at this lag that the knowledge does not forbid."""
    names = np.array(residuals.design.names)
    targets, sources = names[residuals.targets], names[_readings(residuals.design)]
    allowed = np.ones((len(targets), len(sources)), bool)
    if lag in residuals.design.past_lags:
        allowed &= _smooth(residuals)[_readings(residuals.design)]
    for source, target, ruled_lag in residuals.learner.knowledge.forbidden:
        if ruled_lag in (lag, ANY_PAST):
            rows = (targets == target) | (target == ANY)
            allowed[np.ix_(rows, (sources == source) | (source == ANY))] = False
    return allowed


def _strongest(later: Floats, earlier: Floats, allowed: Bools, least: float) -> Floats:
    """Each later column's greatest robust z-score, or 0 if no sum of products nears `least`."""
    sums, result = abs(later.T @ earlier) * allowed, np.zeros(later.shape[1])
    suspects: Ints = np.flatnonzero(sums.max(axis=1) > 0.8 * least)
    for sources in np.argsort(-sums[suspects], axis=1)[:, :SUSPECTS].T:
        effects, causes = later.take(suspects, axis=1), earlier.take(sources, axis=1)
        scores = abs(robust_z(effects.clip(-CLIP, CLIP) * causes.clip(-CLIP, CLIP)))
        result[suspects] = np.maximum(result[suspects], scores * allowed[suspects, sources])
    return result


def _strongest_of_labels(residuals: Residuals, lag: int) -> Floats:
    """For each label, the greatest z-score of a parent at this lag that the search would add."""
    design, targets = residuals.design, residuals.label_targets
    if not len(result := np.zeros(len(targets))) or lag in design.past_lags:
        return result
    wider = design.only(~design.is_numeric).at_lags([*design.past_lags, lag]).labelled()
    offsets = (~design.is_numeric).cumsum()[design.variables] - 1 - design.lags * len(wider.names)
    columns, dag = wider.offsets.searchsorted(offsets), residuals.fit.graph.dag
    rules = residuals.learner.knowledge._replace(required=()).rules(wider)
    scorer = wider.mixed_scorer
    for index, target in enumerate(design.past + targets):
        node, parents = columns[target], columns[sorted(dag.parents[target])]
        others = np.flatnonzero((wider.lags == lag) & ~rules.forbids(node, np.arange(wider.size)))
        _, surprises, gains = (
            each[len(parents) :] for each in scorer.weigh_columns(node, parents, others)
        )
        result[index] = np.sqrt(surprises[gains > 0].max(initial=0))
    return result
