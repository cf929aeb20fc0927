"""Random model files, as mappings."""

from itertools import product


def random_document(
    rng,
    discrete=(3, 2),
    continuous=3,
    density=0.5,
    chain=True,
    zeros=False,
    lags=(1,),
    noiseless=(),
):
    """`discrete` holds each variable's number of states. The first, d0, is the class.

    The variables in `noiseless` have variance 0 after the first step.
    """
    states = {f"d{i}": [f"s{k}" for k in range(count)] for i, count in enumerate(discrete)}
    reals = [f"c{i}" for i in range(continuous)]
    version = 2 if max(lags) > 1 or noiseless else 1
    document = {"format": version, "observed": reals[-1:], "discrete": states, "continuous": reals}
    if states:
        document["class"] = "d0"
    for key, pasts in (("initial", []), ("transition", [f"[t-{lag}]" for lag in lags])):
        order = [*(list(states) if chain else reversed(states)), *rng.permutation(reals).tolist()]
        document[key] = {}
        for index, name in enumerate(order):
            options = order[:index] + [other + lag for other in order for lag in pasts]
            chosen = [option for option in options if rng.random() < density]
            if name == "d0" and chain:
                chosen = ["d0[t-1]"] if pasts else []
            given = [parent for parent in chosen if parent.startswith("d")]
            inputs = [parent for parent in chosen if parent.startswith("c")]
            document[key][name] = [
                {"given": dict(zip(given, combination, strict=True))}
                | (_table(rng, len(states[name]), zeros) if name in states else _line(rng, inputs))
                for combination in product(*(states[parent[:2]] for parent in given))
            ]
    for name in noiseless:
        for row in document["transition"][name]:
            row["variance"] = 0
    return document


def _table(rng, count, zeros):
    weights = rng.dirichlet([2] * count)
    weights[weights.argmin()] *= not (zeros and count > 1 and rng.random() < 0.6)
    return {"probabilities": (weights / weights.sum()).tolist()}


def _line(rng, inputs):
    weights = {parent: rng.uniform(-0.8, 0.8) for parent in inputs}
    return {"intercept": rng.normal(), "weights": weights, "variance": rng.uniform(0.3, 1.5)}


def random_evidence(rng, document, steps, share=0.5):
    """For each step, values of some variables other than the class."""
    draws = dict.fromkeys(document["continuous"], rng.normal) | {
        name: lambda states=states: str(rng.choice(states))
        for name, states in document["discrete"].items()
        if name != document.get("class")
    }
    return [{n: draw() for n, draw in draws.items() if rng.random() < share} for _ in range(steps)]
