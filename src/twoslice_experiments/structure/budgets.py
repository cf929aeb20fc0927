"""The budgets of tests, which stand in for the paper's day, and the trials that they keep."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from twoslice_experiments.config import Structure

LONGER_FOR = ("pc-plain", "pef", "pef-literal")  # the paper's own methods
LEAST_TESTS_A_MINUTE = 6e9  # on a thread of a slow machine
LEAST_MINUTES, MOST_MINUTES = 20, 2 * 24 * 60


class Budgets(NamedTuple):
    paper: float
    others: float

    def of(self, method: str) -> float:
        return self.paper if method in LONGER_FOR else self.others

    def minutes(self, threads: int) -> int:
        """Enough for a trial whose five runs of PC-Stable all spend their budget."""
        spent = (2 * self.paper + 3 * self.others) / (LEAST_TESTS_A_MINUTE * threads)
        return min(MOST_MINUTES, LEAST_MINUTES + int(spent))


def budgets_for(network: str, seed: int, settings: Structure) -> Budgets:
    longer = (
        entry.max_tests
        for entry in settings.longer
        if entry.network == network and (entry.seeds is None or seed in entry.seeds)
    )
    return Budgets(max([settings.max_tests, *longer]), settings.max_tests)


def trial_file(folder: str, budgets: Budgets, digest: str) -> str:
    """An earlier trial's file if these budgets would give the same result, or else a new one.

    `digest` stands for all else that the result depends on.
    """
    for file in sorted(Path(folder).glob("*.csv")):
        if file.stat().st_size and _is_same(
            pd.read_csv(file, dtype={"digest": str}), budgets, digest
        ):
            return str(file)
    return f"{folder}/max_tests={budgets.paper:.0f}_{budgets.others:.0f}.csv"


def _is_same(runs: pd.DataFrame, budgets: Budgets, digest: str) -> bool:
    if "digest" not in runs or not (runs.digest == digest).all():
        return False
    wanted = runs.method.map(budgets.of)
    return ((runs.max_tests == wanted) | (runs.status == "ok") & (runs.tests <= wanted)).all()
