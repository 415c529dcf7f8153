"""The workflow's steps that concern a whole suite. One process does them all, round after round,
so data is walked and plugins are read only once."""

import os
import subprocess
import sys
import time
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

from noisebench.data import fetch as downloads
from noisebench.errors import UserError
from noisebench.files import remove_partials, write_text
from noisebench.locations import snapshots_folder
from noisebench.models import published
from noisebench.noise.preview import update_previews
from noisebench.pipeline import resolve
from noisebench.pipeline.failures import describe_problems
from noisebench.pipeline.inputs import prepare_inputs
from noisebench.pipeline.rounds import Rounds
from noisebench.pipeline.work import Invocation, Plan
from noisebench.results.aggregate import (
    BENCHMARK_FILE,
    Problem,
    aggregate,
    benchmark_folder,
    read_benchmark,
    write_benchmark,
)
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.loading import SuiteFile, load_suites
from noisebench.suite.manifest import Manifest

TRY_A_KERNEL = """
from noisebench.training.devices import UnusableDevice, require_gpu
try:
    require_gpu()
except UnusableDevice as error:
    print(error)
"""


class Planner:
    plan: Plan  # the latest

    def __init__(self, invocation: Invocation) -> None:
        self.invocation, self.request = invocation, invocation.request
        self.rounds = Rounds(invocation)
        self.resolved: dict[str, resolve.Resolved] = {}
        self.problems: dict[str, list[Problem]] = {}  # of benchmarks whose stores are up to date

    @cached_property
    def suites(self) -> list[SuiteFile]:
        files = load_suites(self.request.suite, self.request.methods)
        wanted = [file for file in files if file.name in self.request.benchmarks]
        return wanted or files

    def start(self, threads: str = "1") -> None:
        """Write the first plan."""
        if self.request.tensorboard and not find_spec("tensorboard"):
            raise UserError("`--tensorboard` needs it installed. Run `pip install tensorboard`.")
        when = self.request.data_jobs
        if when == "always" or (when == "to download" and any(self._missing())):
            for file in self.suites:
                # A mistyped name should not have to wait for a download.
                resolve.outline(file, self.request, prepares=False)
            self._write(self.rounds.await_data([file.name for file in self.suites]))
            return
        self.fetch()
        self.prepare(threads)
        self.resolve()

    def _missing(self) -> tuple[list[Manifest], list[SuiteFile]]:
        """The data sets that are not here, and the suites whose published weights are not."""
        data, without_weights = [], []
        for file in self.suites:
            with file.blamed():
                data += [each for each in file.manifests() if not downloads.status(each).present]
            if file.suite.pretrained:
                resolve.outline(file, self.request, prepares=False)  # timm may not know it
                if not published.cached_weights(file.suite.model):
                    without_weights.append(file)
        return data, without_weights

    def fetch(self) -> None:
        """The only step that uses the network."""
        data, without_weights = self._missing()
        # What only the user can get comes first.
        for manifest in sorted(data, key=lambda manifest: manifest.downloadable):
            downloads.fetch(manifest)
        for file in without_weights:
            with file.blamed():
                published.fetch_weights(file.suite.model)

    def prepare(self, threads: str = "1") -> None:
        for file in self.suites:
            with file.blamed():
                prepare_inputs(file, int(threads))

    def resolve(self) -> None:
        """Write the next round's plan, from the results that exist."""
        request = self.request
        snapshots = self.invocation.folder / "sources" if request.is_preview else None
        for file in self.suites:
            earlier = self.resolved.get(file.name)
            self.resolved[file.name] = resolve.resolve(file, request, snapshots, earlier)
        resolved = [*self.resolved.values()]
        benchmarks = [each.benchmark for each in resolved]
        changed = [each.name for each in benchmarks if request.is_preview and self._differs(each)]
        if not request.is_preview:
            for benchmark in benchmarks:
                self._publish(benchmark)
        plan = self.rounds.plan_next(resolved, changed)
        if jobs := plan.due("corrupt", "train", "evaluate"):
            self.problems.clear()
            if request.gpus and not request.is_preview:
                _check_width([*request.gpus], max(job.devices for job in jobs))
                _try_a_kernel(next(iter(request.gpus)))
        self._write(plan)

    def _differs(self, benchmark: Benchmark) -> bool:
        folder = benchmark_folder(self.request.results, benchmark.name)
        return not (folder / BENCHMARK_FILE).exists() or read_benchmark(folder) != benchmark

    def _publish(self, benchmark: Benchmark) -> None:
        results = self.request.results
        folder = benchmark_folder(results, benchmark.name)
        remove_partials(folder)  # of a killed aggregation
        write_benchmark(results, benchmark)
        # At once, so that an edited plugin's old results are never on show.
        self.aggregate(benchmark.name)
        update_previews(benchmark, folder, snapshots_folder(results))

    def _write(self, plan: Plan) -> None:
        self.plan, file = plan, self.invocation.plan_file(plan.round)
        write_text(file, plan.model_dump_json())
        # Snakemake must see that the plan is newer than the stores, on a coarse clock too.
        stores = [self.request.results / job.output for job in plan.due("aggregate")]
        newest = max(map(_modified, stores), default=0)
        while newest - 2 < _modified(file) <= newest:
            time.sleep(0.01)
            file.touch()

    def aggregate(self, name: str) -> None:
        self.problems[name] = aggregate(self.request.results, name)

    def finish(self) -> None:
        """Stores what exists, and then raises UserError if any run lacks results."""
        if self.plan.awaits_data:
            return
        for name in self.plan.benchmarks:
            if name not in self.problems:
                self.aggregate(name)
        if problems := [each for name in self.plan.benchmarks for each in self.problems[name]]:
            raise UserError(describe_problems(problems))


def _modified(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0


def _check_width(gpus: list[str], widest_run: int) -> None:
    # NCCL cannot join MIG slices.
    if widest_run > 1 and any(name.startswith("MIG-") for name in gpus):
        raise UserError(
            "a run cannot span MIG slices. Set `devices` to 1, or name whole GPUs in "
            "CUDA_VISIBLE_DEVICES."
        )
    if widest_run > len(gpus):
        raise UserError(
            f"a run spans {widest_run} devices, and this machine has {len(gpus)} GPU(s). Lower "
            "`devices`."
        )


@cache
def _try_a_kernel(gpu: str) -> None:
    """Once, so that hundreds of jobs do not each fail on it. In a process of its own, since this
    one would hold on to the GPU's memory."""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": gpu}
    command = [sys.executable, "-P", "-c", TRY_A_KERNEL]
    if fault := subprocess.run(command, capture_output=True, text=True, env=environment).stdout:
        raise UserError(fault.strip())
