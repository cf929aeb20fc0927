"""Inference by writing out the whole unrolled joint, for each value of its discrete part."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


class Posterior(NamedTuple):
    log_evidence: float
    paths: dict  # the probability of each tuple of classes
    columns: dict  # named as in steps.csv, for every variable


def cell(parent, step):
    name, _, lag = parent.removesuffix("]").partition("[t-")
    return name, max(step - int(lag or 0), 0)


def row_of(document, name, step, history):
    for row in document["transition" if step else "initial"][name]:
        if all(history[cell(key, step)] == state for key, state in row.get("given", {}).items()):
            return row
    raise LookupError(name)


def histories(document, evidence):
    """Each value of the discrete cells that the evidence allows, with its prior probability."""
    states = document["discrete"]
    cells = list(product(states, range(len(evidence))))
    options = [[evidence[t][name]] if name in evidence[t] else states[name] for name, t in cells]
    for values in product(*options):
        history = dict(zip(cells, values, strict=True))
        rows = {key: row_of(document, *key, history)["probabilities"] for key in cells}
        yield history, np.prod([rows[key][states[key[0]].index(history[key])] for key in cells])


def gaussian(document, steps, history):
    """The mean and covariance of all continuous cells, a variable after another."""
    index = {key: i for i, key in enumerate(product(document["continuous"], range(steps)))}
    weights, intercepts, noise = np.zeros((len(index),) * 2), [], []
    for (name, step), i in index.items():
        row = row_of(document, name, step, history)
        intercepts.append(row["intercept"])
        noise.append(row["variance"])
        for parent, weight in row.get("weights", {}).items():
            weights[i, index[cell(parent, step)]] += weight
    mixing = np.linalg.inv(np.eye(len(index)) - weights)
    return mixing @ intercepts, (mixing * noise) @ mixing.T


def readings(document, evidence):
    return np.array(
        [step.get(name, np.nan) for name in document["continuous"] for step in evidence]
    )


def conditioned(document, steps, values, mean, covariance):
    """On one reading after another, in the file's order. One that is determined only must agree."""
    log_likelihood = 0.0
    for step in range(steps):
        for name in document["transition" if step else "initial"]:
            if name not in document["continuous"]:
                continue
            i = document["continuous"].index(name) * steps + step
            if np.isnan(values[i]):
                continue
            error, variance = values[i] - mean[i], covariance[i, i]
            if variance < 1e-12:
                log_likelihood += 0 if abs(error) < 1e-6 else -np.inf
                continue
            log_likelihood -= (np.log(2 * np.pi * variance) + error**2 / variance) / 2
            gain = covariance[i] / variance
            mean, covariance = mean + gain * error, covariance - np.outer(gain, covariance[i])
    return log_likelihood, mean, covariance.diagonal()


def posterior(document, evidence):
    steps, values = len(evidence), readings(document, evidence)
    results = []
    for history, prior in histories(document, evidence):
        if prior > 0:
            moments = gaussian(document, steps, history)
            log_likelihood, mean, variances = conditioned(document, steps, values, *moments)
            if log_likelihood > -np.inf:
                results.append((np.log(prior) + log_likelihood, history, mean, variances))
    if not results:
        return Posterior(-np.inf, {}, {})

    log_weights, all_histories, means, variances = zip(*results, strict=True)
    shares = np.exp(log_weights - logsumexp(log_weights))
    paths, columns = defaultdict(float), {}
    for share, history in zip(shares, all_histories, strict=True):
        paths[tuple(history.get((document.get("class"), t)) for t in range(steps))] += share
    for name, states in document["discrete"].items():
        held = np.array([[history[name, t] for t in range(steps)] for history in all_histories])
        columns |= {f"p_{name}_{state}": shares @ (held == state) for state in states}
    mean = shares @ means
    spread = np.sqrt(abs(shares @ (variances + (means - mean) ** 2)))
    for i, name in enumerate(document["continuous"]):
        cells = slice(i * steps, (i + 1) * steps)
        columns |= {f"mean_{name}": mean[cells], f"sd_{name}": spread[cells]}
    return Posterior(logsumexp(log_weights), dict(paths), columns)


def lower_bound(document, evidence, factors, means, variances):
    """Mean field's bound. `factors` maps tuples of discrete cells to their probabilities."""
    hidden = np.isnan(readings(document, evidence))
    bound = 0.5 * np.log(2 * np.pi * np.e * variances[hidden]).sum()
    for history, prior in histories(document, evidence):
        chance = np.prod([table[tuple(map(history.get, keys))] for keys, table in factors.items()])
        if chance > 0:
            mean, covariance = gaussian(document, len(evidence), history)
            expected = multivariate_normal.logpdf(means, mean, covariance)
            expected -= 0.5 * np.linalg.inv(covariance).diagonal() @ variances
            bound += chance * (np.log(prior / chance) + expected)
    return bound
