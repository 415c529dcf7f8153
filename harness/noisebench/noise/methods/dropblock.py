"""Ghiasi, Lin and Le, 2018."""

from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import pad

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import multiply, uniform


@register("dropblock")
class DropBlock(Noise):
    """Zero square blocks that cover about `strength` of the map, and scale up the rest."""

    max_strength = 1.0
    search_strengths = (0.03, 0.7)
    search_stages = ("early+mid", "mid+late", "late")

    def __init__(
        self,
        strength: float,
        *,
        block_size: PositiveInt = 3,
        per_channel: bool = True,
        ramp: bool = False,
    ) -> None:
        super().__init__(strength)
        self.block_size, self.per_channel, self.ramp = block_size, per_channel, ramp

    def perturb(self, features: Tensor) -> Tensor:
        height, width = features.shape[2:]
        block = min(self.block_size, height, width)
        # A block is seeded at its top left corner, and only where all of it fits.
        rows, columns = height - block + 1, width - block + 1
        share = self.strength * self.progress if self.ramp else self.strength
        rate = share * height * width / (block**2 * rows * columns)
        unseeded = uniform(features[:, :, :rows, :columns], self.per_channel) >= rate
        kept = _erode(unseeded, block).float()
        # Rescaling by the whole batch's count would make a sample depend on the others.
        survivors = kept.mean((1, 2, 3), keepdim=True)
        return multiply(features, kept.div_(survivors.where(survivors > 0, 1)))


def _erode(unseeded: Tensor, block: int) -> Tensor:
    """Grow each False into a block, one axis at a time. On a CPU this beats `max_pool2d`."""
    kept = pad(unseeded, (block - 1,) * 4, value=True)
    for axis in (2, 3):
        length = kept.shape[axis] - block + 1
        padded, kept = kept, kept.narrow(axis, 0, length)
        for offset in range(1, block):
            kept = kept & padded.narrow(axis, offset, length)
    return kept
