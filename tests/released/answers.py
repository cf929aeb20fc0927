"""What a stored model answers on its table. As a script, it records the answers of given models."""

import sys
from pathlib import Path

import pandas as pd
import yaml

import twoslice

STEPS = 3


def columns(title, table):
    return {f"{title} {name}": table[name].tolist() for name in table}


def contents(model):
    found = {name: list(getattr(model, name)) for name in ("observed", "continuous", "variables")}
    states = {f"states {name}": list(each) for name, each in model.discrete.items()}
    return found | states | {"class": [model.class_variable]}


def decoding(model, table, **options):
    decoded = twoslice.decode(model, table, **options)
    steps = decoded.steps.drop(columns=["sequence", "time"])
    return columns("decode", steps) | columns("decode", decoded.sequences.filter(like="log_"))


def answers(model, table):
    """Lists of values, by name."""
    found = contents(model) | decoding(model, table, method="exact")
    if model.class_variable:
        labels = pd.read_csv(table, dtype=str)[model.class_variable].tolist()
        found["score_path"] = [float(twoslice.score_path(model, table, labels))]
    ahead = twoslice.forecast(model, table, steps=STEPS).steps
    found |= columns("forecast", ahead.filter(regex="^(mean|sd|p)_"))
    found["forecast time"] = ahead.time.astype(str).tolist()
    for source in model.continuous:
        effects = twoslice.effects(model, source, steps=STEPS)
        by_target = effects.pivot(index="ahead", columns="target", values="effect")
        found |= columns(f"effects {source} on", by_target)
    return found


def record(path):
    found = answers(twoslice.load_model(path), path.with_suffix(".csv"))
    rounded = {
        name: [float(f"{value:.10g}") if isinstance(value, float) else value for value in values]
        for name, values in found.items()
    }
    with path.with_suffix(".answers").open("x", encoding="utf-8") as file:
        yaml.safe_dump(rounded, file, sort_keys=False, default_flow_style=None, width=10_000)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record(Path(name))
