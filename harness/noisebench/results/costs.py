"""What a setting costs: its training time over its baseline's."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from noisebench.results import setups, summaries
from noisebench.results.loading import BenchmarkResults
from noisebench.results.settings import PAIR, unlike_pairs
from noisebench.results.summaries import TEST

# An entry has no runs, so it keeps their times in a store.
TIMES_FILE = "times.arrow"
TIMES = pa.schema([("run_id", pa.string()), ("seconds", pa.float32())])


def relative_costs(results: BenchmarkResults, baselines: Mapping[str, str]) -> pd.Series:
    """Return the median ratio over seeds, for each setting in `baselines` whose times are known.

    Machines differ, so a ratio is taken within the user's runs, or else within one entry, and only
    on seeds where the two sides had one setup.
    """
    rows = summaries.rows_of(results, TEST, ["setting", *PAIR, "trial", "run_id"])
    rows = rows[rows["setting"].isin(list(baselines)) & results.benchmark.recipe.trains]
    trials = [results.trials[each] for each in rows["trial"]]
    trained = np.array([np.nan if each.imported else each.ensemble for each in trials], float)

    def ratios(times: pd.DataFrame) -> pd.Series:
        found = times.reindex(rows["run_id"]).set_axis(rows.index)
        timed = rows.join(found).assign(seconds=trained * found["seconds"].astype(float))
        unlike = pd.MultiIndex.from_frame(unlike_pairs(timed, baselines)[["setting", "seed"]])
        totals = timed.groupby(["setting", "seed"])["seconds"].sum(min_count=1)
        seconds = totals.mask(totals.index.isin(unlike)).unstack("seed")
        theirs = seconds.reindex([baselines[each] for each in seconds.index])
        return (seconds / theirs.to_numpy()).dropna(how="all").median(axis=1)

    return reduce(pd.Series.combine_first, map(ratios, _times(results, rows["trial"])))


def _times(results: BenchmarkResults, trial_ids: Iterable[str]) -> Iterator[pd.DataFrame]:
    """Yield `seconds` and `provenance` by run id: of the user's runs, and then of each entry."""
    own = {
        results.trials[each].run_id: (record.provenance.seconds, setups.describe(record.provenance))
        for each in trial_ids
        if (record := results.run_record(each))
    }
    yield pd.DataFrame.from_dict(own, orient="index", columns=["seconds", "provenance"])
    for times, metrics in results.tables_named(TIMES_FILE, TIMES):
        made = metrics.select(["run_id", "provenance"]).to_pandas().groupby("run_id").first()
        yield made.join(times.to_pandas().groupby("run_id").last())
