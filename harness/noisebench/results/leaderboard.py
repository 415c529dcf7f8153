"""Which setting stands for each method, and how it compares with the baseline."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Concatenate, ParamSpec

import numpy as np
import pandas as pd

from noisebench.comparison import selection
from noisebench.errors import UserError, suggest
from noisebench.results import summaries
from noisebench.results.costs import relative_costs
from noisebench.results.differences import Pair, paired_differences
from noisebench.results.loading import BenchmarkResults
from noisebench.results.metrics import METRICS, STORED_METRICS
from noisebench.results.settings import other_setups, settings_of
from noisebench.results.summaries import TEST, VALIDATION, View, summarise
from noisebench.suite.specs import BASELINE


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
            planned=[len(self.results.planned_seeds[each]) for each in settings.index],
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
    def plain(self) -> dict[str, str]:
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
        plain = rows["algorithm"].map(self.plain)
        is_short = rows["seeds"] < plain.map(rows["seeds"]).astype(float)
        is_short &= ~rows.index.isin(self.results.derived) & (not self.benchmark.is_search)
        rows["adjusted"] = False
        most = pd.Series({name: METRICS[name].most for name in by_seed.columns})
        for setting in rows.index[is_short & ~rows["incomplete"] & ~rows["collapsed"]]:
            theirs, seeds = (
                by_seed.loc[[plain[setting]]].droplevel(0),
                self.results.planned_seeds[setting],
            )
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
        found = paired_differences(
            self.results, self._pairs, view, metric, self.margin(metric), self.bootstrap
        )
        return found.assign(metric=metric, against=self.against, margin=self.margin(metric))

    @cached_property
    def _pairs(self) -> list[Pair]:
        swept, provisional = (self.settings[key].to_dict() for key in ("swept", "provisional"))
        return [
            Pair(
                ours, theirs, swept[ours] * swept[theirs], provisional[ours] or provisional[theirs]
            )
            for ours, theirs in self.baselines.items()
        ]

    @cached_property
    def costs(self) -> pd.Series:
        """Each chosen setting's training time over its baseline's."""
        chosen = self.settings.query("chosen").index
        return relative_costs(
            self.results, {each: self.baselines.get(each, each) for each in chosen}
        )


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
