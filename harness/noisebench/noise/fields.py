"""Gaussian fields, their covariances, and the gates made from them. All are float32."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar, get_args

import torch
from torch import Tensor
from torch.nn.functional import pad

from noisebench.errors import UserError, suggest
from noisebench.seeding import CPU

Boundary = Literal["outside", "ring", "periodic", "neumann"]
Value = TypeVar("Value")

_SMALL_MAP = 64  # positions up to which one large product is quicker than two small ones


@dataclass(frozen=True)
class GaussianField:
    """A centred Gaussian field on one map and device. `Kernel.field` makes it."""

    vertical: Tensor  # (height, K): eigenvectors along the vertical axis, as columns
    horizontal: Tensor  # (width, L)
    modes: Tensor | None  # (K L, height width): the two in one, on a small map
    amplitudes: Tensor  # (K, L): the standard deviation of each mode
    variance: Tensor  # (height, width)
    mean_variance: float
    sites: int  # positions at which the field varies
    pinned: Tensor | None  # (height, width), true at the others; None if there are none

    def sample(self, *leading: int, generator: torch.Generator | None = None) -> Tensor:
        """Return independent fields, shaped (*leading, height, width)."""
        return self.synthesise(self.draw(*leading, generator=generator) * self.amplitudes)

    def draw(self, *leading: int, generator: torch.Generator | None = None) -> Tensor:
        """Return a standard normal coefficient for each mode."""
        shape, device = (*leading, *self.amplitudes.shape), self.amplitudes.device
        if generator is None:  # the compiler cannot trace the keyword, even as None
            return torch.randn(shape, dtype=torch.float32, device=device)
        return torch.randn(shape, dtype=torch.float32, device=device, generator=generator)

    def synthesise(self, coefficients: Tensor) -> Tensor:
        """Apply the inverse transform. At a feature map's size, matrix products beat an FFT."""
        device = coefficients.device.type
        if not coefficients.is_meta and torch.is_autocast_enabled(device):
            with torch.autocast(device, enabled=False):
                return self.synthesise(coefficients)
        if self.modes is not None:
            flat = coefficients.flatten(-2) @ self.modes
            return flat.view(*flat.shape[:-1], *self.variance.shape)
        return ((coefficients @ self.horizontal.T).mT @ self.vertical.T).mT


def wick_gate(field: GaussianField, psi: Tensor, gamma: float | Tensor) -> Tensor:
    """Return exp(gamma psi - gamma^2 v / 2), which has expectation 1 at each position.

    Whatever gamma is, the exponent is at most psi^2 / 2v, so it cannot overflow.
    """
    return torch.exp(gamma * (psi - gamma / 2 * field.variance))


def sample_gate(field: GaussianField, psi: Tensor, gamma: float | Tensor) -> Tensor:
    """Return exp(gamma psi) divided by its mean over the map, so that each draw has mean 1.

    That is a softmax, which cannot overflow. Pinned positions stay at 1, outside the mean.
    """
    logits = gamma * psi
    if field.pinned is not None:
        logits = logits.masked_fill(field.pinned, torch.finfo(logits.dtype).min)
    gate = logits.flatten(-2).softmax(-1).view(psi.shape) * field.sites
    return gate if field.pinned is None else gate.masked_fill(field.pinned, 1)


class Spectrum(NamedTuple):
    """Mode (k, l) is the outer product of `vertical[:, k]` and `horizontal[:, l]`."""

    vertical: Tensor  # (height, K)
    horizontal: Tensor  # (width, L)
    variances: Tensor  # (K, L)


class Kernel:
    """A covariance for maps of any size. A subclass writes `spectrum`."""

    def __init__(self) -> None:
        self._fields: dict[tuple[Hashable, ...], GaussianField] = {}

    def spectrum(self, height: int, width: int) -> Spectrum:
        raise NotImplementedError

    def field(self, height: int, width: int, device: torch.device = CPU) -> GaussianField:
        """Return the Gaussian field with this covariance, cached for each size and device."""
        return cached(self._fields, self._build, height, width, device)

    def _build(self, height: int, width: int, device: torch.device) -> GaussianField:
        vertical, horizontal, variances = (part.double() for part in self.spectrum(height, width))
        variance = vertical.square() @ variances @ horizontal.square().T
        pinned = variance == 0
        modes = None
        if height * width <= _SMALL_MAP:
            modes = torch.einsum("ik,jl->klij", vertical, horizontal).flatten(2).flatten(0, 1)
        return GaussianField(
            vertical=vertical.to(device, torch.float32),
            horizontal=horizontal.to(device, torch.float32),
            modes=None if modes is None else modes.to(device, torch.float32),
            amplitudes=variances.sqrt().to(device, torch.float32),
            variance=variance.to(device, torch.float32),
            mean_variance=variance.mean().item(),
            sites=int((~pinned).sum()),
            pinned=pinned.to(device) if pinned.any() else None,
        )


