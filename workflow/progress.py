"""The progress line: runs done, epochs of long runs, and time left.

Jobs report through the files that noisebench/progress.py writes.
"""

import heapq
import json
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from shutil import get_terminal_size
from typing import Any

from .screen import say

POLL_SECONDS = 0.5
SECONDS_BETWEEN_LINES = 15  # where there is no terminal to redraw
LONG_SECONDS = 10  # of a job whose epochs are shown
MOST_SHOWN = 4

Json = dict[str, Any]


def seconds_left(
    jobs: Collection[Json], reports: Mapping[str, Json], elapsed: float, further_runs: int = 0
) -> float | None:
    """Each job's cost is priced at the pace of its kind so far, and shared out over the cores."""
    seconds: dict[object, float] = defaultdict(float)
    costs: dict[object, float] = defaultdict(float)
    for job in jobs:
        if (report := reports.get(job["name"])) and report["share"]:
            for kind in _kinds(job):
                seconds[kind] += report["seconds"]
                costs[kind] += report["share"] * job["cost"]
    if not seconds[None]:
        return None
    whole: dict[str, float] = defaultdict(float)
    left: dict[str, float] = defaultdict(float)
    for job in jobs:
        kind = next(kind for kind in _kinds(job) if costs[kind])
        report = reports.get(job["name"], {"share": 0})
        price = job["cost"] * seconds[kind] / costs[kind]
        whole[job["run"]] += price
        left[job["run"] or job["name"]] += price * (1 - report["share"])
    whole.pop("", None)  # corrupted sets are made once
    begun = {job["run"] or job["name"] for job in jobs if job["name"] in reports}
    waiting = [left[run] for run in sorted(left, key=lambda run: run not in begun)]
    waiting += [sum(whole.values()) / max(1, len(whole))] * further_runs
    at_once = seconds[None] / elapsed
    ends = [0.0] * max(1, round(at_once))
    for duration in waiting:
        heapq.heapreplace(ends, ends[0] + duration)
    return max(ends) * len(ends) / at_once


def _kinds(job: Json) -> tuple[object, ...]:
    """From the narrowest to that of all jobs."""
    return (job["rule"], job["kind"]), job["rule"], None


class Progress(threading.Thread):
    def __init__(self, folder: Path) -> None:
        super().__init__(daemon=True)
        self.folder, self.ended = folder, threading.Event()
        self.jobs: dict[str, Json] = {}
        self.reports: dict[str, Json] = {}
        self.further_runs = 0

    def add_round(self, plan: Json) -> None:
        jobs = {j["name"]: j for j in plan["jobs"] if j["round"] == plan["round"] and j["cost"]}
        for name in jobs:
            self.reports.pop(name, None)
        self.jobs, self.further_runs = self.jobs | jobs, plan["most_further_runs"]

    def has_begun(self) -> bool:
        return any(self.folder.glob("*.json"))

    def run(self) -> None:
        started, printed, redraws, told = 0.0, time.monotonic(), sys.stderr.isatty(), None
        while not self.ended.wait(POLL_SECONDS):
            self._read_reports()
            if not (reports := [*self.reports.values()]):
                continue
            now = time.monotonic()
            # From the first job's start, since the wait in a queue says nothing of the pace.
            started = started or now - max(POLL_SECONDS, *(each["seconds"] for each in reports))
            news = [(each["share"] == 1, each["note"]) for each in reports]
            if redraws:
                line = self.describe(now - started)[: get_terminal_size().columns - 1]
                say(f"\r{line}\x1b[K", end="")
            elif news != told and now - printed > SECONDS_BETWEEN_LINES:
                say(self.describe(now - started))
                printed, told = now, news
        if redraws and started:
            say("\r\x1b[K", end="")

    def _read_reports(self) -> None:
        for file in self.folder.glob("*.json"):
            if self.reports.get(file.stem, {}).get("share") != 1:
                with suppress(OSError, ValueError):  # it is being written
                    self.reports[file.stem] = json.loads(file.read_bytes())

    def describe(self, elapsed: float) -> str:
        jobs, reports = [*self.jobs.values()], self.reports.copy()
        runs = {job["run"] for job in jobs} - {""}
        unfinished = [job for job in jobs if reports.get(job["name"], {}).get("share") != 1]
        done = len(runs - {job["run"] for job in unfinished})
        total = f"at most {len(runs) + self.further_runs}" if self.further_runs else len(runs)
        text = f"{done} of {total} runs done in {_clock(elapsed)}"
        if (left := seconds_left(jobs, reports, elapsed, self.further_runs)) and left > 1:
            text += f", {'at most ' if self.further_runs else ''}about {_clock(left)} left"
        long = [
            f"{job['title']}: {report['note']}"
            for job in unfinished
            if (report := reports.get(job["name"])) and report["note"]
            if report["seconds"] > LONG_SECONDS * report["share"]
        ]
        return " | ".join([text, *long[:MOST_SHOWN]])

    def end(self) -> None:
        self.ended.set()
        if self.is_alive():
            self.join()


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
