from pathlib import Path

import pytest

from noisebench.pipeline import forecast
from noisebench.pipeline.timing import Pace
from noisebench.pipeline.work import Request
from tests import tiny


def test_each_algorithm_is_timed_once_and_counted_for_every_task(monkeypatch):
    timed = []

    def measure_pace(need, *_):
        timed.append(need.run.algorithm)
        return Pace(per_image=1, steps=1000)

    monkeypatch.setattr(forecast, "measure_pace", measure_pace)
    monkeypatch.setattr(forecast, "START_SECONDS", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    suite = tiny.write_suite(
        dataset="digits",
        subset={"per_class": {"mnist": 10, "optdigits": 20}},
        recipe={"steps": 4},
        adaptation={"algorithms": ["source_only", "bnm"], "tasks": "all"},
    )
    found = forecast.make_forecast(Request(suite=suite, results=Path("results")), timed=True)
    assert sorted(timed) == ["bnm", "source_only"]
    # Two at a time. A run scores all of its target, and its source is too small to validate.
    assert found.seconds == pytest.approx(2 * (2 * 1000 + 200 + 100) / 2)
