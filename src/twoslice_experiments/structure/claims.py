"""The first paper's claims, judged by the runs."""

from collections.abc import Iterator

import pandas as pd

from twoslice_experiments.findings import Finding, Verdict, all_positive, holds, paired, span
from twoslice_experiments.structure.summary import (
    BASELINE,
    LEAST_SEEDS,
    MEASURES,
    ONE_DAY,
    PEF,
    SIZES,
    beside_published,
    change,
    comparison,
    means,
    of_the_paper,
    published,
    without_time_outs,
)

CLOSE, SIMILAR = 2, 5  # points of F1


def claims(runs: pd.DataFrame, bases: pd.DataFrame) -> Iterator[Finding]:
    runs = of_the_paper(runs)
    if runs.empty:
        yield Finding("Its results on ten networks.", "None of them was run.", Verdict.UNTESTED)
    else:
        yield _sizes(runs)
        yield from _against_baseline(runs)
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


def _against_baseline(runs: pd.DataFrame) -> Iterator[Finding]:
    """Our budget of tests is not the paper's limit of a day, so a time-out counts for neither."""
    finished = without_time_outs(runs)
    if finished.empty:
        measured = "`pc-plain` passes the budget of tests on every network."
        yield Finding("PEF beats PC-Stable.", measured, Verdict.UNTESTED)
    else:
        yield _beats_baseline(finished)
        yield from _headline(finished)


def _beats_baseline(runs: pd.DataFrame) -> Finding:
    claim = "PEF beats PC-Stable on most networks, in F1 Adj, in F1 Arr and in run time."
    if runs.seed.nunique() < LEAST_SEEDS:
        return Finding(claim, f"Wilcoxon's test needs {LEAST_SEEDS} seeds.", Verdict.UNTESTED)
    won = (comparison(runs).better == PEF).groupby("measure").sum()
    counts = ", ".join(f"{name} {won[measure]}" for measure, name in MEASURES.items())
    total = runs.network.nunique()
    measured = f"Of the {total} networks that finish, significantly better at 99%: {counts}."
    return Finding(claim, measured, holds(won.min() > total / 2))


def _headline(finished: pd.DataFrame) -> Iterator[Finding]:
    ours, theirs = beside_published(finished)
    for measure, name in MEASURES.items():
        found, claimed = change(ours, measure), change(theirs, measure)
        overall = change(published(), measure)
        measured = f"{_change(ours, measure)}; the paper has {_change(theirs, measure)}."
        if measure == "seconds":
            verb, met, more = "cuts", found <= claimed, "Our seconds are of 1 core, its of 96."
        else:
            literal = change(ours, measure, "pef-literal")
            verb, met, more = "raises", found >= claimed, f"For `pef-literal`, {literal:+.2f}%."
        yield Finding(
            f"PEF {verb} {name} by {abs(overall):.2f}% (read as at least what its Table 2 gives "
            "on the networks that finish).",
            f"On those {finished.network.nunique()}: {measured} {more}",
            holds(met),
        )


def _change(by_network: pd.DataFrame, measure: str) -> str:
    before, after = (by_network.loc[method, measure].mean() for method in (BASELINE, PEF))
    return f"{change(by_network, measure):+.2f}%, from {before:,.2f} to {after:,.2f}"


def _time_helps(runs: pd.DataFrame) -> Finding:
    own = runs[runs.method == PEF]
    adjacent, arrowhead = (
        paired(own[measure] - own[f"{measure}_without_time"])
        for measure in ("f1_adjacent", "f1_arrowhead")
    )
    return Finding(
        "Knowledge of time improves the fusion.",
        f"F1 Adj {adjacent} and F1 Arr {arrowhead} points over fusing the same subgraphs without.",
        all_positive([adjacent, arrowhead]),
    )


def _pigs(runs: pd.DataFrame) -> Finding:
    claim = "PC-Stable does not finish on Pigs within a day."
    pigs = runs[(runs.method == BASELINE) & (runs.network == "pigs")]
    if pigs.empty:
        return Finding(claim, "Pigs was not run.", Verdict.UNTESTED)
    within_day = pigs[pigs.seconds < ONE_DAY]
    if within_day.empty:
        return Finding(claim, f"All {len(pigs)} runs pass a day of one core.", Verdict.HOLDS)
    done = within_day.seconds[within_day.status == "ok"]
    if len(done):
        measured = f"{len(done)} of {len(pigs)} runs finish, in {span(done, ',.0f')} s of one core."
        return Finding(claim, measured, Verdict.FAILS)
    hours = pigs.tests_left * pigs.seconds / pigs.tests / 3600
    return Finding(
        claim,
        f"Testing it takes a longer run. The budget stops all {len(pigs)} runs, after "
        f"{span(pigs.tests, '.1e')} tests and {span(pigs.seconds, ',.0f')} s of one core. That "
        "shows that Pigs needs more tests than the budget, and not that it needs a day. If no "
        f"more edges fell, {span(pigs.tests_left, '.1e')} tests would remain: an upper bound. At "
        f"each run's rate so far, that is an estimated {span(hours, ',.1f')} hours, with a median "
        f"of {hours.median():,.1f}.",
        Verdict.UNTESTED,
    )


def notes(runs: pd.DataFrame) -> Iterator[str]:
    """What the runs show beyond the claims."""
    runs = of_the_paper(runs)
    if runs.empty:
        return
    finished = without_time_outs(runs)
    if len(finished):
        yield from _where_all_finish(finished)
    found = means(runs).loc["search"]
    yield (
        f"On all {len(found)} networks, `search` averages {found.f1_adjacent.mean():.2f} F1 Adj, "
        f"and {found.f1_adjacent.min():.2f} on its worst network. Its F1 Arr is "
        f"{found.f1_arrowhead_class.mean():.2f} between equivalence classes, and "
        f"{found.f1_arrowhead.mean():.2f} against the true DAG."
    )
    yield (
        "Against the true DAG, an undirected edge of `pc-plain` or `pc` is a miss, so the true "
        f"equivalence class itself scores {runs.f1_arrowhead_ceiling.mean():.2f}. `pef` and "
        "`search` return a DAG, whose guessed directions can take them past that."
    )


def _where_all_finish(finished: pd.DataFrame) -> Iterator[str]:
    ours, theirs = beside_published(finished)
    for measure in ("f1_adjacent", "f1_arrowhead"):
        gap = ours.loc[BASELINE, measure] - theirs.loc[BASELINE, measure]
        mean, paper = (each[measure].groupby("method").mean() for each in (ours, theirs))
        share = (mean["pc"] - mean[BASELINE]) / (mean[PEF] - mean[BASELINE])
        yield (
            f"{MEASURES[measure]}, on the {len(gap)} networks that finish: `pc-plain` is within "
            f"{CLOSE} points of the paper's PC-Stable on {(abs(gap) <= CLOSE).sum()} (mean "
            f"difference {gap.mean():+.2f}). `pef` averages {mean[PEF]:.2f} and `pef-literal` "
            f"{mean['pef-literal']:.2f}, against the published {paper[PEF]:.2f}. `pc`, which knows "
            f"time and has a stricter test but no partition, averages {mean['pc']:.2f}: that is "
            f"{share:.0%} of the gain of `pef` over `pc-plain`."
        )
    spans = (f"`{name}` {span(own, '.1f')} s" for name, own in finished.groupby("method").seconds)
    yield f"A run on those networks takes, of one core: {', '.join(spans)}."
