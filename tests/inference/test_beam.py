import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from naive.enumeration import posterior
from naive.models import random_document, random_evidence
from support.helpers import frame_of, model_of, told

import twoslice
from twoslice import InputError
from twoslice_experiments.benchmarks.hmm import gaussian_hmm
from twoslice_experiments.decoding.trials import paper_model

SEASON = paper_model("season")
POSTERIORS = "^(p|mean|sd)_"


@pytest.fixture(autouse=True)
def _no_enumeration(monkeypatch):
    """Short sequences would otherwise never reach the lattice."""
    monkeypatch.setattr("twoslice.inference.methods.QUICK_WORK", 1)


def with_holes(model, steps, sequences, share=0.15):
    table = twoslice.simulate(model, steps, sequences, seed=1)
    holes = np.random.default_rng(0).random((len(table), len(model.observed))) < share
    return table.assign(**table[list(model.observed)].mask(holes))


def random_model(seed, discrete, continuous=4, observed=("c2", "c3"), **options):
    document = random_document(np.random.default_rng(seed), discrete, continuous, **options)
    return model_of(document | {"observed": list(observed)})


@pytest.mark.parametrize("seed", range(40))
def test_with_room_for_every_history_it_is_plain_enumeration(seed):
    rng = np.random.default_rng(seed)
    discrete, continuous = [((3, 2), 3), ((2, 2, 2), 2), ((4,), 2), ((2, 3), 0), ((), 3)][seed % 5]
    document = random_document(rng, discrete, continuous, chain=seed % 2, zeros=seed % 3 == 0)
    evidence = random_evidence(rng, document, 3)
    model, expected = model_of(document), posterior(document, evidence)
    decoded = twoslice.decode(model, frame_of(model, evidence), effort=1000)
    (summary,) = decoded.sequences.itertuples()
    if not expected.paths:
        assert summary.status.startswith("impossible evidence at step")
        return
    assert summary.log_evidence == pytest.approx(expected.log_evidence, abs=1e-7)
    best = max(expected.paths.values())
    assert summary.log_joint == pytest.approx(expected.log_evidence + np.log(best), abs=1e-7)
    for column in decoded.steps.filter(regex=POSTERIORS):
        np.testing.assert_allclose(decoded.steps[column], expected.columns[column], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        (SEASON, 7),
        (paper_model("finances"), 5),
        *((random_model(seed, (3, 2), chain=seed % 2), 5) for seed in range(4)),
        (random_model(4, (4, 2)), 5),
        (random_model(5, (3, 3)), 4),
    ],
)
def test_the_default_effort_is_close_to_exact(model, steps):
    table = with_holes(model, steps, 20)
    found, exact = (twoslice.decode(model, table, method=method) for method in ("beam", "exact"))
    known = table.assign(**found.steps[[model.class_variable]])
    scored = twoslice.decode(model, known, method="exact", known_labels=True).sequences.log_joint
    assert not found.sequences.exact.all()
    assert np.exp(scored - exact.sequences.log_joint).mean() >= 0.999
    assert abs(found.sequences.log_joint - exact.sequences.log_joint).mean() <= 0.01
    errors = found.steps.filter(regex=POSTERIORS) - exact.steps.filter(regex=POSTERIORS)
    assert abs(errors).mean().max() <= 0.01


@pytest.mark.parametrize("segment", [1, 7])
def test_segments_change_no_bit(monkeypatch, segment):
    table = with_holes(SEASON, 30, 2)
    whole = twoslice.decode(SEASON, table)
    monkeypatch.setattr("twoslice.inference.mixture.budget.SEGMENT", segment)
    assert twoslice.decode(SEASON, table).steps.equals(whole.steps)


def test_the_nile_is_a_kalman_smoother():
    folder = Path(__file__).parent / "reference" / "nile"
    (expected,) = json.loads((folder / "expected.json").read_bytes())["sequences"]
    decoded = twoslice.decode(twoslice.load_model(folder / "model.yaml"), folder / "evidence.csv")
    assert decoded.sequences.exact.item()
    assert decoded.sequences.log_evidence.item() == pytest.approx(expected["log_evidence"])
    for column in ("mean_level", "sd_level"):
        np.testing.assert_allclose(decoded.steps[column], expected[column], atol=1e-4)


