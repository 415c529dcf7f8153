"""`noisebench methods`, `new` and `check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from noisebench.errors import UserError

if TYPE_CHECKING:
    from rich.console import Console

    from noisebench.noise.measuring import Measures

LOSS_CALLS = {
    "loss": "once for each site, so three sites add a penalty three times. "
    "To add it once, write `training_loss`.",
    "training_loss": "once for each batch, however many sites there are.",
}


def methods() -> None:
    """List the methods and algorithms, their options, and any plugin that does not load."""
    from rich.table import Table

    from noisebench.noise import Method
    from noisebench.training.algorithms import AlgorithmPlugin

    console = _console()
    broken: list[str] = []
    for kind in (Method, AlgorithmPlugin):
        usable, errors = kind.available()
        broken += map(str, errors)
        table = Table(box=None, pad_edge=False, padding=(0, 2, 1, 0))
        table.add_column(kind.noun.title(), no_wrap=True, style="bold")
        if kind is Method:
            table.add_column("Strength", no_wrap=True)
        table.add_column("What it does", overflow="fold")
        for plugin in usable:
            lines = [plugin.description]
            if options := plugin.describe_options():
                lines.append(f"Options: {options}")
            if isinstance(plugin, Method) and (search := plugin.describe_search()):
                lines.append(f"Tuned over: {search}")
            if not plugin.builtin:
                lines.append(f"From {plugin.file}")
            strength = [str(plugin.default_strength)] if isinstance(plugin, Method) else []
            table.add_row(plugin.name, *strength, "\n".join(filter(None, lines)))
        console.print(table)
    for error in dict.fromkeys(broken):
        console.print(f"broken: {error}", style="red", soft_wrap=True)


def new(name: Annotated[str, typer.Argument(help="The method's name, such as my_noise.")]) -> None:
    """Write plugins/NAME.py, a working method to start from."""
    from noisebench.noise.scaffold import write_plugin

    file = write_plugin(name)
    print(f"Wrote {file}. Edit its `perturb`, then:")
    print(f"  noisebench check {file}")
    print(f"  noisebench run quick --method {name}")


def check(
    file: Annotated[str, typer.Argument(help="A plugin's file, or the name of a method.")],
    strength: Annotated[float | None, typer.Option(help="By default the method's own.")] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="An option; may be repeated.")
    ] = None,
) -> None:
    """Test a method against the contract, and measure what it does."""
    from noisebench.noise.checking import check_method, methods_to_check
    from noisebench.noise.measuring import Probe, measure

    options = dict(map(_parse_option, option or []))
    console = _console()
    failed = False
    for method in methods_to_check(file):
        probe = Probe(method, strength, options)
        console.print(f"{method.name} at strength {probe.strength:g}", style="bold")
        outcomes = check_method(probe)
        for outcome in outcomes:
            style = {"ok": "green", "FAILED": "red", "skipped": "yellow"}[outcome.status]
            console.print(f"  {outcome.status:8}{outcome.name}", style=style)
            for line in filter(None, (outcome.detail, outcome.remedy)):
                console.print(f"{'':10}{line}", soft_wrap=True)
        if any(outcome.status == "FAILED" for outcome in outcomes):
            failed = True
        else:
            _print_measures(console, measure(probe), method.describe_search())
        for hook, text in LOSS_CALLS.items():
            if method.noise.overrides(hook):
                console.print(f"  `{hook}` is called {text}", soft_wrap=True)
    if failed:
        raise typer.Exit(1)


def _parse_option(text: str) -> tuple[str, object]:
    import yaml

    name, equals, value = text.partition("=")
    try:
        if equals:
            return name.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise UserError(f"--option {text}: expected NAME=VALUE, the value written as in a suite.")


def _print_measures(console: "Console", measures: "Measures", search: str) -> None:
    from rich.table import Table

    from noisebench.noise.measuring import SEARCH_MAP, TIMED_SHAPE

    table = Table("Map", "Injected energy", "Mean shift", box=None, padding=(0, 0, 0, 2))
    for size, effect in measures.effects.items():
        table.add_row(f"{size}x{size}", f"{effect.energy:.3g}", f"{effect.mean_shift:+.2%}")
    mixes = "yes; its test images are ranked one at a time" if measures.batch_dependent else "no"
    console.print("", table, "")
    if search:
        low, high = measures.search_energies
        console.print(
            f"  Tuned over: {search}. That injects {low:.2g} to {high:.2g} on a "
            f"{SEARCH_MAP}x{SEARCH_MAP} map; built-in methods aim at 0.03 to 1.",
            soft_wrap=True,
        )
    console.print(f"  Depends on other samples in the batch: {mixes}")
    console.print(f"  Keeps channels-last: {'yes' if measures.keeps_layout else 'no'}")
    console.print(
        f"  Cost: {measures.seconds * 1e3:.2f} ms forward and backward on "
        f"{'x'.join(map(str, TIMED_SHAPE))}, "
        f"{measures.seconds / measures.multiplication_seconds:.1f} times one multiplication",
        soft_wrap=True,
    )


def _console() -> "Console":
    from rich.console import Console

    # Descriptions and error messages are a plugin's own text.
    return Console(markup=False, emoji=False, highlight=False)
