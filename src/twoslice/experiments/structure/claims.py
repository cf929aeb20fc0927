"""The first paper's claims, judged by the runs."""

from collections.abc import Iterator

import pandas as pd

from twoslice.experiments.findings import Finding, Verdict, holds, paired
from twoslice.experiments.structure.summary import (
    BASELINE,
    LEAST_SEEDS,
    MEASURES,
    PEF,
    SIZES,
    change,
    comparison,
    finishing,
    means,
    of_the_paper,
    only,
    published,
)
from twoslice.experiments.structure.tables import headline

CLOSE, SIMILAR = 2, 5  # points of F1


def claims(runs: pd.DataFrame, bases: pd.DataFrame) -> Iterator[Finding]:
    runs = of_the_paper(runs)
    if runs.empty:
        yield Finding("Its results on ten networks.", "None of them was run.", Verdict.UNTESTED)
    else:
        yield _sizes(runs)
        yield _beats_baseline(runs)
        yield from _headline(runs)
        yield _time_helps(runs)
        yield _pigs(runs)
    yield _other_bases(bases)


def _other_bases(bases: pd.DataFrame) -> Finding:
    scores = bases.groupby("base_learner", sort=False).f1_adjacent.mean()
    listed = ", ".join(f"`{name}` {score:.2f}" for name, score in scores.items())
    return Finding(
        f"Other base algorithms give similar results (read as within {SIMILAR} points of F1 Adj).",
        f"At {bases.variables.max()} variables, where they all finish: {listed}.",
        holds(abs(scores - scores["pc"]).max() <= SIMILAR),
    )


def _sizes(runs: pd.DataFrame) -> Finding:
    ours = means(runs).loc[PEF, SIZES]
    equal = ours == published().loc[PEF].loc[ours.index, SIZES]
    return Finding(
        "The instances have the sizes of its Table 1.",
        f"{equal.sum().sum()} of {equal.size} numbers are equal.",
        holds(equal.all().all()) if equal.nodes.any() else Verdict.UNTESTED,
    )


def _beats_baseline(runs: pd.DataFrame) -> Finding:
    claim = "PEF beats PC-Stable on most networks, in F1 Adj, in F1 Arr and in run time."
    if runs.seed.nunique() < LEAST_SEEDS:
        return Finding(claim, f"Wilcoxon's test needs {LEAST_SEEDS} seeds.", Verdict.UNTESTED)
    won = (comparison(runs).better == PEF).groupby("measure").sum()
    counts = ", ".join(f"{name} {won[measure]}" for measure, name in MEASURES.items())
    total = runs.network.nunique()
    measured = f"Of {total} networks, significantly better at 99%: {counts}."
    return Finding(claim, measured, holds(won.min() > total / 2))


def _headline(runs: pd.DataFrame) -> Iterator[Finding]:
    ours = means(runs)
    adjacent, arrowhead, with_days, finished = headline(runs).numbers.itertuples(index=False)
    for measure, (name, found, claimed) in {
        "f1_adjacent": adjacent,
        "f1_arrowhead": arrowhead,
    }.items():
        before, after = (ours.loc[method, measure].mean() for method in (BASELINE, PEF))
        yield Finding(
            f"PEF raises {name} by {claimed:.2f}% (read as at least that).",
            f"{found:+.2f}%, from {before:.2f} to {after:.2f}. For `pef-literal`, "
            f"{change(ours, measure, 'pef-literal'):+.2f}%.",
            holds(found >= claimed),
        )
    _, found, claimed = finished
    yield Finding(
        f"PEF cuts run time by {-with_days.published_change_percent:.2f}%, or by {-claimed:.2f}% "
        "on the networks with no time-out.",
        f"{found:+.2f}% on the networks with no time-out, on one core. The paper's rule gives "
        f"{with_days.change_percent:+.2f}%, but only by charging a day that was never spent.",
        holds(found <= claimed) if finishing(runs) else Verdict.UNTESTED,
    )


def _time_helps(runs: pd.DataFrame) -> Finding:
    own = runs[runs.method == PEF]
    adjacent, arrowhead = (
        paired(own[measure] - own[f"{measure}_without_time"])
        for measure in ("f1_adjacent", "f1_arrowhead")
    )
    return Finding(
        "Knowledge of time improves the fusion.",
        f"F1 Adj {adjacent} and F1 Arr {arrowhead} points over fusing the same subgraphs without.",
        min(adjacent, arrowhead).positive,
    )


def _pigs(runs: pd.DataFrame) -> Finding:
    claim = "PC-Stable does not finish on Pigs."
    own = runs[runs.method == BASELINE]
    pigs = own[own.network == "pigs"].status == "time-out"
    if pigs.empty:
        return Finding(claim, "Pigs was not run.", Verdict.UNTESTED)
    measured = f"{pigs.sum()} of {len(pigs)} runs pass the budget that stands in for its day."
    if (own.status == "ok").any():
        most = own.tests[own.status == "ok"].max()
        measured += f" The largest finished run took {most:,.0f} tests."
    return Finding(claim, measured, holds(pigs.all()))


def notes(runs: pd.DataFrame) -> Iterator[str]:
    """What the runs show beyond the claims."""
    runs = of_the_paper(runs)
    if runs.empty:
        return
    ours, finished = means(runs), finishing(runs)
    theirs = only(published(), list(runs.network.unique()))
    for measure in ("f1_adjacent", "f1_arrowhead"):
        gap = (ours.loc[BASELINE, measure] - theirs.loc[BASELINE, measure])[finished]
        mean, paper = (each[measure].groupby("method").mean() for each in (ours, theirs))
        share = (mean["pc"] - mean[BASELINE]) / (mean[PEF] - mean[BASELINE])
        yield (
            f"{MEASURES[measure]}: `pc-plain` is within {CLOSE} points of the paper's PC-Stable on "
            f"{(abs(gap) <= CLOSE).sum()} of the {len(gap)} networks that finish (mean difference "
            f"{gap.mean():+.2f}). `pef` averages {mean[PEF]:.2f} and `pef-literal` "
            f"{mean['pef-literal']:.2f}, against the published {paper[PEF]:.2f}. `pc`, which knows "
            f"time and has a stricter test but no partition, averages {mean['pc']:.2f}: that is "
            f"{share:.0%} of the gain of `pef` over `pc-plain`."
        )
    found = ours.loc["search"]
    yield (
        f"`search` averages {found.f1_adjacent.mean():.2f} F1 Adj, and "
        f"{found.f1_adjacent.min():.2f} on its worst network. Its F1 Arr is "
        f"{found.f1_arrowhead_class.mean():.2f} between equivalence classes, and "
        f"{found.f1_arrowhead.mean():.2f} against the true DAG."
    )
    yield (
        "Against the true DAG, an undirected edge of `pc-plain` or `pc` is a miss, so the true "
        f"equivalence class itself scores {runs.f1_arrowhead_ceiling.mean():.2f}. `pef` and "
        "`search` return a DAG, whose guessed directions can take them past that."
    )
    if finished:
        seconds = runs[runs.network.isin(finished)].groupby("method").seconds
        spans = (f"`{name}` {own.min():.1f} to {own.max():.1f} s" for name, own in seconds)
        yield f"A run on a network with no time-out takes, of one core: {', '.join(spans)}."
