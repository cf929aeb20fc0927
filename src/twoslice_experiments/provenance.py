"""The code and the machine behind a result."""

import platform
import shutil
import subprocess
from datetime import UTC, datetime
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

import psutil

from twoslice.compute import available_cores

LIBRARIES = ("numba", "numpy", "scipy", "pandas", "matplotlib", "seaborn")
PEERS = ("andrey-core", "causal-learn", "flopsearch", "hmmlearn", "pgmpy", "pyagrum", "tigramite")


def real_cores() -> int:
    """Physical cores that this process may use. A second hardware thread does not count."""
    return min(psutil.cpu_count(logical=False) or 1, available_cores())


def usable_threads(counts: list[int], granted: int) -> list[int]:
    """A thread count is timed only if the job really has that many cores."""
    return [count for count in counts if count <= min(granted, real_cores())]


def provenance(config: dict[str, Any], snakemake_version: str) -> dict[str, Any]:
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _commit(),
        "processor": _processor(),
        "cores": real_cores(),
        "memory_mb": psutil.virtual_memory().total // 10**6,
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version(), "snakemake": snakemake_version}
        | {name: version(name) for name in LIBRARIES + PEERS if list(distributions(name=name))},
        "config": config,
    }


def _commit() -> str:
    if not shutil.which("git"):
        return "unknown"
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())
