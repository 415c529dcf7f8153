"""Injecting a method into a backbone with forward hooks."""

import copy
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import nn

from noisebench.errors import UserError
from noisebench.models.sites import Site, apply_to_map, find_sites
from noisebench.noise import Criterion, Noise
from noisebench.noise.contract import Placement

# How a site's instance is given the features: see method_calls.py. None gives it nothing.
Applier = Callable[[Noise, torch.Tensor], torch.Tensor]


class Injection(nn.Module):
    """A method's instances, one for each site. Its parameters are the method's learnable ones."""

    def __init__(
        self,
        backbone: nn.Module,
        noise: Noise,
        sites: Sequence[Site],
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        stream: tuple[int, ...] = (),
    ) -> None:
        super().__init__()
        if any(site.kind == "pixels" for site in sites):
            if mean is None or std is None:
                raise UserError(
                    "the stage `pixels` needs the images' normalisation. Give `mean=` and `std=`."
                )
            self.mean, self.std = (
                nn.Buffer(torch.tensor(each).view(-1, 1, 1), persistent=False)
                for each in (mean, std)
            )
        self.noises = nn.ModuleList([noise, *(copy.deepcopy(noise) for _ in sites[1:])])
        self.sites = sites
        self._applier: Applier | None = self._directly
        self._noise_training: bool | None = None
        self._weight_sites = [index for index, site in enumerate(sites) if site.kind == "weights"]
        self._reached: set[tuple[int, torch.device]] | None = None  # in this forward pass
        self._choice = 0  # among alternatives, in a user's own code
        self._handles = [backbone.register_forward_pre_hook(self._start_pass)]
        for index, (instance, site) in enumerate(zip(self.instances, sites, strict=True)):
            instance.site_index, instance.site_count = index, len(sites)
            instance._shared_switch = noise._shared_switch
            instance._placement = Placement(site.kind == "weights", site.alternatives, stream)
            module = backbone.get_submodule(site.path)
            if site.kind != "weights":
                self._handles.append(
                    module.register_forward_pre_hook(partial(self._before, index, backbone))
                    if site.before
                    else module.register_forward_hook(partial(self._after, index, backbone))
                )
        self._handles.append(backbone.register_forward_hook(self._end_pass, always_call=True))
        self._settings = {k: v for k, v in vars(noise).items() if k[0] != "_" and k != "training"}

    @property
    def instances(self) -> list[Noise]:
        return list(self.noises)  # type: ignore[arg-type]

    @contextmanager
    def using(self, applier: Applier | None, training: bool | None = None) -> Iterator[None]:
        """`training` sets the method's mode, which otherwise follows the backbone's."""
        before = self._applier, self._noise_training
        self._applier, self._noise_training = applier, training
        try:
            yield
        finally:
            self._applier, self._noise_training = before

    @contextmanager
    def restoring_state(self) -> Iterator[None]:
        """Whatever the method remembers inside the block is forgotten after it."""
        kept, self.noises = self.noises, copy.deepcopy(self.noises)
        try:
            yield
        finally:
            self.noises = kept

    def keep_uncompiled(self) -> None:
        """Seeding cannot be traced, so torch.compile must stop at each site and go on after it."""
        self._perturb = torch.compiler.disable(self._perturb)  # type: ignore[method-assign]
        if self._weight_sites:
            self._start_weights = torch.compiler.disable(self._start_weights)  # type: ignore[method-assign]
            self._end_weights = torch.compiler.disable(self._end_weights)  # type: ignore[method-assign]

    def loss(
        self, logits: torch.Tensor, labels: torch.Tensor, criterion: Criterion
    ) -> torch.Tensor:
        """Return the loss of the latest pass, through the `loss` of each site that acted in it."""
        for noise in reversed(self.instances):
            if noise.is_on and noise._placement.is_drawn:
                criterion = partial(_call_loss, noise, criterion)
        return criterion(logits, labels)

    def remove(self) -> None:
        for handle in self._handles:
            handle.remove()

    def _directly(self, noise: Noise, features: torch.Tensor) -> torch.Tensor:
        """In a user's own code, what they assign to the first instance holds for every site."""
        first, *others = self.instances
        for name, value in self._settings.items():
            if getattr(first, name) is not value:
                for other in others:
                    setattr(other, name, getattr(first, name))
        noisy = noise(features) if noise._placement.draw(self._choice) else features
        # What an instance assigns to itself stays its own.
        self._settings = {name: getattr(first, name) for name in self._settings}
        return noisy

    def _start_pass(self, backbone: nn.Module, _: object) -> None:
        self._reached = set()
        if (
            self.sites[0].alternatives
            and self._applier == self._directly
            and self.instances[0].strength
        ):
            self._choice = random.randrange(len(self.sites[0].alternatives))
        if self._weight_sites and self._applier:
            self._start_weights(backbone)

    def _end_pass(self, backbone: nn.Module, *_: object) -> None:
        self._reached = None
        if self._weight_sites:
            self._end_weights(backbone)

    def _start_weights(self, backbone: nn.Module) -> None:
        """A plain attribute hides the parameter for one pass, and passes its gradient on to it."""
        for index in self._weight_sites:
            module = backbone.get_submodule(self.sites[index].path)
            vars(module)["weight"] = self._perturb(index, backbone, module, module.weight)

    def _end_weights(self, backbone: nn.Module) -> None:
        for index in self._weight_sites:
            vars(backbone.get_submodule(self.sites[index].path)).pop("weight", None)

    def _refuse_second_call(self, index: int, device: torch.device) -> None:
        if (reached := self._reached) is None:
            return
        if (index, device) in reached:  # DataParallel runs a pass on each device at once
            raise UserError(
                f"the model computes {self.sites[index]} more than once in a forward pass, so it "
                "is no single site. Name the block around it or a module that is called once, or "
                "give each use a module of its own."
            )
        reached.add((index, device))

    def _before(self, index: int, backbone: nn.Module, module: nn.Module, inputs: Any) -> Any:
        return self._perturb(index, backbone, module, inputs[0]), *inputs[1:]

    def _after(
        self, index: int, backbone: nn.Module, module: nn.Module, _: Any, output: Any
    ) -> Any:
        return self._perturb(index, backbone, module, output)

    def _perturb(self, index: int, backbone: nn.Module, module: nn.Module, features: Any) -> Any:
        if self._applier is None:
            return features
        if isinstance(features, torch.Tensor):
            self._refuse_second_call(index, features.device)
        noise, site = self.instances[index], self.sites[index]
        noise.train(backbone.training if self._noise_training is None else self._noise_training)
        apply = partial(self._applier, noise)
        if site.kind == "pixels":
            mean, std = self.mean.to(features), self.std.to(features)
            pixels = features * std + mean
            # Only the change is normalised, so that a pixel without noise keeps its exact value.
            noisy = features + (apply(pixels.clone()) - pixels) / std
        else:
            noisy = apply_to_map(apply, features, site, module, backbone)
        # Folding tokens there and back would change the rounding of a run at strength 0.
        return noisy if noise.is_on else features


def _call_loss(
    noise: Noise, criterion: Criterion, logits: torch.Tensor, labels: torch.Tensor
) -> torch.Tensor:
    return noise.loss(logits, labels, criterion)


def inject(
    model: nn.Module,
    noise: Noise,
    stage: str | None = None,
    *,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
) -> Injection:
    """Put `noise` into `model`, in place. It follows the model's train and eval modes.

    The stage is by default the method's own; `pixels` needs the images' `mean` and `std`. What is
    assigned to `noise` later, such as its `strength` or `progress`, holds for every site. The
    model's state_dict keeps its keys. The result's `remove()` takes the noise out, and its
    `parameters()` are the method's own, which exist after the first forward pass.
    """
    return Injection(model, noise, find_sites(model, stage or noise.default_stage), mean, std)
