"""The code and the machine behind a result."""

import platform
import shutil
import subprocess
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from twoslice.compute import available_cores

ROOT = Path(__file__).resolve().parents[2]
CODE = ("Snakefile", "config", "envs", "scripts", "src", "workflow", "pyproject.toml")
LIBRARIES = ("snakemake", "numba", "numpy", "scipy", "pandas", "matplotlib", "seaborn")
PEERS = (
    "andrey-core",
    "causal-learn",
    "dcor",
    "flopsearch",
    "hmmlearn",
    "pgmpy",
    "pyagrum",
    "statsmodels",
    "tigramite",
)
# The columns that every file of trials has.
PROVENANCE = [
    *("commit", "finished", "processor", "cores", "logical_processors", "memory_mb"),
    *("system", "versions"),
]
UNKNOWN, DIRTY = "unknown", "-dirty"


def real_cores() -> int:
    """Physical cores that this process may use. A second hardware thread does not count."""
    return min(psutil.cpu_count(logical=False) or 1, available_cores())


def usable_threads(counts: list[int], granted: int) -> list[int]:
    """The counts that the job really has processors for, and its own most in place of the rest."""
    return sorted({min(count, granted, available_cores()) for count in counts})


def stamped(runs: pd.DataFrame, commit: str) -> pd.DataFrame:
    """With the columns of PROVENANCE. Rows from an earlier job keep theirs."""
    found = {name: each.version for name in LIBRARIES + PEERS for each in distributions(name=name)}
    versions = {"python": platform.python_version(), **found}
    values = (
        commit,
        datetime.now(UTC).isoformat(timespec="seconds"),
        _processor(),
        real_cores(),
        available_cores(),
        psutil.virtual_memory().total // 10**6,
        f"{platform.system()} {platform.machine()}",
        ", ".join(f"{name} {version}" for name, version in versions.items()),
    )
    return runs.assign(
        **{
            name: runs[name].fillna(value) if name in runs else value
            for name, value in zip(PROVENANCE, values, strict=True)
        }
    )


def origins(trials: pd.DataFrame) -> list[dict[str, Any]]:
    """Each combination of commit and machine that some of the trials come from."""
    groups = trials.groupby([name for name in PROVENANCE if name != "finished"], as_index=False)
    found = groups.finished.max().sort_values("finished")
    return found[PROVENANCE].convert_dtypes().to_dict("records")


def current_commit() -> str:
    """Marked as dirty if any code differs from it. Results and docs may."""
    commit = git("rev-parse", "HEAD") if (ROOT / ".git").exists() else None
    return commit + DIRTY * bool(uncommitted_code()) if commit else UNKNOWN


def uncommitted_code() -> str | None:
    return git("status", "--short", "--", *CODE)


def git(*arguments: str) -> str | None:
    """What it prints in the project's clone, or None if it fails."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    return None if done.returncode else done.stdout.strip()


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or UNKNOWN)
