"""The second paper's claims on run time. Each verdict rests on intervals, from paired runs."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import pandas as pd

from twoslice_experiments.decoding.trials import PAPER_MODELS
from twoslice_experiments.findings import (
    JudgedClaim,
    Ratio,
    Verdict,
    all_positive,
    every,
    paired,
    ratio_of_means,
    span,
)
from twoslice_experiments.speedup.summary import (
    bounds,
    describe_machine,
    of_paper,
    summarise,
    widest,
)

# The thresholds that we take the paper's vague words to mean. Each finding states its own.
MUCH_QUICKER, CLOSE = 5, 2
PAPER_CORES, PAPER_SPEED_UP, PAPER_STEPS = 32, 25, 200
LEAST_TO_RANK = 8  # threads. On fewer, every length gains nearly all that it could


def claims(runs: pd.DataFrame, speedup: pd.DataFrame) -> Iterator[JudgedClaim]:
    short = runs[runs.model.isin(PAPER_MODELS) & (runs.experiment == "short")]
    speedup = of_paper(speedup, 2)
    measured = widest(speedup)
    yield _rises_with_group(short)
    yield from _against_exact(short)
    yield _much_quicker(measured)
    yield from _many_cores(measured, bounds(speedup))
    yield _longest_gain_most(measured)
    yield _similar(measured)


def notes(speedup: pd.DataFrame) -> Iterator[str]:
    sampling = summarise(widest(of_paper(speedup, 2)).query("method == 'is'"))
    partitions = sampling.group.where(sampling.group < sampling["size"], 1)
    rates = sampling.samples * sampling["size"] * partitions / sampling.seconds / 1e6
    for model, points in sampling.assign(rate=rates).groupby("case", sort=False):
        (_, alone), *others = points.groupby("threads")
        yield (
            f"On {model}, one core does {span(alone.rate, '.0f')} million IS sample-steps a "
            "second, counting all the steps of samples that it gives up early."
        ) + "".join(
            f" On {threads} threads it is {span(more.speed_up, '.2f')} times as fast."
            for threads, more in others
        )


def _by_repetition(runs: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return runs.pivot_table("seconds", "repetition", list(columns))


def _extremes(ratios: Iterable[Ratio]) -> str:
    least, *_, most = sorted([*ratios] * 2)
    return f"from {least} to {most}"


def _rises_with_group(short: pd.DataFrame) -> JudgedClaim:
    ratios: dict[str, list[Ratio]] = {}
    for (belief, _), runs in short[short.method == "grouped"].groupby(["belief", "model"]):
        seconds = _by_repetition(runs, "group")
        ratios.setdefault(belief, []).extend(
            ratio_of_means(seconds[larger], seconds[smaller])
            for smaller, larger in pairwise(seconds)
        )
    spans = (f"{belief.upper()} {_extremes(each)}" for belief, each in ratios.items())
    return JudgedClaim(
        "Run time always rises with D, on the short sequences.",
        f"The time at one D over that at the last, on both models: {'; '.join(spans)}.",
        every(ratio.at_least(1) for each in ratios.values() for ratio in each),
    )


def _against_exact(short: pd.DataFrame) -> Iterator[JudgedClaim]:
    exact = short[short.method == "exact"].groupby("model").seconds.mean()
    for belief, runs in short[short.method == "grouped"].groupby("belief"):
        ratios = runs.groupby(["model", "group"]).seconds.mean().rdiv(exact, level="model")
        yield JudgedClaim(
            f'With {belief.upper()}, the method is "orders of magnitude faster than HUGIN".',
            f"We do not have HUGIN. The method is {span(ratios, ',.0f')} times as quick as our own "
            "exact inference, over the models and D.",
            Verdict.INCONCLUSIVE,
        )


def _over_vmp(runs: pd.DataFrame, threads: int) -> list[Ratio]:
    """The time of IS on so many threads over that of VMP, for each model, length and D."""
    cases = runs.groupby(["case", "size", "group"])
    tables = (_by_repetition(case, "method", "threads") for _, case in cases)
    return [ratio_of_means(seconds["is", threads], seconds["vmp", 1]) for seconds in tables]


def _much_quicker(measured: pd.DataFrame) -> JudgedClaim:
    ratios = {steps: _over_vmp(runs, 1) for steps, runs in measured.groupby("size")}
    spans = (f"at T = {steps} {_extremes(each)}" for steps, each in ratios.items())
    return JudgedClaim(
        f"On one core and long sequences, VMP is much quicker than IS (read as {MUCH_QUICKER} "
        "times, at every length and D of Fig. 6).",
        f"The time of IS over that of VMP, on both models: {'; '.join(spans)}.",
        every(ratio.at_least(MUCH_QUICKER) for each in ratios.values() for ratio in each),
    )


def _many_cores(measured: pd.DataFrame, bounded: pd.DataFrame) -> Iterator[JudgedClaim]:
    close = (
        f"On {PAPER_CORES} cores, IS takes about as long as VMP (read as at most {CLOSE} times, at "
        f"T = {PAPER_STEPS})."
    )
    scales = (
        f"IS runs {PAPER_SPEED_UP} times as fast on {PAPER_CORES} cores as on one, at "
        f"T = {PAPER_STEPS} (read as at its best D)."
    )
    case = f"case == 'season' and size == {PAPER_STEPS}"
    longest = measured.query(case)
    if PAPER_CORES not in set(longest.threads):
        timed = (
            f"Timed on up to {measured.threads.max()} threads and {measured['size'].max()} steps."
        )
        bound = summarise(bounded.query(case)).query(f"threads == {PAPER_CORES}")
        listed = ", ".join(f"{row.speed_up:.1f} at D = {row.group}" for row in bound.itertuples())
        more = f" An ideal schedule of the pieces gives {listed}: a bound, and no measurement."
        yield JudgedClaim(close, timed, Verdict.UNTESTED)
        yield JudgedClaim(scales, timed + more * bool(listed), Verdict.UNTESTED)
        return

    def judged(claim: str, text: str, verdict: Verdict) -> JudgedClaim:
        # Two threads of one core are not two cores, so falling short on those refutes nothing.
        shared = verdict == Verdict.FAILS and measured.cores.min() < PAPER_CORES
        text = f"{text} ({describe_machine(measured)})."
        return JudgedClaim(claim, text, Verdict.INCONCLUSIVE if shared else verdict)

    ratios = _over_vmp(longest, PAPER_CORES)
    verdict = every(ratio.at_most(CLOSE) for ratio in ratios)
    yield judged(close, f"IS over VMP: {_extremes(ratios)}", verdict)
    groups = longest[longest.method == "is"].groupby("group")
    tables = (_by_repetition(runs, "threads") for _, runs in groups)
    gain = max(ratio_of_means(seconds[1], seconds[PAPER_CORES]) for seconds in tables)
    yield judged(scales, f"A speed-up of {gain}", gain.at_least(PAPER_SPEED_UP))


def _longest_gain_most(measured: pd.DataFrame) -> JudgedClaim:
    claim = (
        'More cores speed IS up, "specially for the longest sequences" (read as a greater speed-up '
        "on season at the longest T than at each other)."
    )
    sampled = measured.query(f"case == 'season' and method == 'is' and threads <= {PAPER_CORES}")
    most = sampled.threads.max()
    if most == 1 or sampled["size"].nunique() == 1:
        return JudgedClaim(
            claim, "Testing it takes several cores and two lengths.", Verdict.UNTESTED
        )
    seconds = sampled.pivot_table("seconds", ["repetition", "size", "group"], "threads")
    gains = (seconds[1] / seconds[most]).groupby(["repetition", "size"]).mean().unstack()
    *shorter, longest = gains.columns
    listed = ", ".join(f"{gain:.2f} at T = {steps}" for steps, gain in gains.mean().items())
    text = f"On {most} threads (the paper has up to {PAPER_CORES}), the mean speed-up is {listed}."
    if most < LEAST_TO_RANK:
        return JudgedClaim(
            claim, f"{text} Ranking them takes {LEAST_TO_RANK} threads.", Verdict.UNTESTED
        )
    leads = {steps: paired(gains[longest] - gains[steps]) for steps in shorter}
    ahead = ", ".join(f"{lead} over T = {steps}" for steps, lead in leads.items())
    return JudgedClaim(
        claim,
        f"{text} The lead of T = {longest} is {ahead}.",
        all_positive([paired(gains[longest] - 1), *leads.values()]),
    )


def _similar(measured: pd.DataFrame) -> JudgedClaim:
    ratios: dict[str, list[Ratio]] = {}
    for (belief, *_), runs in measured.groupby(["method", "size", "group", "threads"]):
        seconds = _by_repetition(runs, "case").reindex(columns=PAPER_MODELS)
        ratios.setdefault(belief, []).append(ratio_of_means(seconds.finances, seconds.season))
    spans = (f"{belief.upper()} {_extremes(each)}" for belief, each in ratios.items())
    return JudgedClaim(
        f"Fig. 6 is similar for finances (read as each of its times within a factor of {CLOSE} of "
        "season's).",
        f"Finances over season, on up to {measured.threads.max()} threads: {'; '.join(spans)}.",
        every(
            verdict
            for each in ratios.values()
            for ratio in each
            for verdict in (ratio.at_least(1 / CLOSE), ratio.at_most(CLOSE))
        ),
    )
