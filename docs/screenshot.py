"""Photograph the dashboard for the manual.

From the root of a checkout: python -m docs.screenshot RESULTS [--pages PAGE...] [--themes THEME...]
"""

import argparse
from pathlib import Path

from tests.dashboard.browsing import chromium, open_page, serve

IMAGES = Path(__file__).with_name("images")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--pages", nargs="+", default=["leaderboard"], help="such as runs?seed=1")
    parser.add_argument("--themes", nargs="+", default=["light"], choices=["light", "dark"])
    parser.add_argument("--height", type=int, default=1230)
    parser.add_argument("--out", type=Path, default=IMAGES)
    given = parser.parse_args()
    with serve(given.results) as address, chromium() as browser:
        for theme in given.themes:
            tab = browser.new_page(
                color_scheme=theme, viewport={"width": 1440, "height": given.height}
            )
            for page in given.pages:
                open_page(tab, f"{address}/{page}")
                name = page.partition("?")[0] + ("" if theme == "light" else f"_{theme}")
                tab.screenshot(path=given.out / f"{name}.png")
                print(given.out / f"{name}.png")
            tab.close()


if __name__ == "__main__":
    main()
