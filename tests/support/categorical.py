"""Sparse models of many categorical readings, with labels such as users have."""

from itertools import product

import numpy as np

LABELS = ["no", "1", "none", "a b", "=x", *(f"s{number}" for number in range(15))]


def categorical_document(
    categorical, numeric=0, states=(2, 3, 4), parents=2, lags=(1,), with_class=False, seed=0
):
    """Each variable follows its own past and so many others. Any class, `k`, has parents too."""
    rng = np.random.default_rng(seed)
    discrete = {f"d{i}": LABELS[: rng.choice(states)] for i in range(categorical)}
    continuous = [f"x{i}" for i in range(numeric)]
    document = {"format": 2, "observed": [*discrete, *continuous], "continuous": continuous}
    if with_class:
        discrete = {"d0": discrete["d0"], "k": ["on", "off"]} | discrete
        document["class"] = "k"

    def pick(names, before, count):
        chosen = [(rng.integers(len(names)), rng.choice([0, *lags])) for _ in range(count)]
        return [names[i] + f"[t-{lag or 1}]" * bool(lag or i >= before) for i, lag in chosen]

    def rows(given, row):
        given = list(dict.fromkeys(given))
        choices = product(*(discrete[parent.split("[")[0]] for parent in given))
        return [{"given": dict(zip(given, each, strict=True))} | row() for each in choices]

    initial, transition, names = {}, {}, list(discrete)
    for i, (name, labels) in enumerate(discrete.items()):

        def table(labels=labels):
            count = len(labels)
            return {"probabilities": (0.99 * rng.dirichlet([0.5] * count) + 0.01 / count).tolist()}

        given = [f"{name}[t-1]", *pick(names, i, parents), *["k"] * (with_class and 1 < i < 5)]
        initial[name], transition[name] = [table()], rows(given, table)
    for i, name in enumerate(continuous):
        inputs = [f"{name}[t-1]", *pick(continuous, i, 1)]

        def line(inputs=inputs):
            weights = {parent: rng.uniform(-0.2, 0.5) for parent in inputs}
            return {"intercept": rng.normal(), "weights": weights, "variance": rng.uniform(0.5, 1)}

        initial[name] = [{"intercept": 0, "variance": 2}]
        transition[name] = rows(pick(names, len(names), 2), line)
    return document | {"discrete": discrete, "initial": initial, "transition": transition}
