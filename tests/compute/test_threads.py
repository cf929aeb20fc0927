import gc
import threading
from contextlib import nullcontext, suppress

import pytest
import scipy.linalg  # noqa: F401 (it loads the second BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from twoslice.compute import one_blas_thread, parallel_map, rare_collections


def collections():
    return sum(generation["collections"] for generation in gc.get_stats())


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize(
    ("setting", "state"), [(rare_collections, gc.get_threshold), (one_blas_thread, blas_threads)]
)
def test_of_two_overlapping_calls_the_last_to_end_undoes_a_setting(setting, state):
    with threadpool_limits(2, "blas"):
        before, first = state(), setting()
        first.__enter__()
        during = state()
        with setting():
            first.__exit__(None, None, None)
            assert state() == during
        assert state() == before != during


def test_short_lived_sets_set_off_no_collection():
    gc.collect()
    with rare_collections():
        before = collections()
        sets = [set() for _ in range(30_000)]
        assert collections() == before
        del sets


@pytest.mark.parametrize("chosen", [(700, 10, 10), (0, 5, 5), (10**6, 1, 1)])
def test_a_programs_own_thresholds_come_back_after_an_error(chosen):
    usual = gc.get_threshold()
    gc.set_threshold(*chosen)
    with suppress(KeyError), rare_collections():
        raise KeyError
    left = gc.get_threshold()
    gc.set_threshold(*usual)
    assert left == chosen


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
