"""The smoke config, run for real in a copy of the project."""

import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
import yaml
from workflow.sameness import assert_same, untimed

from twoslice_experiments.locking import lock
from twoslice_experiments.provenance import origins, real_cores, stamped

ROOT = Path(__file__).parents[2]
# A run waits for one such period before it exits, and the default profile's is ten times as long.
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--max-jobs-per-timespan", "100/1s"]
SMOKE = [*SNAKEMAKE, "--cores", "all", "--configfile", "config/smoke.yaml"]
REPORTING = {"all", "tabulate", "plot", "draw_model", "judge_claims", "record_provenance"}


def snakemake(folder, *arguments):
    done = subprocess.run([*SMOKE, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def finished_trials(log):
    """The outputs of the jobs that a log reports as finished."""
    outputs = {job: file for file, job in re.findall(r"output: (\S+)\n.*\n *jobid: (\d+)", log)}
    finished = (outputs.get(job, "") for job in re.findall(r"Finished jobid: (\d+)", log))
    return {file for file in finished if "/trials/" in file}


def link_project(folder):
    for name in ("Snakefile", "config", "profiles", "scripts", "src", "workflow", "envs", ".cache"):
        (folder / name).symlink_to(ROOT / name)
    return folder


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A project with the results of a whole run."""
    snakemake(ROOT)
    project = link_project(tmp_path_factory.mktemp("project"))
    for name in ("results/smoke", ".snakemake/metadata"):
        shutil.copytree(ROOT / name, project / name)
    return project


def test_a_killed_run_resumes_to_the_same_tables(finished, tmp_path):
    project, files = link_project(tmp_path), ["structure_table2.csv", "decoding_softening.csv"]
    targets = ["--", *(f"results/smoke/tables/{file}" for file in files)]
    with (log := project / "killed.log").open("w") as file:
        run = subprocess.Popen([*SMOKE, *targets], cwd=project, stderr=file, start_new_session=True)
    while len(finished_trials(log.read_text())) < 3:
        assert run.poll() is None, log.read_text()
        time.sleep(0.2)
    os.killpg(run.pid, signal.SIGSTOP)
    rival = subprocess.run([*SMOKE, *targets], cwd=project, capture_output=True, text=True)
    os.killpg(run.pid, signal.SIGKILL)
    assert run.wait() == -signal.SIGKILL
    assert "another run is writing to results/smoke" in rival.stderr
    again = finished_trials(snakemake(project, *targets))
    assert assert_same(finished / "results/smoke", project / "results/smoke") == 4
    assert again
    assert again.isdisjoint(finished_trials(log.read_text()))


def test_blas_gets_one_thread_however_many_a_job_has(tmp_path):
    for name in ("config", "src", "workflow", "envs"):
        (tmp_path / name).symlink_to(ROOT / name)
    rule = "rule show:\n    output: 'seen'\n    threads: 2\n    shell: 'env > {output}'\n"
    (tmp_path / "Snakefile").write_text(f"{(ROOT / 'Snakefile').read_text()}\n{rule}")
    snakemake(tmp_path, "--cores", "2", "--", "seen")
    seen = (tmp_path / "seen").read_text().splitlines()
    assert {f"{name}_NUM_THREADS=1" for name in ("OMP", "OPENBLAS", "MKL")} <= set(seen)


def test_missing_data_are_refused_with_the_settings_that_leave_them_out(tmp_path):
    def plan(config, status):
        (project / "mine.yaml").write_text(config)
        command = [*SNAKEMAKE, "real_data", "--dry-run", "--configfile", "mine.yaml"]
        environment = os.environ | {"TWOSLICE_DATA": "data"}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    project = link_project(tmp_path)
    (project / "data/occupancy").mkdir(parents=True)
    assert "cannot do without dream4" in plan("name: paper", status=1)
    (project / "data/dream4").mkdir()
    remedy = re.search(
        "lacks the folders finance, .* put `(.+)` in", plan("name: paper", status=1)
    )[1]
    planned = plan(remedy, status=0)
    fetched = set(re.findall(r"results/paper/data/([\w-]+)", planned))
    assert fetched == {"dream4", "occupancy", "statsmodels"}
    assert "real_skab" not in planned


def test_a_changed_number_is_not_the_same(finished, tmp_path):
    copy = shutil.copytree(finished / "results/smoke", tmp_path / "copy")
    table = pd.read_csv(file := copy / "tables/decoding_table1.csv")
    table.assign(likelihood_ratio=table.likelihood_ratio * 0.999).to_csv(file, index=False)
    with pytest.raises(AssertionError, match="likelihood_ratio"):
        assert_same(ROOT / "results/smoke", copy)


def test_only_the_peer_that_depends_on_rounding_may_differ(tmp_path):
    methods = ["learn", "VARLiNGAM", "PCMCI+"]
    pd.DataFrame({"method": methods, "f1": 0.5}).to_csv(file := tmp_path / "runs.csv", index=False)
    assert list(untimed(file).method) == ["learn", "PCMCI+"]


@pytest.mark.parametrize(
    ("file", "rerun", "kept"),
    [
        ("twoslice_experiments/decoding/figure.py", "plot", None),
        ("twoslice/inference/paper/variational.py", "decode_long", "learn_structure"),
        ("twoslice/structure/pc/separation.py", "learn_structure", "decode_long"),
        ("twoslice/examples/season.yaml", "decode_long", "learn_structure"),
        ("twoslice_experiments/networks/asia.json", "learn_structure", "decode_long"),
    ],
)
def test_an_edit_reruns_what_uses_it(finished, tmp_path, file, rerun, kept):
    project = shutil.copytree(finished, tmp_path / "project", symlinks=True)
    (project / "src").unlink()
    shutil.copytree(ROOT / "src", project / "src")
    with (project / "src" / file).open("a") as source:
        source.write("\n")
    planned = set(re.findall(r"^(?:local)?rule (\w+):", snakemake(project, "--dry-run"), re.M))
    assert rerun in planned
    assert kept not in planned if kept else planned <= REPORTING


def planned_jobs(log):
    """Each job of a dry run: its rule, outputs, threads and resources."""
    jobs = []
    for rule, body in re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", log, re.M):
        fields = dict(line.strip().split(": ", 1) for line in body.splitlines())
        resources = dict(re.findall(r"(\w+)=(\d+)", fields.get("resources", "")))
        jobs.append({"rule": rule, "threads": fields.get("threads", 1), **resources})
        jobs[-1]["output"] = fields.get("output", "")
    numbers = dict.fromkeys(["threads", "real_cores", "runtime"], float)
    return pd.DataFrame(jobs, columns=["rule", "output", *numbers]).astype(numbers)


@pytest.mark.parametrize(
    ("cores", "limit", "threads"), [(96, None, 96), (32, None, 32), (96, 96, 96), (96, 40, 40)]
)
def test_a_server_gives_the_timed_jobs_its_threads_one_at_a_time(tmp_path, cores, limit, threads):
    flags = ["--dry-run", "--cores", str(cores), "--profile", f"workflow/profiles/cores{cores}"]
    flags += ["--resources", f"real_cores={limit}"] * bool(limit)
    done = subprocess.run(
        [*SNAKEMAKE, *flags], cwd=link_project(tmp_path), capture_output=True, text=True, check=True
    )
    jobs = planned_jobs(done.stdout + done.stderr).query("rule != 'all'")
    timed = jobs.rule.isin(["learn_structure", "learn_with", "time_structure", "time_decoding"])
    assert timed.sum() == 100 + 10 + 3 + 3
    assert set(jobs.threads[timed]) == {threads}
    # Each claims the whole limit, of which every other job needs a part.
    assert set(jobs.real_cores[timed]) == {limit or real_cores()}
    assert set(jobs.real_cores[~timed]) == {1}
    said = f"At most {real_cores()} jobs" in done.stdout + done.stderr
    assert said == (not limit and cores > real_cores())
    pigs = jobs[jobs.output.str.contains("structure/network=pigs")]
    assert pigs.output.str.contains(f"max_tests={86400 * 10**9}_").sum() == 10
    assert pigs.runtime.min() > 300


def test_another_budget_reruns_only_what_it_would_change(finished, tmp_path):
    def rerun(budget, *flags):
        (project / "mine.yaml").write_text(f"structure: {{max_tests: {budget}}}")
        log = snakemake(project, "mine.yaml", *flags, "--", "results/smoke/structure_runs.csv")
        files = planned_jobs(log).query("rule != 'collect_runs'").output
        return set(files.str.extract(r"network=(\w+)/seed=(\d)").itertuples(index=False))

    def runs():
        return pd.read_csv(project / "results/smoke/structure_runs.csv").astype({"seed": str})

    project = shutil.copytree(finished, tmp_path / "project", symlinks=True)
    ran_out = set(runs().query("status != 'ok'")[["network", "seed"]].itertuples(index=False))
    assert 0 < len(ran_out) < 4
    assert rerun(10**9) == ran_out
    assert set(runs().status) == {"ok"}
    assert rerun(10**10, "--dry-run") == set()
    assert len(rerun(100, "--dry-run")) == 4


@pytest.mark.parametrize("error", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_is_no_error(tmp_path, monkeypatch, error):
    monkeypatch.setattr("twoslice_experiments.locking._HELD", held := [])
    monkeypatch.setattr("fcntl.lockf", Mock(side_effect=OSError(error, os.strerror(error))))
    assert lock(tmp_path) is False
    held.pop().close()


def test_publishing_needs_a_commit_and_keeps_the_other_targets(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output([*command, *arguments], cwd=tmp_path, text=True).strip()

    def refusal(name="paper"):
        command = [*SMOKE, "peer.yaml", "--config", f"name={name}", "--", "publish_peers"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode
        return done.stdout + done.stderr

    (link_project(tmp_path) / "src").unlink()
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "peer.yaml").write_text("benchmarks: {peers: {learners: [andrey-pc]}}")
    (tmp_path / ".gitignore").write_text("__pycache__")
    (tables := tmp_path / "results/reference/tables").mkdir(parents=True)
    (tables / "real_skab.md").write_text("kept")
    git("init")
    git("add", "Snakefile", "config", "envs", "scripts", "src", "workflow")
    git("commit", "-m", "First")
    (extra := tmp_path / "src/extra.py").touch()
    assert "src/extra.py" in refusal()
    assert not (tmp_path / "results/paper/trials").exists()
    extra.unlink()
    assert "are published, not smoke" in refusal("smoke")
    (tmp_path / "results/paper/trials").mkdir(parents=True)
    (tmp_path / "results/paper/trials/search.compiled").touch()  # a peer needs no kernel of ours
    snakemake(tmp_path, "peer.yaml", "--config", "name=paper", "--", "publish_peers")
    assert {"real_skab.md", "peers_table.md"} < {file.name for file in tables.iterdir()}
    record = yaml.safe_load((tables.parent / "provenance/peers.yaml").read_text())
    assert [run["commit"] for run in record["runs"]] == [git("rev-parse", "HEAD")]
    assert record["config"]["benchmarks"]["peers"]["variables"] == [30]
    git("commit", "--amend", "-m", "Rewritten")
    assert "is not in the history" in refusal()


def test_each_machine_and_commit_has_its_own_record():
    earlier = stamped(pd.DataFrame({"seed": [0, 1]}), "old").assign(processor="Abacus")
    records = origins(stamped(pd.concat([earlier, pd.DataFrame({"seed": [2]})]), "new"))
    found = {record["commit"]: record["processor"] == "Abacus" for record in records}
    assert (len(records), found) == (2, {"old": True, "new": False})


def test_the_report_has_every_table_and_figure(finished):
    snakemake(finished, "--report", "report.html")
    page = (finished / "report.html").read_text("utf-8")
    overview = json.loads(re.search(r"var workflow_desc = (.*);", page)[1])
    assert "Paper 1: structure learning</h2>" in overview
    assert (ROOT / "workflow/report/report.css").read_text("utf-8").strip() in page
    results = finished / "results/smoke"
    names = [file.stem for file in (*results.glob("tables/*.md"), *results.glob("figures/*.png"))]
    names = [name for name in names if name.startswith(("structure", "decoding", "bases", "model"))]
    assert len(names) > 15
    assert [name for name in names if name not in page] == []


def test_a_users_network_learner_and_model_join_the_tables(finished, tmp_path):
    project = shutil.copytree(finished, tmp_path / "project", symlinks=True)
    (project / "plant.csv").write_text("source,target\npump,flow\nvalve,flow\nflow,level\n")
    (project / "mine.py").write_text(
        "import twoslice\ndef learn(values): return twoslice.learn(values, method='pc').edges"
    )
    config = {
        "structure": {"network_files": {"plant": "plant.csv"}, "learners": {"own": "mine:learn"}},
        "decoding": {
            "model_files": {"rain": str(ROOT / "tests/inference/reference/umbrella/model.yaml")},
            "short": {"steps": {"rain": 5}},
        },
    }
    (project / "mine.yaml").write_text(yaml.safe_dump(config))
    wanted = [
        f"results/smoke/tables/{name}.csv" for name in ("structure_learners", "decoding_models")
    ]
    snakemake(project, "mine.yaml", "--", *wanted)
    learners, models = (pd.read_csv(project / file) for file in wanted)
    (row,) = learners.query("network == 'plant' and method == 'own'").itertuples()
    assert row.f1_adjacent > 80
    assert 0 < row.f1_adjacent_p_value <= 1
    rain = models[models.model == "rain"].set_index("decoder")
    assert rain.likelihood_ratio["Beam"] == 1
    assert 0 < rain.p_value["Ungrouped VMP"] <= 1
