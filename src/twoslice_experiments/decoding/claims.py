"""The second paper's claims on accuracy, judged by the runs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice_experiments.decoding.tables import ACCURACIES, DECODER
from twoslice_experiments.decoding.trials import PAPER_MODELS
from twoslice_experiments.findings import Difference, JudgedClaim, Verdict, holds, paired

SEQUENCE = ["model", "steps", "repetition"]
RESAMPLES = 1000
# The thresholds that we take the paper's vague words to mean. Each finding states its own.
SIMILAR, WELL, SLIGHT = 0.8, 0.5, 0.01


def claims(runs: pd.DataFrame) -> Iterator[JudgedClaim]:
    papers = runs[runs.model.isin(PAPER_MODELS) & ~runs.method.str.startswith("beam")]
    short, long = (papers[papers.experiment == name] for name in ("short", "long"))
    yield from _short_accuracy(short)
    yield from _correlations(short)
    yield from _long_accuracy(long)


def notes(runs: pd.DataFrame) -> Iterator[str]:
    """What the runs show beyond the claims."""
    sampled = runs.query("method == 'grouped' and belief == 'is'")
    for model, rows in sampled.groupby("model", sort=False):
        medians = rows.groupby("steps")[["effective_samples", "samples"]].median()
        sizes = (
            f"{effective:.1f} of {samples:,.0f} at T = {steps}"
            for steps, (effective, samples) in medians.iterrows()
        )
        yield f"The median effective sample size of IS on {model} is {', '.join(sizes)}."
    longest = runs[(runs.experiment == "long") & (runs.steps == runs.steps.max())]
    for model, rows in longest.groupby("model", sort=False):
        gaps = rows.groupby(DECODER).gap.mean()
        yield (
            f"On {model} at T = {rows.steps.max()}, `beam` is on average {gaps['beam'].item():.3f} "
            "nats behind the best known path, and the best of the paper's methods "
            f"{gaps[gaps.index.isin(['grouped', 'iterative'], 'method')].min():.3f}. "
            "The paths are scored by `beam`'s own filter."
        )
    vmp = runs[runs.belief == "vmp"]
    yield f"VMP ran out of sweeps in {(~vmp.settled).sum()} of {len(vmp):,} runs."


def _gain(runs: pd.DataFrame, measure: str, better: str, worse: str) -> Difference:
    """The mean difference between the runs that two queries select, paired by sequence."""
    first, second = (runs.query(each).groupby(SEQUENCE)[measure].mean() for each in (better, worse))
    return paired(first - second)


def _gain_by_model(
    runs: pd.DataFrame, measure: str, better: str, worse: str
) -> tuple[Difference, str]:
    """The gain over both models, and a text that also has each model's."""
    overall = _gain(runs, measure, better, worse)
    by_model = runs.groupby("model")
    parts = (f"{name} {_gain(rows, measure, better, worse)}" for name, rows in by_model)
    return overall, f"{overall} ({', '.join(parts)})"


def _short_accuracy(short: pd.DataFrame) -> Iterator[JudgedClaim]:
    grouped = short[short.method == "grouped"]
    for model, better, worse in (("finances", "is", "vmp"), ("season", "vmp", "is")):
        rows = grouped[grouped.model == model]
        gain = _gain(rows, "likelihood_ratio", f"belief == {better!r}", f"belief == {worse!r}")
        yield JudgedClaim(
            f"{better.upper()} is more accurate than {worse.upper()} on {model}.",
            f"Likelihood ratio {gain}, over all D.",
            gain.positive,
        )

    largest = grouped.group.max()
    ratios = grouped[grouped.group == largest].groupby(["model", "belief"]).likelihood_ratio.mean()
    listed = (f"{model} {belief.upper()} {ratio:.3f}" for (model, belief), ratio in ratios.items())
    yield JudgedClaim(
        "The method mostly finds sequences nearly as probable as the exact MAP (read as a mean "
        f"likelihood ratio of {SIMILAR} on each model, with its better belief update).",
        f"At D = {largest}: {', '.join(listed)}.",
        holds(ratios.groupby("model").max().min() >= SIMILAR),
    )

    yield _distance(grouped[grouped.group == largest])

    rivals = {
        "Accuracy rises with D: grouping beats the ungrouped": "method == 'grouped' & group == 1",
        "Grouping beats the iterative": "method == 'iterative'",
    }
    for claim, rival in rivals.items():
        for belief in ("is", "vmp"):
            rows = short[short.belief == belief]
            gain, text = _gain_by_model(rows, "likelihood_ratio", f"group == {largest}", rival)
            yield JudgedClaim(
                f"{claim} baseline, with {belief.upper()}.",
                f"Likelihood ratio at D = {largest}: {text}.",
                gain.positive,
            )


