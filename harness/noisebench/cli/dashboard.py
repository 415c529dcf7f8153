"""`noisebench dashboard` and `noisebench report`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from noisebench import locations
from noisebench.cli.leaderboard import Paper, Renames, Shown, style_for
from noisebench.cli.options import Against, By, Folders
from noisebench.errors import UserError

LOOPBACK = "127.0.0.1"


def dashboard(
    folders: Folders = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, show_default="the first free one from 8501")
    ] = None,
    address: Annotated[
        str,
        typer.Option(help="0.0.0.0 inside Docker. Whoever can reach it can read the results."),
    ] = LOOPBACK,
) -> None:
    """Browse your results and the published ones."""
    for folder in folders or ():
        if not folder.is_dir():
            raise UserError(f"{folder}: there is no such folder. Name one that holds results.")
    # Flags go before the environment, which goes before dashboard/.streamlit/config.toml.
    flags = [f"--server.address={address or LOOPBACK}", "--browser.gatherUsageStats=false"]
    if address != LOOPBACK:
        # Without a name to print, Streamlit asks a web service for this machine's address.
        flags += ["--server.allowedHosts=*", "--browser.serverAddress=localhost"]
    if port:
        flags.append(f"--server.port={port}")
    # -P keeps the files of the working folder from being imported in place of a library.
    streamlit = [sys.executable, "-P", "-m", "streamlit", "run", *flags]
    script = [str(locations.DASHBOARD / "app.py"), "--", *map(str, folders or ())]
    os.execv(sys.executable, [*streamlit, *script])


def report(
    folders: Folders = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("report"),
    by: By = None,
    against: Against = None,
    method: Shown = None,
    paper: Paper = False,
    rename: Renames = None,
) -> None:
    """Write a static site, with each table as CSV, Markdown and LaTeX, and each chart as PDF."""
    sys.path.insert(0, str(locations.SHIPPED))
    from dashboard.report import open_library, write_report

    library = open_library(folders or [Path("results")], by, against)
    style = style_for(list(library.boards.values()), method, paper, rename)
    print(write_report(library, out, method or [], style))
