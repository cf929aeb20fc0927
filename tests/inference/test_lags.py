"""Lags above 1 and variances of 0, against enumeration and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from naive.enumeration import posterior
from naive.models import random_document
from support.helpers import frame_of

import twoslice
from twoslice import InputError, load_model

POSTERIORS = "^(p|mean|sd)_"
pytestmark = pytest.mark.filterwarnings("ignore:time skips")


@pytest.fixture(autouse=True)
def _no_enumeration(monkeypatch):
    """Short sequences would otherwise never reach the lattice."""
    monkeypatch.setattr("twoslice.inference.methods.QUICK_WORK", 1)


def normal(variance, weights=None, intercept=0.0):
    return [{"intercept": intercept, "weights": weights or {}, "variance": variance}]


def gaussian_model(initial, transition, observed):
    return load_model(
        {"format": 2, "observed": observed, "continuous": list(initial)}
        | {"initial": initial, "transition": initial | transition}
    )


def drawn_evidence(rng, document, steps, share=0.6):
    """The model's own values, as only those agree with a variance of 0."""
    names = [name for name in document["initial"] if name != document.get("class")]
    table = twoslice.simulate(load_model(document | {"observed": names}), steps, seed=1)
    rows = table[names].to_dict("records")
    return [{name: row[name] for name in names if rng.random() < share} for row in rows]


def random_case(seed):
    """Half have variances of 0. Only c0 is read exactly, so the readings' order does not count."""
    rng = np.random.default_rng(seed)
    discrete, steps = [((), 12), ((2,), 5), ((2, 2), 4)][seed % 3]
    lags, noiseless = (
        [(1, 2, 3), (1, 3), (2,), (1, 2, 7)][seed // 6 % 4],
        ("c0", "c1")[: seed % 2 * 2],
    )
    document = random_document(
        rng, discrete, 3, 0.3, chain=seed % 5 == 0, lags=lags, noiseless=noiseless
    )
    evidence = drawn_evidence(rng, document, steps)
    for step in evidence[1:] if noiseless else ():
        step.pop("c1", None)
    return document, evidence


def assert_agrees(decoded, expected, atol=1e-5):
    assert decoded.sequences.log_evidence.item() == pytest.approx(expected.log_evidence, abs=1e-6)
    for column in decoded.steps.filter(regex=POSTERIORS):
        truth = expected.columns[column][decoded.steps.time]
        np.testing.assert_allclose(decoded.steps[column], truth, atol=atol, err_msg=column)


@pytest.mark.parametrize("seed", range(48))
def test_beam_and_exact_are_plain_enumeration(seed):
    document, evidence = random_case(seed)
    model, expected = load_model(document), posterior(document, evidence)
    table = frame_of(model, evidence)
    best = max(expected.paths, key=expected.paths.get)
    joint = expected.log_evidence + np.log(expected.paths[best])
    for options in ({"effort": 1000}, {"method": "exact"}):
        decoded = twoslice.decode(model, table, **options)
        assert_agrees(decoded, expected)
        assert decoded.sequences.log_joint.item() == pytest.approx(joint, abs=1e-6)
    if model.class_variable:
        assert twoslice.score_path(model, table, best, effort=1000) == pytest.approx(joint)


@pytest.mark.parametrize("seed", range(0, 24, 3))
def test_gaps_and_segments_are_summed_over(seed, monkeypatch):
    monkeypatch.setattr("twoslice.inference.mixture.budget.SEGMENT", 2)
    document, evidence = random_case(seed)
    evidence[1] = evidence[6] = evidence[7] = {}
    model = load_model(document)
    table = frame_of(model, evidence).drop([1, 6, 7])
    assert_agrees(twoslice.decode(model, table), posterior(document, evidence))


@pytest.mark.parametrize("seed", range(12))
def test_online_is_filtering(seed):
    document, evidence = random_case(seed)
    model = load_model(document)
    steps = twoslice.decode(model, frame_of(model, evidence), online=True, effort=1000).steps
    decoder = twoslice.OnlineDecoder(model, effort=1000)
    for step, readings in enumerate(evidence):
        assert decoder.step(readings).items() <= steps.iloc[step].to_dict().items()
        expected = posterior(document, evidence[: step + 1]).columns
        for column in steps.filter(regex=POSTERIORS):
            assert steps[column][step] == pytest.approx(expected[column][-1], abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_chain_takes_observed_lags_and_drivers(seed, monkeypatch):
    monkeypatch.setattr("twoslice.inference.methods.smooth", lambda *_: pytest.fail("lattice"))
    rng = np.random.default_rng(seed)
    document = random_document(rng, (2, 2), 2, 0.4, lags=(1, 3))
    for name in ("d1", "c0", "c1"):
        rows = document["transition"][name]
        for past in ("d0[t-1]", "d0[t-3]"):
            rows[:] = [row for row in rows if row["given"].pop(past, "s0") == "s0"]
    document["transition"]["c1"] = normal(0, {"c1[t-1]": 1}, 0.1)
    evidence, model = drawn_evidence(rng, document, 6, share=1), load_model(document)
    assert_agrees(twoslice.decode(model, frame_of(model, evidence)), posterior(document, evidence))


def test_a_class_of_second_order_is_exact_at_any_length():
    document = random_document(np.random.default_rng(0), (3,), 1, 1, chain=False, lags=(1, 2))
    model = load_model(document)
    assert twoslice.decode(model, twoslice.simulate(model, 300)).sequences.exact.item()


@pytest.mark.parametrize("seed", range(3))
def test_sampling_converges_with_lags(seed):
    rng = np.random.default_rng(seed)
    document = random_document(rng, (2, 2), 2, 0.35, lags=(1, 2, 3), noiseless=["c0"])
    evidence = [{"c1": step["c1"]} for step in drawn_evidence(rng, document, 4, share=1)]
    model, expected = load_model(document), posterior(document, evidence)
    found = twoslice.decode(model, frame_of(model, evidence), method="grouped", samples=40_000)
    assert found.sequences.log_evidence.item() == pytest.approx(expected.log_evidence, abs=0.1)
    np.testing.assert_allclose(found.steps.p_d1_s0, expected.columns["p_d1_s0"], atol=0.05)


@pytest.mark.parametrize("hidden", ["d1", "c0"])
@pytest.mark.parametrize("step", [0, 2])
def test_mean_field_is_exact_for_one_hidden_cell(hidden, step):
    rng = np.random.default_rng(step)
    document = random_document(rng, (2, 2), 2, 0.8, lags=(1, 2, 3))
    del document["class"]
    evidence = drawn_evidence(rng, document, 5, share=1)
    del evidence[step][hidden]
    model, expected = load_model(document), posterior(document, evidence).columns
    steps = twoslice.decode(model, frame_of(model, evidence), method="grouped", belief="vmp").steps
    for column in steps.filter(regex=POSTERIORS):
        np.testing.assert_allclose(steps[column], expected[column], atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"noiseless": ["c0"]}, {"belief": "vmp"}, "cannot take a variance of 0"),
        ({"noiseless": ["c0"]}, {"belief": "is"}, "cannot weigh a reading of variance 0"),
        ({"lags": (1, 2)}, {"belief": "vmp"}, "the class as a parent at a lag above 1"),
        ({"lags": (1, 2), "chain": False}, {}, r"previous step, and 'd0' has 'd0\[t-2\]'"),
    ],
)
def test_the_papers_methods_name_beam_where_they_do_not_apply(changes, options, message):
    model = load_model(random_document(np.random.default_rng(0), (2,), 1, 1, **changes))
    with pytest.raises(InputError, match=f"{message}; use method='beam'"):
        twoslice.decode(model, twoslice.simulate(model, 3), method="grouped", **options)


