"""Whether this machine can run a suite, tried for real and in little time."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import torch
from rich.filesize import decimal

from noisebench.data import fetch
from noisebench.data.cache import was_prepared
from noisebench.errors import UserError
from noisebench.files import explaining_file_errors, lock
from noisebench.locations import MANIFESTS, SHIPPED, cache_folder
from noisebench.models import published
from noisebench.pipeline import provenance, timing
from noisebench.pipeline.backlog import find_unfinished, threads_for
from noisebench.pipeline.forecast import corrupted_bytes, result_bytes, work_of_all_rounds
from noisebench.pipeline.resolve import Resolved, resolve
from noisebench.pipeline.work import Request
from noisebench.suite.loading import SuiteFile, load_suites
from noisebench.training.devices import open_devices, require_precision
from noisebench.training.loop import Trainer
from noisebench.training.network import Network

Status = Literal["ok", "skipped", "warning", "FAILED"]
Outcome = tuple[Status, str]


@dataclass
class Doctor:
    request: Request
    threads: int | None
    scratch: Path
    wants_container: bool = False

    def examine(self) -> Iterator[tuple[str, Status, str]]:
        """Yields each check's name, its status, and what it found or what to do."""
        needs_device: dict[str, Callable[[], Outcome]] = {
            "precision": self.precision,
            "training": self.training,
            "loading": self.loading,
        }
        checks = {"device": self.device, "locks": self.locks, "data": self.data, "disk": self.disk}
        failed: set[str] = set()
        for name, check in (checks | needs_device | {"container": self.container}).items():
            if name in ("disk", *needs_device) and (causes := failed - {"disk"}):
                yield name, "skipped", f"until {' and '.join(sorted(causes))} passes"
                continue
            try:
                with explaining_file_errors():
                    status, text = check()
            except UserError as error:
                status, text = "FAILED", str(error)
            except torch.OutOfMemoryError:
                remedy = "Raise the recipe's `accumulate`, or use more `--devices`."
                status, text = "FAILED", f"a step does not fit in the GPU's memory. {remedy}"
            if status == "FAILED":
                failed.add(name)
            yield name, status, text

    @cached_property
    def files(self) -> list[SuiteFile]:
        return load_suites(self.request.suite, self.request.methods)

    @cached_property
    def ready(self) -> list[SuiteFile]:
        """Those that need no download, and no preparing that could take hours."""
        return [file for file in self.files if _is_ready(file)]

    @cached_property
    def resolved(self) -> list[Resolved]:
        files = self.ready or load_suites("quick")[:1]
        return [resolve(file, self.request, self.scratch) for file in files]

    @cached_property
    def trainer(self) -> Trainer | None:
        """Of the run with the most pixels in a batch, with a method if there is one."""
        runs = [each.run for one in self.resolved for each in one.planned if each.run.recipe.trains]
        if not runs:
            return None
        run = max(
            runs, key=lambda r: (r.recipe.batch_size * r.model.preprocessing.size**2, bool(r.noise))
        )
        cores = len(os.sched_getaffinity(0))
        torch.set_num_threads(self.threads or min(threads_for(run, self.request), cores))
        with open_devices(self.request.device) as devices:
            network = Network(run, self.scratch, None, devices.device)
            return Trainer(network, devices, self.scratch / "no checkpoint")

    def device(self) -> Outcome:
        with open_devices(self.request.device) as devices:
            name = provenance.setup(devices, "float32").device
        if self.request.device == "cpu":
            return "ok", f"{name}, {len(os.sched_getaffinity(0))} cores, torch {torch.__version__}"
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        driver = _first_line(query) if shutil.which(query[0]) else "unknown"
        return "ok", f"{name}, driver {driver}, torch {torch.__version__}"

    def locks(self) -> Outcome:
        for folder in (self.request.results, cache_folder()):
            with TemporaryDirectory(dir=_nearest(folder)) as trial, lock(Path(trial, "file")):
                pass
        return "ok", "the results and the cache can be written and locked"

    def data(self) -> Outcome:
        if waiting := [file.name for file in self.files if file not in self.ready]:
            for file in self.files:
                with file.blamed():
                    for manifest in file.manifests():
                        if remedy := fetch.status(manifest).instructions:
                            return "warning", remedy
            step = "" if self.ready else " The checks below use `quick` in its place."
            command = f"noisebench run {self.request.suite} -- --until prepare"
            return "warning", f"not yet prepared for {', '.join(waiting)}. Run `{command}`.{step}"
        return "ok", f"at hand for {', '.join(each.benchmark.name for each in self.resolved)}"

    def disk(self) -> Outcome:
        resolved = self.resolved if self.ready else []
        unfinished = find_unfinished(resolved, self.request.results)
        work = work_of_all_rounds(resolved, unfinished)
        manifests = {each.name: each for file in self.files for each in file.manifests()}
        data = sum(fetch.status(each).disk_bytes or 0 for each in manifests.values())
        needs = [
            (self.request.results, result_bytes(work, self.scratch), "--out"),
            (cache_folder(), data + corrupted_bytes(unfinished), "NOISEBENCH_CACHE"),
        ]
        disks = [_nearest(folder).stat().st_dev for folder, _, _ in needs]
        found = []
        for disk, (folder, _, option) in dict(zip(disks, needs, strict=True)).items():
            need = sum(each[1] for on, each in zip(disks, needs, strict=True) if on == disk)
            free = shutil.disk_usage(_nearest(folder)).free
            found.append(f"about {decimal(need)} needed of {decimal(free)} free at {folder}")
            if need > free:
                return "FAILED", f"{found[-1]}. See `noisebench clean`, or change {option}."
        return "ok", "; ".join(found)

    def precision(self) -> Outcome:
        used = sorted({each.run.recipe.precision for one in self.resolved for each in one.planned})
        for precision in used:
            require_precision(precision, self.request.device)
        return "ok", ", ".join(used)

    @cached_property
    def step_seconds(self) -> float:
        """With one batch, already on the device."""
        assert self.trainer
        phase, _ = next(self.trainer.phases())
        self.trainer.start_phase(phase)
        batches = next(timing.endless_batches(self.trainer, phase))
        return timing.seconds_a_unit(timing.stepping(self.trainer, repeat(batches)), warm_up=1)

    def training(self) -> Outcome:
        if not self.trainer:
            return "skipped", "this suite trains nothing"
        run = self.trainer.run
        rate = len(self.trainer.feed.source.part) / self.step_seconds
        return "ok", f"{run.model.name} at {run.model.preprocessing.size} px, {rate:,.0f} images/s"

    def loading(self) -> Outcome:
        if not self.trainer:
            return "skipped", "this suite trains nothing"
        phase, _ = next(self.trainer.phases())
        threads = torch.get_num_threads()
        batches = (1 for _ in timing.endless_batches(self.trainer, phase))
        # Loader processes begin with two batches each in hand.
        ahead = 2 * threads if self.request.device == "cuda" else 1
        seconds = timing.seconds_a_unit(batches, seconds=2, warm_up=ahead)
        text = f"{len(self.trainer.feed.source.part) / seconds:,.0f} images/s on {threads} core(s)"
        if self.request.device == "cuda" and seconds > self.step_seconds:
            wanted = round(threads * seconds / self.step_seconds + 0.5)
            return "warning", f"{text}, which starves the GPU. Give a run {wanted} `--threads`."
        return "ok", text

    def container(self) -> Outcome:
        if not self.wants_container:
            return "skipped", "add `--container` to try Apptainer"
        sys.path.insert(0, str(SHIPPED))
        from workflow.image import Image

        image = Image()
        if not shutil.which(image.program):
            return "FAILED", "there is no `apptainer` on the PATH. Install it, or load its module."
        if not image.file.exists():
            command = f"noisebench run {self.request.suite} -- --use-singularity -n"
            return "FAILED", f"{image.file} is not built yet. Run `{command}`."
        device = self.request.device
        code = f"import torch; torch.ones(1, device='{device}').add(1).item()"
        options = ["--nv"] if device == "cuda" else []
        arguments = [image.program, "exec", *options, str(image.file), "python", "-I", "-c", code]
        tried = subprocess.run(arguments, capture_output=True, text=True)
        if tried.returncode:
            cause = tried.stderr.strip().rpartition("\n")[2]
            remedy = "For an older GPU or driver, build it with NOISEBENCH_TORCH_INDEX."
            return "FAILED", f"PyTorch fails in {image.name}: {cause} {remedy}"
        return "ok", f"PyTorch computes in {image.name}"


def _is_ready(file: SuiteFile) -> bool:
    embedded = {path.stem for path in MANIFESTS.glob("embedded/*.yaml")}
    with file.blamed():
        has_data = all(
            fetch.status(each).present and (each.name in embedded or was_prepared(each.name))
            for each in file.manifests()
        )
        return has_data and bool(
            not file.suite.pretrained or published.cached_weights(file.suite.model)
        )


def _nearest(folder: Path) -> Path:
    """The folder, or the one in which it would be made."""
    return next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())


def _first_line(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.partition("\n")[0]
