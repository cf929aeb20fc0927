import re

import numpy as np
import pandas as pd
import pytest
from naive.enumeration import posterior
from naive.models import random_document, random_evidence
from support.helpers import frame_of, model_of, told
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app
from twoslice.compute.draws import generator
from twoslice.learning.em import runs
from twoslice.learning.em import steps as em_steps
from twoslice.learning.em.loop import Step, run_em
from twoslice_experiments.benchmarks.em import poor_start
from twoslice_experiments.benchmarks.hmm import gaussian_hmm
from twoslice_experiments.decoding.trials import paper_model

HMM, _ = gaussian_hmm(3, 2)
START = poor_start(HMM, generator(0, "start"))


@pytest.fixture(scope="module")
def labelled():
    return twoslice.simulate(HMM, 200, 6)


@pytest.fixture(scope="module")
def table(labelled):
    return labelled.drop(columns="state")


def test_with_every_cell_filled_the_numbers_are_counts_and_moments(labelled):
    transition = twoslice.fit(START, labelled).model.to_dict()["transition"]
    later = labelled.assign(before=labelled.state.shift()).query("time > 0")
    shares = pd.crosstab(later.before, later.state, normalize="index")
    np.testing.assert_allclose([row["probabilities"] for row in transition["state"]], shares, 1e-6)
    for part, wanted in {"intercept": "mean", "variance": lambda x: x.var(ddof=0)}.items():
        found = [row[part] for row in transition["x0"]]
        np.testing.assert_allclose(found, later.groupby("state").x0.agg(wanted), 1e-6)


def test_a_few_labels_name_the_states(labelled):
    document = START.to_dict()
    for part in ("initial", "transition"):
        for row in [*document[part]["x0"], *document[part]["x1"]]:
            row |= {"intercept": 0, "variance": 4}
    few = labelled.assign(state=labelled.state.where(labelled.index % 20 == 0))
    fitted = twoslice.fit(twoslice.load_model(document), few).model
    assert (
        twoslice.decode(fitted, labelled).accuracy > twoslice.decode(HMM, labelled).accuracy - 0.03
    )


@pytest.mark.parametrize(("discrete", "filled"), [((), 0.8), ((2,), 1)])
def test_the_likelihood_is_that_of_enumeration_and_never_falls(discrete, filled):
    rng = np.random.default_rng(1)
    document = random_document(rng, discrete, continuous=2, lags=(1, 2))
    model = model_of(document)
    sequences = [random_evidence(rng, document, 4, filled) for _ in range(20)]
    with told():
        fitted = twoslice.fit(model, [frame_of(model, each) for each in sequences])
    after = {"discrete": {}} | fitted.model.to_dict()
    wanted = sum(posterior(after, each).log_evidence for each in sequences)
    assert fitted.log_evidence == pytest.approx(wanted, abs=1e-4)
    assert (fitted.history.log_evidence.diff().dropna() > -1e-6).all()
    assert fitted.log_evidence > fitted.history.log_evidence[0] + 5


def test_hidden_variables_of_both_kinds_come_near_the_true_model():
    true = paper_model("season")
    training, new = (twoslice.simulate(true, 50, 20, seed=seed) for seed in (0, 1))
    start = poor_start(true, generator(0, "season"))
    with told():
        fitted = twoslice.fit(start, training.drop(columns=true.class_variable)).model
    best, first, last = (
        twoslice.decode(model, new).sequences.log_evidence.sum() / len(new)
        for model in (true, start, fitted)
    )
    assert best - first > 0.5
    assert best - last < 0.1


def test_zeros_stay_zero():
    rng = np.random.default_rng(3)
    document = random_document(rng, (3,), zeros=True, density=1, noiseless=["c0"])
    document["transition"]["c2"][0]["weights"]["c1[t-1]"] = 0
    model = model_of(document)
    with told():
        fitted = twoslice.fit(model, twoslice.simulate(model, 6, 10))
    for before, after in zip(model.parameters(), fitted.model.parameters(), strict=True):
        assert (before == 0).any()
        assert (after[before == 0] == 0).all()
        assert (after != before).any()


