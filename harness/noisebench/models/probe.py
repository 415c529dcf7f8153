"""Scoring rule 5: noise must reach the logits."""

import copy
from collections.abc import Sequence

import torch
from torch import nn

from noisebench.errors import UserError
from noisebench.models.injection import Injection
from noisebench.models.method_calls import MACHINE_TYPES, MethodFailed, per_batch
from noisebench.models.sites import Site
from noisebench.noise import Noise
from noisebench.seeding import seed_everything
from noisebench.suite.specs import SMALL_RESNET

IMAGES = 3
# A method may act on only some calls.
TRIES = 16
# Relative to the logits. Rounding alone gives about 1e-6.
MIN_CHANGE = 3e-5
ONE_BY_ONE_REMEDY = (
    f"Choose an earlier stage, a larger `image_size`, or a model for small images: {SMALL_RESNET}."
)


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
        for index, site in enumerate(sites):
            injection = Injection(self.backbone, copy.deepcopy(noise), [site])
            injection.instances[0].site_index = index
            injection.instances[0].site_count = len(sites)
            try:
                self._check_site(injection, site, training)
            except (MethodFailed, RuntimeError, *MACHINE_TYPES):
                return False
            finally:
                injection.remove()
        return True

    def _check_site(self, injection: Injection, site: Site, training: bool) -> None:
        shapes: list[torch.Size] = []
        changes: list[bool] = []

        def apply(noise: Noise, features: torch.Tensor) -> torch.Tensor:
            if len(features) != IMAGES:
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
            if sum(changes) == 3:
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

    injection = Injection(backbone, Noise(0), sites)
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
