"""Fills the pages that quote figures from the tables of results/reference/: `make pages`.

Their texts are the Jinja templates in docs/templates/. A sentence that compares figures in words
stands beside a `claim`, so that a renewed table cannot make it false unnoticed.
"""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from twoslice_experiments.provenance import ROOT

TABLES = ROOT / "results/reference/tables"
HEADLINES = re.compile(r"(?<=\n## Results\n\n).*?(?=\n## )", re.DOTALL)


def rows(tables: Path, name: str, /, **where: Any) -> pd.DataFrame:
    """The rows of a table that have these values. A list allows any of its values."""
    table = pd.read_csv(tables / f"{name}.csv")
    for column, wanted in where.items():
        table = table[table[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    if table.empty:
        raise LookupError(f"{name} has no row with {where}")
    return table


def row(tables: Path, name: str, /, **where: Any) -> pd.Series:
    found = rows(tables, name, **where)
    if len(found) > 1:
        raise LookupError(f"{name} has {len(found)} rows with {where}")
    return found.iloc[0]


def claim(holds: bool) -> str:
    if not holds:
        raise ValueError("the tables contradict the sentence at this line of the template")
    return ""


def figure(value: float, style: str) -> str:
    """The style is Python's, such as `.2f` or `.0%`."""
    if pd.isna(value):
        raise ValueError("a figure is missing from its table")
    return f"{value:,{style}}"


def span(values: pd.Series, style: str) -> str:
    least, most = figure(values.min(), style), figure(values.max(), style)
    return least if least == most else f"{least} to {most}"


def contest(values: Iterable[float], style: str, best: str = "max") -> str:
    """Cells of a table, with the best as printed in bold."""
    series = pd.Series(list(values))
    winner, cells = figure(series.agg(best), style), (figure(value, style) for value in series)
    return " | ".join(f"**{cell}**" if cell == winner else cell for cell in cells)


def filled_pages(tables: Path = TABLES) -> dict[Path, str]:
    """The text that each page should have. Of the README, only one section is filled."""
    jinja = Environment(
        loader=FileSystemLoader(ROOT / "docs/templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.globals.update(rows=partial(rows, tables), row=partial(row, tables), claim=claim)
    jinja.filters.update(figure=figure, span=span, contest=contest)
    readme, headlines = ROOT / "README.md", jinja.get_template("headlines.md.jinja").render()
    return {
        readme: HEADLINES.sub(lambda _: headlines, readme.read_text("utf-8")),
        ROOT / "docs/results.md": jinja.get_template("results.md.jinja").render(),
    }


if __name__ == "__main__":
    for page, text in filled_pages().items():
        page.write_text(text, "utf-8")
