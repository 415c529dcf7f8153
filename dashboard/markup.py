"""Blocks as HTML and as files. Jinja escapes every value, so whatever a user wrote stays text."""

import re
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dashboard.blocks import Card, Heading, Listing, Note
from noisebench.reporting.rendering import Column, printable, to_csv, to_latex, to_markdown

TEMPLATES = Path(__file__).with_name("templates")
STYLE = (TEMPLATES / "style.css").read_text(encoding="utf-8")
# A table's downloads by suffix: the title, the media type and the writer.
DOWNLOADS = {
    "csv": ("CSV", "text/csv", to_csv),
    "md": ("Markdown", "text/markdown", to_markdown),
    "tex": ("LaTeX", "application/x-tex", to_latex),
}

environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
# Not `capitalize`, which would lower the rest.
environment.filters["sentence"] = lambda text: text[:1].upper() + text[1:]
environment.filters["breakable"] = lambda text: Markup("_<wbr>").join(printable(text).split("_"))
environment.filters["runs"] = lambda items: [(key, len([*run])) for key, run in groupby(items)]
macros: Any = environment.get_template("blocks.html").module


def to_html(
    block: Heading | Note | Listing | list[Card], href: Callable[[str], str] = str
) -> Markup:
    """`href` gives the address that a link has on this page."""
    match block:
        case Heading():
            return macros.heading(block)
        case Note():
            return macros.note(block, href)
        case Listing():
            return macros.table(block.table, _on_screen(block), block.colours, href)
        case _:
            return macros.cards(block, href)


def _on_screen(listing: Listing) -> list[tuple[Column, list[str]]]:
    """Return each column with the words that go before its cells. An algorithm goes before its
    method, so that one column names a line and can stay in view."""
    columns = sorted(
        listing.table.columns, key=lambda each: not (each.key or each.header in listing.leading)
    )
    algorithms = [each for each in columns if each.cells and each.cells[0].style == "algorithm"]
    before = [cell.text for each in algorithms for cell in each.cells]
    return [
        (each, before if each.cells and each.cells[0].style == "method" else [])
        for each in columns
        if each not in algorithms
    ]


def file_stem(name: str) -> str:
    """A name may come from a submission, and must not choose where a file goes."""
    return re.sub(r"[^\w-]+", "_", name)[-60:].strip("_") or "_"
