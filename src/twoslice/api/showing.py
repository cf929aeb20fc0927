"""How a result shows itself. The pictures are a layer above, and matplotlib is slow to load."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Variables = str | Iterable[str] | None


class Shown:
    """A result with a picture, and a summary for notebooks."""

    def _draw(self, picture: str, *choices: object) -> "Figure":
        return import_module(f"twoslice.report.{picture}").draw(self, *choices)

    def _repr_html_(self) -> str:
        return import_module("twoslice.report.notebook").summarise(self)
