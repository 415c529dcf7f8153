"""What a suite still needs: data, runs, disk and, on request, time."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from noisebench.data import fetch
from noisebench.data.tree import remembered_walks
from noisebench.models import published
from noisebench.models.backbones import build_backbone
from noisebench.models.probe import map_shapes
from noisebench.models.sites import find_sites
from noisebench.pipeline.backlog import (
    Unfinished,
    find_unfinished,
    missing_corruptions,
    threads_for,
)
from noisebench.pipeline.resolve import Resolved, outline, resolve
from noisebench.pipeline.timing import Pace, measure_pace
from noisebench.pipeline.work import Request
from noisebench.suite.expand import Expansion, PlannedTrial
from noisebench.suite.loading import SuiteFile, load_suites
from noisebench.suite.schema import stage_parts
from noisebench.training.devices import open_devices

BYTES_A_PREDICTION = 22
JPEG_BYTES_A_PIXEL = 0.4

# What a job spends before its work begins. This process has just imported the same.
START_SECONDS = time.process_time()
WARM_START = 0.1  # of that, for a fork of the warm process


@dataclass
class Forecast:
    outlines: dict[str, Expansion | None] = field(default_factory=dict)
    missing_data: dict[str, fetch.DataStatus] = field(default_factory=dict)
    missing_weights: set[str] = field(default_factory=set)
    # The rest covers the benchmarks whose data and weights are at hand.
    resolved: dict[str, Resolved] = field(default_factory=dict)
    unfinished: dict[str, Unfinished] = field(default_factory=dict)
    corrupted_sets: int = 0
    corrupted_bytes: int = 0
    result_bytes: int = 0
    seconds: float | None = None
    # For each model and image size, the (channels, height, width) at each stage's sites.
    maps: dict[tuple[str, int], dict[str, list[torch.Size]]] = field(default_factory=dict)

    @property
    def further_runs(self) -> int:
        """The most runs that tuning and added seeds can bring in later rounds."""
        known = [self.resolved.get(name) or each for name, each in self.outlines.items()]
        return sum(each.most_trials - len(each.planned) for each in known if each)

    def runs_of(self, name: str) -> set[str] | None:
        expansion = self.resolved.get(name) or self.outlines[name]
        return {each.run.run_id for each in expansion.planned} if expansion else None


@remembered_walks()
def make_forecast(request: Request, timed: bool) -> Forecast:
    """Prepares the data that is at hand. Downloads nothing, and writes no results."""
    forecast = Forecast()
    files = load_suites(request.suite, request.methods)
    forecast.outlines = {file.name: outline(file, request) for file in files}
    with TemporaryDirectory() as folder:
        snapshots = Path(folder)
        for file in files:
            if _note_missing(file, forecast):
                continue
            forecast.resolved[file.name] = resolve(file, request, snapshots)
        _note_maps(forecast, snapshots)
        forecast.unfinished = find_unfinished(list(forecast.resolved.values()), request.results)
        forecast.corrupted_sets = len(missing_corruptions(forecast.unfinished))
        forecast.corrupted_bytes = corrupted_bytes(forecast.unfinished)
        work = work_of_all_rounds(forecast.resolved.values(), forecast.unfinished)
        forecast.result_bytes = result_bytes(work, snapshots)
        if timed:
            forecast.seconds = _seconds(work, snapshots, request)
    return forecast


def _note_missing(file: SuiteFile, forecast: Forecast) -> bool:
    with file.blamed():
        statuses = {manifest.name: fetch.status(manifest) for manifest in file.manifests()}
    data = {name: status for name, status in statuses.items() if not status.present}
    forecast.missing_data |= data
    if file.suite.pretrained and not published.cached_weights(file.suite.model):
        forecast.missing_weights.add(file.suite.model)
        return True
    return bool(data)


def _note_maps(forecast: Forecast, snapshots: Path) -> None:
    for resolved in forecast.resolved.values():
        model, noises = (
            resolved.benchmark.model,
            [n for each in resolved.settings for n in each.noises],
        )
        size = model.preprocessing.size
        known = forecast.maps.setdefault((model.name, size), {})
        parts = (part for noise in noises for part in stage_parts(noise.stage))
        names = {f"{p} ({model.sites[p]})" if p in model.sites else p: p for p in parts}
        if names.keys() - known.keys():
            backbone = build_backbone(model, snapshots)
            sites = {name: find_sites(backbone, part, model.sites) for name, part in names.items()}
            shapes = map_shapes(backbone, size, list(set().union(*sites.values())))
            known |= {
                name: [shapes[site] for site in found if site.kind != "weights"]
                for name, found in sites.items()
            }


def work_of_all_rounds(
    resolved: Iterable[Resolved], unfinished: dict[str, Unfinished]
) -> list[Unfinished]:
    """Later rounds count as if no row stopped early."""
    work = list(unfinished.values())
    for each in resolved:
        last, further = each.planned[-1], each.most_trials - len(each.planned)
        whole = replace(last, data=replace(last.data, task=each.benchmark.tasks[-1]))
        work += [Unfinished(True, None, [whole])] * further
    return work


def corrupted_bytes(unfinished: dict[str, Unfinished]) -> int:
    specs = missing_corruptions(unfinished).values()
    return round(sum(s.pixels * (3 if s.stores_pixels else JPEG_BYTES_A_PIXEL) for s in specs))


def result_bytes(work: Sequence[Unfinished], snapshots: Path) -> int:
    weights: dict[str, int] = {}
    total = 0
    for each in work:
        run = each.planned[0].run
        if each.trains and run.recipe.trains:
            if run.model.name not in weights:
                tensors = build_backbone(run.model, snapshots).state_dict().values()
                weights[run.model.name] = sum(tensor.nbytes for tensor in tensors)
            total += weights[run.model.name] * (2 if run.validation else 1)
        rows = sum(c.data.n for need in each.planned for c in need.data.task.conditions)
        total += BYTES_A_PREDICTION * rows
    return total


def _seconds(work: Sequence[Unfinished], snapshots: Path, request: Request) -> float:
    """One run of each kind is timed. Methods differ little in cost, unless active at test."""
    cores, device = os.cpu_count() or 1, request.device
    paces: dict[object, Pace] = {}
    total = 0.0
    with open_devices(device) as devices:
        for each in work:
            run = each.planned[0].run
            threads = min(threads_for(run, request), cores)
            torch.set_num_threads(threads)
            is_warm = threads_for(run, request) == run.recipe.devices == 1
            start = START_SECONDS * (WARM_START if is_warm else 1)
            seconds = start * (len(each.planned) + each.trains)
            for need in each.planned:
                if (kind := _kind_of(need)) not in paces:
                    paces[kind] = measure_pace(need, snapshots, devices)
                training, evaluation = paces[kind].seconds(need)
                seconds += evaluation + (training if each.trains and need is each.planned[0] else 0)
            at_once = torch.cuda.device_count() if device == "cuda" else cores // threads
            total += seconds * run.recipe.devices / min(at_once, len(work))
    return total


def _kind_of(need: PlannedTrial) -> object:
    """Equal for runs that go at one pace, such as an algorithm's on each task."""
    run, evaluation = need.run, need.evaluation
    test_noise = (evaluation.noise is not None, evaluation.test_samples, evaluation.batch_size)
    images = (need.data.test.thumbnail, None if run.recipe.steps else run.train)
    return run.model.name, run.recipe, run.algorithm, images, test_noise
