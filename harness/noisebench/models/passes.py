"""The model as a method's `training_loss` gets it."""

import torch
from torch import nn

from noisebench.hashing import derive_seed
from noisebench.models.injection import Injection
from noisebench.models.method_calls import per_batch
from noisebench.seeding import global_generators, seed_everything


class SeededPasses(nn.Module):
    """Each call draws new noise. The first draws what an ordinary step would.

    Methods that are combined with this one repeat their draws, so all passes see one Mixup.
    """

    def __init__(self, backbone: nn.Module, injection: Injection, seed: int) -> None:
        super().__init__()
        self.backbone = backbone
        self._using, self._seed = injection.using, seed

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        seed, self._seed = self._seed, derive_seed("next pass", self._seed)
        # The backbone's own dropout draws from its own stream, and not from the method's.
        states = [(each, each.get_state()) for each in global_generators(images.device)]
        seed_everything(seed, images.device)
        with self._using(per_batch(seed)):
            logits = self.backbone(images)
        for generator, state in states:
            generator.set_state(state)
        # Weights that autocast has cached in a pass without gradients would never get any.
        torch.clear_autocast_cache()
        return logits
