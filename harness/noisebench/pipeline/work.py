"""One invocation of the workflow: what was asked for, and the jobs that it came to.

These files lie in `results/.workflow/<invocation>/`. The modules in workflow/ read them with the
standard library.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from noisebench.suite.specs import Condition, EvalSpec, RunSpec, Spec

Conditions = TypeAdapter(tuple[Condition, ...])
Rule = Literal["corrupt", "train", "evaluate", "aggregate"]


class Request(Spec):
    suite: str
    results: Path
    device: Literal["cpu", "cuda"] = "cpu"
    methods: tuple[str, ...] = ()  # added to each benchmark
    devices: int | None = None  # replaces the recipe's
    # This machine's, by their names in CUDA_VISIBLE_DEVICES. None on a cluster, which assigns them.
    gpus: dict[str, str] = {}
    on_cluster: bool = False  # then the jobs' devices are not this machine's
    cores_per_gpu: int = 8
    runs_per_gpu: int = 1  # of those that share one
    tensorboard: bool = False
    benchmarks: tuple[str, ...] = ()  # of the suite's, where not all are wanted
    forced: tuple[str, ...] = ()  # rules and outputs to repeat, though they are finished
    # When fetching and preparing are jobs. Otherwise they come before the first plan.
    data_jobs: Literal["never", "to download", "always"] = "never"
    is_preview: bool = False  # then nothing is written to the results


class RunJob(Spec):
    run: RunSpec
    starting_weights: Path | None


class Job(Spec):
    """What Snakemake and the progress line know of a job. Paths start at the results folder."""

    rule: Rule
    name: str  # the id of its run, evaluation or corrupted sets, or its benchmark's name
    output: str
    after: list[str] = []  # the outputs that it needs
    round: int | None = None  # None if it was finished before this invocation
    is_forced: bool = False
    title: str = ""
    run: str = ""
    method: str = ""
    is_small: bool = True  # a core and a little memory are enough
    shares_a_gpu: bool = True  # on this machine; a cluster gives each job its own
    threads: int = 1  # for each device, unless the user says otherwise
    devices: int = 1
    # Among jobs of one kind, time is in proportion to cost.
    kind: str = ""
    cost: float = 0


class JobFile(Spec):
    """All that the job itself needs."""

    job: Job
    training: RunJob | None = None
    evaluation: EvalSpec | None = None
    lists: list[str] = []  # files of conditions or corruptions, which are long and shared


class Plan(Spec):
    """One round: every job that is known so far, finished or not."""

    round: int
    written: float  # so that Snakemake never takes it for an earlier plan by its checksum
    is_final: bool
    awaits_data: bool = False
    summary: str = ""
    most_further_runs: int = 0
    jobs: list[Job]

    @property
    def benchmarks(self) -> list[str]:
        return [job.name for job in self.jobs if job.rule == "aggregate"]

    def due(self, *rules: Rule) -> list[Job]:
        """The jobs of these rules that this round adds, in an order in which they can run."""
        added = [job for job in self.jobs if job.round == self.round]
        return [job for rule in rules for job in added if job.rule == rule]


@dataclass(frozen=True)
class Invocation:
    folder: Path

    @cached_property
    def request(self) -> Request:
        return Request.model_validate_json((self.folder / "request.json").read_bytes())

    @property
    def error_file(self) -> Path:
        """The one message that the command ends with."""
        return self.folder / "error.txt"

    @property
    def device_fault_file(self) -> Path:
        """Why a job could not use its device."""
        return self.folder / "device.txt"

    def plan_file(self, number: int) -> Path:
        return self.folder / f"round-{number}.json"

    def progress_file(self, name: str) -> Path:
        return self.folder / "progress" / f"{name}.json"

    def job_path(self, name: str) -> Path:
        return self.folder / "jobs" / f"{name}.json"

    def job_file(self, name: str) -> JobFile:
        return JobFile.model_validate_json(self.job_path(name).read_bytes())
