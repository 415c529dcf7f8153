"""`noisebench data`: get, check and list data sets."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from noisebench.errors import UserError

if TYPE_CHECKING:
    from noisebench.data.verify import Report
    from noisebench.suite.manifest import Manifest

app = typer.Typer(help="Get, check and list data sets.", no_args_is_help=True)

Name = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="A shipped data set, a manifest file, hf:OWNER/NAME, or a path."
    ),
]


@app.command("fetch")
def fetch_data(
    name: Name,
    origin: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="PATH",
            help="Use your own copy in place: a folder, an archive, a folder of the official "
            "archives, or hf:OWNER/NAME.",
        ),
    ] = None,
    partial: Annotated[
        bool,
        typer.Option("--partial", help="Accept a copy whose counts or checksums differ."),
    ] = False,
) -> None:
    """Download a data set, or say where your own copy is."""
    from noisebench.data.copies import require_copy
    from noisebench.data.fetch import fetch, register_copy

    manifest = _manifest(name)
    if origin is not None:
        _print_report(register_copy(manifest, origin, partial=partial))
    elif partial:
        raise UserError("--partial is for your own copy. Add --from PATH.")
    else:
        fetch(manifest)
    print(f"{manifest.name} is at {require_copy(manifest).path}")


@app.command("verify")
def verify_data(name: Name) -> None:
    """Check a data set's checksums and counts, and read every image."""
    from noisebench.data.copies import require_copy
    from noisebench.data.verify import verify

    manifest = _manifest(name)
    copy = require_copy(manifest)
    _print_report(verify(manifest, copy, thorough=True, threads=min(os.cpu_count() or 1, 16)))
    kind = "a partial copy, and " if copy.partial else ""
    print(f"{manifest.name} at {copy.path} is {kind}readable throughout.")


@app.command("list")
def list_data() -> None:
    """List the shipped data sets, and whether each is on this machine."""
    from rich.console import Console
    from rich.filesize import decimal
    from rich.table import Table

    from noisebench.data.copies import own_copy
    from noisebench.data.fetch import status
    from noisebench.suite.manifest import shipped_manifest, shipped_manifests

    table = Table(box=None)
    table.add_column("Name", no_wrap=True)
    table.add_column("State", overflow="fold")
    table.add_column("Contents")
    for name in sorted(shipped_manifests()):
        manifest = shipped_manifest(name)
        found, own = status(manifest), own_copy(manifest)
        if manifest.path:
            state = "embedded"
        elif own:
            kind = "missing" if not found.present else "partial" if own.partial else "your"
            state = f"{kind} copy: {own.path}"
        elif found.present:
            state = "downloaded"
        elif found.instructions:
            state = "needs --from"
        else:
            state = (
                f"to download: {decimal(size)}" if (size := found.download_bytes) else "to download"
            )
        table.add_row(name, state, manifest.description.partition(". ")[0].removesuffix("."))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _manifest(name: str) -> "Manifest":
    """Prefer a shipped name to a folder of that name, as in `fetch pets --from pets`."""
    from noisebench.suite.manifest import find_manifest, shipped_manifest, shipped_manifests

    return (
        shipped_manifest(name) if name in shipped_manifests() else find_manifest(name, Path.cwd())
    )


def _print_report(report: "Report") -> None:
    matched = ", ".join(report.checksums)
    print(f"Checksums matched: {matched}" if matched else "No checksum was checked.")
    print(f"Images: {', '.join(f'{group} {count:,}' for group, count in report.counts.items())}")