def _distance(runs: pd.DataFrame) -> JudgedClaim:
    means = runs.groupby(["model", "belief"])[["hamming_map", "zero_one_map"]].mean()
    listed = (
        f"{model} {belief.upper()} {hamming:.3f} ({same:.0%})"
        for (model, belief), (hamming, same) in means.iterrows()
    )
    return JudgedClaim(
        'The method mostly finds sequences similar to the exact MAP "in terms of distance" (read '
        f"as a mean Hamming accuracy of {SIMILAR} against it on each model, with its better belief "
        "update).",
        f"At D = {runs.group.max()}, with the share of paths that match in full: "
        f"{', '.join(listed)}.",
        holds(means.hamming_map.groupby("model").max().min() >= SIMILAR),
    )


def _correlations(short: pd.DataFrame) -> Iterator[JudgedClaim]:
    """How the measures of Tables 1 and 2 correlate, with a bootstrap over the sequences."""
    measures = [*ACCURACIES, "likelihood_ratio"]
    by_model = [
        rows.sort_values(["repetition", *DECODER])[measures]
        .to_numpy()
        .reshape(rows.repetition.nunique(), -1, len(measures))
        for _, rows in short.groupby("model")
    ]
    rng = generator(0, "bootstrap")
    found = _with_likelihood_ratio(by_model)
    resampled = [
        _with_likelihood_ratio([rng.choice(table, len(table)) for table in by_model])
        for _ in range(RESAMPLES)
    ]
    listed = ", ".join(
        f"{name} {r:.2f}" for name, r in zip(ACCURACIES.values(), found, strict=True)
    )
    draws = pd.DataFrame(resampled, columns=list(ACCURACIES))
    best = draws[["hamming", "tuple3"]].min(axis=1) > draws[["tuple2", "zero_one"]].max(axis=1)
    for claim, agrees in {
        f"Each accuracy correlates well with the likelihood ratio (read as r of {WELL}).": (
            draws.min(axis=1) >= WELL
        ),
        "Hamming and 3-tuple accuracy correlate best with the likelihood ratio.": best,
    }.items():
        sure = not 0.025 < agrees.mean() < 0.975
        yield JudgedClaim(
            claim,
            f"Pearson's r across the columns of Tables 1 and 2, averaged over the two: {listed}. "
            f"True in {agrees.mean():.0%} of {RESAMPLES:,} resamples of the sequences.",
            holds(agrees.mean() > 0.5)
            if sure and draws.notna().all().all()
            else Verdict.INCONCLUSIVE,
        )


def _with_likelihood_ratio(by_model: list[Floats]) -> Floats:
    """Each table has shape (sequences, decoders, measures), and the ratio is the last measure."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.mean([np.corrcoef(table.mean(axis=0).T)[-1, :-1] for table in by_model], axis=0)


def _long_accuracy(long: pd.DataFrame) -> Iterator[JudgedClaim]:
    grouped = long[long.method == "grouped"]
    largest = grouped.group.max()
    (vmp, vmp_text), (sampling, sampling_text) = (
        _gain_by_model(rows, "hamming", f"group == {largest}", "group == 1")
        for rows in (grouped[grouped.belief == belief] for belief in ("vmp", "is"))
    )
    where = (
        f"Hamming accuracy, the paper's measure, from ungrouped to D = {largest}, over all lengths"
    )
    yield JudgedClaim(
        "On long sequences, grouping helps VMP.",
        f"{where}: {vmp_text}. {_gaps_closed(grouped, 'vmp')}",
        vmp.positive,
    )
    shortfall = Difference(SLIGHT - sampling.mean, sampling.margin)
    yield JudgedClaim(
        f"On long sequences, grouping does not help IS (read as a gain under {SLIGHT}).",
        f"{where}: {sampling_text}. {_gaps_closed(grouped, 'is')}",
        shortfall.positive,
    )


def _gaps_closed(grouped: pd.DataFrame, belief: str) -> str:
    """The paper could not score long paths by their probability, so no verdict rests on this."""
    parts = []
    for model, rows in grouped[grouped.belief == belief].groupby("model"):
        gains = (
            f"{_gain(rows, 'gap', 'group == 1', f'group == {size}')} at D = {size}"
            for size in sorted(set(rows.group) - {1})
        )
        parts.append(f"{model} {', '.join(gains)}")
    return f"Not judged, the gain in the path's log probability, in nats: {'; '.join(parts)}."
