"""Scoring one run under one test-time setting, a resumable file at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load_file

from noisebench.data.batching import Images, in_batches
from noisebench.evaluation import predictions
from noisebench.evaluation.audit import depends_on_other_images
from noisebench.evaluation.predictor import Predictor
from noisebench.evaluation.strength import measure_strength
from noisebench.results.runs import RunFolder, RunRecord
from noisebench.results.stores import write_table
from noisebench.suite.specs import Batching, Checkpoint, Condition
from noisebench.training.temperature import TEMPERATURE_IMAGES, fit_temperature

# For the audit and the injected energy.
POOL_IMAGES = 256
LEAKY_BATCHINGS: tuple[Batching, ...] = ("shuffled", "class_sorted")


@dataclass(frozen=True)
class Measurements:
    temperatures: dict[Checkpoint, float]
    batch_dependent: bool
    injected_energy: float | None
    output_kl: float | None


class Evaluator:
    def __init__(self, folder: RunFolder, record: RunRecord, predictor: Predictor) -> None:
        self.folder, self.record, self.predictor = folder, record, predictor
        self.devices, self.eval_id = predictor.devices, predictor.spec.eval_id
        self.ranked: Checkpoint = "best" if record.spec.validation else "last"

    def evaluate(self, conditions: Sequence[Condition]) -> Measurements:
        """The conditions start with validation, if there is one, and then the clean test split."""
        self._load("last")
        rows = np.arange(min(POOL_IMAGES, conditions[0].data.n))
        pool = torch.cat([*self._images(conditions[0]).inputs(in_batches(rows, 32))])
        dependent = depends_on_other_images(self.predictor, pool, alone=False)
        self.predictor.isolates = dependent and depends_on_other_images(self.predictor, pool, True)
        energy, kl = (
            v if math.isfinite(v) else None for v in measure_strength(self.predictor, pool)
        )

        temperatures: dict[Checkpoint, float] = {}
        for checkpoints in self._checkpoints_by_weights():
            self._load(checkpoints[0])
            temperature = self._temperature(conditions[0])
            if temperature:
                temperatures |= dict.fromkeys(checkpoints, temperature)
            for condition in conditions:
                is_clean = condition.origin == "clean"
                wanted = [c for c in checkpoints if is_clean or c == self.ranked]
                audited = dependent and is_clean and condition.split != "validation"
                for batching in ("alone", *(LEAKY_BATCHINGS if audited else ())):
                    self.predict(condition, wanted, batching, temperature)
        return Measurements(temperatures, dependent, energy, kl)

    def _checkpoints_by_weights(self) -> list[list[Checkpoint]]:
        if self.record.best_step is not None:
            return [["last"], ["best"]]
        return [["last", "best"]] if self.ranked == "best" else [["last"]]

    def _load(self, checkpoint: Checkpoint) -> None:
        run, network = self.record.spec, self.predictor.network
        if run.recipe.trains:
            # A method that is only active at test has no trained parameters in the file.
            untrained = {
                k: v for k, v in network.state_dict().items() if k.startswith("injection.")
            }
            network.load_state_dict(untrained | load_file(self.folder.weights_file(checkpoint)))

    def _images(self, condition: Condition) -> Images:
        preprocessing = self.record.spec.model.preprocessing
        if condition.origin != "clean":  # cropped before they were corrupted
            preprocessing = preprocessing.model_copy(update={"crop": 1.0})
        return Images(condition.data, preprocessing, self.devices.device)

    def _temperature(self, condition: Condition) -> float | None:
        if condition.split != "validation":
            return None
        images, device = self._images(condition), self.devices.device
        stream = self.predictor.stream(images, "alone", most=TEMPERATURE_IMAGES)
        own = [(rows, logits.cpu()) for rows, logits in stream]
        batches = [batch for share in self.devices.gather(own) for batch in share]
        return fit_temperature(
            [(logits.to(device), images.labels(rows)) for rows, logits in batches]
        )

    def predict(
        self,
        condition: Condition,
        checkpoints: Sequence[Checkpoint],
        batching: Batching,
        temperature: float | None,
    ) -> None:
        files = {
            checkpoint: self.folder.predictions_file(
                self.eval_id, condition.key, checkpoint, batching
            )
            for checkpoint in checkpoints
        }
        # The leader decides, since the others may not see its files yet.
        if self.devices.gather(all(file.exists() for file in files.values()))[0]:
            return
        images = self._images(condition)
        stream = self.predictor.stream(images, batching)
        columns = predictions.collect(stream, images, temperature, self.devices)
        if self.devices.leads:
            for checkpoint, file in files.items():
                write_table(file, predictions.as_table(columns, condition, checkpoint, batching))
            print(condition.split, condition.corruption, condition.severity, batching, flush=True)
