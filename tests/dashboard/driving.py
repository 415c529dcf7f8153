"""One page of the dashboard, run without a browser."""

import html
import re

import pandas as pd
from streamlit.testing.v1 import AppTest

from dashboard.blocks import Controls, Listing, Note
from dashboard.charts.parts import to_spec
from dashboard.content import PAGE_AT, PAGES
from dashboard.library import Library

TITLES = [page.title for page in PAGES]


def _script(place, folders, published):
    from dashboard.content import PAGES
    from dashboard.live import show_page

    show_page(PAGES[place], folders, published, {})


def page_test(title, folders, published=None, **address):
    """No entry is published unless `published` names their folder."""
    arguments = (TITLES.index(title), folders, [published] if published else [])
    page = AppTest.from_function(_script, args=arguments, default_timeout=120)
    page.query_params.update(address)
    return page


def markup_of(page):
    assert not page.exception, page.exception[0].stack_trace
    return "\n".join(element.proto.body for element in page.get("html"))


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def lines_of(page, table=0):
    """The cells of one of the page's tables, by header."""
    body = re.findall("<table.*?</table>", markup_of(page), re.DOTALL)[table]
    headers, *lines = (
        [text_of(cell) for cell in re.findall("<t[hd] .*?</t[hd]>", line, re.DOTALL)]
        for line in re.findall("<tr>.*?</tr>", body, re.DOTALL)
    )
    return [dict(zip(headers, line, strict=True)) for line in lines]


def blocks_of(path, library, **address):
    ask = Controls({key: [value] for key, value in address.items()})
    return list(PAGE_AT[path].build(library, ask))


def notes_of(path, library, **address):
    return [each.text for each in blocks_of(path, library, **address) if isinstance(each, Note)]


def tables_of(path, library, **address):
    """A page's tables by name, with those that it shows in place of a figure."""
    blocks = blocks_of(path, library, **address)
    shown = [each[0].listing if isinstance(each, tuple) else each for each in blocks]
    return {each.table.name: each.table for each in shown if isinstance(each, Listing)}


def cells_of(table):
    lines = zip(*(map(str, column.cells) for column in table.columns), strict=True)
    return [dict(zip([each.title for each in table.columns], line, strict=True)) for line in lines]


def figures_of(title, folder, **address):
    """A page's figures by name."""
    blocks = blocks_of(title.lower(), Library([folder]), **address)
    return {each.name: each for block in blocks if isinstance(block, tuple) for each in block}


def drawn(figure):
    """The largest of the data sets that a chart holds."""
    datasets = map(pd.DataFrame, to_spec(figure.chart)["datasets"].values())
    return max(datasets, key=lambda rows: rows.size)
