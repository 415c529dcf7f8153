"""The tables of one benchmark: which there are, and what each one says."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from noisebench.reporting import columns, notes
from noisebench.reporting.rendering import Column, Table
from noisebench.results import breakdowns
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS, STORED_METRICS
from noisebench.results.summaries import (
    TEST,
    VALIDATION,
    View,
    conditions_in,
    has_mce,
    is_adaptation,
    is_imbalanced,
    scored_views,
)

# Marks whose column holds text, which a note gives.
_DETAILS = {"other_setup": "The setup of {}: {}.", "edge_of_range": "At an edge for {}: {}."}


def benchmark_tables(board: Leaderboard, settings: bool = False) -> list[Table]:
    """`settings` adds the search, the sweeps and each corruption."""
    benchmark, views = board.benchmark, scored_views(board.benchmark)
    if not benchmark.trials:
        return [search_table(board.search)] if board.search else []
    tables = [adaptation_table(board)] if is_adaptation(benchmark) else []
    tables.append(ranking_table(board))
    for metric in dict.fromkeys([board.metric_for(TEST), benchmark.dataset.score]):
        tables.append(differences_table(board, metric))
    tables.append(other_metrics_table(board))
    tables += [ranking_table(board, view) for view in views if view != TEST]
    tables.append(audit_table(board))
    if settings:
        tables += [search_table(board.search)] if board.search else []
        tables += [settings_table(board, view) for view in views]
        if benchmark.ranked_checkpoint == "best":
            tables.append(checkpoints_table(board))
        tables += [corruptions_table(board, view) for view in views if view.kind.is_series]
    tables.append(unfinished_table(board))
    return [table for table in tables if len(table.data)]


def ranking_table(
    board: Leaderboard, view: View = TEST, verdicts: bool = False, metric: str = ""
) -> Table:
    """The clean test set's verdicts have tables of their own, unless `verdicts` adds them. They
    are on the metric that ranks, or on `metric`."""
    order = board.metric_for(view)
    rows = board.rows(view, metric := metric or order)
    shown = [replace(columns.plain(rows, "rank", "#", ".0f"), key=True)]
    shown += columns.names(board, rows)
    if view == TEST and board.selects:
        shown.append(columns.text("Setting", rows["description"]))
        shown.append(columns.plain(rows, "tried", "Tried", "d"))
    shown += [columns.seeds(rows), *_metric_columns(board, rows, view, metric)]
    said = ["Values are the mean ± the sample standard deviation over seeds."]
    said += [notes.selection(board), *notes.adjusted(rows), *view.kind.notes]
    said += notes.other_photos(board.benchmark, view)
    if view == TEST and board.baselines and len(board.costs):
        rows["cost"] = board.costs
        shown.append(replace(columns.plain(rows, "cost", "Cost", ".1f"), note=notes.COST))
        said.append(notes.COST)
    title = f"{view_title(board, view)}, by {METRICS[order].title}"
    if (verdicts or view != TEST) and board.baselines:
        shown += columns.difference(rows, metric)
        said += notes.differences(board, rows, metric)
        title += "," if metric == order else f", with verdicts on {METRICS[metric].title}"
        title += f" against {board.against}"
    if view == TEST:
        said += notes.searching(board.benchmark) + notes.limits(board)
        said += notes.label_noise(board.benchmark) + notes.overlaps(board.benchmark)
    else:
        failed = breakdowns.unfinished(board, view).query("chosen")
        said += map("{}, {}".format, failed["label"], columns.causes(failed))
    name = _view_name(view) + ("" if metric == order else f"_{metric}")
    return make_table(board, name, title, shown, rows, said)


def differences_table(board: Leaderboard, metric: str, view: View = TEST) -> Table:
    rows = board.rows(view, metric).dropna(subset="pairs")
    shown = [*columns.names(board, rows), columns.plain(rows, "pairs", "Seeds", "d")]
    shown += columns.difference(rows, metric)
    title = f"{METRICS[metric].title} against {board.against} ({METRICS[metric].direction})"
    if view != TEST:
        title = f"{view_title(board, view)}: {title}"
    said = notes.differences(board, rows, metric)
    return make_table(board, differences_name(metric, view), title, shown, rows, said)


def differences_name(metric: str, view: View) -> str:
    return f"differences_{metric}" + ("" if view == TEST else f"_{_view_name(view)}")


def other_metrics_table(board: Leaderboard) -> Table:
    """Return every metric of the clean test set that its ranking leaves out."""
    rows, ranked = board.rows(), _shown_metrics(board, TEST)
    metrics = [each for each in STORED_METRICS if each not in ranked and rows[each].notna().any()]
    shown = [
        *columns.names(board, rows),
        *(columns.mean_and_sd(rows, each, spec=".4f") for each in metrics),
    ]
    data = board.settings.loc[rows.index, ["algorithm", "label", "description"]].join(
        rows[[name + suffix for name in metrics for suffix in ("", "_sd")]]
    )
    said = ["Any metric has verdicts, under --by or in the dashboard.", *notes.adjusted(rows)]
    return make_table(
        board, "other_metrics", "other metrics", shown, data if metrics else data[:0], said
    )


def search_table(search: Leaderboard, metric: str = "") -> Table:
    rows = search.every_setting(VALIDATION)
    chosen = rows["chosen"] = rows["chosen"] & ~rows["provisional"]
    shown = [*columns.names(search, rows, settings=True), columns.seeds(rows)]
    for each in dict.fromkeys([search.by, search.benchmark.dataset.score, metric or search.by]):
        shown.append(columns.plain(rows, each, f"Validation {METRICS[each].title}", ".4f"))
    shown.append(columns.text("Chosen", ["yes" if each else "" for each in chosen]))
    failed = breakdowns.unfinished(search).query("status != 'pending'")
    said = ["Tuning runs have seeds of their own, and never score test data."]
    said += map(
        "{} ({}), {}".format, failed["label"], failed["description"], columns.causes(failed)
    )
    said += ["The search has not finished."] if search.results.pending else []
    return make_table(search, "search", "the search, on validation data", shown, rows, said)


def adaptation_table(board: Leaderboard) -> Table:
    """A column a task, or a class where the data set is scored by class, and their average."""
    score = board.benchmark.dataset.score
    if score == "mean_class_accuracy":
        name, parts, across, column = (
            "classes",
            breakdowns.by_class(board),
            "class_name",
            "accuracy",
        )
        title = "accuracy on each class of the target"
    else:
        name, parts, across, column = "tasks", breakdowns.by_task(board), "task", score
        title = "Top-1 on the target of each task"
    rows = board.rows(TEST, score)
    shown = [*columns.names(board, rows), columns.seeds(rows)]
    for part, group in parts.groupby(across, sort=False):
        shown.append(replace(columns.mean_and_sd(group, column, str(part), unit=score), ranks=True))
    shown.append(columns.mean_and_sd(rows, score, "Average"))
    average = rows.assign(**{across: "average"})
    average[[column, f"{column}_sd"]] = rows[[score, f"{score}_sd"]]
    said = [
        "The last checkpoint is ranked, and noise is compared with the same algorithm without it. "
        "The average is over the seeds that finished every task.",
        notes.selection(board),
        *notes.adjusted(rows),
    ]
    return make_table(board, name, title, shown, pd.concat([parts, average]), said)


def audit_table(board: Leaderboard, metric: str = "") -> Table:
    rows = breakdowns.audit(board, metric := metric or board.benchmark.dataset.score)
    shown = columns.names(board, rows.assign(batch_dependent=False), settings=True, narrow=True)
    shown.append(columns.mean_and_sd(rows, "baseline", "Baseline", unit=metric))
    for name in breakdowns.BATCHINGS:
        header = name.replace("_", "-").capitalize()
        shown.append(replace(columns.mean_and_sd(rows, name, header, unit=metric), joined=True))
    shown += [
        columns.mean_and_sd(rows, "label_leakage", "Label leakage", "+.3f", unit=metric),
        columns.seeds(rows),
    ]
    note = (
        "Only Alone is ranked. In class-sorted batches an image's batch mates share its label, so "
        "a method that mixes them is shown the answer. Label leakage is Class-sorted minus Alone."
    )
    title = f"batch audit, clean {METRICS[metric].title}"
    return make_table(board, "audit", title, shown, rows, [note])


def settings_table(board: Leaderboard, view: View = TEST, *further: str) -> Table:
    """`further` are metrics to show beside the usual ones."""
    rows = board.every_setting(view)
    shown = [*columns.names(board, rows, settings=True), columns.seeds(rows)]
    said = [*view.kind.notes, *notes.adjusted(rows)]
    if view == TEST and board.selects:
        metric = board.metric_for(VALIDATION)
        rows[f"validation_{metric}"] = board.validation_scores.mean(axis=1)
        header = f"Validation {METRICS[metric].title}"
        shown.append(columns.plain(rows, f"validation_{metric}", header, ".4f"))
        shown.append(columns.text("Chosen", ["yes" if each else "" for each in rows["chosen"]]))
        said.append("Test results of settings that were not chosen are for study, not ranking.")
    shown += _metric_columns(board, rows, view, *further)
    if view == TEST:
        shown.append(columns.plain(rows, "injected_energy", "Injected energy", ".3g"))
        shown.append(columns.plain(rows, "output_kl", "Output KL", ".3g", joined=True))
    title = f"every setting, {view_title(board, view)}"
    return make_table(board, f"settings_{_view_name(view)}", title, shown, rows, said)


def checkpoints_table(board: Leaderboard) -> Table:
    best, last = board.every_setting(), board.every_setting(View(checkpoint="last"))
    shown = columns.names(board, best, settings=True)
    for metric in _shown_metrics(board, TEST):
        title = METRICS[metric].title
        shown.append(columns.mean_and_sd(best, metric, f"{title}, best"))
        shown.append(replace(columns.mean_and_sd(last, metric, f"{title}, last"), joined=True))
    data = pd.concat([best.assign(checkpoint="best"), last.assign(checkpoint="last")])
    note = "The best checkpoint is picked on validation data, and is the one that is ranked."
    return make_table(board, "checkpoints", "best and last checkpoints", shown, data, [note])


def corruptions_table(board: Leaderboard, view: View) -> Table:
    rows = breakdowns.by_corruption(board, view)
    shown = [columns.text("Corruption", rows["corruption"], key=True), *columns.names(board, rows)]
    shown += _metric_columns(board, rows, replace(view, origin="clean"))
    title = f"each of the {view.origin} corruptions, mean over severities"
    return make_table(board, f"each_{_view_name(view)}", title, shown, rows, view.kind.notes[1:])


def unfinished_table(board: Leaderboard) -> Table:
    rows = breakdowns.unfinished(board)
    shown = columns.names(board, rows, settings=True)
    shown.append(columns.text("Cause", columns.causes(rows)))
    return make_table(board, "unfinished", "runs without results", shown, rows)


def view_title(board: Leaderboard, view: View) -> str:
    if is_adaptation(board.benchmark) and view == TEST:
        return "target domains, mean over tasks"
    conditions = conditions_in(board.benchmark, view)
    return view.kind.title.format(
        set="clean test set" if view == TEST else f"test set {view.split}",
        split=view.split,
        images=conditions[0].data.n,
        origin=view.origin,
        corruptions=len({each.corruption for each in conditions}),
        severities=view.severity
        or ", ".join(map(str, sorted({each.severity for each in conditions}))),
    )


def _view_name(view: View) -> str:
    return view.kind.table.format_map(vars(view)) + (f"_{view.severity}" if view.severity else "")


def _shown_metrics(board: Leaderboard, view: View) -> list[str]:
    if view.kind.is_unknown:
        return view.kind.metrics
    metrics = [board.benchmark.dataset.score, "nll_scaled", "nll", "ece_scaled", "ece"]
    if is_imbalanced(board.results, view):
        metrics.insert(1, "mean_class_accuracy")
    if has_mce(board.benchmark, view):
        metrics.insert(1, "mce")
    if not board.selects:
        metrics = [name for name in metrics if not METRICS[name].scaled]
    return list(dict.fromkeys([*metrics, board.metric_for(view)]))


def _metric_columns(
    board: Leaderboard, rows: pd.DataFrame, view: View, *further: str
) -> list[Column]:
    """A raw metric stays beside its scaled one."""
    metrics = dict.fromkeys([*_shown_metrics(board, view), *further])
    return [
        replace(columns.mean_and_sd(rows, name), joined=f"{name}_scaled" in metrics)
        for name in metrics
    ]


def make_table(
    board: Leaderboard,
    name: str,
    title: str,
    shown: list[Column],
    rows: pd.DataFrame,
    said: Sequence[str] = (),
) -> Table:
    """`said` are its notes, to which the meanings of its marks are added."""
    data = rows.reset_index(names="setting")
    present = {mark for column in shown for cell in column.cells for mark in cell.marks}
    marks = {mark: meaning for mark, meaning in columns.MARKS.items() if mark in present}
    details = [
        sentence.format(label, detail)
        for mark, sentence in _DETAILS.items()
        for label, detail in data.reindex(columns=["label", mark]).dropna().to_numpy()
    ]
    return Table(
        board.results.title, name, title, shown, data, [*said, *dict.fromkeys(details)], marks
    )
