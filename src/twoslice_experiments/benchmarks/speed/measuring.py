"""Timing work in turns with its rival, or in a process of its own; and its memory."""

import ctypes
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.core.event import install_timer

from twoslice_experiments.benchmarks.isolation import peak_gib
from twoslice_experiments.timing import timed

Work = Callable[[], Any]
Rows = Iterator[dict[str, Any]]
MOST_WAITED = 0.02  # the share of a timing that may go to loading kernels
M_ARENA_MAX = -8  # glibc's number for that setting


class Spent(NamedTuple):
    result: Any
    seconds: float
    mib: float  # how far the work raised this process's memory, on Linux


def in_turns(turns: int, *works: Work) -> list[Spent]:
    """The medians of each. They take turns, so that a busy machine slows all alike."""
    first = [*map(_warm, works)]
    later = [[_warm(work)[1:] for work in works] for _ in range(turns - 1)]
    medians = np.median([[each[1:] for each in first], *later], axis=0).tolist()
    return [Spent(each.result, *costs) for each, costs in zip(first, medians, strict=True)]


def beside(ours: Spent, other: Spent) -> dict[str, Any]:
    return {"seconds": ours.seconds, "other_seconds": other.seconds}


def share_one_heap() -> None:
    """Call it before any job. A thread's own heap keeps freed memory, which would hide a peak."""
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _warm(work: Work) -> Spent:
    """It runs again if it had to load kernels. Which those are depends on the data and the size."""
    waits: list[float] = []
    with install_timer("numba:compiler_lock", waits.append):
        spent = _once(work)
    return _once(work) if sum(waits) > MOST_WAITED * spent.seconds else spent


def _once(work: Work) -> Spent:
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # or the work would reuse what earlier work has freed
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    before = peak_gib()
    return Spent(*timed(work), 1024 * (peak_gib() - before))


def process_seconds(code: str, *arguments: object, env: Mapping[str, str] | None = None) -> float:
    """The processor time of a new Python process, from its start to its end."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-c", code, *map(str, arguments)]
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