@pytest.mark.parametrize("route", ["chain", "lattice"])
def test_a_gaussian_hmm_gives_hmmlearns_answers(monkeypatch, route):
    from hmmlearn.hmm import GaussianHMM

    if route == "lattice":
        monkeypatch.setattr("twoslice.inference.methods.is_chain", lambda *_: False)
    model, parameters = gaussian_hmm(4, 3)
    peer, table = GaussianHMM(4), twoslice.simulate(model, 3000)
    peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = parameters
    readings, decoded = table[list(model.observed)].to_numpy(), twoslice.decode(model, table)
    log_joint, path = peer.decode(readings)
    (summary,) = decoded.sequences.itertuples()
    assert summary.exact
    assert (summary.log_joint, summary.log_evidence) == pytest.approx(
        (log_joint, peer.score(readings))
    )
    np.testing.assert_array_equal(decoded.steps.state.astype(int), path)
    np.testing.assert_allclose(
        decoded.steps.filter(like="p_"), peer.predict_proba(readings), atol=1e-8
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_chain_takes_discrete_readings_lags_and_known_labels(monkeypatch, seed):
    monkeypatch.setattr("twoslice.inference.methods.smooth", lambda *_: pytest.fail("lattice"))
    rng = np.random.default_rng(seed)
    document = random_document(rng, (3, 2), 2, density=0.5 + seed % 2 / 4)
    for name in ("d1", "c0", "c1"):  # on this route, no reading depends on the previous class
        rows = document["transition"][name]
        rows[:] = [row for row in rows if row["given"].pop("d0[t-1]", "s0") == "s0"]
    model = model_of(document | {"observed": ["d1", "c0", "c1"]})
    table = twoslice.simulate(model, 6).assign(d0=lambda t: t.d0.where(t.time == 2))
    found, exact = (
        twoslice.decode(model, table, method=m, known_labels=True) for m in ("beam", "exact")
    )
    assert found.steps.d0[2] == table.d0[2]
    pd.testing.assert_frame_equal(found.steps, exact.steps)
    pd.testing.assert_frame_equal(found.sequences, exact.sequences)


def sensor_model(sensor, count=35):
    """A class that goes round a, b, c and never back, and sensors that each tell it."""
    steps = {"a": [0.9, 0.1, 0], "b": [0, 0.9, 0.1], "c": [0.1, 0, 0.9]}
    rows = [{"given": {"k": state}, **sensor(index)} for index, state in enumerate("abc")]
    sensors = dict.fromkeys((f"y{index}" for index in range(count)), rows)
    discrete = {key: list("012") for key in sensors} if "probabilities" in rows[0] else {}
    chain = [{"given": {"k[t-1]": state}, "probabilities": row} for state, row in steps.items()]
    return model_of(
        {"format": 1, "class": "k", "observed": list(sensors)}
        | {
            "discrete": {"k": list("abc"), **discrete},
            "continuous": [] if discrete else list(sensors),
        }
        | {"initial": {"k": [{"probabilities": [1, 0, 0]}], **sensors}}
        | {"transition": {"k": chain, **sensors}}
    )


def test_zeros_precise_sensors_length_and_an_outlier():
    model = sensor_model(lambda state: {"intercept": state, "variance": 1e-4})
    table = twoslice.simulate(model, 100_000)
    table.loc[500, "y3"] += 0.5
    table.loc[0, list(model.observed)] = 2.0  # only an impossible start fits
    with pytest.warns(twoslice.ResultWarning, match="at step 500 of sequence 0, 'y3'"):
        decoded = twoslice.decode(model, table)
    assert decoded.sequences.exact.item()
    assert np.isfinite(decoded.sequences[["log_joint", "log_evidence"]]).all().all()
    np.testing.assert_allclose(decoded.steps.filter(like="p_").sum(axis=1), 1)
    assert decoded.steps.k.tolist() == table.k.tolist()


def test_empty_rows_at_the_end_are_a_forecast_even_of_many_discrete_sensors():
    model = sensor_model(lambda state: {"probabilities": np.roll([0.8, 0.1, 0.1], state).tolist()})
    table = twoslice.simulate(model, 3).assign(
        **{name: ["0", None, None] for name in model.observed}
    )
    steps = twoslice.decode(model, table).steps
    np.testing.assert_allclose(steps.p_k_b, [0, 0.1, 0.18])
    np.testing.assert_allclose(steps.p_y7_1, [0, 0.1 + 0.7 * 0.1, 0.1 + 0.7 * 0.18])


@pytest.mark.filterwarnings("ignore:time skips")
def test_a_gap_is_summed_over():
    table = twoslice.simulate(SEASON, 7, seed=3).drop([2, 3])
    found, exact = (twoslice.decode(SEASON, table, method=name) for name in ("beam", "exact"))
    assert found.sequences.log_joint.item() == pytest.approx(
        exact.sequences.log_joint.item(), abs=0.01
    )
    assert (
        twoslice.score_path(SEASON, table, found.steps.season) == found.sequences.log_joint.item()
    )


@pytest.mark.parametrize(("excess", "warned"), [(0.001, False), (1.0, True)])
def test_evidence_below_the_paths_probability_is_raised_to_it(monkeypatch, excess, warned):
    table = twoslice.simulate(SEASON, 20)
    joint = twoslice.decode(SEASON, table).sequences.log_evidence.item() + excess
    monkeypatch.setattr("twoslice.inference.methods.path_log_joint", lambda *_: joint)
    with told() as messages:
        assert twoslice.decode(SEASON, table).sequences.log_evidence.item() == joint
    assert ["so it was raised to log_joint" in each for each in messages] == [True] * warned


def test_twenty_hidden_variables_are_refused_with_a_method_that_works():
    names = [f"h{index}" for index in range(20)]
    even = {"probabilities": [0.2] * 5}
    model = model_of(
        {
            "format": 1,
            "class": "h0",
            "observed": ["h1"],
            "discrete": {key: list("abcde") for key in names},
        }
        | {"initial": {key: [even] for key in names}}
        | {"transition": {n: [{"given": {f"{n}[t-1]": s}, **even} for s in "abcde"] for n in names}}
    )
    table = twoslice.simulate(model, 5)
    for method in ("beam", "exact"):
        with pytest.raises(InputError, match=r"about 10\^\d+.*use method='grouped', belief='vmp'"):
            twoslice.decode(model, table, method=method)
    assert (
        twoslice.decode(model, table, method="grouped", belief="vmp").sequences.status.item()
        == "ok"
    )


def test_score_path_is_the_enumerated_probability_of_any_path():
    rng = np.random.default_rng(1)
    document = random_document(rng, (3, 2), 2, zeros=True)
    evidence = [{"c1": value} for value in rng.normal(size=3)]
    model, expected = model_of(document), posterior(document, evidence)
    for path in np.ndindex(3, 3, 3):
        labels = tuple(f"s{state}" for state in path)
        found = twoslice.score_path(model, frame_of(model, evidence), labels)
        assert np.exp(found - expected.log_evidence) == pytest.approx(
            expected.paths.get(labels, 0), rel=1e-3
        )


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (3, ["winter"], "there are 1, for 3 rows"),
        (1, ["wintr"], "did you mean 'winter'"),
        (6, [], "one sequence"),
    ],
)
def test_score_path_names_what_is_wrong(rows, labels, message):
    with pytest.raises(InputError, match=message):
        twoslice.score_path(SEASON, twoslice.simulate(SEASON, 3, 2).head(rows), labels)


