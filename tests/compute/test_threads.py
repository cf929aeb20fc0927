import threading
from contextlib import nullcontext

import scipy.linalg  # noqa: F401 (it loads the second BLAS)
from helpers import chain_table
from threadpoolctl import threadpool_info, threadpool_limits

import twoslice
from twoslice.compute import one_blas_thread, parallel_map


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_of_two_overlapping_calls_the_last_to_end_restores_the_limit():
    begun, may_end = threading.Event(), threading.Event()

    @one_blas_thread()
    def second():
        begun.set()
        may_end.wait(10)

    threadpool_limits(2, "blas")
    other = threading.Thread(target=second)
    with one_blas_thread():
        other.start()
        begun.wait(10)
    during = blas_threads()
    may_end.set()
    other.join()
    assert (during, blas_threads()) == ({1}, {2})


def test_learn_has_one_blas_thread_within_a_programs_own_limit(monkeypatch):
    during = []
    monkeypatch.setattr("twoslice.api.learn._warn_if_few", lambda *_: during.append(blas_threads()))
    with threadpool_limits(2, "blas"):
        twoslice.learn(chain_table())
        assert (during, blas_threads()) == ([{1}], {2})


def test_each_helper_limits_a_blas_whose_limit_is_per_thread(monkeypatch):
    """As in MKL, and in OpenBLAS built with OpenMP."""
    own, together = threading.local(), threading.Barrier(3)

    class Blas:
        def limit(self, limits):
            own.threads = limits
            return nullcontext()

    def limit_here(_):
        together.wait(10)
        return getattr(own, "threads", 8)

    monkeypatch.setattr("twoslice.compute.threads._blas", Blas)
    with one_blas_thread():
        assert parallel_map(limit_here, range(3), 3) == [1, 1, 1]
