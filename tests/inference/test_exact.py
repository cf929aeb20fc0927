import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from naive.enumeration import posterior
from naive.models import random_document, random_evidence
from support.helpers import frame_of, model_of
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app

REFERENCE = Path(__file__).parent / "reference"


@pytest.mark.parametrize("method", ["exact", "beam"])
@pytest.mark.parametrize("case", ["umbrella", "waste", "season", "finances", "nile"])
def test_outside_answers_through_the_command(case, method, tmp_path):
    expected = json.loads((REFERENCE / case / "expected.json").read_bytes())
    files = [str(REFERENCE / case / name) for name in ("model.yaml", "evidence.csv")]
    command = ["decode", *files, "--method", method, "--out", str(tmp_path)]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    summaries = pd.read_csv(tmp_path / "sequences.csv").eval(
        "path_probability = exp(log_joint - log_evidence)"
    )
    assert summaries.exact.all()
    for (index, steps), values in zip(
        pd.read_csv(tmp_path / "steps.csv").groupby("sequence"), expected["sequences"], strict=True
    ):
        for key, value in values.items():
            found = steps[key].tolist() if key in steps else summaries[key][index]
            assert found == pytest.approx(value, abs=expected["tolerance"]), key


@pytest.mark.parametrize("seed", range(40))
def test_plain_enumeration(seed):
    rng = np.random.default_rng(seed)
    discrete, continuous = [((3, 2), 3), ((2, 2, 2), 2), ((4,), 2), ((2, 3), 0), ((), 3)][seed % 5]
    document = random_document(rng, discrete, continuous, chain=seed % 2, zeros=seed % 3 == 0)
    evidence = random_evidence(rng, document, 3)
    model, expected = model_of(document), posterior(document, evidence)
    decoded = twoslice.decode(model, frame_of(model, evidence), method="exact")
    (summary,) = decoded.sequences.itertuples()
    if not expected.paths:
        assert summary.status.startswith("impossible evidence at step")
        return
    best = max(expected.paths.values())
    assert summary.log_evidence == pytest.approx(expected.log_evidence, abs=1e-9)
    assert summary.log_joint == pytest.approx(expected.log_evidence + np.log(best), abs=1e-9)
    if discrete:
        assert expected.paths[tuple(decoded.steps.d0)] == pytest.approx(best)
    for column in decoded.steps.filter(regex="^(p|mean|sd)_"):
        np.testing.assert_allclose(decoded.steps[column], expected.columns[column], atol=1e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_pgmpy_on_the_unrolled_network():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    rng = np.random.default_rng(4)
    document = random_document(rng, (3, 2, 2), 0, density=0.7)
    states, evidence = document["discrete"], random_evidence(rng, document, 4)
    network = DiscreteBayesianNetwork()
    for t in range(4):
        for name, rows in document["transition" if t else "initial"].items():
            given = [(key[:2], t - key.endswith("]")) for key in rows[0]["given"]]
            network.add_node((name, t))
            network.add_edges_from((parent, (name, t)) for parent in given)
            table = np.transpose([row["probabilities"] for row in rows])
            sizes = [len(states[parent]) for parent, _ in given]
            network.add_cpds(TabularCPD((name, t), len(table), table, given, sizes))
    seen = {(n, t): states[n].index(s) for t, step in enumerate(evidence) for n, s in step.items()}
    classes = [("d0", t) for t in range(4)]
    joint = VariableElimination(network).query(classes, seen, show_progress=False)

    model = model_of(document)
    decoded = twoslice.decode(model, frame_of(model, evidence), method="exact")
    path = dict(zip(classes, map(states["d0"].index, decoded.steps.d0), strict=True))
    assert joint.values[tuple(map(path.get, joint.variables))] == joint.values.max()
    found = decoded.sequences.eval("exp(log_joint - log_evidence)").item()
    assert found == pytest.approx(joint.values.max())
