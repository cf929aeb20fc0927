"""What the summary says of a class: what it changes, and how well held-out rows are decoded."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.diagnosis.calibration import SURE, count_sure
from twoslice.errors import counted, listing
from twoslice.estimate.class_selection import Classifier
from twoslice.estimate.fitting import Fit
from twoslice.estimate.held_out import FOLDS, HeldOut
from twoslice.estimate.statistics import FamilyStatistics
from twoslice.model.model import Parent

MOST_CLASSES_SHOWN, MOST_MISTAKES_SHOWN = 25, 3


def describe_class(fit: Fit, transition: FamilyStatistics, classifier: Classifier) -> Iterator[str]:
    """`transition` is of the data's graph."""
    design, held_out = fit.design, classifier.held_out
    if unlabelled := len(design.present) - len(design.at_lags(0).labelled().rows):
        yield f"Left out of the fit: {counted(unlabelled, 'row')} without a label."
    is_changed = transition.regressions.class_effects > 0
    changed = compress(design.names, is_changed)
    yield f"The class {design.class_column!r} changes {listing(changed) or 'no reading'}."
    if omitted := " and ".join(_omissions(transition, classifier.transition)):
        yield f"To decode better, the model leaves out some of the graph's edges: {omitted}."
    gained = (classifier.transition.regressions.class_effects > 0) & ~is_changed
    if gained.any():
        yield f"In their place, it has the class change {listing(compress(design.names, gained))}."
    yield from _describe_held_out(fit, held_out, design.states)


def describe_mixed_class(fit: Fit, edges: pd.DataFrame, held_out: HeldOut) -> Iterator[str]:
    """Where the class is one of several categorical variables."""
    name = str(fit.design.class_column)
    edges = edges[(edges.graph == "transition") & (edges.source != edges.target)]
    follows = listing(Parent(*own) for own in edges[edges.target == name][["source", "lag"]].values)
    yield (
        f"The class {name!r} follows {follows or 'only its own past'}, and changes "
        f"{listing(edges.target[edges.source == name]) or 'no reading'}."
    )
    yield from _describe_held_out(fit, held_out, fit.design.categories[name])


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
    names, found, kept = graph.design.names, graph.regressions, model.regressions
    if cut_off := listing(compress(names, (found.class_effects > 0) & (kept.class_effects == 0))):
        yield f"those from the class to {cut_off}"
    if (lost := np.diff(found.starts) - np.diff(kept.starts)).any():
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
