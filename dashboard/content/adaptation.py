"""Domain adaptation, by task and by class."""

import pandas as pd

from dashboard.blocks import ALL, Blocks, Note
from dashboard.maps import shaded
from dashboard.selection import Selection
from noisebench.reporting import tables
from noisebench.results import breakdowns
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View, is_adaptation
from noisebench.suite.specs import BASELINE, PLAIN_ALGORITHM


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

    yield selection.listing(tables.adaptation_table(board))
    yield from _gains(selection, {names[key]: View(task=task) for key, task in tasks.items()})
    names = {ALL: "mean over tasks"} | names
    task = selection.ask.one("task", "Task", names)
    cells = breakdowns.by_class(board, View(task=tasks.get(task)))
    cells = cells.assign(
        column=cells["class_name"], value=cells["accuracy"], value_sd=cells["accuracy_sd"]
    )
    title = f"Accuracy on each class of the target, {names[task]}"
    note = "The mean over seeds."
    yield (shaded(selection, cells, "top1", "class_accuracies", title, note, differences=False),)
    if board.baselines:
        yield selection.listing(tables.differences_table(board, score))


def _gains(selection: Selection, tasks: dict[str, View]) -> Blocks:
    """Yield each row minus the network that neither adapts nor has noise, task by task."""
    board, score = selection.board, selection.score
    rows = board.rows(TEST, score)
    is_plain = (rows["algorithm"] == PLAIN_ALGORITHM) & (rows["label"] == BASELINE)
    if not is_plain.any():
        yield Note(f"To see what adapting gains, add {PLAIN_ALGORITHM} to the suite's algorithms.")
        return
    plain = rows[is_plain].sort_values("changed_recipe").index[0]
    rows = rows.drop(index=plain, columns=["low", "high"])
    frames = []
    for name, view in ({"Average": TEST} | tasks).items():
        values = board.by_seed(view)[score].unstack("seed").reindex([*rows.index, plain])
        gains = values - values.loc[plain]
        frames.append(
            rows.assign(column=name, value=gains.mean(axis=1), value_sd=gains.std(axis=1))
        )
    adapted = selection.shown(pd.concat(frames[1:]))
    adapted = adapted[(adapted["algorithm"] != PLAIN_ALGORITHM) & (adapted["value"] > 0)]
    if len(adapted):
        most = adapted.iloc[adapted["value"].argmax()]
        yield Note(
            f"Adapting gains most on {most['column']}: {most['value']:+.3f}, by {most['name']}."
        )
    title = f"Gain in {METRICS[score].title} over {PLAIN_ALGORITHM}, by task"
    note = (
        f"Each row minus {PLAIN_ALGORITHM} without noise, paired by seed. Blue is better and "
        "orange is worse. A cell is a mean, and no verdict."
    )
    if len(rows):
        yield (shaded(selection, pd.concat(frames), score, "task_gains", title, note),)
