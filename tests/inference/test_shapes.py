"""The shortcuts for long gaps, short sequences and online chains change no answer."""

import warnings

import numpy as np
import pandas as pd
import pytest
from naive.cycles import turn_of_cycle
from naive.models import random_document
from scipy.signal import lfilter
from support.helpers import model_of, told

import twoslice
from twoslice.inference import methods
from twoslice.inference.mixture import lattice
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.mixture.fading import BREADTH, FAINT, with_fading
from twoslice.inference.mixture.merging import stable_order
from twoslice.inference.mixture.smoothing import PassOutput
from twoslice.inference.posterior import new_expectations
from twoslice.model.network import compile_model
from twoslice_experiments.benchmarks.hmm import gaussian_hmm
from twoslice_experiments.decoding.trials import paper_model

pytestmark = pytest.mark.filterwarnings("ignore:time skips")

SEASON = paper_model("season")


def random_model(seed, discrete, continuous, **options):
    return model_of(random_document(np.random.default_rng(seed), discrete, continuous, **options))


def one_level(weight, intercept=0.0, variance=1.0, first_variance=1.0):
    """A hidden level, and a reading of it."""
    reading = [{"intercept": 0.0, "weights": {"x": 1.0}, "variance": 1.0}]
    level = [{"intercept": intercept, "weights": {"x[t-1]": weight}, "variance": variance}]
    return model_of(
        {"format": 2, "observed": ["y"], "continuous": ["x", "y"]}
        | {"initial": {"x": [{"intercept": 1e6, "variance": first_variance}], "y": reading}}
        | {"transition": {"x": level, "y": reading}}
    )


MODELS = {
    "season": SEASON,
    "hmm": gaussian_hmm(4, 2)[0],
    "zeros": random_model(1, (2, 2), 2, chain=False, zeros=True),
    "lags, no class": random_model(2, (), 3, lags=(1, 3)),
    "variance 0": random_model(5, (2,), 3, noiseless=("c0",)),
}


def assert_alike(found, expected, **tolerance):
    pd.testing.assert_frame_equal(found.steps, expected.steps, **tolerance)
    pd.testing.assert_frame_equal(found.sequences, expected.sequences, **tolerance)


