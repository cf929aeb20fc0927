"""A case is one job of the workflow. Its name is a part, and what that times, joined by dots."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from twoslice_experiments.config import Benchmarks

PARTS = {
    "networks": "learning:networks",
    "words": "learning:words",
    "panel": "real:panel",
    "real": "real:folder",
    "job": "sizes:job",
    "first": "sizes:first_call",
    "decoding": "hidden:decoding",
    "em": "hidden:em",
    "shapes": "hidden:shapes",
    "parallelism": "parallelism:parallelism",
}
SLOW_FOLDERS = ["servers"]  # a case for each of their files


def case_names(settings: Benchmarks, public: dict[str, list[str]]) -> Iterator[str]:
    """Those of the topic `speed`. `public` has the names in each data folder that can be had."""
    yield from ("networks", "words", "panel")
    for folder, names in public.items():
        if folder in SLOW_FOLDERS:
            yield from (f"real.{folder}.{name}" for name in names)
        else:
            yield f"real.{folder}"
    for part, jobs in {"job": settings.speed.jobs, "first": settings.speed.first_calls}.items():
        for job in jobs:
            *source, _ = job.split(".")
            if not source or source[-1] in public.get(source[0], []):
                yield f"{part}.{job}"


def run(case: str, settings: Benchmarks, data: Path, threads: int) -> pd.DataFrame:
    """`data` holds a folder for each public data set. Only `parallelism` uses the threads."""
    part, _, name = case.partition(".")
    measure = resolve_name(f"{__package__}.{PARTS[part]}")  # each loads only its own libraries
    arguments = [name, settings, data] if name else [settings]
    with warnings.catch_warnings(action="ignore"):
        rows = measure(settings, threads) if part == "parallelism" else measure(*arguments)
        return pd.DataFrame({"part": part} | row for row in rows)
