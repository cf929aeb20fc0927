"""Where results go, and what is left when writing fails."""

import gzip
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from support.helpers import chain_table
from typer.testing import CliRunner

import twoslice
from twoslice import InputError
from twoslice.cli.app import app
from twoslice.files import write_files
from twoslice_experiments.decoding.trials import paper_model

SIMULATE = "simulate season.yaml --length 3 --out"
COMMAND = "from twoslice.cli.app import app; app()"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paper_model("season").save("season.yaml")
    chain_table().to_csv("chain.csv", index=False)


@pytest.fixture
def drawn():
    table = twoslice.simulate(paper_model("season"), 3)
    return table.to_csv(index=False, lineterminator="\n").encode()


def run(command):
    return CliRunner().invoke(app, command, catch_exceptions=False)


def run_apart(command, code=COMMAND, **variables):
    arguments = [sys.executable, "-c", code, *command.split()]
    return subprocess.run(arguments, capture_output=True, env=os.environ | variables)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(drawn, exists):
    Path("store").mkdir()
    if exists:
        Path("store/real.csv").write_text("old")
    Path("link.csv").symlink_to("store/real.csv")
    assert run(f"{SIMULATE} link.csv").exit_code == 0
    assert Path("link.csv").is_symlink()
    assert Path("store/real.csv").read_bytes() == drawn


def test_a_loop_of_links_is_refused():
    Path("loop.csv").symlink_to("loop.csv")
    result = run(f"{SIMULATE} loop.csv")
    assert (result.exit_code, Path("loop.csv").is_symlink()) == (2, True)


def test_a_private_file_stays_private():
    Path("private.csv").touch(0o600)
    assert run(f"{SIMULATE} private.csv").exit_code == 0
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


def test_a_named_pipe_is_sent_the_table(drawn):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_bytes)
        assert run(f"{SIMULATE} pipe").exit_code == 0
    assert (received.result(), Path("pipe").is_fifo()) == (drawn, True)


def test_the_standard_output_gets_the_table_and_nothing_else(drawn):
    assert run_apart(f"{SIMULATE} /dev/stdout").stdout == drawn


def test_a_reader_may_stop_after_the_first_line():
    arguments = ["simulate", "season.yaml", "--length", "3000", "--out", "/dev/stdout"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", COMMAND, *arguments], **pipes) as process:
        assert process.stdout.readline().startswith(b"sequence,time,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_name_that_says_gzip_gets_it(drawn):
    assert run(f"{SIMULATE} drawn.csv.gz").exit_code == 0
    assert gzip.decompress(Path("drawn.csv.gz").read_bytes()) == drawn


@pytest.mark.parametrize(
    "name", ["t.xlsx", "t.JSON", "t.parquet.gz", "t.tar.gz", "t.zip", "t.csv.bz2", "t.csv.xz"]
)
def test_a_format_that_is_not_written_is_refused(name):
    result = run(f"{SIMULATE} {name}")
    assert (result.exit_code, Path(name).exists()) == (2, False)
    assert "end the name in .csv" in result.stderr


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("learn chain.csv --out out", "edges.csv"),
        ("learn other.csv --knowledge chain.csv --out out", "candidates.csv"),
        ("decode season.yaml other.csv chain.csv --out out", "steps.csv"),
    ],
)
def test_no_input_is_overwritten_under_any_name(command, output, link):
    Path("out").mkdir()
    link(Path("out", output), Path("chain.csv").absolute())
    before, result = everything(), run(command)
    assert (result.exit_code, everything()) == (2, before)
    assert "is an input, and would be overwritten" in result.stderr


@pytest.mark.parametrize("folder", [".", "new/newer"])
def test_if_the_last_file_fails_none_is_written_and_no_folder_made(folder):
    def fill_the_disk(draft):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    before = everything()
    with pytest.raises(InputError, match="last: cannot be written: No space left on device"):
        write_files({Path(folder, "chain.csv"): Path.touch, Path(folder, "last"): fill_the_disk})
    assert everything() == before


def test_if_a_file_is_held_open_as_on_windows_none_is_written(monkeypatch):
    before, replace = everything(), Path.replace

    def refuse_the_table(source, target):
        if target.name == "chain.csv":
            raise PermissionError(13, "used by another process")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse_the_table)
    with pytest.raises(InputError, match=r"chain\.csv: cannot be written: used by another process"):
        write_files(dict.fromkeys([Path("season.yaml"), Path("chain.csv")], Path.touch))
    assert everything() == before


SIGNALLED = """
import pathlib, shutil, signal
from twoslice.files import write_files
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores these two
signal.signal(signal.SIGHUP, signal.SIG_DFL)
real = {function}
def signalled(*arguments):
    real(*arguments)
    signal.raise_signal({number})
{function} = signalled
names = ["new.csv", "season.yaml"]
write_files(dict.fromkeys(map(pathlib.Path, names), lambda draft: shutil.copy("chain.csv", draft)))
"""
ENDINGS = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_signal_while_writing_leaves_the_old_files_and_nothing_else(ending):
    before = everything()
    done = run_apart("", SIGNALLED.format(function="shutil.copy", number=int(ending)))
    assert (done.returncode, everything()) == (-ending, before)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_signal_during_the_moves_waits_for_the_rest(ending):
    Path("season.yaml").unlink()
    expected = dict.fromkeys(
        map(Path, ["chain.csv", "new.csv", "season.yaml"]), Path("chain.csv").read_bytes()
    )
    done = run_apart("", SIGNALLED.format(function="pathlib.Path.replace", number=int(ending)))
    assert (done.returncode, everything()) == (-ending, expected)


def test_a_notebooks_backend_and_a_narrow_pipe_do_no_harm():
    chain_table().rename(columns={"b": "Δp"}).to_csv("greek.csv", index=False)
    done = run_apart(
        "learn greek.csv --out out",
        MPLBACKEND="module://matplotlib_inline.backend_inline",
        PYTHONIOENCODING="cp1252",
    )
    assert done.returncode == 0, done.stderr
    assert rb"a[t-1] -> \u0394p" in done.stdout
    assert "Δp" in set(pd.read_csv("out/edges.csv").target)
    assert Path("out/graph.png").read_bytes()[1:4] == b"PNG"
