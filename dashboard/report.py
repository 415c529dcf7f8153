"""The pages as a static site, with each table in three formats and each chart as SVG and PDF."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qsl, quote

from markupsafe import Markup

from dashboard import markup
from dashboard.blocks import Block, Controls, Figure, Listing, Source
from dashboard.charts import sizing
from dashboard.charts.parts import to_spec
from dashboard.content import PAGE_AT, PAGES, BenchmarkPage, Page, method, papers
from dashboard.library import Library
from dashboard.markup import DOWNLOADS, file_stem
from dashboard.selection import Selection
from noisebench.errors import UserError
from noisebench.files import atomic_write, write_text
from noisebench.reporting.paper import Style
from noisebench.reporting.rendering import Table
from noisebench.reporting.tables import benchmark_tables, differences_name
from noisebench.results.loading import find_benchmarks, no_results
from noisebench.results.summaries import View

INDEX = "index.html"
METHODS = "methods"  # the folder of the methods' own pages
SIGNATURE = '<meta name="generator" content="noisebench">'
_LIVE_ONLY = ("export",)


class _Reader(Controls):
    """A file's reader can pick nothing, so each option is shown in turn."""

    def each(
        self, key: str, label: str, options: Mapping[str, str], default: str = ""
    ) -> list[str]:
        return list(options)


def open_library(folders: Sequence[Path], by: str | None, against: str | None) -> Library:
    if empty := [folder for folder in folders if not find_benchmarks(folder)]:
        raise no_results(empty)
    library = Library(folders, by=by, against=against)
    _refuse_damage(library)
    return library


def write_report(library: Library, out: Path, methods: list[str], style: Style) -> Path:
    """Return the front page. Files of an earlier report are replaced, and no others are touched."""
    try:
        _Site(library, out, methods, style).write()
    except OSError as error:
        raise UserError(
            f"{out}: cannot write the report ({error.strerror}). Name another folder in --out."
        ) from None
    return out / INDEX


def _refuse_damage(library: Library) -> None:
    if library.problems:
        raise UserError("\n".join(dict.fromkeys(library.problems)))


