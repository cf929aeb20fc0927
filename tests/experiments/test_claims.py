"""Verdicts, on the reference runs and on runs whose right verdict is plain."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from twoslice_experiments.decoding import claims as decoding
from twoslice_experiments.decoding import conjecture, time_claims
from twoslice_experiments.decoding.softening import ORIGINAL, UNIFORM
from twoslice_experiments.decoding.tables import TABLES
from twoslice_experiments.findings import paired
from twoslice_experiments.structure import claims as structure
from twoslice_experiments.structure.summary import comparison
from twoslice_experiments.structure.tables import ablation, headline

REFERENCE = Path(__file__).parents[2] / "results" / "reference"


def runs_of(topic):
    return pd.read_csv(REFERENCE / f"{topic}_runs.csv")


@pytest.fixture
def learned():
    return runs_of("structure").assign(tests_left=1e12)


@pytest.fixture
def decoded():
    """Finances is timed exactly as season is."""
    runs = runs_of("decoding").query("experiment != 'speed' or model == 'season'")
    twin = runs[runs.experiment == "speed"].assign(model="finances")
    return pd.concat([runs, twin], ignore_index=True)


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


def estimation_taking(*seconds):
    return pd.DataFrame(
        {"repetition": repetition, "threads": threads, "seconds": each}
        for repetition in range(3)
        for threads, each in enumerate(seconds, 1)
    ).assign(network="alarm", variables=1036, clusters=20, slowest_cluster_seconds=0.2)


def first_paper(runs, start, gain=10, seconds=(1, 0.6)):
    return finding(structure.claims(runs, bases_gaining(gain), estimation_taking(*seconds)), start)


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
    two_cores = decoded[decoded.threads <= 2]
    assert finding(time_claims.claims(two_cores), "IS runs 25 times").verdict == "untested"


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
    assert first_paper(pigs, "PEF").verdict == "untested"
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
    ("factor", "verdict"), [(1.9, "holds"), (2.1, "does not hold"), (0.45, "does not hold")]
)
def test_fig_6_is_similar_if_every_time_is(decoded, factor, verdict):
    point = "experiment == 'speed' and model == 'finances' and belief == 'vmp' and steps == 50"
    decoded.loc[decoded.eval(point), "seconds"] *= factor
    assert finding(time_claims.claims(decoded), "Fig. 6").verdict == verdict


@pytest.mark.parametrize(
    ("last", "verdict"), [(4, "holds"), (2.5, "inconclusive"), (1, "does not hold")]
)
def test_only_a_large_fall_refutes_that_time_rises_with_d(decoded, last, verdict):
    runs = decoded.assign(seconds=decoded.group.astype(float).replace(4, last))
    assert finding(time_claims.claims(runs), "Run time always").verdict == verdict


@pytest.mark.parametrize(("gain", "verdict"), [(5, "holds"), (-5, "does not hold")])
def test_other_bases_are_judged_by_the_gain_over_each(learned, gain, verdict):
    found = first_paper(learned, "Other base", gain=gain)
    assert found.verdict == verdict
    assert "`pgmpy-hill-climbing` takes too long alone" in found.measured


@pytest.mark.parametrize(
    ("seconds", "verdict"), [((1, 0.6), "holds"), ((1, 1.2), "does not hold"), ((1,), "untested")]
)
def test_the_estimation_step_must_gain_from_threads(learned, seconds, verdict):
    assert first_paper(learned, "The estimation step", seconds=seconds).verdict == verdict


@pytest.mark.parametrize(("seconds", "verdict"), [(1, "holds"), (60, "inconclusive")])
def test_one_core_cannot_refute_the_cut_in_run_time(learned, seconds, verdict):
    runs = learned.assign(seconds=learned.method.map({"pef": seconds}).fillna(100))
    assert first_paper(runs, "PEF cuts").verdict == verdict


def test_our_exact_inference_does_not_stand_in_for_hugin(decoded):
    decoded.loc[decoded.method == "exact", "seconds"] *= 1000
    assert finding(time_claims.claims(decoded), "With IS").verdict == "inconclusive"


@pytest.mark.parametrize(("steps", "verdict"), [(200, "holds"), (100, "does not hold")])
def test_the_longest_sequences_must_gain_most_from_cores(decoded, steps, verdict):
    decoded.loc[(decoded.steps == steps) & (decoded.threads > 1), "seconds"] /= 2
    assert finding(time_claims.claims(decoded), "More cores").verdict == verdict
    one_length = decoded[(decoded.experiment != "speed") | (decoded.steps == steps)]
    assert finding(time_claims.claims(one_length), "More cores").verdict == "untested"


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
        }.items()
    )
    found = conjecture.claim(runs)
    assert found.verdict == "inconclusive"
    assert "0.1 on season, and 0.0001 on finances" in found.measured


def test_a_difference_within_its_interval_is_inconclusive():
    difference = paired(pd.Series([1.0, 2, 6]))
    assert difference == pytest.approx((3, 6.5724), abs=1e-4)
    assert difference.positive == "inconclusive"


def test_each_model_has_its_own_table_of_fig_6(decoded):
    decoded.loc[decoded.model == "finances", "seconds"] *= 2
    season, finances = (
        TABLES[name](decoded).numbers for name in ("decoding_speed", "decoding_speed_finances")
    )
    assert not season.duplicated(["steps", "group", "belief", "threads"]).any()
    np.testing.assert_allclose(finances.seconds, 2 * season.seconds)
