"""Which setting stands for each method, and how it compares with the baseline."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, get_args

import numpy as np
import pandas as pd

from noisebench.comparison import selection
from noisebench.comparison.looks import last_look
from noisebench.comparison.verdicts import Rule
from noisebench.errors import UserError, suggest
from noisebench.results import summaries
from noisebench.results.bootstrap import Bootstrap
from noisebench.results.loading import BenchmarkResults
from noisebench.results.metrics import METRICS, STORED_METRICS
from noisebench.results.naming import name_place
from noisebench.results.settings import other_setups, settings_of
from noisebench.results.summaries import TEST, VALIDATION, View, summarise
from noisebench.suite.specs import BASELINE, Batching

BATCHINGS: tuple[Batching, ...] = get_args(Batching)
_COMPARED: dict[str, Any] = {
    "pairs": "Int64",
    **dict.fromkeys(["difference", "low", "high", "seeds_needed"], float),
    **dict.fromkeys(["verdict", "covers"], object),
}


def available_metrics(results: BenchmarkResults) -> list[str]:
    """Those that can order this benchmark's rows."""
    benchmark, rows = results.benchmark, results.metrics
    scaled, is_empty = summaries.has_validation(benchmark), not (rows["status"] == "ok").any()
    stored = {name for name in STORED_METRICS if is_empty or rows[name].notna().any()}
    stored |= {summaries.main_metric(benchmark), *(["mce"] if benchmark.mce else [])}
    stored &= {
        name for view in [TEST, *summaries.scored_views(benchmark)] for name in view.kind.metrics
    }
    return [name for name in METRICS if name in stored and (scaled or not METRICS[name].scaled)]


def labels_of(results: BenchmarkResults) -> list[str]:
    benchmark = results.benchmark
    return list(dict.fromkeys(trial.label for trial in (*benchmark.search, *benchmark.trials)))


_P = ParamSpec("_P")


def _remembered(
    method: Callable[Concatenate["Leaderboard", _P], pd.DataFrame],
) -> Callable[Concatenate["Leaderboard", _P], pd.DataFrame]:
    """A page asks for one frame many times. Each caller gets a copy, which it may change."""

    @wraps(method)
    def remembering(board: "Leaderboard", /, *args: _P.args, **kwargs: _P.kwargs) -> pd.DataFrame:
        key = (method, args, *kwargs.items())
        if key not in board._frames:
            board._frames[key] = method(board, *args, **kwargs)
        return board._frames[key].copy()

    return remembering


