"""One table as CSV for programs, and as Markdown, HTML and LaTeX for readers."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from twoslice_experiments.pages import save_page

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
    "²": "$^2$",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row it would be read as an argument of the line break
}


P_VALUE = -1  # in place of a number of decimals


class Bold(str):
    """A cell to print in bold."""


class ReportTable(NamedTuple):
    caption: str
    numbers: pd.DataFrame
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def save(self, csv: str, md: str, tex: str, html: str) -> None:
        self.numbers.to_csv(csv, index=False, float_format="%.6g")
        save_page(f"{self.caption}\n\n{markdown(self.header, self.rows)}", md, html)
        Path(tex).write_text(self._latex(Path(tex).stem), "utf-8")

    def _latex(self, name: str) -> str:
        def line(cells: Sequence[str]) -> str:
            return " & ".join(map(_latex_cell, cells)) + r" \\"

        lines = [
            r"% Needs \usepackage{adjustbox,booktabs}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex_cell(self.caption)}}}",
            rf"\label{{tab:{name}}}",
            r"\begin{adjustbox}{max width=\textwidth, max totalheight=0.75\textheight}",
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
            r"\toprule",
            line(self.header),
            r"\midrule",
            *map(line, self.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def plain_table(caption: str, numbers: pd.DataFrame, /, **columns: tuple[str, int]) -> ReportTable:
    """`columns` maps each column of `numbers` to its heading and its number of decimals."""
    numbers = numbers.reindex(columns=list(columns))
    rows = [
        [
            cell if isinstance(cell, str) else number(cell, digits)
            for cell, (_, digits) in zip(row, columns.values(), strict=True)
        ]
        for row in numbers.itertuples(index=False)
    ]
    return ReportTable(caption, numbers, [heading for heading, _ in columns.values()], rows)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(_markdown_cell, cells))} |\n" for cells in lines)


def _markdown_cell(cell: str) -> str:
    text = re.sub(r"([\\|*<$])", r"\\\1", cell)
    return f"**{text}**" if isinstance(cell, Bold) else text


def _latex_cell(cell: str) -> str:
    text = cell.translate(str.maketrans(_LATEX))
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def number(value: float, digits: int = 2) -> str:
    if pd.isna(value):
        return "–"
    if digits == P_VALUE:
        return f"{value:.4f}" if value >= 0.0001 else "< 0.0001"
    return f"{value:,.{digits}f}"


def mean_and_deviation(mean: float, deviation: float, digits: int = 2) -> str:
    spread = "" if pd.isna(deviation) else f" ± {number(deviation, digits)}"
    return number(mean, digits) + spread
