"""The pages, a file each. The folder is not called pages/, which Streamlit would run itself."""

from collections.abc import Callable
from dataclasses import dataclass

from dashboard.blocks import Blocks, Controls, Note
from dashboard.content import (
    adaptation,
    audit,
    calibration,
    corruptions,
    leaderboard,
    methods,
    papers,
    runs,
    sweeps,
)
from dashboard.library import Library
from dashboard.selection import Selection
from noisebench.reporting import notes
from noisebench.results.leaderboard import Leaderboard


@dataclass(frozen=True)
class BenchmarkPage:
    """A page about one benchmark. `lack` says why a benchmark has nothing for it, if so."""

    title: str
    question: str
    blocks: Callable[[Selection], Blocks]
    lack: Callable[[Leaderboard], Note | None] = lambda board: None
    ranks: bool = True  # the ranking metric and the baseline matter
    needs_results: bool = True

    def build(self, library: Library, ask: Controls) -> Blocks:
        if library.benchmarks:
            yield from self._benchmark(library, ask)
        if library.lacks_own:
            places = ", ".join(str(folder.absolute()) for folder in library.own_folders)
            yield Note(
                f"You have no results in {places} yet. This runs the quick suite in a few "
                "minutes, and each run appears here as it finishes:",
                "noisebench run",
            )

    def _benchmark(self, library: Library, ask: Controls) -> Blocks:
        suited = [title for title in library.benchmarks if not self.lack(library.board(title))]
        title = ask.one("benchmark", "Benchmark", library.names, next(iter(suited), ""))
        lack = self.lack(library.board(title))
        selection = Selection(library, title, ask, self.ranks and not lack)
        yield selection.heading()
        if self.needs_results and "ok" not in selection.statuses:
            yield from map(Note, notes.searching(selection.benchmark))
            yield Note("No run has finished with results yet. The Runs page says where each is.")
        elif lack:
            if suited:
                yield Note(f"To fill this page, pick another benchmark: {', '.join(suited)}.")
            yield lack
        else:
            yield from self.blocks(selection)


@dataclass(frozen=True)
class LibraryPage:
    """A page about all the benchmarks at once."""

    title: str
    question: str
    build: Callable[[Library, Controls], Blocks]


Page = BenchmarkPage | LibraryPage

PAGES: tuple[Page, ...] = (
    BenchmarkPage(
        "Leaderboard",
        "Does noise in a network's features make it more accurate, or better calibrated?",
        leaderboard.blocks,
    ),
    BenchmarkPage(
        "Corruptions",
        "Which methods hold up when the test images are damaged?",
        corruptions.blocks,
        corruptions.lack,
    ),
    BenchmarkPage(
        "Sweeps",
        "How much noise helps, and where in the network?",
        sweeps.blocks,
        sweeps.lack,
        needs_results=False,
    ),
    BenchmarkPage(
        "Calibration", "Is a network right as often as it is confident?", calibration.blocks
    ),
    BenchmarkPage(
        "Adaptation",
        "Does noise help a network carry over to another domain?",
        adaptation.blocks,
        adaptation.lack,
    ),
    BenchmarkPage(
        "Audit",
        "Does a prediction depend on the other images in its batch?",
        audit.blocks,
        audit.lack,
        ranks=False,
    ),
    BenchmarkPage(
        "Methods",
        "What does each method do to a feature map?",
        methods.blocks,
        ranks=False,
        needs_results=False,
    ),
    LibraryPage("Papers", "What do the papers report, and what was measured here?", papers.blocks),
    BenchmarkPage(
        "Runs",
        "How did training go, on what, and what failed?",
        runs.blocks,
        ranks=False,
        needs_results=False,
    ),
)
