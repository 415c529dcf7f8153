"""A run's backbone, algorithm and noise, put together."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn

from noisebench.hashing import derive_seed
from noisebench.models.backbones import build_backbone
from noisebench.models.injection import Applier, Injection
from noisebench.models.method_calls import method_code, per_batch
from noisebench.models.passes import SeededPasses
from noisebench.models.sites import find_sites
from noisebench.noise import Criterion, Noise, load_method
from noisebench.seeding import CPU, seed_everything
from noisebench.sources.plugins import as_source
from noisebench.sources.snapshots import read_snapshot
from noisebench.sources.source import Source
from noisebench.suite.specs import Active, NoiseSpec, RunSpec
from noisebench.training.algorithms import load_algorithm
from noisebench.training.algorithms.base import Batch, Problem


def users_sources(run: RunSpec, noise: NoiseSpec | None) -> list[str]:
    """Return the ids of the users' files that a run's network consists of, under this noise."""
    sources = [run.model.source, as_source(run.algorithm_version), noise.source if noise else None]
    return [source for source in sources if source and not source.startswith("v")]


def _unload(source: Source) -> None:
    """Make the next import run the source again, so that no network inherits another's state."""
    for name in [name for name in sys.modules if name.startswith(source.namespace)]:
        del sys.modules[name]


class Network(nn.Module):
    """Calling it gives a batch's training loss, which is what DistributedDataParallel wraps."""

    def __init__(
        self,
        run: RunSpec,
        snapshots: Path,
        starting_weights: Path | None = None,
        device: torch.device = CPU,
        test_noise: NoiseSpec | None = None,
        for_scoring: bool = False,
    ) -> None:
        super().__init__()
        self.run, self.device = run, device
        for source in users_sources(run, run.noise or test_noise):
            _unload(read_snapshot(snapshots, source))
        seed_everything(derive_seed(run.seed, "weights"))
        backbone = build_backbone(run.model, snapshots, starting_weights, run.recipe.drop_path)
        problem = Problem(run.model.classes, run.unlabelled.n if run.unlabelled else 0)
        algorithm = load_algorithm(run.algorithm, run.algorithm_version, snapshots)
        self.algorithm = algorithm.create(backbone, problem, run.algorithm_options)
        self.injection: Injection | None = None
        if noise := run.noise or test_noise:
            active: Active = "train" if not test_noise else "both" if run.noise else "test"
            self._inject(backbone, noise, active, snapshots)
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self.injection:
            self._set_up_noise()
        # Scoring builds users' code anew for each set, and compiling each time would not pay.
        if run.recipe.compile and not (for_scoring and users_sources(run, test_noise)):
            if self.injection:
                self.injection.keep_uncompiled()
            backbone.compile()

    def _inject(
        self, backbone: nn.Module, spec: NoiseSpec, active: Active, snapshots: Path
    ) -> None:
        sites = find_sites(backbone, spec.stage, self.run.model.sites | spec.sites)
        method = load_method(spec.method, spec.source, snapshots)
        with method_code(derive_seed(self.run.seed, "method"), CPU):
            noise = method.create(spec.strength, spec.options)
        noise.active = active
        self.injection = Injection(backbone, noise, sites)

    @torch.no_grad()
    def _set_up_noise(self) -> None:
        """One pass shows each instance its map, so that its parameters exist from the start."""

        def prepare(noise: Noise, features: torch.Tensor) -> torch.Tensor:
            with method_code(derive_seed(self.run.seed, "setup", noise.site_index), self.device):
                noise.prepare(features)
            return features

        size = self.run.model.preprocessing.size
        with self.testing(prepare):
            self.algorithm(torch.zeros(2, 3, size, size, device=self.device))

    @property
    def noises(self) -> list[Noise]:
        return self.injection.instances if self.injection else []

    def noise(
        self, applier: Applier | None, training: bool | None = None
    ) -> AbstractContextManager[None]:
        return self.injection.using(applier, training) if self.injection else nullcontext()

    def restoring_state(self) -> AbstractContextManager[None]:
        return self.injection.restoring_state() if self.injection else nullcontext()

    @contextmanager
    def testing(self, applier: Applier | None = None) -> Iterator[None]:
        """Switch to eval mode without gradients, and by default without noise."""
        with ExitStack() as stack:
            if self.training:  # switching walks every module, which shows on a small model
                self.eval()
                stack.callback(self.train)
            with torch.no_grad(), self.noise(applier):
                yield

    def forward(self, batch: Batch, seed: int) -> torch.Tensor:
        criterion: Criterion = partial(
            F.cross_entropy, label_smoothing=self.run.recipe.label_smoothing
        )
        # The last site mixed last, so its view of the labels is the innermost.
        for noise in reversed(self.noises):
            if noise.overrides("loss") and noise.strength:
                criterion = partial(_method_loss, noise, criterion, seed)
        if self.noises and self.noises[0].overrides("training_loss") and self.noises[0].is_on:
            return self._training_loss(self.noises[0], batch, criterion, seed)
        seed_everything(seed, self.device)
        with self.noise(per_batch(seed, labelled=len(batch.labels))):
            return self.algorithm.loss(batch, criterion)

    def _training_loss(
        self, noise: Noise, batch: Batch, criterion: Criterion, seed: int
    ) -> torch.Tensor:
        assert self.injection
        model = SeededPasses(self.algorithm.backbone, self.injection, seed)
        with method_code(derive_seed("training loss", seed), self.device):
            loss = noise.training_loss(model, batch.images, batch.labels, criterion)
            if not (isinstance(loss, torch.Tensor) and loss.ndim == 0 and loss.requires_grad):
                raise TypeError("training_loss must return a scalar tensor with a gradient")
        return loss

    def weights(self) -> dict[str, torch.Tensor]:
        return {
            name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, tensor in self.state_dict().items()
        }


def _method_loss(
    noise: Noise, criterion: Criterion, seed: int, logits: torch.Tensor, labels: torch.Tensor
) -> torch.Tensor:
    with method_code(derive_seed("loss", noise.site_index, seed), logits.device):
        return noise.loss(logits, labels, criterion)
