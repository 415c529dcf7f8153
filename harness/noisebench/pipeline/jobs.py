"""Training and evaluating one run, and storing the outcome so that a kill loses nothing."""

import hashlib
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from safetensors.torch import save

from noisebench.errors import UserError
from noisebench.evaluation.evaluator import Evaluator
from noisebench.files import atomic_write, lock, remove_partials, write_text
from noisebench.locations import snapshots_folder
from noisebench.models.method_calls import MethodFailed
from noisebench.pipeline import provenance
from noisebench.pipeline.work import RunJob
from noisebench.results.aggregate import BENCHMARK_FILE, aggregate, benchmark_folder
from noisebench.results.kinds import is_essential
from noisebench.results.runs import EvalRecord, Failure, RunFolder, RunRecord, Setup
from noisebench.results.scores import update_scores
from noisebench.results.stores import CURVES, read_table, write_record, write_table
from noisebench.suite.specs import Checkpoint, Condition, EvalSpec
from noisebench.training import checkpoints
from noisebench.training.devices import Devices
from noisebench.training.failures import Diverged, attempt
from noisebench.training.loop import Trainer
from noisebench.training.network import Network


@contextmanager
def _own(folder: RunFolder, devices: Devices, eval_id: str = "") -> Iterator[None]:
    """Wait for any other job on this training or evaluation, and clear up after a killed one."""
    with lock(folder.job_subject(eval_id)) if devices.is_main else nullcontext():
        if devices.is_main and eval_id:
            remove_partials(folder.path / "evaluations", f"{eval_id}.*")
            remove_partials(folder.path / "predictions" / eval_id)
        elif devices.is_main:
            remove_partials(folder.path)
        yield


def _outcome(failure: Failure | None) -> dict[str, Any]:
    return failure.model_dump() if failure else {"status": "ok"}


def _stop_the_others(failure: Failure | None, devices: Devices) -> None:
    """They may be waiting for this process. torchrun ends them; the next try finds the record."""
    if failure and devices.count > 1:
        raise SystemExit(1)


def train(job: RunJob, results: Path, devices: Devices, tensorboard: Path | None = None) -> None:
    """Train a run, unless it is trained. `tensorboard` is a folder for its events alone."""
    run, started = job.run, time.monotonic()
    folder = RunFolder(results, run.run_id)
    with _own(folder, devices):
        if devices.gather(folder.is_trained())[0]:
            return
        state = checkpoints.Checkpoint()
        weights: dict[Checkpoint, bytes] = {}
        with attempt() as training:
            if run.recipe.trains:
                network = Network(
                    run, snapshots_folder(results), job.starting_weights, devices.device
                )
                trainer = Trainer(network, devices, folder.resume_file)
                state = trainer.state
                started -= state.seconds
                state.setups.append(provenance.setup(devices, run.recipe.precision).model_dump())
                trainer.train(tensorboard)
                weights["last"] = save(network.weights())
                if state.best_weights and state.best_step != state.step:
                    weights["best"] = save(state.best_weights)
        # Any process may be the only one that saw a failure.
        if devices.is_main or training.failure:
            earlier = [Setup(**setup) for setup in state.setups]
            record = RunRecord(
                spec=run,
                best_step=state.best_step if "best" in weights else None,
                weights={name: hashlib.sha256(data).hexdigest() for name, data in weights.items()},
                provenance=provenance.describe(devices, run.recipe.precision, started, earlier),
                **_outcome(training.failure),
            )
            _store_training(folder, record, state.curves, weights)
        _stop_the_others(training.failure, devices)


def _store_training(
    folder: RunFolder,
    record: RunRecord,
    curves: list[dict[str, Any]],
    weights: dict[Checkpoint, bytes],
) -> None:
    before = folder.record()
    if before and before.status == "ok" and record.status != "ok":
        folder.resume_file.unlink(missing_ok=True)
        raise UserError(
            f"{folder.path}: its deleted weights were trained again, and this time the run "
            f"{record.status} ({record.cause}). Its results are kept. Put the weights back, use "
            "the threads and device in its run.json, or delete the folder."
        )
    if not (before and _has_same_weights(folder, before, record, curves)):
        _discard_evaluations(folder)
    if record.spec.recipe.trains:
        write_table(folder.curves_file, pa.Table.from_pylist(curves, CURVES))
    for checkpoint, data in weights.items():
        with atomic_write(folder.weights_file(checkpoint)) as partial_file:
            partial_file.write_bytes(data)
    write_record(folder.record_file, record)
    if record.status != "failed":  # or deleting the record would try again from there
        folder.resume_file.unlink(missing_ok=True)


