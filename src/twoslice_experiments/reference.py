"""Copying a target's results to results/reference/, the published ones."""

import shutil
from pathlib import Path

import yaml

from twoslice.errors import InputError
from twoslice_experiments.provenance import DIRTY, UNKNOWN, current_commit, git, uncommitted_code

PUBLISHED_CONFIGS = ("paper", "server")


def check_publishable(name: str) -> None:
    if name not in PUBLISHED_CONFIGS:
        raise InputError(
            f"only runs named {' or '.join(PUBLISHED_CONFIGS)} are published, not {name}"
        )
    commit = current_commit()
    if commit == UNKNOWN:
        raise InputError("published results name their commit, so they need git and a clone")
    if commit.endswith(DIRTY):
        raise InputError(f"commit these uncommitted changes first:\n{uncommitted_code()}")


def publish(files: list[Path], results: Path, reference: Path) -> None:
    """Files of other targets stay as they are."""
    check_publishable(results.name)
    records = (yaml.safe_load(file.read_text("utf-8")) for file in files if file.suffix == ".yaml")
    for origin in (origin for record in records for origin in record["runs"]):
        if git("merge-base", "--is-ancestor", origin["commit"], "HEAD") is None:
            raise InputError(
                f"some trials ran on {origin['commit']}, which is not in the history. Delete the "
                f"files whose column `commit` says so, under {results}/trials/ or among the "
                "speedup_files, and run again"
            )
    for file in files:
        copy = reference / file.relative_to(results)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
