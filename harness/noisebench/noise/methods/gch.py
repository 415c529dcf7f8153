"""Gaussian chaos noise. Line numbers are those of Algorithm 1 in the GCh paper."""

from collections.abc import Hashable
from typing import Annotated, Literal

from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn.functional import interpolate

from noisebench.noise.contract import Noise, register
from noisebench.noise.energy import Normalization, white_gamma
from noisebench.noise.fields import (
    Boundary,
    GreenKernel,
    WhiteKernel,
    cached,
    sample_gate,
    wick_gate,
)
from noisebench.noise.operators import multiply


@register("gch")
class GaussianChaos(Noise):
    """Multiply by a positive, mean-one, spatially correlated gate; the strength is its gamma."""

    search_strengths = (0.3, 1.5)

    def __init__(
        self,
        strength: float,
        *,
        beta: float = 1.0,
        energy_budget: float | None = None,
        normalization: Normalization = "sample",
        boundary: Boundary = "outside",
        kernel: Literal["green", "white"] = "green",
        mass: float = 0.0,
        conductance: tuple[float, float] = (1.0, 1.0),
        alpha: Annotated[float, Field(gt=0, le=1)] = 1.0,
        per_channel: bool = False,
        base_resolution: PositiveInt | tuple[PositiveInt, PositiveInt] | None = None,
    ) -> None:
        super().__init__(strength)
        self.green = GreenKernel(
            beta=beta,
            energy_budget=energy_budget,
            boundary=boundary,
            mass=mass,
            conductance=conductance,
        )
        self.kernel = self.green if kernel == "green" else WhiteKernel(ring=boundary == "ring")
        self.normalization, self.alpha, self.per_channel = normalization, alpha, per_channel
        if isinstance(base_resolution, int):
            base_resolution = (base_resolution, base_resolution)
        self.base_resolution = base_resolution
        self._white_gammas: dict[tuple[Hashable, ...], float] = {}

    def perturb(self, features: Tensor) -> Tensor:
        batch, channels = features.shape[:2]
        height, width = self._grid(features)  # 1
        gamma = self._gamma(height, width)
        field = self.kernel.field(height, width, features.device)  # 2: precompute once
        z = field.draw(batch, channels if self.per_channel else 1)  # 3: Z ~ N(0, 1)
        a = z * field.amplitudes  # 4: A = Z / sqrt(beta lambda)
        psi = field.synthesise(a)  # 5: psi = IDST2(A)
        if self.normalization == "wick":  # 6, 7: exponentiate and normalise
            xi = wick_gate(field, psi, gamma)  # 8: exp(gamma psi - gamma^2 v / 2)
        else:
            xi = sample_gate(field, psi, gamma)  # 9: G / mean(G), G = exp(gamma psi)
        if xi.shape[2:] != features.shape[2:]:  # Appendix F.3
            xi = interpolate(xi, features.shape[2:], mode="bilinear")
        return multiply(features, xi, self.alpha)  # 10, 11

    def _grid(self, features: Tensor) -> tuple[int, int]:
        height, width = features.shape[2:]
        if self.base_resolution is None:
            return height, width
        return min(height, self.base_resolution[0]), min(width, self.base_resolution[1])

    def _gamma(self, height: int, width: int) -> float:
        if self.kernel is self.green:
            return self.strength
        return cached(self._white_gammas, self._match_green, height, width, self.strength)

    def _match_green(self, height: int, width: int, gamma: float) -> float:
        return white_gamma(self.green.field(height, width), gamma, self.normalization)
