"""What `Posterior` carries beyond the tables of `decode`."""

import numpy as np
import pandas as pd
import pytest
from naive.models import random_document
from support.helpers import model_of

import twoslice
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.mixture.lattice import filter_sequence
from twoslice.model.network import compile_model
from twoslice.model.sampling import draw_sequences
from twoslice_experiments.benchmarks.hmm import gaussian_hmm
from twoslice_experiments.decoding.trials import paper_model

HMM, SEASON = gaussian_hmm(3, 2)[0], paper_model("season")
RNG = np.random.default_rng(0)  # beam draws nothing


def problem(model, steps=30):
    network = compile_model(model)
    (values,) = draw_sequences(network, steps, 1, np.random.default_rng(1))
    evidence = np.where(np.isin(model.variables, model.observed), values, np.nan)
    return make_budget(network), np.ascontiguousarray(evidence)


@pytest.mark.parametrize("model", [HMM, SEASON], ids=["chain", "lattice"])
@pytest.mark.parametrize("online", [False, True])
def test_a_filter_goes_on_from_the_last_state(model, online):
    budget, evidence = problem(model)
    head = decode_sequence(Decoder("beam", online=online), budget, evidence[:20], RNG)
    tail = filter_sequence(budget, evidence[19:], filter_sequence(budget, evidence[:20]).filtered)
    whole = filter_sequence(budget, evidence)
    np.testing.assert_allclose(tail.filtered.log_weights, whole.filtered.log_weights)
    assert head.log_evidence + tail.log_evidence == pytest.approx(whole.log_evidence)


def test_only_the_class_and_the_hidden_have_marginals():
    budget, evidence = problem(HMM)
    evidence[3, 2] = evidence[7] = np.nan
    found = decode_sequence(Decoder("beam"), budget, evidence, RNG, shown=np.arange(30) != 7)
    assert np.diff(found.starts).tolist() == [3, 0, 2]
    assert found.marginals.shape == (30, 5)


def test_an_empty_cell_in_one_sequence_leaves_the_others_a_chain(monkeypatch):
    table = twoslice.simulate(HMM, 3, 2)
    table.loc[4, "x0"] = np.nan
    routes = []
    monkeypatch.setattr("twoslice.inference.methods.is_quick", lambda *_: routes.append(1) or True)
    alone = twoslice.decode(HMM, table.head(3)).steps
    assert not routes
    together = twoslice.decode(HMM, table).steps.head(3)
    pd.testing.assert_frame_equal(together[list(alone)], alone, check_exact=True)
    assert together.mean_x0.equals(table.x0.head(3))
    assert not together.sd_x0.any()


def test_the_classs_columns_come_first_wherever_it_is_declared():
    document = random_document(np.random.default_rng(0), (2, 2, 2), 1)
    document |= {"class": "d1", "observed": ["d2", "c0"]}
    model = model_of(document)
    table = twoslice.simulate(model, 3, 2)
    table.loc[0, "d2"] = None
    steps = twoslice.decode(model, table).steps
    assert " ".join(steps) == "sequence time d1 p_d1_s0 p_d1_s1 p_d0_s0 p_d0_s1 p_d2_s0 p_d2_s1"
    assert steps.p_d2_s1[1:].tolist() == (table.d2[1:] == "s1").tolist()
    first = model_of(document | {"discrete": {n: ["s0", "s1"] for n in ("d1", "d0", "d2")}})
    pd.testing.assert_frame_equal(steps, twoslice.decode(first, table).steps)
