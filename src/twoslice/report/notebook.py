"""A result as HTML, which a notebook shows. Users' names are escaped."""

from functools import singledispatch
from html import escape

import pandas as pd

from twoslice.api.decode import Decoded
from twoslice.api.forecast import Forecast
from twoslice.api.learn import Learned
from twoslice.api.monitor import Monitored
from twoslice.errors import counted

MOST_ROWS, MOST_COLUMNS = 10, 15


def summarise(result: object) -> str:
    # Without these classes, a notebook would typeset a name such as $x$ as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(_parts(result))}</div>'


@singledispatch
def _parts(result: object) -> list[str]:
    raise NotImplementedError(type(result))


@_parts.register
def _(learned: Learned) -> list[str]:
    edges = learned.edges[learned.edges.graph == "transition"].drop(columns="graph")
    edges = edges.sort_values("strength", ascending=False, kind="stable").dropna(axis=1, how="all")
    return [
        _heading("A learned network"),
        f'<pre style="white-space: pre-wrap">{escape(learned.summary)}</pre>',
        _table("edges", edges, "of the transition graph, strongest first"),
    ]


@_parts.register
def _(decoded: Decoded) -> list[str]:
    sequences = decoded.sequences
    title = f"Decoded {(sequences.status == 'ok').sum():,} of {counted(len(sequences), 'sequence')}"
    if decoded.accuracy is not None:
        title += f", matching {decoded.accuracy:.1%} of the class column"
    return [
        _heading(title),
        _table("sequences", sequences.dropna(axis=1, how="all")),
        _table("steps", decoded.steps),
    ]


@_parts.register
def _(found: Forecast) -> list[str]:
    sequences, horizon, _ = found._settings.shape
    source = "corrected by a backtest" if len(found.backtest) else "the model's own"
    title = f"A forecast of {counted(horizon, 'step')} for {counted(sequences, 'sequence')}"
    return [
        _heading(f"{title}. Its {100 * found._coverage:g}% intervals are {source}"),
        _table("steps", found.steps),
        _table("backtest", found.backtest),
    ]


@_parts.register
def _(monitored: Monitored) -> list[str]:
    alarms = monitored.alarms.sort_values("peak", ascending=False, kind="stable")
    return [_heading(monitored._summary()), _table("alarms", alarms, "highest peak first")]


def _heading(text: str) -> str:
    return f"<p><strong>{escape(text)}.</strong></p>"


def _table(attribute: str, table: pd.DataFrame, note: str = "") -> str:
    if table.empty:
        return ""
    rows = counted(len(table), "row")
    rows = f"the first {MOST_ROWS} of {rows}" if len(table) > MOST_ROWS else rows
    cells = table.head(MOST_ROWS).to_html(
        index=False, na_rep="", float_format="{:.5g}".format, max_cols=MOST_COLUMNS
    )
    return f"<p><code>.{attribute}</code>, {note}{', ' * bool(note)}{rows}:</p>{cells}"