def beside_every_step(monkeypatch, work):
    """The result, the one without cycles, and the share of steps that the first filtered."""
    filtered, forward = [], lattice._forward

    def counting(budget, evidence, span, *rest):
        *_, cycle = result = forward(budget, evidence, span, *rest)
        filtered.append(cycle or span.stop - span.start)
        return result

    monkeypatch.setattr(methods, "is_chain", lambda *_: False)
    monkeypatch.setattr(lattice, "_forward", counting)
    found, with_cycles = work(), sum(filtered)
    monkeypatch.setattr(lattice, "gap_boundaries", lambda *_: [])
    return found, work(), with_cycles / (sum(filtered) - with_cycles)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_long_gap_gives_the_answers_of_following_every_step(monkeypatch, name, online):
    table = twoslice.simulate(MODELS[name], 1200, seed=2).drop(range(20, 1180))
    table = table[["time", *MODELS[name].observed]]
    found, expected, share = beside_every_step(
        monkeypatch, lambda: twoslice.decode(MODELS[name], table, online=online)
    )
    assert share < 0.7
    assert_alike(found, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("name", ["zeros", "lags, no class", "variance 0"])
def test_so_do_empty_rows_at_both_ends(monkeypatch, name, online):
    model = MODELS[name]
    table = twoslice.simulate(model, 1200, seed=2)[["time", *model.observed]]
    table.loc[~table.time.between(600, 620), list(model.observed)] = np.nan
    found, expected, _ = beside_every_step(
        monkeypatch, lambda: twoslice.decode(model, table, online=online)
    )
    assert_alike(found, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "model", [one_level(1.0), one_level(1.0, 1e-7, 0)], ids=["random walk", "slow drift"]
)
def test_what_never_settles_is_followed(monkeypatch, model):
    table = twoslice.simulate(model, 3000).drop(range(5, 2995))[["time", "y"]]
    found, expected, _ = beside_every_step(monkeypatch, lambda: twoslice.decode(model, table))
    assert_alike(found, expected, check_exact=True)


@pytest.mark.parametrize("online", [False, True])
def test_a_chain_crosses_gaps_as_the_lattice_does(monkeypatch, online):
    model = MODELS["hmm"]
    table = twoslice.simulate(model, 400).drop([3, 9, 10, 11, 30, *range(50, 380)])
    table.loc[[0, 12, 20], "x1"] = np.nan
    with monkeypatch.context() as patch:
        patch.setattr(lattice, "_new_output", lambda *_: pytest.fail("lattice"))
        found = twoslice.decode(model, table, online=online)
    monkeypatch.setattr(methods, "is_chain", lambda *_: False)
    assert_alike(found, twoslice.decode(model, table, online=online), rtol=1e-9, atol=1e-9)


def fading_of(model, shown):
    evidence = np.where(shown[:, None] & np.isin(model.variables, model.observed), 0, np.nan)
    return with_fading(make_budget(compile_model(model)), evidence, shown).fading


def test_a_hidden_level_is_learned_from_both_sides_of_a_wide_gap():
    def rows(**weights):
        return [
            {"given": {"k": k}, "intercept": mean, "weights": {"level": 1} | weights, "variance": 1}
            for k, mean in (("a", 0), ("b", 3))
        ]

    chain = [
        {"given": {"k[t-1]": k}, "probabilities": [p, 1 - p]} for k, p in (("a", 0.97), ("b", 0.03))
    ]
    document = {"format": 3, "class": "k", "observed": ["y"], "discrete": {"k": ["a", "b"]}}
    document["continuous"] = ["level", "y"]
    document["initial"] = {"k": [{"probabilities": [0.5, 0.5]}], "y": rows()}
    document["initial"]["level"] = [{"intercept": 0, "variance": 9}]
    document["transition"] = {"k": chain, "y": rows(**{"y[t-28]": 0.01})}
    document["transition"]["level"] = [
        {"intercept": 0, "weights": {"level[t-1]": 1}, "variance": 0}
    ]
    # Before the gap, the readings fit a low level in one class as well as a high one in the other.
    classes = np.r_[np.zeros(85), np.tile(np.repeat([0, 1], 12), 3)]
    readings = 2.5 + 3 * classes + np.random.default_rng(0).normal(size=len(classes))
    table = pd.DataFrame({"time": range(len(classes)), "y": readings}).drop(range(15, 85))
    with told():
        steps = twoslice.decode(twoslice.load_model(document), table).steps
    assert steps.p_k_a[5] > 0.95
    assert steps.mean_level[5] == pytest.approx(2.5, abs=0.3)


def test_a_gap_that_hides_many_cells_keeps_few_components_and_the_answer(monkeypatch):
    rng = np.random.default_rng(0)
    classes = (rng.random(1500) < 0.03).cumsum() % 2
    noise = rng.standard_normal((1500, 2)) + classes[:, None]
    table = pd.DataFrame(lfilter([1], np.r_[1, -0.4, [0] * 13, -0.3], noise, axis=0))
    table = table.add_prefix("x").assign(time=range(1500), k=classes)
    with warnings.catch_warnings(action="ignore"):
        model = twoslice.learn(table, class_column="k", lags=[1, 15], auto=False).model
    table, shown = table[:200].drop(range(40, 160)), ~np.isin(range(200), range(40, 160))
    fading = fading_of(model, shown)
    assert (fading[shown] == 1).all()
    assert (fading[40], fading[159]) == (0, FAINT)
    found = twoslice.decode(model, table)
    monkeypatch.setattr("twoslice.inference.mixture.fading.WIDE", 0)
    expected = twoslice.decode(model, table)
    np.testing.assert_allclose(found.steps.p_k_0, expected.steps.p_k_0, atol=0.05)
    assert found.sequences.log_evidence[0] == pytest.approx(
        expected.sequences.log_evidence[0], abs=0.5
    )


def switching(transitions, *rows):
    """A hidden level with an intercept, a weight and a variance for each class, from the first."""
    reading = [{"intercept": 0.0, "weights": {"x": 1.0}, "variance": 0.1}]
    chain = [
        {"given": {"k[t-1]": label}, "probabilities": row}
        for label, row in zip("ab", transitions, strict=True)
    ]
    level = [
        {
            "given": {"k": label},
            "intercept": shift,
            "weights": {"x[t-1]": weight},
            "variance": noise,
        }
        for label, (shift, weight, noise) in zip("ab", rows, strict=True)
    ]
    first = {"k": [{"probabilities": [1, 0]}], "x": [{"intercept": 0, "variance": 1}]}
    return model_of(
        {"format": 2, "class": "k", "observed": ["y"], "discrete": {"k": ["a", "b"]}}
        | {"continuous": ["x", "y"], "initial": first | {"y": reading}}
        | {"transition": {"k": chain, "x": level, "y": reading}}
    )


RESETS = switching([[0.8, 0.2]] * 2, (1, 1, 1), (0, 0, 1))
FLOODS = switching([[0.99, 0.01]] * 2, (0, 0.9, 1), (1000, 0.9, 1e4))
STOPS_FORGETTING = switching([[0.9, 0.1], [0, 1]], (0, 0, 100), (0, 1, 0.001))


@pytest.mark.parametrize(
    ("model", "rate", "bound"),
    [(RESETS, 0.8, 2), (FLOODS, 0.81, 2 * BREADTH), (STOPS_FORGETTING, 1, 1)],
    ids=["resets", "floods", "stops forgetting"],
)
def test_a_gap_fades_at_the_rate_of_the_model(model, rate, bound):
    shown = np.isin(range(103), [0, 1, 102])
    fading = fading_of(model, shown)
    np.testing.assert_allclose(fading[2:-1], np.minimum(bound * rate ** np.arange(100), 1)[::-1])
    assert (fading[shown] == 1).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", [SEASON, RESETS, FLOODS], ids=["season", "resets", "floods"])
def test_what_has_faded_is_merged_at_no_loss(monkeypatch, model, seed):
    table = twoslice.simulate(model, 320, seed=seed).drop(range(10, 310))
    found = twoslice.decode(model, table := table[["time", *model.observed]])
    path = found.steps[model.class_variable]
    assert twoslice.score_path(model, table, path) == pytest.approx(found.sequences.log_joint[0])
    monkeypatch.setattr(methods, "with_fading", lambda budget, *_: budget)
    assert_alike(found, twoslice.decode(model, table), rtol=0, atol=0.01)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 64, 100])
