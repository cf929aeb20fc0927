"""The first paper's claims on accuracy, judged by the runs."""

from collections.abc import Iterator

import pandas as pd

from twoslice_experiments.findings import JudgedClaim, Verdict, all_positive, holds, paired, span
from twoslice_experiments.structure.metrics import F1
from twoslice_experiments.structure.summary import (
    BASELINE,
    LEAST_SEEDS,
    MEASURES,
    PAPER_THREADS,
    PEF,
    SIZES,
    beside_published,
    change,
    comparison,
    finishing,
    means,
    of_the_paper,
    on_threads,
    published,
    without_time_outs,
)

CLOSE = 2  # points of F1
BASE_MEASURES = {"f1_adjacent": "F1 Adj", "f1_arrowhead_class": "F1 Arr between classes"}


def claims(runs: pd.DataFrame, bases: pd.DataFrame) -> Iterator[JudgedClaim]:
    runs = of_the_paper(runs)
    if runs.empty:
        yield JudgedClaim("Its results on ten networks.", "None of them was run.", Verdict.UNTESTED)
    else:
        yield _sizes(runs)
        yield from _against_baseline(runs)
        yield _time_helps(runs)
    yield _other_bases(bases)


def _other_bases(bases: pd.DataFrame) -> JudgedClaim:
    """The paper's results are PEF's gains over its base, so each base is its own baseline."""
    others = bases[bases.base_learner != "pc"]
    compared = others.dropna(subset="f1_adjacent_alone").groupby("base_learner", sort=False)
    gains, parts = [], []
    for name, of_method in compared:
        alone, trimmed = (
            [
                paired(of_method[measure] - of_method[f"{measure}_{rival}"])
                for measure in BASE_MEASURES
            ]
            for rival in ("alone", "trimmed")
        )
        gains += alone
        parts.append(
            f"`{name}` ({len(of_method)} runs) {alone[0]} and {alone[1]}, or {trimmed[0]} and "
            f"{trimmed[1]} once the base's edges within slice t are dropped too"
        )
    left_out = [name for name in others.base_learner.unique() if name not in compared.groups]
    return JudgedClaim(
        "Other base algorithms give similar results (read as: PEF beats each base run alone on "
        f"both slices, in {' and in '.join(BASE_MEASURES.values())}).",
        f"At {bases.variables.max()} variables, PEF gains over {'; '.join(parts)}. Run time is not "
        "compared."
        + "".join(f" `{name}` takes too long alone, and is not judged." for name in left_out),
        all_positive(gains),
    )


def _sizes(runs: pd.DataFrame) -> JudgedClaim:
    ours = means(runs).loc[PEF, SIZES]
    equal = ours == published().loc[PEF].loc[ours.index, SIZES]
    return JudgedClaim(
        "The instances have the sizes of its Table 1.",
        f"{equal.sum().sum()} of {equal.size} numbers are equal.",
        holds(equal.all().all()) if equal.nodes.any() else Verdict.UNTESTED,
    )


def _against_baseline(runs: pd.DataFrame) -> Iterator[JudgedClaim]:
    """Our budget of tests is not the paper's limit of a day, so a time-out counts for neither."""
    finished = without_time_outs(runs)
    if finished.empty:
        measured = "`pc-plain` passes the budget of tests on every network."
        yield JudgedClaim("PEF beats PC-Stable.", measured, Verdict.UNTESTED)
    else:
        yield _beats_baseline(finished)
        yield from _headline(finished)


def _beats_baseline(runs: pd.DataFrame) -> JudgedClaim:
    claim = (
        'PEF beats PC-Stable: it "consistently surpasses" it "across most metrics" (read as on '
        "more than half of the networks, in each of F1 Adj, F1 Arr and run time)."
    )
    if runs.seed.nunique() < LEAST_SEEDS:
        return JudgedClaim(claim, f"Wilcoxon's test needs {LEAST_SEEDS} seeds.", Verdict.UNTESTED)
    won = (comparison(runs).better == PEF).groupby("measure").sum()
    counts = ", ".join(f"{name} {won[measure]}" for measure, name in MEASURES.items())
    total = runs.network.nunique()
    measured = (
        f"Of the {total} networks that finish, significantly better at 99%: {counts} "
        f"({on_threads(runs)}). The paper names just one exception among its ten, in F1 Adj."
    )
    lacking = set(won.index[won <= total / 2])
    if lacking == {"seconds"} and runs.threads.min() < PAPER_THREADS:
        return JudgedClaim(claim, measured, Verdict.INCONCLUSIVE)
    return JudgedClaim(claim, measured, holds(not lacking))


