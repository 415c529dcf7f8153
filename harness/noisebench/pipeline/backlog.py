"""What is still to do, decided by ids alone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from pathlib import Path

from noisebench.locations import cache_folder
from noisebench.pipeline.resolve import Resolved
from noisebench.pipeline.work import Request
from noisebench.results.runs import RunFolder
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.specs import MAX_THUMBNAIL, SMALL_RESNET, CorruptionSpec, RunSpec

LARGE_THREADS = 4  # on a CPU, for each device of a run that is not small
LIGHT_MODELS = ("cifar_fast", "cifar_resnet18", "cifar_resnet20")
LIGHT_BATCH_PIXELS = 256 * 32 * 32  # keeps a run under 2 GB


@dataclass
class Unfinished:
    """One run's remaining work."""

    trains: bool
    starting_weights: Path | None
    planned: list[PlannedTrial] = field(default_factory=list)


def find_unfinished(
    resolved: Sequence[Resolved], results: Path, forced: Collection[str] = ()
) -> dict[str, Unfinished]:
    """`forced` holds the ids of runs and evaluations to repeat, though they are finished."""

    @cache
    def trains(run_id: str) -> bool:
        return run_id in forced or not RunFolder(results, run_id).is_trained()

    def is_due(each: PlannedTrial) -> bool:
        is_forced = each.trial.run_id in forced or each.trial.eval_id in forced
        return is_forced or not is_finished(RunFolder(results, each.trial.run_id), each)

    planned = [
        (each, benchmark.weights_files) for benchmark in resolved for each in benchmark.planned
    ]
    due = [is_due(each) for each, _ in planned]
    # Training a run again may give other weights, which discards its evaluations and those of its
    # ensembles. Those then need the weights of their other members.
    while True:
        needed = {run for each, _ in compress(planned, due) for run in each.run_ids}
        again = set(filter(trains, needed))
        before = due
        due = [
            was or not again.isdisjoint(p.run_ids) for was, (p, _) in zip(due, planned, strict=True)
        ]
        if due == before:
            break
    unfinished: dict[str, Unfinished] = {}
    for each, files in compress(planned, due):
        work = Unfinished(trains(each.trial.run_id), files.get(each.run.model.weights))
        unfinished.setdefault(each.trial.run_id, work).planned.append(each)
    return unfinished


def is_finished(folder: RunFolder, planned: PlannedTrial) -> bool:
    """A run that failed or diverged is finished too."""
    if not (run := folder.record()) or run.status != "ok":
        return run is not None
    if not (record := folder.evaluation(planned.trial.eval_id)) or record.status != "ok":
        return record is not None
    wanted = {condition.key for condition in planned.data.task.conditions} - record.failures.keys()
    return wanted <= set(record.conditions) and folder.scores_file(planned.trial.eval_id).exists()


def is_small(run: RunSpec) -> bool:
    return run.model.name == SMALL_RESNET and run.model.preprocessing.size <= MAX_THUMBNAIL


def shares_a_gpu(run: RunSpec) -> bool:
    """Return whether its steps are so short that a GPU of its own would mostly wait for Python."""
    pixels = run.recipe.batch_size * run.model.preprocessing.size**2
    is_light = run.model.name in LIGHT_MODELS and pixels <= LIGHT_BATCH_PIXELS
    return run.recipe.devices == 1 and (is_light or is_small(run))


def threads_for(run: RunSpec, request: Request) -> int:
    """Beside a GPU they only load images."""
    if is_small(run):
        return 1
    if request.device == "cpu":
        return LARGE_THREADS
    sharing = request.runs_per_gpu if shares_a_gpu(run) and not request.on_cluster else 1
    return max(1, request.cores_per_gpu // sharing)


def missing_corruptions(unfinished: dict[str, Unfinished]) -> dict[str, CorruptionSpec]:
    """Returns the corrupted sets that the cache lacks, by their paths in it."""
    tasks = {id(each.data): each.data for work in unfinished.values() for each in work.planned}
    wanted = {spec.condition.data.pack: spec for data in tasks.values() for spec in data.generated}
    return {pack: spec for pack, spec in wanted.items() if not (cache_folder() / pack).exists()}
