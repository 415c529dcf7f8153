"""`noisebench entropy`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from noisebench.errors import UserError, suggest

# Each noise of the theory, and the method whose default strength it takes.
NOISES = {
    "linear_transform": "linear_transform",
    "linear_transform_optimal": "linear_transform_optimal",
    "gaussian": "gaussian_iid",
    "salt_and_pepper": "salt_and_pepper",
}
CONSTRAINTS = {
    "full_rank": "rank(I + Q) = k",
    "own_sample_dominates": "each row of I + Q is largest on the diagonal",
    "unit_rows": "each row of I + Q has L1 norm 1",
    "row_equivalent": "Q ~ I (not counted: the paper's own matrices break it)",
}


def entropy(
    noise: Annotated[
        str, typer.Argument(help=f"{', '.join(NOISES)}, or a .csv file that holds Q.")
    ],
    strength: Annotated[
        float | None, typer.Option(help="By default the method's own. For gaussian, sigma.")
    ] = None,
    k: Annotated[
        int, typer.Option("--batch-size", "-k", min=1, max=10**7, help="The number of samples.")
    ] = 32,
    space: Annotated[
        Literal["latent", "image"], typer.Option(help="Where the noise enters.")
    ] = "latent",
    feature_variance: Annotated[float, typer.Option(help="For gaussian.")] = 1.0,
    correlation: Annotated[
        float, typer.Option(help="For gaussian: between a sample's feature and its label.")
    ] = 0.5,
) -> None:
    """Print the change in task entropy that NoisyNN's theory gives for a noise."""
    import numpy as np

    from noisebench import entropy as theory

    from_file = Path(noise).suffix.lower() == ".csv"
    if not from_file and noise not in NOISES:
        raise UserError(f"the theory does not cover '{noise}'. {suggest(noise, NOISES)}")
    if strength is None:
        from noisebench.noise import find_method  # imports torch

        strength = 1.0 if from_file else find_method(NOISES[noise]).default_strength

    if noise == "gaussian":
        # The labels' variance cancels once the correlation is given.
        covariance = correlation * abs(feature_variance) ** 0.5
        variances = np.full(k, feature_variance)
        _print_change(theory.gaussian_change(strength, variances, 1, covariance, space))
        return
    if noise == "salt_and_pepper":
        _print_change(theory.salt_and_pepper_change(strength, space), " for each element")
        return

    if from_file:
        try:
            q = strength * np.loadtxt(noise, delimiter=",", ndmin=2, encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise UserError(f"{noise}: {error} Give k lines of k numbers, with commas.") from None
    else:
        matrix = theory.cyclic_matrix if noise == "linear_transform" else theory.optimal_matrix
        q = matrix(k, strength)
    _print_change(theory.linear_transform_change(q, space))
    found = theory.constraints(q)
    print(f"Constraints of Eq. 37 at k = {len(q)}: {'met' if found.met else 'not met'}")
    for name, text in CONSTRAINTS.items():
        print(f"  {'holds ' if getattr(found, name) else 'broken'}  {text}")


def _print_change(change: float | None, unit: str = "") -> None:
    if change is None:
        print("Entropy change: undefined, because I + Q is singular")
    else:
        print(f"Entropy change: {change + 0.0:.6f} nats{unit}")  # + 0.0 turns -0 into 0
