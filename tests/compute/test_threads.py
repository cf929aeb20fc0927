import multiprocessing
import os
import threading
from contextlib import nullcontext

import numpy as np
import psutil
import pytest
import scipy.linalg  # noqa: F401 (it loads the second BLAS)
from support.containers import enter_groups
from support.helpers import chain_table
from threadpoolctl import threadpool_info, threadpool_limits

import twoslice
from twoslice.compute import by_columns, one_blas_thread, parallel_map, thread_count
from twoslice.compute.jobs import _Pool
from twoslice_experiments.provenance import real_cores


def version_1(quotas):
    """By group. The process is in pod/job, and another controller has it elsewhere."""
    files = {"own": "6:cpuset:/other\n4:cpu,cpuacct:/pod/job\n0::/\n"}
    for group, quota in quotas.items():
        files[f"cpu/{group}/cpu.cfs_quota_us"] = f"{quota}\n"
        files[f"cpu/{group}/cpu.cfs_period_us"] = "50000\n"
    return files


def version_2(quotas):
    return {"own": "0::/pod/job\n"} | {
        f"./{group}/cpu.max": f"{quota if quota > 0 else 'max'} 50000\n"
        for group, quota in quotas.items()
    }


@pytest.fixture
def _large_host(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 96 if logical else 48)


@pytest.mark.usefixtures("_large_host")
@pytest.mark.parametrize("version", [version_1, version_2])
@pytest.mark.parametrize(
    ("quotas", "cores"),
    [
        pytest.param({"pod/job": 100_000, "pod": -1}, 2, id="its own"),
        pytest.param({"pod/job": -1, "pod": 100_000}, 2, id="a parent's"),
        pytest.param({"pod/job": 400_000, "pod": 150_000, "": 250_000}, 3, id="the least"),
        pytest.param({"": 100_000}, 2, id="its own, seen as the topmost"),
        pytest.param({"pod/job": 110_000}, 3, id="2.2"),
        pytest.param({"pod/job": 5_000}, 1, id="0.1"),
        pytest.param({"pod/job": 5_000_000}, 64, id="above the affinity"),
        pytest.param({"pod/job": -1, "other": 50_000}, 64, id="another group's"),
    ],
)
def test_a_quota_limits_the_default_threads_and_the_workflows_cores(
    tmp_path, monkeypatch, version, quotas, cores
):
    enter_groups(monkeypatch, tmp_path, version(quotas))
    assert (thread_count(None), thread_count(7), real_cores()) == (cores, 7, min(cores, 48))


@pytest.mark.usefixtures("_large_host")
def test_a_system_without_control_groups_uses_every_core(tmp_path, monkeypatch):
    enter_groups(monkeypatch, tmp_path, {})
    assert thread_count(None) == 64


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
    monkeypatch.setattr(
        "twoslice.learning.pipeline._warn_if_few", lambda *_: during.append(blas_threads())
    )
    with threadpool_limits(2, "blas"):
        twoslice.learn(chain_table())
        assert (during, blas_threads()) == ([{1}], {2})


def test_each_helper_limits_a_blas_whose_limit_is_per_thread(monkeypatch):
    """As in MKL, and in OpenBLAS built with OpenMP."""
    local, together = threading.local(), threading.Barrier(3)

    class Blas:
        def limit(self, limits):
            local.threads = limits
            return nullcontext()

    def limit_here(_):
        together.wait(10)
        return getattr(local, "threads", 8)

    monkeypatch.setattr("twoslice.compute.threads._blas", Blas)
    with one_blas_thread():
        assert parallel_map(limit_here, range(3), 3) == [1, 1, 1]


def helpers_of_a_map():
    together = threading.Barrier(3)

    def meet(_):
        together.wait(10)
        return threading.current_thread()

    return set(parallel_map(meet, range(3), 3)) - {threading.current_thread()}


def test_helpers_serve_the_next_map_and_then_end(monkeypatch):
    monkeypatch.setattr("twoslice.compute.jobs._pool", lambda kept=_Pool(): kept)  # noqa: B008
    monkeypatch.setattr("twoslice.compute.jobs.IDLE_SECONDS", 1)
    helpers = helpers_of_a_map()
    assert helpers_of_a_map() == helpers
    for helper in helpers:
        helper.join(10)
    assert [helper.is_alive() for helper in helpers] == [False, False]


def test_no_piece_is_lost_as_helpers_end(monkeypatch):
    monkeypatch.setattr("twoslice.compute.jobs.IDLE_SECONDS", 1e-5)
    assert all(parallel_map(abs, range(4), 4) == [0, 1, 2, 3] for _ in range(2000))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_helpers_of_its_own(monkeypatch):
    monkeypatch.setattr("twoslice.compute.jobs.IDLE_SECONDS", 1)
    helpers_of_a_map()
    child = multiprocessing.get_context("fork").Process(target=helpers_of_a_map, daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0


@pytest.mark.parametrize("count", [0, 1, 64, 65, 200])
def test_blocks_of_columns_give_the_whole_tables_result(count):
    values = np.random.default_rng(0).standard_normal((3, count))
    found = by_columns(lambda part: values[:, part].cumsum(axis=0), count, threads=2)
    np.testing.assert_array_equal(found, values.cumsum(axis=0))
