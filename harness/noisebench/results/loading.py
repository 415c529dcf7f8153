"""Reading benchmarks back: finished or still running, from one folder or from several."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.results.aggregate import (
    BENCHMARK_FILE,
    METRICS_SCHEMA,
    SEARCH_STORE,
    STORES,
    collect,
    read_benchmark,
    results_folder,
    setting_id,
    store_file,
    trials_by_id,
)
from noisebench.results.runs import RunFolder, RunRecord
from noisebench.results.stores import read_table, skipping_damage, with_columns
from noisebench.suite.benchmark import Benchmark, Trial

MOST_FILLED = 20_000_000  # predictions that are worth reading for the columns of a newer metric
# Where two folders hold one trial, the one that got further stands for it.
_PROGRESS = {"pending": 0, "failed": 1, "diverged": 1, "partly ok": 2, "ok": 3}


class _Folder:
    """A benchmark, or its search, in one folder, brought up to date with the runs beside it."""

    def __init__(
        self, path: Path, benchmark: Benchmark, problems: list[str] | None, store: str = "metrics"
    ) -> None:
        self.path, self.benchmark, self.problems = path, benchmark, problems
        self.trials = trials_by_id(self.benchmark)
        self.results = results_folder(path)
        file = store_file(path, store)
        found = METRICS_SCHEMA.empty_table()
        # Without its metrics, a folder would pass for one that has not been run.
        with skipping_damage(None if store == "metrics" else problems):
            found = read_table(file) if file.exists() else found
        self.metrics = with_columns(found, METRICS_SCHEMA, file)
        stored = _statuses(self.metrics)
        # An older store lacks columns, which its runs can fill if they are at hand.
        is_current = set(found.column_names) >= set(METRICS_SCHEMA.names)
        wanted = {
            key: each
            for key, each in self.trials.items()
            if stored.get(key) != "ok" or not is_current
        }
        rows = sum(
            each.data.n for trial in wanted.values() for each in benchmark.conditions_of(trial)
        )
        self.fresh, _ = collect(self.results, benchmark, wanted, rows <= MOST_FILLED, problems)
        self.renewed = {
            key: status
            for key, status in _statuses(self.fresh["metrics"]).items()
            if status != "pending" or key not in stored
        }
        self.statuses = {key: self.renewed.get(key) or stored[key] for key in self.trials}

    def rows(self, store: str, trials: set[str]) -> list[pa.Table]:
        stored = self.metrics if store == "metrics" else self._stored(store)
        return [
            _of_trials(stored, trials - self.renewed.keys()),
            _of_trials(self.fresh[store], trials & self.renewed.keys()),
        ]

    def _stored(self, store: str) -> pa.Table:
        path, schema = store_file(self.path, store), STORES[store]
        if path.exists():
            with skipping_damage(self.problems):
                return read_table(path, schema)
        return schema.empty_table()

    @cached_property
    def settings(self) -> set[str]:
        return set(map(setting_id, self.trials.values()))


def _statuses(metrics: pa.Table) -> dict[str, str]:
    """A trial whose rows differ in status has failed on a further condition."""
    statuses: dict[str, str] = {}
    for row in metrics.group_by(["trial", "status"], use_threads=False).aggregate([]).to_pylist():
        statuses[row["trial"]] = "partly ok" if row["trial"] in statuses else row["status"]
    return statuses


def _of_trials(table: pa.Table, trials: Collection[str]) -> pa.Table:
    return table.filter(pc.is_in(table["trial"], pa.array(list(trials), pa.string())))


@dataclass(frozen=True)
class BenchmarkResults:
    """A benchmark and its stores, in which every trial appears once."""

    title: str  # its name, with its folder's where another benchmark has the same name
    benchmark: Benchmark
    trials: dict[str, Trial]  # by the id in the column `trial`, in the suite's order
    _group: Sequence[_Folder] = ()
    _folders: Mapping[str, _Folder] = field(default_factory=dict)  # by trial id
    _given: Mapping[str, pa.Table] = field(default_factory=dict)  # by store, in place of folders

    @classmethod
    def from_metrics(cls, benchmark: Benchmark, metrics: pa.Table) -> Self:
        """Take the rows of the benchmark's trials from a table, and read no file."""
        trials = trials_by_id(benchmark)
        rows = with_columns(_of_trials(metrics, trials), METRICS_SCHEMA, Path("metrics"))
        return cls(benchmark.name, benchmark, trials, _given={"metrics": rows})

    @cached_property
    def search(self) -> "BenchmarkResults | None":
        """The tuning runs, as a benchmark that has only validation rows."""
        group = [
            _Folder(each.path, each.benchmark.search_benchmark(), each.problems, SEARCH_STORE)
            for each in self._group
            if each.benchmark.search
        ]
        return _merge(self.title, group) if group else None

    @cached_property
    def trials_by_setting(self) -> dict[str, list[Trial]]:
        trials: dict[str, list[Trial]] = {}
        for trial in self.trials.values():
            trials.setdefault(setting_id(trial), []).append(trial)
        return trials

    @cached_property
    def planned_seeds(self) -> dict[str, list[int]]:
        """Each setting's seeds, in the order in which looks take them."""
        order = {seed: place for place, seed in enumerate(self.benchmark.seeds)}
        return {
            setting: sorted({each.seed for each in trials}, key=lambda seed: order.get(seed, seed))
            for setting, trials in self.trials_by_setting.items()
        }

    @cached_property
    def derived(self) -> set[str]:
        """The settings of ensembles and checkpoints, whose number of repeats is fixed."""
        return {key for key, each in self.trials_by_setting.items() if each[0].is_derived}

    @cached_property
    def pending(self) -> set[tuple[str, int]]:
        """The (setting, seed) of each trial that has not ended."""
        ended = set(self.metrics["trial"][self.metrics["status"] != "pending"].unique())
        return {
            (setting_id(each), each.seed) for key, each in self.trials.items() if key not in ended
        }

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self.store("metrics").to_pandas()

    @cached_property
    def bins(self) -> pa.Table:
        return self.store("reliability")

    @cached_property
    def class_sizes(self) -> dict[tuple[str, str | None], list[int]]:
        """The number of images of each class, by clean split and target domain."""
        sizes = {}
        stored = self.store("classes")
        owners = zip(stored["split"].to_pylist(), stored["trial"].to_pylist(), strict=True)
        for place, (split, trial) in enumerate(owners):
            if (key := (split, self.trials[trial].target)) not in sizes:
                sizes[key] = stored["class_images"][place].as_py()
        return sizes

    @cached_property
    def places(self) -> dict[Any, Any]:
        """Where in `metrics` each condition's rows are, so that a view need not scan them all."""
        key = ["status", "split", "origin", "checkpoint", "batching", "corruption", "severity"]
        return self.metrics.groupby(key).indices

    @cached_property
    def metrics_by_view(self) -> dict[object, pd.DataFrame]:
        """Kept by `summaries.seed_metrics`, for all the ways of ranking to share."""
        return {}

    @property
    def folders(self) -> list[Path]:
        """All that hold it, even one whose every trial another stands for."""
        return [folder.path for folder in self._group]

    @property
    def long_titles(self) -> list[str]:
        """The titles that it would have beside a namesake."""
        return [title for folder in self._group for title in _long_titles(folder)]

    def settings_in(self, path: Path) -> set[str]:
        """Return the settings that one of its `folders` holds."""
        return next(each.settings for each in self._group if each.path == path)

    def store(self, name: str) -> pa.Table:
        """The rows of `metrics`, `reliability` or `classes`."""
        tables = [self._given.get(name, STORES[name].empty_table())]
        for folder in dict.fromkeys(self._folders.values()):
            tables += folder.rows(name, {key for key, at in self._folders.items() if at is folder})
        return pa.concat_tables(tables)

    def tables_named(self, file: str, schema: pa.Schema) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Yield this file, and the metrics beside it, of each folder that has a sound one."""
        for folder in self._group:
            if (folder.path / file).exists():
                with skipping_damage(folder.problems):
                    yield read_table(folder.path / file, schema), folder.metrics

    def run_record(self, trial_id: str) -> RunRecord | None:
        with skipping_damage(self._folders[trial_id].problems):
            return self.run_folder(trial_id).record()
        return None

    def run_folder(self, trial_id: str) -> RunFolder:
        """Where a trial's run is or would be. A bare benchmark folder has none of its files."""
        return RunFolder(self._folders[trial_id].results, self.trials[trial_id].run_id)


