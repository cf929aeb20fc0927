"""Stretches of alarm, and who is to blame for them."""

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import TEXT
from twoslice.model.model import Model, links_within_step, warn_of_directions

SUSPECTS = ("suspect_1", "suspect_2", "suspect_3")
HIGHEST_BLAME = 1e100  # stands for any more in a sum of squares, which would overflow


def suspect_names(model: Model, variables: Ints, blame: Floats) -> pd.Series:
    """Empty where the variable has no blame at all."""
    names = pd.array(model.variables, dtype=TEXT)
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
    warn_of_directions(links, "the blame on", table.suspect_1)
    joined = {name: "; ".join(own) for name, own in links.items()}
    return table.assign(rests_on=table.suspect_1.map(joined).astype(TEXT))
