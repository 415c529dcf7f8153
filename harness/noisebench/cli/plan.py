"""`noisebench plan`."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from noisebench.cli.options import DeviceOption, DevicesOption, Methods, Out, Profile, ProfileOption
from noisebench.errors import UserError

if TYPE_CHECKING:
    from noisebench.pipeline.forecast import Forecast


def plan(
    suite: Annotated[
        str, typer.Argument(help="A suite file, or a shipped suite's name.")
    ] = "quick",
    out: Out = Path("results"),
    method: Methods = None,
    device: DeviceOption = None,
    devices: DevicesOption = None,
    profile: ProfileOption = Profile.default,
    timed: Annotated[
        bool, typer.Option("--time", help="Time a few steps, and estimate how long it will take.")
    ] = False,
) -> None:
    """Show what a suite would run, what is done, and the data and disk that it needs."""
    from noisebench.pipeline.forecast import make_forecast
    from noisebench.pipeline.launch import make_request

    request = make_request(suite, out, method, device, devices, profile)
    if timed and profile != Profile.default:
        raise UserError("`--time` times this machine. Run it on a node, without `--profile`.")
    forecast = make_forecast(request, timed)
    _print_runs(forecast)
    if forecast.further_runs:
        print(
            f"Their results decide what follows: at most {forecast.further_runs:,} more runs, "
            "which the estimates below include."
        )
    _print_maps(forecast)
    _print_needs(forecast)
    if forecast.seconds is not None and forecast.resolved:
        print(f"Time: about {timedelta(seconds=round(forecast.seconds))} on this machine.")
    if waiting := [name for name in forecast.outlines if name not in forecast.resolved]:
        print(
            f"Only runs are counted for {', '.join(waiting)}. What is done, the disk for results "
            "and the time are known once the data and weights are here."
        )


def _print_runs(forecast: "Forecast") -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("Benchmark", box=None, pad_edge=False)
    for heading in ("Settings", "Runs", "Finished", "To train", "Only to evaluate"):
        table.add_column(heading, justify="right")

    def add_row(name: str, settings: str, runs: set[str] | None, is_known: bool) -> None:
        left = [forecast.unfinished[run] for run in runs or () if run in forecast.unfinished]
        trains = sum(work.trains for work in left)
        counts = (len(runs or ()) - len(left), trains, len(left) - trains)
        cells = [f"{count:,}" if is_known else "?" for count in counts]
        table.add_row(name, settings, f"{len(runs):,}" if runs else "?", *cells)

    runs = {name: forecast.runs_of(name) for name in forecast.outlines}
    for name, outline in forecast.outlines.items():
        add_row(
            name,
            f"{len(outline.settings):,}" if outline else "?",
            runs[name],
            name in forecast.resolved,
        )
    if len(runs) > 1:
        distinct = set().union(*filter(None, runs.values()))
        add_row("all, shared runs once", "", distinct, len(forecast.resolved) == len(runs))
    Console(markup=False, highlight=False).print(table)


def _print_maps(forecast: "Forecast") -> None:
    from noisebench.models.probe import ONE_BY_ONE_REMEDY

    for (model, size), stages in forecast.maps.items():
        if stages:
            print(f"Maps of {model} at {size} px (channels x height x width):")
        for stage, shapes in stages.items():
            print(
                f"  {stage}:", ", ".join("x".join(map(str, shape)) for shape in shapes) or "no map"
            )
        if any(shape[1:] == (1, 1) for shapes in stages.values() for shape in shapes):
            print(f"  A 1x1 map leaves a spatial method nothing to vary. {ONE_BY_ONE_REMEDY}")


def _print_needs(forecast: "Forecast") -> None:
    from rich.filesize import decimal

    for name, status in forecast.missing_data.items():
        if status.instructions:
            print(f"Data needed: {status.instructions}")
            continue
        size = decimal(status.download_bytes) if status.download_bytes else "size not published"
        print(f"Data to download: {name} ({size})")
    for model in sorted(forecast.missing_weights):
        print(f"Weights to download: {model}")
    disk = {
        "data": sum(status.disk_bytes or 0 for status in forecast.missing_data.values()),
        f"{forecast.corrupted_sets} corrupted test sets": forecast.corrupted_bytes,
        "results": forecast.result_bytes,
    }
    if parts := [f"{decimal(size)} for {use}" for use, size in disk.items() if size]:
        print(f"Disk: about {', '.join(parts)}.")
