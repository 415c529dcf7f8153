"""The pages, a file each. The folder is not called pages/, which Streamlit would run itself."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import chain

from dashboard.blocks import Blocks, Controls, Note, link
from dashboard.content import (
    adaptation,
    audit,
    calibration,
    corruptions,
    cost,
    export,
    leaderboard,
    method,
    methods,
    overview,
    papers,
    runs,
    sweeps,
    uncertainty,
)
from dashboard.library import Library
from dashboard.selection import Selection
from noisebench.reporting import notes
from noisebench.results.leaderboard import Leaderboard


@dataclass(frozen=True)
class _Page:
    title: str
    question: str
    _: KW_ONLY
    is_listed: bool = True  # in the menu. Other pages lead to one that is not.

    @property
    def path(self) -> str:
        return self.title.lower()


@dataclass(frozen=True)
class BenchmarkPage(_Page):
    """A page about one benchmark. `lack` says why a benchmark has nothing for it, if so."""

    blocks: Callable[[Selection], Blocks]
    lack: Callable[[Leaderboard], Note | None] = lambda board: None
    ranks: bool = True  # the ranking metric and the baseline matter
    needs_results: bool = True

    def suited(self, library: Library) -> Iterator[str]:
        return (title for title, board in library.boards.items() if not self.lack(board))

    def default(self, library: Library) -> str:
        return next(chain(self.suited(library), library.benchmarks))

    def build(self, library: Library, ask: Controls) -> Blocks:
        if not library.benchmarks:
            return
        asked = next(iter(ask.chosen.get("benchmark", ())), "")
        meant = [] if asked in library.benchmarks else library.meant_by(asked)
        if meant:
            ask.chosen["benchmark"] = meant[:1]
        title = ask.one("benchmark", "Benchmark", library.names, self.default(library))
        lack = self.lack(library.boards[title])
        selection = Selection(library, title, ask, self.ranks and not lack)
        if len(meant) > 1:
            yield Note(
                f"{len(meant)} benchmarks are called {asked}: {', '.join(meant)}. They differ in "
                f"data, model, recipe or a method's code, so they share no table. This is {title}."
            )
        yield selection.heading()
        if self.needs_results and "ok" not in selection.statuses:
            yield from map(Note, notes.searching(selection.benchmark))
            yield Note("No run has finished with results yet. The Runs page says where each is.")
        elif lack:
            yield lack
            for other in self.suited(library):
                yield Note("fills this page.", title=other, link=link(self.path, benchmark=other))
        else:
            yield from self.blocks(selection)


@dataclass(frozen=True)
class LibraryPage(_Page):
    """A page about all the benchmarks at once."""

    build: Callable[[Library, Controls], Blocks]


Page = BenchmarkPage | LibraryPage

PAGES: tuple[Page, ...] = (
    LibraryPage(
        "Overview",
        "Does noise make a network more accurate, better calibrated or more robust?",
        overview.blocks,
    ),
    BenchmarkPage(
        "Leaderboard", "Which methods beat the baseline, and by how much?", leaderboard.blocks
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
    BenchmarkPage("Cost", "Is a gain worth its training time?", cost.blocks, cost.lack),
    BenchmarkPage(
        "Calibration", "Is a network right as often as it is confident?", calibration.blocks
    ),
    BenchmarkPage(
        "Uncertainty",
        "Does a network know when it is wrong, or out of its depth?",
        uncertainty.blocks,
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
    LibraryPage("Method", "Where does this method help?", method.blocks, is_listed=False),
    LibraryPage("Papers", "What do the papers report, and what was measured here?", papers.blocks),
    BenchmarkPage(
        "Runs",
        "How did training go, on what, and what failed?",
        runs.blocks,
        ranks=False,
        needs_results=False,
    ),
    BenchmarkPage("Export", "A table, ready for your paper.", export.blocks),
)
PAGE_AT = {page.path: page for page in PAGES}
