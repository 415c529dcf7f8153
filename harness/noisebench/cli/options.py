"""Arguments and options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from noisebench.errors import UserError
from noisebench.results.metrics import METRICS


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class Profile(StrEnum):
    default = "default"
    slurm = "slurm"


ProfileOption = Annotated[Profile, typer.Option(help="Where jobs run.")]
Out = Annotated[Path, typer.Option(help="The results folder.")]
Methods = Annotated[
    list[str] | None, typer.Option("--method", help="Add this method to the suite. Repeatable.")
]
DeviceOption = Annotated[Device | None, typer.Option(help="By default, a GPU if there is one.")]
DevicesOption = Annotated[
    int | None, typer.Option(min=1, help="Devices that each run spans, in place of the recipe's.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads for each run.")]
Folders = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[DIR]...", help="Results folders, viewed together.", show_default="results"
    ),
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="METRIC",
        help=f"Pick settings and order rows by one of {', '.join(METRICS)}.",
        show_default="nll_scaled; in adaptation, accuracy",
    ),
]
Against = Annotated[
    str | None,
    typer.Option(metavar="METHOD", help="The label to compare with.", show_default="none"),
]


def suite_and_rest(arguments: list[str] | None) -> tuple[str, list[str]]:
    """Splits `[SUITE] [-- OPTIONS]`, whose options are another program's."""
    rest = list(arguments or [])
    suite = rest.pop(0) if rest and not rest[0].startswith("-") else "quick"
    if rest and not rest[0].startswith("-"):
        raise UserError("give one suite. A suite file with `include: [a, b]` runs several.")
    return suite, rest
