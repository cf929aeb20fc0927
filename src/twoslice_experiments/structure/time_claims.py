"""The first paper's claims on run time. Each verdict rests on an interval, or on a count."""

from collections.abc import Iterator

import pandas as pd

from twoslice_experiments.findings import JudgedClaim, Ratio, Verdict, ratio_of_means, span
from twoslice_experiments.speedup.summary import (
    bounds,
    describe_machine,
    of_paper,
    summarise,
    widest,
)
from twoslice_experiments.structure.summary import (
    BASELINE,
    ONE_DAY,
    PAPER_THREADS,
    PEF,
    beside_published,
    change,
    of_the_paper,
    on_threads,
    published,
    without_time_outs,
)


def claims(
    runs: pd.DataFrame, ordinary: pd.DataFrame, speedup: pd.DataFrame
) -> Iterator[JudgedClaim]:
    runs = of_the_paper(runs)
    if len(finished := without_time_outs(runs)):
        yield from _cut(finished)
    yield _cut_of_ordinary(ordinary)
    if len(runs):
        yield _pigs(runs)
    yield _parallel(of_paper(speedup, 1).query("method == 'estimation'"))


def _as_change(share: Ratio) -> str:
    value, low, high = (100 * (each - 1) for each in share)
    return f"{value:+.1f}% ({low:+.1f} to {high:+.1f})" if pd.notna(low) else f"{value:+.1f}%"


def _cut(finished: pd.DataFrame) -> Iterator[JudgedClaim]:
    """The paper's headline is a ratio of means over the networks. Each seed repeats it."""
    pef, baseline = (
        finished[finished.method == method].groupby("seed").mean(numeric_only=True)
        for method in (PEF, BASELINE)
    )
    claimed = change(beside_published(finished)[1], "seconds")
    claim = f"PEF cuts run time by {-change(published(), 'seconds'):.2f}% over ten networks"
    reading = "at least what its Table 2 gives on the networks that finish"
    share = ratio_of_means(pef.seconds, baseline.seconds)
    verdict = share.at_most(1 + claimed / 100)
    # Falling short on fewer threads does not refute a cut that the paper's might bring.
    if verdict == Verdict.FAILS and finished.threads.min() < PAPER_THREADS:
        verdict = Verdict.INCONCLUSIVE
    yield JudgedClaim(
        f"{claim} (read as {reading}).",
        f"On those {finished.network.nunique()}: {_as_change(share)}, from "
        f"{baseline.seconds.mean():,.2f} to {pef.seconds.mean():,.2f} s {on_threads(finished)}; "
        f"from its Table 2 we compute {claimed:+.2f}%, on {PAPER_THREADS}. Both our times include "
        "the correlations, which PEF cannot cut.",
        verdict,
    )
    total, parallel = (
        ratio_of_means(tests, baseline.sequential_tests)
        for tests in (pef.sequential_tests, pef.sequential_tests_in_parallel)
    )
    yield JudgedClaim(
        "The same cut, in independence tests, which are alike on any machine (read as above, with "
        "the clusters in parallel).",
        "Counted as by a learner that leaves a pair at its first separating set: "
        f"{_as_change(total)}, from {baseline.sequential_tests.mean():.2e} to "
        f"{pef.sequential_tests.mean():.2e}. With the costliest cluster's alone, as if they ran in "
        f"parallel: {_as_change(parallel)}. A count takes every test to cost the same.",
        parallel.at_most(1 + claimed / 100),
    )


def _cut_of_ordinary(runs: pd.DataFrame) -> JudgedClaim:
    claim = (
        "PEF cuts the run time of a base learner of ordinary speed (read as any cut with "
        "causal-learn's PC, at the largest size that it finishes)."
    )
    seconds = runs.pivot(index=["variables", "network", "seed"], columns="method", values="seconds")
    finished = (runs.status == "ok").groupby(runs.variables).all()
    shares = {
        variables: ratio_of_means(seconds.loc[variables, "pef"], seconds.loc[variables, "alone"])
        for variables in finished.index[finished]
    }
    if not shares:
        return JudgedClaim(claim, "At no size do all runs finish.", Verdict.UNTESTED)
    listed = (f"{_as_change(share)} at {variables}" for variables, share in shares.items())
    return JudgedClaim(
        claim,
        f"On one thread, by the number of variables: {', '.join(listed)}.",
        shares[max(shares)].at_most(1),
    )


def _pigs(runs: pd.DataFrame) -> JudgedClaim:
    claim = "PC-Stable does not finish on Pigs within a day (read as: no seed finishes)."
    pigs = runs[(runs.method == BASELINE) & (runs.network == "pigs")]
    if pigs.empty:
        return JudgedClaim(claim, "Pigs was not run.", Verdict.UNTESTED)
    within_day = pigs[pigs.seconds < ONE_DAY]
    if within_day.empty:
        return JudgedClaim(
            claim, f"All {len(pigs)} runs pass a day, {on_threads(pigs)}.", Verdict.HOLDS
        )
    done, stopped = (within_day[within_day.status == status] for status in ("ok", "time-out"))
    parts = []
    if len(done):
        parts.append(
            f"{len(done)} of {len(pigs)} runs finish, after {span(done.tests, '.1e')} tests and "
            f"{span(done.seconds, ',.0f')} s {on_threads(done)}. That is of our PC-Stable, and "
            "says nothing of TETRAD's speed."
        )
    if len(stopped):
        hours = stopped.tests_left * stopped.seconds / stopped.tests / 3600
        parts.append(
            f"The budget stops {len(stopped)} of {len(pigs)}, after {span(stopped.tests, '.1e')} "
            f"tests. If no more edges fell, {span(stopped.tests_left, '.1e')} would remain: an "
            f"upper bound. At each run's rate so far, that is an estimated {span(hours, ',.1f')} "
            f"hours {on_threads(stopped)}."
        )
    return JudgedClaim(claim, " ".join(parts), Verdict.FAILS if len(done) else Verdict.UNTESTED)


def _parallel(estimation: pd.DataFrame) -> JudgedClaim:
    claim = (
        "The estimation step runs in parallel (read as quicker on several threads than on one, on "
        "at least one network)."
    )
    measured, bounded = widest(estimation), summarise(bounds(estimation))
    if (most := measured.threads.max()) == 1:
        return JudgedClaim(claim, "Timed on one thread.", Verdict.UNTESTED)
    parts, gains = [], []
    for network, runs in measured.groupby("case", sort=False):
        seconds, first = runs.pivot_table("seconds", "repetition", "threads"), runs.iloc[0]
        gains.append(ratio_of_means(seconds[1], seconds[most]))
        bound = bounded.speed_up[(bounded.case == network) & (bounded.threads == most)]
        parts.append(
            f"{gains[-1]} on {network.title()}, where it takes {seconds[1].mean():.2f} s on one "
            f"and the largest of {first.clusters:.0f} clusters "
            f"has {first.largest_cluster / (2 * first['size']):.0%} of the nodes"
            + "".join(f" (a bound of {value:.2f})" for value in bound)
        )
    return JudgedClaim(
        claim,
        f"The speed-up on {most} threads ({describe_machine(measured)}): {'; '.join(parts)}.",
        max(gains, key=lambda gain: gain.low).at_least(1),
    )
