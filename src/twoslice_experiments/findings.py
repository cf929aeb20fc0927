"""A paper's claims beside our measurements."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import pandas as pd
import scipy  # which loads `stats` on use: that takes a second, and most jobs import this file

from twoslice_experiments.tables import markdown, number


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    INCONCLUSIVE = "inconclusive"
    UNTESTED = "untested"


class JudgedClaim(NamedTuple):
    claim: str
    measured: str
    verdict: Verdict


class Difference(NamedTuple):
    """A mean of paired differences, and half the width of its 95% interval."""

    mean: float
    margin: float

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ± {self.margin:.3f}"

    @property
    def positive(self) -> Verdict:
        return holds(self.mean > 0) if abs(self.mean) > self.margin else Verdict.INCONCLUSIVE


class Ratio(NamedTuple):
    """A ratio of two means, and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:,.2f} ({number(self.low)} to {number(self.high)})"

    def at_least(self, limit: float) -> Verdict:
        if self.low >= limit or self.high < limit:
            return holds(self.low >= limit)
        return Verdict.INCONCLUSIVE

    def at_most(self, limit: float) -> Verdict:
        return Ratio(-self.value, -self.high, -self.low).at_least(-limit)


def ratio_of_means(above: pd.Series, below: pd.Series) -> Ratio:
    """Of runs paired by their index. The interval is the delta method's, on a log scale."""
    value = above.mean() / below.mean()
    spread = math.exp(paired(above / above.mean() - below / below.mean()).margin)
    return Ratio(value, value / spread, value * spread)


def holds(condition: bool) -> Verdict:
    return Verdict.HOLDS if condition else Verdict.FAILS


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """A claim of several parts fails if any part does, and holds if all do."""
    found = set(verdicts)
    if Verdict.FAILS in found:
        return Verdict.FAILS
    return Verdict.HOLDS if found == {Verdict.HOLDS} else Verdict.INCONCLUSIVE


def all_positive(differences: Iterable[Difference]) -> Verdict:
    return every(difference.positive for difference in differences)


def span(values: pd.Series, form: str) -> str:
    return f"{values.min():{form}} to {values.max():{form}}"


def paired(differences: pd.Series) -> Difference:
    margin = differences.sem() * scipy.stats.t.ppf(0.975, len(differences) - 1)
    return Difference(differences.mean(), margin)


def signed_rank(differences: pd.Series) -> float:
    """The p-value of Wilcoxon's two-sided test."""
    return (
        scipy.stats.wilcoxon(differences).pvalue
        if len(differences) > 1 and differences.any()
        else 1.0
    )


def findings_page(
    name: str,
    structure: Iterable[JudgedClaim],
    structure_notes: Iterable[str],
    decoding: Iterable[JudgedClaim],
    decoding_notes: Iterable[str],
) -> str:
    def section(title: str, findings: Iterable[JudgedClaim], notes: Iterable[str]) -> str:
        table = markdown(["The paper's claim", "Measured here", "Verdict"], findings)
        return f"## {title}\n\n{table}\n" + "".join(f"- {note}\n" for note in notes)

    introduction = (
        f"# Findings\n\nComputed from the runs of the `{name}` config; `provenance.yaml` has its "
        "settings, commits and machines. The claims are paraphrased, and their figures are the "
        "papers'. A difference is a mean over paired runs ± its 95% interval, and is inconclusive "
        "if that interval holds zero. A ratio is of two means, with its 95% interval in brackets, "
        "and is inconclusive if that holds the claim's threshold.\n"
    )
    return "\n".join(
        [
            introduction,
            section("Paper 1: structure learning", structure, structure_notes),
            section("Paper 2: MAP inference", decoding, decoding_notes),
        ]
    )
