"""Stretches of alarm, and who is to blame for them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.errors import listing, warn
from twoslice.model.model import Gaussian, Model

SUSPECTS = ("suspect_1", "suspect_2", "suspect_3")
HIGHEST_BLAME = 1e100  # stands for any more in a sum of squares, which would overflow


def links_within_step(model: Model) -> dict[str, list[str]]:
    """For each reading, its links with others in the same step, whose direction may be in doubt."""
    transition, links = model._slices[1], defaultdict(list)
    readings = set(model.observed or model.variables) - {model.class_variable}
    for child in filter(readings.__contains__, model.variables):
        for name, lag in transition[child].parents:
            steady = all(
                isinstance(row, Gaussian) and not row.variance for row in transition[name].rows
            )
            if not lag and name in readings and not steady:
                for end in (name, child):
                    links[end].append(f"{name} -> {child}")
    return dict(links)


def warn_of_directions(links: dict[str, list[str]], suspects: Iterable[str]) -> bool:
    """Returns whether the blame on any of them rests on a link's direction."""
    touched = [name for name in dict.fromkeys(suspects) if name in links]
    if touched:
        doubtful = dict.fromkeys(link for name in touched for link in links[name])
        warn(
            f"the blame on {listing(touched, 3)} rests on the direction of links within the step, "
            f"{listing(doubtful, 3)}; if one is reversed, the fault may lie at its other end"
        )
    return bool(touched)


def suspect_names(model: Model, variables: Ints, blame: Floats) -> pd.Series:
    """Empty where the variable has no blame at all."""
    names = pd.array(model.variables, dtype="str")
    return pd.Series(names.take(np.where(blame > 0, variables, -1), allow_fill=True))


def total_blame(blame: Floats) -> Floats:
    """Over some rows, for each variable. Squares add up as log-likelihood ratios do."""
    return np.square(np.minimum(blame, HIGHEST_BLAME)).sum(axis=0)


def alarm_table(model: Model, steps: pd.DataFrame, starts: Ints, blame: Floats) -> pd.DataFrame:
    """A row for each run of alarms within a sequence. Sequence i begins at the row `starts[i]`."""
    alarm, scores = steps.alarm.to_numpy(), steps.score.to_numpy()
    continues = np.append(False, np.append(alarm[1:] & alarm[:-1], False))
    continues[starts] = False
    firsts, lasts = np.flatnonzero(alarm & ~continues[:-1]), np.flatnonzero(alarm & ~continues[1:])
    stretches = list(map(slice, firsts, lasts + 1))
    totals = np.zeros((len(stretches), max(blame.shape[1], len(SUSPECTS))))
    for total, stretch in zip(totals, stretches, strict=True):
        total[: blame.shape[1]] = total_blame(blame[stretch])
    ranked = np.argsort(-totals, axis=1, kind="stable")
    table = pd.DataFrame(
        {
            "sequence": steps.sequence.array[firsts],
            "start": steps.time.array[firsts],
            "end": steps.time.array[lasts],
            "peak": np.array([scores[stretch].max() for stretch in stretches], float),
        }
    )
    for column, variables in zip(SUSPECTS, ranked.T, strict=False):
        table[column] = suspect_names(model, variables, totals[np.arange(len(totals)), variables])
    links = links_within_step(model)
    warn_of_directions(links, table.suspect_1)
    joined = {name: "; ".join(own) for name, own in links.items()}
    return table.assign(rests_on=pd.array([joined.get(name) for name in table.suspect_1], "str"))
