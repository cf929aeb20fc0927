"""What the pictures share."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
LONGEST_LABEL = 24
# A variable named like $x$ must not be typeset as mathematics.
SETTINGS: Any = {"text.parse_math": False, "text.usetex": False, "font.size": 9}


def save_picture(draw: Callable[[], Figure], path: Path) -> None:
    with rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw().savefig(path, dpi=130)


def short(name: object) -> str:
    text = " ".join(str(name).split())
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
