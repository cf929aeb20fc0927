"""Tables to draw, and what can be read off a figure."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.text import Text

import twoslice


def quietly(function, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=twoslice.ResultWarning):
        return function(*arguments, **options)


def plant(size, rows=400, seed=0, prefix="sensor_"):
    """A tree of lagged links with alternating signs. The class shifts the last reading."""
    rng, states = np.random.default_rng(seed), np.arange(rows) // 50 % 2
    values = rng.normal(size=(rows, size))
    for child in range(1, size):
        values[1:, child] += (-1) ** child * 0.7 * values[:-1, (child - 1) // 3]
    values[:, -1] += 4 * states
    table = pd.DataFrame(values).add_prefix(prefix)
    return table.assign(state=np.array(["fine", "worn"])[states])


def texts(figure):
    """The box of each text that is shown."""
    figure.draw_without_rendering()
    hidden = set()
    for panel in figure.findobj(lambda artist: hasattr(artist, "xaxis")):
        for axis in (panel.xaxis, panel.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks(), axis.get_majorticklocs()
            shown = [tick.label1 for tick, at in zip(*ticks, strict=True) if low <= at <= high]
            kept = {*shown, axis.label} if panel.axison else set()
            hidden |= {*axis.findobj(Text)} - kept
    found = (text for text in figure.findobj(Text) if text.get_visible() and text not in hidden)
    return [(text.get_text(), text.get_window_extent()) for text in found if text.get_text()]


def faults(figure):
    """The texts that leave the page or overlap."""
    found, page = texts(figure), figure.bbox.padded(1)
    outside = [text for text, box in found if page.count_contains(box.corners()) < 4]
    inner = [(text, box.padded(-0.5)) for text, box in found]
    return outside + [
        (a, b) for (a, one), (b, other) in combinations(inner, 2) if one.overlaps(other)
    ]


def titles(figure):
    return [panel.get_title("left").partition(":")[0] for panel in figure.axes]
