"""Scoring one run under one test-time setting, a resumable file at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from safetensors.torch import load_file

from noisebench.data.batching import Images, in_batches
from noisebench.errors import UserError
from noisebench.evaluation import predictions
from noisebench.evaluation.audit import depends_on_other_images
from noisebench.evaluation.predictor import Predictor
from noisebench.evaluation.state_check import StateCheck
from noisebench.evaluation.strength import measure_strength
from noisebench.hashing import file_sha256
from noisebench.results.runs import Failure, RunFolder, RunRecord
from noisebench.results.stores import write_table
from noisebench.suite.specs import Batching, Checkpoint, Condition, EvalSpec
from noisebench.training.devices import Devices
from noisebench.training.failures import attempt
from noisebench.training.network import Network, users_sources
from noisebench.training.temperature import TEMPERATURE_IMAGES, fit_temperature

# For the audit and the injected energy. The first few are the state check's controls.
POOL_IMAGES, CONTROLS = 256, 4
LEAKY_BATCHINGS: tuple[Batching, ...] = ("shuffled", "class_sorted")


@dataclass(frozen=True)
class Measurements:
    temperatures: dict[Checkpoint, float]
    batch_dependent: bool
    injected_energy: float | None
    output_kl: float | None


def is_essential(condition: Condition) -> bool:
    """Validation and the clean test split are in an evaluation's id, so it fails with them."""
    return condition.origin == "clean" and condition.split in ("validation", "test")


class Evaluator:
    def __init__(
        self,
        folder: RunFolder,
        record: RunRecord,
        spec: EvalSpec,
        build_network: Callable[[], Network],
        devices: Devices,
    ) -> None:
        self.folder, self.record, self.spec = folder, record, spec
        self.build_network, self.devices = build_network, devices
        self.ranked: Checkpoint = "best" if record.spec.validation else "last"
        self.runs_users_code = bool(users_sources(record.spec, spec.noise))
        self.isolates = False
        self.failures: dict[str, Failure] = {}  # by condition key
        self._weights: dict[Checkpoint, dict[str, torch.Tensor]] = {}
        self._predictor: Predictor | None = None
        self._loaded: Checkpoint | None = None
        self._state_checks: dict[Checkpoint, StateCheck] = {}

    def evaluate(
        self, conditions: Sequence[Condition], known: dict[Checkpoint, float]
    ) -> Measurements:
        """Write the predictions that are missing. `known` holds temperatures fitted before.

        The conditions start with validation, if there is one, and then the clean test split.
        """
        rows = np.arange(min(POOL_IMAGES, conditions[0].data.n))
        pool = torch.cat([*self._images(conditions[0]).inputs(in_batches(rows, 32))])
        groups = self._checkpoints_by_weights()
        if self.runs_users_code:
            for checkpoint, *_ in groups:
                fresh = partial(self.predictor, checkpoint)
                self._state_checks[checkpoint] = StateCheck(fresh, pool[:CONTROLS])
        predictor = self.predictor("last")
        dependent = depends_on_other_images(predictor, pool, alone=False)
        self.isolates = dependent and depends_on_other_images(predictor, pool, alone=True)
        energy, kl = (v if math.isfinite(v) else None for v in measure_strength(predictor, pool))

        temperatures: dict[Checkpoint, float] = {}
        for checkpoints in groups:
            temperature = known.get(checkpoints[0]) or self._temperature(conditions[0], checkpoints)
            if temperature:
                temperatures |= dict.fromkeys(checkpoints, temperature)
            for condition in conditions:
                is_clean = condition.origin == "clean"
                wanted = [c for c in checkpoints if is_clean or c == self.ranked]
                audited = dependent and is_clean and condition.split != "validation"
                for batching in ("alone", *(LEAKY_BATCHINGS if audited else ())):
                    if wanted and condition.key not in self.failures:
                        self.predict(condition, wanted, batching, temperature)
                if is_essential(condition) and (failure := self.failures.get(condition.key)):
                    self.fail(conditions, failure)
                    return Measurements({}, dependent, energy, kl)
        return Measurements(temperatures, dependent, energy, kl)

    def fail(self, conditions: Sequence[Condition], failure: Failure) -> None:
        self.failures = {condition.key: failure for condition in conditions} | self.failures

    def _checkpoints_by_weights(self) -> list[list[Checkpoint]]:
        if self.record.best_step is not None:
            return [["last"], ["best"]]
        return [["last", "best"]] if self.ranked == "best" else [["last"]]

    def predictor(self, checkpoint: Checkpoint) -> Predictor:
        """Users' code is built anew each time, so that no set meets what another left in it."""
        if self.runs_users_code or not self._predictor:
            self._predictor, self._loaded = None, None  # frees its memory first
            self._predictor = Predictor(self.build_network(), self.spec, self.devices)
        if self.record.spec.recipe.trains and self._loaded != checkpoint:
            network = self._predictor.network
            # A method that is only active at test has no trained parameters in the file.
            untrained = {
                k: v for k, v in network.state_dict().items() if k.startswith("injection.")
            }
            network.load_state_dict(untrained | self._read_weights(checkpoint))
            self._loaded = checkpoint
        self._predictor.isolates = self.isolates
        return self._predictor

    def _read_weights(self, checkpoint: Checkpoint) -> dict[str, torch.Tensor]:
        if checkpoint not in self._weights:
            file, recorded = self.folder.weights_file(checkpoint), self.record.weights
            if not file.exists() or (recorded and file_sha256(file) != recorded[checkpoint]):
                raise UserError(
                    f"{file} is not the file that training wrote. Put that one back, or delete "
                    "this one and run the suite again, which trains the run anew."
                )
            self._weights[checkpoint] = load_file(file)
        return self._weights[checkpoint]

    def _images(self, condition: Condition) -> Images:
        preprocessing = self.record.spec.model.preprocessing
        if condition.origin != "clean":  # cropped before they were corrupted
            preprocessing = preprocessing.model_copy(update={"crop": 1.0})
        return Images(condition.data, preprocessing, self.devices.device)

    def _temperature(self, condition: Condition, checkpoints: Sequence[Checkpoint]) -> float | None:
        if condition.split != "validation":
            return None
        images, device = self._images(condition), self.devices.device
        stream = self.predictor(checkpoints[0]).stream(images, "alone", most=TEMPERATURE_IMAGES)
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
        """Write one condition's predictions, for checkpoints that share their weights."""
        eval_id = self.spec.eval_id
        files = {
            c: self.folder.predictions_file(eval_id, condition.key, c, batching)
            for c in checkpoints
        }
        # The leader decides, since the others may not see its files yet.
        if self.devices.gather(all(file.exists() for file in files.values()))[0]:
            return
        source = checkpoints[0] if self.record.best_step is not None else "last"
        images, own = self._images(condition), {}
        with attempt() as scoring:
            stream = self.predictor(source).stream(images, batching)
            if batching == "alone" and source in self._state_checks:
                stream = self._state_checks[source].watch(stream, images)
            own = predictions.collect(stream, images, temperature)
        shares, failures = zip(*self.devices.gather((own, scoring.failure)), strict=True)
        if failure := next(filter(None, failures), None):
            self.failures[condition.key] = failure
        elif self.devices.leads:
            columns = predictions.merge(shares)
            for checkpoint, file in files.items():
                write_table(file, predictions.as_table(columns, condition, checkpoint, batching))
            print(condition.split, condition.corruption, condition.severity, batching, flush=True)
