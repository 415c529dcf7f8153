"""Domain adaptation, by task and by class."""

import pandas as pd

from dashboard.blocks import ALL, Blocks, Figure, Note
from dashboard.charts import comparisons, grids
from dashboard.selection import Selection
from noisebench.reporting import tables
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import View, is_adaptation


def lack(board: Leaderboard) -> Note | None:
    if is_adaptation(board.benchmark):
        return None
    return Note(
        "This benchmark trains and tests on one domain. For adaptation, give a suite a data set "
        "with domains, such as pacs, and this:",
        "adaptation: {algorithms: [source_only, bnm], tasks: all}",
    )


def blocks(selection: Selection) -> Blocks:
    board, score = selection.board, selection.score
    tasks = {
        f"{task.source}:{task.target}": (task.source, task.target)
        for task in selection.benchmark.tasks
    }
    names = {key: f"{source} → {target}" for key, (source, target) in tasks.items()}
    names = {ALL: "mean over tasks"} | names

    yield selection.listing(tables.adaptation_table(board))
    title = METRICS[score].title
    rows = _by_algorithm(selection, board.by_task())
    chart = comparisons.dots(rows, score, title, "task", selection.palette)
    caption = "Bars are one standard deviation over seeds. Each task has a scale of its own."
    yield (Figure("tasks", f"{title} by task", chart, caption),)
    task = selection.ask.one("task", "Task", names)
    chart = grids.accuracy_map(_by_algorithm(selection, board.by_class(View(task=tasks.get(task)))))
    title = f"Accuracy on each class of the target, {names[task]}"
    yield (Figure("classes", title, chart, "The mean over seeds."),)
    if board.baselines:
        yield selection.listing(tables.differences_table(board, score))


def _by_algorithm(selection: Selection, rows: pd.DataFrame) -> pd.DataFrame:
    """In the suite's order, where each algorithm's methods follow its baseline."""
    place = selection.board.settings.index.get_indexer
    return selection.shown(rows.iloc[place(rows.index).argsort(kind="stable")])
