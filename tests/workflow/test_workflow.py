"""The smoke config, run for real in a copy of the project."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml
from workflow.sameness import assert_same, untimed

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
    remedy = re.search("lacks finance/.* put `(.+)` in", plan("name: paper", status=1))[1]
    planned = plan(remedy, status=0)
    assert set(re.findall(r"results/paper/data/([\w-]+)", planned)) == {"dream4", "occupancy"}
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