def test_the_order_is_that_of_a_stable_sort(count):
    keys = np.random.default_rng(count).integers(5, size=count).astype(float)
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()


def test_em_counts_every_step_of_a_cycle(monkeypatch):
    budget = make_budget(compile_model(MODELS["hmm"]))
    evidence = np.full((2100, 3), np.nan)
    evidence[[0, -1], 1:] = 1.0

    def expected_sums():
        sums = new_expectations(budget.network, np.zeros(3))
        lattice.accumulate_statistics(budget, evidence, sums)
        return sums

    found, expected, share = beside_every_step(monkeypatch, expected_sums)
    assert share < 0.7
    np.testing.assert_allclose(found.counts, expected.counts, rtol=1e-9)
    np.testing.assert_allclose(found.products, expected.products, rtol=1e-9)


@pytest.mark.parametrize(("weight", "turn"), [(0.5, 1), (-1.0, 2), (1.01, 0)])
def test_a_cycle_is_found_where_its_plain_twin_finds_it(weight, turn):
    budget = make_budget(compile_model(one_level(weight, variance=float(abs(weight) < 1))))
    evidence = np.full((140, 2), np.nan)
    mixtures = [lattice.filter_sequence(budget, evidence[:end]).filtered for end in range(100, 105)]
    out = PassOutput(np.zeros(140), np.zeros((140, 0)))
    *_, cycle = lattice._forward(budget, evidence, slice(100, 104), mixtures[0], True, out)
    assert cycle == turn_of_cycle(mixtures) == turn


