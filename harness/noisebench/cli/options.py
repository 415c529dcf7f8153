"""Arguments and options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from noisebench.errors import UserError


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


class ListingMetrics(TyperCommand):
    """Names the metrics in the help of `By` only when it is shown, since that imports NumPy."""

    def format_help(self, *args: Any) -> None:
        from noisebench.results.metrics import METRICS

        for option in self.params:
            if isinstance(option, TyperOption) and option.help:
                option.help = option.help.replace("{metrics}", ", ".join(METRICS))
        super().format_help(*args)


By = Annotated[
    str | None,
    typer.Option(
        metavar="METRIC",
        help="Pick settings and order rows by one of {metrics}.",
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
