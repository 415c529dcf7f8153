"""Foret et al., 2021."""

import torch
from torch import Tensor, nn

from noisebench.noise.contract import Criterion, Noise, register
from noisebench.noise.operators import call_with_weights


@register("sam")
class SharpnessAware(Noise):
    """Take the gradient at weights that were moved uphill by the distance `strength`."""

    default_strength = 0.05
    default_stage = "input"  # it changes no features, and every model has this stage
    search_strengths = (0.02, 0.5)

    def training_loss(
        self, model: nn.Module, images: Tensor, labels: Tensor, criterion: Criterion
    ) -> Tensor:
        weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        loss = criterion(model(images), labels)
        gradients = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
        step = self.strength / (nn.utils.get_total_norm(gradients) + 1e-12)
        uphill = {
            name: w + step * g for (name, w), g in zip(weights.items(), gradients, strict=True)
        }
        return criterion(call_with_weights(model, uphill, images), labels)
