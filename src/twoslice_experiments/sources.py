"""Digests of the code that a job runs. Snakemake does not see edits under src/ without them."""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterable
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# These only check input, and the settings are parameters of their own.
CHECKS = {"errors", "experiments.config"}


def code_hash(module: str, *data: str) -> str:
    """A digest of a module, of all that it imports from the package, and of folders of data."""
    modules, waiting = set(), {module}
    while waiting:
        modules.add(name := waiting.pop())
        imported = re.findall(
            r"^from twoslice\.([\w.]+) import", _file(name).read_text("utf-8"), re.M
        )
        waiting |= set(imported) - modules - CHECKS
    stored = (file for folder in data for file in (PACKAGE / folder).iterdir())
    return _digest([*map(_file, modules), *stored])


def folder_hash(folder: str) -> str:
    files = (PACKAGE / folder).rglob("*")
    return _digest(file for file in files if file.suffix in (".py", ".yaml", ".csv"))


def file_hash(function: Callable[..., object]) -> str:
    """Of the file that defines a function, if it has one."""
    file = getattr(inspect.getmodule(function), "__file__", None)
    return _digest([Path(file)] if file else [])


def _file(module: str) -> Path:
    path = PACKAGE / module.replace(".", "/")
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]
