import torch

from noisebench import Noise, register


@register("style_jitter")
class StyleJitter(Noise):
    """Jitter each channel's mean and deviation, and keep the prediction as it was without."""

    default_stage = "early+mid"
    search_strengths = (0.1, 0.8)
    search_stages = ("early+mid", "early+mid+late")

    def perturb(self, features: torch.Tensor) -> torch.Tensor:
        variance, mean = torch.var_mean(features, (2, 3), correction=0, keepdim=True)
        shift, scale = (self.strength * torch.randn_like(mean) for _ in range(2))
        return (features - mean) * scale.exp() + mean + shift * (variance + 1e-6).sqrt()

    def training_loss(self, model, images, labels, criterion):
        noisy = model(images)
        with self.off():
            clean = model(images)
        target, prediction = clean.detach().log_softmax(1), noisy.log_softmax(1)
        consistency = (target.exp() * (target - prediction)).sum(1).mean()
        return criterion(noisy, labels) + consistency
