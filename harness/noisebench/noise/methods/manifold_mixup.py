"""Verma et al., 2019."""

from noisebench.noise.contract import register
from noisebench.noise.methods.mixup import Mixup


@register("manifold_mixup")
class ManifoldMixup(Mixup):
    """Apply Mixup at one site, which is drawn for each batch and may be the input."""

    default_strength = 2.0
    default_stage = "input|early|mid"
    search_strengths = (0.2, 4.0)
    search_stages = ("input|early|mid", "input|early", "early|mid|late")
