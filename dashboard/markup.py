"""Blocks as HTML and as files. Jinja escapes every value, so whatever a user wrote stays text."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dashboard.blocks import Card, Heading, Listing, Note
from noisebench.reporting.rendering import printable, to_csv, to_latex, to_markdown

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
macros: Any = environment.get_template("blocks.html").module


def to_html(block: Heading | Note | Listing | list[Card]) -> Markup:
    match block:
        case Heading():
            return macros.heading(block)
        case Note():
            return macros.note(block)
        case Listing():
            return macros.table(block.table, block.colours)
        case _:
            return macros.cards(block)


def file_stem(name: str) -> str:
    """A name may come from a submission, and must not choose where a file goes."""
    return re.sub(r"[^\w-]+", "_", name)[-60:].strip("_") or "_"