def beside_one_by_one(monkeypatch, model, table, **options):
    """The result, its warnings, and how many sequences each batch took and answered."""
    sizes = []

    def counting(budget, sequences):
        answers = methods.decode_batch(budget, sequences)
        sizes.append((len(sequences), len(answers)))
        return answers

    monkeypatch.setattr("twoslice.inference.decoding.decode_batch", counting)
    with told() as warnings:
        found = twoslice.decode(model, table, threads=2, **options)
    together = sizes.copy()
    monkeypatch.setattr(methods, "MOST_SEQUENCES", 1)
    with told() as warnings_alone:
        assert_alike(found, twoslice.decode(model, table, threads=1, **options), check_exact=True)
    assert (warnings, sizes) == (warnings_alone, together)
    return found, warnings, together


def short_with_holes(model):
    table = twoslice.simulate(model, 3, 40, seed=3).drop([4, 7, 11, 14])
    kept = [*model.observed, *filter(None, [model.class_variable])]
    holes = np.random.default_rng(0).random((len(table), len(kept))) < 0.1
    return table[["sequence", "time"]].join(table[kept].mask(holes))


@pytest.mark.parametrize("name", ["season", "zeros", "lags, no class"])
def test_a_batch_gives_each_sequence_the_bits_that_it_has_alone(monkeypatch, name):
    monkeypatch.setattr(methods, "MOST_SEQUENCES", 8)
    model, table = MODELS[name], short_with_holes(MODELS[name])
    *_, sizes = beside_one_by_one(monkeypatch, model, table, known_labels=name == "zeros")
    taken, answered = zip(*sizes, strict=True)
    assert (answered, max(taken)) == (taken, 8)
    assert sum(taken) > 20


@pytest.mark.parametrize("name", ["hmm", "variance 0"])
def test_chains_and_noiseless_models_are_not_batched(monkeypatch, name):
    *_, sizes = beside_one_by_one(monkeypatch, MODELS[name], short_with_holes(MODELS[name]))
    assert not sizes


def test_a_batch_keeps_each_sequences_failure_and_outlier(monkeypatch):
    table = twoslice.simulate(SEASON, 3, 5)[["sequence", "time", *SEASON.observed]]
    table.loc[[4, 10], "humidity_sensor"] = 1e200, 500
    found, warnings, sizes = beside_one_by_one(monkeypatch, SEASON, table)
    assert sizes == [(5, 4)]
    assert (found.sequences.status == "ok").tolist() == [True, False, True, True, True]
    assert any("of sequence 3" in warning for warning in warnings)


def test_a_batch_keeps_the_warning_of_lost_precision(monkeypatch):
    model = one_level(1.0, first_variance=1e13)
    table = twoslice.simulate(model, 3, 4)[["sequence", "time", "y"]]
    _, warnings, sizes = beside_one_by_one(monkeypatch, model, table)
    assert sizes == [(4, 0)]
    assert any("in 4 of 4 sequences a hidden variable's variance" in each for each in warnings)


def test_short_sequences_are_not_decoded_one_by_one(monkeypatch):
    monkeypatch.setattr("twoslice.inference.methods.exact_beliefs", lambda *_: pytest.fail("alone"))
    assert twoslice.decode(SEASON, twoslice.simulate(SEASON, 3, 4)).sequences.exact.all()


@pytest.mark.parametrize("share", [0, 0.2])
def test_an_online_chain_gives_the_rows_of_the_online_decoder(share):
    model, _ = gaussian_hmm(5, 3)
    table = twoslice.simulate(model, 40).assign(state=lambda rows: rows.state.where(rows.time == 7))
    readings = table[list(model.observed)]
    table = table.assign(**readings.mask(np.random.default_rng(0).random(readings.shape) < share))
    decoder = twoslice.OnlineDecoder(model, known_labels=True)
    rows = pd.DataFrame(map(decoder.step, table.to_dict("records")))
    online, offline = (
        twoslice.decode(model, table, online=each, known_labels=True) for each in (True, False)
    )
    found = online.steps[list(rows)].where(rows.notna())
    # The lattice leaves out branches of negligible probability.
    pd.testing.assert_frame_equal(found, rows, check_dtype=False, rtol=1e-9, atol=1e-9)
    assert online.sequences.log_joint.isna().item()
    assert online.sequences.log_evidence.item() == pytest.approx(
        offline.sequences.log_evidence.item(), rel=1e-12
    )
