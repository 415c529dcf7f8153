"""A benchmark on one screen: the answer in a sentence, one table, and a line for the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from noisebench.reporting import columns, notes
from noisebench.reporting.matrix import cell_name, matrix_table
from noisebench.reporting.rendering import Table
from noisebench.reporting.tables import make_table, view_title
from noisebench.results import breakdowns
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View, is_adaptation, is_imbalanced, scored_views

_MOST_CAUSES = 3
_MOST_NAMED = 5
_COSTLY = 1.5  # times the baseline's training time
# These marks have a line of their own, or say enough by themselves.
_UNEXPLAINED = ("collapsed", "batch-dependent", "changed recipe")


@dataclass(frozen=True)
class Summary:
    benchmark: str
    answer: str
    table: Table | None  # there is none while every row is still being searched
    lines: list[str]
    legend: list[str]  # how to read the table, which several benchmarks share


def summarise(board: Leaderboard) -> Summary:
    if not board.benchmark.trials:
        return Summary(board.results.title, answer(board), None, [], [])
    rows, metric = board.rows(), board.metric_for(TEST)
    metrics = [board.benchmark.dataset.score, metric]
    if is_imbalanced(board.results, TEST) and not is_adaptation(board.benchmark):
        metrics.insert(1, "mean_class_accuracy")
    shown = [
        *columns.names(board, rows.assign(edge_of_range=None), narrow=True),
        columns.seeds(rows),
    ]
    shown += [
        columns.plain(rows, each, METRICS[each].title, ".3f") for each in dict.fromkeys(metrics)
    ]
    if rows["verdict"].notna().any():
        header = f"Δ {METRICS[metric].title}, 95% interval"
        shown += [columns.interval(rows, header, "+.3f"), columns.verdicts(rows)]
    table = make_table(board, "summary", view_title(board, TEST), shown, rows)
    lines = [
        *_other_verdicts(board),
        *_leak(board),
        *_costly(board, rows),
        *_edges(board, rows),
        *_cautions(board),
    ]
    legend = [f"{mark}: {text}" for mark, text in table.marks.items() if mark not in _UNEXPLAINED]
    legend += notes.verdicts(board, rows, metric) + notes.adjusted(rows)
    return Summary(board.results.title, answer(board), table, lines, legend)


def summarise_matrix(boards: Sequence[Leaderboard]) -> Summary:
    name, count = str(boards[0].benchmark.matrix), len(boards)
    lines = [f"{cell_name(each)}: {line}" for each in boards for line in _cautions(each)]
    if not (boards := [each for each in boards if each.benchmark.trials]):
        return Summary(name, "The search has not finished.", None, [], [])
    table = matrix_table(boards, spread=False)
    wins = Counter(
        row
        for each in boards
        for row in dict.fromkeys(_names(each, each.rows().query("verdict == 'better'")))
    )
    tally = [f"{row} in {times}" for row, times in wins.most_common()]
    claim = (
        f"better than {boards[0].against} are {_listed(tally)}"
        if wins
        else f"no method is shown to be better than {boards[0].against} in any"
    )
    legend = [f"{mark}: {text}" for mark, text in table.marks.items() if mark not in _UNEXPLAINED]
    for each in boards:
        legend += notes.verdicts(each, each.rows(), each.metric_for(TEST))
    return Summary(
        name, f"Of {count} benchmarks, {claim}. The table has {table.title}.", table, lines, legend
    )


def _cautions(board: Leaderboard) -> Iterator[str]:
    yield from notes.searching(board.benchmark)
    if board.benchmark.trials:
        yield from notes.limits(board) + notes.overlaps(board.benchmark)
        yield from notes.label_noise(board.benchmark)
        yield from [] if board.selects else [notes.selection(board)]
        yield from _failures(board)
        yield from notes.coverage(board, board.rows())


def answer(board: Leaderboard) -> str:
    """Say whether any method beats the baseline on the clean test set."""
    if not board.benchmark.trials:
        return " ".join(notes.searching(board.benchmark)) or "There are no runs."
    metric = board.metric_for(TEST)
    rows = board.rows().dropna(subset="pairs")
    than = f"than {board.against} in {METRICS[metric].title}"
    if rows.empty:
        first = _names(board, board.rows().query("rank == 1"))
        lead = f"First in {METRICS[metric].title}: {_listed(first)}. " if first else ""
        return f"{lead}No method is compared with {board.against}."
    if rows["verdict"].isna().all():
        few = rows["planned"].max() < 2
        return f"There is no verdict: {'one seed gives none' if few else 'runs are incomplete'}."
    counts = rows["verdict"].fillna("no verdict").value_counts()
    words = {
        "no gain": "with no gain",
        "no verdict": "without a verdict",
    }
    others = ", ".join(
        f"{counts[each]} {words.get(each, each)}"
        for each in ("worse", "no gain", "unclear", "no verdict")
        if each in counts
    )
    if (better := rows[rows["verdict"] == "better"]).empty:
        is_open = counts.keys().isin(["unclear", "no verdict"]).any()
        return f"No method is {'shown to be ' if is_open else ''}better {than}: {others}."
    best = better.iloc[[(METRICS[metric].sign * better["difference"]).argmin()]]
    setting = best["description"].item()
    gain = f"by {abs(best['difference'].item()):.2g}"
    named = f"{_names(board, best)[0]}{setting and f' ({setting})'}"
    claim = f"{named} is better {than}, {gain}"
    if rest := _names(board, better.drop(best.index)):
        listed = _listed(rest) if len(rest) <= _MOST_NAMED else f"{len(rest)} more"
        claim += f", and so {'is' if len(rest) == 1 else 'are'} {listed}"
    return f"{claim}{others and f' (the rest: {others})'}."


def _other_verdicts(board: Leaderboard) -> Iterator[str]:
    """Yield a line for the data set's accuracy, and for each further set, where rows differ."""
    tables: list[tuple[View, str]] = [(TEST, board.benchmark.dataset.score)]
    tables += [(view, board.metric_for(view)) for view in scored_views(board.benchmark)]
    for view, metric in dict.fromkeys(tables):
        if (view, metric) == (TEST, board.metric_for(TEST)):
            continue
        rows = board.rows(view, metric).query("not (collapsed and verdict == 'worse')")
        found = [
            f"{_listed(names)} {'is' if len(names) == 1 else 'are'} {verdict}"
            for verdict in ("better", "worse")
            if (names := _names(board, rows[rows["verdict"] == verdict]))
        ]
        if view != TEST and rows["verdict"].notna().any():
            where = f"{METRICS[metric].title} on {view_title(board, view)}"
            yield f"{where}: {'; '.join(found) or 'no row is shown to be better'}."
        elif found:
            yield f"{METRICS[metric].title}: {'; '.join(found)}."


