"""The rules' view of one start of the workflow.

The files in `folder` are described in noisebench/pipeline/work.py.
"""

import fcntl
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.settings.types import DeploymentMethod
from snakemake.shell import shell

from .gpus import choose_device, local_gpus
from .image import Image, link_to_image
from .screen import Hush, Progress, fail, say
from .settings import read_settings

LIGHT_MB, HEAVY_MB = 4_000, 24_000
NEARLY_FULL_BYTES = 1 << 20
# A corruption job asks for what a light run does.
CORRUPTION = {"light": True, "devices": 1}


class Start:
    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self.settings, self.workflow = read_settings(config), workflow
        self.results = Path(self.settings["out"])
        self.uses_image = (
            DeploymentMethod.APPTAINER in workflow.deployment_settings.deployment_method
        )
        self.progress: Progress | None = None
        self.stopped_by, self.insists = 0, False
        # A cluster job reads the Snakefile again, and learns the rest from its environment.
        if workflow.is_main_process:
            self._set_up()
        self.folder = self.results / ".workflow" / os.environ["NOISEBENCH_INVOCATION"]
        self.error_file = self.folder / "error.txt"
        self.container = str(link_to_image(os.environ["NOISEBENCH_INVOCATION_IMAGE"]))

    def _set_up(self) -> None:
        self.image, self.hush = Image(), Hush(self.workflow)
        os.environ["NOISEBENCH_INVOCATION"] = uuid.uuid4().hex[:12]
        os.environ["NOISEBENCH_INVOCATION_IMAGE"] = self.image.name
        signal.signal(signal.SIGINT, self._stop)
        self.local_gpus = {} if self.settings["device"] == "cpu" else local_gpus()
        if self.local_gpus:
            shares = len(self.local_gpus) * self.settings["runs_per_gpu"]
            self.workflow.register_resource("gpu_shares", shares)

    @cached_property
    def request(self) -> dict[str, Any]:
        return json.loads((self.folder / "request.json").read_bytes())

    @cached_property
    def plan(self) -> dict[str, Any]:
        return json.loads((self.folder / "plan.json").read_bytes())

    # What a job waits for.

    def evaluations(self, plan_file: str) -> list[str]:
        self.progress = self.progress or Progress(self.plan, self.folder / "evaluate")
        return [plan_file, *(self._marker("evaluate", run) for run in self.plan["runs"])]

    def before_evaluation(self, wildcards: Any) -> list[str]:
        demand = self._demand(wildcards)
        training = [self._marker("train", wildcards.name)] if demand["trains"] else []
        return training + [self._marker("corrupt", job) for job in demand["corrupt_jobs"]]

    def _marker(self, step: str, name: str) -> str:
        return f"{self.folder}/{step}/{name}.done"

    # What a job asks for.

    def _demand(self, wildcards: Any) -> dict[str, Any]:
        return CORRUPTION if wildcards is None else self.plan["runs"][wildcards.name]

    def by_weight(self, light: int, heavy: int) -> Callable[[Any], int]:
        return lambda wildcards: light if self._demand(wildcards)["light"] else heavy

    def threads(self, wildcards: Any) -> int:
        """Never a function of how many runs are left: a CPU's sums depend on the thread count."""
        demand = self._demand(wildcards)
        threads = demand["threads"]
        if gpus := len(self.request["gpus"]):  # these only load images: leave no GPU idle for them
            threads = max(1, min(threads, self.workflow.cores // gpus))
        return (self.settings["threads"] or threads) * demand["devices"]

    def memory(self, wildcards: Any) -> int:
        return self.by_weight(LIGHT_MB, HEAVY_MB)(wildcards) * self._demand(wildcards)["devices"]

    def gpus(self, wildcards: Any = None) -> int:
        """What a cluster is asked for."""
        return self._demand(wildcards)["devices"] if self.request["device"] == "cuda" else 0

    def gpu_shares(self, wildcards: Any = None) -> int:
        """Of this machine's GPUs, so that no more jobs start than can claim theirs."""
        if not self.request["gpus"]:
            return 0
        demand = self._demand(wildcards)
        shares_a_gpu = demand["light"] and demand["devices"] == 1
        return 1 if shares_a_gpu else demand["devices"] * self.request["runs_per_gpu"]

    # What a job runs.

    def on_screen(self, step: str) -> str:
        """Ctrl-C is left to `_stop`, and no shell stays between its SIGTERM and the job."""
        python = "python" if self.uses_image else sys.executable
        command = [python, "-P", "-m", "noisebench", "step", step, "--", str(self.folder)]
        return f"trap '' INT; exec {shlex.join(command)}"

    def logged(self, step: str) -> Callable[[Any], str]:
        logs = shlex.quote(str(self.results.absolute() / "logs" / step))
        links, command = shlex.quote(str(self.folder.absolute() / step)), self.on_screen(step)

        def call(wildcards: Any) -> str:
            log = f"{logs}/{wildcards.name}.log"
            return f"ln -sf {log} {links}/; {command} {wildcards.name} >> {log} 2>&1"

        return call

    # The start and the end.

    def begin(self) -> None:
        signal.signal(signal.SIGTERM, self._stop)  # Snakemake's own would wait for hours
        # Under a rate limit, every finished job leaves a timer that reschedules all waiting jobs
        # each second from then on. Cores and `jobs` are limit enough.
        self.workflow.scheduler.job_rate_limiter = None
        device, gpus = self._choose_device()
        request = {key: self.settings[key] for key in ("suite", "methods", "devices")}
        request |= {"results": str(self.results), "device": device, "gpus": gpus}
        request["runs_per_gpu"] = self.settings["runs_per_gpu"]
        try:
            self._take_folder()
            (self.folder / "request.json").write_text(json.dumps(request))
            if self.uses_image:
                self.image.build()
                self.image.furnish(request["suite"], self.results, on_gpu=device == "cuda")
        except OSError as error:
            fail(f"cannot write to {error.filename or self.results}: {error.strerror}.")

    def _choose_device(self) -> tuple[str, dict[str, str]]:
        """With the GPUs that jobs must share out among themselves. A cluster does that itself."""
        is_local = self.workflow.local_exec
        device = choose_device(self.settings["device"], is_local)
        gpus = self.local_gpus if is_local else {}
        if device == "cuda" and is_local and not gpus:
            fail(
                "a GPU was asked for, and there is none. Check `nvidia-smi` and "
                "CUDA_VISIBLE_DEVICES, or choose the device `cpu`."
            )
        return device, gpus

    def _take_folder(self) -> None:
        starts = self.folder.parent
        starts.mkdir(parents=True, exist_ok=True)
        # Held until this process ends, however it ends.
        self._lock = (starts / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fail(
                f"another workflow is writing to {self.results}. Wait for it, or give this one "
                "another results folder."
            )
        for earlier in starts.glob("*/"):
            shutil.rmtree(earlier, ignore_errors=True)
        self.folder.mkdir()
        for step in ("corrupt", "train", "evaluate"):
            (self.results / "logs" / step).mkdir(parents=True, exist_ok=True)

    def _stop(self, number: int, _: object) -> None:
        """Snakemake takes the exception as its cue to cancel cluster jobs and wait for its own."""
        self.insists = bool(self.stopped_by)
        if not self.stopped_by:
            self.stopped_by = number
            threading.Thread(target=self._stop_jobs, daemon=True).start()
            say("Stopping after the step in hand. Press Ctrl-C again to stop at once.")
            raise SystemExit(128 + number)

    def _stop_jobs(self) -> None:
        while scheduler := self.workflow.scheduler:  # again and again: one may just be starting
            for job in list(scheduler.running):
                (shell.kill if self.insists else shell.terminate)(job.jobid)
            time.sleep(0.1)

    def end_badly(self) -> None:
        if self.progress:
            self.progress.end()
        if self.stopped_by:
            say("Stopped. The same command goes on from here.")
            raise SystemExit(128 + self.stopped_by)
        # Snakemake skips `aggregate` once any job has failed, yet the other runs count.
        if self.progress and not self._message():
            self._aggregate()
        message = self._message()
        if shutil.disk_usage(self.results).free < NEARLY_FULL_BYTES:
            message += f"The disk of {self.results} is full. Make room, and repeat the command.\n"
        if self.hush.last_failure:
            say(f"The last job to fail: {self.hush.last_failure.strip()}")
        logs = ", ".join(self.workflow.logger_manager.get_logfile())
        fail(message or f"a job failed. Snakemake's log: {logs}")

    def _message(self) -> str:
        """Snakemake leaves an empty file for a job that had nothing to say."""
        return self.error_file.read_text(encoding="utf-8") if self.error_file.exists() else ""

    def _aggregate(self) -> None:
        with suppress(subprocess.CalledProcessError):
            shell(
                "{call}",
                call=self.on_screen("aggregate"),
                container_img=self.container if self.uses_image else None,
                singularity_args=self.workflow.deployment_settings.apptainer_args,
            )
