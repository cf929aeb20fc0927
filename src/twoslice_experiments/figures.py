"""The figures' common look."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import seaborn as sns
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

COLOURS = sns.color_palette("colorblind")
MARKERS = "os^D*vPX<>ph"
SETTINGS = {"text.parse_math": False, "pdf.fonttype": 42}  # publishers refuse the default, Type 3


def new_figure(width: float, height: float) -> Figure:
    """The size is in inches."""
    sns.set_theme("paper", "whitegrid", COLOURS, font_scale=1.15, rc=SETTINGS)
    return Figure((width, height), layout="constrained")


def save_figure(figure: Figure, png: str, pdf: str) -> None:
    figure.savefig(png, dpi=150)
    figure.savefig(pdf, metadata={"CreationDate": None})


def point_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each name has a shape of its own, so that colour is not all that tells them apart."""
    looks = zip(names, cycle(MARKERS), cycle(COLOURS), strict=False)
    return {
        name: {"marker": marker, "color": colour, "linestyle": "", "alpha": 0.85, "markersize": 7}
        for name, marker, colour in looks
    }


def log_axis(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers."""
    axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axis.set_minor_formatter(NullFormatter())