class GreenKernel(Kernel):
    """The inverse of beta (L + mass I), L the grid's Laplacian: a Gaussian free field."""

    def __init__(
        self,
        *,
        beta: float = 1.0,
        energy_budget: float | None = None,
        boundary: Boundary = "outside",
        mass: float = 0.0,
        conductance: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        super().__init__()
        positive = {"beta": beta, "energy_budget": energy_budget, "conductance": min(conductance)}
        for name, value in positive.items():
            if value is not None and not value > 0:
                raise UserError(f"{name} must be above 0, not {value:g}.")
        if not mass >= 0:
            raise UserError(f"mass must be 0 or more, not {mass:g}.")
        if energy_budget is not None and beta != 1:
            raise UserError("energy_budget sets beta. Give one of the two.")
        self.beta, self.energy_budget, self.boundary = beta, energy_budget, boundary
        self.mass, self.conductance = mass, conductance

    def spectrum(self, height: int, width: int) -> Spectrum:
        vertical, down = _chain(height, self.boundary)
        horizontal, across = _chain(width, self.boundary)
        eigenvalues = self.conductance[0] * down[:, None] + self.conductance[1] * across  # Eq. 18
        kept = eigenvalues > 0  # all but the constant mode, where the boundary allows one
        # Each mode holds an expected energy of 1 / (2 beta) (Appendix C).
        beta = int(kept.sum()) / (2 * self.energy_budget) if self.energy_budget else self.beta
        return Spectrum(
            vertical, horizontal, (1 / (beta * (eigenvalues + self.mass))).where(kept, 0)
        )


class WhiteKernel(Kernel):
    """Independent positions of variance 1. With `ring`, the map's outer ring is held at 0."""

    def __init__(self, *, ring: bool = False) -> None:
        super().__init__()
        self.ring = ring

    def spectrum(self, height: int, width: int) -> Spectrum:
        inner = slice(1, -1) if self.ring else slice(None)
        vertical, horizontal = torch.eye(height)[:, inner], torch.eye(width)[:, inner]
        return Spectrum(vertical, horizontal, torch.ones(vertical.shape[1], horizontal.shape[1]))


def _chain(length: int, boundary: Boundary) -> tuple[Tensor, Tensor]:
    """Return the orthonormal eigenvectors (columns) and eigenvalues of a path's Laplacian."""
    if boundary == "ring":
        interior, eigenvalues = _chain(max(length - 2, 0), "outside")
        return pad(interior, (0, 0, 1, 1))[:length], eigenvalues
    index = torch.arange(length, dtype=torch.float64)
    if boundary == "outside":  # Eq. 17
        frequency = math.pi * (index + 1) / (length + 1)
        basis = torch.outer(index + 1, frequency).sin()
    elif boundary == "neumann":
        frequency = math.pi * index / length
        basis = torch.outer(index + 0.5, frequency).cos()
    elif boundary == "periodic":  # Hartley's basis, the real form of Fourier's
        frequency = 2 * math.pi * index / length
        basis = (torch.outer(index, frequency) + math.pi / 4).sin()
    else:
        raise UserError(f"uncache boundary '{boundary}'. {suggest(boundary, get_args(Boundary))}")
    return basis / basis.norm(dim=0), 4 * (frequency / 2).sin().square()


def cached(
    cache: dict[tuple[Hashable, ...], Value], compute: Callable[..., Value], *key: Hashable
) -> Value:
    """Return `compute(*key)`, cached in `cache`. torch.compile would ignore a `functools.cache`."""
    if key not in cache:
        # `disable` is called only while compiling, because it imports the compiler, which is slow.
        run = torch.compiler.disable(_compute) if torch.compiler.is_compiling() else _compute
        cache[key] = run(compute, key)
    return cache[key]


def _compute(compute: Callable[..., Value], key: tuple[Hashable, ...]) -> Value:
    # Tensors made in inference mode could not take part in a later backward pass.
    with torch.inference_mode(False):
        return compute(*key)
