"""Markdown as a page of the report."""

from pathlib import Path

from markdown_it import MarkdownIt

# The report also shows the findings within a page of its own, which these styles must not reach.
STYLE = """
.twoslice { font: 15px/1.45 sans-serif; color: #111; margin: 1em; }
.twoslice h1, .twoslice h2 { font-size: 1.25em; font-weight: bold; margin: 1em 0 0.4em; }
.twoslice p, .twoslice li { max-width: 60em; margin: 0.4em 0; }
.twoslice ul { list-style: disc; padding-left: 1.5em; }
.twoslice table { border-collapse: collapse; margin: 0.8em 0; }
.twoslice th, .twoslice td { border-bottom: 1px solid #ccc; padding: 0.3em 0.7em; }
.twoslice th { text-align: left; }
"""


def save_page(markdown: str, md: str, html: str) -> None:
    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(markdown)
    page = f'<meta charset="utf-8">\n<style>{STYLE}</style>\n<div class="twoslice">\n{body}</div>\n'
    Path(md).write_text(markdown, "utf-8")
    Path(html).write_text(page, "utf-8")
