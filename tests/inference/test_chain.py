"""The route of `beam` on which the class is the only hidden cell that later steps depend on."""

import numpy as np
import pandas as pd
import pytest
from naive import chain
from naive.enumeration import posterior
from naive.models import random_document, random_evidence
from support.helpers import frame_of, model_of, told

import twoslice
from twoslice.inference.chain import MANY_CLASSES, may_screen, screen_changes
from twoslice.inference.chain.passes import FEW, forward_backward, viterbi
from twoslice.model.network import compile_model
from twoslice_experiments.benchmarks.hmm import gaussian_hmm


@pytest.fixture
def _chain_only(monkeypatch):
    monkeypatch.setattr("twoslice.inference.methods.QUICK_WORK", 1)
    monkeypatch.setattr("twoslice.inference.methods.smooth", lambda *_: pytest.fail("lattice"))


def forgetful_document(rng, classes=3, lags=(1, 2), **options):
    """Of the past, a reading depends only on c0, and d1 has no children."""
    document = random_document(rng, (classes, 2), 4, density=0.7, lags=lags, **options)
    for conditionals in (document["initial"], document["transition"]):
        for name, rows in conditionals.items():
            if name == "d0":
                continue
            rows[:] = [
                row | {"given": {key: state for key, state in row["given"].items() if key == "d0"}}
                for row in rows
                if all(state == "s0" for key, state in row["given"].items() if key != "d0")
            ]
            for weights in (row.get("weights", {}) for row in rows):
                for parent in [key for key in weights if "[" in key and key[:2] != "c0"]:
                    del weights[parent]
    return document


@pytest.mark.parametrize("classes", [1, 2, FEW, FEW + 1])
@pytest.mark.parametrize("several", [False, True], ids=["one table", "two tables"])
def test_the_passes_agree_with_listing_every_path(classes, several):
    rng = np.random.default_rng(classes)
    weights, transitions = rng.random((4, classes)), rng.random((2 * classes, classes))
    ages, rows = np.array([0, 1, 0, 1]), np.array([0, 1, 1, 0]) * classes * several
    best, top, total, marginals, changes = chain.passes(weights, transitions, ages, rows)
    tables = rows if several else None
    path, log_top = viterbi(np.log(weights), np.log(transitions), ages, tables)
    assert (tuple(path), log_top) == (best, pytest.approx(np.log(top)))
    totals, found = forward_backward(weights, transitions, ages, tables, True)
    assert totals.prod() == pytest.approx(total)
    np.testing.assert_allclose(weights, marginals)
    np.testing.assert_allclose(found, changes)


@pytest.mark.usefixtures("_chain_only")
@pytest.mark.parametrize("seed", range(6))
def test_empty_cells_are_summed_out_exactly(seed):
    rng = np.random.default_rng(seed)
    document = forgetful_document(rng)
    evidence = [row | {"c0": rng.normal()} for row in random_evidence(rng, document, 3)]
    model, expected = model_of(document), posterior(document, evidence)
    decoded = twoslice.decode(model, frame_of(model, evidence))
    (summary,) = decoded.sequences.itertuples()
    assert summary.exact
    assert summary.log_evidence == pytest.approx(expected.log_evidence)
    assert np.exp(summary.log_joint - summary.log_evidence) == pytest.approx(
        max(expected.paths.values())
    )
    for column in decoded.steps.filter(regex="^(p|mean|sd)_"):
        np.testing.assert_allclose(decoded.steps[column], expected.columns[column], atol=1e-6)


@pytest.mark.usefixtures("_chain_only")
@pytest.mark.parametrize("seed", range(6))
def test_holes_with_known_labels_far_readings_zeros_and_no_noise(seed):
    rng = np.random.default_rng(seed)
    document = forgetful_document(rng, noiseless=["c1"] * (seed % 2))
    document["initial"]["d0"][0]["probabilities"] = [0.5, 0, 0.5]
    document["transition"]["d1"][0]["probabilities"] = [0, 1]
    model = model_of(document | {"observed": ["d1", "c0", "c1", "c2", "c3"]})
    table = twoslice.simulate(model, 4, 3, seed=seed)
    cells = ["d0", "d1", "c1", "c2", "c3"]
    table[cells] = table[cells].mask(rng.random((12, 5)) < [0.8, 0.4, 0.4, 0.4, 0.4])
    table.loc[1, "c0"] += 1e3
    with told():
        found, exact = (
            twoslice.decode(model, table, method=name, known_labels=True)
            for name in ("beam", "exact")
        )
    pd.testing.assert_frame_equal(found.steps, exact.steps, atol=1e-6)
    columns = ["log_joint", "log_evidence", "status"]
    pd.testing.assert_frame_equal(found.sequences[columns], exact.sequences[columns], rtol=1e-9)


@pytest.mark.usefixtures("_chain_only")
def test_a_sensor_that_is_never_read_leaves_hmmlearns_answers_for_the_others():
    from hmmlearn.hmm import GaussianHMM

    model, (first, transitions, means, variances) = gaussian_hmm(FEW + 2, 3)
    table = twoslice.simulate(model, 500).assign(x2=np.nan)
    table.loc[100, "x0"] = 300.0
    peer, readings = GaussianHMM(FEW + 2), table[["x0", "x1"]].to_numpy()
    peer.startprob_, peer.transmat_ = first, transitions
    peer.means_, peer.covars_ = means[:, :2], variances[:, :2]
    with pytest.warns(twoslice.ResultWarning, match="at step 100"):
        steps = twoslice.decode(model, table).steps
    chances = peer.predict_proba(readings)
    np.testing.assert_array_equal(steps.state.astype(int), peer.predict(readings))
    np.testing.assert_allclose(steps.filter(like="p_"), chances, atol=1e-8)
    np.testing.assert_allclose(steps.mean_x2, chances @ means[:, 2], atol=1e-8)