def find_benchmarks(folder: Path) -> list[Path]:
    """The benchmark folders in a results folder, in a folder of entries, or `folder` itself."""
    for depth in ("", "benchmarks/*/", "*/", "*/*/"):
        if found := sorted(folder.glob(depth + BENCHMARK_FILE)):
            return [file.parent for file in found]
    return []


def load_benchmarks(
    folders: Iterable[Path], names: Collection[str] | None = None, problems: list[str] | None = None
) -> list[BenchmarkResults]:
    """Every benchmark in `folders`, or those named. Those that can be compared are merged. With
    `problems`, a damaged file is added to them and left out, now or when it comes to be read."""
    found = []
    for path in _benchmark_paths(folders, names):
        with skipping_damage(problems):
            found.append(_Folder(path, read_benchmark(path), problems))
    groups: list[list[_Folder]] = []
    for folder in found:
        group = next((each for each in groups if all(_agree(folder, at) for at in each)), None)
        if group is None:
            groups.append([folder])
        else:
            group.append(folder)
    titles = [[group[0].benchmark.name, *_long_titles(group[0])] for group in groups]
    counts = Counter(title for each in titles for title in each)
    return [
        _merge(next(title for title in its if counts[title] == 1), group)
        for its, group in zip(titles, groups, strict=True)
    ]


