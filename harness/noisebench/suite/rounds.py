"""How far a benchmark has come: the search, its winners, and the seeds that each row needs.

Every call starts from the beginning and replays what the finished runs decide. So a command that
is repeated goes on where it stopped, and `verify` arrives at the same trials. Each row advances by
itself, and waits only for its own runs and its baseline's.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from noisebench.suite.benchmark import Choice
from noisebench.suite.search import Grid, Point
from noisebench.suite.settings import Setting
from noisebench.suite.specs import BASELINE, RowName

ByRow = dict[RowName, int]
Candidates = dict[RowName, list[Setting]]
SeedCounts = dict[RowName, list[int]]  # for each of a row's settings


@dataclass
class Search:
    grids: dict[RowName, Grid]
    tried: dict[RowName, list[Point]] = field(default_factory=dict)
    best: dict[RowName, Point] = field(default_factory=dict)  # of rows whose search has ended

    @property
    def candidates(self) -> Candidates:
        return {
            row: [grid.setting(point) for point in self.tried[row]]
            for row, grid in self.grids.items()
            if row in self.tried
        }

    @property
    def winners(self) -> Candidates:
        return {r: [grid.setting(self.best[r])] for r, grid in self.grids.items() if r in self.best}

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(
            Choice(
                algorithm=row[0], label=row[1], tried=len(self.tried[row]), edges=grid.edges(best)
            )
            for row, grid in self.grids.items()
            if (best := self.best.get(row))
        )

    def advance(self, pick: Callable[[Candidates], ByRow]) -> None:
        """`pick` gives the place of the best candidate of each row whose runs have all ended."""
        for follows in (False, True):
            rows = [r for r, grid in self.grids.items() if grid.starts_from_baseline == follows]
            for row in rows:
                baseline = self.winners.get((row[0], BASELINE))
                if baseline or not follows:
                    self.tried[row] = self.grids[row].explore(baseline[0].tuned if baseline else {})
            for row, best in self._best_of(rows, pick).items():
                self.tried[row] += self.grids[row].refine(best, self.tried[row])
            self.best |= self._best_of(rows, pick)

    def _best_of(
        self, rows: list[RowName], pick: Callable[[Candidates], ByRow]
    ) -> dict[RowName, Point]:
        places = pick(self.candidates) if self.tried.keys() & rows else {}
        return {row: self.tried[row][places[row]] for row in rows if row in places}


def add_seeds(counts: SeedCounts, look: Callable[[], tuple[ByRow, ByRow]]) -> set[RowName]:
    """Raise `counts` for as long as finished runs ask for it, and return the rows that still wait.

    `look` gives the seeds that each row wants, and the place of its best setting if one is picked.
    """
    while True:
        wanted, best = look()
        before = {row: list(each) for row, each in counts.items()}
        for row, count in wanted.items():
            for place in [best[row]] if row in best else range(len(counts[row])):
                counts[row][place] = max(counts[row][place], count)
        if counts == before:
            return counts.keys() - wanted.keys()
