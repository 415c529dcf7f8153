"""A run's backbone, algorithm and noise, put together."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn

from noisebench.errors import UserError
from noisebench.hashing import derive_seed
from noisebench.models.backbones import build_backbone
from noisebench.models.injection import Applier, Injection
from noisebench.models.method_calls import method_code, per_batch, seed_of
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


def users_sources(run: RunSpec, noises: Sequence[NoiseSpec]) -> list[str]:
    """Return the ids of the users' files that a run's network consists of, under these methods."""
    sources = [
        run.model.source,
        as_source(run.algorithm_version),
        *(each.source for each in noises),
    ]
    return [source for source in sources if source and not source.startswith("v")]


def _unload(source: Source) -> None:
    """Make the next import run the source again, so that no network inherits another's state."""
    for name in [name for name in sys.modules if name.startswith(source.namespace)]:
        del sys.modules[name]


def _with_modes(
    trained: Sequence[NoiseSpec], tested: Sequence[NoiseSpec]
) -> list[tuple[NoiseSpec, Active]]:
    parts: list[tuple[NoiseSpec, Active]] = [
        (s, "both" if s in tested else "train") for s in trained
    ]
    return parts + [(spec, "test") for spec in tested if spec not in trained]


class Network(nn.Module):
    """Calling it gives a batch's training loss, which is what DistributedDataParallel wraps."""

    def __init__(
        self,
        run: RunSpec,
        snapshots: Path,
        starting_weights: Path | None = None,
        device: torch.device = CPU,
        test_noises: Sequence[NoiseSpec] = (),
        for_scoring: bool = False,
    ) -> None:
        super().__init__()
        self.run, self.device = run, device
        for source in users_sources(run, [*run.noises, *test_noises]):
            _unload(read_snapshot(snapshots, source))
        seed_everything(derive_seed(run.seed, "weights"))
        backbone = build_backbone(run.model, snapshots, starting_weights, run.recipe.drop_path)
        problem = Problem(run.model.classes, run.unlabelled.n if run.unlabelled else 0)
        algorithm = load_algorithm(run.algorithm, run.algorithm_version, snapshots)
        self.algorithm = algorithm.create(backbone, problem, run.algorithm_options)
        injections = self._inject(backbone, _with_modes(run.noises, test_noises), snapshots)
        # The first method's parameters keep the names that they have without the others.
        self.injection = injections[0] if injections else None
        self.combined = nn.ModuleList(injections[1:])
        self._injections = injections
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if injections:
            self._set_up_noise()
        # Scoring builds users' code anew for each set, and compiling each time would not pay.
        if run.recipe.compile and not (for_scoring and users_sources(run, test_noises)):
            for injection in injections:
                injection.keep_uncompiled()
            backbone.compile()

    def _inject(
        self, backbone: nn.Module, parts: Sequence[tuple[NoiseSpec, Active]], snapshots: Path
    ) -> list[Injection]:
        injections, acting = [], 0
        mean, std = self.run.model.preprocessing.mean, self.run.model.preprocessing.std
        for spec, active in parts:
            # Parts at strength 0 are not counted, so the others draw what they would without them.
            stream = (acting,) if acting else ()
            acting += bool(spec.strength)
            sites = find_sites(backbone, spec.stage, self.run.model.sites | spec.sites)
            method = load_method(spec.method, spec.source, snapshots)
            with method_code(derive_seed(self.run.seed, "method", *stream), CPU):
                noise = method.create(spec.strength, spec.options)
            noise.active = active
            injections.append(Injection(backbone, noise, sites, mean, std, stream))
        return injections

    @torch.no_grad()
    def _set_up_noise(self) -> None:
        """One pass shows each instance its map, so that its parameters exist from the start."""

        def prepare(noise: Noise, features: torch.Tensor) -> torch.Tensor:
            seed = derive_seed(self.run.seed, "setup", noise.site_index, *noise._placement.stream)
            with method_code(seed, self.device):
                noise.prepare(features)
            return features

        size = self.run.model.preprocessing.size
        with self.testing(prepare):
            self.algorithm(torch.zeros(2, 3, size, size, device=self.device))

    @property
    def noises(self) -> list[Noise]:
        """Return the instances of all methods, in the order in which a pass reaches them."""
        placed = [
            pair
            for each in self._injections
            for pair in zip(each.sites, each.instances, strict=True)
        ]
        return [noise for _, noise in sorted(placed, key=lambda pair: pair[0].position)]

    @contextmanager
    def noise(self, applier: Applier | None, training: bool | None = None) -> Iterator[None]:
        with ExitStack() as stack:
            for injection in self._injections:
                stack.enter_context(injection.using(applier, training))
            yield

    @contextmanager
    def restoring_state(self) -> Iterator[None]:
        with ExitStack() as stack:
            for injection in self._injections:
                stack.enter_context(injection.restoring_state())
            yield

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
            if noise.overrides("loss") and noise.strength and noise.active != "test":
                criterion = partial(_method_loss, noise, criterion, seed)
        seed_everything(seed, self.device)
        with self.noise(per_batch(seed, labelled=len(batch.labels))):
            if injection := self._owner_of_loss():
                return self._training_loss(injection, batch, criterion, seed)
            return self.algorithm.loss(batch, criterion)

    def _owner_of_loss(self) -> Injection | None:
        owners = [
            each
            for each in self._injections
            for noise in each.instances[:1]
            if noise.overrides("training_loss") and noise.strength and noise.active != "test"
        ]
        if owners[1:]:
            raise UserError("two methods that each have a `training_loss` cannot be combined.")
        return owners[0] if owners else None

    def _training_loss(
        self, injection: Injection, batch: Batch, criterion: Criterion, seed: int
    ) -> torch.Tensor:
        noise, model = (
            injection.instances[0],
            SeededPasses(self.algorithm.backbone, injection, seed),
        )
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
    if not noise._placement.is_drawn:
        return criterion(logits, labels)
    with method_code(seed_of(noise, "loss", seed), logits.device):
        return noise.loss(logits, labels, criterion)
