"""Scoring one run under one test-time setting, a resumable file at a time."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from noisebench import progress
from noisebench.data.batching import Images, in_batches
from noisebench.errors import UserError
from noisebench.evaluation import predictions
from noisebench.evaluation.audit import depends_on_other_images, measure_strength
from noisebench.evaluation.predictor import Predictor, Stream
from noisebench.evaluation.state_check import StateCheck
from noisebench.hashing import file_sha256
from noisebench.results.kinds import is_essential, kind_of
from noisebench.results.runs import Failure, RunFolder, RunRecord
from noisebench.results.stores import write_table
from noisebench.suite.specs import Batching, Checkpoint, Condition, EvalSpec, RunSpec
from noisebench.training.devices import Devices
from noisebench.training.failures import attempt
from noisebench.training.network import Network, users_sources
from noisebench.training.selection import TEMPERATURE_IMAGES, fit_temperature

# For the audit and the injected energy. The first few are the state check's controls.
POOL_IMAGES, CONTROLS = 256, 4
TRAIN_IMAGES = 1000  # for `train_top1`
LEAKY_BATCHINGS: tuple[Batching, ...] = ("shuffled", "class_sorted")


def read_trained(
    folder: RunFolder, record: RunRecord, checkpoint: Checkpoint
) -> dict[str, torch.Tensor]:
    """Return a run's weights, if they are still those that its training wrote."""
    checkpoint = "last" if record.best_step is None else checkpoint
    file, recorded = folder.weights_file(checkpoint), record.weights
    if not file.exists():
        raise UserError(f"{file} was deleted. `noisebench run SUITE -- --forcerun train` makes it.")
    if recorded and file_sha256(file) != recorded[checkpoint]:
        raise UserError(
            f"{file} is not the file that training wrote. Put that one back, or delete this one "
            "and run the suite again, which trains the run anew."
        )
    return load_file(file)


