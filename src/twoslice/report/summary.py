"""What was learned, in a few lines for people: the data, the graphs, any class or regimes."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.categories import may_be_codes
from twoslice.data.formats import is_frame
from twoslice.errors import counted, flag, listing, option
from twoslice.learning.checks.regimes import durations, sizes
from twoslice.learning.classifier import Classifier
from twoslice.learning.design import CLASS, Design
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit, RegimeSearch
from twoslice.learning.held_out import FOLDS, SURE, HeldOut
from twoslice.learning.options import Choices
from twoslice.learning.pipeline import Outcome
from twoslice.model.conditional import Parent

MOST_EDGES_SHOWN = 5
MOST_CLASSES_SHOWN, MOST_MISTAKES_SHOWN, MOST_DIFFERENCES_SHOWN = 25, 3, 3
ROUNDING = 1e-6
NOTABLE = 0.01  # nats a row

Difference = tuple[float, str, Floats]  # its size, its subject, and its two values


def summarise(outcome: Outcome, options: dict[str, Any], were_chosen: bool) -> str:
    raw, fit = outcome.raw, outcome.fit
    lines = [*_options(options, were_chosen), *_data(outcome)]
    if outcome.learner.method == "search":
        lines += _categories(raw)
    if outcome.classifier:
        lines += _class(fit, outcome.transition, outcome.classifier)
    if fit.regimes:
        lines += _regimes(fit.regimes, outcome.transition, bool(raw.class_states))
    lines += [*_graphs(outcome), *_assumed(raw, outcome.edges), *_checks(outcome)]
    return "\n".join(lines)


def _options(options: dict[str, Any], were_chosen: bool) -> Iterator[str]:
    """Flags that repeat the run. Without `auto`, a choice that is the default goes unsaid."""
    usual: dict[str, object] = {"auto": "method" not in options}
    usual |= {} if options["auto"] else {"stability": 0, **Choices().keywords()}
    flags = [
        flag(keyword, value)
        for keyword, value in options.items()
        if not is_frame(value) and value != usual.get(keyword)
    ]
    plain = Choices().keywords() | {"regimes": None, "scale": None}
    if were_chosen or any(options.get(key) != value for key, value in plain.items()):
        yield f"{'Chosen' if were_chosen else 'Options'}: {' '.join(flags) or 'the defaults'}"


def _data(outcome: Outcome) -> Iterator[str]:
    design, linked = outcome.fit.whole, {*outcome.edges.target.unique()}
    variables, (rows, gaps) = int(np.sum(~design.is_class)), outcome.extent
    yield (
        f"{counted(variables, 'variable')}, {counted(rows, 'row')} in "
        f"{counted(design.sequences.max() + 1, 'sequence')}, "
        f"{counted(len(design.labelled().rows), 'transition')} used, "
        f"{counted(gaps, 'gap')}, {design.empty_share:.1%} of cells empty."
    )
    if len(reasons := outcome.cleaned.set_aside.reason.value_counts()):
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        yield f"Set aside, and listed: {counted(reasons.sum(), 'cell')} ({counts})."
    unusable = compress(design.names, ~outcome.fit.usable & design.responds)
    if without_edges := [name for name in unusable if name not in linked]:
        yield f"Left without edges: {listing(without_edges)}."


def _categories(raw: Design) -> Iterator[str]:
    if names := sorted(raw.categories.keys() - {raw.class_column}):
        yield f"Read as categorical: {listing(names, 20)}."
    if codes := [*compress(raw.names, may_be_codes(raw.values) & raw.is_numeric)]:
        yield (
            f"Read as numbers, though they hold only a few whole ones: {listing(codes)}. If they "
            f"are codes for labels, use {option('categorical', codes[0])}."
        )


def _graphs(outcome: Outcome) -> Iterator[str]:
    design, diagnosis = outcome.transition.design, outcome.diagnosis
    among, candidates = (
        table[table.source != design.class_column] for table in (outcome.edges, outcome.candidates)
    )
    transition = among[among.graph == "transition"]
    count = np.sum(~design.is_class) - len(design.factors)
    pairs = len(design.past_lags) * count * count + count * (count - 1) // 2
    by_chance = max(outcome.learner.chance(design) * pairs, diagnosis.by_chance)
    expected = np.format_float_positional(by_chance, 2, fractional=False, trim="-")
    yield (
        f"Transition graph: {counted(len(transition), 'edge')} among the variables, "
        f"{(transition.lag > 0).sum():,} of them across time; expect {expected} by chance alone."
    )
    bent = transition["shape"].value_counts().drop("line", errors="ignore")
    if counts := " and ".join(f"{count:,} through a {shape}" for shape, count in bent.items()):
        yield f"Edges that are no lines: {counts}. Their weights are mean slopes."
    if diagnosis.faults:
        yield (
            "That number does not hold, as the model does not fit: many more edges may be false. "
            f"See the warnings on {', '.join(map(option, diagnosis.faults))}."
        )
    if why_no_initial := outcome.why_no_initial:
        rest = "it has only the required edges" if len(among) > len(transition) else "it is empty"
        yield f"Initial graph: not learned, as {why_no_initial}; {rest}."
    else:
        yield f"Initial graph: {counted(len(among) - len(transition), 'edge')}."
    if len(links := transition[transition.source != transition.target]):
        measure = "strength" if design.has_labels else "partial correlation"
        yield f"Strongest links, by {measure}:"
        for edge in links.nlargest(MOST_EDGES_SHOWN, "strength").itertuples():
            arrow = "->" if edge.oriented else "--"
            yield f"  {edge.strength:.2f}  {Parent(edge.source, edge.lag)} {arrow} {edge.target}"
    elif len(rejected := candidates[candidates.source != candidates.target]):
        yield "No variable is linked to another. The best rejected candidates, by score:"
        for edge in rejected.head(MOST_EDGES_SHOWN).itertuples():
            yield f"  {edge.score:.2f}  {Parent(edge.source, edge.lag)} -> {edge.target}"


def _assumed(design: Design, edges: pd.DataFrame) -> Iterator[str]:
    """The edges that the search could not have turned, and that nothing else directs."""
    is_mixed = edges.source.isin(design.categories) & ~edges.target.isin(design.categories)
    doubtful = edges[is_mixed & ~edges.oriented & (edges.graph == "transition")]
    if len(doubtful):
        pairs = (f"{edge.source} -> {edge.target}" for edge in doubtful.itertuples())
        yield (
            "A categorical variable has only categorical parents, so these edges may be turned "
            f"round: {listing(pairs, MOST_EDGES_SHOWN)}."
        )


def _checks(outcome: Outcome) -> Iterator[str]:
    design, diagnosis = outcome.transition.design, outcome.diagnosis
    if declined := ", ".join(outcome.declined):
        yield f"Tried beyond what is chosen, with no gain on held-out rows: {declined}."
    if terms := outcome.candidates.reason.count():
        yield f"In the model, but no causes: {counted(terms, 'term')}. The candidates say why."
    readings = np.sum(design.responds & ~design.is_steady & ~design.is_class)
    if 0 < diagnosis.checked < readings:
        yield (
            f"The model's fit was checked on {diagnosis.checked} of the {readings:,} readings: "
            "the likeliest to show a fault."
        )


def _class(fit: Fit, transition: SliceFit, classifier: Classifier) -> Iterator[str]:
    """`transition` is of the data's graph."""
    design, name = fit.design, str(fit.design.class_column)
    if unlabelled := len(design.present) - len(design.without_past().labelled().rows):
        yield f"Left out of the fit: {counted(unlabelled, 'row')} without a label."
        if 2 * unlabelled > len(design.present):
            yield f"{option('regimes', len(design.class_states))} would learn from those too."
    is_changed, is_modelled = transition.class_children, classifier.transition.class_children
    changed = listing(compress(design.names, is_changed))
    yield f"The class {name!r} changes {changed or 'no reading'}."
    if len(parents := sorted(transition.dag.parents[design.past + CLASS])) > 1:
        yield f"It follows {listing(map(design.as_parent, parents))}."
    if omitted := " and ".join(_omissions(transition, classifier.transition)):
        yield f"To decode better, the model leaves out some of the graph's edges: {omitted}."
    if gained := listing(compress(design.names, is_modelled & ~is_changed)):
        yield f"In their place, it has the class change {gained}."
    yield from _held_out(fit, classifier.held_out, design.class_states)


def _regimes(search: RegimeSearch, transition: SliceFit, has_labels: bool) -> Iterator[str]:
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


def _held_out(fit: Fit, held_out: HeldOut, states: tuple[str, ...]) -> Iterator[str]:
    counts = np.bincount(held_out.labels)
    is_sample = fit.choices.factors or fit.choices.levels or fit.choices.drift
    extent = counted(len(held_out.labels), "row") if is_sample else f"{FOLDS} folds"
    yield (
        f"Held-out accuracy over {extent}: {held_out.accuracy:.1%}. Always answering the "
        f"commonest class, {states[counts.argmax()]!r}, gives "
        f"{counts.max() / counts.sum():.1%}."
    )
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
