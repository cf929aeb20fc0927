import threading
from unittest.mock import Mock

import scipy.linalg  # noqa: F401 (it loads the second BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from twoslice.compute import one_blas_thread, parallel_map


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_of_two_overlapping_calls_the_last_to_end_restores_the_limit():
    begun, may_end = threading.Event(), threading.Event()

    @one_blas_thread()
    def second():
        begun.set()
        may_end.wait(10)

    with threadpool_limits(2, "blas"):
        before, other = blas_threads(), threading.Thread(target=second)
        with one_blas_thread():
            other.start()
            begun.wait(10)
        during = blas_threads()
        may_end.set()
        other.join()
        assert (before, during, blas_threads()) == ({2}, {1}, {2})


def test_each_helper_limits_a_blas_whose_limit_is_per_thread(monkeypatch):
    """As in MKL, and in OpenBLAS built with OpenMP."""
    own, together = threading.local(), threading.Barrier(3)

    class Blas:
        def limit(self, limits):
            own.threads = limits
            return Mock()

    def limit_here(_):
        together.wait(10)
        return getattr(own, "threads", 8)

    monkeypatch.setattr("twoslice.compute.threads._blas", Blas)
    with one_blas_thread():
        assert parallel_map(limit_here, range(3), 3) == [1, 1, 1]
