"""Time and memory of aggregation and of `noisebench leaderboard`, as the store grows."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from noisebench.results.aggregate import write_benchmark
from noisebench.results.metrics import STORED_METRICS
from noisebench.results.runs import RunFolder
from noisebench.results.scores import SCORES, score_predictions
from noisebench.results.stores import write_table
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from tests import synthetic

NAME = "scale"
SEEDS = 5
SETTINGS_A_METHOD = 10

AGGREGATE = (
    "import sys, pathlib; from noisebench.results.aggregate import aggregate; "
    f"aggregate(pathlib.Path(sys.argv[1]), '{NAME}')"
)
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def build_store(folder: Path, runs: int) -> None:
    """Made-up scores and records of `runs` runs on a validation set and 76 test conditions."""
    entries = [synthetic.Entry()] + [
        synthetic.Entry(f"method_{place // SETTINGS_A_METHOD}", 0.1 * (1 + place))
        for place in range(runs // SEEDS)
    ]
    corruptions = [(name, level, "released") for name in CORRUPTIONS for level in SEVERITIES]
    benchmark = synthetic.make_benchmark(
        entries, NAME, tuple(range(SEEDS)), corruptions=corruptions, mce=True
    )
    benchmark = benchmark.model_copy(update={"trials": benchmark.trials[:runs]})
    write_benchmark(folder, benchmark)

    conditions = benchmark.tasks[0].conditions
    rows = []
    for condition in conditions:
        for checkpoint in ("best", "last") if condition.origin == "clean" else ("best",):
            logits = synthetic.make_logits(entries[0], 0, condition, checkpoint)
            predictions = synthetic.predictions_table(logits, condition, temperature=1.2)
            key = {"condition": condition.key, "checkpoint": checkpoint, "batching": "alone"}
            rows.append(key | score_predictions(predictions))
    template = pa.Table.from_pylist(rows, SCORES)

    generator = np.random.default_rng(0)
    for trial in benchmark.trials:
        run, scores = RunFolder(folder, trial.run_id), template
        for name in STORED_METRICS:
            varied = template[name].to_numpy() * generator.uniform(0.97, 1, len(template))
            scores = scores.set_column(SCORES.get_field_index(name), name, [varied])
        write_table(run.scores_file(trial.eval_id), scores)
        synthetic.write_run_record(run, benchmark, trial)
        synthetic.write_eval_record(
            run, trial, conditions=[each.key for each in conditions], batch_dependent=False
        )


def stopwatch(*arguments: str | Path) -> tuple[float, float]:
    """Seconds and peak MB of a new Python process, its start and imports included."""
    command = [sys.executable, "-c", STOPWATCH, sys.executable, *arguments]
    seconds, peak = subprocess.check_output(command, text=True).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def measure(folder: Path) -> dict[str, tuple[float, float]]:
    return {
        "Aggregation": stopwatch("-c", AGGREGATE, folder),
        "Leaderboard": stopwatch("-m", "noisebench", "leaderboard", folder),
    }
