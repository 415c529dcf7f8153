"""From resolved benchmarks to each round's jobs, and the files that those jobs read."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from noisebench.data.corrupted import CorruptionSpecs
from noisebench.hashing import digest
from noisebench.pipeline.backlog import (
    Unfinished,
    find_unfinished,
    is_small,
    missing_corruptions,
    shares_a_gpu,
    threads_for,
)
from noisebench.pipeline.resolve import Resolved
from noisebench.pipeline.work import Conditions, Invocation, Job, JobFile, Plan, Rule, RunJob
from noisebench.results.aggregate import benchmark_folder, store_file
from noisebench.results.naming import name_trial
from noisebench.results.runs import RunFolder
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.specs import BASELINE, Condition, CorruptionSpec, RunSpec

# Corrupting this many takes some seconds, which is worth a job.
PIXELS_A_JOB = 50_000_000
# A training step on an image takes about three forward passes.
TRAINING_COST = 3


class Rounds:
    def __init__(self, invocation: Invocation) -> None:
        self.invocation, self.request = invocation, invocation.request
        self.results, self.own_folder = self.request.results, f".workflow/{invocation.folder.name}"
        self.number = -1
        self.has_told_summary = False
        self.known: dict[str, Job] = {}  # the latest job of each run and evaluation, by its id
        self.tried: set[tuple[str, ...]] = set()  # those ids, each with its lists of conditions
        # Of the present round.
        self.corrupted_by: dict[str, str] = {}  # the output of the job that makes each pack
        self.lists: dict[int, str] = {}

    def await_data(self, benchmarks: Sequence[str]) -> Plan:
        """Returns a plan without runs, whose ids are not known until their data is."""
        self.number += 1
        jobs = [self._aggregation(name, [], is_due=True) for name in benchmarks]
        return Plan(
            round=self.number, written=time.time(), is_final=False, awaits_data=True, jobs=jobs
        )

    def plan_next(self, resolved: Sequence[Resolved], changed: Collection[str]) -> Plan:
        """`changed` names benchmarks whose stores are out of date, whatever their runs are."""
        self.number += 1
        self.lists = {}
        planned = [trial for each in resolved for trial in each.planned]
        forced = self._forced(planned)
        unfinished = find_unfinished(resolved, self.results, forced)
        corruptions = self._corruptions(missing_corruptions(unfinished))
        by_run = _by("run_id", planned)
        trainings = {
            run: self._training(by_run[run], unfinished.get(run), forced) for run in by_run
        }
        jobs = [
            job
            for run_id, sharing in by_run.items()
            for job in self._jobs_of(sharing, unfinished.get(run_id), trainings, forced)
        ]
        needed = {output for job in jobs if job.round == self.number for output in job.after}
        jobs += [job for job in corruptions if job.output in needed]
        # Without new work, resolving again would give the same answer.
        adds_work = any(job.round == self.number for job in jobs)
        growing = [each for each in resolved if adds_work and not each.is_final]
        outputs = {job.name: job.output for job in jobs}
        for each in resolved:
            ids = [name for p in each.planned for name in (p.trial.run_id, p.trial.eval_id)]
            after = [outputs[name] for name in dict.fromkeys(ids) if name in outputs]
            name = each.benchmark.name
            jobs.append(self._aggregation(name, after, bool(self.tried) or name in changed))
        summary = "" if self.has_told_summary else _summary(jobs, not growing)
        self.has_told_summary = True
        return Plan(
            round=self.number,
            written=time.time(),
            is_final=not growing,
            summary=summary,
            most_further_runs=sum(each.most_trials - len(each.planned) for each in growing),
            jobs=jobs,
        )

    def _forced(self, planned: Iterable[PlannedTrial]) -> set[str]:
        """Returns the ids that are to be repeated, each in the first round that knows it."""
        forced = set()
        for trial in (each.trial for each in planned if self.request.forced):
            folder = RunFolder(self.results, trial.run_id)
            if self._is_forced("train", folder.record_file):
                forced |= {trial.run_id, trial.eval_id}
            elif self._is_forced("evaluate", folder.evaluation_file(trial.eval_id)):
                forced.add(trial.eval_id)
        return forced - self.known.keys()

    def _training(
        self, planned: Sequence[PlannedTrial], work: Unfinished | None, forced: Collection[str]
    ) -> Job | None:
        run, run_id = planned[0].run, planned[0].trial.run_id
        folder, pixels = RunFolder(self.results, run_id), run.model.preprocessing.size**2
        own = next((each for each in planned if not each.evaluation.noise), planned[0])
        described = Job(
            rule="train",
            name=run_id,
            output=self._relative(folder.record_file),
            is_forced=run_id in forced,
            title=name_trial(own.trial),
            run=run_id,
            method=run.noise.method if run.noise else BASELINE,
            is_small=is_small(run),
            shares_a_gpu=shares_a_gpu(run),
            threads=threads_for(run, self.request),
            devices=run.recipe.devices,
            kind=f"{run.model.name} {run.algorithm}",
            cost=max(1, TRAINING_COST * _images_trained_on(run) * pixels),
        )
        training = RunJob(run=run, starting_weights=work and work.starting_weights)
        return self._add(JobFile(job=described, training=training), bool(work and work.trains))

    def _jobs_of(
        self,
        planned: Sequence[PlannedTrial],
        work: Unfinished | None,
        trainings: Mapping[str, Job | None],
        forced: Collection[str],
    ) -> list[Job]:
        """Returns a run's training and each of its evaluations."""
        run, run_id = planned[0].run, planned[0].trial.run_id
        folder, pixels = RunFolder(self.results, run_id), run.model.preprocessing.size**2
        training = RunJob(run=run, starting_weights=work and work.starting_weights)
        if not (train := trainings[run_id]):
            return []
        if not (work and work.trains) and (record := folder.record()) and record.status != "ok":
            return [train]
        jobs, due = [train], _by("eval_id", work.planned if work else [])
        for eval_id, sharing in _by("eval_id", planned).items():
            trial, spec, left = sharing[0].trial, sharing[0].evaluation, due.get(eval_id, [])
            members = [job.output for each in sharing[0].run_ids if (job := trainings[each])]
            if len(members) < trial.ensemble:
                continue
            sets = {c.data.pack: c.data.n for each in left for c in each.data.task.conditions}
            corrupting = {self.corrupted_by[pack] for pack in sets if pack in self.corrupted_by}
            changes = {
                "rule": "evaluate",
                "name": eval_id,
                "output": self._relative(folder.evaluation_file(eval_id)),
                "after": [*members, *sorted(corrupting)],
                "round": None,
                "is_forced": eval_id in forced,
                "title": name_trial(trial),
                "method": trial.method if spec.noise else train.method,
                "cost": sum(sets.values()) * spec.test_samples * trial.ensemble * pixels,
            }
            lists = sorted({self._list_of(each.data.task.conditions) for each in left})
            job = train.model_copy(update=changes)
            file = JobFile(job=job, training=training, evaluation=spec, lists=lists)
            jobs += filter(None, [self._add(file, is_due=bool(left))])
        return jobs

    def _add(self, file: JobFile, is_due: bool) -> Job | None:
        """Returns None for a job on which Snakemake spent all its tries in an earlier round."""
        job = file.job
        if not is_due:
            return self.known.setdefault(job.name, job)
        if (work := (job.name, *file.lists)) in self.tried:
            return None
        self.tried.add(work)
        output = job.output
        # Snakemake runs a job only once, and only if its output is missing or it is forced to.
        if job.name in self.known or ((self.results / output).exists() and not job.is_forced):
            output = f"{self.own_folder}/round-{self.number}/{output.removeprefix('runs/')}"
        job = self.known[job.name] = job.model_copy(update={"output": output, "round": self.number})
        self._write(job.name, file.model_copy(update={"job": job}).model_dump_json().encode())
        return job

    def _corruptions(self, missing: dict[str, CorruptionSpec]) -> list[Job]:
        groups: list[dict[str, CorruptionSpec]] = []
        for pack, spec in missing.items():
            if not groups or sum(each.pixels for each in groups[-1].values()) >= PIXELS_A_JOB:
                groups.append({})
            groups[-1][pack] = spec
        jobs, self.corrupted_by = [], {}
        for group in groups:
            name = digest(self.number, list(group))
            job = Job(
                rule="corrupt",
                name=name,
                output=f"{self.own_folder}/corrupted/{name}.json",
                round=self.number,
                title=f"{len(group)} corrupted test sets",
                cost=sum(spec.pixels for spec in group.values()),
            )
            self._write(f"{name}-list", CorruptionSpecs.dump_json([*group.values()]))
            self._write(name, JobFile(job=job, lists=[f"{name}-list"]).model_dump_json().encode())
            self.corrupted_by |= dict.fromkeys(group, job.output)
            jobs.append(job)
        return jobs

    def _aggregation(self, name: str, after: list[str], is_due: bool) -> Job:
        store = store_file(benchmark_folder(self.results, name), "metrics")
        number = self.number if is_due or self._is_forced("aggregate", store) else None
        output = self._relative(store)
        return Job(rule="aggregate", name=name, output=output, after=after, round=number)

    def _list_of(self, conditions: tuple[Condition, ...]) -> str:
        """Returns the name of a file with these conditions, which the trials of a task share."""
        if id(conditions) not in self.lists:
            name = self.lists[id(conditions)] = digest([each.key for each in conditions])
            self._write(name, Conditions.dump_json(conditions))
        return self.lists[id(conditions)]

    def _write(self, name: str, content: bytes) -> None:
        path = self.invocation.job_path(name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)

    def _is_forced(self, rule: Rule, output: Path) -> bool:
        return not {rule, self._relative(output)}.isdisjoint(self.request.forced)

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.results).as_posix()


def _by(key: str, planned: Iterable[PlannedTrial]) -> dict[str, list[PlannedTrial]]:
    groups = defaultdict(list)
    for each in planned:
        groups[getattr(each.trial, key)].append(each)
    return groups


def _images_trained_on(run: RunSpec) -> int:
    recipe, source = run.recipe, run.train.n if run.train else 0
    images = recipe.steps * recipe.batch_size if recipe.steps else recipe.epochs * source
    return images * (2 if run.unlabelled else 1)


def _summary(jobs: Sequence[Job], is_final: bool) -> str:
    runs = {job.run for job in jobs if job.run}
    due = [job for job in jobs if job.run and job.round is not None]
    left, trains = {job.run for job in due}, sum(job.rule == "train" for job in due)
    if not left:
        return f"Nothing to do: all {len(runs)} runs are finished."
    text = f"{trains} to train, {len(left) - trains} only to evaluate, {len(runs - left)} finished."
    return text if is_final else f"{text} Their results decide what follows."
