"""Scoring rule 3: from images to logits that depend on their own image only."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch

from noisebench.data.batching import Images, in_batches
from noisebench.hashing import derive_seed
from noisebench.models.method_calls import per_batch, per_sample
from noisebench.seeding import seed_everything
from noisebench.suite.specs import Batching, EvalSpec
from noisebench.training.devices import Devices
from noisebench.training.network import Network

# Batches of rows, and their logits.
Stream = Iterator[tuple[np.ndarray, torch.Tensor]]


@dataclass
class Predictor:
    networks: Sequence[Network]  # several for an ensemble
    spec: EvalSpec
    devices: Devices
    # For a backbone that mixes its batch, or a method that remembers earlier images.
    per_sample_forward: bool = False

    def __post_init__(self) -> None:
        self.network = self.networks[0]
        for network in self.networks:
            network.eval()

    @contextmanager
    def restoring_state(self) -> Iterator[None]:
        with ExitStack() as stack:
            for network in self.networks:
                stack.enter_context(network.restoring_state())
            yield

    def stream(self, images: Images, batching: Batching) -> Stream:
        """Yield rows and their logits, for this process's share of the batches."""
        rows = np.arange(len(images))  # a pack's own order is a fixed shuffle
        if batching == "class_sorted":
            rows = np.argsort(images.pack.labels, kind="stable")
        batches = in_batches(rows, self.spec.batch_size)[self.devices.rank :: self.devices.count]
        with self.restoring_state():
            for batch, inputs in zip(batches, images.inputs(batches), strict=True):
                with self.devices.autocast(self.network.run.recipe.precision):
                    logits = self.logits(inputs, batch.tolist(), alone=batching == "alone")
                yield batch, logits

    def logits(self, inputs: torch.Tensor, sample_ids: list[int], alone: bool) -> torch.Tensor:
        if not (alone and self.per_sample_forward):
            return self._averaged(inputs, sample_ids, alone)
        parts = []
        for image, sample_id in zip(inputs.split(1), sample_ids, strict=True):
            with self.restoring_state():
                parts.append(self._averaged(image, [sample_id], alone))
        return torch.cat(parts)

    def _averaged(self, inputs: torch.Tensor, sample_ids: list[int], alone: bool) -> torch.Tensor:
        draws = []
        for network, draw in product(self.networks, range(self.spec.test_samples)):
            seed = (network.run.seed, "test", draw)
            # For a model that draws random numbers at test.
            seed_everything(derive_seed(*seed, sample_ids[0]), inputs.device)
            applier = (
                per_sample(*seed, sample_ids=sample_ids)
                if alone
                else per_batch(*seed, sample_ids[0])
            )
            with network.testing(applier if self.spec.noise else None):
                draws.append(network.algorithm(inputs).float())
        if len(draws) == 1:
            return draws[0]
        return torch.stack(draws).log_softmax(2).logsumexp(0) - math.log(len(draws))
