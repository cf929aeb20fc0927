"""Threads that wait a moment for more work, as starting 32 can take longer than their work does.

The standard library's pool would keep them for good, and takes no work once the main thread ends.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import cache, partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

IDLE_SECONDS = 0.02


def start_thread(work: Callable[[], object], outcomes: SimpleQueue[Any]) -> None:
    """Run `work` as part of the caller's job, and put its result or exception in `outcomes`."""
    _pool().start(partial(copy_context().run, work), outcomes)


class _Pool:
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
