"""What a setting costs: its training time over its baseline's."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from noisebench.results import summaries
from noisebench.results.loading import BenchmarkResults
from noisebench.results.summaries import TEST

# An entry has no runs, so it keeps their times in a store.
TIMES_FILE = "times.arrow"
TIMES = pa.schema([("run_id", pa.string()), ("seconds", pa.float32())])


def relative_costs(results: BenchmarkResults, baselines: Mapping[str, str]) -> pd.Series:
    """Return the median ratio over seeds, for each setting in `baselines` whose times are known.

    Machines differ, so a ratio is taken within the user's runs, or else within one entry.
    """
    rows = summaries.rows_of(results, TEST, ["setting", "seed", "trial"])
    rows = rows[rows["setting"].isin(list(baselines)) & results.benchmark.recipe.trains]
    trials = [results.trials[each] for each in rows["trial"]]
    trained = np.array([np.nan if each.imported else each.ensemble for each in trials], float)

    def ratios(times: Mapping[str, float]) -> pd.Series:
        timed = rows.assign(seconds=trained * [times.get(each.run_id, np.nan) for each in trials])
        seconds = timed.groupby(["setting", "seed"])["seconds"].sum(min_count=1).unstack("seed")
        theirs = seconds.reindex([baselines[each] for each in seconds.index])
        return (seconds / theirs.to_numpy()).dropna(how="all").median(axis=1)

    records = zip(trials, map(results.run_record, rows["trial"]), strict=True)
    own = {trial.run_id: record.provenance.seconds for trial, record in records if record}
    published = (
        table.to_pandas().set_index("run_id")["seconds"].to_dict()
        for table in results.tables_named(TIMES_FILE, TIMES)
    )
    return reduce(pd.Series.combine_first, map(ratios, (own, *published)))
