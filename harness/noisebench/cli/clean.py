"""`noisebench clean`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from noisebench.cli.options import Out

RUNS = "Runs that no benchmark uses."
WEIGHTS = "Weights of evaluated runs. Scoring a run on anything new then trains it again."
CACHE = "Prepared and corrupted data, which is made again when it is needed."
DOWNLOADS = "Downloaded data sets."


def clean(
    out: Out = Path("results"),
    runs: Annotated[bool, typer.Option("--runs", help=RUNS)] = False,
    weights: Annotated[bool, typer.Option("--weights", help=WEIGHTS)] = False,
    cache: Annotated[bool, typer.Option("--cache", help=CACHE)] = False,
    downloads: Annotated[bool, typer.Option("--downloads", help=DOWNLOADS)] = False,
) -> None:
    """List the disk space that can be freed, and delete only what an option names."""
    from rich.filesize import decimal

    from noisebench.results import cleaning

    kinds = [
        ("--runs", runs, RUNS, lambda: cleaning.unused_runs(out)),
        ("--weights", weights, WEIGHTS, lambda: cleaning.weights(out)),
        ("--cache", cache, CACHE, cleaning.prepared_data),
        ("--downloads", downloads, DOWNLOADS, cleaning.downloads),
    ]
    deletes = runs or weights or cache or downloads
    with cleaning.no_workflow_in(out) if deletes else nullcontext():
        for option, is_asked, meaning, find in kinds:
            if deletes and not is_asked:
                continue
            size = decimal(cleaning.size_of(paths := find()))
            if is_asked:
                cleaning.delete(paths)
            print(f"{option:12}{size:>10}{' freed' * is_asked}  {meaning}")
    if not deletes:
        print("Nothing was deleted. Add an option to delete what it names.")
