"""Failures, training curves and provenance."""

import json

import pandas as pd

from dashboard import entries, unfinished
from dashboard.blocks import Blocks, Figure, Listing, Note, as_is
from dashboard.charts import curves
from dashboard.selection import Selection
from noisebench.reporting import columns
from noisebench.reporting.rendering import Table
from noisebench.results import stores

CURVES = {
    "validation_nll_scaled": "Validation NLL scaled",
    "validation_nll": "Validation NLL",
    "validation_top1": "Validation Top-1",
    "validation_ece": "Validation ECE",
    "lr": "Learning rate",
}
PROVENANCE = {
    "run_id": "Run",
    "status": "Status",
    "finished": "Finished (UTC)",
    "device": "Device",
    "processes": "Processes",
    "threads": "Threads",
    "precision": "Precision",
}


def blocks(selection: Selection) -> Blocks:
    board, ask, benchmark = selection.board, selection.ask, selection.benchmark
    yield from unfinished.blocks(selection)
    if not benchmark.trials:
        yield Note("The search has not finished. The Sweeps page shows its runs.")
        return
    seed = int(ask.one("seed", "Seed", as_is(trial.seed for trial in benchmark.trials)))
    trials = selection.results.metrics.drop_duplicates("trial").query(f"seed == {seed}")
    which = f"seed {seed}"
    if benchmark.tasks[0].target:
        tasks = trials["source"] + " → " + trials["target"]
        trials = trials[tasks == (chosen := ask.one("task", "Task", as_is(tasks)))]
        which += f", {chosen}"
    algorithms = selection.algorithms()
    settings = selection.shown(board.settings[board.settings["algorithm"].isin(algorithms)])
    rows = settings.join(trials.set_index("setting")[["trial", "run_id", "status"]], how="inner")
    rows["name"] = selection.setting_names(rows)
    for algorithm in algorithms:
        yield from _curves(
            selection, rows[rows["chosen"] & (rows["algorithm"] == algorithm)], which, algorithm
        )
    yield from _provenance(selection, rows, which)
    yield from entries.provenance(selection)
    yield Listing(_recipe(selection), folded=True)


def _curves(selection: Selection, rows: pd.DataFrame, which: str, algorithm: str) -> Blocks:
    frames = []
    for trial, name, label in rows[["trial", "name", "label"]].itertuples(index=False):
        path = selection.results.run_folder(trial).curves_file
        if path.exists() and not selection.results.trials[trial].is_derived:
            with stores.skipping_damage(selection.library.problems):
                table = stores.read_table(path, stores.CURVES)
                frames.append(table.to_pandas().assign(name=name, label=label))
    if not any(map(len, frames)):
        yield Note(
            "There are no training curves for this seed. They stay with the runs, so a published "
            "entry has none, and nor do weights that were only evaluated."
        )
        return
    steps = pd.concat(frames)
    drawn = {"loss": "Training loss"}
    if offered := {name: title for name, title in CURVES.items() if steps[name].notna().any()}:
        second = selection.ask.one("curve", "Second curve", offered)
        drawn[second] = offered[second]
    caption = "Each method at its leaderboard setting."
    yield tuple(
        Figure(
            *selection.of_algorithm(algorithm, name, f"{title}, {which}"),
            curves.training(steps, name, title, selection.palette),
            caption,
        )
        for name, title in drawn.items()
    )


def _provenance(selection: Selection, rows: pd.DataFrame, which: str) -> Blocks:
    records = {
        setting: record.provenance
        for setting, trial in rows["trial"].items()
        if (record := selection.results.run_record(trial))
    }
    if not records:
        return
    data = pd.DataFrame([each.model_dump() for each in records.values()], list(records))
    data["versions"] = [", ".join(map(" ".join, each.items())) for each in data["versions"]]
    data = rows[["algorithm", "label", "description", "run_id", "status"]].join(data, how="inner")
    cells = data.assign(finished=data["finished"].str[:16].str.replace("T", " "))
    shown = columns.names(selection.board, data, settings=True)
    shown += [columns.text(header, cells[name]) for name, header in PROVENANCE.items()]
    shown.append(columns.plain(data, "seconds", "Seconds", ",.1f"))
    titles = {"versions": "Versions", "commit": "Commit", "image": "Container"}
    notes = [f"{titles[name]}: {each}" for name in titles for each in data[name].dropna().unique()]
    data = data.reset_index(names="setting")
    title = f"provenance of the runs of {which}"
    yield selection.listing(Table(selection.results.title, "provenance", title, shown, data, notes))


def _recipe(selection: Selection) -> Table:
    benchmark = selection.benchmark
    facts = {
        f"{name} images": f"{split.n:,}, fingerprint {split.fingerprint}"
        for name, split in benchmark.dataset.splits.items()
    }
    for name, domain in benchmark.dataset.domains.items():
        facts[f"{name} images"] = f"{domain.whole.n:,}, fingerprint {domain.whole.fingerprint}"
    for name, value in benchmark.recipe.model_dump(mode="json").items():
        facts[name] = value if isinstance(value, str) else json.dumps(value)
    data = pd.DataFrame({"key": list(facts), "value": list(facts.values())})
    shown = [columns.text(name.capitalize(), data[name]) for name in data.columns]
    return Table(selection.results.title, "recipe", "data and recipe", shown, data)
