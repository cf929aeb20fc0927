"""Choosing from the data: learn a graph, check it, and keep each remedy that wins."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from twoslice.compute import progress_bar
from twoslice.errors import InputError, held_warnings, option, warn
from twoslice.learning.checks import FAULTS
from twoslice.learning.checks.curves import check_curves
from twoslice.learning.checks.factors import may_choose_factor
from twoslice.learning.checks.residuals import Residuals
from twoslice.learning.design import Design
from twoslice.learning.fitting import fit_choices
from twoslice.learning.judge import is_better, spares_loadings
from twoslice.learning.learner import Learner
from twoslice.learning.options import Choices, Request
from twoslice.structure.scores import Scorer
from twoslice.structure.search import is_crowded

MOST_FITS = 30
MOST_CROWDED_CELLS = 100_000
STRONG_BEND = 0.1  # of the variance that the lines leave
FIRST_ROUNDS = 2  # of the first search, as a dense true graph looks crowded after one


class Trial(NamedTuple):
    residuals: Residuals
    scorer: Scorer
    warnings: list[str]  # held back, as only the chosen fit's concern the user


class Chosen(NamedTuple):
    residuals: Residuals
    scorer: Scorer
    settled: frozenset[str]  # the keywords whose checks need not be made again
    declined: list[str]  # those whose remedy did no better on held-out rows
    untried: dict[str, str]  # by keyword, why its remedy was not tried
    was_sound: bool  # whether the given choices passed every check


def fit_best(
    raw: Design,
    request: Request,
    learner: Learner,
    taken: set[str],
    check_possible: Callable[[Choices], None],
) -> Chosen:
    """The fit is what `fit_choices` gives for its choices."""
    given, free = request.choices, request.free

    def attempt(choices: Choices, hasty: int = 1) -> Trial:
        with held_warnings() as messages:
            fit, scorer = fit_choices(raw, choices, learner, taken, hasty)
        bar.update()
        is_thorough = choices != given and not fit.design.is_wide  # it takes a matrix of all pairs
        return Trial(Residuals(fit, learner, is_thorough), scorer, messages)

    def wins(trial: Trial, other: Trial) -> bool:
        return is_better(trial.residuals.fit, other.residuals.fit, raw)

    with progress_bar("Choosing the model", unit="fit", enabled=bool(free)) as bar:
        best = attempt(given, FIRST_ROUNDS if free else 0)
        declined, untried = list[str](), dict[str, str]()
        tried, steps, lags_first = {given}, [given], False
        while len(tried) < MOST_FITS:
            if not (found := _remedy(best, free, {*declined, *untried}, lags_first)):
                break
            keyword, remedy = found
            if keyword in request.barred and learner.regimes and not lags_first:
                lags_first = True  # the regimes may stand in for a lag, and leave their own effect
                continue
            if keyword in request.barred:  # the later remedies would only stand in for this one
                advice = option(keyword, remedy.keywords()[keyword])
                untried[keyword] = f"try {advice}, which is never chosen for you beside a class"
                break
            if keyword == "curves" and _is_slow_to_bend(best.residuals):
                advice = option(keyword, True)
                untried[keyword] = f"try {advice}, which is slow for so large and crowded a graph"
                continue
            try:
                check_possible(remedy)
                trial = None if remedy in tried else attempt(remedy)
                has_won = trial is not None and wins(trial, best)
                may_trend = "trend" in free - request.barred and not remedy.trend
                if keyword == "period" and may_trend and not has_won:
                    # A reading that follows its trend by its last value follows a slow season too.
                    check_possible(remedy := remedy._replace(trend=True))
                    has_won = wins(trial := attempt(remedy), best)
            except InputError as error:
                untried[keyword] = f"its remedy cannot be taken, as {error}"
                continue
            if trial and has_won:
                # A factor that spares few edges may stand in for lags, and so would the next.
                is_simpler = spares_loadings(trial.residuals.fit, best.residuals.fit)
                lags_first = keyword == "curves" or (keyword == "factors" and not is_simpler)
                best = trial
                steps.append(remedy)
                if "factors" in declined and not best.residuals.fit.graph.complete:  # still crowded
                    declined.remove("factors")
            else:
                declined.append(keyword)
            tried.add(remedy)

        # A choice may have stood in for those that came after it.
        for keyword in _overtaken(steps):
            while (value := getattr(best.residuals.fit.choices, keyword)) > 0:
                trial = attempt(
                    best.residuals.fit.choices._replace(**{keyword: type(value)(value - 1)})
                )
                if wins(best, trial):
                    break
                best = trial

        fit = best.residuals.fit
        used = {int(fit.design.lags[source]) for source, _ in fit.graph.dag.arcs()}
        choices = fit.choices._replace(
            lags=tuple(sorted({*given.lags} | used & {*fit.choices.lags}))
        )
        if free and (choices != fit.choices or not fit.graph.complete):
            best = attempt(choices, hasty=0)
    for message in best.warnings:
        warn(message)
    settled = frozenset(declined) if untried.keys() & request.barred else free - untried.keys()
    settled -= set() if may_choose_factor(best.residuals) else {"factors"}
    is_sound = len(tried) == 1 and not untried
    return Chosen(best.residuals, best.scorer, settled, declined, untried, is_sound)


def _remedy(
    trial: Trial, free: frozenset[str], done: set[str], lags_first: bool
) -> tuple[str, Choices] | None:
    """For the first fault that shows, as it can pass for those after it."""
    residuals = trial.residuals
    may_bend = "curves" in free - done and not residuals.fit.choices.curves
    may_bend &= not _is_slow_to_bend(residuals)
    for keyword in dict.fromkeys(["lags", *FAULTS] if lags_first else FAULTS):
        if keyword in free - done and (keyword != "factors" or may_choose_factor(residuals)):
            found = FAULTS[keyword][0](residuals)
            if found and keyword in ("factors", "lags") and may_bend:
                # Those can mimic strong bends, and would then hide their links.
                bent = check_curves(residuals, STRONG_BEND)
                keyword, found = ("curves", bent) if bent else (keyword, found)
            if found and residuals.fit.choices.changes_to(found.remedy).keys() <= free:
                return keyword, found.remedy
    return None


def _is_slow_to_bend(residuals: Residuals) -> bool:
    """Curves cost the square of a variable's parents in each row, which can take many minutes."""
    design, fit = residuals.design, residuals.fit
    is_large = design.values.size > MOST_CROWDED_CELLS and not fit.choices.curves
    return is_large and is_crowded(fit.graph.dag, design.past)


def _overtaken(steps: list[Choices]) -> list[str]:
    """The switches and counts that changed before the last change, the latest first."""
    changed = [[*after.changes_to(before)] for after, before in pairwise(steps[::-1])]
    latest, *earlier = changed or [[]]
    keywords = dict.fromkeys(keyword for changes in earlier for keyword in changes)
    # A trend shows by the parents that it changes, and curves leave it fewer to change.
    kept = {*latest, "lags", "period", *["trend"] * steps[-1].curves}
    return [keyword for keyword in keywords if keyword not in kept]