def test_the_limits_count_hidden_lags_and_not_observed_ones(monkeypatch):
    monkeypatch.setattr("twoslice.inference.mixture.budget.MAX_NUMBERS", 900)
    model = load_model(random_document(np.random.default_rng(0), (2,), 1, 1, lags=(40,)))
    table = twoslice.simulate(model, 60)
    assert twoslice.decode(model, table, known_labels=True).sequences.exact.item()
    with pytest.raises(InputError, match=r"about 10\^12 pairs.*shorter lags"):
        twoslice.decode(model, table)
    with pytest.raises(InputError, match="40 hidden continuous"):
        twoslice.decode(model, table.assign(c0=np.nan), known_labels=True)


DRIVERS = gaussian_model(
    {"age": normal(100), "counter": normal(1), "y": normal(1, {"age": 0.1})},
    {"age": normal(0, {"age[t-1]": 1}), "counter": normal(0, {"counter[t-1]": 1}, 0.1)},
    ["age", "counter", "y"],
)


def test_a_determined_reading_adds_nothing_even_across_empty_cells():
    table = pd.DataFrame({"age": 7.0, "counter": np.arange(-20, 2000) / 10, "y": 0.7})
    table.loc[3:900, "counter"] = table.loc[:5, "age"] = np.nan
    decoded = twoslice.decode(DRIVERS, table)
    squares = 7**2 / 100 + 2**2
    assert decoded.sequences.log_evidence.item() == pytest.approx(
        -(squares + np.log(100) + (2 + len(table)) * np.log(2 * np.pi)) / 2
    )
    np.testing.assert_allclose(decoded.steps.mean_age, 7)
    np.testing.assert_allclose(decoded.steps.sd_age, 0, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"online": True}, {"method": "exact"}])
@pytest.mark.parametrize("name", ["age", "counter"])
def test_a_reading_that_disagrees_is_named(name, options):
    table = twoslice.simulate(DRIVERS, 9, 2).assign(time=lambda table: table.time + 10).drop(3)
    table.loc[6, name] += 1e-3
    first, second = twoslice.decode(DRIVERS, table, **options).sequences.status
    assert first.startswith(f"impossible evidence at step 16: {name!r} cannot be")
    assert second == "ok"