@pytest.mark.parametrize(
    ("fix", "kept"),
    [
        ("x0.variance", {"x0.variance"}),
        ("*.intercept", {"x0.intercept", "x1.intercept"}),
        (["state.probabilities", "x1.variance"], {"state.probabilities", "x1.variance"}),
        ("x1.*", {"x1.intercept", "x1.variance"}),
        ("initial", set()),
    ],
)
def test_only_what_is_fixed_stays(labelled, fix, kept):
    before, after = START.to_dict(), twoslice.fit(START, labelled, fix=fix).model.to_dict()
    same = {
        f"{name}.{part}"
        for name, rows in before["transition"].items()
        for part in rows[0].keys() & {"intercept", "variance", "probabilities"}
        if [row[part] for row in rows] == [row[part] for row in after["transition"][name]]
    }
    assert same == kept
    assert (before["initial"] == after["initial"]) == (fix == "initial")


def test_under_five_sequences_keep_the_initial_slice(table):
    fitted = twoslice.fit(START, table.query("sequence < 4"))
    assert fitted.model.to_dict()["initial"] == START.to_dict()["initial"]


def test_restarts_leave_a_symmetric_start_whatever_the_threads(table):
    document = START.to_dict()
    for part in ("initial", "transition"):
        for name, rows in document[part].items():
            flat = {"intercept": 0, "variance": 2}
            for row in rows:
                row |= {"probabilities": [1 / 3] * 3} if name == "state" else flat
    model = twoslice.load_model(document)
    with told():
        stuck = twoslice.fit(model, table)
        one, two = (twoslice.fit(model, table, restarts=2, threads=count) for count in (1, 2))
    assert one.log_evidence > stuck.log_evidence + 100
    assert one.log_evidence == one.history.log_evidence.max()
    assert one.history.restart.unique().tolist() == [0, 1, 2]
    assert one.model.to_dict() == two.model.to_dict()


def test_a_variance_does_not_collapse_on_to_equal_rows(table):
    stuck = table.query("sequence == 0").copy()
    stuck.loc[50:53, ["x0", "x1"]] = 9.0
    document = HMM.to_dict()
    for name in ("x0", "x1"):
        document["transition"][name][2]["intercept"] = 9
    with told() as messages:
        fitted = twoslice.fit(twoslice.load_model(document), stuck)
    assert fitted.model.parameters().variance.min() > 1e-6
    assert any("'x0', 'x1' was kept from collapsing" in message for message in messages)


def test_a_reading_that_mirrors_another_keeps_its_small_noise(table):
    mirrored = table.assign(x2=2 * table.x0)
    with told():
        model = twoslice.learn(mirrored).model
    with pytest.warns(twoslice.ResultWarning, match="variance of 'x2' was kept"):
        fitted = twoslice.fit(model, mirrored).model
    before, after = (each.to_dict()["transition"]["x2"][0]["variance"] for each in (model, fitted))
    assert after == pytest.approx(before)


def two_states(first, second):
    """A start for `SPELLS`, from the two states' means."""
    document = gaussian_hmm(2, 1)[0].to_dict()
    for part in ("initial", "transition"):
        for row, mean in zip(document[part]["x0"], (first, second), strict=True):
            row |= {"intercept": mean, "variance": 1}
    return twoslice.load_model(document)


STATES = np.arange(300) // 50 % 2
SPELLS = pd.DataFrame({"x0": 3 * STATES + np.random.default_rng(0).standard_normal(300)})
FEW_LABELS = SPELLS.assign(state=pd.Series(STATES).astype("str")[7::40])


@pytest.mark.parametrize(
    ("means", "data", "wanted"),
    [
        ((0.5, 2), FEW_LABELS, []),
        ((3, 0), FEW_LABELS, ["states have traded names"]),
        ((0, 0), SPELLS * 0.01, ["nothing tells these states apart: 'state = 0 or 1'"]),
        ((0, 100), SPELLS, ["no step is in these states.*'state = 1'"]),
        ((0, 1), SPELLS + 100, ["first steps of 'x0' are far", "no step is in these states"]),
    ],
)
def test_a_useless_optimum_is_a_warning(means, data, wanted):
    with told() as messages:
        twoslice.fit(two_states(*means), data, fix=["x0.*"] * (means == (0, 0)))
    assert len(messages) == len(wanted), messages
    assert all(map(re.search, wanted, messages)), messages


