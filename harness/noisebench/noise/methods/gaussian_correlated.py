"""The GCh paper's control for correlation: the field of `gch`, added instead of exponentiated."""

from torch import Tensor

from noisebench.noise.contract import register
from noisebench.noise.fields import GreenKernel
from noisebench.noise.methods.gaussian_iid import GaussianIID, Scale


@register("gaussian_correlated")
class GaussianCorrelated(GaussianIID):
    """Add a Gaussian free field, by default with the energy of `gch` at the same strength."""

    def __init__(
        self, strength: float, *, scale: Scale = "matched", per_channel: bool = False
    ) -> None:
        super().__init__(strength, scale=scale, per_channel=per_channel)
        self.kernel = GreenKernel()

    def unit_noise(self, features: Tensor) -> Tensor:
        batch, channels, height, width = features.shape
        field = self.kernel.field(height, width, features.device)
        return field.sample(batch, channels if self.per_channel else 1) / field.mean_variance**0.5
