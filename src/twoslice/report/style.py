"""What every picture shares: the figure, its colours, and the labels for users' names."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from io import BytesIO
from itertools import product, takewhile
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np
from matplotlib import rcParams, style
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import TextToPath

from twoslice.compute import Floats
from twoslice.data.table import Names
from twoslice.errors import InputError, listed, listing, nearest, warn

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
PINK, SKY, RED = "#CC79A7", "#56B4E9", "#D55E00"
INK = "#222222"
DOTS_PER_INCH = 130
# A variable named like $x$ must not be typeset as mathematics.
SETTINGS = {"text.parse_math": False, "font.size": 9, "figure.dpi": DOTS_PER_INCH}
USERS_SETTINGS = ("font.family", "font.sans-serif", "font.serif", "pdf.", "ps.", "svg.")
LONGEST_LABEL = 28
CONTEXT = 5  # characters kept on either side of the part that tells long names apart
MOST_CHOSEN = 24

Arguments = ParamSpec("Arguments")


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


def styled(draw: Callable[Arguments, Picture]) -> Callable[Arguments, Picture]:
    """For a function that draws a whole picture."""

    @wraps(draw)
    def draw_styled(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Picture:
        with _styled():
            picture = draw(*arguments, **keywords)
            _warn_of_missing_characters(text.get_text() for text in picture.findobj(Text))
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


def chosen_variables(
    variables: Names, known: Collection[str], most: int = MOST_CHOSEN
) -> list[str]:
    """The user's choice, checked. None gives an empty list."""
    if variables is None:
        return []
    names = list(dict.fromkeys(map(str, listed(variables))))
    if not 0 < len(names) <= most:
        raise InputError(f"a picture takes 1 to {most} variables, not {len(names):,}")
    for name in names:
        if name not in known:
            raise InputError(f"there is no variable {name!r} to draw; {nearest(name, known)}")
    return names


def labels_of(names: Iterable[object]) -> dict[str, str]:
    """A label of one line for each name. Long names are cut, but never so that two look alike."""
    lines = {str(name): " ".join(str(name).split()) for name in names}
    cut = _cut_apart(set(lines.values()))
    counts = Counter(cut[line] for line in lines.values())
    return {
        name: cut[line] if counts[cut[line]] == 1 else repr(name) for name, line in lines.items()
    }


def _cut_apart(names: set[str]) -> dict[str, str]:
    half, alike = LONGEST_LABEL // 2, defaultdict(list)
    for name in names:
        is_short = len(name) <= LONGEST_LABEL
        alike[name if is_short else f"{name[:half]}…{name[1 - half :]}"].append(name)
    labels: dict[str, str] = {}
    for label, group in alike.items():
        labels |= {group[0]: label} if len(group) == 1 else _keep_differences(group)
    return labels


def _keep_differences(names: list[str]) -> dict[str, str]:
    """For long names that begin and end alike: cut the common start and end instead."""
    start = _shared_start(names) - CONTEXT
    end = max(_shared_start([name[start:][::-1] for name in names]) - CONTEXT, 0)
    middles = {name: name[start : len(name) - end] for name in names}
    cut = _cut_apart(set(middles.values()))
    return {
        name: f"{name[: CONTEXT + 2]}…{cut[middle]}{'…' if end else ''}"
        for name, middle in middles.items()
    }


def _shared_start(names: list[str]) -> int:
    return len([*takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))])


def text_size(text: str, font_size: float) -> tuple[float, float]:
    """The width and the height, in points."""
    font, lines = FontProperties(size=font_size), text.splitlines()
    widths = (TextToPath().get_text_width_height_descent(line, font, False)[0] for line in lines)
    return max(widths, default=0), 1.3 * font_size * len(lines)


def _warn_of_missing_characters(texts: Iterable[str]) -> None:
    """One warning for a picture, where matplotlib would give one for each character and drawing."""
    fonts = [
        get_font(findfont(FontProperties(family=[family]))) for family in rcParams["font.family"]
    ]
    written = dict.fromkeys("".join(texts).replace("\n", ""))
    if missing := [c for c in written if not any(font.get_char_index(ord(c)) for font in fonts)]:
        warn(
            f"the picture's font lacks {listing(missing)}, so some names have boxes in their "
            "place; add a font that has them to font.family in matplotlib's settings (matplotlibrc)"
        )
