"""What is still to do, decided by ids alone, and written down as jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from noisebench.data.corrupted import CorruptionSpecs
from noisebench.files import write_text
from noisebench.hashing import digest
from noisebench.locations import cache_folder
from noisebench.pipeline.resolve import Resolved
from noisebench.pipeline.work import Conditions, Demand, Invocation, Plan, RunJob
from noisebench.results.runs import RunFolder
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.specs import MAX_THUMBNAIL, SMALL_RESNET, CorruptionSpec, RunSpec

# Corrupting this many takes some seconds, which is worth starting a process for.
PIXELS_A_JOB = 50_000_000
# For each device of a run that is not light. Beside a GPU they only load images.
HEAVY_THREADS = {"cpu": 4, "cuda": 8}


@dataclass
class Unfinished:
    """One run's remaining work."""

    trains: bool
    starting_weights: Path | None
    planned: list[PlannedTrial] = field(default_factory=list)


def find_unfinished(resolved: Sequence[Resolved], results: Path) -> dict[str, Unfinished]:
    unfinished: dict[str, Unfinished] = {}
    evaluated = []
    for benchmark in resolved:
        for need in benchmark.planned:
            folder = RunFolder(results, need.run.run_id)
            record = folder.record()
            if record and (record.status != "ok" or _is_evaluated(folder, need)):
                evaluated.append(need)
                continue
            work = Unfinished(not folder.is_trained(), benchmark.starting_weights)
            unfinished.setdefault(need.run.run_id, work).planned.append(need)
    # Training a run again may give other weights, which discards all of its evaluations.
    for need in evaluated:
        if (again := unfinished.get(need.run.run_id)) and again.trains:
            again.planned.append(need)
    return unfinished


def _is_evaluated(folder: RunFolder, need: PlannedTrial) -> bool:
    record = folder.evaluation(need.evaluation.eval_id)
    if not record or record.status != "ok":
        return record is not None
    wanted = {condition.key for condition in need.data.task.conditions} - record.failures.keys()
    return wanted <= set(record.conditions) and folder.scores_file(need.evaluation.eval_id).exists()


def is_light(run: RunSpec) -> bool:
    return run.model.name == SMALL_RESNET and run.model.preprocessing.size <= MAX_THUMBNAIL


def threads_for(run: RunSpec, device: str) -> int:
    return 1 if is_light(run) else HEAVY_THREADS[device]


def missing_corruptions(unfinished: dict[str, Unfinished]) -> dict[str, CorruptionSpec]:
    """By the pack that each one makes."""
    tasks = {id(need.data): need.data for work in unfinished.values() for need in work.planned}
    wanted = {g.condition.data.pack: g for data in tasks.values() for g in data.generated}
    return {pack: g for pack, g in wanted.items() if not (cache_folder() / pack).exists()}


def write_jobs(invocation: Invocation, resolved: Sequence[Resolved]) -> None:
    unfinished = find_unfinished(resolved, invocation.request.results)
    job_of_pack = _write_corrupt_jobs(invocation, missing_corruptions(unfinished))
    invocation.job_file("").parent.mkdir(exist_ok=True)
    # Runs of one task share its list of conditions, which can be long.
    lists: dict[int, tuple[str, set[str]]] = {}
    for data in {id(n.data): n.data for work in unfinished.values() for n in work.planned}.values():
        name = f"conditions-{len(lists)}"
        invocation.job_file(name).write_bytes(Conditions.dump_json(data.task.conditions))
        packs = (condition.data.pack for condition in data.task.conditions)
        lists[id(data)] = name, {job_of_pack[pack] for pack in packs if pack in job_of_pack}

    demands = {}
    for run_id, work in unfinished.items():
        run = work.planned[0].run
        evaluations = [(need.evaluation, lists[id(need.data)][0]) for need in work.planned]
        job = RunJob(run=run, starting_weights=work.starting_weights, evaluations=evaluations)
        invocation.job_file(run_id).write_text(job.model_dump_json(), encoding="utf-8")
        demands[run_id] = Demand(
            trains=work.trains,
            light=is_light(run),
            threads=threads_for(run, invocation.request.device),
            devices=run.recipe.devices,
            corrupt_jobs=sorted({job for need in work.planned for job in lists[id(need.data)][1]}),
        )
    runs = {need.run.run_id for benchmark in resolved for need in benchmark.planned}
    plan = Plan(
        benchmarks=[benchmark.benchmark.name for benchmark in resolved],
        finished=len(runs) - len(demands),
        runs=demands,
        corrupt_jobs=sorted(set(job_of_pack.values())),
    )
    write_text(invocation.plan_file, plan.model_dump_json())


def _write_corrupt_jobs(
    invocation: Invocation, missing: dict[str, CorruptionSpec]
) -> dict[str, str]:
    groups: list[dict[str, CorruptionSpec]] = []
    for pack, generation in missing.items():
        if not groups or sum(member.pixels for member in groups[-1].values()) >= PIXELS_A_JOB:
            groups.append({})
        groups[-1][pack] = generation
    job_of_pack: dict[str, str] = {}
    for group in groups:
        name = digest(list(group))
        write_text(invocation.job_file(name), CorruptionSpecs.dump_json([*group.values()]).decode())
        job_of_pack |= dict.fromkeys(group, name)
    return job_of_pack
