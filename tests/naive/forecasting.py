"""Forecasts by writing out the unrolled joint of the past and the future, with edges cut."""

from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm

from naive.enumeration import cell, conditioned, readings, row_of


def forecast(document, evidence, plan, coverage):
    """The columns of steps.csv. `plan` has a mapping for each step ahead, as `evidence` has."""
    past, steps, states = len(evidence), len(evidence) + len(plan), document["discrete"]
    known, values = evidence + plan, readings(document, evidence + [{}] * len(plan))
    fixed = {(name, past + i): value for i, row in enumerate(plan) for name, value in row.items()}
    cells, results = list(product(states, range(steps))), []
    for chosen in product(*([known[t][n]] if n in known[t] else states[n] for n, t in cells)):
        history, prior = dict(zip(cells, chosen, strict=True)), 1.0
        for name, step in set(cells) - set(fixed):
            table = row_of(document, name, step, history)["probabilities"]
            prior *= table[states[name].index(history[name, step])]
        moments = _cut_gaussian(document, steps, history, fixed)
        log_likelihood, mean, variances = conditioned(document, steps, values, *moments)
        results.append((prior * np.exp(log_likelihood), history, mean, abs(variances)))

    weights, histories, means, variances = map(np.array, zip(*results, strict=True))
    weights, columns = weights / weights.sum(), {}
    for step in range(past, steps):
        row = {
            f"p_{name}_{state}": weights @ [history[name, step] == state for history in histories]
            for name in states
            for state in states[name]
        }
        for i, name in enumerate(document["continuous"]):
            centres, spread = means[:, i * steps + step], variances[:, i * steps + step]
            row[f"mean_{name}"] = mean = weights @ centres
            row[f"sd_{name}"] = np.sqrt(weights @ (spread + (centres - mean) ** 2))
            for end, level in (("lower", (1 - coverage) / 2), ("upper", (1 + coverage) / 2)):
                row[f"{end}_{name}"] = _quantile(weights, centres, np.sqrt(spread) + 1e-12, level)
        for key, value in row.items():
            columns.setdefault(key, []).append(value)
    return columns


def _quantile(weights, means, deviations, level):
    return brentq(lambda x: weights @ norm.cdf(x, means, deviations) - level, -1e3, 1e3)


def _cut_gaussian(document, steps, history, fixed):
    index = {key: i for i, key in enumerate(product(document["continuous"], range(steps)))}
    weights, intercepts, noise = np.zeros((len(index),) * 2), [], []
    for (name, step), i in index.items():
        row = row_of(document, name, step, history)
        if (name, step) in fixed:
            row = {"intercept": fixed[name, step], "variance": 0}
        intercepts.append(row["intercept"])
        noise.append(row["variance"])
        for parent, weight in row.get("weights", {}).items():
            weights[i, index[cell(parent, step)]] += weight
    mixing = np.linalg.inv(np.eye(len(index)) - weights)
    return mixing @ intercepts, (mixing * noise) @ mixing.T


def mean_rows(document, step, histories, settings):
    """Each discrete variable's probabilities given its parents, averaged over the histories."""
    means = []
    for name, states in document["discrete"].items():
        rows = [row_of(document, name, step, history)["probabilities"] for history in histories]
        chances = (
            [state == settings[name] for state in states] if name in settings else np.mean(rows, 0)
        )
        means += list(chances)
    return means