def _long_titles(folder: _Folder) -> list[str]:
    """Titles go into links, captions and file names, so they hold no path."""
    name, place = folder.benchmark.name, folder.results.name
    return [f"{name} ({place})", f"{name} ({place} {digest(str(folder.path.resolve()))[:6]})"]


def load_results(folder: str | Path = "results") -> pd.DataFrame:
    """The metrics of every benchmark in a results folder: a row a run and condition."""
    loaded = load_benchmarks([Path(folder).expanduser()])
    if not loaded:
        raise no_results([Path(folder)])
    return pa.concat_tables(each.store("metrics") for each in loaded).to_pandas()


def no_results(folders: Iterable[Path]) -> UserError:
    return UserError(
        f"{', '.join(map(str, folders))}: no results here. Run `noisebench run` to make some with "
        "the quick suite, or name the folder that holds yours."
    )


def _benchmark_paths(folders: Iterable[Path], names: Collection[str] | None) -> Iterator[Path]:
    for folder in folders:
        for path in find_benchmarks(folder):
            if names is None or read_benchmark(path).name in names:
                yield path


def _agree(one: _Folder, other: _Folder) -> bool:
    """Whether results from the two may share a table."""
    if _terms(one.benchmark) != _terms(other.benchmark):
        return False
    ours, theirs = _identities(one.benchmark), _identities(other.benchmark)
    return all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())


def _terms(benchmark: Benchmark) -> tuple[object, ...]:
    dataset = benchmark.dataset
    return (
        benchmark.name,
        dataset.classes,
        {name: split.fingerprint for name, split in dataset.splits.items()},
        benchmark.model,
        benchmark.recipe,
        benchmark.ranked_checkpoint,
        benchmark.label_noise,
        benchmark.margin,
        benchmark.looks,
        benchmark.seeds[: min(benchmark.looks, default=0)],
    )


def _identities(benchmark: Benchmark) -> dict[tuple[object, ...], object]:
    """What each name stands for. An edited plugin is another method under the same name."""
    identities: dict[tuple[object, ...], object] = {}
    for name, card in benchmark.methods.items():
        identities["method", name] = card.source
    for name, domain in benchmark.dataset.domains.items():
        identities["domain", name] = (domain.whole.fingerprint, domain.train.fingerprint)
    for task in benchmark.tasks:
        identities["task", task.source, task.target] = {each.key for each in task.conditions}
    for trial in benchmark.trials:
        place = ("trial", setting_id(trial), trial.seed, trial.source, trial.target)
        identities[place] = (trial.run_id, trial.eval_id)
    searches: dict[tuple[object, ...], set[str]] = {}
    for trial in benchmark.search:
        searches.setdefault(("search", trial.algorithm, trial.label), set()).add(trial.eval_id)
    return identities | searches


def _merge(title: str, group: Sequence[_Folder]) -> BenchmarkResults:
    owners: dict[str, _Folder] = {}
    for folder in group:
        for key, status in folder.statuses.items():
            if key not in owners or _PROGRESS[status] > _PROGRESS[owners[key].statuses[key]]:
                owners[key] = folder
    parts = [folder.benchmark for folder in group]
    trials = {key: folder.trials[key] for key, folder in owners.items()}
    tasks = {(task.source, task.target): task for part in parts for task in part.tasks}
    search = {(each.label, each.eval_id): each for part in parts for each in part.search}
    merged = {
        "seeds": tuple(dict.fromkeys(seed for part in parts for seed in part.seeds)),
        "methods": {name: card for part in parts for name, card in part.methods.items()},
        "tasks": tuple(tasks.values()),
        "trials": tuple(trials.values()),
        "comparisons": max(part.comparisons for part in parts),
        "search": tuple(search.values()),
        "choices": tuple(dict.fromkeys(each for part in parts for each in part.choices)),
    }
    return BenchmarkResults(title, parts[0].model_copy(update=merged), trials, group, owners)
