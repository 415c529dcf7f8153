"""The rules' view of one invocation of the workflow.

The files in `folder` are described in noisebench/pipeline/work.py.
"""

import atexit
import json
import logging
import os
import shlex
import shutil
import signal
import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.deployment.singularity import shellcmd
from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from . import client, flags
from .gpus import choose_device, cores_per_gpu, local_gpus
from .image import Image, link_to_image
from .locks import try_lock
from .progress import Json, Progress
from .resources import PREPARE_THREADS, register_limits
from .screen import LogFilter, fail, say
from .settings import read_settings
from .slurm import filter_job_states
from .warm import WarmProcess

NEARLY_FULL_BYTES = 1 << 20


class Invocation:
    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self.settings, self.workflow = read_settings(config), workflow
        self.results = Path(self.settings["out"])
        self.uses_image = (
            DeploymentMethod.APPTAINER in workflow.deployment_settings.deployment_method
        )
        # A cluster job reads the Snakefile again, and learns the rest from its environment.
        if workflow.is_main_process:
            self.image = Image()
            os.environ["NOISEBENCH_INVOCATION"] = uuid.uuid4().hex[:12]
            os.environ["NOISEBENCH_INVOCATION_IMAGE"] = self.image.name
            self.log_filter = LogFilter(workflow, self._stop_at_a_device_fault)
        self.folder = self.results / ".workflow" / os.environ["NOISEBENCH_INVOCATION"]
        self.error_file = self.folder / "error.txt"
        self.container = str(link_to_image(os.environ["NOISEBENCH_INVOCATION_IMAGE"]))
        self.python = "python" if self.uses_image else sys.executable
        self.plans: dict[int, Json] = {}
        self.jobs: dict[str, Json] = {}  # by output
        self.progress = Progress(self.folder / "progress")
        self.warm: WarmProcess | None = None
        self.stopped_by, self.device_fault = 0, ""

    # Snakemake knows its flags only once it builds the DAG, so the first input function sets up.

    @cached_property
    def request(self) -> Json:
        if not self.workflow.is_main_process:
            flags.protect_results(self.workflow)
            request = json.loads((self.folder / "request.json").read_bytes())
            register_limits(self.workflow, request)
            if self.workflow.local_exec:
                self._start_warm_process()
            return request
        # It would report each `fail` once more, as an exception that nobody retrieved.
        logging.getLogger("asyncio").disabled = True
        flags.refuse_impossible(self.workflow)
        flags.protect_results(self.workflow)
        self.flags = flags.Flags(self.workflow, self.results)
        self.log_filter.shows_all |= self.flags.is_partial
        # A dry run, a graph, a summary or a report, none of which writes to the results.
        self.is_preview = self.workflow.execution_settings is None or self.workflow.dryrun
        request = self._make_request()
        register_limits(self.workflow, request)
        try:
            self._take_temporary_folder() if self.is_preview else self._take_folder()
            (self.folder / "request.json").write_text(json.dumps(request))
            if not self.workflow.local_exec:
                filter_job_states(self.folder / "bin")
            if self.uses_image:
                self.image.build()
                self.image.set_environment(request["suite"], self.results, request["device"])
        except OSError as error:
            fail(f"cannot write to {error.filename or self.results}: {error.strerror}.")
        signal.signal(signal.SIGINT, self._stop)
        signal.signal(signal.SIGTERM, self._stop)
        if not self.is_preview:
            flags.lift_nominal_rate_limit(self.workflow)
        self._start_warm_process()
        return request

    def _make_request(self) -> Json:
        # A preview's executor is local, whichever would run the jobs. So the profile says.
        is_local = self.workflow.local_exec and "on_cluster" not in self.workflow.global_resources
        device = choose_device(self.settings["device"], is_local)
        gpus = local_gpus() if is_local and device == "cuda" else {}  # a cluster assigns its own
        if is_local and device == "cuda" and not gpus and not self.is_preview:
            fail(
                "a GPU was asked for, and there is none. Check `nvidia-smi` and "
                "CUDA_VISIBLE_DEVICES, or choose the device `cpu`."
            )
        if self.flags.names_runs and not self.is_preview:
            data_jobs = "never"
        elif self.flags.names_data or not (is_local or self.is_preview):
            data_jobs = "always"
        else:
            data_jobs = "to download"
        cores = self.workflow.resource_settings.cores or 1
        given = ("suite", "methods", "devices", "runs_per_gpu", "tensorboard")
        return {key: self.settings[key] for key in given} | {
            "results": str(self.results),
            "device": device,
            "gpus": gpus,
            "cores_per_gpu": cores_per_gpu(is_local, cores) if device == "cuda" else 1,
            "on_cluster": not is_local,
            "benchmarks": self.flags.benchmarks,
            "forced": sorted(self.flags.forced),
            "data_jobs": data_jobs,
            "is_preview": self.is_preview,
        }

    def _take_folder(self) -> None:
        invocations = self.folder.parent
        invocations.mkdir(parents=True, exist_ok=True)
        # Held until this process ends, however it ends.
        self._lock = (invocations / "lock").open("w")
        if not try_lock(self._lock, "Put the results on another with --out"):
            fail(
                f"another workflow is writing to {self.results}. Wait for it, or give this one "
                "another results folder."
            )
        for earlier in invocations.glob("*/"):
            shutil.rmtree(earlier, ignore_errors=True)
        self.folder.mkdir()
        for step in client.JOB_STEPS:
            (self.results / "logs" / step).mkdir(parents=True, exist_ok=True)

    def _take_temporary_folder(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="noisebench-")
        self.folder = Path(self._temporary.name, self.folder.name)
        self.error_file = self.folder / self.error_file.name
        self.folder.mkdir()

    def _start_warm_process(self) -> None:
        def wrap(command: str) -> str:
            arguments = self.workflow.deployment_settings.apptainer_args
            return shellcmd(self.container, command, args=arguments) if self.uses_image else command

        self.warm = WarmProcess(self.python, self.folder, self.settings["threads"] or 1, wrap)
        atexit.register(self._close)
        self.warm.wait_until_listening()

    # The plans.

    @cached_property
    def first_plan(self) -> Json:
        assert self.request
        if not self.workflow.is_main_process:
            for number, _ in enumerate(self.folder.glob("round-*.json")):
                self._plan(number)
            return self.plans[0]
        self._call("start", str(min(PREPARE_THREADS, os.cpu_count() or 1)))
        plan = self._plan(0)
        is_whole = not (self.is_preview or self.flags.is_partial)
        if is_whole and not any(job["round"] == 0 for job in plan["jobs"]):
            self._call("finish")  # Snakemake calls no hook when it has nothing to do
        return plan

    def _plan(self, number: int) -> Json:
        if number not in self.plans:
            plan = self.plans[number] = json.loads(self._plan_file(number).read_bytes())
            self.jobs |= {job["output"]: job for job in plan["jobs"]}
            self.progress.add_round(plan)
            if self.workflow.is_main_process and not self.is_preview and plan["summary"]:
                say(plan["summary"])
        return self.plans[number]

    def _plan_file(self, number: int) -> Path:
        return self.folder / f"round-{number}.json"

    def _path(self, output: str) -> str:
        return f"{self.results}/{output}"

    def _outputs(self, plan: Json, rule: str) -> list[str]:
        return [self._path(job["output"]) for job in plan["jobs"] if job["rule"] == rule]

    def job(self, wildcards: Any) -> Json:
        """The plan's entry for the job that has these wildcards."""
        assert self.first_plan
        names = dict(wildcards.items())
        if "benchmark" in names:
            output = "benchmarks/{benchmark}/metrics.arrow"
        elif "run" not in names:
            output = f".workflow/{self.folder.name}/corrupted/{{name}}.json"
        elif "name" in names:
            output = "{folder}/{run}/evaluations/{name}.json"
        else:
            output = "{folder}/{run}/run.json"
        if (output := output.format(**names)) not in self.jobs:
            fail(
                f"no job of the suite '{self.settings['suite']}' makes {self._path(output)}. Name "
                "its suite with `--config suite=NAME`."
            )
        return self.jobs[output]

    # What a job waits for.

    def request_file(self, _: Any) -> str:
        assert self.request
        return str(self.folder / "request.json")

    def stores(self, _: Any) -> list[str]:
        return self._outputs(self.first_plan, "aggregate")

    def inputs(self, wildcards: Any) -> list[str]:
        """Those of a finished job are `ancient`, so that no timestamp repeats it."""
        job = self.job(wildcards)
        paths = [self._path(output) for output in job["after"]]
        return ancient(paths) if job["round"] is None else paths

    def last_plan(self, wildcards: Any, resolve: Any) -> list[str]:
        """A plan is newer than the store, and so makes Snakemake look at what that lacks."""
        plan = self.first_plan
        while not plan["is_final"]:
            resolve.get(round=plan["round"] + 1)
            plan = self._plan(plan["round"] + 1)
        return [] if self.job(wildcards)["round"] is None else [str(self._plan_file(plan["round"]))]

    def before_round(self, wildcards: Any) -> list[str]:
        assert self.first_plan
        last = self._plan(int(wildcards.round) - 1)
        files = [str(self._plan_file(last["round"]))]
        if last["awaits_data"]:
            return [*files, self._path(f".workflow/{self.folder.name}/prepared")]
        if self.is_preview or "resolve" in self.flags.until:  # the order that the turns enforce
            files += self._outputs(last, "evaluate")
        return files

    # What a job runs.

    def step(self, _: Any) -> str:
        """Ctrl-C is left to `_stop`."""
        assert self.request
        # Only a process that hands its job on to another has no warm process.
        command = [self.python, "-I", "-S", client.__file__, self.warm.sockets if self.warm else ""]
        return f"trap '' INT; exec {shlex.join(command)}"

    def link_log(self, step: str) -> Callable[[Any], str]:
        logs = shlex.quote(str(self.results.absolute() / "logs" / step))
        return lambda wildcards: f"ln -sf {logs}/{wildcards.get('run') or wildcards.name}.log"

    def _call(self, step: str, argument: str = "") -> None:
        assert self.warm
        if client.call(self.warm.sockets, step, argument):
            self._fail()

    # The beginning and the end.

    def begin(self) -> None:
        signal.signal(signal.SIGTERM, self._stop)  # Snakemake's own would wait for hours
        self.log_filter.hides_errors = True
        if not self.flags.is_partial:
            self.progress.start()

    def _stop(self, number: int, _: object) -> None:
        """Snakemake takes the exception as its cue to cancel cluster jobs and wait for its own."""
        if self.warm:
            self.warm.stop_jobs(at_once=bool(self.stopped_by) and number == signal.SIGINT)
        if not self.stopped_by:
            self.stopped_by = number
            self.progress.end()
            if number == signal.SIGINT:
                say("Stopping. Press Ctrl-C again to stop without saving the step in hand.")
            raise SystemExit(128 + number)

    def _stop_at_a_device_fault(self) -> None:
        """Once some job has computed, the fault is one node's, and another try may fare better."""
        fault = self.folder / "device.txt"
        if fault.exists() and not self.progress.has_begun() and not self.stopped_by:
            self.device_fault = fault.read_text(encoding="utf-8")
            os.kill(os.getpid(), signal.SIGTERM)  # this may be any thread

    def end(self, succeeded: bool) -> None:
        self.progress.end()
        self.log_filter.last_error = ""
        if self.device_fault:
            self.stopped_by = 0
            fail(self.device_fault)
        if self.stopped_by:
            raise SystemExit(128 + self.stopped_by)
        # Snakemake may have skipped `aggregate` for a failed job, yet the other runs count.
        if not self.flags.is_partial and not self._message():
            self._call("finish")
        if not succeeded:
            self._fail()

    def _message(self) -> str:
        """Snakemake leaves an empty file for a job that had nothing to say."""
        return self.error_file.read_text(encoding="utf-8") if self.error_file.exists() else ""

    def _fail(self) -> None:
        assert self.warm
        self.warm.close()  # which reports a crash
        message = self._message()
        if shutil.disk_usage(self.folder).free < NEARLY_FULL_BYTES:
            message += f"The disk of {self.results} is full. Make room, and repeat the command.\n"
        if self.log_filter.job_failure:
            say(f"The last job to fail: {self.log_filter.job_failure.strip()}")
        logs = ", ".join(self.workflow.logger_manager.get_logfile())
        fail(message or f"a job failed. Snakemake's log: {logs}")

    def _close(self) -> None:
        assert self.warm
        self.warm.close()
        if self.stopped_by:
            say("Stopped. The same command goes on from here.")
        elif self.workflow.is_main_process and self.log_filter.last_error:
            say(f"error: {self.log_filter.last_error}")  # it ended the workflow without a hook
