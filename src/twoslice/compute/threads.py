"""The threads that share a job, and the limit on those of BLAS.

Kernels release the interpreter lock and run on plain threads. Callers cut their work into pieces
whose results do not depend on the thread count, and combine the results in order.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from twoslice.compute.jobs import check_stop, start_thread
from twoslice.compute.memory import control_groups
from twoslice.errors import check_count

QUOTA_AND_PERIOD = {1: ("cpu.cfs_quota_us", "cpu.cfs_period_us"), 2: ("cpu.max",)}
BLOCK_COLUMNS = 64
_BLAS_LOCK = Lock()
_BLAS_LIMITS: list[Any] = []  # one for each caller; the first knows the limits from before
_BLAS_IS_LIMITED = ContextVar("blas_is_limited", default=False)

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def available_cores() -> int:
    """Those that this process may run on, or fewer if a quota of processor time allows no more."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas()])


def _quotas() -> Iterator[int]:
    for version, group in control_groups("cpu"):
        with suppress(OSError, ValueError):  # no quota is "max" in version 2, and -1 in version 1
            text = " ".join((group / name).read_text() for name in QUOTA_AND_PERIOD[version])
            quota, period = map(int, text.split())
            if quota > 0:
                yield math.ceil(quota / period)


def thread_count(threads: int | None) -> int:
    """The user's choice, or all available cores."""
    if threads is None:
        return available_cores()
    check_count("threads", threads)
    return threads


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would change the last bits, and compete with ours.

    Most builds have one limit for the process, so the last caller to leave restores it. Some keep
    a limit for each thread, so every caller sets it, as do the helpers of `parallel_map`.
    """
    with _BLAS_LOCK:
        _BLAS_LIMITS.append(_blas().limit(limits=1))
    token = _BLAS_IS_LIMITED.set(True)
    try:
        # Only one thread at a time may change a shared limit. Leaving a `with` hands that right on.
        with _blas().limit(limits=1):
            yield
    finally:
        _BLAS_IS_LIMITED.reset(token)
        with _BLAS_LOCK:
            limit = _BLAS_LIMITS.pop()
            if not _BLAS_LIMITS:
                with limit:  # leaving it restores what it found
                    pass


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (it brings a second BLAS, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


def progress_bar(
    task: str, total: int | None = None, unit: str = "part", enabled: bool = True
) -> tqdm:
    """Shown on a terminal, once the work has taken a second. A task without a name has none."""
    if not (task and enabled):
        return _hidden_bar()
    return tqdm(desc=task, total=total, unit=unit, delay=1, leave=False, disable=None)


@cache
def _hidden_bar() -> tqdm:
    """Making one for each `parallel_map` would be a twentieth of a small search."""
    return tqdm(disable=True)


def spans(start: int, end: int, length: int) -> list[slice]:
    return [slice(first, min(first + length, end)) for first in range(start, end, length)]


def by_columns(function: Callable[[slice], NDArray[Any]], count: int, threads: int) -> NDArray[Any]:
    """The results for blocks of a table's columns, side by side. A block stays in the cache."""
    first = function(slice(0, min(count, BLOCK_COLUMNS)))
    if count <= BLOCK_COLUMNS:
        return first
    result = np.empty((*first.shape[:-1], count), first.dtype)
    result[..., :BLOCK_COLUMNS] = first

    def fill(part: slice) -> None:
        result[..., part] = function(part)

    parallel_map(fill, spans(BLOCK_COLUMNS, count, BLOCK_COLUMNS), threads)
    return result


def parallel_map(
    function: Callable[[Piece], Result], pieces: Iterable[Piece], threads: int, task: str = ""
) -> list[Result]:
    """Results in the order of the pieces. An error or Ctrl-C cancels those not yet begun.

    The caller's thread works too: waking it for each result would take a core from the others.
    A named `task` gets a progress bar.
    """
    waiting = deque(enumerate(pieces))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            while True:
                try:
                    index, piece = waiting.popleft()
                except IndexError:
                    return
                check_stop()
                results[index] = function(piece)
                bar.update()
        finally:
            waiting.clear()

    def help_out() -> None:
        with one_blas_thread() if _BLAS_IS_LIMITED.get() else nullcontext():
            work()

    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    helpers = 0
    with progress_bar(task, len(waiting)) as bar:
        try:
            for _ in range(min(threads, len(waiting)) - 1):
                start_thread(help_out, outcomes)
                helpers += 1
            work()
        finally:
            waiting.clear()
            errors = [outcomes.get() for _ in range(helpers)]
    for error in filter(None, errors):
        raise error
    return [results[index] for index in range(len(results))]
