"""What was learned, in a few lines for people."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from twoslice.data.formats import is_frame
from twoslice.errors import counted, flag, listing, option
from twoslice.learning.checks.diagnosis import Diagnosis
from twoslice.learning.choices import Choices
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.model.model import Parent

SHOWN = 5


def describe_options(options: dict[str, Any], were_chosen: bool) -> Iterator[str]:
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


def describe_data(design: Design, without_edges: list[str]) -> Iterator[str]:
    yield (
        f"{counted(len(design.names), 'variable')}, {counted(len(design.present), 'row')} in "
        f"{counted(design.sequences.max() + 1, 'sequence')}, "
        f"{counted(len(design.labelled().rows), 'transition')} used, "
        f"{counted(design.gaps, 'gap')}, {design.empty_share:.1%} of cells empty."
    )
    if without_edges:
        yield f"Left without edges: {listing(without_edges)}."


def describe_graphs(
    design: Design,
    learner: Learner,
    edges: pd.DataFrame,
    candidates: pd.DataFrame,
    shortage: str,
    diagnosis: Diagnosis,
) -> Iterator[str]:
    """`shortage` says why there is no initial graph, if there is none."""
    among = edges[edges.source != design.class_column] if design.has_classes else edges
    transition, count = among[among.graph == "transition"], len(design.names) - len(design.factors)
    pairs = len(design.past_lags) * count * count + count * (count - 1) // 2
    by_chance = max(learner.chance(design) * pairs, diagnosis.by_chance)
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
    if shortage:
        rest = "it has only the required edges" if len(among) > len(transition) else "it is empty"
        yield f"Initial graph: not learned, as {shortage}; {rest}."
    else:
        yield f"Initial graph: {counted(len(among) - len(transition), 'edge')}."
    if len(links := transition[transition.source != transition.target]):
        yield f"Strongest links, by {'strength' if design.categories else 'partial correlation'}:"
        for edge in links.nlargest(SHOWN, "strength").itertuples():
            arrow = "->" if edge.oriented else "--"
            yield f"  {edge.strength:.2f}  {Parent(edge.source, edge.lag)} {arrow} {edge.target}"
    elif len(rejected := candidates[candidates.source != candidates.target]):
        yield "No variable is linked to another. The best rejected candidates, by score:"
        for edge in rejected.head(SHOWN).itertuples():
            yield f"  {edge.score:.2f}  {Parent(edge.source, edge.lag)} -> {edge.target}"


def describe_checks(design: Design, diagnosis: Diagnosis, undone: pd.Series) -> Iterator[str]:
    """`undone` is from `undone_shares`."""
    if cancelling := int((undone > 0.5).sum()):
        yield (
            f"Ranked lower among the candidates, as they mostly undo a path through a third "
            f"variable: {counted(cancelling, 'lagged edge')}."
        )
    readings = len({*compress(design.names, design.responds)} - design.steady)
    if 0 < diagnosis.checked < readings:
        yield (
            f"The model's fit was checked on a sample of {diagnosis.checked} of the {readings:,} "
            "readings, drawn by the seed."
        )
