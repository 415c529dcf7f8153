"""What the rules `corrupt`, `train` and `evaluate` do.

PyTorch is imported late, so that a job that becomes torchrun does not load it twice.
"""

import os
import platform
import re
import shutil
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from noisebench import progress
from noisebench.files import write_text
from noisebench.pipeline.gpu_allocation import take_devices
from noisebench.pipeline.work import Conditions, Invocation, JobFile
from noisebench.results.runs import EvalRecord, RunFolder
from noisebench.results.stores import write_record

if TYPE_CHECKING:
    from noisebench.training.devices import Devices


def do_job(invocation: Invocation, name: str) -> None:
    file, request = invocation.job_file(name), invocation.request
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        # A log holds every try.
        started = f"started at {datetime.now():%F %T} on {platform.node()}"
        print(f"{file.job.title}: {started}", flush=True)
        take_devices(request, file.job)
    from noisebench.training.devices import UnusableDevice

    try:
        _do_on_devices(invocation, file)
    except UnusableDevice as error:
        write_text(invocation.device_fault_file, f"on {platform.node()}, {error}")
        raise


def _do_on_devices(invocation: Invocation, file: JobFile) -> None:
    from noisebench.training.devices import open_devices, require_precision

    request, rule, name = invocation.request, file.job.rule, file.job.name
    step = {"corrupt": corrupt, "train": train, "evaluate": evaluate}[rule]
    with (
        open_devices(request.device) as devices,
        progress.reporting_to(invocation.progress_file(name)) if devices.is_main else nullcontext(),
    ):
        if file.training:
            require_precision(file.training.run.recipe.precision, request.device)
        record = step(invocation, file, devices)
        # Where the record itself cannot be the job's output, a copy is.
        if devices.is_main and record != (output := request.results / file.job.output):
            write_text(output, record.read_text(encoding="utf-8"))


def corrupt(invocation: Invocation, file: JobFile, devices: "Devices") -> Path:
    from noisebench.data.corrupted import CorruptionSpecs, generate

    listing = invocation.job_path(file.lists[0])
    corruptions = CorruptionSpecs.validate_json(listing.read_bytes())
    for done, corruption in enumerate(corruptions):
        progress.report(done, len(corruptions))
        generate(corruption, devices.device)
    return listing


def train(invocation: Invocation, file: JobFile, devices: "Devices") -> Path:
    from noisebench.pipeline import jobs

    assert file.training
    folder = RunFolder(invocation.request.results, file.job.run)
    if file.job.is_forced and devices.is_main and (record := folder.record()):
        # Beside its record, a run that comes to the same weights keeps all its evaluations.
        weights = [*folder.path.glob("*.safetensors")] if record.status == "ok" else []
        for path in weights or [folder.record_file]:
            path.unlink()
    name = re.sub(r"[^\w .,+=()-]", "_", file.job.title)[:50].lstrip(".")
    events = folder.results / "tensorboard" / f"{name} {folder.run_id}"
    wants_events = invocation.request.tensorboard
    jobs.train(file.training, folder.results, devices, events if wants_events else None)
    return folder.record_file


def evaluate(invocation: Invocation, file: JobFile, devices: "Devices") -> Path:
    from noisebench.pipeline import jobs

    assert file.training and file.evaluation
    folder, eval_id = RunFolder(invocation.request.results, file.job.run), file.evaluation.eval_id
    record = folder.evaluation_file(eval_id)
    if file.job.is_forced and devices.is_main:
        record.unlink(missing_ok=True)
        folder.scores_file(eval_id).unlink(missing_ok=True)
        shutil.rmtree(folder.path / "predictions" / eval_id, ignore_errors=True)
    for name in file.lists:
        conditions = Conditions.validate_json(invocation.job_path(name).read_bytes())
        jobs.evaluate(file.training, file.evaluation, conditions, folder.results, devices)
    if devices.is_main and (run := folder.record()) and run.status != "ok":
        # There was nothing to evaluate, and the job's output says why.
        outcome = run.model_dump(include={"status", "cause", "provenance"})
        write_record(record, EvalRecord(spec=file.evaluation, **outcome))
    return record
