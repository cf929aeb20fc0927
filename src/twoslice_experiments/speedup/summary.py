"""The timings of every machine, and the speed-ups that they show."""

import glob
from pathlib import Path

import numpy as np
import pandas as pd

from twoslice.errors import InputError, check_distinct
from twoslice_experiments.findings import paired, ratio_of_means
from twoslice_experiments.provenance import DIRTY, PROVENANCE
from twoslice_experiments.speedup.trials import BOUND, MEASURED

ENTRY = ["case", "size", "method", "group", "samples"]
MACHINE = ["machine", "processor", "cores", "commit"]
NUMBERS = ["size", "group", "samples", "threads", "repetition", "seconds", "cores"]
OWN_MACHINE = "this run"
DECODERS = ("is", "vmp")
STRUCTURE_METHODS = {
    "pc-plain": "PC-Stable",
    "pef": "PEF",
    "estimation": "PEF's estimation step",
    "search": "search",
}
METHODS = [*DECODERS, *STRUCTURE_METHODS]


def read_machine(file: str) -> pd.DataFrame:
    """A file of scripts/measure_speedup.py. Its name is the machine's."""
    remedy = "use the file as scripts/measure_speedup.py wrote it"
    needed = dict.fromkeys([*ENTRY, *NUMBERS, "kind", *PROVENANCE])
    try:
        header = pd.read_csv(file, nrows=0)
        if missing := [name for name in needed if name not in header]:
            raise ValueError(f"it lacks the columns {', '.join(missing)}, between commas")
        runs = pd.read_csv(file, dtype={"commit": str}, skip_blank_lines=False).dropna(how="all")
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: {error}; {remedy}") from None
    if runs.empty:
        raise InputError(f"{file} has no timings; {remedy}")
    numbers = runs[NUMBERS].apply(pd.to_numeric, errors="coerce")
    point = [*ENTRY, "kind", "repetition"]
    faults = {
        "has an empty cell": runs[list(needed)].isna().any(axis=1),
        "has a number that is not one": ~np.isfinite(numbers).all(axis=1),
        "is of no known kind or method": ~(
            runs.kind.isin([MEASURED, BOUND]) & runs.method.isin(METHODS)
        ),
        "has no positive time": ~(numbers.seconds > 0),
        "repeats an earlier timing": runs.duplicated([*point, "threads"]),
        "has no timing on one thread beside it": numbers.threads.groupby(
            [runs[name] for name in point]
        )
        .transform("min")
        .ne(1),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{file}: row {rows.idxmax() + 2} {fault}; {remedy}")
    counts = numbers.drop(columns="seconds").astype(int)
    return runs.assign(**counts, machine=Path(file).name)


def find_machines(patterns: list[str]) -> list[str]:
    """They are read at once, so that a faulty one is refused before hours of trials."""
    files = []
    for pattern in patterns:
        # A name with no wildcard must exist.
        files += glob.glob(pattern) if glob.escape(pattern) != pattern else [pattern]  # noqa: PTH207
    files = sorted(set(files))
    check_distinct("the speedup_files have the name", [Path(file).name for file in files])
    for file in files:
        read_machine(file)
    return files


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """For each machine, entry and thread count: the mean time and the speed-up, with intervals."""
    rows, keys = [], [*MACHINE, *ENTRY, "kind"]
    for key, timings in runs.groupby(keys, sort=False):
        seconds = timings.pivot(index="repetition", columns="threads", values="seconds").dropna()
        for threads, times in seconds.items():
            rows.append([*key, threads, *paired(times), *ratio_of_means(seconds[1], times)])
    columns = ["threads", "seconds", "seconds_margin", "speed_up", "speed_up_low", "speed_up_high"]
    return pd.DataFrame(rows, columns=keys + columns)


def of_paper(runs: pd.DataFrame, paper: int) -> pd.DataFrame:
    return runs[runs.method.isin(DECODERS) == (paper == 2)]


def widest(runs: pd.DataFrame) -> pd.DataFrame:
    """The measurements of the machine that timed the most threads. A tie goes to this run.

    A machine counts only if it timed all that this run did, at the same sizes, and twice.
    """
    measured = runs[runs.kind == MEASURED]
    machines = dict(iter(measured.groupby("machine", sort=False)))
    entries = {
        name: set(timings.query("repetition < 2")[[*ENTRY, "repetition"]].itertuples(index=False))
        for name, timings in machines.items()
    }
    whole = (machines[name] for name in machines if entries[name] >= entries[OWN_MACHINE])
    return max(whole, key=lambda timings: timings.threads.max())


def bounds(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[(runs.kind == BOUND) & (runs.machine == OWN_MACHINE)]


def describe_machine(runs: pd.DataFrame) -> str:
    first = runs.iloc[0]
    commit = first.commit[:7] + DIRTY * first.commit.endswith(DIRTY)
    source = "" if first.machine == OWN_MACHINE else f"; {first.machine}, at {commit}"
    cores = "cores" if first.cores > 1 else "core"
    return f"{first.processor}, {first.cores} physical {cores}{source}"
