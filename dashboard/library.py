"""The benchmarks on show: the user's own, and the accepted entries."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from noisebench.errors import UserError
from noisebench.results.aggregate import results_folder
from noisebench.results.leaderboard import Leaderboard, labels_of
from noisebench.results.loading import BenchmarkResults, find_benchmarks, load_benchmarks


class Library:
    """`published` is the folder of accepted entries. A run of the user's own goes before theirs."""

    def __init__(self, folders: Sequence[Path], published: Path) -> None:
        self.own_folders = [folder for folder in folders if folder.resolve() != published.resolve()]
        self.published_folder = published.resolve()
        self.problems: list[str] = []
        paths = [path for folder in folders for path in find_benchmarks(folder)]
        try:
            loaded = load_benchmarks(paths)
        except (UserError, OSError):
            loaded = load_benchmarks([path for path in paths if self._is_readable(path)])
        self.benchmarks = {results.title: results for results in sorted(loaded, key=self._place)}
        self._boards: dict[tuple[str, str | None, str | None, bool], Leaderboard] = {}

    def _place(self, results: BenchmarkResults) -> tuple[int, ...]:
        """The user's own as they came, and then the published ones, the widest comparison first."""
        if self.entries(results) != results.folders:
            return (0,)
        return 1, -len(labels_of(results)), -len(results.benchmark.trials)

    def _is_readable(self, path: Path) -> bool:
        """One damaged folder must not hide the others."""
        try:
            load_benchmarks([path])
        except (UserError, OSError) as error:
            self.problems.append(str(error))
            return False
        return True

    @property
    def lacks_own(self) -> bool:
        """The user's folders have no benchmark, though there may be published ones."""
        return bool(self.own_folders) and not any(map(find_benchmarks, self.own_folders))

    def board(
        self, title: str, by: str | None = None, against: str | None = None, bootstrap: bool = False
    ) -> Leaderboard:
        key = (title, by, against, bootstrap)
        if key not in self._boards:
            self._boards[key] = Leaderboard(self.benchmarks[title], by, against, bootstrap)
        return self._boards[key]

    def entries(self, results: BenchmarkResults) -> list[Path]:
        return [
            folder
            for folder in results.folders
            if folder.resolve().is_relative_to(self.published_folder)
        ]

    @cached_property
    def names(self) -> dict[str, str]:
        """By title, what the reader picks from."""
        names = {}
        for title, results in self.benchmarks.items():
            entries = self.entries(results)
            whose = "published" if entries == results.folders else "yours and published"
            names[title] = f"{title} ({whose})" if entries else title
        return names

    def published_settings(self, results: BenchmarkResults) -> frozenset[str]:
        """Those with a published run, where the user's own runs stand beside them."""
        entries = self.entries(results)
        if entries in ([], results.folders):
            return frozenset()
        trials = [trial for trial in results.trials if results.folder_of(trial) in entries]
        return frozenset(results.metrics["setting"][results.metrics["trial"].isin(trials)])


def stamp(folders: Sequence[Path]) -> int:
    """A number that changes when a store is written or a run finishes."""
    times = []
    for folder in folders:
        for benchmark in find_benchmarks(folder):
            times += _times(benchmark.glob("[!.]*"))
        runs = results_folder(folder) / "runs"
        times += _times(
            run / name for run in runs.glob("*") for name in ("run.json", "evaluations")
        )
    return hash(frozenset(times))


def _times(paths: Iterable[Path]) -> list[tuple[str, int]]:
    times = []
    for path in paths:
        with suppress(OSError):  # not there yet, or no longer
            times.append((str(path), path.stat().st_mtime_ns))
    return times
