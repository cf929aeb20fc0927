"""Small models to monitor."""

from pathlib import Path

import twoslice

EXAMPLES = Path(twoslice.__file__).parent / "examples"


def normal(weights=None, variance=1.0, intercept=0.0):
    return [{"intercept": intercept, "weights": weights or {}, "variance": variance}]


def plant(transition, hidden=(), initial=None, **others):
    first = {name: normal(variance=4) for name in transition} | (initial or {})
    observed = [name for name in transition if name not in hidden]
    return twoslice.load_model(
        {"format": 2, "observed": observed, "continuous": list(transition)}
        | {"initial": first, "transition": transition, **others}
    )


# A fault in the valve is twice as large in the flow.
CHAIN = plant(
    {
        "valve": normal({"valve[t-1]": 0.7}),
        "flow": normal({"valve[t-1]": 2}),
        "level": normal({"flow[t-1]": 1, "level[t-1]": 0.5}),
        "room": normal({"room[t-1]": 0.9}),
    }
)
# A lag, a factor, a level, a counter, a trend and a season.
EVERYTHING = plant(
    {
        "factor": normal({"factor[t-1]": 0.8}),
        "own": normal({"own[t-1]": 1}, 0),
        "count": normal({"count[t-1]": 1}, 0, 1),
        "a": normal({"factor": 1, "own": 1, "b[t-3]": 0.3}),
        "b": normal({"factor": -1, "count": 0.01}),
    },
    hidden=["factor", "own"],
    baseline={
        "timeline": {"unit": "numbers", "origin": 0, "step": 1},
        "trend": {"a": 0.5},
        "waves": [{"period": 7, "cosine": {"b": 9}, "sine": {"a": 4}}],
    },
)


def monitored(model, data, rows=3000, **options):
    return twoslice.monitor(model, data, normal=twoslice.simulate(model, rows, seed=99), **options)
