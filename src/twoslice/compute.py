"""Array types, compiled kernels, and the threads that run them.

Kernels release the interpreter lock and run on plain threads. Callers cut their work into pieces
whose results do not depend on the thread count, and combine the results in order.
"""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import copy_context
from functools import cache, wraps
from threading import Lock
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from twoslice.errors import check_count

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

OBJECTS_BETWEEN_COLLECTIONS = 100_000

Setting = Callable[[], AbstractContextManager[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])
Piece = TypeVar("Piece")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    # numpy's error model drops the check before each division, which would stop vectorisation.
    return numba.njit(function, cache=True, nogil=True, error_model="numpy")


def inner_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and that only other kernels may call.

    It counts no references and is inlined, since passing a tuple of arrays can cost more than the
    work. It needs no slow-to-compile way in from Python, and is cached as a part of its callers.
    """
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", forceinline=True, **bare)


@inner_kernel
def unsigned(index: int) -> int:
    """The same index, which the compiler need not check for counting from the end."""
    return index & (2**62 - 1)


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count(threads: int | None) -> int:
    """The user's choice, or all cores."""
    if threads is None:
        return available_cores()
    check_count("threads", threads)
    return threads


def _process_wide(setting: Setting) -> Setting:
    """Callers on several threads share the setting, and the last to leave undoes it."""
    lock, undo, users = Lock(), ExitStack(), 0

    @contextmanager
    @wraps(setting)
    def use() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                undo.enter_context(setting())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    undo.close()

    return use


@_process_wide
def one_blas_thread() -> AbstractContextManager[Any]:
    """BLAS's own threads would change the last bits, and compete with ours."""
    return _blas().limit(limits=1, user_api="blas")


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (it brings a second BLAS, which must be loaded to be found)

    return ThreadpoolController()


@_process_wide
@contextmanager
def rare_collections() -> Iterator[None]:
    """A graph's many short-lived sets would set off full collections, which stop every thread."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, OBJECTS_BETWEEN_COLLECTIONS), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)


def progress_bar(task: str, total: int | None = None, unit: str = "part") -> tqdm:
    """Shown on a terminal, once the work has taken a second."""
    return tqdm(desc=task, total=total, unit=unit, delay=1, leave=False, disable=not task or None)


def spans(start: int, end: int, length: int) -> list[slice]:
    return [slice(first, min(first + length, end)) for first in range(start, end, length)]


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
                results[index] = function(piece)
                bar.update()
        finally:
            waiting.clear()

    with progress_bar(task, len(waiting)) as bar, ThreadPoolExecutor(threads) as pool:
        helpers = [
            pool.submit(copy_context().run, work) for _ in range(min(threads, len(waiting)) - 1)
        ]
        work()
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(results))]