class Evaluator:
    def __init__(
        self,
        folder: RunFolder,
        run: RunSpec,
        records: Sequence[RunRecord],
        spec: EvalSpec,
        build_network: Callable[[RunSpec], Network],
        devices: Devices,
    ) -> None:
        """`records` are those of the run in `folder`, and of an ensemble's other members.

        `run` says where its data is now, which may have moved since its record was written.
        """
        self.folder, self.run, self.records, self.spec = folder, run, records, spec
        self.has_earlier_best = any(each.best_step is not None for each in records)
        self.build_network, self.devices = build_network, devices
        self.ranked: Checkpoint = "best" if run.validation else "last"
        self.runs_users_code = bool(users_sources(run, spec.noises))
        self.per_sample_forward = False
        self.temperatures: dict[Checkpoint, float] = {}
        self.failures: dict[str, Failure] = {}  # by condition key
        self._weights: dict[Checkpoint, list[dict[str, torch.Tensor]]] = {}
        self._predictor: Predictor | None = None
        self._loaded: Checkpoint | None = None
        self._state_checks: dict[Checkpoint, StateCheck] = {}

    def evaluate(self, conditions: Sequence[Condition]) -> dict[str, Any]:
        """Write the predictions that are missing, and return the measured fields of the record.

        The conditions start with validation, if there is one, and then the clean test split.
        """
        groups = self._checkpoints_by_weights()
        measured = self._audit(conditions[0], [self._source(group) for group in groups])
        measured["train_top1"] = self._train_top1()
        dependent = measured.get("batch_dependent")
        for checkpoints in groups:
            for done, condition in enumerate(conditions):
                if self.ranked in checkpoints:  # the other checkpoint scores only the clean sets
                    progress.report(done, len(conditions))
                ways = kind_of(condition).ways(self.ranked)
                audited = dependent and condition.split != "validation"
                for batching in ("alone", *(LEAKY_BATCHINGS if audited else ())):
                    wanted = [each for each in checkpoints if (each, batching) in ways]
                    if wanted and condition.key not in self.failures:
                        self.predict(condition, wanted, batching)
                if is_essential(condition) and (failure := self.failures.get(condition.key)):
                    self.fail(conditions, failure)
                    return measured
        return measured | {"temperatures": self.temperatures}

    def fail(self, conditions: Sequence[Condition], failure: Failure) -> None:
        self.failures = {condition.key: failure for condition in conditions} | self.failures

    def _checkpoints_by_weights(self) -> list[list[Checkpoint]]:
        if not self.spec.test:  # tuning compares only the ranked one
            return [[self.ranked]]
        if self.has_earlier_best:
            return [["last"], ["best"]]
        return [["last", "best"]] if self.ranked == "best" else [["last"]]

    def _source(self, checkpoints: Sequence[Checkpoint]) -> Checkpoint:
        """Return the checkpoint whose file holds the weights of these."""
        return checkpoints[0] if self.has_earlier_best else "last"

    def _audit(self, condition: Condition, checkpoints: Sequence[Checkpoint]) -> dict[str, Any]:
        """Find out how images must be scored. Outside tuning, also measure rules 3 and 4."""
        if not (self.spec.test or self.runs_users_code):
            return {}
        rows = np.arange(min(POOL_IMAGES, condition.data.n))
        pool = torch.cat([*self._images(condition).inputs(in_batches(rows, 32))])
        for checkpoint in checkpoints if self.runs_users_code else ():
            fresh = partial(self.predictor, checkpoint)
            self._state_checks[checkpoint] = StateCheck(fresh, pool[:CONTROLS])
        predictor = self.predictor(checkpoints[0])
        if not self.spec.test:
            self.per_sample_forward = depends_on_other_images(predictor, pool, alone=True)
            return {}
        dependent = depends_on_other_images(predictor, pool, alone=False)
        self.per_sample_forward = dependent and depends_on_other_images(predictor, pool, alone=True)
        energy, kl = (v if math.isfinite(v) else None for v in measure_strength(predictor, pool))
        return {"batch_dependent": dependent, "injected_energy": energy, "output_kl": kl}

    def _train_top1(self) -> float | None:
        run = self.run
        if not run.train or self.spec.members:
            return None
        images = Images(run.train, run.model.preprocessing, self.devices.device)
        rows = np.arange(min(TRAIN_IMAGES, len(images)))  # a pack's own order is a fixed shuffle
        network = self.predictor("last").network
        with network.testing(), self.devices.autocast(run.recipe.precision):
            batches = images.inputs(in_batches(rows, self.spec.batch_size))
            predicted = torch.cat([network.algorithm(inputs).argmax(1) for inputs in batches])
        return (predicted == images.labels(rows)).double().mean().item()

    def predictor(self, checkpoint: Checkpoint) -> Predictor:
        """Users' code is built anew each time, so that no set meets what another left in it."""
        if self.runs_users_code or not self._predictor:
            self._predictor, self._loaded = None, None  # frees its memory first
            runs = [self.run, *(member.spec for member in self.records[1:])]
            networks = [self.build_network(run) for run in runs]
            self._predictor = Predictor(networks, self.spec, self.devices)
        if self.run.recipe.trains and self._loaded != checkpoint:
            if checkpoint not in self._weights:
                self._weights[checkpoint] = [
                    read_trained(RunFolder(self.folder.results, each.spec.run_id), each, checkpoint)
                    for each in self.records
                ]
            for network, weights in zip(
                self._predictor.networks, self._weights[checkpoint], strict=True
            ):
                # A method that is only active at test has no trained parameters in the file.
                own = network.state_dict()
                untrained = {k: v for k, v in own.items() if not k.startswith("algorithm.")}
                network.load_state_dict(untrained | weights)
            self._loaded = checkpoint
        self._predictor.per_sample_forward = self.per_sample_forward
        return self._predictor

    def _images(self, condition: Condition) -> Images:
        preprocessing = self.run.model.preprocessing
        if kind_of(condition).is_cropped:
            preprocessing = preprocessing.model_copy(update={"crop": 1.0})
        return Images(condition.data, preprocessing, self.devices.device)

    def predict(
        self, condition: Condition, checkpoints: Sequence[Checkpoint], batching: Batching
    ) -> None:
        """Write one condition's predictions, for checkpoints that share their weights."""
        file_of = partial(self.folder.predictions_file, self.spec.eval_id, condition.key)
        # The main process decides, since the others may not see its files yet.
        missing = self.devices.gather([c for c in checkpoints if not file_of(c, batching).exists()])
        fits = condition.split == "validation" and checkpoints[0] not in self.temperatures
        if not (missing[0] or fits):
            return
        images = self._images(condition)
        stream = self._stream(images, self._source(checkpoints), batching)
        if fits:
            count = math.ceil(TEMPERATURE_IMAGES / (self.spec.batch_size * self.devices.count))
            first = ((rows, logits.cpu()) for rows, logits in islice(stream, count))
            if not (heads := self._gather(condition, partial(list, first))):
                return
            device = self.devices.device
            heads = [[(rows, logits.to(device)) for rows, logits in head] for head in heads]
            temperature = fit_temperature([(x, images.labels(rows)) for rows, x in chain(*heads)])
            self.temperatures |= dict.fromkeys(checkpoints, temperature)
            stream = chain(heads[self.devices.rank], stream)
        collect = partial(
            predictions.collect, stream, images, self.temperatures.get(checkpoints[0])
        )
        if (shares := self._gather(condition, collect)) and self.devices.is_main:
            for checkpoint in missing[0]:
                table = predictions.as_table(shares, condition, checkpoint, batching)
                write_table(file_of(checkpoint, batching), table)
            print(condition.split, condition.corruption, condition.severity, batching, flush=True)

    def _stream(self, images: Images, checkpoint: Checkpoint, batching: Batching) -> Stream:
        stream = self.predictor(checkpoint).stream(images, batching)
        check = self._state_checks.get(checkpoint) if batching == "alone" else None
        yield from check.watch(stream, images) if check else stream

    def _gather(self, condition: Condition, compute: Callable[[], Any]) -> list[Any]:
        """Return what each process computed, or nothing if the condition failed in any."""
        value = None
        with attempt() as scoring:
            value = compute()
        values, failures = zip(*self.devices.gather((value, scoring.failure)), strict=True)
        if failure := next(filter(None, failures), None):
            self.failures[condition.key] = failure
        return [] if failure else list(values)
