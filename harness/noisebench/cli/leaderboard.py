"""`noisebench leaderboard`."""

import shlex
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from noisebench.cli.options import Against, By, Folders
from noisebench.errors import UserError, suggest

if TYPE_CHECKING:
    from noisebench.reporting.paper import Style
    from noisebench.reporting.rendering import Table
    from noisebench.results.leaderboard import Leaderboard

Shown = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="Only this method, beside the baseline. Repeatable."),
]
Paper = Annotated[
    bool, typer.Option("--paper", help="Percentages, the best in bold, and readable names.")
]
Renames = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL=NAME", help="Print a method under this name. Repeatable."),
]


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
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this table, such as `test`. Repeatable."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="Only this column, beside the names. Repeatable."),
    ] = None,
    method: Shown = None,
    paper: Paper = False,
    rename: Renames = None,
) -> None:
    """Print the verdicts of finished runs, or all their tables, for a terminal or a paper."""
    from rich.console import Console

    from noisebench.reporting.matrix import group_by_matrix, matrix_table
    from noisebench.reporting.paper import keep_methods
    from noisebench.reporting.rendering import FORMATS
    from noisebench.reporting.reported import load_reported
    from noisebench.reporting.reproduction import concerns, reported_table
    from noisebench.reporting.summary import summarise, summarise_matrix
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
        if method:
            raise UserError("--reported shows a paper's own rows. Leave out --method.")
        papers = load_reported()
        known = {name for each in papers for name in (each.suite, *each.benchmarks)}
        _check_names(names, known, "No paper's results are kept for")
        boards = leaderboards(load_benchmarks(folders), by, against)
        named = [each for each in papers if set(names or ()) & {each.suite, *each.benchmarks}]
        measured = [each for each in papers if any(concerns(each, board) for board in boards)]
        tables = [reported_table(each, boards) for each in named or measured or papers]
    else:
        if names:
            paths = [path for folder in folders for path in find_benchmarks(folder)]
            known = {read_benchmark(path).name for path in paths}
            _check_names(names, known, f"{', '.join(map(str, folders))}: there is no benchmark")
        boards = leaderboards(load_benchmarks(folders, names), by, against, bootstrap)
        groups = group_by_matrix(boards)
        is_shaped = table or column or method or paper or rename
        if output == Format.table and not (full or settings or is_shaped):
            summaries = [
                summarise_matrix(each) if each[1:] else summarise(*each) for each in groups
            ]
            print_summaries(summaries, Console(), _where_to_see_more(folders))
            return
        begun = ([each for each in group if each.benchmark.trials] for group in groups)
        made = [(group[0], matrix_table(group)) for group in begun if group[1:]]
        for board in boards:
            made += [(board, each) for each in benchmark_tables(board, settings or bool(table))]
        tables = [
            keep_methods(each, [board.against, *method]) if method else each for board, each in made
        ]

    style = style_for(boards, method, paper, rename)
    tables = [style.apply(each) for each in _narrowed(tables, table, column)]
    if output == Format.table:
        print_tables(tables, Console())
    else:
        sys.stdout.write(FORMATS[output](tables))


def style_for(
    boards: Sequence["Leaderboard"],
    methods: Sequence[str] | None,
    paper: bool,
    renames: Sequence[str] | None,
) -> "Style":
    """Check the options that name methods, and return the style that they ask for."""
    from noisebench.reporting.paper import Style
    from noisebench.results.leaderboard import labels_of

    labels = {label for board in boards for label in labels_of(board.results)}
    _check_names(methods, labels, "There is no method")
    labels |= {trial.algorithm for board in boards for trial in board.benchmark.trials}
    names = {}
    for rename in renames or ():
        # Either side may hold an equals sign of its own.
        named = [each for each in labels if rename.startswith(f"{each}=")]
        if not (label := max(named, key=len, default="")):
            raise UserError(
                f"--rename takes LABEL=NAME, and '{rename}' starts with no label. "
                + suggest(rename.partition("=")[0], labels)
            )
        names[label] = rename.removeprefix(f"{label}=")
    return Style(percent=paper, bold=paper, readable=paper, names=names)


def _narrowed(
    tables: list["Table"], names: Sequence[str] | None, headers: Sequence[str] | None
) -> list["Table"]:
    """Return the named tables with the named columns, without those that have nothing left."""
    from noisebench.reporting.paper import keep_columns

    _check_names(names, {each.name for each in tables}, "There is no table")
    tables = [each for each in tables if len(each.data) and each.name in (names or [each.name])]
    if not headers:
        return tables
    titles = [{column.title for column in each.columns} for each in tables]
    _check_names(headers, set().union(*titles), "There is no column")
    return [
        keep_columns(each, headers)
        for each, its in zip(tables, titles, strict=True)
        if its.intersection(headers)
    ]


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
