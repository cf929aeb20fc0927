"""Verdicts, on the reference runs and on runs whose right verdict is plain."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.timings import linear, timings

from twoslice_experiments.decoding import claims as decoding
from twoslice_experiments.decoding import conjecture, time_claims
from twoslice_experiments.decoding.softening import ORIGINAL, ROOTS, SQUARED, UNIFORM
from twoslice_experiments.findings import paired, ratio_of_means
from twoslice_experiments.structure import claims as structure
from twoslice_experiments.structure import time_claims as structure_times
from twoslice_experiments.structure.summary import comparison
from twoslice_experiments.structure.tables import ablation, accuracy_and_time, headline

REFERENCE = Path(__file__).parents[2] / "results" / "reference"


def runs_of(topic):
    return pd.read_csv(REFERENCE / f"{topic}_runs.csv")


@pytest.fixture
def learned():
    """Every baseline on Pigs is a time-out."""
    zeros = dict.fromkeys(["f1_adjacent", "f1_arrowhead"], 0)
    return with_baseline_on_pigs(runs_of("structure"), status="time-out", tests_left=1e12, **zeros)


@pytest.fixture
def decoded():
    return runs_of("decoding")


def finding(findings, start):
    (found,) = (each for each in findings if each.claim.startswith(start))
    return found


def bases_gaining(gain):
    """PEF's gain is this in arrowheads, and 10 in adjacencies. Hill climbing is not run alone."""
    runs = runs_of("bases")
    for measure, lead in (("f1_adjacent", 10), ("f1_arrowhead_class", gain)):
        alone = (runs[measure] - lead).mask(runs.base_learner == "pgmpy-hill-climbing")
        runs[f"{measure}_alone"] = runs[f"{measure}_trimmed"] = alone
    return runs


def first_paper(runs, start, gain=10, speedup=None, ordinary=None):
    speedup = timings(linear) if speedup is None else speedup
    ordinary = runs_of("ordinary") if ordinary is None else ordinary
    timed = structure_times.claims(runs, ordinary, speedup)
    return finding([*structure.claims(runs, bases_gaining(gain)), *timed], start)


def second_paper(start, *speedup, runs=None):
    runs = runs_of("decoding") if runs is None else runs
    speedup = pd.concat(speedup or [timings(linear)], ignore_index=True)
    return finding(time_claims.claims(runs, speedup), start)


def with_baseline_on_pigs(runs, **values):
    runs = runs.copy()
    for column, value in values.items():
        runs.loc[(runs.network == "pigs") & (runs.method == "pc-plain"), column] = value
    return runs


def test_the_published_headline_follows_from_the_published_table(learned):
    found = headline(learned).numbers.published_change_percent
    without_pigs = [-96.00, 100 * (540.05 / 313.27 - 1), 100 * (479.70 / 229.96 - 1)]
    np.testing.assert_allclose(found, [74.45, 110.94, -93.65, *without_pigs], atol=0.02)


def test_wilcoxon_needs_eight_seeds(learned):
    runs = learned.query("network == 'asia'")
    for seeds, better in ((7, ""), (8, "pef")):
        assert comparison(runs[runs.seed < seeds]).better["asia", "f1_adjacent"] == better


def test_verdicts_follow_the_runs(learned, decoded):
    swapped = learned.replace({"method": {"pef": "pc-plain", "pc-plain": "pef"}})
    assert first_paper(learned, "PEF raises F1 Adj").verdict == "holds"
    assert first_paper(swapped, "PEF raises F1 Adj").verdict == "does not hold"
    swapped = decoded.assign(likelihood_ratio=1 - decoded.likelihood_ratio)
    assert finding(decoding.claims(decoded), "VMP is more accurate").verdict == "holds"
    assert finding(decoding.claims(swapped), "VMP is more accurate").verdict == "does not hold"


