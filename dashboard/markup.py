"""Blocks as HTML. Jinja escapes every value, so whatever a user wrote stays text."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dashboard.blocks import Card, Heading, Listing, Note
from noisebench.reporting.columns import MARK_MEANINGS, MARK_NAMES
from noisebench.reporting.rendering import Column, printable
from noisebench.reporting.reproduction import NOT_RUN

TEMPLATES = Path(__file__).with_name("templates")
STYLE = (TEMPLATES / "style.css").read_text(encoding="utf-8")

PUBLISHED = "published"
MEANINGS = {MARK_NAMES[mark]: meaning for mark, meaning in MARK_MEANINGS.items()}
MEANINGS[PUBLISHED] = "some or all of its runs come from an accepted entry, not from your folder."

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
environment.globals["meanings"] = MEANINGS
macros: Any = environment.get_template("blocks.html").module


@dataclass
class Cell:
    text: str
    kind: str  # its class in the style sheet
    spread: str = ""
    colour: str = ""
    marks: list[str] = field(default_factory=list)


def to_html(block: Heading | Note | Listing | list[Card]) -> Markup:
    match block:
        case Heading():
            return macros.heading(block)
        case Note():
            return macros.note(block)
        case Listing():
            return _listing(block)
        case _:
            return macros.cards(block)


def _listing(listing: Listing) -> Markup:
    table = listing.table
    columns = [
        _methods(listing, column)
        if column.header == "Method" and listing.colours
        else [_cell(column, text) for text in column.cells]
        for column in table.columns
    ]
    lines = list(zip(*columns, strict=True))
    notes = list(table.notes)
    if any(PUBLISHED in cell.marks for line in lines for cell in line):
        notes.append(f"{PUBLISHED}: {MEANINGS[PUBLISHED]}")
    return macros.table(table, lines, notes)


def _cell(column: Column, text: str) -> Cell:
    if column.figure and text == NOT_RUN:
        return Cell(text, "figure absent")
    if column.figure:
        mean, sign, sd = text.partition("±")
        return Cell(mean, "figure", sign + sd)
    if column.header == "Verdict":
        return Cell(text, f"verdict {text}")
    return Cell(text, "long" if len(text) > 28 else "word")


def _methods(listing: Listing, column: Column) -> list[Cell]:
    """A cell is a label, then perhaps its marks in brackets, then perhaps its setting."""
    lines, cells = listing.table.lines, []
    for text, label, setting in zip(column.cells, lines["label"], lines["setting"], strict=True):
        rest = text.removeprefix(label)
        marks: list[str] = []
        if found := re.match(r" \((.*?)\)", rest):
            rest, marks = rest[found.end() :], found[1].split(", ")
        if setting in listing.published:
            marks.append(PUBLISHED)
        cells.append(Cell(label + rest, "method", colour=listing.colours[label], marks=marks))
    return cells