def _headline(finished: pd.DataFrame) -> Iterator[JudgedClaim]:
    ours, theirs = beside_published(finished)
    for measure in F1:
        overall, literal = change(published(), measure), change(ours, measure, "pef-literal")
        yield JudgedClaim(
            f"PEF raises {MEASURES[measure]} by {overall:.2f}% over ten networks (read as at least "
            "what its Table 2 gives on the networks that finish).",
            f"On those {finished.network.nunique()}: {_change(ours, measure)}; from its Table 2 we "
            f"compute {_change(theirs, measure)}. For `pef-literal`, {literal:+.2f}%.",
            holds(change(ours, measure) >= change(theirs, measure)),
        )


def _change(by_network: pd.DataFrame, measure: str) -> str:
    before, after = (by_network.loc[method, measure].mean() for method in (BASELINE, PEF))
    return f"{change(by_network, measure):+.2f}%, from {before:,.2f} to {after:,.2f}"


def _time_helps(runs: pd.DataFrame) -> JudgedClaim:
    with_time, literal = (
        runs[runs.method == method].set_index(["network", "seed"])
        for method in (PEF, "pef-literal")
    )
    gains, kept = (
        [paired(each[measure] - with_time[f"{measure}_without_time"]) for measure in F1]
        for each in (with_time, literal)
    )
    return JudgedClaim(
        "Knowledge of time improves the fusion.",
        f"On {runs.network.nunique()} networks, F1 Adj {gains[0]} and F1 Arr {gains[1]} points "
        "over fusing the same subgraphs without. That includes dropping the edges within slice t. "
        f"`pef-literal`, which keeps the estimation step's, gains {kept[0]} and {kept[1]}: its "
        f"F1 Adj is {literal.f1_adjacent.mean():.2f}, against "
        f"{with_time.f1_adjacent_without_time.mean():.2f} without time.",
        all_positive(gains),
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
    for measure in F1:
        gap = ours.loc[BASELINE, measure] - theirs.loc[BASELINE, measure]
        mean, paper = (each[measure].groupby("method").mean() for each in (ours, theirs))
        share = (mean["pc"] - mean[BASELINE]) / (mean[PEF] - mean[BASELINE])
        yield (
            f"{MEASURES[measure]}, on the {len(gap)} networks that finish: `pc-plain` is within "
            f"{CLOSE} points of the paper's PC-Stable on {(abs(gap) <= CLOSE).sum()} (mean "
            f"difference {gap.mean():+.2f}). `pef` averages {mean[PEF]:.2f} and `pef-literal` "
            f"{mean['pef-literal']:.2f}, against {paper[PEF]:.2f}, our mean of the paper's Table 2 "
            "on these networks. `pc`, which knows "
            f"time and has a stricter test but no partition, averages {mean['pc']:.2f}: that is "
            f"{share:.0%} of the gain of `pef` over `pc-plain`."
        )
    both = finished[finished.network.isin(finishing(finished))]
    arrowheads = both.groupby("method").f1_arrowhead.mean().reindex(finished.method.unique())
    yield (
        "With the separating set of highest p-value, and conflicts left undirected, in place of "
        f"TETRAD's rules, F1 Arr on {both.network.nunique()} networks is "
        f"{arrowheads['pc-plain-max-p']:.2f} for the baseline and {arrowheads['pef-max-p']:.2f} "
        f"for PEF: a gain of {arrowheads['pef-max-p'] / arrowheads['pc-plain-max-p'] - 1:.0%}."
    )
    spans = (
        f"`{name}` {span(seconds, '.1f')} s" for name, seconds in finished.groupby("method").seconds
    )
    yield f"A run on those networks takes, {on_threads(finished)}: {', '.join(spans)}."
