"""Series with known answers, each of which breaks an assumption of plain `learn`."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import twoslice
from support.helpers import told

STEPS = 600
TIMES = np.arange(STEPS)[:, None]


def learn(data, **options):
    """The result, and its warnings as one text."""
    with told() as messages:
        return twoslice.learn(data, **options), "\n".join(messages)


def links(learned):
    edges = learned.edges.query("graph == 'transition' and source != target")
    return set(zip(edges.source, edges.target, edges.lag, strict=True))


def table(values, sequences=1):
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(sequence=np.arange(sequences).repeat(len(frame) // sequences))


def unrelated(rng, count, steps=STEPS, memory=0.3):
    return lfilter([1], [1, -memory], rng.standard_normal((steps + 50, count)), axis=0)[50:]


def delayed(rng):
    values = unrelated(rng, 2, memory=0)
    values[3:, 1] += 0.9 * values[:-3, 0]
    return table(values)


def common_cause(rng):
    return table(unrelated(rng, 8) + unrelated(rng, 1, memory=0.7) * rng.uniform(0.7, 1.3, 8))


def trends(rng):
    return table(unrelated(rng, 8) + TIMES * rng.standard_normal(8) / 50)


def season(rng):
    return table(unrelated(rng, 8) + 2 * rng.standard_normal((12, 8))[TIMES[:, 0] % 12])


def subjects(rng):
    runs = [unrelated(rng, 6, 50) + 2 * rng.standard_normal(6) for _ in range(40)]
    return table(np.vstack(runs), 40)


def patients(rng, spread=0.0):
    """Age drives x0 and x1, with weight 0.1. Their other levels have this deviation."""
    age, values = rng.uniform(20, 80, 40).repeat(50), unrelated(rng, 4, 2000, memory=0)
    values += spread * rng.standard_normal((40, 4)).repeat(50, axis=0)
    values[:, :2] += 0.1 * age[:, None]
    return table(values, 40).assign(age=age)


def everything(rng):
    """A factor, trends, a season of 7, levels, and the links x0[t-2] -> x1 and x2 -> x3."""
    values = unrelated(rng, 8, 1200) + unrelated(rng, 1, 1200, 0.6) * rng.uniform(0.7, 1.3, 8)
    values[2:, 1] += 0.7 * values[:-2, 0]
    values[:, 3] += 0.7 * values[:, 2]
    times = np.tile(np.arange(200), 6)
    values += times[:, None] * rng.standard_normal(8) / 30 + rng.standard_normal((7, 8))[times % 7]
    return table(values + 3 * rng.standard_normal((6, 8)).repeat(200, axis=0), 6).assign(time=times)