def test_online_rows_use_only_their_past():
    table = with_holes(SEASON, 12, 1, share=0)
    year, half = (twoslice.decode(SEASON, rows, online=True) for rows in (table, table.head(6)))
    assert year.steps.head(6).equals(half.steps)
    assert year.sequences.log_joint.isna().item()
    exact = twoslice.decode(SEASON, table.head(6), method="exact").steps.filter(regex=POSTERIORS)
    np.testing.assert_allclose(
        half.steps.filter(regex=POSTERIORS).iloc[-1], exact.iloc[-1], atol=0.01
    )


def test_the_online_decoder_gives_the_same_rows_and_survives_bad_ones():
    table = with_holes(SEASON, 20, 1, share=0.3)
    decoder, rows = twoslice.OnlineDecoder(SEASON), []
    for readings in table.to_dict("records"):
        for bad in ({"humidity_sensor": "wet"}, {"humidty_sensor": 1.0}, {"phenomenon": "maybe"}):
            with pytest.raises(InputError, match=f"step {len(rows)}"):
                decoder.step(bad)
        rows.append(decoder.step(readings))
    expected = twoslice.decode(SEASON, table, online=True).steps.to_dict("records")
    assert rows[-1] == expected[-1]
    assert all(row.items() <= full.items() for row, full in zip(rows, expected, strict=True))


@pytest.mark.filterwarnings("ignore:time skips")
def test_an_hmm_with_gaps_is_exact():
    model, _ = gaussian_hmm(4, 1)
    table = twoslice.simulate(model, 300, 4).query("time % 10 < 5")
    assert twoslice.decode(model, table).sequences.exact.all()


@pytest.mark.parametrize("function", ["decode", "score_path"])
def test_a_row_a_year_late_is_named_before_any_work(monkeypatch, function):
    monkeypatch.setattr("twoslice.compute.jobs._attempt", lambda *_: pytest.fail("it began"))
    times = pd.date_range("2024-01-01", periods=99, freq="min").tolist()
    table = pd.DataFrame({"time": [*times, pd.Timestamp("2025-01-01")], "temperature_sensor": 9.0})
    table = table.reindex(columns=["time", *SEASON.observed])
    labels = [[None] * 100] * (function == "score_path")
    with pytest.raises(twoslice.ResultWarning, match="the longest is before row 99"):
        getattr(twoslice, function)(SEASON, table, *labels)


def test_too_large_a_covariance_is_refused(monkeypatch):
    monkeypatch.setattr("twoslice.inference.mixture.budget.MAX_NUMBERS", 10)
    with pytest.raises(InputError, match="2 hidden continuous variables with memory, and 8 pairs"):
        twoslice.decode(SEASON, twoslice.simulate(SEASON, 5))
