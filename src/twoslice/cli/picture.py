"""The picture that a command writes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from twoslice.errors import InputError, warn


def write_picture(plot: Callable[..., Any], path: Path, **choices: object) -> None:
    """Some names are known only after the work, which a slip in one must not throw away."""
    from twoslice.report.style import save_picture

    try:
        save_picture(partial(plot, **choices), path)
    except InputError as error:
        warn(f"{path.name} is the default picture, as {error}")
        save_picture(plot, path)
