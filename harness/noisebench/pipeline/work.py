"""One start of the workflow: what was asked for, and the jobs that it came to.

Each start has a fresh folder of markers, so Snakemake never judges by timestamps what is
finished. workflow/support.py reads these files with the standard library.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from noisebench.suite.specs import Condition, EvalSpec, RunSpec, Spec

Conditions = TypeAdapter(tuple[Condition, ...])


class Request(Spec):
    suite: str
    results: Path
    device: Literal["cpu", "cuda"] = "cpu"
    methods: tuple[str, ...] = ()  # added to each benchmark
    devices: int | None = None  # replaces the recipe's
    # This machine's, by their names in CUDA_VISIBLE_DEVICES. None on a cluster, which assigns them.
    gpus: dict[str, str] = {}
    runs_per_gpu: int = 1  # light ones


class RunJob(Spec):
    run: RunSpec
    starting_weights: Path | None
    evaluations: list[tuple[EvalSpec, str]] = []  # each with the id of its list of conditions


class Demand(Spec):
    """What Snakemake needs to know of a run's jobs."""

    trains: bool
    light: bool  # a core and a little memory are enough
    threads: int  # for each device, unless the user says otherwise
    devices: int
    corrupt_jobs: list[str]


class Plan(Spec):
    benchmarks: list[str]
    finished: int  # runs with nothing left to do
    runs: dict[str, Demand]
    corrupt_jobs: list[str]


@dataclass(frozen=True)
class Invocation:
    folder: Path

    @cached_property
    def request(self) -> Request:
        return Request.model_validate_json((self.folder / "request.json").read_bytes())

    @property
    def plan_file(self) -> Path:
        return self.folder / "plan.json"

    @property
    def error_file(self) -> Path:
        """The one message that the command ends with."""
        return self.folder / "error.txt"

    def plan(self) -> Plan:
        return Plan.model_validate_json(self.plan_file.read_bytes())

    def job_file(self, name: str) -> Path:
        return self.folder / "jobs" / f"{name}.json"

    def run_job(self, run_id: str) -> RunJob:
        return RunJob.model_validate_json(self.job_file(run_id).read_bytes())

    def conditions(self, name: str) -> tuple[Condition, ...]:
        return Conditions.validate_json(self.job_file(name).read_bytes())
