"""What was learned, in a few lines for people."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from twoslice.data.categories import may_be_codes
from twoslice.data.formats import is_frame
from twoslice.errors import counted, flag, listing, option
from twoslice.learning.design import Design
from twoslice.learning.options import Choices
from twoslice.learning.pipeline import Outcome
from twoslice.model.conditional import Parent
from twoslice.report.class_summary import describe_class, describe_regimes

SHOWN = 5


def summarise(outcome: Outcome, options: dict[str, Any], were_chosen: bool) -> str:
    raw, fit = outcome.raw, outcome.fit
    lines = [*_options(options, were_chosen), *_data(outcome)]
    if outcome.learner.method == "search":
        lines += _categories(raw)
    if outcome.classifier:
        lines += describe_class(fit, outcome.transition, outcome.classifier)
    if fit.regimes:
        lines += describe_regimes(fit.regimes, outcome.transition, bool(raw.class_states))
    lines += [*_graphs(outcome), *_assumed(raw, outcome.edges), *_checks(outcome)]
    return "\n".join(lines)


def _options(options: dict[str, Any], were_chosen: bool) -> Iterator[str]:
    """Flags that repeat the run. Without `auto`, a choice that is the default goes unsaid."""
    usual = (
        {"auto": False}
        if options["auto"]
        else {"auto": False, "stability": 0, **Choices().keywords()}
    )
    flags = [
        flag(keyword, value)
        for keyword, value in options.items()
        if not is_frame(value) and value != usual.get(keyword)
    ]
    plain = Choices().keywords() | {"regimes": None}
    if were_chosen or any(options.get(key) != value for key, value in plain.items()):
        yield f"{'Chosen' if were_chosen else 'Options'}: {' '.join(flags) or 'the defaults'}"


def _data(outcome: Outcome) -> Iterator[str]:
    design, linked = outcome.fit.whole, {*outcome.edges.target.unique()}
    variables = int(np.sum(~design.is_class))
    yield (
        f"{counted(variables, 'variable')}, {counted(len(design.present), 'row')} in "
        f"{counted(design.sequences.max() + 1, 'sequence')}, "
        f"{counted(len(design.labelled().rows), 'transition')} used, "
        f"{counted(design.gaps, 'gap')}, {design.empty_share:.1%} of cells empty."
    )
    set_aside = compress(design.names, ~outcome.fit.usable & design.responds)
    if without_edges := [name for name in set_aside if name not in linked]:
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
    if diagnosis.faults:
        yield (
            "That number does not hold, as the model does not fit: many more edges may be false. "
            f"See the warnings on {', '.join(map(option, diagnosis.faults))}."
        )
    if shortage := outcome.shortage:
        rest = "it has only the required edges" if len(among) > len(transition) else "it is empty"
        yield f"Initial graph: not learned, as {shortage}; {rest}."
    else:
        yield f"Initial graph: {counted(len(among) - len(transition), 'edge')}."
    if len(links := transition[transition.source != transition.target]):
        measure = "strength" if design.is_label.any() else "partial correlation"
        yield f"Strongest links, by {measure}:"
        for edge in links.nlargest(SHOWN, "strength").itertuples():
            arrow = "->" if edge.oriented else "--"
            yield f"  {edge.strength:.2f}  {Parent(edge.source, edge.lag)} {arrow} {edge.target}"
    elif len(rejected := candidates[candidates.source != candidates.target]):
        yield "No variable is linked to another. The best rejected candidates, by score:"
        for edge in rejected.head(SHOWN).itertuples():
            yield f"  {edge.score:.2f}  {Parent(edge.source, edge.lag)} -> {edge.target}"


def _assumed(design: Design, edges: pd.DataFrame) -> Iterator[str]:
    """The edges that the search could not have turned, and that nothing else directs."""
    is_mixed = edges.source.isin(design.categories) & ~edges.target.isin(design.categories)
    doubtful = edges[is_mixed & ~edges.oriented & (edges.graph == "transition")]
    if len(doubtful):
        pairs = (f"{edge.source} -> {edge.target}" for edge in doubtful.itertuples())
        yield (
            "A categorical variable has only categorical parents, so these edges may be turned "
            f"round: {listing(pairs, SHOWN)}."
        )


def _checks(outcome: Outcome) -> Iterator[str]:
    design, diagnosis = outcome.transition.design, outcome.diagnosis
    if cancelling := int((outcome.undone > 0.5).sum()):
        yield (
            f"Ranked lower among the candidates, as they mostly undo a path through a third "
            f"variable: {counted(cancelling, 'lagged edge')}."
        )
    readings = np.sum(design.responds & ~design.is_steady & ~design.is_class)
    if 0 < diagnosis.checked < readings:
        yield (
            f"The model's fit was checked on a sample of {diagnosis.checked} of the {readings:,} "
            "readings, drawn by the seed."
        )
