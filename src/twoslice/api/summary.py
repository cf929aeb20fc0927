"""What was learned, in a few lines for people."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from twoslice.data.design import Design
from twoslice.errors import counted, listing
from twoslice.estimate.class_selection import FOLDS, Classifier
from twoslice.model.model import Parent
from twoslice.structure.methods import Learner

SHOWN = 5


def describe_data(design: Design, without_edges: list[str]) -> Iterator[str]:
    yield (
        f"{counted(len(design.names), 'variable')}, {counted(len(design.present), 'row')} in "
        f"{counted(design.sequences.max() + 1, 'sequence')}, "
        f"{counted(len(design.labelled().rows), 'transition')} used, "
        f"{counted(design.gaps, 'gap')}, {design.empty_share:.1%} of cells empty."
    )
    if without_edges:
        yield f"Left without edges: {listing(without_edges)}."


def describe_class(design: Design, edges: pd.DataFrame, classifier: Classifier) -> Iterator[str]:
    changed = edges.target[(edges.source == design.class_column) & (edges.graph == "transition")]
    counts = np.bincount(design.classes[design.labelled().rows])
    if unlabelled := len(design.present) - len(design.at_lags(0).labelled().rows):
        yield f"Left out of the fit: {counted(unlabelled, 'row')} without a label."
    yield f"The class {design.class_column!r} changes {listing(changed) or 'no reading'}."
    yield (
        f"Held-out accuracy over {FOLDS} stretches: {classifier.accuracy:.1%}, where "
        f"{classifier.dependence}. The commonest class is {counts.max() / counts.sum():.1%}."
    )


def describe_graphs(
    design: Design, learner: Learner, edges: pd.DataFrame, candidates: pd.DataFrame, shortage: str
) -> Iterator[str]:
    """`shortage` says why there is no initial graph, if there is none."""
    among = edges[edges.source != design.class_column]
    transition, count = among[among.graph == "transition"], len(design.names)
    by_chance = learner.chance(design) * (design.past * count + count * (count - 1) // 2)
    expected = np.format_float_positional(by_chance, 2, fractional=False, trim="-")
    yield (
        f"Transition graph: {counted(len(transition), 'edge')} among the variables, "
        f"{(transition.lag > 0).sum():,} of them across time; expect {expected} by chance alone."
    )
    if shortage:
        rest = "it has only the required edges" if len(among) > len(transition) else "it is empty"
        yield f"Initial graph: not learned, as {shortage}; {rest}."
    else:
        yield f"Initial graph: {counted(len(among) - len(transition), 'edge')}."
    if len(transition):
        yield "Strongest links, by partial correlation:"
        for edge in transition.nlargest(SHOWN, "strength").itertuples():
            arrow = "->" if edge.oriented else "--"
            yield f"  {edge.strength:.2f}  {Parent(edge.source, edge.lag)} {arrow} {edge.target}"
    elif len(candidates):
        yield "The transition graph is empty. The best rejected candidates, by score:"
        for edge in candidates.head(SHOWN).itertuples():
            yield f"  {edge.score:.2f}  {Parent(edge.source, edge.lag)} -> {edge.target}"
