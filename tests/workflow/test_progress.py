"""The progress line, on a simulated machine whose true finishing time is known."""

import heapq
import json
import random
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from noisebench import progress
from tests import tiny
from tests.in_process import run_in_process
from workflow.progress import Progress, seconds_left


def job(run, rule, model, cost):
    name = f"{rule}-{run}"
    return {"name": name, "run": run, "rule": rule, "kind": model, "cost": cost, "round": 0}


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 60))
def test_time_left_is_within_a_quarter_once_a_tenth_is_done(seed, cores, runs):
    draw = random.Random(seed)
    # Runs of two lengths, whose evaluation is a fifth slower than its cost says.
    jobs, spans, free = [], {}, [0.0] * cores
    for run in map(str, range(runs)):
        now = heapq.heappop(free)
        for rule, cost, pace in [("train", draw.choice([300, 900]), 1), ("evaluate", 200, 1.2)]:
            jobs.append(job(run, rule, "small", cost))
            spans[jobs[-1]["name"]] = now, (now := now + cost * pace * draw.uniform(0.95, 1.05))
        heapq.heappush(free, now)
    end = max(free)
    for now in (0.1 * end, 0.3 * end, 0.6 * end):
        reports = {
            name: {
                "seconds": min(now, stop) - start,
                "share": min(1, (now - start) / (stop - start)),
            }
            for name, (start, stop) in spans.items()
            if start < now
        }
        assert abs(seconds_left(jobs, reports, now) / (end - now) - 1) < 0.25


def test_the_line_shows_the_epochs_of_a_long_run_and_a_bound_on_the_runs():
    line = Progress(Path())
    jobs = [job(run, "train", "large", 1) | {"title": f"gch, seed {run}"} for run in "01"]
    line.add_round({"round": 0, "jobs": jobs, "most_further_runs": 3})
    line.reports = {
        "train-0": {"seconds": 100, "share": 1, "note": ""},
        "train-1": {"seconds": 20, "share": 0.2, "note": "epoch 3 of 10"},
    }
    assert line.describe(120) == (
        "1 of at most 5 runs done in 0:02:00, at most about 0:06:20 left"
        " | gch, seed 1: epoch 3 of 10"
    )


def test_training_reports_each_epoch(monkeypatch):
    reports = []
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_WRITES", 0)
    write_text = Path.write_text

    def spy(path, text, **keywords):
        if path.parent.name == "progress":
            reports.append(json.loads(text))
        return write_text(path, text, **keywords)

    monkeypatch.setattr(Path, "write_text", spy)
    run_in_process(tiny.write_suite(recipe={"epochs": 2}), tiny.RESULTS)
    noted = [report for report in reports if report["note"]]
    assert {(each["share"] >= 0.5, each["note"]) for each in noted} == {
        (False, "epoch 1 of 2"),
        (True, "epoch 2 of 2"),
    }
