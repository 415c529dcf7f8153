"""The pages as files: each table in three formats, each chart as SVG, and one HTML page."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import vl_convert
from markupsafe import Markup

from dashboard import markup
from dashboard.blocks import Block, Controls, Figure, Heading, Listing
from dashboard.charts.parts import to_spec
from dashboard.content import PAGES, BenchmarkPage, papers
from dashboard.library import Library
from dashboard.markup import DOWNLOADS, file_stem
from dashboard.selection import Selection
from noisebench import locations
from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.reporting.rendering import Table
from noisebench.reporting.tables import benchmark_tables
from noisebench.results.leaderboard import Leaderboard, leaderboards
from noisebench.results.loading import find_benchmarks, no_results

INDEX = "index.html"
SIGNATURE = '<meta name="generator" content="noisebench">'
PRINT_STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"}
    | {"gridColor": "#e8eaee"},
    "legend": {"labelFontSize": 12, "titleFontSize": 12},
}


@dataclass(frozen=True)
class Chapter:
    anchor: str  # also the folder of its files
    heading: Heading
    sections: dict[str, list[Markup]]


def write_report(folders: Sequence[Path], out: Path, by: str | None, against: str | None) -> Path:
    """Returns the page. Files of an earlier report are replaced, and no others are touched."""
    if empty := [folder for folder in folders if not find_benchmarks(folder)]:
        raise no_results(empty)
    library = Library(folders, locations.LEADERBOARD)
    if library.problems:
        raise UserError("\n".join(library.problems))
    boards = leaderboards(list(library.benchmarks.values()), by, against)
    index = out / INDEX
    try:
        if index.exists() and SIGNATURE.encode() not in index.read_bytes():
            raise UserError(f"{index}: noisebench did not write it. Name another folder in --out.")
        chapters: list[Chapter] = []
        for board in boards:
            anchor = file_stem(board.benchmark.name)
            while anchor.casefold() in (chapter.anchor.casefold() for chapter in chapters):
                anchor += f"_{len(chapters) + 1}"
            chapters.append(_chapter(library, board, out / anchor))
        page = markup.environment.get_template("report.html")
        write_text(
            index,
            page.render(chapters=chapters, style=Markup(markup.STYLE), signature=Markup(SIGNATURE)),
        )
    except OSError as error:
        raise UserError(
            f"{out}: cannot write the report ({error.strerror}). Name another folder in --out."
        ) from None
    return index


def _chapter(library: Library, board: Leaderboard, folder: Path) -> Chapter:
    title = board.results.title
    chosen = {"benchmark": title, "by": board.by, "against": board.against}
    ask = Controls({key: [answer] for key, answer in chosen.items()})
    # The pages show one test set at a time, and the files hold them all.
    for table in benchmark_tables(board, settings=True):
        _write_table(table, folder)
    sections = {
        # The heading, which every page starts with, stands once.
        page.title: _write_blocks(list(page.build(library, ask))[1:], folder)
        for page in PAGES
        if isinstance(page, BenchmarkPage) and not page.lack(board)
    }
    if reported := papers.tables_of(board.benchmark.name):
        sections["Papers"] = _write_blocks(papers.table_blocks(library, reported), folder)
    return Chapter(folder.name, Selection(library, title, ask).heading(), sections)


def _write_blocks(blocks: Iterable[Block], folder: Path) -> list[Markup]:
    parts = []
    for block in blocks:
        if isinstance(block, tuple):
            parts.append(
                markup.macros.figures([(each, _write_svg(each, folder)) for each in block])
            )
            continue
        if isinstance(block, Listing):
            _write_table(block.table, folder)
            parts.append(markup.macros.title(block.table.title))
        parts.append(markup.to_html(block))
    return parts


def _write_table(table: Table, folder: Path) -> None:
    for suffix, (*_, write) in DOWNLOADS.items():
        write_text(folder / "tables" / f"{file_stem(table.name)}.{suffix}", write([table]))


def _write_svg(figure: Figure, folder: Path) -> str:
    """Returns the chart as a data address, so that the page needs no other file."""
    svg = vl_convert.vegalite_to_svg(
        to_spec(figure.chart), config=PRINT_STYLE, allowed_base_urls=[]
    )
    write_text(folder / "charts" / f"{figure.name}.svg", svg)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
