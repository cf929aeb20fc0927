"""A program that starts whichever long call it is told to, and reports when Ctrl-C ends it."""

import sys
import threading
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from naive.models import random_document
from support.helpers import model_of

import twoslice
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.structure.instances import generate

SEASON = paper_model("season")


def decoding(steps, **options):
    table = twoslice.simulate(SEASON, steps)
    brief = {"samples": 100} if "samples" in options else {}
    twoslice.decode(SEASON, table.head(5), **options | brief)
    return lambda: twoslice.decode(SEASON, table, **options)


def learning(method):
    twoslice.learn(generate("asia", 0, 20, 100, 3).values, method=method)
    values = generate("pigs", 0, 900, 300, 6).values
    return lambda: twoslice.learn(values, method=method, stability=20)


def scoring():
    table = twoslice.simulate(SEASON, 300_000)
    twoslice.score_path(SEASON, table.head(50), [None] * 50)
    return lambda: twoslice.score_path(SEASON, table, [None] * len(table))


def watching():
    table = twoslice.simulate(SEASON, 300_000)
    twoslice.monitor(SEASON, table.head(50), normal=table.head(50))
    return lambda: twoslice.monitor(SEASON, table, normal=table)


def fitting():
    table = twoslice.simulate(SEASON, 100_000).drop(columns=SEASON.class_variable)
    twoslice.fit(SEASON, table.head(20))
    return lambda: twoslice.fit(SEASON, table)


def looking_ahead(call):
    call(1)
    return lambda: call(100_000)


def stepping(model):
    decoder = twoslice.OnlineDecoder(model)
    decoder.step({})
    return lambda: decoder.step({})


def wide_model(variables=5_000):
    rows = {
        f"x{index}": [{"intercept": 0.0, "variance": 1.0, "weights": {f"x{index}[t-1]": 0.5}}]
        for index in range(variables)
    }
    first = {name: [{"intercept": 0.0, "variance": 1.0}] for name in rows}
    return model_of({"format": 1, "continuous": list(rows), "initial": first, "transition": rows})


def saving():
    model = wide_model()
    return lambda: model.save("saved.yaml")


def loading():
    wide_model().save(Path("loaded.yaml"))
    return lambda: twoslice.load_model("loaded.yaml")


def exporting():
    model = wide_model(10)
    twoslice.to_pgmpy(model, 2)
    return lambda: twoslice.to_pgmpy(model, 100_000)


CALLS = {
    "decode by beam": lambda: decoding(300_000),
    "decode online": lambda: decoding(300_000, online=True),
    "decode exactly": lambda: decoding(8, method="exact"),
    "decode by sampling": lambda: decoding(200, method="grouped", samples=10**8),
    "decode by mean field": lambda: decoding(400, method="iterative", belief="vmp"),
    "learn by search": lambda: learning("search"),
    "learn by pef": lambda: learning("pef"),
    "learn by pc": lambda: learning("pc"),
    "simulate": lambda: lambda: twoslice.simulate(SEASON, 5_000_000),
    "score_path": scoring,
    "forecast": lambda: looking_ahead(
        partial(twoslice.forecast, SEASON, twoslice.simulate(SEASON, 5))
    ),
    "effects": lambda: looking_ahead(partial(twoslice.effects, SEASON, "temperature")),
    "monitor": watching,
    "fit": fitting,
    "a quick OnlineDecoder.step": lambda: stepping(SEASON),
    "a slow OnlineDecoder.step": lambda: stepping(
        model_of(random_document(np.random.default_rng(0), (4, 4, 4, 4), 12, density=0.3))
    ),
    "Model.save": saving,
    "load_model": loading,
    "to_pgmpy": exporting,
}


def main():
    warnings.simplefilter("ignore")
    table = twoslice.simulate(SEASON, 30)
    before = twoslice.decode(SEASON, table).steps
    for line in sys.stdin:
        call = CALLS[line.strip()]()
        try:
            print("started", flush=True)
            while True:
                call()
        except KeyboardInterrupt:
            print(time.monotonic(), time.process_time(), flush=True)
        workers = [each for each in threading.enumerate() if each.name == "twoslice"]
        for worker in workers:
            worker.join(20)
        print("working" if any(worker.is_alive() for worker in workers) else "idle")
        print(
            "same" if twoslice.decode(SEASON, table).steps.equals(before) else "other", flush=True
        )


if __name__ == "__main__":
    main()