@pytest.mark.parametrize(("score", "verdict"), [(83, "does not hold"), (84, "holds")])
def test_a_gain_is_judged_against_the_papers_on_the_networks_that_finish(learned, score, verdict):
    """Without Pigs the paper gains 108.6%. With its 0, either score would pass 110.94%."""
    scores = learned.method.map({"pef": score}).fillna(40).mask(learned.status == "time-out", 0)
    assert first_paper(learned.assign(f1_arrowhead=scores), "PEF raises F1 Arr").verdict == verdict


def test_a_time_out_counts_for_neither_method(learned):
    assert "Of the 9 networks" in first_paper(learned, "PEF beats").measured
    assert comparison(learned).loc["pigs"].p_value.isna().all()
    assert (comparison(learned).better["pigs"] == "").all()
    assert comparison(learned, "search", "pef").better["pigs", "f1_adjacent"] == "search"
    means = ablation(learned).numbers.set_index(["network", "method"]).f1_adjacent
    assert means["no time-out", "pc-plain"] == pytest.approx(means["all", "pc-plain"] * 10 / 9)


def test_with_only_time_outs_nothing_is_compared(learned):
    pigs = learned[learned.network == "pigs"]
    assert first_paper(pigs, "PEF beats").verdict == "untested"
    assert not any("pc-plain` is within" in note for note in structure.notes(pigs))


@pytest.mark.parametrize(
    ("status", "seconds", "verdict"),
    [("time-out", 10, "untested"), ("ok", 18_000, "does not hold"), ("time-out", 90_000, "holds")],
)
def test_only_a_day_shows_that_pigs_needs_one(learned, status, seconds, verdict):
    runs = with_baseline_on_pigs(learned, status=status, seconds=seconds)
    assert first_paper(runs, "PC-Stable does not").verdict == verdict


def test_the_hours_left_on_pigs_are_at_the_measured_rate(learned):
    runs = with_baseline_on_pigs(learned, seconds=10, tests=1e9, tests_left=7.2e11)
    assert "2.0 to 2.0 hours" in first_paper(runs, "PC-Stable does not").measured


def test_with_none_of_the_papers_networks_its_claims_are_untested(learned):
    runs = learned.query("network == 'asia'").assign(network="mine")
    assert first_paper(runs, "Its results").verdict == "untested"
    assert list(structure.notes(runs)) == []
    assert headline(runs).numbers.change_percent.isna().all()


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1.9, "holds"), (2.02, "inconclusive"), (2.1, "does not hold"), (0.45, "does not hold")],
)
def test_fig_6_is_similar_if_every_time_is(factor, verdict):
    def seconds(row):
        return factor if (row.case, row.method, row["size"]) == ("finances", "vmp", 50) else 1

    assert second_paper("Fig. 6", timings(seconds)).verdict == verdict


@pytest.mark.parametrize(
    ("ratio", "noise", "verdict"),
    [
        (6, 0.01, "holds"),
        (6, 0.1, "inconclusive"),
        (4, 0.1, "inconclusive"),
        (4, 0.01, "does not hold"),
    ],
)
def test_vmps_lead_is_judged_by_its_interval(ratio, noise, verdict):
    runs = timings(lambda row: ratio if row.method == "is" else 1, noise=noise)
    assert second_paper("On one core and long", runs).verdict == verdict


@pytest.mark.parametrize(
    ("last", "verdict"), [(4, "holds"), (3, "inconclusive"), (2.5, "does not hold")]
)
def test_only_a_clear_fall_refutes_that_time_rises_with_d(decoded, last, verdict):
    noise = 0.1 * (-1) ** (decoded.repetition + decoded.group)
    runs = decoded.assign(seconds=decoded.group.astype(float).replace(4, last) + noise)
    assert second_paper("Run time always", runs=runs).verdict == verdict


