"""Copying a target's results to results/reference/, the published ones."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import yaml

from twoslice.errors import InputError
from twoslice_experiments.provenance import DIRTY, UNKNOWN, current_commit, git


def check_committed() -> None:
    commit = current_commit()
    if commit == UNKNOWN:
        raise InputError("published results name their commit, so they need git and a clone")
    if commit.endswith(DIRTY):
        raise InputError("the code has uncommitted changes, which `git status` lists; commit them")


def publish(files: Iterable[str], provenance: str, results: Path, reference: Path) -> None:
    """Files of other targets stay as they are."""
    check_committed()
    for origin in yaml.safe_load(Path(provenance).read_text("utf-8"))["runs"]:
        if git("merge-base", "--is-ancestor", origin["commit"], "HEAD") is None:
            raise InputError(
                f"some trials ran on {origin['commit']}, which is not in the history. Delete the "
                f"files under {results}/trials/ whose column `commit` says so, and run again"
            )
    for file in map(Path, [*files, provenance]):
        copy = reference / file.relative_to(results)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
