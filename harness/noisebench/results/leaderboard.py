"""Which setting stands for each method, and how it compares with the baseline."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import get_args

import numpy as np
import pandas as pd

from noisebench.comparison import selection, statistics
from noisebench.errors import UserError, suggest
from noisebench.results import summaries
from noisebench.results.loading import BenchmarkResults
from noisebench.results.metrics import METRICS
from noisebench.results.naming import name_place
from noisebench.results.settings import settings_of
from noisebench.results.summaries import TEST, VALIDATION, View, summarise
from noisebench.suite.specs import BASELINE, Batching

BATCHINGS: tuple[Batching, ...] = get_args(Batching)


def available_metrics(results: BenchmarkResults) -> list[str]:
    """Those that can order this benchmark's rows."""
    rows, mce = results.metrics, results.benchmark.mce
    finished = (rows["status"] == "ok").any()
    return [
        name
        for name, metric in METRICS.items()
        if (mce if name == "mce" else rows[name].notna().any() or not (finished or metric.scaled))
    ]


def labels_of(results: BenchmarkResults) -> list[str]:
    return list(dict.fromkeys(trial.label for trial in results.benchmark.trials))


class Leaderboard:
    """One benchmark, ranked by `by` and compared with the label `against`.

    Its frames are indexed by setting id and hold every method. Filter what they return, never
    the results that go in, so that Holm's correction still covers the whole suite.
    """

    def __init__(
        self, results: BenchmarkResults, by: str | None = None, against: str | None = None
    ) -> None:
        self.results = results
        self.benchmark = results.benchmark
        self.selects = summaries.has_validation(self.benchmark)
        available = available_metrics(results)
        self.by = by or ("nll_scaled" if "nll_scaled" in available else "nll")
        self.against = against or BASELINE
        if self.by not in available:
            raise UserError(f"{results.title} has no metric '{by}'. {suggest(self.by, available)}")
        if against is not None and against not in (labels := labels_of(results)):
            raise UserError(
                f"{results.title} has no method '{against}' to compare with. "
                + suggest(against, labels)
            )

    def by_seed(self, view: View = TEST) -> pd.DataFrame:
        """Return the metrics with a row a (setting, seed)."""
        return summaries.seed_metrics(self.results, view)

    def metric_for(self, view: View) -> str:
        """mCE exists for released corruptions alone. Elsewhere Top-1 stands in for it."""
        lacking = self.by == "mce" and not summaries.has_mce(self.benchmark, view)
        return "top1" if lacking else self.by

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Every setting, with whether it is `chosen` for a row and how many were `tried`."""
        return settings_of(self.results).pipe(self._with_choices)

    def _with_choices(self, settings: pd.DataFrame) -> pd.DataFrame:
        entries = settings.groupby(["algorithm", "label"], sort=False)
        chosen = (
            [self.choose(candidates) for _, candidates in entries]
            if self.selects
            else settings.index
        )
        settings = settings.assign(
            chosen=settings.index.isin(chosen), tried=entries["label"].transform("size")
        )
        # The pick may still change while any setting of the sweep is pending.
        pending = entries["pending"].transform("any") & settings["chosen"] & self.selects
        return settings.assign(incomplete=pending | (settings["seeds"] < settings["planned"]))

    def choose(self, candidates: pd.DataFrame) -> str:
        """Return the best of some rows of `settings`, from validation data alone."""
        return selection.pick(self._validation.reindex(candidates.index), candidates["collapsed"])

    @cached_property
    def _validation(self) -> pd.DataFrame:
        """A row a setting and a column a seed, signed so that less is better."""
        metric = self.metric_for(VALIDATION)
        return METRICS[metric].sign * self.by_seed(VALIDATION)[metric].unstack("seed")

    @cached_property
    def baselines(self) -> dict[str, str]:
        """For each chosen setting, the one that it is compared with: of the same algorithm."""
        chosen = self.settings[self.settings["chosen"]]
        references = chosen[chosen["label"] == self.against]
        if self.against != BASELINE and references["algorithm"].duplicated().any():
            raise UserError(
                f"{self.results.title} has several settings of '{self.against}' and no validation "
                "data to pick one. Give one a `label` of its own in the suite, and name that."
            )
        references = references.sort_values("changed_recipe", kind="stable")
        reference = dict(zip(references["algorithm"][::-1], references.index[::-1], strict=True))
        return {
            str(setting): reference[algorithm]
            for setting, algorithm in chosen["algorithm"].items()
            if reference.get(algorithm, setting) != setting
        }

    def every_setting(self, view: View = TEST) -> pd.DataFrame:
        """Each setting's mean and deviation over seeds, in the suite's order."""
        summary = summarise(self.by_seed(view)).reindex(self.settings.index)
        summary["seeds"] = summary["seeds"].fillna(0).astype(int)
        rows = self.settings.drop(columns="seeds").join(summary)
        rows["incomplete"] = self._incomplete(view)
        rows["majority_class"] = rows["top1"] <= summaries.majority_top1(self.results, view)
        return rows

    def _incomplete(self, view: View) -> pd.Series:
        seeds = self.by_seed(view).groupby("setting").size().reindex(self.settings.index).fillna(0)
        return self.settings["incomplete"] | (seeds < self.settings["planned"])

    @cached_property
    def other_setups(self) -> dict[str, str]:
        """For each row whose provenance differs from its baseline's on some seed, what differs."""
        pair = ["seed", "source", "target"]
        runs = summaries.rows_of(self.results, TEST, ["setting", *pair, "provenance"])
        runs = runs.dropna(subset="provenance")
        paired = runs.assign(baseline=runs["setting"].map(self.baselines).astype(object)).merge(
            runs, left_on=["baseline", *pair], right_on=["setting", *pair], suffixes=("", "_theirs")
        )
        differing = paired.query("provenance != provenance_theirs")
        found = {}
        for setting, *texts in differing[["setting", "provenance", "provenance_theirs"]].to_numpy():
            ours, theirs = (set(text.split("; ")) for text in texts)
            sides = {"its own": ours - theirs, "the baseline's": theirs - ours}
            found[setting] = "; ".join(
                f"only {whose} had {', '.join(sorted(facts))}"
                for whose, facts in sides.items()
                if facts
            )
        return found

    def rows(self, view: View = TEST, metric: str | None = None) -> pd.DataFrame:
        """The leaderboard, best first, with each row's difference from its baseline in `metric`.

        Incomplete rows, collapsed ones and those without metrics come last and have no `rank`.
        """
        order = self.metric_for(view)
        rows = self.every_setting(view).query("chosen")
        values = METRICS[order].sign * rows[order]
        rank = selection.ranks(values.mask(rows["collapsed"] | rows["incomplete"]))
        rows = rows.assign(rank=rank, other_setup=rows.index.map(self.other_setups))
        key = (
            rank.astype(float).fillna(values),
            rows["incomplete"],
            rows["collapsed"],
            values.isna(),
        )
        rows = rows.iloc[np.lexsort(key)]
        return rows.join(self.differences(view, metric or order))

    def differences(self, view: View, metric: str) -> pd.DataFrame:
        """Return each chosen setting minus its baseline, paired by seed. Baselines have no row."""
        by_seed = self.by_seed(view)[metric].unstack("seed")
        ours, theirs = list(self.baselines), list(self.baselines.values())
        # The seeds that are left may be the best ones, and a pending sweep may pick another.
        complete = ~self._incomplete(view)
        found = statistics.compare(
            by_seed.reindex(ours).to_numpy(float),
            by_seed.reindex(theirs).to_numpy(float),
            complete[ours].to_numpy() & complete[theirs].to_numpy(),
            METRICS[metric].sign,
        )
        return found.set_axis(ours).assign(metric=metric, against=self.against)

    def breakdown(self, views: dict[str, View], name: str) -> pd.DataFrame:
        """The leaderboard's rows in each of several views, whose keys go in the column `name`."""
        order = self.rows().index
        frames = [
            self.every_setting(view).loc[order].assign(**{name: key}) for key, view in views.items()
        ]
        return pd.concat(frames)

    def by_task(self) -> pd.DataFrame:
        tasks = [(task.source, task.target) for task in self.benchmark.tasks]
        return self.breakdown(
            {f"{task[0]} → {task[1]}": View(task=task) for task in tasks}, name="task"
        )

    def by_corruption(self, view: View) -> pd.DataFrame:
        """Means over severities. `view` gives the origin."""
        conditions = summaries.conditions_in(self.benchmark, view)
        names = dict.fromkeys(each.corruption for each in conditions)
        views = {name: replace(view, corruptions=(name,)) for name in names}
        return self.breakdown(views, name="corruption")

    def by_class(self, view: View = TEST) -> pd.DataFrame:
        """A row a leaderboard row and `class_name`, with `accuracy` and `accuracy_sd`."""
        rows = self.settings.loc[self.rows().index]
        seeds = summaries.class_accuracies(self.results, view).groupby("setting")
        means, deviations = seeds.mean(), seeds.std()
        return pd.concat(
            rows.assign(class_name=name, accuracy=means[name], accuracy_sd=deviations[name])
            for name in self.benchmark.dataset.classes
        )

    def audit(self, metric: str | None = None) -> pd.DataFrame:
        """Every batch-dependent setting, chosen or not, in each batching and beside the plain
        `baseline`. `label_leakage` is class-sorted minus alone, paired by seed."""
        metric = metric or self.benchmark.dataset.score
        ways = pd.DataFrame({way: self.by_seed(View(batching=way))[metric] for way in BATCHINGS})
        ways["label_leakage"] = ways["class_sorted"] - ways["alone"]
        summary = summarise(ways).drop(columns="seeds")
        plain = self.settings[(self.settings["label"] == BASELINE) & self.settings["chosen"]]
        baseline = plain.drop_duplicates("algorithm").join(summary).set_index("algorithm")
        baseline = baseline[["alone", "alone_sd"]].set_axis(["baseline", "baseline_sd"], axis=1)
        dependent = self.settings[self.settings["batch_dependent"]]
        return dependent.join(baseline, on="algorithm").join(summary).assign(metric=metric)

    def unfinished(self, view: View | None = None) -> pd.DataFrame:
        """A row a setting, status and cause, with the seeds and conditions that it affects."""
        rows = self.results.metrics.query("status != 'ok'")
        if view:
            rows = summaries.rows_of(self.results, view, failed=True)
        where = map(name_place, rows.to_dict("records"))
        rows = rows.assign(condition=["" if each == TEST.split else each for each in where])
        affected = rows.groupby(["setting", "status", "cause"], sort=False).agg(
            affected_seeds=("seed", lambda seeds: ", ".join(map(str, sorted(set(seeds))))),
            trials=("trial", "nunique"),
            conditions=("condition", lambda names: ", ".join(filter(None, dict.fromkeys(names)))),
        )
        return affected.reset_index(["status", "cause"]).join(self.settings, how="left")


def leaderboards(
    loaded: Sequence[BenchmarkResults], by: str | None = None, against: str | None = None
) -> list[Leaderboard]:
    """`by` and `against` apply to the benchmarks that have them. It is an error if none has."""
    has_metric = [by in available_metrics(each) for each in loaded]
    has_label = [against in labels_of(each) for each in loaded]
    return [
        Leaderboard(
            results,
            by if metric or not any(has_metric) else None,
            against if label or not any(has_label) else None,
        )
        for results, metric, label in zip(loaded, has_metric, has_label, strict=True)
    ]