def _leak(board: Leaderboard) -> Iterator[str]:
    if len(rows := breakdowns.audit(board).dropna(subset="label_leakage")):
        most = rows.iloc[[rows["label_leakage"].argmax()]]
        yield (
            f"Batch {'leak' if most['label_leakage'].item() > 0 else 'audit'}: "
            f"{_names(board, most)[0]} scores {most['class_sorted'].item():.3f} in "
            f"class-sorted batches, and {most['alone'].item():.3f} alone."
        )


def _costly(board: Leaderboard, rows: pd.DataFrame) -> Iterator[str]:
    if len(rows := rows.assign(cost=board.costs).query(f"cost >= {_COSTLY}")):
        costs = map("{} {:.1f}".format, _names(board, rows), rows["cost"])
        yield f"Training time over the baseline's: {', '.join(costs)}."


def _edges(board: Leaderboard, rows: pd.DataFrame) -> Iterator[str]:
    if len(rows := rows.dropna(subset="edge_of_range")):
        edges = map("{} ({})".format, _names(board, rows), rows["edge_of_range"])
        yield f"At the edge of the searched range: {', '.join(edges)}."


def _failures(board: Leaderboard) -> Iterator[str]:
    rows = breakdowns.unfinished(board).query("status != 'pending'")
    yield from map("{}, {}".format, _names(board, rows[:_MOST_CAUSES]), columns.causes(rows))
    if len(rows) > _MOST_CAUSES:
        yield f"There are {len(rows) - _MOST_CAUSES} more failures."


def _names(board: Leaderboard, rows: pd.DataFrame) -> list[str]:
    adapts = is_adaptation(board.benchmark)
    named = rows[["label", "algorithm"]].to_numpy()
    return [f"{label} with {algorithm}" if adapts else label for label, algorithm in named]


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
