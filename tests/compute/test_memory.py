import gc
import subprocess
import sys

import numpy as np
import pytest
from support.containers import enter_groups

import twoslice
from twoslice import InputError
from twoslice.compute import memory
from twoslice_experiments.decoding.trials import paper_model

MIB = 2**20
VERSION_1 = {
    "own": "5:cpu:/\n4:memory:/slurm/job\n",
    "memory/memory.limit_in_bytes": 2**63,
    "memory/slurm/job/memory.limit_in_bytes": 30 * MIB,
    "memory/slurm/job/memory.stat": f"total_cache {15 * MIB}\ntotal_rss {10 * MIB}\n",
}
NESTED_VERSION_2 = {
    "own": "0::/pod/job/step\n",
    "pod/memory.max": 90 * MIB,
    "pod/memory.stat": f"anon {40 * MIB}\n",
    "pod/job/memory.max": 30 * MIB,
    "pod/job/memory.stat": f"anon {10 * MIB}\nfile {15 * MIB}\n",
    "pod/job/step/memory.max": "max\n",
}


@pytest.fixture(params=[VERSION_1, NESTED_VERSION_2], ids=["cgroup v1", "nested cgroup v2"])
def _twenty_mebibytes_left(request, tmp_path, monkeypatch):
    enter_groups(monkeypatch, tmp_path, request.param)


@pytest.mark.usefixtures("_twenty_mebibytes_left")
def test_a_containers_limit_refuses_each_function_at_once():
    model = paper_model("season")
    for call in (
        lambda: twoslice.learn(np.random.default_rng(0).random((1, 20, 2000))),
        lambda: twoslice.simulate(model, 10**6),
        lambda: twoslice.decode(model, twoslice.simulate(model, 100_000)),
    ):
        with pytest.raises(InputError, match=r"need about \d+ MiB of memory, and 20 MiB is free"):
            call()


@pytest.mark.parametrize(
    "job", [{"MEM_PER_NODE": "6000"}, {"MEM_PER_CPU": "1500", "CPUS_ON_NODE": "4"}]
)
def test_a_slurm_jobs_limit_counts_without_a_control_group(monkeypatch, job):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert 0 < memory.free_memory() < 6000 * MIB


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce ulimit -v")
@pytest.mark.parametrize(
    ("kibibytes", "message"),
    [(400_000, "ulimit -v allows 400000 KiB"), (2_500_000, "need about 5.4 GiB of memory")],
)
def test_under_ulimit_the_command_gives_one_message(tmp_path, kibibytes, message):
    paper_model("season").save(tmp_path / "m.yaml")
    program = f"{sys.executable} -c 'from twoslice.cli.app import app; app()'"
    command = f"ulimit -v {kibibytes}; {program} simulate m.yaml --length 40000000 --out x.csv"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


@pytest.mark.parametrize("threshold", [0, 700])
def test_learn_leaves_the_garbage_collector_as_it_was(threshold):
    gc.set_threshold(threshold)  # a fixture restores it
    twoslice.learn(np.random.default_rng(0).standard_normal((100, 2)))
    assert (gc.isenabled(), gc.get_threshold()[0]) == (True, threshold)
