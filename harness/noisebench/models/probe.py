"""Scoring rule 5: noise must reach the logits."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import nn

from noisebench.errors import UserError
from noisebench.models.injection import Injection
from noisebench.models.method_calls import MACHINE_TYPES, MethodFailed, per_batch
from noisebench.models.sites import Site
from noisebench.noise import Noise
from noisebench.seeding import seed_everything
from noisebench.suite.specs import OWN_MODELS

IMAGES = 3
# A method may act on only some calls.
TRIES = 16
# Relative to the logits. Rounding alone gives about 1e-6.
MIN_CHANGE = 3e-5
ONE_BY_ONE_REMEDY = (
    "Choose an earlier stage, a larger `image_size`, or a model for small images: "
    f"{', '.join(OWN_MODELS)}."
)
MEAN, STD = (0.5,), (0.1,)  # any will do for `pixels`


class SiteProbe:
    """This tests methods at the sites of a backbone, whose weights it overwrites."""

    @torch.no_grad()
    def __init__(self, backbone: nn.Module, size: int, classes: int) -> None:
        seed_everything(0)
        self.backbone = backbone
        self.images = torch.randn(IMAGES, 3, size, size)
        try:
            _set_unit_gains(backbone, self.images)
            self.clean = backbone(self.images)
        except Exception as error:
            raise UserError(
                f"the model cannot take RGB images of {size} px ({error}). "
                "Set `image_size` in the recipe."
            ) from error
        if getattr(self.clean, "shape", None) != (IMAGES, classes):
            raise UserError(f"the model must return logits of the shape (batch, {classes}).")

    @torch.no_grad()
    def check(self, noise: Noise, sites: Sequence[Site], training: bool) -> bool:
        """Raise UserError, saying why, if the method cannot change the output from some site.

        Return False if the method raised, which fails its own runs and not the whole suite.
        """
        sites = [replace(site, alternatives=()) for site in sites]
        # A model may have weights that it never uses, so these are tried all at once.
        weights = [site for site in sites if site.kind == "weights"]
        groups = [[site] for site in sites if site not in weights] + ([weights] if weights else [])
        for group in groups:
            injection = Injection(self.backbone, copy.deepcopy(noise), group, MEAN, STD)
            for instance, site in zip(injection.instances, group, strict=True):
                instance.site_index, instance.site_count = sites.index(site), len(sites)
            try:
                if noise.mixes_labels and training:
                    self._check_whole_image(injection, group[0])
                self._check_site(injection, group[0], training)
            except (MethodFailed, RuntimeError, *MACHINE_TYPES):
                return False
            finally:
                injection.remove()
        return True

    def _check_whole_image(self, injection: Injection, site: Site) -> None:
        """Swapping images at the site must swap their logits."""
        swapped = self.clean.roll(1, 0)
        with injection.using(lambda _, features: features.roll(1, 0), training=True):
            miss = (self.backbone(self.images) - swapped).norm()
        if miss > 0.01 * (self.clean - swapped).norm():
            raise UserError(
                f"it mixes labels, but a part of each image passes by {site} unmixed, along a "
                "shortcut or in a class token. Choose `input`, or the output of a whole block of "
                "a convolutional network."
            )

    def _check_site(self, injection: Injection, site: Site, training: bool) -> None:
        shapes: list[torch.Size] = []
        changes: list[bool] = []

        def apply(noise: Noise, features: torch.Tensor) -> torch.Tensor:
            if len(features) != IMAGES and site.kind != "weights":
                raise UserError(f"{site} does not hold one row an image. Choose another module.")
            noisy = per_batch(len(shapes))(noise, features.clone())
            _randomise_zero_parameters(noise)
            shapes.append(features.shape)
            changes.append(not torch.allclose(noisy, features, rtol=1e-6, atol=0))
            return noisy

        for _ in range(TRIES):
            with injection.using(apply, training):
                change = (self.backbone(self.images) - self.clean).norm() / self.clean.norm()
            if not change <= MIN_CHANGE:  # NaN counts as a change
                return
            if not shapes:
                raise UserError(f"the model never computes {site}. Choose another module.")
            if sum(changes) >= 3 * len(injection.sites):
                break
        if any(changes):
            raise UserError(
                f"its change to {site} never reaches the logits. A LayerNorm that follows cancels "
                "any positive factor on a token, and after a ViT's last block only the class "
                "token is read. Choose another stage, such as `late`."
            )
        if training and injection.instances[0].overrides("loss", "training_loss"):
            return  # it acts through the loss alone
        height, width = shapes[0][2:]
        remedy = ONE_BY_ONE_REMEDY if height * width == 1 else "Check its strength and options."
        raise UserError(f"it leaves the {height}x{width} map at {site} unchanged. {remedy}")


@torch.no_grad()
def map_shapes(backbone: nn.Module, size: int, sites: Sequence[Site]) -> dict[Site, torch.Size]:
    """Return the (channels, height, width) that a method sees at each site."""
    shapes = {}

    def record(noise: Noise, features: torch.Tensor) -> torch.Tensor:
        shapes[sites[noise.site_index]] = features.shape[1:]
        return features

    injection = Injection(backbone, Noise(0), sites, MEAN, STD)
    with injection.using(record):
        backbone.eval()(torch.zeros(2, 3, size, size))
    injection.remove()
    return shapes


def _set_unit_gains(backbone: nn.Module, images: torch.Tensor) -> None:
    """Give every layer a gain of about 1, as training would. Fresh networks start with zeros and
    small scales on their branches, which hide paths that do reach the logits."""
    for name, parameter in backbone.named_parameters():
        if name.endswith("weight") and parameter.ndim > 1:
            parameter.normal_(std=parameter[0].numel() ** -0.5)
        elif not name.endswith("bias") and parameter.abs().max() < 0.5:
            parameter.uniform_(0.5, 1.5)
    for module in backbone.modules():
        if isinstance(module, nn.LayerNorm):
            module.eps = 1e-20  # or a very strong gate would show through it
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    backbone.train()(images)
    backbone.eval()


def _randomise_zero_parameters(noise: Noise) -> None:
    """A learned scale may start at zero, which would hide the noise."""
    for parameter in noise.parameters():
        if parameter.abs().max() < 1e-3:
            parameter.normal_(std=0.1)
