"""NoisyNN's change in task entropy, in nats. The paper calls a noise positive when it is above 0.

Equation numbers are those of its supplement. k is the number of samples.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noisebench.errors import UserError

Space = Literal["latent", "image"]
Matrix = NDArray[np.float64]

MAX_SAMPLES = 2048  # the constraints are checked on a dense k x k matrix


@dataclass(frozen=True)
class Constraints:
    """The four constraints of Eq. 37."""

    full_rank: bool  # rank(I + Q) = k
    row_equivalent: bool  # Q ~ I, which is rank(Q) = k
    own_sample_dominates: bool  # no entry of I + Q exceeds the diagonal one of its row
    unit_rows: bool  # each row of I + Q has L1 norm 1

    @property
    def met(self) -> bool:
        """This leaves out Q ~ I: the rows of the paper's own Q sum to 0, so it is singular."""
        return self.full_rank and self.own_sample_dominates and self.unit_rows


def cyclic_matrix(k: int, strength: float) -> Matrix:
    """Return the Q of `linear_transform`. Eq. 43 is strength 0.5."""
    identity = _identity(k)
    return _fraction(strength) * (np.roll(identity, 1, axis=1) - identity)


def optimal_matrix(k: int, strength: float = 1.0) -> Matrix:
    """Return the Q of `linear_transform_optimal`. Eq. 58-59 is strength 1."""
    return _fraction(strength) * (1 - k * _identity(k)) / (k + 1)


def constraints(q: ArrayLike) -> Constraints:
    mixing = _mixing(q)
    k = len(mixing)
    return Constraints(
        full_rank=bool(np.linalg.matrix_rank(mixing) == k),
        row_equivalent=bool(np.linalg.matrix_rank(np.asarray(q, dtype=float)) == k),
        own_sample_dominates=bool((mixing <= mixing.diagonal()[:, None] + 1e-12).all()),
        unit_rows=bool(np.allclose(np.abs(mixing).sum(axis=1), 1)),
    )


def linear_transform_change(q: ArrayLike, space: Space = "latent") -> float | None:
    """Return -log|det(I + Q)| (Eq. 36), or 0 on the image (Eq. 48). None if I + Q is singular."""
    mixing = _mixing(q)
    if np.linalg.matrix_rank(mixing) < len(mixing):
        return None
    return -float(np.linalg.slogdet(mixing).logabsdet) if space == "latent" else 0.0


def gaussian_change(
    sigma: float,
    feature_variances: ArrayLike,
    label_variances: ArrayLike,
    covariances: ArrayLike,
    space: Space = "latent",
) -> float:
    """Return Eq. 29, or Eq. 35 on the image, for one draw shared by all samples (Eq. 18).

    Each array holds a value for each sample: Var X, Var Y and Cov(X, Y).
    """
    parts = [np.asarray(part, float) for part in (feature_variances, label_variances, covariances)]
    x, y, covariance = np.broadcast_arrays(*parts)
    if not (math.isfinite(sigma) and sigma >= 0):
        raise UserError(f"the strength must be a number from 0 up, not {sigma:g}.")
    if not all(np.isfinite(part).all() and (part > 0).all() for part in (x, y)):
        raise UserError("variances must be numbers above 0.")
    if not (covariance**2 < x * y).all():
        raise UserError("the correlation of features and labels must lie strictly within -1 to 1.")
    spread = sigma**2 * np.sum(1 / x)
    # Sherman-Morrison. The paper's lambda lacks the sigma^2 in its denominator.
    weight = sigma**2 / (1 + spread)
    on_image = -math.log1p(weight * np.sum(covariance**2 / (x * (x * y - covariance**2)))) / 2
    return on_image - math.log1p(spread) / 2 if space == "latent" else on_image


def salt_and_pepper_change(strength: float, space: Space = "latent") -> float:
    """Return -H(noise) for one element (Eq. 49), or 0 on the image (Eq. 53)."""
    kept_salt_pepper = (1 - _fraction(strength), strength / 2, strength / 2)
    return sum(p * math.log(p) for p in kept_salt_pepper if p > 0) if space == "latent" else 0.0


def _identity(k: int) -> Matrix:
    if not 1 <= k <= MAX_SAMPLES:
        raise UserError(f"k must be from 1 to {MAX_SAMPLES}, not {k}.")
    return np.eye(k)


def _mixing(q: ArrayLike) -> Matrix:
    matrix = np.asarray(q, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise UserError(f"Q must be a square matrix, not one of shape {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise UserError("Q must hold finite numbers only.")
    return _identity(len(matrix)) + matrix


def _fraction(strength: float) -> float:
    if not 0 <= strength <= 1:
        raise UserError(f"the strength must be from 0 to 1, not {strength:g}.")
    return strength
