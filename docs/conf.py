"""Builds the manual as a site: `make docs`. The README is its first page, and gives its menu."""

import inspect
import re
from html import escape
from importlib.metadata import version as installed_version
from io import StringIO
from typing import Any

from docutils import nodes
from matplotlib import rc_context
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image
from sphinx.application import Sphinx
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app as command

project, release = "twoslice", installed_version("twoslice")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "results/reference/**.md", "tests/**README.md"]
myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 3
smartquotes = False  # which would turn --auto into a dash
default_role, autodoc_typehints, napoleon_use_ivar = "code", "none", True
html_theme, html_title, html_math_renderer = "furo", f"twoslice {release}", "svg"
html_show_copyright = html_copy_source = False


def menu(readme: str) -> str:
    """Each column of the README's table of pages becomes a part of the menu, under its heading."""
    lines = readme.partition("## Manual")[2].splitlines()
    rows = [line.split("|")[1:-1] for line in lines if line.startswith("|")]
    parts = []
    for caption, *cells in zip(*rows, strict=True):
        links = re.findall(r"\[(.+?)\]\((.+?)\)", "".join(cells))
        pages = (f"{title} <{page}>" for title, page in links)
        parts.append("\n".join(["```{toctree}", ":hidden:", f":caption:{caption}", *pages, "```"]))
    return "\n".join(parts)


def python_reference() -> str:
    entries = []
    for name in sorted(twoslice.__all__, key=lambda name: (name[0].isupper(), name)):
        if inspect.isfunction(getattr(twoslice, name)):
            entries.append(f".. autofunction:: twoslice.{name}")
        else:
            # A class that documents no arguments is not for users to construct.
            hidden = "()" * ("Args:" not in getattr(twoslice, name).__doc__)
            members = " variables, to_dict, save" if name == "Model" else ""
            entries.append(f".. autoclass:: twoslice.{name}{hidden}\n   :members:{members}")
    return "\n".join(f"```{{eval-rst}}\n{entry}\n```" for entry in entries)


def command_reference() -> str:
    names = [each.callback.__name__ for each in command.registered_commands]
    helps = (CliRunner().invoke(command, [n, "--help"], prog_name="twoslice") for n in names)
    return "\n".join(
        f"### twoslice {name}\n\n```text\n{result.stdout}```"
        for name, result in zip(names, helps, strict=True)
    )


def complete_page(app: Sphinx, name: str, source: list[str]) -> None:
    if name == root_doc:
        source[0] += "\n" + menu(source[0])
    elif name == "docs/reference":
        source[0] += f"\n## Python\n\n{python_reference()}\n\n## Commands\n\n{command_reference()}"
    elif name.startswith(("results/", "tests/")):  # linked from the pages, and not in the menu
        title = "" if source[0].startswith("#") else f"# {name.rpartition('/')[2]}\n\n"
        source[0] = f"---\norphan: true\n---\n{title}{source[0]}"


def write_math(writer: Any, node: nodes.Element) -> None:
    """As a drawing, which needs no script or font from elsewhere."""
    formula, file = " ".join(node.astext().split()), StringIO()
    with rc_context({"savefig.transparent": True}):
        font = FontProperties(size=14, math_fontfamily="stix")
        depth = math_to_image(f"${formula}$", file, font, dpi=72, format="svg")
    is_block = isinstance(node, nodes.math_block)
    place = "display: block; margin: 1em auto" if is_block else f"vertical-align: {-depth}pt"
    style = f"fill: currentColor; overflow: visible; max-width: 100%; {place}"
    drawing = file.getvalue().partition("<svg")[2].rstrip()
    writer.body.append(f'<svg role="img" aria-label="{escape(formula)}" style="{style}"{drawing}')
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.connect("source-read", complete_page)
    app.add_html_math_renderer("svg", (write_math, None), (write_math, None))