def test_the_online_decoder_names_it_too_and_goes_on():
    decoder = twoslice.OnlineDecoder(DRIVERS)
    decoder.step({"age": 3, "counter": 0})
    with pytest.raises(InputError, match=r"step 1: .*impossible: 'counter' cannot be 0\.2"):
        decoder.step({"age": 3, "counter": 0.2})
    assert decoder.step({"counter": 0.1})["mean_age"] == 3


def test_a_state_that_an_older_step_rules_out_is_named():
    copies = [{"given": {"k[t-2]": s}, "probabilities": [s == "a", s == "b"]} for s in "ab"]
    copies = [row | {"probabilities": list(map(float, row["probabilities"]))} for row in copies]
    model = load_model(
        {"format": 2, "observed": ["k"], "discrete": {"k": ["a", "b"]}}
        | {"initial": {"k": [{"probabilities": [0.5, 0.5]}]}, "transition": {"k": copies}}
    )
    table = pd.DataFrame({"k": ["a", None, None, "b", "a"]})
    status = twoslice.decode(model, table).sequences.status.item()
    assert status == "impossible evidence at step 3: 'k' cannot be 'b'"


def test_a_level_is_inferred_from_its_sequence():
    levels = {"level": normal(4), "x": normal(1, {"level": 1})}
    model = gaussian_model(levels, {"level": normal(0, {"level[t-1]": 1})}, ["x"])
    table = twoslice.simulate(model, 50, 3)
    steps = twoslice.decode(model, table).steps
    sums = table.groupby("sequence").x.transform("sum")
    np.testing.assert_allclose(steps.mean_level, sums / (50 + 1 / 4))
    np.testing.assert_allclose(steps.sd_level, (50 + 1 / 4) ** -0.5)


def with_holes(model, rng, steps=60):
    table = twoslice.simulate(model, steps)[list(model.observed)]
    return table.mask(rng.random(table.shape) < 0.25)


def assert_is_statsmodels(model, table, peer, names, lags):
    """The first step's state is standard normal, and stands for all the steps before it."""
    first = np.kron(np.ones((lags, lags)), np.eye(len(names)))
    peer.ssm.initialize_known(np.zeros(len(first)), first)
    theirs, decoded = peer.ssm.smooth(), twoslice.decode(model, table)
    assert decoded.sequences.log_evidence.item() == pytest.approx(theirs.llf_obs.sum())
    for i, name in enumerate(names):
        means, variances = decoded.steps[f"mean_{name}"], decoded.steps[f"sd_{name}"] ** 2
        np.testing.assert_allclose(means, theirs.smoothed_state[i], atol=1e-8)
        np.testing.assert_allclose(variances, theirs.smoothed_state_cov[i, i], atol=1e-8)


def autoregression(names, weights, variances):
    parents = [
        f"{name}[t-{lag}]" for lag in range(1, 1 + weights.shape[1] // len(names)) for name in names
    ]
    return {
        name: normal(variance, dict(zip(parents, row, strict=True)))
        for name, row, variance in zip(names, weights, variances, strict=True)
    }


def test_a_var_with_empty_cells_is_statsmodels():
    varmax = pytest.importorskip("statsmodels.tsa.statespace.varmax")
    rng, names = np.random.default_rng(0), ["a", "b", "c"]
    weights, variances = rng.uniform(-0.3, 0.3, (3, 9)), rng.uniform(0.5, 2, 3)
    transition = autoregression(names, weights, variances)
    model = gaussian_model(dict.fromkeys(names, normal(1)), transition, names)
    table = with_holes(model, rng)
    peer = varmax.VARMAX(table, order=(3, 0), trend="n", error_cov_type="diagonal")
    peer.update(np.append(weights, variances))
    assert_is_statsmodels(model, table, peer, names, lags=3)


def test_a_dynamic_factor_model_is_statsmodels():
    dynamic = pytest.importorskip("statsmodels.tsa.statespace.dynamic_factor")
    rng, factors, names = np.random.default_rng(0), ["f", "g"], list("abcde")
    weights, loadings = rng.uniform(-0.4, 0.4, (2, 4)), rng.normal(size=(5, 2))
    noise = rng.uniform(0.5, 2, 5)
    readings = {
        name: normal(variance, dict(zip(factors, row, strict=True)))
        for name, row, variance in zip(names, loadings, noise, strict=True)
    }
    initial = dict.fromkeys(factors, normal(1)) | readings
    model = gaussian_model(initial, autoregression(factors, weights, [1, 1]), names)
    table = with_holes(model, rng)
    peer = dynamic.DynamicFactor(table, k_factors=2, factor_order=2)
    peer.update(np.concatenate([loadings.ravel(), noise, weights.ravel()]))
    assert_is_statsmodels(model, table, peer, factors, lags=2)
