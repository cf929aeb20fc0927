"""Running work in a process of its own to limit its time or see its memory."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

THREAD_SETTINGS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS")
Work = Callable[..., dict[str, Any]]


def isolated(work: Work, *arguments: object) -> dict[str, Any]:
    """What `work` returns in a new process, or only a status if that process dies."""
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, "1"))
    context = multiprocessing.get_context("forkserver")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, work, arguments))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:  # the traceback is in the log, unless it ran out of memory
        process.join()
        return {"status": "time-out" if process.exitcode == -signal.SIGPROF else "failed"}
    finally:
        process.kill()
        process.join()


@contextmanager
def processor_limit(seconds: float) -> Iterator[None]:
    """For isolated work, which then ends as a time-out even within compiled code. 0 is no limit."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def peak_gib() -> float:
    """This process's peak memory, on Linux. `getrusage` would count its parent's too."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 2**20 for line in lines if "VmHWM" in line), float("nan"))


def _serve(connection: Connection, work: Work, arguments: tuple[object, ...]) -> None:
    connection.send(work(*arguments))
