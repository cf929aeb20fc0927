"""How every trial is timed."""

from collections.abc import Callable
from time import perf_counter, process_time
from typing import TypeVar

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the lesser of the elapsed time and this process's processor time.

    So work on one thread is not charged while another program has its core. Work on several
    threads takes more processor time than elapses, and is timed by the clock.
    """
    clock, processor = perf_counter(), process_time()
    result = work()
    return result, min(perf_counter() - clock, process_time() - processor)
