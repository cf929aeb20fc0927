"""What was learned, in a few lines."""

import numpy as np
import pandas as pd

from twoslice.data.transitions import Transitions
from twoslice.errors import counted, listing
from twoslice.estimate.class_selection import FOLDS, Form
from twoslice.model.model import Parent

SHOWN = 5
_FORMS = {
    "dynamic": "readings may depend on their own step and on the one before",
    "static": "readings may depend only on their own step",
    "independent": "readings are independent given the class",
}


def summarise(
    steps: Transitions,
    isolated: list[str],
    edges: pd.DataFrame,
    candidates: pd.DataFrame,
    by_chance: float,
    form: Form | None,
    initial_shortage: str,
) -> str:
    column = steps.labels.column if steps.labels else None
    among = edges[edges.source != column]
    transition = among[among.graph == "transition"]
    expected = np.format_float_positional(by_chance, 2, fractional=False, trim="-")
    lines = [
        f"{counted(len(steps.names), 'variable')}, {counted(len(steps.present), 'row')} in "
        f"{counted(steps.sequences[-1] + 1, 'sequence')}, "
        f"{counted(len(steps.labelled(steps.later)), 'transition')} used, "
        f"{counted(steps.gaps, 'gap')}, {steps.empty_share:.1%} of cells empty."
    ]
    if isolated:
        lines.append(f"Left without edges: {listing(isolated)}.")
    if form and steps.labels:
        changed = edges.target[(edges.source == column) & (edges.graph == "transition")]
        counts = np.bincount(steps.labels.codes[steps.labelled(steps.later)])
        if unlabelled := len(steps.present) - len(steps.labelled(steps.present)):
            lines.append(f"Left out of the fit: {counted(unlabelled, 'row')} without a label.")
        lines += [
            f"The class {column!r} changes {listing(changed) or 'no reading'}.",
            f"Held-out accuracy over {FOLDS} stretches: {form.accuracy:.1%}, in the form where "
            f"{_FORMS[form.name]}. The commonest class is {counts.max() / counts.sum():.1%}.",
        ]
    lines += [
        f"Transition graph: {counted(len(transition), 'edge')} among the variables, "
        f"{transition.lag.sum():,} of them across time; expect {expected} by chance alone.",
        f"Initial graph: not learned, as {initial_shortage}; the model starts as any row might."
        if initial_shortage
        else f"Initial graph: {counted(len(among) - len(transition), 'edge')}.",
    ]
    if len(transition):
        lines.append("Strongest links, by partial correlation:")
        for edge in transition.nlargest(SHOWN, "strength").itertuples():
            arrow = "->" if edge.oriented else "--"
            lines.append(
                f"  {edge.strength:.2f}  {Parent(edge.source, edge.lag)} {arrow} {edge.target}"
            )
    elif len(candidates):
        lines.append("The transition graph is empty. The best rejected candidates, by score:")
        for edge in candidates.head(SHOWN).itertuples():
            lines.append(f"  {edge.score:.2f}  {Parent(edge.source, edge.lag)} -> {edge.target}")
    return "\n".join(lines)
