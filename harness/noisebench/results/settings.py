"""A benchmark's settings: what each one is, and the marks that it carries."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa

from noisebench.comparison.selection import has_collapsed
from noisebench.results import setups
from noisebench.results.aggregate import METRICS_SCHEMA, describe_trial
from noisebench.results.loading import BenchmarkResults
from noisebench.results.naming import describe
from noisebench.results.runs import NO_TEMPERATURE
from noisebench.results.summaries import (
    TEST,
    VALIDATION,
    conditions_in,
    rows_of,
    selection_metrics,
)
from noisebench.suite.specs import BASELINE

PAIR = ["seed", "source", "target"]  # what a run shares with the baseline's run beside it
_DEFINING = ["algorithm", "label", "method", "options", "strength", "stage", "active"]
_DEFINING += ["test_samples", "recipe_changes", "tuned"]
_MEASURED = ["injected_energy", "output_kl", "temperature", "train_top1"]


def settings_of(results: BenchmarkResults) -> pd.DataFrame:
    """Return a row a setting, in the suite's order."""
    benchmark = results.benchmark
    trials = [each[0] for each in results.trials_by_setting.values()]
    described = [describe_trial(benchmark, "", trial) for trial in trials]
    settings = pa.Table.from_pylist(described, METRICS_SCHEMA).to_pandas().set_index("setting")
    settings = settings[_DEFINING].assign(description=list(map(describe, trials)))
    settings["changed_recipe"] = settings["recipe_changes"] != "{}"

    # A search has no test rows.
    runs = rows_of(results, TEST if conditions_in(benchmark, TEST) else VALIDATION)
    settings = settings.join(runs.groupby("setting")[_MEASURED].mean())
    for mark, rows in {
        "batch_dependent": runs["batch_dependent"].eq(True),
        "unscaled": runs["temperature"].eq(NO_TEMPERATURE),
    }.items():
        settings[mark] = settings.index.isin(runs["setting"][rows])

    settings["validation_top1"] = selection_metrics(results)["top1"].groupby("setting").mean()
    baselines = settings[settings["label"] == BASELINE].groupby("algorithm")["validation_top1"]
    theirs = settings["algorithm"].map(baselines.max()).astype(float)
    images = min((each.data.n for each in conditions_in(benchmark, VALIDATION)), default=1)
    settings["collapsed"] = has_collapsed(settings["validation_top1"], theirs, images)
    return settings


def unlike_pairs(runs: pd.DataFrame, baselines: Mapping[str, str]) -> pd.DataFrame:
    """Return the runs whose `provenance` is not their baseline's, which is `provenance_theirs`."""
    runs = runs.dropna(subset="provenance")
    paired = runs.assign(baseline=runs["setting"].map(baselines).astype(object)).merge(
        runs, left_on=["baseline", *PAIR], right_on=["setting", *PAIR], suffixes=("", "_theirs")
    )
    return paired.query("provenance != provenance_theirs")


def other_setups(results: BenchmarkResults, baselines: dict[str, str]) -> dict[str, str]:
    """Say what differs, for each setting whose provenance is not its baseline's on some seed."""
    differing = unlike_pairs(rows_of(results, TEST, ["setting", *PAIR, "provenance"]), baselines)
    found = {}
    for setting, *texts in differing[["setting", "provenance", "provenance_theirs"]].to_numpy():
        ours, theirs = map(setups.facts, texts)
        sides = {"its own": ours - theirs, "the baseline's": theirs - ours}
        found[setting] = "; ".join(
            f"only {whose} had {', '.join(sorted(facts))}"
            for whose, facts in sides.items()
            if facts
        )
    return found
