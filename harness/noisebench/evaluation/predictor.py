"""Scoring rule 3: from images to logits that depend on their own image only."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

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
    network: Network
    spec: EvalSpec
    devices: Devices
    # For a backbone that mixes its batch, or a method that remembers earlier images.
    per_sample_forward: bool = False

    def __post_init__(self) -> None:
        self.network.eval()

    def stream(self, images: Images, batching: Batching) -> Stream:
        """Yield rows and their logits, for this process's share of the batches."""
        rows = np.arange(len(images))  # a pack's own order is a fixed shuffle
        if batching == "class_sorted":
            rows = np.argsort(images.pack.labels, kind="stable")
        batches = in_batches(rows, self.spec.batch_size)[self.devices.rank :: self.devices.count]
        with self.network.restoring_state():
            for batch, inputs in zip(batches, images.inputs(batches), strict=True):
                with self.devices.autocast(self.network.run.recipe.precision):
                    logits = self.logits(inputs, batch.tolist(), alone=batching == "alone")
                yield batch, logits

    def logits(self, inputs: torch.Tensor, sample_ids: list[int], alone: bool) -> torch.Tensor:
        if not (alone and self.per_sample_forward):
            return self._averaged(inputs, sample_ids, alone)
        parts = []
        for image, sample_id in zip(inputs.split(1), sample_ids, strict=True):
            with self.network.restoring_state():
                parts.append(self._averaged(image, [sample_id], alone))
        return torch.cat(parts)

    def _averaged(self, inputs: torch.Tensor, sample_ids: list[int], alone: bool) -> torch.Tensor:
        draws = []
        for draw in range(self.spec.test_samples):
            seed = (self.network.run.seed, "test", draw)
            # For a model that draws random numbers at test.
            seed_everything(derive_seed(*seed, sample_ids[0]), inputs.device)
            applier = (
                per_sample(*seed, sample_ids=sample_ids)
                if alone
                else per_batch(*seed, sample_ids[0])
            )
            with self.network.testing(applier if self.spec.noise else None):
                draws.append(self.network.algorithm(inputs).float())
        if len(draws) == 1:
            return draws[0]
        return torch.stack(draws).log_softmax(2).logsumexp(0) - math.log(len(draws))
