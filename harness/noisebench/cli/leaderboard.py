"""`noisebench leaderboard`."""

import shlex
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from noisebench.cli.options import Against, By, Folders
from noisebench.errors import UserError, suggest


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"
    json = "json"


def leaderboard(
    folders: Folders = None,
    benchmark: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Show only this one. Repeatable.")
    ] = None,
    output: Annotated[
        Format, typer.Option("--format", help="csv and json hold unrounded numbers.")
    ] = Format.table,
    by: By = None,
    against: Against = None,
    settings: Annotated[
        bool,
        typer.Option("--settings", help="Add the search, every setting and each corruption."),
    ] = False,
    bootstrap: Annotated[
        bool,
        typer.Option("--bootstrap", help="Make intervals cover the test images too."),
    ] = False,
    reported: Annotated[
        bool, typer.Option("--reported", help="Show the papers' results beside measured ones.")
    ] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Print every table in the terminal, not the summary.")
    ] = False,
) -> None:
    """Print the verdicts of finished runs, or all their tables, for a terminal or a paper."""
    from rich.console import Console

    from noisebench.reporting.rendering import FORMATS
    from noisebench.reporting.reported import load_reported
    from noisebench.reporting.reproduction import reported_table
    from noisebench.reporting.summary import summarise
    from noisebench.reporting.tables import benchmark_tables
    from noisebench.reporting.terminal import print_summaries, print_tables
    from noisebench.results.aggregate import read_benchmark
    from noisebench.results.leaderboard import leaderboards
    from noisebench.results.loading import find_benchmarks, load_benchmarks, no_results

    names = benchmark or None
    folders = folders or [Path("results")]
    empty = [folder for folder in folders if not find_benchmarks(folder)]
    # The papers' results can be shown before anything has run.
    if empty and not (reported and len(folders) == 1):
        raise no_results(empty)

    if reported:
        papers = load_reported()
        known = {name for each in papers for name in (each.suite, *each.benchmarks)}
        _check_names(names, known, "No paper's results are kept for")
        boards = leaderboards(load_benchmarks(folders, known), by, against)
        wanted = set(names or [board.benchmark.name for board in boards] or known)
        tables = [
            reported_table(each, boards)
            for each in papers
            if wanted & {each.suite, *each.benchmarks}
        ]
    else:
        if names:
            paths = [path for folder in folders for path in find_benchmarks(folder)]
            known = {read_benchmark(path).name for path in paths}
            _check_names(names, known, f"{', '.join(map(str, folders))}: there is no benchmark")
        boards = leaderboards(load_benchmarks(folders, names), by, against, bootstrap)
        if output == Format.table and not (full or settings):
            print_summaries(list(map(summarise, boards)), Console(), _where_to_see_more(folders))
            return
        tables = [each for board in boards for each in benchmark_tables(board, settings)]

    if output == Format.table:
        print_tables(tables, Console())
    else:
        sys.stdout.write(FORMATS[output](tables))


def print_leaderboard(results: Path, names: Sequence[str]) -> None:
    """What `noisebench run` ends with."""
    leaderboard([results], list(names))


def _where_to_see_more(folders: Sequence[Path]) -> str:
    is_default = [each.resolve() for each in folders] == [Path("results").resolve()]
    named = "" if is_default else " " + shlex.join(map(str, folders))
    return f"More: `noisebench leaderboard{named} --full`, or `noisebench dashboard{named}`."


def _check_names(names: Sequence[str] | None, known: set[str], complaint: str) -> None:
    for name in names or ():
        if name not in known:
            raise UserError(f"{complaint} '{name}'. {suggest(name, known)}")
