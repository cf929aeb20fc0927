"""The second paper's claims on run time, judged by the runs."""

from collections.abc import Iterator

import pandas as pd

from twoslice_experiments.decoding.tables import speed_summary
from twoslice_experiments.decoding.trials import PAPER_MODELS
from twoslice_experiments.findings import Finding, Verdict, all_positive, holds, paired, span

# The thresholds that we take the paper's vague words to mean. Each finding states its own.
MUCH_QUICKER, CLOSE = 5, 2
PAPER_CORES, PAPER_SPEED_UP = 32, 25
NOISE = 2  # a shared machine can slow one job by this factor


def claims(runs: pd.DataFrame) -> Iterator[Finding]:
    papers = runs[runs.model.isin(PAPER_MODELS)]
    yield from _one_core(*(papers[papers.experiment == name] for name in ("short", "long")))
    season, finances = (speed_summary(runs, model) for model in ("season", "finances"))
    yield from _many_cores(season)
    yield _longest_gain_most(runs.query("experiment == 'speed' and model == 'season'"))
    yield _similar(season, finances)


def notes(runs: pd.DataFrame) -> Iterator[str]:
    for model in runs.model[runs.experiment == "speed"].unique():
        speed = speed_summary(runs, model).query("belief == 'is'").groupby("threads")
        rates = speed.sample_steps_per_second.get_group(1) / 1e6
        yield (
            f"On {model}, one core does {span(rates, '.0f')} million IS sample-steps a second, "
            "counting all the steps of samples that it gives up early."
        ) + "".join(
            f" On {threads} cores it is {span(gains, '.2f')} times as fast."
            for threads, gains in list(speed.speed_up)[1:]
        )


def _one_core(short: pd.DataFrame, long: pd.DataFrame) -> Iterator[Finding]:
    case = ["experiment", "model", "steps", "belief"]
    grouped = pd.concat([short, long]).query("method == 'grouped'")
    times = grouped.groupby([*case, "group"]).seconds
    medians = times.median()
    growth = (medians / medians.groupby(case).shift()).dropna()
    clear = growth.min() > 1 or growth.min() < 1 / NOISE
    yield Finding(
        "Run time always rises with D.",
        f"The median time rises in {(growth > 1).sum()} of {len(growth)} steps to the next D, and "
        f"at worst is {growth.min():.2f} times the last. On long sequences each D is timed in a "
        f"job of its own, so a fall by less than a factor of {NOISE} is read as noise.",
        holds(growth.min() > 1) if clear else Verdict.INCONCLUSIVE,
    )

    seconds = times.mean()
    exact = short[short.method == "exact"].groupby("model").seconds.mean()
    for belief, own in seconds["short"].groupby("belief"):
        ratios = own.rdiv(exact, level="model")
        yield Finding(
            f'With {belief.upper()}, the method is "orders of magnitude faster than HUGIN".',
            f"We do not have HUGIN. The method is {span(ratios, ',.0f')} times as quick as our own "
            "exact inference, over the models and D.",
            Verdict.INCONCLUSIVE,
        )

    by_belief = seconds["long"].unstack("belief")
    ratios = by_belief["is"] / by_belief["vmp"]
    spans = (f"{span(own, '.1f')} times on {name}" for name, own in ratios.groupby("model"))
    yield Finding(
        f"On one core and long sequences, VMP is much quicker than IS (read as {MUCH_QUICKER} "
        "times, at every length and D).",
        f"{'; '.join(spans)}.",
        holds(ratios.min() >= MUCH_QUICKER),
    )


def _many_cores(speed: pd.DataFrame) -> Iterator[Finding]:
    close = (
        f"On {PAPER_CORES} cores, IS takes about as long as VMP (read as at most {CLOSE} times)."
    )
    scales = f"IS runs {PAPER_SPEED_UP} times as fast on {PAPER_CORES} cores as on one, at T = 200."
    longest = speed[speed.steps == speed.steps.max()].set_index("group")
    sampling = longest[longest.threads == PAPER_CORES]
    if sampling.empty:
        for claim in (close, scales):
            yield Finding(claim, f"Timed on up to {speed.threads.max()} cores.", Verdict.UNTESTED)
        return
    ratio = (sampling.seconds / longest.seconds[longest.belief == "vmp"]).max()
    yield Finding(
        close, f"Up to {ratio:.1f} times as long, at the longest T.", holds(ratio <= CLOSE)
    )
    gain = sampling.speed_up.max()
    yield Finding(
        scales, f"Up to {gain:.1f} times, at the longest T.", holds(gain >= PAPER_SPEED_UP)
    )


def _longest_gain_most(speed: pd.DataFrame) -> Finding:
    claim = (
        'More cores speed IS up, "specially for the longest sequences" (read as a greater speed-up '
        "on season at the longest T than at each other)."
    )
    sampled, most = speed[speed.belief == "is"], speed.threads.max()
    if most == 1 or sampled.steps.nunique() == 1:
        return Finding(claim, "Testing it takes two cores and two lengths.", Verdict.UNTESTED)
    seconds = sampled.pivot_table("seconds", ["repetition", "steps", "group"], "threads")
    gains = (seconds[1] / seconds[most]).groupby(["repetition", "steps"]).mean().unstack()
    *shorter, longest = gains.columns
    leads = {steps: paired(gains[longest] - gains[steps]) for steps in shorter}
    listed = ", ".join(f"{gain:.2f} at T = {steps}" for steps, gain in gains.mean().items())
    ahead = ", ".join(f"{lead} over T = {steps}" for steps, lead in leads.items())
    return Finding(
        claim,
        f"On {most} cores (the paper has up to {PAPER_CORES}), the mean speed-up is {listed}. The "
        f"lead of T = {longest} is {ahead}.",
        all_positive([paired(gains[longest] - 1), *leads.values()]),
    )


def _similar(season: pd.DataFrame, finances: pd.DataFrame) -> Finding:
    point = ["belief", "steps", "group", "threads"]
    ratios = finances.set_index(point).seconds / season.set_index(point).seconds
    spans = (f"{belief.upper()} {span(own, '.2f')}" for belief, own in ratios.groupby("belief"))
    close = ratios.between(1 / CLOSE, CLOSE)
    return Finding(
        f"Fig. 6 is similar for finances (read as each of its times within a factor of {CLOSE} of "
        "season's).",
        f"On up to {season.threads.max()} cores, {close.sum()} of {len(close)} times are. Finances "
        f"over season: {', '.join(spans)}.",
        holds(close.all()) if ratios.notna().all() else Verdict.UNTESTED,
    )
