"""The pages in Streamlit."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from dashboard import markup
from dashboard.blocks import Block, Figure, Listing, Note
from dashboard.charts.parts import to_spec
from dashboard.content import PAGES, Page
from dashboard.library import Library, stamp
from dashboard.markup import DOWNLOADS, file_stem
from dashboard.widgets import Widgets
from noisebench import locations
from noisebench.errors import UserError

REFRESH_SECONDS = 5
LOGO = markup.TEMPLATES / "logo.svg"
ICON = markup.TEMPLATES / "icon.svg"  # a Material icon here would be fetched from Google
STYLE = markup.STYLE + (markup.TEMPLATES / "live.css").read_text(encoding="utf-8")


def show_site(own: Sequence[Path]) -> None:
    pages = [
        st.Page(
            partial(show_page, page, own, locations.LEADERBOARD),
            title=page.title,
            url_path=page.title.lower(),
        )
        for page in PAGES
    ]
    current = st.navigation(pages, position="top")
    st.set_page_config(f"{current.title} · noisebench", str(ICON), layout="wide")
    st.logo(str(LOGO))
    st.html(f"<style>{STYLE}</style>")
    current.run()


@st.cache_resource(max_entries=1, show_spinner="Reading the results")
def _library(folders: Sequence[Path], published: Path, version: int) -> Library:
    return Library(folders, published)


@st.fragment(run_every=REFRESH_SECONDS)
def _follow(folders: Sequence[Path], version: int) -> None:
    """Draws the page again once a running workflow has finished something."""
    if st.session_state.pop("just_drawn", False):
        return
    if stamp(folders) != version:
        st.rerun()


def show_page(page: Page, own: Sequence[Path], published: Path) -> None:
    folders = [*own, published]
    st.html(markup.macros.masthead(page))
    version = stamp(folders)
    library, widgets = _library(folders, published, version), Widgets()
    for problem in library.problems:
        _show(Note(problem))
    try:
        for block in page.build(library, widgets):
            _show(block)
            widgets.end_row()
    except UserError as error:
        _show(Note(str(error)))
    widgets.write_address()
    st.session_state["just_drawn"] = True
    _follow(folders, version)


def _show(block: Block) -> None:
    if isinstance(block, tuple):
        for column, figure in zip(st.columns(len(block), gap="large"), block, strict=True):
            with column:
                _show_figure(figure)
    elif isinstance(block, Listing):
        _show_listing(block)
    else:
        st.html(markup.to_html(block))


def _show_figure(figure: Figure) -> None:
    st.html(markup.macros.title(figure.title))
    spec = to_spec(figure.chart)
    # Panels and the cells of a heat map keep their size.
    stretches = isinstance(spec.get("width"), int)
    spec["autosize"] = {"type": "fit-x" if stretches else "pad", "contains": "padding"}
    st.vega_lite_chart(spec=spec, width="stretch" if stretches else "content")
    st.html(markup.macros.caption(figure.caption))


def _show_listing(listing: Listing) -> None:
    table = listing.table
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
        st.html(markup.macros.title(table.title), width="stretch")
        for suffix, (title, mime, write) in DOWNLOADS.items():
            name = f"{file_stem(table.benchmark)}_{file_stem(table.name)}.{suffix}"
            st.download_button(
                title,
                partial(write, [table]),
                file_name=name,
                mime=mime,
                key=name,
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )
    with st.expander("Show the table") if listing.folded else st.container():
        st.html(markup.to_html(listing))
