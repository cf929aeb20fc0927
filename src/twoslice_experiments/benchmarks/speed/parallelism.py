"""What more threads gain, and a bound on that: all of `learn`'s work over its longest chain.

For the bound, the work is cut up as for many threads, and its pieces are timed one by one. Of
pieces that could run together, only the longest lies on the chain. All work outside them does.
"""

from functools import partial

import numpy as np

from twoslice_experiments.benchmarks.speed.measuring import Rows, in_turns
from twoslice_experiments.config import Benchmarks
from twoslice_experiments.provenance import usable_threads
from twoslice_experiments.speedup.schedule import Trace, scheduled
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, plain, warm_up_large


def parallelism(settings: Benchmarks, granted: int) -> Rows:
    sizes, trace = settings.scaling, Trace()
    values = generate(sizes.network, 0, max(sizes.variables), *PAPER_SAMPLE).values
    row = {"job": sizes.network, "variables": values.shape[2]}
    warm_up_large(values)
    for threads in usable_threads(sizes.threads, granted):
        (cost,) = in_turns(1, partial(plain, values, threads))
        yield row | {"kind": "measured", "threads": threads, "seconds": cost.seconds}
    with trace.in_place_of_threads():
        trace.note()
        plain(values, max(sizes.threads))
        trace.note()
    seconds = np.diff(trace.times).tolist()
    chain = scheduled(trace.events[1:], seconds, unlimited=True)
    yield row | {
        "kind": "bound",
        "threads": max(sizes.threads),
        "seconds": chain,
        "work_seconds": sum(seconds),
    }
