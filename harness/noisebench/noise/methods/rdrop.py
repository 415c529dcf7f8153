"""Liang et al., 2021."""

from pydantic import NonNegativeFloat
from torch import Tensor, nn

from noisebench.noise.contract import Criterion, register
from noisebench.noise.methods.dropout import Dropout


@register("rdrop")
class RDrop(Dropout):
    """Make two passes with dropout at the rate `strength`, and penalise their disagreement."""

    default_stage = "early+mid+late"
    search_stages = ("early+mid+late", "late", "early+mid")

    def __init__(self, strength: float, *, alpha: NonNegativeFloat = 1.0) -> None:
        super().__init__(strength)
        self.alpha = alpha

    def training_loss(
        self, model: nn.Module, images: Tensor, labels: Tensor, criterion: Criterion
    ) -> Tensor:
        first, second = model(images), model(images)
        p, q = first.float().log_softmax(1), second.float().log_softmax(1)
        symmetric_kl = ((p.exp() - q.exp()) * (p - q)).sum(1).mean() / 2
        # Half of the paper's loss, so that the baseline's learning rate still fits.
        return (
            criterion(first, labels) + criterion(second, labels) + self.alpha * symmetric_kl
        ) / 2
