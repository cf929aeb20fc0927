"""Users' names as labels in a picture."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import TextToPath

from twoslice.errors import listing, warn

LONGEST_LABEL = 28
CONTEXT = 5  # characters kept on either side of the part that tells long names apart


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
        name: f"{name[: CONTEXT + 2]}…{cut[middle]}{'…' * (end > 0)}"
        for name, middle in middles.items()
    }


def _shared_start(names: list[str]) -> int:
    return len([*takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))])


def text_size(text: str, font_size: float) -> tuple[float, float]:
    """The width and the height, in points."""
    font, lines = FontProperties(size=font_size), text.splitlines()
    widths = (TextToPath().get_text_width_height_descent(line, font, False)[0] for line in lines)
    return max(widths, default=0), 1.3 * font_size * len(lines)


def warn_of_missing_characters(texts: Iterable[str]) -> None:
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
