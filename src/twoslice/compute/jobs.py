"""A job is the numerical part of a public function. It runs on a thread of its own.

Python handles Ctrl-C only on the main thread, and not while compiled code runs there; numba can
even crash on it. So the caller's thread just waits, and tells the job when to stop.

Compiling takes about a minute, and a small job is done long before that as plain Python. So a job
first interprets the kernels that are not compiled yet. If that is slow, a second attempt compiles.
"""

import builtins
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import current_thread, main_thread
from time import process_time
from typing import Any, TypeVar

import numpy as np

from twoslice.compute.arrays import Bools
from twoslice.compute.pool import start_thread
from twoslice.errors import each_warning_once

MOST_SECONDS_INTERPRETED = 5.0  # of processor time, in all of a process's jobs together
POLL_SECONDS = 0.05
BUILTINS = dict(vars(builtins))  # the built-in names that interpreted kernels see

Result = TypeVar("Result")


class Stopped(BaseException):
    """Ends an attempt. Like Ctrl-C, it passes through `except Exception`."""


class NotCompiled(BaseException):
    """There is no machine code for these arguments, and the job would rather not wait for it."""


@dataclass
class Attempt:
    may_interpret: bool = False
    may_load: bool = True  # kernels, from the cache or by compiling
    stop: Bools = field(default_factory=lambda: np.zeros(1, dtype=bool))  # an array, for kernels
    interpreting_since: float | None = None

    def seconds_interpreted(self) -> float:
        return 0.0 if self.interpreting_since is None else process_time() - self.interpreting_since

    def halt(self) -> None:
        self.stop[0] = True
        # Interpreted kernels stop at their next `range`. Always checking would be a third slower.
        BUILTINS["range"] = _checked_range


# Outside any job, as in the workflow's timed trials, kernels are compiled and nothing stops them.
ATTEMPT = ContextVar("attempt", default=Attempt())  # noqa: B039 (it is never changed)
_seconds_interpreted = 0.0


def run_job(work: Callable[[], Result]) -> Result:
    """Run `work` as a job. It may run twice, so it must not change its input."""
    with each_warning_once():
        if not os.environ.get("TWOSLICE_COMPILE") and _is_worth_interpreting(0):
            with suppress(Stopped):
                return _attempt(work, Attempt(may_interpret=True))
        return _attempt(work, Attempt())


def run_brief_job(work: Callable[[], Result]) -> Result:
    """For work so short that starting a thread would slow it. Ctrl-C waits until it ends."""
    token, caught = ATTEMPT.set(Attempt(may_load=False)), []
    handler = signal.getsignal(signal.SIGINT) if current_thread() is main_thread() else None
    if callable(handler):
        signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        with suppress(Stopped):
            return work()
    finally:
        ATTEMPT.reset(token)
        if callable(handler):
            signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)
    return run_job(work)


def stop_flag() -> Bools:
    """For a kernel that can run for minutes, which returns early once `stop[0]` is true."""
    return ATTEMPT.get().stop


def check_stop() -> None:
    if ATTEMPT.get().stop[0]:
        raise Stopped


def _checked_range(*bounds: int) -> range:
    check_stop()
    return range(*bounds)


def _attempt(work: Callable[[], Result], attempt: Attempt) -> Result:
    global _seconds_interpreted
    outcomes: SimpleQueue[Any] = SimpleQueue()
    token = ATTEMPT.set(attempt)
    try:
        start_thread(work, outcomes)
        while True:
            try:
                outcome = outcomes.get(timeout=POLL_SECONDS)
                break
            except Empty:
                if (spent := attempt.seconds_interpreted()) and not _is_worth_interpreting(spent):
                    attempt.halt()
    except BaseException:
        attempt.halt()
        raise
    finally:
        ATTEMPT.reset(token)
        _seconds_interpreted += attempt.seconds_interpreted()
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _is_worth_interpreting(more_seconds: float) -> bool:
    return _seconds_interpreted + more_seconds < MOST_SECONDS_INTERPRETED
