"""Zhang et al., 2018."""

import random

from torch import Tensor

from noisebench.noise.contract import Criterion, Noise, register


@register("mixup")
class Mixup(Noise):
    """Blend pairs of images and their labels, by a weight from Beta(`strength`, `strength`)."""

    default_strength = 1.0
    default_stage = "input"
    mixes_labels = True
    search_strengths = (0.1, 2.0)

    own_share = 1.0  # of the latest batch's labels

    def perturb(self, features: Tensor) -> Tensor:
        draw = random.betavariate(self.strength, self.strength)
        self.own_share = max(draw, 1 - draw)
        # Batches are shuffled, so a sample's neighbour is a random partner.
        return features.lerp(features.roll(1, 0), 1 - self.own_share)

    def loss(self, logits: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        own = criterion(logits, labels)
        if not self.is_on:
            return own
        return own.lerp(criterion(logits, labels.roll(1, 0)), 1 - self.own_share)
