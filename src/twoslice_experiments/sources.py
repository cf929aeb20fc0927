"""Digests of the code that a job runs. Snakemake does not see edits under src/ without them."""

import hashlib
import inspect
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import grimp

SOURCE = Path(__file__).parent.parent
PACKAGES = "twoslice", "twoslice_experiments"
# These only check input, so editing them changes no result. Each rule lists its own settings.
CHECKS = "twoslice.errors", "twoslice_experiments.config"
# The data files that trials read, as patterns under SOURCE.
MODEL_FILES, NETWORK_FILES = "twoslice/examples/*.yaml", "twoslice_experiments/networks/*.json"


def code_hash(module: str, *patterns: str) -> str:
    """A digest of a module, of all that it imports from our packages, and of matching files."""
    modules = {module, *_import_graph().find_upstream_modules(module)}
    return _digest([*map(_file, modules), *_matching(patterns)])


def files_hash(*patterns: str) -> str:
    """A digest of the files under SOURCE that match the glob patterns."""
    return _digest(_matching(patterns))


def function_hash(function: Callable[..., object]) -> str:
    """A digest of the file that defines a function, if it has one."""
    file = getattr(inspect.getmodule(function), "__file__", None)
    return _digest([Path(file)] if file else [])


def settings_hash(settings: object, file: str | None) -> str:
    """A digest of plain values, and of a user's file if there is one."""
    return hashlib.sha256(
        repr([settings, _digest([Path(file)] if file else [])]).encode()
    ).hexdigest()[:16]


@cache
def _import_graph() -> grimp.ImportGraph:
    # No cache on disk: it would save little, and a cluster's jobs would all write to it at once.
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    for module in CHECKS:
        graph.remove_module(module)
    return graph


def _file(module: str) -> Path:
    path = SOURCE / module.replace(".", "/")
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _matching(patterns: Iterable[str]) -> list[Path]:
    return [file for pattern in patterns for file in SOURCE.glob(pattern)]


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]
