"""How long the dashboard's slowest page takes to answer a filter."""

import time
from collections.abc import Callable
from pathlib import Path

import streamlit as st

from tests.dashboard.driving import TITLES, page_test


def answers(folder: Path, clock: Callable[[], float] = time.perf_counter) -> dict[str, float]:
    """Seconds for each filter of each page to go to a value that it has not had. They cover the
    script, up to the tables and charts that it sends, and not the browser's drawing."""
    seconds = {}
    for title in TITLES:
        st.cache_resource.clear()  # or a page would gain from the rankings that another made
        page = page_test(title, [folder]).run()
        # From the foot of the page, since a filter can take away those below it.
        several = [widget.key for widget in reversed(page.multiselect)]
        for key in [*(widget.key for widget in reversed(page.selectbox)), *several]:
            start = clock()
            if key in several:
                page.multiselect(key).select(page.multiselect(key).options[-1]).run()
            elif len((box := page.selectbox(key)).options) > 1:
                box.select_index(box.index - 1 if box.index else len(box.options) - 1).run()
            seconds[f"{title}: {key}"] = clock() - start
            if page.exception:
                raise RuntimeError(f"{title}: {page.exception[0].message}")
    return seconds


def measure(folder: Path) -> float:
    """`folder` holds a store made by `scale_results.build_store`."""
    return max(answers(folder).values())