def test_empty_cells_of_childless_readings_are_summed_out(monkeypatch):
    rng = np.random.default_rng(0)
    model = model_of(random_document(rng, (2, 3), continuous=2, density=0) | {"observed": []})
    document = model.to_dict() | {"observed": ["c0", "c1", "d1"]}
    for part in ("initial", "transition"):
        (row,) = document[part]["c0"]
        document[part]["c0"] = [
            row | {"given": {"d0": f"s{k}"}, "intercept": 4 * k} for k in (0, 1)
        ]
    model = twoslice.load_model(document)
    table = twoslice.simulate(model, 300)[["c0", "c1", "d1"]].mask(rng.random((300, 3)) < 0.3)
    by_chain = twoslice.fit(model, table)
    monkeypatch.setattr(em_steps, "is_plain_chain", lambda *_: False)
    by_lattice = twoslice.fit(model, table)
    assert by_chain.log_evidence == pytest.approx(by_lattice.log_evidence, abs=1e-3)
    for ours, theirs in zip(
        *map(twoslice.Model.parameters, (by_chain.model, by_lattice.model)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_running_out_of_iterations_is_a_warning(table, monkeypatch):
    monkeypatch.setattr(runs, "MOST_ITERATIONS", 2)
    with pytest.warns(twoslice.ResultWarning, match="stopped after 2 iterations"):
        assert not twoslice.fit(START, table, fix="initial").converged


def test_a_fall_in_exact_em_is_a_warning(labelled, monkeypatch):
    def spoilt(coordinates, parameters, sums, maximise=runs.maximise):
        best = maximise(coordinates, parameters, sums)
        return best._replace(parameters=parameters._replace(variance=2 * parameters.variance))

    monkeypatch.setattr(runs, "maximise", spoilt)
    with told() as messages:
        fitted = twoslice.fit(HMM, labelled)
    assert "the likelihood fell by" in messages[0]
    assert fitted.log_evidence == fitted.history.log_evidence[0]


def test_the_loop_leaps_where_plain_steps_crawl():
    def step(point):
        return Step(point, -float(point @ point), 0.999 * point, None, 1e-12, exact=True)

    reached = run_em(step, np.ones(1), 100)
    assert reached.converged
    assert abs(reached.best.point[0]) < 1e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": "x0"}, "must be 'initial' or VARIABLE.PART"),
        ({"fix": "x0.varience"}, "no part 'varience'.*variance"),
        ({"fix": "x7.variance"}, "no variable 'x7'"),
        ({"fix": "state.variance"}, "'state' has only 'probabilities'"),
        ({"restarts": -1}, "restarts"),
        ({"restarts": 10**6}, "at most 1,000"),
    ],
)
def test_a_bad_option_is_a_clear_error(table, options, message):
    with pytest.raises(twoslice.InputError, match=message):
        twoslice.fit(START, table, **options)


def test_a_table_that_the_model_rules_out_is_a_clear_error(labelled):
    document = HMM.to_dict()
    for index, row in enumerate(document["transition"]["state"]):
        row["probabilities"] = np.eye(3)[index].tolist()
    with pytest.raises(twoslice.InputError, match="a probability or variance of 0 stays 0"):
        twoslice.fit(twoslice.load_model(document), labelled)


def test_the_command_writes_the_functions_model_and_history(labelled, tmp_path):
    START.save(tmp_path / "start.yaml")
    labelled.to_csv(tmp_path / "table.csv", index=False)
    files = [str(tmp_path / name) for name in ("start.yaml", "table.csv")]
    options = ["--out", str(tmp_path / "out"), "--fix", "initial", "--fix", "x0.variance"]
    result = CliRunner().invoke(app, ["fit", *files, *options])
    assert result.exit_code == 0, result.output
    fitted = twoslice.fit(START, files[1], fix=["initial", "x0.variance"])
    assert twoslice.load_model(tmp_path / "out/model.yaml").to_dict() == fitted.model.to_dict()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/history.csv"), fitted.history)


@pytest.mark.parametrize("is_labelled", [True, False])
def test_a_state_that_starts_no_sequence_stays_a_possible_start(is_labelled):
    many = twoslice.simulate(HMM, 100, 40)
    first = many.groupby("sequence").state.transform("first")
    alike = many[first == HMM.discrete["state"][0]]
    with told() as messages:
        fitted = twoslice.fit(
            HMM, alike if is_labelled else alike.drop(columns="state"), fix="*.intercept"
        )
    least = 1 / 3 / (alike.sequence.nunique() + 1)
    (start,) = fitted.model.to_dict()["initial"]["state"]
    assert start["probabilities"] == pytest.approx([1 - 2 * least, least, least])
    assert not any("fell" in message for message in messages)