@pytest.mark.parametrize(
    ("gain", "cores", "verdict"),
    [
        (28, 32, "holds"),
        (25, 32, "inconclusive"),
        (20, 32, "does not hold"),
        (20, 16, "inconclusive"),
    ],
)
def test_another_machines_file_settles_the_claims_on_32_cores(gain, cores, verdict):
    other = timings(lambda row: 1 / min(row.threads, gain), (1, 2, 32), "big.csv", cores)
    found = second_paper("IS runs 25 times", timings(linear), other)
    assert found.verdict == verdict
    assert "big.csv, at 0123456" in found.measured
    assert second_paper("On 32 cores", timings(linear), other).verdict == "holds"


def test_a_partial_file_or_one_of_other_sizes_settles_nothing():
    other = timings(linear, (1, 2, 32), "big.csv")
    for unlike in (
        other[other["size"] == 200],
        other.assign(samples=10),
        other[other.repetition == 0],
    ):
        assert second_paper("IS runs 25 times", timings(linear), unlike).verdict == "untested"


def test_pigs_counts_once_the_papers_baseline_finishes(learned):
    runs = with_baseline_on_pigs(learned, status="ok")
    assert "time-out" in set(runs.status[runs.method == "pc-plain-max-p"])
    assert "Of the 10 networks" in first_paper(runs, "PEF beats").measured
    assert any("F1 Arr on 9 networks" in note for note in structure.notes(runs))


@pytest.mark.parametrize(("threads", "verdict"), [(1, "inconclusive"), (96, "does not hold")])
def test_a_slower_pef_is_beaten_only_on_the_papers_threads(learned, threads, verdict):
    runs = learned.assign(seconds=1 + (learned.method == "pef"), threads=threads)
    assert first_paper(runs, "PEF beats").verdict == verdict


def test_a_bound_settles_nothing():
    found = second_paper("IS runs 25", timings(linear), timings(linear, (1, 32), kind="bound"))
    assert found.verdict == "untested"
    assert "32.0 at D = 4: a bound" in found.measured


@pytest.mark.parametrize(("gain", "verdict"), [(5, "holds"), (-5, "does not hold")])
def test_other_bases_are_judged_by_the_gain_over_each(learned, gain, verdict):
    found = first_paper(learned, "Other base", gain=gain)
    assert found.verdict == verdict
    assert "`pgmpy-hill-climbing` takes too long alone" in found.measured


@pytest.mark.parametrize(
    ("second", "threads", "verdict"),
    [(0.6, 2, "holds"), (0.99, 2, "inconclusive"), (1.2, 2, "does not hold"), (1, 1, "untested")],
)
def test_the_estimation_step_must_gain_on_some_network(learned, second, threads, verdict):
    def seconds(row):
        return 1 if row.threads == 1 else second if row.case == "asia" else 1.3

    runs = timings(seconds, range(1, threads + 1))
    assert first_paper(learned, "The estimation step", speedup=runs).verdict == verdict


@pytest.mark.parametrize(
    ("seconds", "threads", "verdict"),
    [(1, 1, "holds"), (60, 1, "inconclusive"), (60, 96, "does not hold")],
)
def test_only_the_papers_threads_refute_the_cut_in_run_time(learned, seconds, threads, verdict):
    runs = learned.assign(seconds=learned.method.map({"pef": seconds}).fillna(100), threads=threads)
    assert first_paper(runs, "PEF cuts run time").verdict == verdict


@pytest.mark.parametrize(("tests", "verdict"), [(3, "holds"), (5, "does not hold")])
def test_the_cut_in_tests_is_judged_with_the_clusters_in_parallel(learned, tests, verdict):
    runs = learned.assign(sequential_tests=100, sequential_tests_in_parallel=tests)
    assert first_paper(runs, "The same cut").verdict == verdict


def test_an_ordinary_base_is_judged_at_the_largest_size_that_all_finish(learned):
    seconds = {(10, "alone"): 1, (10, "pef"): 2, (20, "alone"): 8, (20, "pef"): 4, (40, "pef"): 9}
    runs = pd.DataFrame(
        {"network": "asia", "seed": seed, "variables": variables, "method": method}
        | {"seconds": seconds.get((variables, method))}
        | {"status": "ok" if (variables, method) in seconds else "time-out"}
        for seed in (0, 1)
        for variables in (10, 20, 40)
        for method in ("alone", "pef")
    )
    found = first_paper(learned, "PEF cuts the run time of a base", ordinary=runs)
    assert found.verdict == "holds"
    assert found.measured.endswith("-50.0% (-50.0 to -50.0) at 20.")


