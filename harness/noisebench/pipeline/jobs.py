"""Training and evaluating one run. Scoring rule 10: what a method brings on itself is recorded as
its result; anything else is left to fail the job, which is then tried again."""

import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import save

from noisebench.evaluation.evaluator import Evaluator
from noisebench.evaluation.predictor import Predictor
from noisebench.files import atomic_write, lock, remove_partials
from noisebench.locations import snapshots_folder
from noisebench.models.deliveries import MethodFailed
from noisebench.pipeline import provenance
from noisebench.pipeline.work import RunJob
from noisebench.results.runs import EvalRecord, RunFolder, RunRecord, Status
from noisebench.results.scores import update_scores
from noisebench.results.stores import CURVES, table_from_rows, write_record, write_table
from noisebench.suite.specs import Condition, EvalSpec
from noisebench.training.devices import Devices
from noisebench.training.loop import Trainer
from noisebench.training.network import Network
from noisebench.training.selection import Diverged


@dataclass
class _Outcome:
    status: Status = "ok"
    cause: str | None = None


@contextmanager
def _outcome() -> Iterator[_Outcome]:
    outcome = _Outcome()
    try:
        yield outcome
    except (Diverged, torch.linalg.LinAlgError, MethodFailed) as error:
        traceback.print_exc()
        outcome.status = "failed" if isinstance(error, MethodFailed) else "diverged"
        outcome.cause = " ".join(str(error).split())[:500]


@contextmanager
def _own(folder: RunFolder, devices: Devices) -> Iterator[None]:
    """Wait for any job that a killed workflow left running here, and clear up after it."""
    with lock(folder.record_file) if devices.leads else nullcontext():
        if devices.leads:
            for subfolder in folder.path.glob("**/"):
                remove_partials(subfolder)
        yield


def train(job: RunJob, results: Path, devices: Devices) -> None:
    run, started = job.run, time.monotonic()
    folder = RunFolder(results, run.run_id)
    with _own(folder, devices):
        if devices.gather(folder.is_trained())[0]:
            return
        trainer = None
        with _outcome() as outcome:
            if run.recipe.trains:
                network = Network(
                    run, snapshots_folder(results), job.starting_weights, devices.device
                )
                trainer = Trainer(network, devices, folder.resume_file)
                trainer.train()
        # Any process may be the only one that saw a failure.
        if devices.leads or outcome.status != "ok":
            best_step = _store_training(trainer, folder, outcome.status) if trainer else None
            made = provenance.describe(devices, run.recipe.precision, started)
            record = RunRecord(spec=run, best_step=best_step, provenance=made, **asdict(outcome))
            write_record(folder.record_file, record)
            folder.resume_file.unlink(missing_ok=True)
        _stop_the_others(outcome, devices)


def _stop_the_others(outcome: _Outcome, devices: Devices) -> None:
    """They may be waiting for this process. torchrun ends them; the next try finds the record."""
    if outcome.status != "ok" and devices.count > 1:
        raise SystemExit(1)


def _store_training(trainer: Trainer, folder: RunFolder, status: Status) -> int | None:
    """Returns the best checkpoint's step, if that is not the last."""
    state = trainer.state
    write_table(folder.curves_file, table_from_rows(state.curves, CURVES))
    if status != "ok":
        return None
    with atomic_write(folder.weights_file("last")) as partial:
        partial.write_bytes(save(trainer.network.weights()))
    if not state.best_weights or state.best_step == state.step:
        return None
    with atomic_write(folder.weights_file("best")) as partial:
        partial.write_bytes(save(state.best_weights))
    return state.best_step


def evaluate(
    job: RunJob, spec: EvalSpec, conditions: Sequence[Condition], results: Path, devices: Devices
) -> None:
    run, started = job.run, time.monotonic()
    folder = RunFolder(results, run.run_id)
    with _own(folder, devices):
        trained, earlier = devices.gather((folder.record(), folder.evaluation(spec.eval_id)))[0]
        assert trained
        folder.resume_file.unlink(missing_ok=True)  # left by a kill just after the record
        if trained.status != "ok" or (earlier and earlier.status != "ok"):
            return
        measured = {}
        with _outcome() as outcome:
            weights = None if run.recipe.trains else job.starting_weights
            network = Network(run, snapshots_folder(results), weights, devices.device, spec.noise)
            evaluator = Evaluator(folder, trained, Predictor(network, spec, devices))
            measured = asdict(evaluator.evaluate(conditions))
        if devices.leads or outcome.status != "ok":
            if measured:
                update_scores(folder, spec.eval_id)
                keys = {c.key for c in conditions}.union(earlier.conditions if earlier else ())
                measured["conditions"] = sorted(keys)
            made = provenance.describe(devices, run.recipe.precision, started)
            record = EvalRecord(spec=spec, provenance=made, **measured, **asdict(outcome))
            write_record(folder.evaluation_file(spec.eval_id), record)
        _stop_the_others(outcome, devices)
