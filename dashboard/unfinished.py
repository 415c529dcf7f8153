"""The runs that lack results: why, and where their logs are."""

from collections.abc import Iterator

import pandas as pd

from dashboard.blocks import Block, Blocks, Note
from dashboard.selection import Selection
from noisebench.files import is_locked
from noisebench.reporting import columns, tables
from noisebench.reporting.rendering import Table
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import BenchmarkResults
from noisebench.results.logs import cause_in_log
from noisebench.results.naming import name_place


def blocks(selection: Selection) -> Blocks:
    """The Methods filter hides no failure."""
    boards = {"tuning runs": selection.board.search, "runs": selection.board}
    listings: list[Block] = [
        selection.listing(_table(board, name), whole=True)
        for name, board in boards.items()
        if board and (board.results.metrics["status"] != "ok").any()
    ]
    yield from listings or [Note("No run has failed or is still to do.")]


def _table(board: Leaderboard, name: str) -> Table:
    trials = pd.DataFrame(_trials(board.results))
    # Runs that have not started have no log, and share a line.
    rows = trials.groupby(["setting", "status", "cause", "log"], sort=False).agg(
        affected_seeds=("seed", lambda seeds: ", ".join(map(str, sorted(set(seeds))))),
        conditions=("conditions", "first"),
    )
    rows = rows.reset_index(["status", "cause", "log"]).join(board.settings, how="left")
    rows = rows.iloc[(rows["log"] == "").to_numpy().argsort(kind="stable")]
    shown = columns.names(board, rows, settings=True, narrow=True)
    shown += [columns.text("Cause", columns.causes(rows)), columns.text("Log", rows["log"])]
    title, file = f"{name} without results", f"unfinished_{name.replace(' ', '_')}"
    return tables.make_table(board, file, title, shown, rows, ["All methods are listed."])


def _trials(results: BenchmarkResults) -> Iterator[dict[str, object]]:
    for key, rows in results.metrics.query("status != 'ok'").groupby("trial", sort=False):
        trial, folder = results.trials[str(key)], results.run_folder(str(key))
        record, first = results.run_record(str(key)), rows.iloc[0]
        is_trained = record is not None and record.status == "ok"
        log = folder.log_file("evaluate" if is_trained else "train")
        status, cause = first["status"], first["cause"]
        if status == "pending":
            if is_locked(folder.job_subject(trial.eval_id if is_trained else "")):
                status = "running"
            elif found := cause_in_log(trial, log):
                status, cause = "stopped", found
        places = dict.fromkeys(map(name_place, rows.to_dict("records")))
        yield {
            "setting": first["setting"],
            "seed": trial.seed,
            "status": status,
            "cause": cause,
            "conditions": ", ".join(each for each in places if each not in ("test", "validation")),
            # From the results folder on, since a report is for other people.
            "log": str(log.relative_to(folder.results.parent)) if log.exists() else "",
        }
