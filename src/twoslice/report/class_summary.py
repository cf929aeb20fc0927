"""What the summary says of a class: what it changes, and how well held-out rows are decoded."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from twoslice.compute import Bools, Ints
from twoslice.errors import counted, listing
from twoslice.learning.checks.calibration import SURE, count_sure
from twoslice.learning.class_selection import Classifier
from twoslice.learning.fitting import Fit
from twoslice.learning.held_out import FOLDS, HeldOut
from twoslice.learning.statistics import FamilyStatistics

MOST_CLASSES_SHOWN, MOST_MISTAKES_SHOWN = 25, 3


def describe_class(fit: Fit, transition: FamilyStatistics, classifier: Classifier) -> Iterator[str]:
    """`transition` is of the data's graph."""
    design, name = fit.design, str(fit.design.class_column)
    if unlabelled := len(design.present) - len(design.at_lags(0).labelled().rows):
        yield f"Left out of the fit: {counted(unlabelled, 'row')} without a label."
    is_changed, is_modelled = _changed(transition), _changed(classifier.transition)
    changed = listing(compress(design.names, is_changed))
    yield f"The class {name!r} changes {changed or 'no reading'}."
    if name in design.categories:
        parents = transition.mixed[design.names.index(name)].conditional().discrete_parents
        yield f"It follows {listing(parents)}."
    if omitted := " and ".join(_omissions(transition, classifier.transition)):
        yield f"To decode better, the model leaves out some of the graph's edges: {omitted}."
    if gained := listing(compress(design.names, is_modelled & ~is_changed)):
        yield f"In their place, it has the class change {gained}."
    states = design.categories.get(name, design.states)
    yield from _describe_held_out(fit, classifier.held_out, states)


def _from_class(statistics: FamilyStatistics) -> Ints:
    """For each variable, its edges from the class. Only in a mixed table are those in the graph."""
    design, fit = statistics.design, statistics.regressions
    is_class = np.array([name == design.class_column for name in design.names])
    own = is_class[design.variables[fit.sources]] & ~is_class[fit.targets]
    return np.bincount(fit.targets[own], minlength=len(design.names))


def _changed(statistics: FamilyStatistics) -> Bools:
    return statistics.regressions.class_effects + _from_class(statistics) > 0


def _describe_held_out(fit: Fit, held_out: HeldOut, states: tuple[str, ...]) -> Iterator[str]:
    counts = np.bincount(held_out.labels)
    yield (
        f"Held-out accuracy over {FOLDS} folds: {held_out.accuracy:.1%}. Always answering the "
        f"commonest class, {states[counts.argmax()]!r}, gives "
        f"{counts.max() / counts.sum():.1%}."
    )
    if fit.choices.factors or fit.choices.levels:
        yield "That accuracy is too high, as it takes the hidden factors or levels as known."
    sure, wrong = count_sure(held_out)
    yield (
        f"Held-out probabilities: the decoded class averages {held_out.confidence.mean():.3f}. It "
        f"is over {SURE} in {counted(sure, 'row')}"
        + (f", and wrong in {wrong / sure:.1%} of those." if sure else ".")
    )
    yield from _confusion_table(held_out, states)


def _omissions(graph: FamilyStatistics, model: FamilyStatistics) -> Iterator[str]:
    names = graph.design.names
    if cut_off := listing(compress(names, _changed(graph) & ~_changed(model))):
        yield f"those from the class to {cut_off}"
    found, kept = (np.diff(own.regressions.starts) - _from_class(own) for own in (graph, model))
    if (lost := found - kept).any():
        yield f"{lost.sum():,} from readings to {listing(compress(names, lost))}"


def _confusion_table(held_out: HeldOut, states: tuple[str, ...]) -> Iterator[str]:
    """Each class lists only its commonest mistakes, as a full matrix soon outgrows a screen."""
    counts = np.zeros((len(states),) * 2, np.int64)
    np.add.at(counts, (held_out.labels, held_out.decoded), 1)
    rows, right = counts.sum(axis=1), counts.diagonal()
    present = np.flatnonzero(rows)
    worst_first = present[np.argsort(right[present] / rows[present], kind="stable")]
    shown, others = np.sort(worst_first[:MOST_CLASSES_SHOWN]), worst_first[MOST_CLASSES_SHOWN:]
    width = max(len("class"), *(len(states[label]) for label in shown))
    yield "Held-out confusion table:"
    yield f"  {'class':<{width}} {'rows':>9} {'right':>7}  decoded instead as (rows)"
    for label in shown:
        mistakes = _mistakes(np.where(np.arange(len(states)) == label, 0, counts[label]), states)
        share = right[label] / rows[label]
        yield f"  {states[label]:<{width}} {rows[label]:>9,} {share:>7.1%}  {mistakes}".rstrip()
    if len(others):
        least = right[others[0]] / rows[others[0]]
        yield f"  and {len(others)} more, each right in at least {least:.1%} of its rows"


def _mistakes(counts: Ints, states: tuple[str, ...]) -> str:
    commonest = np.argsort(-counts, kind="stable")[:MOST_MISTAKES_SHOWN]
    named = [f"{states[label]} ({counts[label]:,})" for label in commonest if counts[label]]
    rest = counts.sum() - counts[commonest].sum()
    return ", ".join([*named, f"others ({rest:,})"] if rest else named)