def many_classes():
    """The class moves c0, which also follows its own past."""
    document = forgetful_document(np.random.default_rng(0), MANY_CLASSES, lags=(1,))
    document["transition"]["c0"] = [
        {"given": {"d0": label}, "intercept": index, "weights": {"c0[t-1]": 0.5}, "variance": 1}
        for index, label in enumerate(document["discrete"]["d0"])
    ]
    model = model_of(document | {"observed": document["continuous"]})
    return model, twoslice.simulate(model, 20)[document["continuous"]]


@pytest.mark.parametrize(("holes", "screened"), [([4, 6], False), ([4, 5], True)])
def test_screening_is_only_for_sequences_with_no_exact_answer(holes, screened):
    model, table = many_classes()
    table.loc[holes, "c0"] = np.nan
    evidence = np.ascontiguousarray(table.reindex(columns=model.variables))
    assert may_screen(compile_model(model), evidence) == screened
    assert twoslice.decode(model, table).sequences.exact.item() != screened


def test_a_screen_holds_the_probability_of_each_change(monkeypatch):
    rng = np.random.default_rng(0)
    document = forgetful_document(rng)
    rows = [{name: rng.normal() for name in document["continuous"]} for _ in range(3)]
    model, expected = model_of(document), np.zeros((3, 3))
    monkeypatch.setattr("twoslice.inference.chain.EVEN_SHARE", 0)
    for path, chance in posterior(document, rows).paths.items():
        expected[int(path[1][1]), int(path[2][1])] += chance
    evidence = np.ascontiguousarray(pd.DataFrame(rows, columns=model.variables, dtype=float))
    transitions = [row["probabilities"] for row in document["transition"]["d0"]]
    leaving, _, entering = screen_changes(compile_model(model), evidence, 9.0)
    np.testing.assert_allclose(leaving[1, :, None] * transitions * entering[2], expected)


def test_screening_many_classes_changes_little(monkeypatch):
    model, table = many_classes()
    table.loc[[4, 5, 11], "c0"] = np.nan
    screened = twoslice.decode(model, table)
    monkeypatch.setattr("twoslice.inference.methods.may_screen", lambda *_: False)
    whole = twoslice.decode(model, table)
    assert not whole.sequences.exact.item()
    assert not screened.steps.equals(whole.steps)
    pd.testing.assert_frame_equal(screened.steps, whole.steps, atol=5e-3)
    pd.testing.assert_frame_equal(screened.sequences, whole.sequences, atol=5e-3)


def sticky_document(change, discrete, initial, transition):
    """With a class `k` of many states, and the given other variables."""
    states = list(map(str, range(MANY_CLASSES)))
    table = np.where(np.eye(MANY_CLASSES), 1 - change * (MANY_CLASSES - 1), change)
    rows = [{"given": {"k[t-1]": s}, "probabilities": table[int(s)]} for s in states]
    return {
        "format": 2,
        "class": "k",
        "discrete": {"k": states, **discrete},
        "continuous": ["x", "y"],
        "initial": {"k": [{"probabilities": [1 / MANY_CLASSES] * MANY_CLASSES}], **initial},
        "transition": {"k": rows, **transition},
    }


def by_class(step, shift=0, given=(), **weights):
    return [
        {
            "given": {**dict(given), "k": k},
            "intercept": shift + step * k,
            "weights": weights,
            "variance": 1,
        }
        for k in range(MANY_CLASSES)
    ]


def test_screening_keeps_a_rare_change_that_only_a_hidden_level_shows():
    y = [{"intercept": 0, "weights": {"x": 1}, "variance": 1}]
    level = by_class(2, **{"x[t-1]": 0.5})
    document = sticky_document(1e-7, {}, {"x": by_class(4), "y": y}, {"x": level, "y": y})
    model = twoslice.load_model(document | {"observed": ["y"]})
    table = pd.DataFrame({"y": [8.0] * 12 + [12, 14, 15] + [16.0] * 9})
    assert twoslice.decode(model, table).steps.k.tolist() == ["2"] * 12 + ["4"] * 12


def test_a_discrete_parent_that_a_gap_hides_is_not_taken_for_known():
    d = [{"probabilities": [0.5, 0.5]}]
    y = by_class(10, 0, {"d[t-1]": "a"}) + by_class(10, 20, {"d[t-1]": "b"})
    initial = {"d": d, "x": by_class(0), "y": by_class(10)}
    transition = {"d": d, "x": by_class(0.1, **{"x[t-1]": 0.5}), "y": y}
    document = sticky_document(0.01, {"d": ["a", "b"]}, initial, transition)
    model = twoslice.load_model(document | {"observed": ["d", "x", "y"]})
    table = pd.DataFrame({"time": range(14), "d": "b", "y": [30.0] + [50.0] * 13, "x": 0.6})
    with pytest.warns(twoslice.ResultWarning, match="gap"):
        assert {*twoslice.decode(model, table.drop([6, 7])).steps.k} == {"3"}