def test_table_2_shows_wilcoxons_tests(learned):
    table = accuracy_and_time(learned)
    rows = {tuple(row[:2]): row[table.header.index("p")] for row in table.rows}
    assert (rows["Asia", "pef"], rows["Pigs", "pef"]) == (f"{2 / 2**10:.4f}", "–")


def test_our_exact_inference_does_not_stand_in_for_hugin(decoded):
    decoded.loc[decoded.method == "exact", "seconds"] *= 1000
    assert second_paper("With IS", runs=decoded).verdict == "inconclusive"


@pytest.mark.parametrize(("steps", "verdict"), [(200, "holds"), (50, "does not hold")])
def test_the_longest_sequences_must_gain_most_from_cores(steps, verdict):
    runs = timings(lambda row: row.threads ** -(0.9 if row["size"] == steps else 0.5), (1, 2, 8))
    assert second_paper("More cores", runs).verdict == verdict
    for too_few in (runs[runs["size"] == steps], runs[runs.threads < 8]):
        assert second_paper("More cores", too_few).verdict == "untested"


@pytest.mark.parametrize(("hamming", "verdict"), [(0.85, "holds"), (0.75, "does not hold")])
def test_distance_is_to_the_exact_map(decoded, hamming, verdict):
    findings = decoding.claims(decoded.assign(hamming_map=hamming))
    assert finding(findings, "The method mostly finds sequences similar").verdict == verdict


def test_on_long_sequences_the_gap_is_shown_but_not_judged(decoded):
    runs = decoded.assign(gap=10.0 - decoded.group, hamming=1 - decoded.group / 10)
    found = finding(decoding.claims(runs), "On long sequences, grouping helps")
    assert "season +1.000 ± 0.000 at D = 2" in found.measured
    assert found.verdict == "does not hold"


@pytest.mark.parametrize(("sampled", "vmp", "effective"), [(0.8, 0.9, 8), (0.3, 0.9, 1)])
def test_a_confounded_test_does_not_decide_the_conjecture(sampled, vmp, effective):
    noise = np.tile([-0.01, 0.01], 10)
    runs = pd.concat(
        pd.DataFrame({"repetition": range(20), "variant": variant, "steps": 9, "group": 4}).assign(
            likelihood_ratio_is=values[0],
            likelihood_ratio_vmp=values[1],
            effective_samples=values[2],
        )
        for variant, values in {
            ORIGINAL: (0.5 + noise, 0.9, 2 + noise),
            UNIFORM: (sampled, vmp, effective),
            SQUARED: (0.96, vmp, effective),
            ROOTS: (0.44, vmp, effective),
        }.items()
    )
    found = conjecture.claim(runs)
    assert found.verdict == "inconclusive"
    assert "0.1 on season, and 0.0001 on finances" in found.measured
    assert "0.96 with tables squared" in found.measured
    assert "0.44 with square roots" in found.measured


def test_a_difference_within_its_interval_is_inconclusive():
    difference = paired(pd.Series([1.0, 2, 6]))
    assert difference == pytest.approx((3, 6.5724), abs=1e-4)
    assert difference.positive == "inconclusive"


def test_a_ratios_interval_holds_the_truth_19_times_in_20():
    rng = np.random.default_rng(0)
    spells = rng.lognormal(0, 0.5, (1000, 20))
    above, below = spells * rng.lognormal(0, 0.2, (2, *spells.shape))
    ratios = (
        ratio_of_means(pd.Series(3 * a), pd.Series(b)) for a, b in zip(above, below, strict=True)
    )
    assert 920 < sum(ratio.low < 3 < ratio.high for ratio in ratios) < 975
