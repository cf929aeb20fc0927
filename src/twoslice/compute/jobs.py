"""A job is the numerical part of a public function. It runs on a thread of its own.

Python handles Ctrl-C only on the main thread, and not while compiled code runs there; numba can
even crash on it. So the caller's thread just waits, and tells the job when to stop.

Compiling takes up to a minute, and a small job is done long before that as plain Python. So a job
first interprets the kernels that are not compiled yet. If that is slow, a second attempt compiles.
"""

import builtins
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache, partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread, current_thread, main_thread
from time import process_time
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from twoslice.compute.memory import rare_collection
from twoslice.errors import each_warning_once

MOST_SECONDS_INTERPRETED = 5.0  # of processor time, in all of a process's jobs together
POLL_SECONDS = 0.05
IDLE_SECONDS = 0.02  # that a thread waits for more work
BUILTINS = dict(vars(builtins))  # the built-in names that interpreted kernels see

Result = TypeVar("Result")


class Stopped(BaseException):
    """Ends an attempt. Like Ctrl-C, it passes through `except Exception`."""


class NotCompiled(BaseException):
    """There is no machine code for these arguments, and the job would rather not wait for it."""


@dataclass
class JobAttempt:
    may_interpret: bool = False
    may_load: bool = True  # kernels, from the cache or by compiling
    stop: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(1, bool))  # for kernels
    interpreting_since: float | None = None

    def seconds_interpreted(self) -> float:
        return 0.0 if self.interpreting_since is None else process_time() - self.interpreting_since

    def halt(self) -> None:
        self.stop[0] = True
        # Interpreted kernels stop at their next `range`. Always checking would be a third slower.
        BUILTINS["range"] = _checked_range


# Outside any job, as in the workflow's timed trials, kernels are compiled and nothing stops them.
ATTEMPT = ContextVar("attempt", default=JobAttempt())  # noqa: B039 (it is never changed)
_seconds_interpreted = 0.0


def run_job(work: Callable[[], Result], is_small: bool = True) -> Result:
    """Run `work` as a job. One that `is_small` may run twice, so it must not change its input."""
    with each_warning_once(), rare_collection():
        if is_small and not os.environ.get("TWOSLICE_COMPILE") and _is_worth_interpreting(0):
            with suppress(Stopped):
                return _attempt(work, JobAttempt(may_interpret=True))
        return _attempt(work, JobAttempt())


def run_brief_job(work: Callable[[], Result]) -> Result:
    """For work so short that starting a thread would slow it. Ctrl-C waits until it ends."""
    token, caught = ATTEMPT.set(JobAttempt(may_load=False)), []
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


def stop_flag() -> NDArray[np.bool_]:
    """For a kernel that can run for minutes, which returns early once `stop[0]` is true."""
    return ATTEMPT.get().stop


def check_stop() -> None:
    if ATTEMPT.get().stop[0]:
        raise Stopped


def _checked_range(*bounds: int) -> range:
    check_stop()
    return range(*bounds)


def _attempt(work: Callable[[], Result], attempt: JobAttempt) -> Result:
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


def start_thread(work: Callable[[], object], outcomes: SimpleQueue[Any]) -> None:
    """Run `work` as part of the caller's job, and put its result or exception in `outcomes`."""
    _pool().start(partial(copy_context().run, work), outcomes)


class _Pool:
    """Threads that wait a moment for more work, as starting 32 can take longer than their work.

    The standard library's pool would keep them for good, and stops when the main thread ends.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.idle: list[SimpleQueue[Any]] = []  # where each waiting thread gets its next task

    def start(self, *task: Any) -> None:
        with self.lock:
            if self.idle:
                self.idle.pop().put(task)
                return
        tasks: SimpleQueue[Any] = SimpleQueue()
        tasks.put(task)
        try:
            Thread(target=self._serve, args=[tasks], name="twoslice").start()
        except RuntimeError as error:
            raise MemoryError("no further thread can be started") from error

    def _serve(self, tasks: SimpleQueue[Any]) -> None:
        while True:
            try:
                self._run(tasks, *tasks.get(timeout=IDLE_SECONDS))
            except Empty:
                with self.lock:
                    if tasks.empty():  # or a task came just as the wait ended
                        with suppress(ValueError):  # Ctrl-C may strike between `pop` and `put`
                            self.idle.remove(tasks)
                        return

    def _run(self, tasks: SimpleQueue[Any], work: Callable[[], object], outcomes: Any) -> None:
        try:
            outcome = work()
        except BaseException as error:
            outcome = error
        self.idle.append(tasks)
        outcomes.put(outcome)


_pool = cache(_Pool)
if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
