"""Fetching the public data, from a server that the test starts on this machine."""

import hashlib
import os
import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
import yaml

from twoslice_experiments.benchmarks.real.cases import files
from twoslice_experiments.benchmarks.real.fetching import fetch

ROOT = Path(__file__).parents[2]
GOOD, ALTERED, MISSING = files("dream4", ["10_1"]), files("occupancy", [""]), files("rivers", [""])


@pytest.fixture
def sources(tmp_path):
    """Each file holds its own name, but the last of two benchmarks is altered or missing."""
    rows = []
    for file in (*GOOD, *ALTERED, *MISSING):
        path = f"Size 10/{file}" if file == GOOD[0] else file
        served = tmp_path / "served/owner/repository/abc" / path
        served.parent.mkdir(parents=True, exist_ok=True)
        if file != MISSING[-1]:
            served.write_text("altered" if file == ALTERED[-1] else file)
        digest = hashlib.sha256(file.encode()).hexdigest()
        rows.append((file, "owner/repository", "abc", path, digest))
    (tmp_path / "config").mkdir()
    header = pd.read_csv(ROOT / "config/sources.csv").columns
    pd.DataFrame(rows, columns=header).to_csv(tmp_path / "config/sources.csv", index=False)
    return tmp_path / "config/sources.csv"


@pytest.fixture
def address(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.usefixtures("sources")
def test_the_rule_keeps_only_benchmarks_whose_files_all_match(tmp_path, address):
    for name in ("Snakefile", "config/paper.yaml", "scripts", "src", "workflow", "envs"):
        (tmp_path / name).symlink_to(ROOT / name)
    config = {"benchmarks": {"real_data": {"address": address, "networks": ["10_1"]}}}
    (tmp_path / "local.yaml").write_text(yaml.safe_dump(config))
    targets = [f"results/paper/data/{name}" for name in ("dream4", "occupancy", "rivers")]
    flags = ["--cores", "1", "--keep-going", "--configfile", "local.yaml"]
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", *targets, *flags],
        cwd=tmp_path,
        env=os.environ | {"TWOSLICE_DATA": "", "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    data, logs = tmp_path / "results/paper/data", tmp_path / "results/paper/logs/fetch_data"
    assert done.returncode == 1
    kept = {str(file.relative_to(data)): file.read_text() for file in data.glob("*/[!.]*")}
    assert kept == {file: file for file in GOOD}, done.stderr
    assert [folder.name for folder in data.iterdir()] == ["dream4"]
    assert f"{ALTERED[-1]}: its SHA-256 is not" in (logs / "occupancy.log").read_text()
    assert f"{MISSING[-1]}: HTTP Error 404" in (logs / "rivers.log").read_text()


def test_a_folder_is_copied_with_a_warning_of_other_bytes(tmp_path, sources, capsys):
    folder = tmp_path / "served/owner/repository/abc"
    (folder / "occupancy/unlisted.txt").write_text("mine")
    fetch([*ALTERED, "occupancy/unlisted.txt"], sources, tmp_path / "out", str(folder), None)
    (warning,) = capsys.readouterr().out.splitlines()
    assert ALTERED[-1] in warning
    assert (tmp_path / "out/datatest2.txt").read_text() == "altered"
    assert (tmp_path / "out/unlisted.txt").read_text() == "mine"


@pytest.mark.parametrize("file", ["servers/omi-1_test.pkl", "servers/unlisted.pkl"])
def test_a_pickle_without_its_checksum_is_refused(tmp_path, file):
    (tmp_path / "servers").mkdir()
    (tmp_path / file).write_text("altered")
    with pytest.raises(OSError, match="a pickle can run code"):
        fetch([file], ROOT / "config/sources.csv", tmp_path / "out", str(tmp_path), None)
    assert not (tmp_path / "out").exists()


def test_a_file_that_the_folder_lacks_is_not_downloaded(tmp_path, sources, address):
    with pytest.raises(FileNotFoundError, match="empty"):
        fetch(GOOD, sources, tmp_path / "out", str(tmp_path / "empty"), address)


def test_the_smoke_config_can_download_nothing(tmp_path, sources):
    smoke = yaml.safe_load((ROOT / "config/smoke.yaml").read_text())["benchmarks"]["real_data"]
    assert smoke["address"] is None
    with pytest.raises(FileNotFoundError, match="set TWOSLICE_DATA"):
        fetch(GOOD, sources, tmp_path / "out", None, None)
