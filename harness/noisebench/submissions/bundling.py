"""From a results folder to a bundle: records, predictions, source and the claimed metrics."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import pyarrow as pa
import pyarrow.compute as pc

from noisebench.errors import UserError, suggest
from noisebench.files import atomic_write
from noisebench.locations import snapshots_folder
from noisebench.results.aggregate import (
    BENCHMARK_FILE,
    ROW_KEY,
    SEARCH_STORE,
    benchmark_folder,
    collect,
    read_benchmark,
    store_file,
    trials_by_id,
)
from noisebench.results.kinds import ways_of
from noisebench.results.naming import name_trial
from noisebench.results.previews import PREVIEWS_FILE
from noisebench.results.runs import EvalRecord, RunFolder, RunRecord
from noisebench.results.stores import read_table, write_record, write_table
from noisebench.sources.snapshots import read_snapshot
from noisebench.submissions.findings import as_line
from noisebench.submissions.records import (
    BUNDLE_FILE,
    BUNDLE_SUFFIX,
    BundleRecord,
    Credit,
    entry_name,
)
from noisebench.submissions.snapshots import source_ids, write_sources
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.schema import MethodEntry
from noisebench.suite.specs import BASELINE

_PATH_START = r"(?:~?/|[A-Za-z]:[\\/]|\\\\)"
# In quotes a path may hold spaces.
_FOLDERS = re.compile(
    rf"""(?<=['"]){_PATH_START}[^'"]*[\\/]|(?<![\w.]){_PATH_START}[^\s'"]*[\\/]"""
)

AnyRecord = TypeVar("AnyRecord", RunRecord, EvalRecord)


@dataclass(frozen=True)
class Submission:
    """The finished part of a benchmark that one bundle holds."""

    results: Path
    benchmark: Benchmark
    methods: tuple[str, ...]
    stores: dict[str, pa.Table]

    @property
    def file_name(self) -> str:
        return entry_name(self.benchmark.name, self.methods) + BUNDLE_SUFFIX


def select(results: Path, names: Sequence[str], methods: Sequence[str]) -> list[Submission]:
    """One for each of the benchmarks `names` that has any of `methods`, or for all of them."""
    benchmarks = []
    for name in names:
        if not ((folder := benchmark_folder(results, name)) / BENCHMARK_FILE).is_file():
            raise UserError(
                f"{results}: has no benchmark '{name}'. Run the suite first, or name the folder "
                "that holds it with --results."
            )
        benchmarks.append(read_benchmark(folder))
    trials = [t for b in benchmarks for t in b.all_trials if t.label != BASELINE]
    known = {name for trial in trials for name in trial.methods}
    for method in methods:
        if method in known:
            continue
        if row := next((trial for trial in trials if trial.label == method), None):
            raise UserError(
                f"'{method}' is the label of a row. Name its method, which brings all of that "
                f"method's rows: `--method {min(row.methods)}`."
            )
        raise UserError(
            f"{results}: the suite's last run had no method '{method}'. "
            f"{suggest(method, known)} `noisebench run SUITE --method {method}` adds it, and "
            "reuses what is finished."
        )
    parts = [_part_of(benchmark, methods) for benchmark in benchmarks]
    return [_finished(results, part, about) for part, about in parts if about or not methods]


def _part_of(benchmark: Benchmark, methods: Sequence[str]) -> tuple[Benchmark, tuple[str, ...]]:
    if not methods:
        return benchmark, ()
    own = [
        t for t in benchmark.all_trials if t.label != BASELINE and t.methods.intersection(methods)
    ]
    held = {name for trial in own for name in trial.methods}
    labels = {BASELINE, *(trial.label for trial in own)}
    # The baseline may have gone on to further seeds for the sake of other rows.
    seeds = {(trial.algorithm, trial.seed) for trial in own}
    part = {
        "trials": tuple(
            t for t in benchmark.trials if t.label in labels and (t.algorithm, t.seed) in seeds
        ),
        "search": tuple(trial for trial in benchmark.search if trial.label in labels),
        "choices": tuple(choice for choice in benchmark.choices if choice.label in labels),
        "growing": tuple(label for label in benchmark.growing if label in labels - {BASELINE}),
        "entries": tuple(
            entry for entry in benchmark.entries if MethodEntry.model_validate(entry).row in labels
        ),
        "methods": {n: card for n, card in benchmark.methods.items() if n in {BASELINE, *held}},
    }
    return benchmark.model_copy(update=part), tuple(sorted(held.intersection(methods)))


def _finished(results: Path, benchmark: Benchmark, methods: tuple[str, ...]) -> Submission:
    stores = _finished_stores(results, benchmark)
    if benchmark.search:
        stores[SEARCH_STORE] = _finished_stores(results, benchmark.search_benchmark())["metrics"]
    if benchmark.growing:
        raise UserError(
            f"{benchmark_folder(results, benchmark.name)}: it was stopped between two rounds of "
            "runs. Run the suite again first."
        )
    return Submission(results, benchmark, methods, stores)


def _finished_stores(results: Path, benchmark: Benchmark) -> dict[str, pa.Table]:
    stores, problems = collect(results, benchmark, trials_by_id(benchmark))
    if pending := [problem for problem in problems if problem.status == "pending"]:
        first = as_line(f"{name_trial(pending[0].trial)}: {pending[0].cause}")
        raise UserError(
            f"{benchmark_folder(results, benchmark.name)}: {len(pending)} of "
            f"{len(benchmark.trials)} runs are unfinished ({first}). Run the suite again first."
        )
    metrics = stores["metrics"]
    causes = pa.array(map(_without_folders, metrics["cause"].to_pylist()), pa.string())
    stores["metrics"] = metrics.set_column(metrics.column_names.index("cause"), "cause", causes)
    return stores


def write_bundle(submission: Submission, credit: Credit, path: Path) -> None:
    """Equal results give equal bytes: the zip holds no time or permission of this machine."""
    with TemporaryDirectory() as temporary:
        staged = Path(temporary)
        write_record(staged / BUNDLE_FILE, BundleRecord(credit=credit, methods=submission.methods))
        _stage(submission, staged)
        members = {file.relative_to(staged): file for file in staged.rglob("*") if file.is_file()}
        members |= {file.relative_to(submission.results): file for file in _predictions(submission)}
        try:
            with atomic_write(path) as partial, ZipFile(partial, "w") as archive:
                for name in sorted(members):
                    method = ZIP_STORED if name.suffix == ".arrow" else ZIP_DEFLATED
                    member = ZipInfo(name.as_posix())
                    member.create_system, member.external_attr = 3, 0o100644 << 16
                    archive.writestr(member, members[name].read_bytes(), method)
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}. Choose another --out.") from None


def _stage(submission: Submission, staged: Path) -> None:
    results, benchmark = submission.results, submission.benchmark
    write_record(staged / BENCHMARK_FILE, benchmark)
    for store, table in submission.stores.items():
        write_table(store_file(staged, store), table)
    if (file := benchmark_folder(results, benchmark.name) / PREVIEWS_FILE).exists():
        previews = read_table(file)
        wanted = [method in benchmark.methods for method in previews["method"].to_pylist()]
        write_table(staged / PREVIEWS_FILE, previews.filter(pa.array(wanted, pa.bool_())))
    snapshots = snapshots_folder(results)
    write_sources(staged, [read_snapshot(snapshots, each) for each in source_ids(benchmark)])
    for trial in benchmark.all_trials:
        own, copy = RunFolder(results, trial.run_id), RunFolder(staged, trial.run_id)
        run, evaluation = own.record(), own.evaluation(trial.eval_id)
        assert run
        write_record(copy.record_file, _public(run))
        if evaluation and run.status == "ok":
            write_record(copy.evaluation_file(trial.eval_id), _public(evaluation))


def _predictions(submission: Submission) -> Iterator[Path]:
    benchmark, stores = submission.benchmark, submission.stores
    yield from _predictions_of(submission.results, benchmark, stores["metrics"])
    if benchmark.search:
        yield from _predictions_of(
            submission.results, benchmark.search_benchmark(), stores[SEARCH_STORE]
        )


def _predictions_of(results: Path, benchmark: Benchmark, metrics: pa.Table) -> Iterator[Path]:
    scored = metrics.filter(pc.field("status") == "ok").select(ROW_KEY[:5]).to_pylist()
    wanted = {tuple(row.values()) for row in scored}
    for trial_id, trial in trials_by_id(benchmark).items():
        folder = RunFolder(results, trial.run_id)
        for condition in benchmark.conditions_of(trial):
            if (trial_id, *(getattr(condition, name) for name in ROW_KEY[1:5])) not in wanted:
                continue
            for way in ways_of(benchmark, condition):
                if (file := folder.predictions_file(trial.eval_id, condition.key, *way)).exists():
                    yield file
                elif way[1] == "alone":
                    raise UserError(
                        f"{file} has been deleted, and a bundle needs it. Delete "
                        f"{folder.evaluation_file(trial.eval_id)} and run the suite again."
                    )


def _public(record: AnyRecord) -> AnyRecord:
    """Without the folders, hosts and registries that its cause and its container may name."""
    for name, value in (option for noise in record.spec.noises for option in noise.options.items()):
        if re.search(f"'{_PATH_START}", repr(value)):
            raise UserError(
                f"the option '{name}' holds an absolute path, which a bundle would publish and "
                "nobody else could use. Make it relative, and run the suite again."
            )
    image = record.provenance.image
    made = record.provenance.model_copy(update={"image": image and PureWindowsPath(image).name})
    public: dict[str, object] = {"cause": _without_folders(record.cause), "provenance": made}
    if isinstance(record, EvalRecord):
        public["failures"] = {
            key: each.model_copy(update={"cause": _without_folders(each.cause)})
            for key, each in record.failures.items()
        }
    return record.model_copy(update=public)


def _without_folders(text: str | None) -> str | None:
    return text and _FOLDERS.sub("", text)
