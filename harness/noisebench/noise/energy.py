"""The energy of a gate, E(gate - 1)^2, and the scales that give another noise the same."""

import math
from collections.abc import Hashable
from typing import Literal

import torch
from torch import Tensor

from noisebench.bisection import bisect_ratio
from noisebench.noise.fields import GaussianField, GreenKernel, cached, sample_gate
from noisebench.noise.operators import rms

Normalization = Literal["sample", "wick"]

_STANDARD_ERROR = 0.005  # relative; an estimate stops here
_MIN_DRAWS = 256
_MAX_VALUES = 1 << 28  # or here, after a few seconds
_CHUNK_VALUES = 1 << 17

_RHO: dict[tuple[Hashable, ...], float] = {}


def matched_sigma(features: Tensor, gamma: float) -> Tensor:
    """Return each sample's scale at which added noise has the default `gch` gate's energy."""
    height, width = features.shape[2:]
    return cached(_RHO, _rho, height, width, gamma) * rms(features)


def _rho(height: int, width: int, gamma: float) -> float:
    return math.sqrt(sample_gate_energy(GreenKernel().field(height, width), gamma))


def sample_gate_energy(field: GaussianField, gamma: float) -> float:
    """Estimate the mean over the map of E(gate - 1)^2, which has no closed form.

    The estimate has its own fixed seed, so it is the same number in every run.
    """
    generator = torch.Generator().manual_seed(0)
    positions = field.variance.numel()
    chunk = max(_CHUNK_VALUES // positions, 1)
    draws, total, squares = 0, 0.0, 0.0
    while True:
        gate = sample_gate(field, field.sample(chunk, generator=generator), gamma)
        energies = (gate - 1).square().mean((1, 2)).double()
        draws += chunk
        total += energies.sum().item()
        squares += energies.square().sum().item()
        mean = total / draws
        precise = (squares / draws - mean**2) / draws <= (_STANDARD_ERROR * mean) ** 2
        if draws >= _MIN_DRAWS and (precise or draws * positions >= _MAX_VALUES):
            return mean


def white_gamma(field: GaussianField, gamma: float, normalization: Normalization) -> float:
    """Return the gamma at which white noise on the same sites gives this gate's energy."""
    if normalization == "wick":
        # E gate^2 is exp(gamma^2 v) at each site (Eq. 14).
        exponents = gamma**2 * field.variance[field.variance > 0].double()
        return math.sqrt(max(exponents.logsumexp(0).item() - math.log(field.sites or 1), 0))
    if field.sites < 2:
        return 0.0
    energy = sample_gate_energy(field, gamma) * field.variance.numel() / field.sites
    if energy < 1e-3:  # exact to first order, where the integral would lose its digits
        return math.sqrt(energy * field.sites / (field.sites - 1))
    low, high = 0.01, 1.0
    while _white_energy(field.sites, high) < energy:
        if high == 64:  # a single site takes nearly the whole gate, as it does for any gamma above
            return high
        low, high = high, 2 * high
    return bisect_ratio(lambda white: _white_energy(field.sites, white) < energy, low, high, 15)


def _white_energy(sites: int, gamma: float) -> float:
    """Return E(gate - 1)^2 of a sample-normalised gate on independent sites, by quadrature.

    With G = exp(gamma z), writing 1 / (sum G)^2 as the integral of t exp(-t sum G) dt turns the
    expectation into a product over sites.
    """
    step = 0.4
    z = torch.arange(-8, 8, step / max(gamma, 1), dtype=torch.float64)
    weights = (-z.square() / 2).softmax(0)
    reach = 8 * gamma + math.log(sites) + 12
    log_t = torch.arange(-reach, reach, step, dtype=torch.float64)
    log_tg = log_t[:, None] + gamma * z
    own = (2 * log_tg - log_tg.exp()).exp() @ weights
    other = (-log_tg.exp()).exp() @ weights
    return sites**2 * step * (own * other ** (sites - 1)).sum().item() - 1
