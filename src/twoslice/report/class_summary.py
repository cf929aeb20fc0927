"""What the summary says of a class: what it changes, how well it is decoded, or its regimes."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import compress
from operator import itemgetter

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.errors import counted, listing
from twoslice.learning.checks.regimes import durations, sizes
from twoslice.learning.classifier import Classifier
from twoslice.learning.design import CLASS
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit, RegimeSearch
from twoslice.learning.held_out import FOLDS, SURE, HeldOut

MOST_CLASSES_SHOWN, MOST_MISTAKES_SHOWN, MOST_DIFFERENCES_SHOWN = 25, 3, 3
ROUNDING = 1e-6
NOTABLE = 0.01  # nats a row

Difference = tuple[float, str, Floats]  # its size, its subject, and its two values


def describe_class(fit: Fit, transition: SliceFit, classifier: Classifier) -> Iterator[str]:
    """`transition` is of the data's graph."""
    design, name = fit.design, str(fit.design.class_column)
    if unlabelled := len(design.present) - len(design.without_past().labelled().rows):
        yield f"Left out of the fit: {counted(unlabelled, 'row')} without a label."
    is_changed, is_modelled = transition.class_children, classifier.transition.class_children
    changed = listing(compress(design.names, is_changed))
    yield f"The class {name!r} changes {changed or 'no reading'}."
    if len(parents := sorted(transition.dag.parents[design.past + CLASS])) > 1:
        yield f"It follows {listing(map(design.as_parent, parents))}."
    if omitted := " and ".join(_omissions(transition, classifier.transition)):
        yield f"To decode better, the model leaves out some of the graph's edges: {omitted}."
    if gained := listing(compress(design.names, is_modelled & ~is_changed)):
        yield f"In their place, it has the class change {gained}."
    yield from _describe_held_out(fit, classifier.held_out, design.class_states)


def describe_regimes(search: RegimeSearch, transition: SliceFit, has_labels: bool) -> Iterator[str]:
    design, (scores, agreement) = transition.design, search
    if len(scores) > 1:
        best = max(scores.values())
        shortfalls = "; ".join(f"{count}: {best - score:,.0f}" for count, score in scores.items())
        yield f"Penalised log-likelihood below the best, by number of regimes: {shortfalls}."
    if len(design.class_states) == 1:
        yield "One regime: the model does not switch."
        return
    changed = listing(compress(design.names, transition.class_children)) or "no reading"
    order = "the labels first, and then the commonest" if has_labels else "the commonest first"
    yield f"The class {design.class_column!r} has {len(design.class_states)} regimes, {order}."
    yield f"It changes {changed}."
    if not np.isnan(agreement):
        yield f"From the readings alone, {agreement:.1%} of the fitted labels are decoded."
    shares = sizes(design) / sizes(design).sum()
    for regime, (state, duration) in enumerate(
        zip(design.class_states, durations(design), strict=True)
    ):
        lasting = f", {counted(round(duration), 'row')} at a time on average" if duration else ""
        yield f"  {state}: {shares[regime]:.1%} of the rows{lasting}"
        notable = [each for each in _differences(transition, shares, regime) if each[0] > NOTABLE]
        for _, subject, (here, elsewhere) in nlargest(
            MOST_DIFFERENCES_SHOWN, notable, itemgetter(0)
        ):
            yield f"    {subject} is {here:.4g}, against {elsewhere:.4g} elsewhere"


def _differences(transition: SliceFit, shares: Floats, regime: int) -> Iterator[Difference]:
    """Of a regime from the others' average. Their sizes are in about nats a row."""
    design, is_regime = transition.design, np.arange(len(shares)) == regime
    assert design.regimes is not None
    if not (shares[regime] and (others := shares[~is_regime].sum())):
        return
    sides = np.array([is_regime, ~is_regime * shares / others])
    inside = design.regimes.memberships[design.rows, regime]
    by_row = np.array([each / max(each.sum(), 1) for each in (inside, 1 - inside)])

    def of_mean(subject: str, values: Floats) -> Difference:
        means, scale = by_row @ values, max(values.std(), np.finfo(float).tiny)
        means[abs(means) < ROUNDING * scale] = 0
        shift = ((means[0] - means[1]) / scale) ** 2
        return shift / max(1 - shares[regime] * others * shift, ROUNDING) / 2, subject, means

    for variable in np.flatnonzero(transition.class_children).tolist():
        name, values = design.names[variable], design.values[design.rows, variable]
        for number, state in enumerate(design.categories.get(name, ())):
            yield of_mean(f"the share of {name} = {state}", values == number)
        if not design.is_numeric[variable]:
            continue
        yield of_mean(f"the mean of {name}", values)
        family = transition.family(variable)
        weights, noises = (sides @ each for each in family.by_state(design, design.past + CLASS))
        yield np.log(noises[0] / noises[1]) ** 2, f"the noise of {name}", noises
        # By their errors, as the weights of parents that move together can be large and cancel.
        gaps = ((weights[0] - weights[1]) / family.over_groups(design)[1][0]) ** 2 / len(values) / 2
        for place, column in enumerate(family.summed.continuous_parents[0]):
            if not design.is_factor[column]:
                subject = f"the weight of {design.as_parent(column)} -> {name}"
                yield gaps[place], subject, weights[:, place]


def _describe_held_out(fit: Fit, held_out: HeldOut, states: tuple[str, ...]) -> Iterator[str]:
    counts = np.bincount(held_out.labels)
    yield (
        f"Held-out accuracy over {FOLDS} folds: {held_out.accuracy:.1%}. Always answering the "
        f"commonest class, {states[counts.argmax()]!r}, gives "
        f"{counts.max() / counts.sum():.1%}."
    )
    if fit.choices.factors or fit.choices.levels:
        yield "That accuracy is too high, as it takes the hidden factors or levels as known."
    sure, wrong = held_out.sure
    yield (
        f"Held-out probabilities: the decoded class averages {held_out.confidence.mean():.3f}. It "
        f"is over {SURE} in {counted(sure, 'row')}"
        + (f", and wrong in {wrong / sure:.1%} of those." if sure else ".")
    )
    yield from _confusion_table(held_out, states)


def _omissions(graph: SliceFit, model: SliceFit) -> Iterator[str]:
    names = graph.design.names
    if cut_off := listing(compress(names, graph.class_children & ~model.class_children)):
        yield f"those from the class to {cut_off}"
    found, kept = (
        np.bincount(fit.edges.targets, minlength=len(names)) - fit.class_children
        for fit in (graph, model)
    )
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
