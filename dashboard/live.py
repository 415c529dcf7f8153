"""The pages in Streamlit."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard import markup
from dashboard.blocks import Block, Figure, Listing, Note, Source
from dashboard.charts import sizing
from dashboard.charts.parts import to_spec
from dashboard.content import PAGE_AT, PAGES, BenchmarkPage, Page
from dashboard.library import PUBLISHED_FOLDERS, Library, stamp
from dashboard.markup import DOWNLOADS, file_stem
from dashboard.widgets import Widgets
from noisebench.results.stores import skipping_damage

REFRESH_SECONDS = 5
LOGO = markup.TEMPLATES / "logo.svg"
ICON = markup.TEMPLATES / "icon.svg"  # a Material icon here would be fetched from Google
STYLE = markup.STYLE + (markup.TEMPLATES / "live.css").read_text(encoding="utf-8")


def show_site(own: Sequence[Path]) -> None:
    routes: dict[str, st.Page] = {}
    for page in PAGES:
        show = partial(show_page, page, own, PUBLISHED_FOLDERS, routes)
        routes[page.path] = st.Page(show, title=page.title, url_path=page.path)
    # The default page loses its path, so the root is a route of its own.
    first = PAGE_AT["leaderboard" if "benchmark" in st.query_params else "overview"]
    home = partial(show_page, first, own, PUBLISHED_FOLDERS, routes)
    root = st.Page(home, title=first.title, url_path="home", default=True)
    # Streamlit's own menu would empty the address.
    current = st.navigation([root, *routes.values()], position="hidden")
    st.set_page_config(f"{current.title} · noisebench", str(ICON), layout="wide")
    st.logo(str(LOGO))
    st.html(f"<style>{STYLE}</style>")
    current.run()


@st.cache_resource(max_entries=1, show_spinner="Reading the results")
def _library(own: Sequence[Path], published: Sequence[Path], version: int) -> Library:
    return Library(own, published)


@st.fragment(run_every=REFRESH_SECONDS)
def _follow(folders: Sequence[Path], version: int) -> None:
    """Draws the page again once a running workflow has finished something."""
    if st.session_state.pop("just_drawn", False):
        return
    if stamp(folders) != version:
        st.rerun()


def show_page(
    page: Page, own: Sequence[Path], published: Sequence[Path], routes: Mapping[str, st.Page]
) -> None:
    folders = [*own, *published]
    menu = st.container(horizontal=True, gap=None, key="menu")
    st.html(markup.macros.masthead(page))
    notices = st.container()  # filled last, since drawing the page is what finds them
    version = stamp(folders)
    library, widgets = _library(own, published, version), Widgets()
    refusals: list[str] = []
    with skipping_damage(refusals):
        for block in page.build(library, widgets):
            _show(block)
            widgets.end_row()
    with notices:
        if library.lacks_own:
            _show(_hint(own))
        for text in dict.fromkeys([*library.problems, *refusals, *widgets.refused]):
            _show(Note(text))
    for each in PAGES if routes else ():
        if each.is_listed:
            carried = _carried(each, library, widgets)
            menu.page_link(routes[each.path], query_params=carried, disabled=each is page)
    st.session_state["just_drawn"] = True
    _follow(folders, version)


def _hint(own: Sequence[Path]) -> Note:
    return Note(
        f"You have no results in {', '.join(str(folder.absolute()) for folder in own)} yet. This "
        "runs the quick suite in a few minutes, and each run appears here as it finishes:",
        "noisebench run",
    )


def _carried(page: Page, library: Library, widgets: Widgets) -> dict[str, list[str]]:
    """Return what the link to `page` keeps of this view. A published benchmark that is only the
    default is left out, so that the user's first runs take its place."""
    if library.lacks_own and "benchmark" not in widgets.chosen:
        return {}
    if isinstance(page, BenchmarkPage) and library.benchmarks and not library.lacks_own:
        return {"benchmark": [page.default(library)]} | widgets.shared
    return widgets.shared if isinstance(page, BenchmarkPage) else {}


def _show(block: Block) -> None:
    if isinstance(block, tuple):
        for column, figure in zip(st.columns(len(block), gap="large"), block, strict=True):
            with column:
                _show_figure(figure)
    elif isinstance(block, Listing):
        _show_listing(block)
    elif isinstance(block, Source):
        st.code(block.text, language=None)
    else:
        st.html(markup.to_html(block))


def _show_figure(figure: Figure) -> None:
    if figure.listing:
        _show_listing(figure.listing, figure)
        return
    with _title_row(figure.title):
        _offer_pdf(figure)
    spec = to_spec(figure.chart)
    if "facet" in spec:
        # Each panel is a chart of its own, so that they wrap to any screen.
        with st.container(key=f"panels_{sizing.panel_size(spec)}_{file_stem(figure.name)}"):
            for panel in sizing.panels_of(spec):
                st.vega_lite_chart(spec=panel, width="stretch")
    else:
        st.vega_lite_chart(spec=sizing.stretching(spec), width="stretch")
    st.html(markup.macros.caption(figure.caption))


def _show_listing(listing: Listing, figure: Figure | None = None) -> None:
    table = listing.table
    with _title_row(table.title):
        if figure:
            _offer_pdf(figure)
        for suffix, (title, mime, write) in DOWNLOADS.items():
            name = f"{file_stem(table.benchmark)}_{file_stem(table.name)}.{suffix}"
            _offer(title, partial(write, [table]), name, mime)
    with st.expander("Show the table") if listing.folded else st.container():
        st.html(markup.to_html(listing))


def _title_row(title: str) -> DeltaGenerator:
    """Show a title, and return the place beside it for downloads."""
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="small")
    row.html(markup.macros.title(title), width="stretch")
    return row.container(horizontal=True, width="content", gap="small")


def _offer_pdf(figure: Figure) -> None:
    write = partial(sizing.to_pdf, figure.chart)
    _offer("PDF", write, f"{file_stem(figure.name)}.pdf", "application/pdf")


def _offer(title: str, write: Callable[[], str | bytes], name: str, mime: str) -> None:
    st.download_button(
        title,
        write,
        file_name=name,
        mime=mime,
        key=name,
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
