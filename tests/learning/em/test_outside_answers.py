"""`fit` against published values, hmmlearn and statsmodels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.helpers import told

import twoslice

NILE = Path(__file__).parents[2] / "inference/reference/nile"
VARIANCES_ONLY = ["initial", "*.weights", "*.intercept"]


def hmm(chain, first, reading, states=None):
    """`reading` has the rows of y, one for each state of the class z."""
    labels = [f"s{index}" for index in range(len(chain))]
    rows = [row | {"given": {"z": label}} for label, row in zip(labels, reading, strict=True)]
    moves = [
        {"given": {"z[t-1]": label}, "probabilities": row}
        for label, row in zip(labels, chain, strict=True)
    ]
    return {
        "format": 1,
        "class": "z",
        "observed": ["y"],
        "discrete": {"z": labels} | ({"y": states} if states else {}),
        "continuous": [] if states else ["y"],
        "initial": {"z": [{"probabilities": first}], "y": rows},
        "transition": {"z": moves, "y": rows},
    }


def fitted_rows(fitted, name, part):
    return np.array([row[part] for row in fitted.model.to_dict()["transition"][name]])


def after_a_blank_step(table):
    """The initial slice has numbers of its own, and so must explain no reading."""
    return pd.concat([pd.DataFrame(index=[0]), table], ignore_index=True)


@pytest.mark.parametrize("start", [(1, 1), (1e6, 1e6), (1e-2, 1e5), (1e5, 1e-2)])
def test_the_niles_variances_are_those_of_durbin_and_koopman(start):
    document = twoslice.load_model(NILE / "model.yaml").to_dict()
    for name, variance in zip(("level", "flow"), start, strict=True):
        document["transition"][name][0]["variance"] = variance
    table = after_a_blank_step(pd.read_csv(NILE / "evidence.csv")[["flow"]])
    fitted = twoslice.fit(twoslice.load_model(document), table, fix=VARIANCES_ONLY)
    assert fitted.converged
    assert fitted_rows(fitted, "flow", "variance") == pytest.approx(15_099, rel=0.01)
    assert fitted_rows(fitted, "level", "variance") == pytest.approx(1_469.1, rel=0.01)
    assert fitted.history.iteration.max() < 60
    assert (fitted.history.log_evidence.diff().dropna() > -1e-8).all()


def test_a_gaussian_hmm_ends_at_hmmlearns_optimum():
    peers = pytest.importorskip("hmmlearn.hmm")
    even, vague = [[0.5, 0.5]] * 2, [{"intercept": mean, "variance": 4} for mean in (0, 1)]
    sharp = [{"intercept": -1, "variance": 0.5}, {"intercept": 1.5, "variance": 1.5}]
    true = twoslice.load_model(hmm([[0.9, 0.1], [0.2, 0.8]], [0.5, 0.5], sharp))
    table = twoslice.simulate(true, 4000)[["y"]]
    fitted = twoslice.fit(twoslice.load_model(hmm(even, even[0], vague)), after_a_blank_step(table))
    peer = peers.GaussianHMM(2, n_iter=2000, tol=1e-9, covars_prior=0, init_params="")
    peer.startprob_, peer.transmat_ = np.array(even[0]), np.array(even)
    peer.means_, peer.covars_ = np.array([[0.0], [1.0]]), np.full((2, 1), 4.0)
    peer.fit(table)
    assert fitted_rows(fitted, "y", "intercept") == pytest.approx(peer.means_.ravel(), abs=2e-3)
    assert fitted_rows(fitted, "y", "variance") == pytest.approx(peer.covars_.ravel(), abs=2e-3)
    assert fitted_rows(fitted, "z", "probabilities") == pytest.approx(peer.transmat_, abs=2e-3)
    peer.startprob_ = np.array(even[0]) @ peer.transmat_
    assert fitted.log_evidence == pytest.approx(peer.score(table), abs=0.01)


def test_a_categorical_hmm_ends_at_hmmlearns_optimum():
    peers = pytest.importorskip("hmmlearn.hmm")

    def model(chain, emissions):
        rows = [{"probabilities": row} for row in emissions]
        return twoslice.load_model(hmm(chain, [0.5, 0.5], rows, list("abc")))

    true = model([[0.95, 0.05], [0.1, 0.9]], [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    table = twoslice.simulate(true, 4000)[["y"]]
    chain, emissions = [[0.6, 0.4], [0.4, 0.6]], [[0.4, 0.3, 0.3], [0.3, 0.3, 0.4]]
    fitted = twoslice.fit(model(chain, emissions), after_a_blank_step(table))
    peer = peers.CategoricalHMM(2, n_iter=2000, tol=1e-9, init_params="")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = map(
        np.array, ([0.5, 0.5], chain, emissions)
    )
    peer.fit(codes := table.map("abc".index))
    assert fitted_rows(fitted, "y", "probabilities") == pytest.approx(peer.emissionprob_, abs=2e-3)
    assert fitted_rows(fitted, "z", "probabilities") == pytest.approx(peer.transmat_, abs=2e-3)
    peer.startprob_ = np.array([0.5, 0.5]) @ peer.transmat_
    assert fitted.log_evidence == pytest.approx(peer.score(codes), abs=0.01)


def test_a_markov_switching_regression_ends_at_statsmodels_optimum():
    statsmodels = pytest.importorskip("statsmodels.api")

    def model(chain, *lines):
        rows = [{"intercept": a, "weights": {"y[t-1]": b}, "variance": v} for a, b, v in lines]
        document = hmm(chain, [0.5, 0.5], rows)
        document["initial"]["y"] = [{"intercept": 0, "variance": 1}]
        return twoslice.load_model(document)

    true = model([[0.95, 0.05], [0.1, 0.9]], (0, 0.8, 0.5), (1, -0.3, 2))
    y = twoslice.simulate(true, 3000).y.to_numpy()
    start = model([[0.7, 0.3], [0.3, 0.7]], (0, 0.5, 1), (0.5, 0.1, 3))
    fitted = twoslice.fit(start, pd.DataFrame({"y": y}))
    peer = statsmodels.tsa.MarkovRegression(y[1:], 2, exog=y[:-1], switching_variance=True)
    peer.initialize_known(np.array([0.5, 0.5]))
    with told():
        theirs = peer.fit([0.7, 0.3, 0, 0.5, 0.5, 0.1, 1, 3], cov_type="none")
    ours = [
        *fitted_rows(fitted, "z", "probabilities")[:, 0],
        *fitted_rows(fitted, "y", "intercept"),
        *(weights["y[t-1]"] for weights in fitted_rows(fitted, "y", "weights")),
        *fitted_rows(fitted, "y", "variance"),
    ]
    assert ours == pytest.approx(theirs.params, abs=2e-3)
    assert peer.loglike(np.array(ours)) == pytest.approx(theirs.llf, abs=0.01)
