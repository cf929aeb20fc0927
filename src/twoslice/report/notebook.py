"""Results as HTML, which a notebook shows. Users' names are escaped."""

from html import escape
from typing import Any

import pandas as pd

from twoslice.errors import counted, listing

MOST_ROWS, MOST_COLUMNS = 10, 15


def learned(edges: pd.DataFrame, summary: str) -> str:
    edges = edges[edges.graph == "transition"].drop(columns="graph")
    edges = edges.sort_values("strength", ascending=False, kind="stable").dropna(axis=1, how="all")
    text = f'<pre style="white-space: pre-wrap">{escape(summary)}</pre>'
    table = _table("edges", edges, "of the transition graph, strongest first, ")
    return _page("A learned network", text, table)


def decoded(steps: pd.DataFrame, sequences: pd.DataFrame, accuracy: float | None) -> str:
    title = f"Decoded {(sequences.status == 'ok').sum():,} of {counted(len(sequences), 'sequence')}"
    if accuracy is not None:
        title += f", matching {accuracy:.1%} of the class column"
    filled = sequences.dropna(axis=1, how="all")
    return _page(title, _table("sequences", filled), _table("steps", steps))


def forecast(steps: pd.DataFrame, backtest: pd.DataFrame, coverage: float) -> str:
    horizon, sequences = steps.ahead.max(), (steps.ahead == 1).sum()
    source = "corrected by a backtest" if len(backtest) else "the model's own"
    title = f"A forecast of {counted(horizon, 'step')} for {counted(sequences, 'sequence')}"
    title += f". Its {100 * coverage:g}% intervals are {source}"
    return _page(title, _table("steps", steps), _table("backtest", backtest))


def monitored(title: str, alarms: pd.DataFrame) -> str:
    alarms = alarms.sort_values("peak", ascending=False, kind="stable")
    return _page(title, _table("alarms", alarms, "highest peak first, "))


def describe_alarms(found: Any) -> str:
    """Of what `monitor` returns."""
    steps, adapted = found.steps, found.adapted
    text = f"{steps.alarm.sum():,} of {counted(len(steps), 'row')} over the limit of "
    text += f"{found.limit:.3g}, in {counted(len(found.alarms), 'incident')}"
    if unscored := (~steps.scored).sum():
        text += f"; {counted(unscored, 'row')} could not be scored"
    if len(adapted):
        names, first = listing(adapted.variable.unique()), adapted.time.iloc[0]
        text += f"; adapted to {names}, first taken as normal at {first}"
    return text


def _page(title: str, *parts: str) -> str:
    content = f"<p><strong>{escape(title)}.</strong></p>{''.join(parts)}"
    # Without these classes, a notebook would typeset a name such as $x$ as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def _table(attribute: str, table: pd.DataFrame, note: str = "") -> str:
    if table.empty:
        return ""
    rows = counted(len(table), "row")
    rows = f"the first {MOST_ROWS} of {rows}" if len(table) > MOST_ROWS else rows
    cells = table.head(MOST_ROWS).to_html(
        index=False, na_rep="", float_format="{:.5g}".format, max_cols=MOST_COLUMNS
    )
    return f"<p><code>.{attribute}</code>, {note}{rows}:</p>{cells}"
