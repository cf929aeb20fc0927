"""The figure that every picture is drawn on, and its colours."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np
from matplotlib import rcParams, style
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.text import Text

from twoslice.compute import Floats
from twoslice.report.names import warn_of_missing_characters

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
INK = "#222222"
DOTS_PER_INCH = 130
# A variable named like $x$ must not be typeset as mathematics.
SETTINGS = {"text.parse_math": False, "font.size": 9, "figure.dpi": DOTS_PER_INCH}
USERS_SETTINGS = ("font.family", "font.sans-serif", "font.serif", "pdf.", "ps.", "svg.")

Choices = ParamSpec("Choices")


@contextmanager
def _styled() -> Iterator[None]:
    """Only fonts and file formats follow the user's style, as our colours need a white page."""
    kept: Any = {key: rcParams[key] for key in rcParams if key.startswith(USERS_SETTINGS)}
    with style.context(["default", SETTINGS | kept]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Picture(Figure):
    """A figure that keeps its style whenever it is rendered, and that a notebook shows."""

    def draw(self, renderer: Any) -> None:
        with _styled():
            super().draw(renderer)

    def get_tightbbox(self, *arguments: Any, **keywords: Any) -> Any:
        with _styled():
            return super().get_tightbbox(*arguments, **keywords)

    def _repr_png_(self) -> bytes:
        self.savefig(file := BytesIO(), format="png", dpi="figure", facecolor="auto")
        return file.getvalue()


def styled(draw: Callable[Choices, Picture]) -> Callable[Choices, Picture]:
    """For a function that draws a whole picture."""

    @wraps(draw)
    def draw_styled(*arguments: Choices.args, **keywords: Choices.kwargs) -> Picture:
        with _styled():
            picture = draw(*arguments, **keywords)
            warn_of_missing_characters(text.get_text() for text in picture.findobj(Text))
        return picture

    return draw_styled


def save_picture(draw: Callable[[], Figure], path: Path) -> None:
    with _styled():
        draw().savefig(path)


@cache
def distinct_colours(count: int) -> Floats:
    """Rows of red, green and blue. Past the palette, each is the furthest from all before it."""
    chosen = to_rgba_array([BLUE, ORANGE, GREEN, PINK, SKY, RED])[:count, :3]
    grid = np.array(list(product(np.linspace(0.1, 0.9, 11), repeat=3)))
    lightness = grid @ [0.3, 0.6, 0.1]
    grid = grid[(lightness > 0.25) & (lightness < 0.7)]  # unlike both the ink and the page
    while len(chosen) < count:
        distances = np.square(grid[:, None] - chosen) @ [2, 4, 3]  # roughly as the eye weighs them
        chosen = np.vstack([chosen, grid[distances.min(axis=1).argmax()]])
    return chosen
