"""The benchmarks on show: the user's own, and the accepted entries."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pandas as pd

from dashboard.verdicts import verdicts_of
from noisebench import locations
from noisebench.results.aggregate import results_folder
from noisebench.results.leaderboard import Leaderboard, labels_of, leaderboards
from noisebench.results.loading import BenchmarkResults, find_benchmarks, load_benchmarks
from noisebench.results.stores import skipping_damage
from noisebench.submissions.records import ENTRY_FILE, Entry, read_entry

# Where `verify --accept` writes, and what was shipped. In a checkout they are one folder.
PUBLISHED_FOLDERS = (Path("leaderboard"), locations.LEADERBOARD)


class Library:
    """A run in the user's `own` folders goes before a `published` one. `by` and `against` are the
    defaults of the benchmarks that have them."""

    def __init__(
        self,
        own: Sequence[Path],
        published: Sequence[Path] = (),
        by: str | None = None,
        against: str | None = None,
    ) -> None:
        self.own_folders = own
        self.problems: list[str] = []  # it grows as pages come to damaged files
        paths: dict[Path, Path] = {}
        for folder in (*own, *published):
            for path in find_benchmarks(folder):
                paths.setdefault(path.resolve(), path)
        loaded = load_benchmarks(paths.values(), problems=self.problems)
        self.benchmarks = {results.title: results for results in sorted(loaded, key=_place)}
        self.boards = {
            board.results.title: board
            for board in leaderboards(list(self.benchmarks.values()), by, against)
        }
        self._ranked = {
            (title, each.by, each.against, False): each for title, each in self.boards.items()
        }
        self._verdicts: dict[Leaderboard, pd.DataFrame] = {}

    @property
    def lacks_own(self) -> bool:
        """The user's folders have no benchmark, though there may be published ones."""
        return not any(map(find_benchmarks, self.own_folders))

    def board(self, title: str, by: str, against: str, bootstrap: bool = False) -> Leaderboard:
        key = (title, by, against, bootstrap)
        if key not in self._ranked:
            self._ranked[key] = Leaderboard(self.benchmarks[title], by, against, bootstrap)
        return self._ranked[key]

    def verdicts(self, board: Leaderboard) -> pd.DataFrame:
        if board not in self._verdicts:
            self._verdicts[board] = verdicts_of(board)
        return self._verdicts[board]

    def meant_by(self, name: str) -> list[str]:
        """Return the titles that a name in a link may stand for. A title gains its folder's name
        when a namesake appears, and loses it again."""
        found = self.benchmarks.items()
        return [title for title, each in found if name in (each.benchmark.name, *each.long_titles)]

    @cached_property
    def names(self) -> dict[str, str]:
        """By title, what the reader picks from."""
        names = {}
        for title, results in self.benchmarks.items():
            whose = "published" if is_published(results) else "yours and published"
            names[title] = f"{title} ({whose})" if _entry_folders(results) else title
        return names

    def credit(self, results: BenchmarkResults) -> str:
        return "; ".join(f"{each.name}, by {each.credit.author}" for each in self.entries(results))

    def entries(self, results: BenchmarkResults) -> list[Entry]:
        entries = []
        for folder in _entry_folders(results):
            with skipping_damage(self.problems):
                entries.append(read_entry(folder))
        return entries


def published_settings(results: BenchmarkResults) -> frozenset[str]:
    """Return the settings that an entry holds, whoever else has run them too."""
    return frozenset().union(*map(results.settings_in, _entry_folders(results)))


def is_published(results: BenchmarkResults) -> bool:
    return _entry_folders(results) == results.folders


def _entry_folders(results: BenchmarkResults) -> list[Path]:
    return [folder for folder in results.folders if (folder / ENTRY_FILE).exists()]


def _place(results: BenchmarkResults) -> tuple[int, ...]:
    """The user's own as they came, and then the published ones, the widest comparison first."""
    if not is_published(results):
        return (0,)
    return 1, -len(labels_of(results)), -len(results.benchmark.trials)


def stamp(folders: Sequence[Path]) -> int:
    """A number that changes when a store is written or a run finishes."""
    times = []
    for folder in folders:
        for benchmark in find_benchmarks(folder):
            times += _times(benchmark.glob("[!.]*"))
        runs = results_folder(folder) / "runs"
        times += _times(
            run / name
            for run in runs.glob("*")
            for name in ("run.json", "curves.arrow", "evaluations")
        )
    return hash(frozenset(times))


def _times(paths: Iterable[Path]) -> list[tuple[str, int]]:
    times = []
    for path in paths:
        with suppress(OSError):  # not there yet, or no longer
            times.append((str(path), path.stat().st_mtime_ns))
    return times
