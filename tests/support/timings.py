"""Speed-up trials whose right verdicts are plain."""

from itertools import product

import pandas as pd

from twoslice_experiments.speedup.summary import OWN_MACHINE


def timings(seconds, threads=(1, 2), machine=OWN_MACHINE, cores=None, kind="measured", noise=0.01):
    """`seconds` gives a row's time. Repetitions scatter about it by the share `noise`."""
    entries = [
        *product(["season", "finances"], [50, 200], ["is", "vmp"], [1, 4]),
        *product(["alarm", "asia"], [1000], ["pc-plain", "pef", "estimation", "search"], [1]),
    ]
    runs = pd.DataFrame(
        [
            (*entry, count, repetition)
            for entry, repetition in product(entries, range(4))
            for count in ([1] if entry[2] == "vmp" else threads)
        ],
        columns=["case", "size", "method", "group", "threads", "repetition"],
    )
    shifted = (
        runs.repetition + (runs.threads > 1) + (runs.method == "vmp") + (runs.case == "season")
    )
    return runs.assign(
        seconds=runs.apply(seconds, axis=1) * (1 + noise * (-1) ** shifted),
        samples=1000,
        kind=kind,
        clusters=5,
        largest_cluster=runs.case.map({"alarm": 1400, "asia": 500}),
        machine=machine,
        processor="Abacus",
        cores=cores or max(threads),
        commit="0123456789",
        logical_processors=max(threads),
        **dict.fromkeys(["finished", "memory_mb", "system", "versions"], 1),
    )


def linear(row):
    return 1 / row.threads
