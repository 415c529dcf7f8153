"""Scoring rule 4: how much a method disturbs its site, and the prediction."""

import torch
import torch.nn.functional as F

from noisebench.evaluation.predictor import Predictor
from noisebench.models.deliveries import together
from noisebench.noise import Noise


def measure_strength(predictor: Predictor, pool: torch.Tensor) -> tuple[float, float]:
    """Injected energy and output KL, with batches of the size that the method acts on."""
    network, recipe = predictor.network, predictor.network.run.recipe
    if not network.noises:
        return 0.0, 0.0
    in_training = network.run.noise is not None
    training_size = recipe.batch_size // (recipe.accumulate * recipe.devices)
    injected, clean_energy, kl = torch.zeros(3, dtype=torch.float64, device=pool.device)

    def deliver(noise: Noise, features: torch.Tensor) -> torch.Tensor:
        noisy = together(network.run.seed, "strength", index)(noise, features.clone())
        injected.add_((noisy - features).square().sum())
        clean_energy.add_(features.square().sum())
        return noisy

    batches = pool.split(training_size if in_training else predictor.spec.batch_size)
    with network.testing(), network.forgetting():
        for index, inputs in enumerate(batches):  # noqa: B007 (`deliver` reads it)
            clean = network.algorithm(inputs).double().log_softmax(1)
            with network.noise(deliver, training=in_training):
                noisy = network.algorithm(inputs).double().log_softmax(1)
            kl += F.kl_div(noisy, clean, reduction="sum", log_target=True)
    return (injected / clean_energy).item(), kl.item() / len(pool)
