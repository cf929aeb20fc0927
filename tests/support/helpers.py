"""From the plain inputs of `naive` to the library's."""

import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import yaml

from twoslice import ResultWarning
from twoslice.compute import jobs, kernels
from twoslice.data.sequences import read_sequences
from twoslice.data.table import make_layout
from twoslice.model.file import parse_model
from twoslice.structure.correlations import correlate


def sequences_of(data, **options):
    return read_sequences(data, make_layout(**options))


def correlations_of(data):
    return correlate(data)


def model_of(document):
    return parse_model(yaml.safe_dump(document, sort_keys=False))


def frame_of(model, evidence):
    columns = [name for name in model.variables if name != model.class_variable]
    return pd.DataFrame(evidence, columns=columns).assign(time=range(len(evidence)))


def array_of(model, evidence):
    def value(name, step):
        states = model.discrete.get(name)
        return np.nan if name not in step else states.index(step[name]) if states else step[name]

    return np.array([[value(name, step) for name in model.variables] for step in evidence], float)


@contextmanager
def told():
    """Collects the messages of the warnings given inside."""
    messages = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", ResultWarning)
        warnings.showwarning = lambda message, *_, **__: messages.append(str(message))
        yield messages


def interpret_kernels(monkeypatch):
    """From here on, every kernel runs as plain Python."""
    monkeypatch.delenv("TWOSLICE_COMPILE")
    monkeypatch.setattr(jobs, "MOST_SECONDS_INTERPRETED", np.inf)
    monkeypatch.setattr(kernels.Kernel, "_is_loaded", lambda _: False)
    monkeypatch.setattr(kernels.Kernel, "_may_be_in_cache", property(lambda _: False))
    monkeypatch.setattr(kernels.Kernel, "compiled", property(lambda _: pytest.fail("compiled")))


def chain_table(sequences=300, steps=4, seed=0):
    """a[t-1] -> b with weight 0.8, b -> c with weight -0.7, and d alone."""
    values = np.random.default_rng(seed).standard_normal((sequences, steps, 4))
    values[:, 1:, 1] += 0.8 * values[:, :-1, 0]
    values[:, :, 2] -= 0.7 * values[:, :, 1]
    index = pd.MultiIndex.from_product([range(sequences), range(steps)], names=["sequence", "time"])
    return pd.DataFrame(values.reshape(-1, 4), index, list("abcd")).reset_index()


def transition_edges(learned):
    edges = learned.edges[learned.edges.graph == "transition"]
    return set(zip(edges.source, edges.target, edges.lag, strict=True))
