"""Whether a benchmark's record holds together well enough for anything else to be checked."""

import re
from collections import Counter

import pyarrow as pa

from noisebench.errors import UserError
from noisebench.results.aggregate import BENCHMARK_FILE, SEARCH_STORE, STORES
from noisebench.results.previews import PREVIEWS, PREVIEWS_FILE
from noisebench.submissions.compact import COMPACT
from noisebench.submissions.findings import Findings
from noisebench.submissions.snapshots import source_ids
from noisebench.submissions.untrusted import MB, Untrusted
from noisebench.suite.benchmark import Benchmark

MAX_IMAGES = 5_000_000
MAX_CLASSES = 100_000
MAX_CONDITIONS = 500
MAX_DOMAINS = 50
MAX_TASKS = MAX_DOMAINS**2
_ID = re.compile(r"[0-9a-f]{16}")


def read_checked_benchmark(files: Untrusted) -> Benchmark:
    benchmark = files.record(BENCHMARK_FILE, Benchmark)
    tasks = Counter((task.source, task.target) for task in benchmark.tasks)
    conditions = [each for task in benchmark.tasks for each in task.conditions]
    trials = benchmark.all_trials
    ids = [each for trial in trials for each in (trial.run_id, trial.eval_id)]
    ids += source_ids(benchmark)
    domains = benchmark.dataset.domains
    rules = {
        "has no trials": bool(benchmark.trials),
        "has an id that is not 16 hexadecimal digits": all(map(_ID.fullmatch, ids)),
        "lists a task twice, or too many": len(tasks) == len(benchmark.tasks) <= MAX_TASKS,
        "has a trial of a task that it does not list": all(
            (trial.source, trial.target) in tasks for trial in trials
        ),
        "does not describe exactly the methods of its trials": benchmark.methods.keys()
        == {name for trial in trials for name in trial.methods},
        "has a task without conditions, or with too many": all(
            0 < len(task.conditions) <= MAX_CONDITIONS for task in benchmark.tasks
        ),
        "has an impossible number of images or severity": all(
            0 < each.data.n <= MAX_IMAGES and 0 <= each.severity <= 5 for each in conditions
        ),
        "has a search without validation data": not benchmark.search
        or all(task.conditions for task in benchmark.search_benchmark().tasks),
        "has no data, or too many domains": bool(benchmark.dataset.splits or domains)
        and len(domains) <= MAX_DOMAINS,
        "has an impossible number of classes": 0 < benchmark.model.classes <= MAX_CLASSES,
        "has an impossible seed, strength or number of test samples": all(
            0 <= trial.seed < 2**63 and trial.strength >= 0 and 0 < trial.test_samples < 2**31
            for trial in trials
        ),
    }
    if broken := [complaint for complaint, holds in rules.items() if not holds]:
        raise UserError(f"{BENCHMARK_FILE} {', and '.join(broken)}.")
    return benchmark


def check_nothing_else(files: Untrusted, findings: Findings) -> None:
    """After a fault, files may be unread because of it."""
    if not findings.faults:
        for name in sorted(files.unread):
            findings.fault("format", f"{name} does not belong here.")


def read_entry_stores(files: Untrusted, benchmark: Benchmark) -> dict[str, pa.Table]:
    kinds = {store: store for store in STORES} | (
        {SEARCH_STORE: "metrics"} if benchmark.search else {}
    )
    return {
        store: files.table(f"{store}.arrow", COMPACT[kind], 50 * MB).cast(STORES[kind])
        for store, kind in kinds.items()
    }


def read_previews(files: Untrusted, findings: Findings) -> pa.Table | None:
    if PREVIEWS_FILE in files.sizes:
        with findings.catching("format"):
            return files.table(PREVIEWS_FILE, PREVIEWS, 20 * MB)
    return None
