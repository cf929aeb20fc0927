"""Gaussian hidden Markov models, as ours and as hmmlearn's."""

from typing import Any

import numpy as np

from twoslice.compute.draws import generator
from twoslice.model.file import load_model
from twoslice.model.model import Model


def gaussian_hmm(states: int, sensors: int) -> tuple[Model, tuple[Any, ...]]:
    """A model, and the same as first probabilities, transitions, means and variances."""
    rng = generator(0, "hmm")
    first = rng.dirichlet(np.ones(states))
    transitions = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
    means, variances = rng.normal(size=(states, sensors)), rng.uniform(0.5, 1.5, (states, sensors))
    labels, names = list(map(str, range(states))), [f"x{sensor}" for sensor in range(sensors)]
    readings = {
        name: [
            {"given": {"state": label}, "intercept": mean, "variance": variance}
            for label, mean, variance in zip(labels, *moments, strict=True)
        ]
        for name, *moments in zip(names, means.T.tolist(), variances.T.tolist(), strict=True)
    }
    chain = [
        {"given": {"state[t-1]": label}, "probabilities": row}
        for label, row in zip(labels, transitions.tolist(), strict=True)
    ]
    document = {"format": 1, "class": "state", "observed": names, "continuous": names} | {
        "discrete": {"state": labels},
        "initial": {"state": [{"probabilities": first.tolist()}], **readings},
        "transition": {"state": chain, **readings},
    }
    return load_model(document), (first, transitions, means, variances)


def as_hmmlearn(
    model: Model, kind: str = "scaling", iterations: int = 0, tolerance: float = -np.inf
) -> Any:
    """It keeps the first step's probabilities, as `fit` does for a single sequence."""
    from hmmlearn.hmm import GaussianHMM

    document: Any = model.to_dict()
    chain, *readings = (document["transition"][name] for name in ("state", *model.observed))
    options = {"n_iter": iterations, "tol": tolerance, "params": "tmc", "init_params": ""}
    peer = GaussianHMM(len(chain), implementation=kind, covars_prior=0, **options)
    peer.startprob_ = np.array(document["initial"]["state"][0]["probabilities"])
    peer.transmat_ = np.array([row["probabilities"] for row in chain])
    peer.means_, peer.covars_ = (
        np.array([[row[part] for row in rows] for rows in readings]).T
        for part in ("intercept", "variance")
    )
    return peer