class Leaderboard:
    """One benchmark, ranked by `by` and compared with the label `against`. With `bootstrap`, its
    intervals also cover the sampling of test images.

    Its frames are indexed by setting id and hold every method. Filter what they return, never
    the results that go in, so that the intervals still hold for the whole suite at once.
    """

    def __init__(
        self,
        results: BenchmarkResults,
        by: str | None = None,
        against: str | None = None,
        bootstrap: bool = False,
    ) -> None:
        self.results, self.benchmark, self.bootstrap = results, results.benchmark, bootstrap
        self._frames: dict[object, pd.DataFrame] = {}
        self.selects = summaries.has_validation(self.benchmark)
        self.by = by or summaries.main_metric(self.benchmark)
        self.against = against or BASELINE
        if self.by not in (available := available_metrics(results)):
            raise UserError(f"{results.title} has no metric '{by}'. {suggest(self.by, available)}")
        if against is not None and against not in (labels := labels_of(results)):
            raise UserError(
                f"{results.title} has no method '{against}' to compare with. "
                + suggest(against, labels)
            )

    @cached_property
    def search(self) -> "Leaderboard | None":
        """The tuning runs, which have only the view VALIDATION."""
        return Leaderboard(self.results.search) if self.results.search else None

    def margin(self, metric: str) -> float:
        return self.benchmark.margin.get(metric, METRICS[metric].margin)

    def by_seed(self, view: View = TEST) -> pd.DataFrame:
        """Return the metrics with a row a (setting, seed)."""
        return summaries.seed_metrics(self.results, view)

    def metric_for(self, view: View) -> str:
        """Return `by`, or what stands in for it where the view has no such metric."""
        if self.by not in (offered := view.kind.metrics):
            main = summaries.main_metric(self.benchmark)
            return main if main in offered else offered[0]
        lacking = self.by == "mce" and not summaries.has_mce(self.benchmark, view)
        return "top1" if lacking else self.by

    @cached_property
    def planned_seeds(self) -> dict[str, list[int]]:
        """Each setting's seeds, in the order in which looks take them."""
        order = {seed: place for place, seed in enumerate(self.benchmark.seeds)}
        return {
            setting: sorted({each.seed for each in trials}, key=lambda seed: order.get(seed, seed))
            for setting, trials in self.results.trials_by_setting.items()
        }

    @cached_property
    def _derived(self) -> set[str]:
        """The settings of ensembles and checkpoints, whose number of repeats is fixed."""
        return {key for key, each in self.results.trials_by_setting.items() if each[0].is_derived}

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Every setting, with whether it is `chosen` for a row and how many were `tried`. The
        choice is `provisional` while a run that could change it is pending."""
        settings = settings_of(self.results)
        first_look = summaries.selection_seeds(self.benchmark)
        pending = {setting for setting, seed in self.results.pending if seed in first_look}
        settings["pending"] = settings.index.isin(pending)
        rows = settings.groupby(["algorithm", "label"], sort=False)
        chosen = [self.choose(each) for _, each in rows] if self.selects else settings.index
        swept = rows["label"].transform("size")
        # Which settings have collapsed depends on the baseline.
        waits = settings["algorithm"].isin(
            settings.query(f"pending and label == '{BASELINE}'")["algorithm"]
        )
        choices = {(each.algorithm, each.label): each for each in self.benchmark.choices}
        searched = [choices.get(tuple(row)) for row in settings[["algorithm", "label"]].to_numpy()]
        return settings.drop(columns="pending").assign(
            planned=[len(self.planned_seeds[each]) for each in settings.index],
            chosen=settings.index.isin(chosen),
            swept=swept if self.selects else 1,
            tried=[each.tried if each else n for each, n in zip(searched, swept, strict=True)],
            edge_of_range=[(each and ", ".join(each.edges)) or None for each in searched],
            provisional=(rows["pending"].transform("any") | (waits & (swept > 1))) & self.selects,
        )

    def choose(self, candidates: pd.DataFrame) -> str:
        """Return the best of some rows of `settings`, from validation data alone."""
        scores = METRICS[self.metric_for(VALIDATION)].sign * self.validation_scores
        return selection.pick(scores.reindex(candidates.index), candidates["collapsed"])

    @cached_property
    def validation_scores(self) -> pd.DataFrame:
        """What settings are picked by, with a row a setting and a column a seed."""
        return summaries.selection_metrics(self.results)[self.metric_for(VALIDATION)].unstack(
            "seed"
        )

    @cached_property
    def _plain(self) -> dict[str, str]:
        """For each algorithm, the chosen setting of the method `none`."""
        return _references(self.settings.query("chosen"), BASELINE)

    @cached_property
    def baselines(self) -> dict[str, str]:
        """For each chosen setting, the one that it is compared with: of the same algorithm."""
        chosen = self.settings[self.settings["chosen"]]
        algorithms = chosen["algorithm"][chosen["label"] == self.against]
        if self.against != BASELINE and algorithms.duplicated().any():
            raise UserError(
                f"{self.results.title} has several settings of '{self.against}' and no validation "
                "data to pick one. Give one a `label` of its own in the suite, and name that."
            )
        references = _references(chosen, self.against)
        return {
            str(setting): references[algorithm]
            for setting, algorithm in chosen["algorithm"].items()
            if references.get(algorithm, setting) != setting
        }

    @cached_property
    def _other_setups(self) -> dict[str, str]:
        return other_setups(self.results, self.baselines)

    @_remembered
    def every_setting(self, view: View = TEST) -> pd.DataFrame:
        """Return each setting's mean and deviation over seeds, in the suite's order."""
        summary = summarise(self.by_seed(view)).reindex(self.settings.index)
        rows = self.settings.join(summary.fillna({"seeds": 0}).astype({"seeds": int}))
        is_open = rows["chosen"] & rows["provisional"]
        rows["incomplete"] = (rows["seeds"] < rows["planned"]) | is_open
        rows["majority_class"] = rows["top1"] <= summaries.majority_top1(self.results, view)
        return self._adjusted(rows, self.by_seed(view))

    def _adjusted(self, rows: pd.DataFrame, by_seed: pd.DataFrame) -> pd.DataFrame:
        """Put a setting that has only some of its baseline's seeds on the baseline's footing, or
        it would rank by how easy those seeds were."""
        plain = rows["algorithm"].map(self._plain)
        is_short = rows["seeds"] < plain.map(rows["seeds"]).astype(float)
        is_short &= ~rows.index.isin(self._derived)
        rows["adjusted"] = False
        most = pd.Series({name: METRICS[name].most for name in by_seed.columns})
        for setting in rows.index[is_short & ~rows["incomplete"] & ~rows["collapsed"]]:
            theirs, seeds = by_seed.loc[[plain[setting]]].droplevel(0), self.planned_seeds[setting]
            if set(seeds) <= set(theirs.index):
                shift = (theirs.mean() - theirs.loc[seeds].mean()).fillna(0)
                means = by_seed.loc[[setting]].mean() + shift
                rows.loc[setting, list(by_seed.columns)] = means.clip(0, most)
                rows.loc[setting, "adjusted"] = True
        return rows

    @_remembered
    def rows(self, view: View = TEST, metric: str | None = None) -> pd.DataFrame:
        """The leaderboard, best first, with each row's difference from its baseline in `metric`.

        Incomplete rows, collapsed ones and those without metrics come last and have no `rank`.
        """
        order = self.metric_for(view)
        rows = self.every_setting(view).query("chosen")
        values = METRICS[order].sign * rows[order]
        rank = selection.ranks(values.mask(rows["collapsed"] | rows["incomplete"]))
        rows = rows.assign(rank=rank, other_setup=rows.index.map(self._other_setups))
        key = (
            rank.astype(float).fillna(values),
            rows["incomplete"],
            rows["collapsed"],
            values.isna(),
        )
        rows = rows.iloc[np.lexsort(key)]
        return rows.join(self.differences(view, metric or order))

    @_remembered
    def differences(self, view: View, metric: str) -> pd.DataFrame:
        """Return each chosen setting minus its baseline, paired by seed. Baselines have no row."""
        values = self.by_seed(view)[metric].dropna().to_dict()
        images = Bootstrap(self.results, view, metric) if self.bootstrap else None
        rows = [
            self._compare(pair, view, metric, values, images) for pair in self.baselines.items()
        ]
        found = pd.DataFrame(rows, pd.Index(list(self.baselines)), list(_COMPARED))
        return found.astype(_COMPARED).assign(
            metric=metric, against=self.against, margin=self.margin(metric)
        )

    @cached_property
    def _selection(self) -> dict[Any, dict[Any, Any]]:
        """What `_compare` needs of `settings`, which is slow to index for each comparison."""
        return self.settings[["provisional", "swept"]].to_dict("index")

    def _compare(
        self,
        pair: tuple[str, str],
        view: View,
        metric: str,
        values: dict[Any, float],
        images: Bootstrap | None,
    ) -> dict[str, Any]:
        """`pair` is a setting and its baseline, and `values` is by (setting, seed)."""
        ours, theirs = pair
        looks = () if self._derived.intersection(pair) else self.benchmark.looks
        seeds = [each for each in self.planned_seeds[ours] if each in self.planned_seeds[theirs]]
        seeds = seeds[: last_look(looks, len(seeds))]

        def paired(values: dict[Any, float]) -> list[float]:
            ended = [each for each in seeds if (ours, each) in values and (theirs, each) in values]
            return [values[ours, each] - values[theirs, each] for each in ended]

        differences = paired(values)
        found = {
            "pairs": len(differences),
            "difference": sum(differences) / len(differences) if differences else None,
        }
        # The seeds that are left may be the best ones, and a pending sweep may pick another.
        is_whole = len(differences) == len(seeds) > 1 and bool(np.isfinite(differences).all())
        is_whole &= all((ours, each) in values for each in self.planned_seeds[ours])
        if not is_whole or any(self._selection[each]["provisional"] for each in pair):
            return found

        # A setting that was picked on these very seeds shares its row's alpha with the others.
        swept = math.prod(self._selection[each]["swept"] for each in pair)
        comparisons = max(self.benchmark.comparisons, len(self.baselines)) * swept
        rule = Rule(comparisons, self.margin(metric), METRICS[metric].sign, looks)
        # Equal counts can be chance, unless the predictions are the same.
        is_same = not any(differences) and not any(paired(self.by_seed()["nll"].to_dict()))
        resolution = 0 if is_same else 1 / summaries.conditions_in(self.benchmark, view)[0].data.n
        error = images.standard_error(ours, theirs, seeds) if images else None
        interval = rule.interval(differences, resolution, error or 0)
        verdict = rule.verdict(interval).item()
        if verdict == "unclear":
            found["seeds_needed"] = rule.seeds_needed(interval, len(seeds), error or 0)
        covers = "seeds" if error is None else "seeds and images"
        return found | {
            "low": interval.low,
            "high": interval.high,
            "verdict": verdict,
            "covers": covers,
        }

    @cached_property
    def costs(self) -> pd.Series:
        """Each chosen setting's training time over its baseline's: the median over seeds. It
        needs their runs, since a time is no part of the stores."""
        chosen = self.settings.query("chosen")
        rows = summaries.rows_of(self.results, TEST, ["setting", "seed", "trial"])
        rows = rows[rows["setting"].isin(chosen.index) & self.benchmark.recipe.trains]
        records = [self.results.run_record(trial) for trial in rows["trial"]]
        rows["seconds"] = np.array([each and each.provenance.seconds for each in records], float)
        seconds = rows.groupby(["setting", "seed"])["seconds"].sum(min_count=1).unstack("seed")
        trials = (self.results.trials_by_setting[each][0] for each in seconds.index)
        seconds = seconds.mul([np.nan if t.imported else t.ensemble for t in trials], axis=0)
        theirs = seconds.reindex([self.baselines.get(each, each) for each in seconds.index])
        return (seconds / theirs.to_numpy()).dropna(how="all").median(axis=1)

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
        rows = self._marked().loc[self.rows().index]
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
        plain = self.settings.loc[list(self._plain.values())]
        baseline = plain.join(summary).set_index("algorithm")
        baseline = baseline[["alone", "alone_sd"]].set_axis(["baseline", "baseline_sd"], axis=1)
        dependent = self._marked()[self.settings["batch_dependent"]]
        return dependent.join(baseline, on="algorithm").join(summary).assign(metric=metric)

    def _marked(self) -> pd.DataFrame:
        """Return `settings`, with how far each has got on the clean test set."""
        return self.settings.join(self.every_setting()[["seeds", "incomplete"]])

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


def _references(chosen: pd.DataFrame, label: str) -> dict[str, str]:
    """Return, by algorithm, the first setting of `label`. One with the shared recipe goes first."""
    rows = chosen[chosen["label"] == label].sort_values("changed_recipe", kind="stable")
    return dict(zip(rows["algorithm"][::-1], rows.index[::-1], strict=True))


def leaderboards(
    loaded: Sequence[BenchmarkResults],
    by: str | None = None,
    against: str | None = None,
    bootstrap: bool = False,
) -> list[Leaderboard]:
    """`by` and `against` apply to the benchmarks that have them. It is an error if none has."""
    has_metric = [by in available_metrics(each) for each in loaded]
    has_label = [against in labels_of(each) for each in loaded]
    return [
        Leaderboard(
            results,
            by if metric or not any(has_metric) else None,
            against if label or not any(has_label) else None,
            bootstrap,
        )
        for results, metric, label in zip(loaded, has_metric, has_label, strict=True)
    ]
