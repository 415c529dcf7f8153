"""A benchmark's settings: what each one is, and the marks that it carries."""

import pandas as pd

from noisebench.comparison.selection import has_collapsed
from noisebench.results.aggregate import setting_id
from noisebench.results.loading import BenchmarkResults
from noisebench.results.naming import describe
from noisebench.results.runs import NO_TEMPERATURE
from noisebench.results.summaries import TEST, VALIDATION, conditions_in, rows_of, seed_metrics
from noisebench.suite.specs import BASELINE, Trial


def settings_of(results: BenchmarkResults) -> pd.DataFrame:
    """A row a setting, in the suite's order: what it is, its marks and its measured strength."""
    trials: dict[str, list[Trial]] = {}
    for trial in results.benchmark.trials:
        trials.setdefault(setting_id(trial), []).append(trial)
    named = ["algorithm", "label", "method", "options", "strength", "stage", "active"]
    named += ["test_samples", "recipe_changes"]
    settings = results.metrics.drop_duplicates("setting").set_index("setting")
    settings = settings.loc[list(trials), named]
    settings["description"] = [describe(each[0]) for each in trials.values()]
    settings["planned"] = [len({trial.seed for trial in each}) for each in trials.values()]
    finished = seed_metrics(results).groupby("setting").size()
    settings["seeds"] = finished.reindex(settings.index, fill_value=0)

    audits = rows_of(results, TEST).astype({"batch_dependent": "boolean"}).groupby("setting")
    settings = settings.join(audits[["injected_energy", "output_kl", "temperature"]].mean())
    dependent = audits["batch_dependent"].any().astype(bool)
    settings["batch_dependent"] = dependent.reindex(settings.index, fill_value=False)
    unscaled = rows_of(results, TEST).query(f"temperature == {NO_TEMPERATURE}")
    settings["unscaled"] = settings.index.isin(unscaled["setting"])
    settings["pending"] = settings.index.isin(
        results.metrics.query("status == 'pending'")["setting"]
    )
    settings["changed_recipe"] = settings["recipe_changes"] != "{}"

    top1 = seed_metrics(results, VALIDATION)["top1"].groupby("setting").mean()
    settings["validation_top1"] = top1
    baselines = settings[settings["label"] == BASELINE].groupby("algorithm")["validation_top1"]
    theirs = settings["algorithm"].map(baselines.max()).astype(float)
    images = min((each.data.n for each in conditions_in(results.benchmark, VALIDATION)), default=1)
    settings["collapsed"] = has_collapsed(settings["validation_top1"], theirs, images)
    return settings