def _has_same_weights(
    folder: RunFolder, before: RunRecord, record: RunRecord, curves: list[dict[str, Any]]
) -> bool:
    if before.weights or not folder.curves_file.exists():
        return before.weights == record.weights
    # Format 1 kept no checksums, but other weights would not give the same losses to the bit.
    return read_table(folder.curves_file)["loss"].to_pylist() == [point["loss"] for point in curves]


def _discard_evaluations(folder: RunFolder) -> None:
    """Remove all that other weights gave. The folders go last, so that a kill leaves a trace."""
    folder.record_file.unlink(missing_ok=True)
    for file in folder.path.glob("*.safetensors"):
        file.unlink()
    traces = [folder.path / name for name in ("evaluations", "predictions", "ensembles")]
    if not any(each.exists() for each in traces):
        return
    own = [*folder.path.glob("evaluations/*.json"), *folder.path.glob("predictions/*/")]
    stale = {(folder.run_id, path.stem) for path in own}
    stale |= {note.name.partition("-")[::2] for note in folder.path.glob("ensembles/[!.]*")}
    for run_id, eval_id in stale:
        host = RunFolder(folder.results, run_id)
        with lock(host.path / eval_id):  # another workflow may still be scoring
            host.evaluation_file(eval_id).unlink(missing_ok=True)
            host.scores_file(eval_id).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(host.path / "predictions" / eval_id)
    print("the weights are not the earlier ones, whose evaluations are discarded", flush=True)
    benchmarks = benchmark_folder(folder.results, "")
    with lock(benchmarks):
        for file in benchmarks.glob(f"*/{BENCHMARK_FILE}"):
            if folder.run_id.encode() in file.read_bytes():
                aggregate(folder.results, file.parent.name)
    for trace in filter(Path.exists, traces):
        shutil.rmtree(trace)


def evaluate(
    job: RunJob, spec: EvalSpec, conditions: Sequence[Condition], results: Path, devices: Devices
) -> None:
    run, started = job.run, time.monotonic()
    folder = RunFolder(results, run.run_id)
    with _own(folder, devices, spec.eval_id):
        trained, earlier = devices.gather((folder.record(), folder.evaluation(spec.eval_id)))[0]
        assert trained
        if trained.status != "ok" or (earlier and earlier.status != "ok"):
            return
        folder.resume_file.unlink(missing_ok=True)  # left by a kill just after the record
        build = partial(
            Network,
            snapshots=snapshots_folder(results),
            starting_weights=None if run.recipe.trains else job.starting_weights,
            device=devices.device,
            test_noises=spec.noises,
            for_scoring=True,
        )
        members = [_join(RunFolder(results, each), spec) for each in spec.members]
        evaluator = Evaluator(folder, run, [trained, *members], spec, build, devices)
        if earlier:
            evaluator.failures |= earlier.failures
            evaluator.temperatures |= earlier.temperatures
        measured = {}
        with attempt() as scoring:
            for member in (each for each in members if each.status != "ok"):
                error = Diverged if member.status == "diverged" else MethodFailed
                raise error(f"its member of seed {member.spec.seed}: {member.cause}")
            measured = evaluator.evaluate(conditions)
        if scoring.failure:
            evaluator.fail(conditions, scoring.failure)
        if devices.is_main or scoring.failure:
            setups = earlier.provenance.setups if earlier else ()
            made = provenance.describe(devices, run.recipe.precision, started, setups)
            record = earlier or EvalRecord(spec=spec, status="ok", provenance=made, **measured)
            record = record.model_copy(update={"provenance": made})
            _store_evaluation(folder, record, conditions, evaluator.failures)
        _stop_the_others(scoring.failure, devices)


def _join(member: RunFolder, ensemble: EvalSpec) -> RunRecord:
    """Note in a run's folder that an ensemble uses its weights, and return its record."""
    write_text(member.path / "ensembles" / f"{ensemble.run_id}-{ensemble.eval_id}", "")
    if not (record := member.record()):
        raise UserError(f"{member.path}: this member of an ensemble has not finished training.")
    return record


def _store_evaluation(
    folder: RunFolder,
    record: EvalRecord,
    conditions: Sequence[Condition],
    failures: dict[str, Failure],
) -> None:
    """Add `conditions` to the record. A condition that it lists as finished stays finished."""
    eval_id = record.spec.eval_id
    failures = {key: each for key, each in failures.items() if key not in record.conditions}
    fatal = next(filter(None, (failures.get(c.key) for c in conditions if is_essential(c))), None)
    changes = _outcome(fatal)
    if not fatal:
        for key in failures:
            for file in folder.path.glob(f"predictions/{eval_id}/{key}-*"):
                file.unlink()
        update_scores(folder, eval_id)
        finished = {c.key for c in conditions}.union(record.conditions) - failures.keys()
        changes |= {"conditions": tuple(sorted(finished)), "failures": failures}
    write_record(folder.evaluation_file(eval_id), record.model_copy(update=changes))