@dataclass(frozen=True)
class _Site:
    library: Library
    out: Path
    methods: list[str]
    style: Style

    @cached_property
    def _benchmarks(self) -> dict[str, str]:
        """Each benchmark's folder, by title."""
        names = {title: each.benchmark.name for title, each in self.library.benchmarks.items()}
        return _distinct_stems(names, taken=[METHODS, "tables"])

    @cached_property
    def _methods(self) -> dict[str, str]:
        """Each method's folder, by label."""
        stems = _distinct_stems({label: label for label in method.labels_in(self.library)})
        return {label: f"{METHODS}/{stem}" for label, stem in stems.items()}

    def write(self) -> None:
        pages = {title: self._pages_of(title) for title in self._benchmarks}
        files = [
            f"{self._benchmarks[title]}/{each.path}.html"
            for title in pages
            for each in pages[title]
        ]
        for file in (INDEX, *files, *(f"{each}/{INDEX}" for each in self._methods.values())):
            if (path := self.out / file).exists() and SIGNATURE.encode() not in path.read_bytes():
                raise UserError(
                    f"{path}: noisebench did not write it. Name another folder in --out."
                )
        for title, its_pages in pages.items():
            self._write_benchmark(title, its_pages)
        menu = {"Overview": INDEX}
        menu |= {title: f"{folder}/leaderboard.html" for title, folder in self._benchmarks.items()}
        for label, folder in self._methods.items():
            blocks = method.blocks(self.library, self._ask(name=label))
            self._write_page(f"{folder}/{INDEX}", PAGE_AT["method"], label, menu, blocks)
        blocks = PAGES[0].build(self.library, self._ask())
        self._write_page(INDEX, PAGES[0], PAGES[0].title, menu, blocks)

    def _ask(self, **chosen: str) -> Controls:
        answers = {key: [answer] for key, answer in chosen.items()}
        return _Reader(answers | {"method": self.methods}, self.style)

    def _pages_of(self, title: str) -> list[Page]:
        board = self.library.boards[title]
        pages: list[Page] = [
            page
            for page in PAGES
            if isinstance(page, BenchmarkPage)
            and page.path not in _LIVE_ONLY
            and not page.lack(board)
        ]
        return [*pages, PAGE_AT["papers"]] if papers.tables_of(board) else pages

    def _write_benchmark(self, title: str, pages: list[Page]) -> None:
        library, folder, board = self.library, self._benchmarks[title], self.library.boards[title]
        menu = {"Overview": INDEX} | {page.title: f"{folder}/{page.path}.html" for page in pages}
        ask = self._ask(benchmark=title)
        selection = Selection(library, title, ask)
        for table in benchmark_tables(board, settings=True):
            self._write_table(selection.listing(table).table, self.out / folder)
        for page in pages:
            blocks = (
                page.build(library, ask)
                if isinstance(page, BenchmarkPage)
                else papers.table_blocks(library, papers.tables_of(board))
            )
            self._write_page(menu[page.title], page, f"{title}: {page.title}", menu, blocks)

    def _write_page(
        self, file: str, page: Page, title: str, menu: dict[str, str], blocks: Iterable[Block]
    ) -> None:
        folder, up = (self.out / file).parent, "../" * (len(PurePosixPath(file).parts) - 1)
        parts = [part for block in blocks for part in self._write_block(block, folder, up)]
        _refuse_damage(self.library)
        html = markup.environment.get_template("report.html").render(
            title=title,
            page=page,
            menu={name: up + quote(address) for name, address in menu.items()},
            masthead=markup.macros.masthead(page),
            parts=parts,
            style=Markup(markup.STYLE),
            signature=Markup(SIGNATURE),
        )
        write_text(self.out / file, html)

    def _write_block(self, block: Block, folder: Path, up: str) -> Iterable[Markup]:
        if isinstance(block, tuple):
            drawn = [(each, _write_chart(each, folder, len(block))) for each in block]
            if not (listing := block[0].listing):
                yield markup.macros.figures(drawn)
                return
            yield self._listing(listing, folder, up, {"PDF": f"{drawn[0][1]}.pdf"})
        elif isinstance(block, Listing):
            yield self._listing(block, folder, up, {})
        elif not isinstance(block, Source):
            yield markup.to_html(block, lambda link: up + self._address(link))

    def _listing(self, listing: Listing, folder: Path, up: str, files: dict[str, str]) -> Markup:
        table = listing.table
        files |= self._write_table(table, folder)
        colours = {self.style.name(label): each for label, each in listing.colours.items()}
        styled = replace(listing, table=self.style.apply(table), colours=colours)
        body = markup.to_html(styled, lambda link: up + self._address(link))
        anchor = file_stem(table.name)
        return markup.macros.listing(styled.table.title, anchor, body, files, listing.folded)

    def _write_table(self, table: Table, folder: Path) -> dict[str, str]:
        """Return the address of each format, from `folder`."""
        files, table = {}, self.style.apply(table)
        for suffix, (title, _, write) in DOWNLOADS.items():
            file = f"tables/{file_stem(table.name)}.{suffix}"
            write_text(folder / file, write([table]))
            files[title] = quote(file)
        return files

    def _address(self, link: str) -> str:
        """Return the file, from the site's root, that stands for a link of the dashboard."""
        page, _, query = link.partition("?")
        chosen = dict(parse_qsl(query))
        if page == "method":
            return quote(f"{self._methods[chosen['name']]}/{INDEX}")
        address = quote(f"{self._benchmarks[chosen['benchmark']]}/{page}.html")
        if "metric" not in chosen:
            return address
        split, _, origin = chosen["set"].rpartition(".")
        table = differences_name(chosen["metric"], View(split, origin))
        return f"{address}#{quote(file_stem(table))}"


def _distinct_stems(names: Mapping[str, str], taken: Sequence[str] = ()) -> dict[str, str]:
    """Return a file name for each key, which differ even where case does not count."""
    stems: dict[str, str] = {}
    for key, name in names.items():
        stem = file_stem(name)
        while stem.casefold() in map(str.casefold, (*taken, *stems.values())):
            stem += f"_{len(stems) + 1}"
        stems[key] = stem
    return stems


def _write_chart(figure: Figure, folder: Path, abreast: int) -> str:
    """Return the address of its files, without their suffixes."""
    spec, stem = to_spec(figure.chart), f"charts/{file_stem(figure.name)}"
    narrow = sizing.to_svg(spec, sizing.NARROW)
    write_text(folder / f"{stem}.svg", sizing.to_svg(spec, sizing.WIDE // abreast))
    write_text(folder / f"{stem}.narrow.svg", narrow)
    with atomic_write(folder / f"{stem}.pdf") as partial:
        partial.write_bytes(sizing.svg_to_column(narrow))
    return quote(stem)
